//! Builds a circuit from table look-ups, and spends a bootstrap only where no cheaper way gives the same digit.

use std::collections::HashMap;

use super::digit::{Digit, Normal, Wire};
use super::gate::{Gate, LargeTable};
use crate::params::{DIGIT_VALUES, MAX_NOISE};

/// A gate before dead tables are dropped and live ones are laid out.
pub(super) enum Draft {
    /// Its outputs are all there from the start.
    Fixed(Gate),
    /// Every table that has been asked of one input, which is in normal form. A wire's slot is its table.
    Tables { input: Digit, tables: Vec<Vec<i8>> },
}

/// The standard deviation of an output's noise, in those of a bootstrap's output.
#[derive(Clone, Copy)]
pub(super) struct Deviation {
    /// The part that is independent of other gates.
    pub own: f64,
    /// The part that may be common to many: the digits of a public upload share one rounded mask, and trees share
    /// their thresholds.
    pub shared: f64,
}

impl Deviation {
    pub const FRESH: Self = Self { own: 1.0, shared: 0.0 };
}

pub(super) struct Node {
    pub draft: Draft,
    pub deviation: Deviation,
    /// What multiplies the deviation for each output, where they differ.
    pub gains: Box<[f64]>,
    /// The longest chain of rotations that ends here.
    pub depth: u32,
}

#[derive(Default)]
pub struct Builder {
    pub(super) nodes: Vec<Node>,
    by_input: HashMap<Digit, u32>,
    by_gate: HashMap<Gate, u32>,
    rotations: usize,
    pub(super) tables: Vec<LargeTable>,
    /// Digits of the result that do not fill a ciphertext yet.
    pub(super) unwritten: Vec<Digit>,
}

impl Builder {
    /// Rotations so far, with those that will turn out to be dead.
    pub fn rotations(&self) -> usize {
        self.rotations
    }

    /// An upper bound on a digit's variance, in those of a bootstrap's output. Outputs of one gate may be fully
    /// correlated, so their deviations add; those of different gates are independent, so their variances do.
    pub fn noise(&self, digit: &Digit) -> f64 {
        let (mut variance, mut common) = (0.0, 0.0);
        for terms in digit.terms.chunk_by(|(a, _), (b, _)| a.gate == b.gate) {
            let Node { deviation: Deviation { own, shared }, gains, .. } = &self.nodes[terms[0].0.gate as usize];
            let gain = |wire: &Wire| gains.get(usize::from(wire.slot)).unwrap_or(&1.0);
            let weight: f64 = terms.iter().map(|(wire, factor)| f64::from(factor.abs()) * gain(wire)).sum();
            variance += (weight * own).powi(2);
            common += weight * shared;
        }
        variance + common * common
    }

    pub fn depth(&self, digit: &Digit) -> u32 {
        digit.terms.iter().map(|(wire, _)| self.nodes[wire.gate as usize].depth).max().unwrap_or(0)
    }

    /// Whether a bootstrap can read the digit with no more than the stated chance of failure.
    pub fn is_within_budget(&self, digit: &Digit) -> bool {
        self.noise(&digit.normal().unit) <= MAX_NOISE
    }

    /// Any function of a quiet digit of up to 16 values. With up to 32, `f(x) + f(x + 16)` must not depend on x.
    /// A function that is constant or linear on the digit's range is free.
    pub fn lookup(&mut self, digit: &Digit, f: impl Fn(i32) -> i32) -> Digit {
        let (unit, values) = tabulate(digit, f);
        let slope = values.get(1).map_or(0, |second| second - values[0]);
        if values.windows(2).all(|pair| pair[1] - pair[0] == slope) {
            return &unit * slope + values[0];
        }
        self.table(unit, &values)
    }

    /// The same value with a bootstrap's noise.
    pub fn refresh(&mut self, digit: &Digit) -> Digit {
        let (unit, values) = tabulate(digit, |value| value);
        self.table(unit, &values)
    }

