//! The gates that rest on circuit bootstraps. A circuit bootstrap turns a bit into a selector, which is a GGSW
//! ciphertext. Selectors drive a tree of CMux gates, CMux(c, a, b) = a + c · (b − a), which reads a table or an array.
//! An ordinary bootstrap then turns the tree's output into a digit.
//!
//! A selector is a digit that is public, or a selecting gate's wire, or one minus that wire.

use super::builder::Deviation;
use super::digit::Wire;
use super::gate::{Gate, LargeTable, places};
use super::{Builder, Digit};
use crate::params::{MAX_LEAF_NOISE, MAX_NOISE};

/// Half the torus and a quarter of it, in steps of 1/32.
pub const HALF: i32 = 16;
const QUARTER: i32 = HALF / 2;

/// A CMux tree's output is too noisy for the usual scale of 1/32, so its digits are encoded at 1/8. This is the number
/// of steps in one unit of such a digit.
pub const CMUX_UNIT: i32 = 4;

/// A bit encoded as 0 or 1/2 of the torus, so that XOR is addition. It is the XOR of some wires and a public bit.
#[derive(Clone, Default)]
pub struct Parity {
    /// Sorted, and each at most once.
    wires: Vec<Wire>,
    flipped: bool,
}

impl Parity {
    pub fn known(bit: bool) -> Self {
        Self { wires: Vec::new(), flipped: bit }
    }

    /// An output of a table whose entries are 0 or [`HALF`].
    pub fn of(output: &Digit) -> Self {
        Self { wires: output.terms.iter().map(|(wire, _)| *wire).collect(), flipped: output.constant == HALF }
    }

    pub fn xor(&self, other: &Self) -> Self {
        let mut all = [&self.wires[..], &other.wires].concat();
        all.sort_unstable();
        let wires = all.chunk_by(Wire::eq).filter_map(|same| (same.len() == 1).then_some(same[0])).collect();
        Self { wires, flipped: self.flipped != other.flipped }
    }

    /// The wires' sum plus 1/4, which puts each value in the middle of its half of the torus.
    fn centred(&self) -> Digit {
        self.wires.iter().fold(Digit::known(QUARTER), |sum, wire| sum + &Digit::wire(*wire, 0, HALF))
    }

    /// Applies the public flip to `unflipped`, which is 0 or `one`.
    fn flip(&self, unflipped: Digit, one: i32) -> Digit {
        if self.flipped { &unflipped * -1 + one } else { unflipped }
    }
}

/// Bit 0 or 1 of a digit, where its range decides it.
pub fn known_bit(digit: &Digit, bit: usize) -> Option<i32> {
    (digit.low() >> bit == digit.high() >> bit).then(|| digit.low() >> bit & 1)
}

/// Reduces selectors to the distinct wires among them. Returns the index when all wires are 0, the bits of the index
/// that each wire flips, and the wires. Public bits and complements then cost nothing, and no selector's noise is added
/// twice, which the noise model assumes.
fn distinct(selectors: &[Digit]) -> (u32, Vec<u32>, Vec<Digit>) {
    let mut base = 0;
    let mut masks = Vec::new();
    let mut wires = Vec::new();
    for (bit, selector) in selectors.iter().enumerate() {
        base |= (selector.constant as u32) << bit;
        let Some(wire) = selector.terms.first().map(|(wire, _)| Digit::wire(*wire, 0, 1)) else { continue };
        match wires.iter().position(|known| *known == wire) {
            Some(at) => masks[at] |= 1 << bit,
            None => {
                masks.push(1 << bit);
                wires.push(wire);
            }
        }
    }
    (base, masks, wires)
}

impl Builder {
    fn output(&mut self, gate: Gate, max: i32) -> Digit {
        Digit::wire(Wire { gate: self.fixed(gate, Deviation::FRESH), slot: 0 }, 0, max)
    }

