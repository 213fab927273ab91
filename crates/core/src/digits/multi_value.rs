//! The multi-value bootstrap, which evaluates several tables of one digit with one rotation. It serves tables that are
//! too long to fit side by side in a test polynomial.
//!
//! The rotation gives encryptions of the step functions of x, and each output is their sum, weighted by the differences
//! f(i) − f(i − 1) of its table. An output's noise therefore grows with the size of those differences.

use super::builder::{Builder, Deviation, tables_per_rotation, tabulate};
use super::digit::{Digit, Wire};
use super::gate::Gate;
use crate::params::{DIGIT_VALUES, MAX_NOISE, noise};

/// The most noise that a digit can have while a few fresh terms can still be added to it within the budget.
pub const MAX_TERM_NOISE: f64 = MAX_NOISE - 4.0;

impl Builder {
    /// Evaluates the `count` functions `f(which, value)` of a digit that has 9 to 16 values and is within the noise
    /// budget. Those whose output would have at most [`MAX_TERM_NOISE`] share a multi-value bootstrap, and the others
    /// take a look-up each. Returns `None` if fewer than two would share it.
    ///
    /// Refreshing an output later costs what its own look-up would have, and adds no depth.
    pub fn lookup_together(
        &mut self,
        digit: &Digit,
        count: usize,
        f: impl Fn(usize, i32) -> i32,
    ) -> Option<Vec<Digit>> {
        let input = digit.normal().unit;
        let span = input.span() as usize;
        if span > DIGIT_VALUES || tables_per_rotation(span) > 1 {
            return None;
        }
        assert!(self.is_within_budget(&input), "lowering keeps within noise");
        let mut shared = Vec::new();
        let mut tables = Vec::new();
        let mut gains = Vec::new();
        for which in 0..count {
            let values = tabulate(digit, |value| f(which, value)).1.into_iter();
            let table: Vec<i8> = values.map(|value| value.try_into().expect("a table's values are digits")).collect();
            let variance = noise::multi_value(&table);
            // A constant table has no noise, and needs no rotation.
            if variance > 0.0 && variance <= MAX_TERM_NOISE {
                shared.push(which);
                tables.push(table);
                gains.push(variance.sqrt());
            }
        }
        if shared.len() < 2 {
            return None;
        }
        let gate = self.fixed(Gate::MultiValue { input, tables: tables.clone() }, Deviation::FRESH);
        self.nodes[gate as usize].gains = gains.into();
        let output = |which| match shared.binary_search(&which) {
            Ok(slot) => {
                let (min, max) = tables[slot].iter().fold((i8::MAX, i8::MIN), |(a, b), at| (a.min(*at), b.max(*at)));
                Digit::wire(Wire { gate, slot: slot as u16 }, min.into(), max.into())
            }
            Err(_) => self.lookup(digit, |value| f(which, value)),
        };
        Some((0..count).map(output).collect())
    }
}
