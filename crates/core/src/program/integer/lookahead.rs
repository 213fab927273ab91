//! Carry-lookahead addition, which has logarithmic depth and takes about three times the rotations of a ripple carry.
//!
//! A column's state s is 0 if it never carries, 1 if it propagates an incoming carry, and 2 if it always carries. With
//! the incoming carry c, a group of k columns carries out exactly when c + Σ 2^i · s_i ≥ 2^k. The group's own state is
//! therefore 1 + sign(Σ 2^i · s_i − (2^k − 1)), which one bootstrap computes for k = 3.

use super::Integers;
use crate::digits::Digit;

const GROUP: usize = 3;

impl Integers {
    /// Propagates the carries of columns that each total at most 6, and returns the digits.
    pub(super) fn look_ahead(&mut self, totals: &[Digit]) -> Vec<Digit> {
        let states: Vec<Digit> =
            totals.iter().map(|total| self.builder.lookup(total, |t| (t - 2).clamp(0, 2))).collect();
        let carries = self.carries_into(&states);
        let digit = |(total, carry)| {
            let sum = self.builder.sum(&[(1, total), (1, carry)]);
            self.builder.lookup(&sum, |sum| sum & 3)
        };
        totals.iter().zip(&carries).map(digit).collect()
    }

    /// The carry into each column.
    fn carries_into(&mut self, states: &[Digit]) -> Vec<Digit> {
        let into_groups = if states.len() > GROUP {
            let state = |group| {
                let sum = self.weighted(group, &Digit::ZERO);
                self.builder.lookup(&sum, |sum| 1 + (sum - ((1 << GROUP) - 1)).signum())
            };
            let of_groups: Vec<Digit> = states.chunks(GROUP).map(state).collect();
            self.carries_into(&of_groups)
        } else {
            vec![Digit::ZERO]
        };
        let mut carries = Vec::with_capacity(states.len());
        for (group, carry) in states.chunks(GROUP).zip(&into_groups) {
            for below in 0..group.len() {
                let sum = self.weighted(&group[..below], carry);
                carries.push(self.builder.lookup(&sum, |sum| i32::from(sum >= 1 << below)));
            }
        }
        carries
    }

    /// `extra + Σ 2^i · states[i]`
    pub(super) fn weighted(&mut self, states: &[Digit], extra: &Digit) -> Digit {
        let terms: Vec<_> = states.iter().enumerate().map(|(at, state)| (1 << at, state)).chain([(1, extra)]).collect();
        self.builder.sum(&terms)
    }
}