    /// One rotation with a table given in half steps, for an input that ordinary look-ups would not take.
    pub(super) fn bootstrap(&mut self, input: Digit, half_steps: impl Fn(usize) -> i8, offset: i8, max: i32) -> Digit {
        self.output(Gate::Bootstrap { input, table: std::array::from_fn(half_steps), outputs: vec![(0, offset)] }, max)
    }

    /// A selector for bit 0 or 1 of a digit. Scaling moves that bit to 1/2 of the torus, where a higher bit wraps away
    /// and a lower one still leaves a margin of 1/8.
    pub fn selector_of_digit(&mut self, digit: &Digit, bit: usize) -> Digit {
        if let Some(known) = known_bit(digit, bit) {
            return Digit::known(known);
        }
        let input = &self.refresh_above(digit, MAX_NOISE) * (HALF >> bit) + (QUARTER >> bit);
        self.output(Gate::Select { input }, 1)
    }

    pub fn selector_of_parity(&mut self, bit: &Parity) -> Digit {
        let selector =
            if bit.wires.is_empty() { Digit::ZERO } else { self.output(Gate::Select { input: bit.centred() }, 1) };
        bit.flip(selector, 1)
    }

    /// Bit number `index` of an upload's AES round keys.
    pub fn key_bit(&mut self, input: u32, index: u32) -> Parity {
        Parity::of(&self.output(Gate::Load { input, index }, HALF))
    }

    /// The bit as a digit that is 0 or `one`.
    pub fn digit_of_parity(&mut self, bit: &Parity, one: i8) -> Digit {
        let digit = self.bootstrap(bit.centred(), |_| -one, one, one.into());
        bit.flip(digit, one.into())
    }

    /// Bootstraps a CMux tree's output to an ordinary digit. The value m arrives at 4m steps. Adding 2 puts it in the
    /// middle of the test polynomial's entries 4m to 4m + 3, which all hold m.
    pub fn digit_of_cmux(&mut self, scaled: Digit, max: i32) -> Digit {
        let unit = CMUX_UNIT as usize;
        self.bootstrap(scaled + CMUX_UNIT / 2, |entry| 2 * (entry / unit) as i8, 0, max)
    }

    pub fn add_large_table(&mut self, table: LargeTable) -> u32 {
        self.tables.push(table);
        self.tables.len() as u32 - 1
    }

    /// The given columns of a table, at the index whose bits are `selectors`. The outputs are too noisy for arithmetic.
    pub fn read_table(&mut self, table: u32, selectors: &[Digit], columns: Vec<u16>) -> Vec<Digit> {
        let (base, masks, selectors) = distinct(selectors);
        let slots = 0..columns.len() as u16;
        let gate = self.fixed(Gate::Table { table, base, masks, selectors, columns }, Deviation::FRESH);
        slots.map(|slot| Digit::wire(Wire { gate, slot }, 0, HALF)).collect()
    }

    /// The leaf whose index has `selectors` as its bits, or 0 if the index is past the last leaf.
    pub fn choose(&mut self, selectors: &[Digit], leaves: &[&Digit]) -> Digit {
        let (base, masks, mut operands) = distinct(selectors);
        let zero = Digit::ZERO;
        let selector_count = operands.len();
        let leaves: Vec<&Digit> =
            places(base, &masks).iter().map(|at| leaves.get(*at).copied().unwrap_or(&zero)).collect();
        let Some(last) = leaves.iter().rposition(|leaf| leaf.high() > 0) else { return zero };
        let max = leaves.iter().fold(0, |max, leaf| max.max(leaf.high()));
        operands.extend(leaves[..=last].iter().map(|leaf| &self.refresh_above(leaf, MAX_LEAF_NOISE) * CMUX_UNIT));
        let chosen = self.output(Gate::Choose { selector_count, operands }, CMUX_UNIT * max);
        self.digit_of_cmux(chosen, max)
    }
}
