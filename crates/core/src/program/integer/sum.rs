//! Addition. The terms of a sum are collected in columns, one for each power of 4, which takes no bootstrap. Carries
//! are propagated only once, when the digits are needed.
//!
//! To do that, as many terms of a column as range and noise allow are added to a total t ≤ 15. A bootstrap gives the
//! carry ⌊t/4⌋, which joins the next column, and t mod 4 replaces the terms. This repeats until one digit is left.

use ethnum::U256;

use super::{Chains, Integers, known_digits};
use crate::digits::{Digit, MAX_TERM_NOISE};
use crate::params::MAX_NOISE;

/// A column is compressed when it exceeds this many terms, so that a long sum holds few digits at a time.
const TALL: usize = 64;

/// Digits that are not negative, and a constant.
#[derive(Clone, Default)]
struct Column {
    terms: Vec<Digit>,
    constant: i64,
}

/// The integer Σ 4^i · (the total of column i), modulo 4^columns.
#[derive(Clone)]
pub struct Columns(Vec<Column>);

impl Columns {
    pub fn zero(count: usize) -> Self {
        Self(vec![Column::default(); count])
    }

    /// Adds `digit · 4^place`. The digit must be within the noise budget, and span at most 16 values, which may be
    /// negative.
    pub fn push(&mut self, place: usize, digit: Digit) {
        let Some(column) = self.0.get_mut(place) else { return };
        let low = digit.low();
        column.constant += i64::from(low);
        if digit.span() > 1 {
            column.terms.push(digit + -low);
        }
    }

    pub fn push_all(&mut self, digits: impl IntoIterator<Item = Digit>) {
        digits.into_iter().enumerate().for_each(|(place, digit)| self.push(place, digit));
    }

    pub fn term_count(&self) -> usize {
        self.0.iter().map(|column| column.terms.len()).sum()
    }

    pub fn plus(mut self, constant: U256) -> Self {
        self.push_all(known_digits(constant, self.0.len().min(128)));
        self
    }

    pub fn negated(self) -> Self {
        let mut negation = Self::zero(self.0.len());
        for (place, column) in self.0.into_iter().enumerate() {
            negation.0[place].constant = -column.constant;
            column.terms.iter().for_each(|digit| negation.push(place, digit * -1));
        }
        negation
    }

    /// Makes a term of the low digit of a column's constant, and carries the rest.
    fn absorb_constant(&mut self, place: usize) {
        let constant = std::mem::take(&mut self.0[place].constant);
        self.0[place].terms.push(Digit::known(constant.rem_euclid(4) as i32));
        if let Some(next) = self.0.get_mut(place + 1) {
            next.constant += constant.div_euclid(4);
        }
    }
}

impl Integers {
    pub fn columns(&mut self, digits: &[Digit]) -> Columns {
        let mut sum = Columns::zero(digits.len());
        sum.push_all(self.without_sign_fill(digits));
        sum
    }

    /// Writes a sign-extended integer with fewer digits. If the top digits from place k up all equal 3 · s for a bit s,
    /// they are worth −s · 4^k modulo the width, so one digit −s replaces them.
    pub(super) fn without_sign_fill(&mut self, digits: &[Digit]) -> Vec<Digit> {
        let top = &digits[digits.len() - 1];
        let start = digits.iter().rposition(|digit| digit != top).map_or(0, |below| below + 1);
        if start + 1 == digits.len() || !top.is_either(0, 3) {
            return digits.to_vec();
        }
        let minus_sign = self.builder.lookup(top, |top| -top / 3);
        digits[..start].iter().cloned().chain([minus_sign]).collect()
    }

    pub fn add(&mut self, mut sum: Columns, other: Columns) -> Columns {
        for (place, Column { terms, constant }) in other.0.into_iter().enumerate() {
            sum.0[place].terms.extend(terms);
            sum.0[place].constant += constant;
            if sum.0[place].terms.len() > TALL {
                self.compress(&mut sum, place, TALL / 4);
            }
        }
        sum
    }