    fn table(&mut self, unit: Digit, values: &[i32]) -> Digit {
        // A function of one table's output is another table on the same input: no deeper, and often on its rotation.
        if let [(wire, _)] = unit.terms[..]
            && let Draft::Tables { input, tables } | Draft::Fixed(Gate::MultiValue { input, tables }) =
                &self.nodes[wire.gate as usize].draft
        {
            let outer = |inner: &i8| values[(i32::from(*inner) + unit.constant).clamp(0, unit.max) as usize];
            let composed: Vec<i32> = tables[usize::from(wire.slot)].iter().map(outer).collect();
            if is_negacyclic(&composed) && tables.len() < usize::from(u16::MAX) {
                return self.add_table(input.clone(), &composed);
            }
        }
        self.add_table(unit, values)
    }

    fn add_table(&mut self, input: Digit, values: &[i32]) -> Digit {
        // Stored from 0 and rising first, so that a function and its complement are one table.
        let base = values[0];
        let Some(sign) = values.iter().map(|value| (value - base).signum()).find(|sign| *sign != 0) else {
            return Digit::known(base);
        };
        assert!(is_negacyclic(values) && self.is_within_budget(&input), "lowering keeps within range and noise");
        let entry = |value: &i32| i8::try_from((value - base) * sign).expect("a table's values are digits");
        let table: Vec<i8> = values.iter().map(entry).collect();
        let (min, max) = table.iter().fold((0, 0), |(min, max), entry| (min.min(*entry), max.max(*entry)));

        let depth = self.depth(&input) + 1;
        let gate = *self.by_input.entry(input).or_insert_with_key(|input| {
            let draft = Draft::Tables { input: input.clone(), tables: Vec::new() };
            self.nodes.push(Node { draft, deviation: Deviation::FRESH, gains: Box::default(), depth });
            self.nodes.len() as u32 - 1
        });
        let Draft::Tables { tables, .. } = &mut self.nodes[gate as usize].draft else { unreachable!("found by input") };
        let slot = tables.iter().position(|known| *known == table).unwrap_or_else(|| {
            self.rotations += usize::from(tables.len().is_multiple_of(tables_per_rotation(table.len())));
            tables.push(table);
            tables.len() - 1
        });
        let slot = u16::try_from(slot).expect("far fewer tables are asked of one input");
        &Digit::wire(Wire { gate, slot }, min.into(), max.into()) * sign + base
    }

    /// Adds a gate, or finds its twin.
    pub(super) fn fixed(&mut self, gate: Gate, deviation: Deviation) -> u32 {
        let depth = gate.operands().iter().map(|digit| self.depth(digit)).max().unwrap_or(0);
        let depth = depth + u32::from(gate.is_rotation());
        *self.by_gate.entry(gate).or_insert_with_key(|gate| {
            self.rotations += usize::from(gate.is_rotation());
            self.nodes.push(Node { draft: Draft::Fixed(gate.clone()), deviation, gains: Box::default(), depth });
            self.nodes.len() as u32 - 1
        })
    }
}

/// How many tables of `span` values lie side by side.
pub(super) fn tables_per_rotation(span: usize) -> usize {
    (DIGIT_VALUES / span).max(1)
}

/// A digit's normal form, and the function's value at each of its values.
pub(super) fn tabulate(digit: &Digit, f: impl Fn(i32) -> i32) -> (Digit, Vec<i32>) {
    let Normal { unit, scale, base } = digit.normal();
    let values = (0..=unit.max).map(|value| f(base + scale * value)).collect();
    (unit, values)
}

/// Whether one rotation can give the table: past 16 values it negates, about a centre that the gate adds back.
fn is_negacyclic(values: &[i32]) -> bool {
    let mut sums = values.iter().zip(values.iter().skip(DIGIT_VALUES)).map(|(low, high)| low + high);
    values.len() <= 2 * DIGIT_VALUES && sums.next().is_none_or(|first| sums.all(|sum| sum == first))
}