    pub fn resolve(&mut self, mut sum: Columns) -> Vec<Digit> {
        if self.chains == Chains::Short {
            let totals = self.flatten(sum);
            return self.look_ahead(&totals);
        }
        let places = 0..sum.0.len();
        let digit = |place| {
            sum.absorb_constant(place);
            self.compress(&mut sum, place, 0);
            sum.0[place].terms.pop().expect("one digit is left")
        };
        places.map(digit).collect()
    }

    /// Compresses all columns in rounds, until each is one total of at most 6 that is within the noise budget.
    fn flatten(&mut self, mut sum: Columns) -> Vec<Digit> {
        loop {
            (0..sum.0.len()).for_each(|place| sum.absorb_constant(place));
            let total = |column: &Column| {
                let terms: Vec<_> = column.terms.iter().map(|digit| (1, digit)).collect();
                let is_low = column.terms.iter().map(Digit::high).sum::<i32>() <= 6;
                is_low.then(|| self.builder.try_sum(&terms)).flatten()
            };
            if let Some(totals) = sum.0.iter().map(total).collect() {
                return totals;
            }
            // Columns are taken from the top down, so that none waits for a carry of the same round.
            for place in (0..sum.0.len()).rev() {
                self.compress(&mut sum, place, 0);
                let low = sum.0[place].terms.pop().expect("one digit is left");
                sum.0[place].terms.push(self.builder.refresh_above(&low, MAX_NOISE / 4.0));
            }
        }
    }

    /// Replaces groups of a column's terms by their low digit and a carry, until only `keep` terms are left besides
    /// the last low digit.
    fn compress(&mut self, sum: &mut Columns, place: usize, keep: usize) {
        let mut pool = std::mem::take(&mut sum.0[place].terms);
        let mut start = Digit::ZERO;
        loop {
            let group = self.builder.gather(std::mem::replace(&mut start, Digit::ZERO), &mut pool);
            let is_last = pool.len() <= keep;
            // A noisy low digit that went back among waiting terms would only have to be refreshed.
            let may_split = self.chains == Chains::Long && (!is_last || keep == 0);
            let low = if group.high() <= 3 {
                // If more terms are waiting, it was noise that kept them out.
                if is_last { group } else { self.builder.refresh(&group) }
            } else if let Some(rest) = self.carry_out(sum, place, &group, may_split) {
                if !is_last {
                    start = if may_split { self.builder.gather_noisy(rest, &mut pool) } else { rest };
                    continue;
                }
                rest
            } else {
                self.builder.lookup(&group, |total| total & 3)
            };
            pool.push(low);
            if is_last {
                sum.0[place].terms = pool;
                return;
            }
        }
    }

    /// Adds the carry ⌊t/4⌋ of a group's total t to the next column. Also returns the low digit t mod 4, if it can be
    /// had from the carry's rotation with enough noise budget left for further terms. A total of up to eight values
    /// needs no such help, since two tables of that size share a rotation anyway.
    ///
    /// Subtracting the carry adds to the group's noise. Where that is too much, and `may_split`, a multi-value
    /// bootstrap gives both, with noise that does not depend on the group's.
    fn carry_out(&mut self, sum: &mut Columns, place: usize, group: &Digit, may_split: bool) -> Option<Digit> {
        if place + 1 == sum.0.len() {
            return None;
        }
        let is_wide = self.chains != Chains::Short && group.span() > 8;
        let part = |which: usize, total: i32| [total & 3, total >> 2][which];
        if is_wide
            && may_split
            && self.builder.noise(group) + 16.0 > MAX_TERM_NOISE
            && let Some(mut parts) = self.builder.lookup_together(group, 2, part)
        {
            sum.push(place + 1, parts.pop()?);
            return parts.pop();
        }
        let carry = self.builder.lookup(group, |total| total >> 2);
        let rest = (group.clone() - &(&carry * 4)).within(0, 3);
        sum.push(place + 1, carry);
        (is_wide && self.builder.noise(&rest) <= MAX_TERM_NOISE).then_some(rest)
    }
}
