//! Combines digits into sums that a bootstrap can read, and refreshes a term only when the noise budget demands it.

use super::{Builder, Digit};
use crate::params::DIGIT_VALUES;

/// The largest sum that any table can be applied to.
const FULL: i32 = DIGIT_VALUES as i32 - 1;

/// A factor, and a digit that is within the noise budget.
pub type Term<'a> = (i32, &'a Digit);

fn total<'a>(terms: impl IntoIterator<Item = Term<'a>>) -> Digit {
    terms.into_iter().fold(Digit::ZERO, |sum, (factor, digit)| sum + &(digit * factor))
}

impl Builder {
    /// Returns the digit, refreshed if its noise exceeds `bound`. This pays for a digit that will be used many times.
    pub fn refresh_above(&mut self, digit: &Digit, bound: f64) -> Digit {
        if self.noise(digit) <= bound { digit.clone() } else { self.refresh(digit) }
    }

    /// The sum of the terms, if it is within the noise budget without any refreshing.
    pub fn try_sum(&self, terms: &[Term<'_>]) -> Option<Digit> {
        Some(total(terms.iter().copied())).filter(|sum| self.is_within_budget(sum))
    }

    /// The sum of up to six terms, of which some are refreshed if that is needed to meet the noise budget.
    pub fn sum(&mut self, terms: &[Term<'_>]) -> Digit {
        self.sum_until(terms, Self::is_within_budget)
    }

    /// The sum of the terms, refreshing the noisiest until `enough` holds.
    pub(super) fn sum_until(&mut self, terms: &[Term<'_>], enough: impl Fn(&Self, &Digit) -> bool) -> Digit {
        let mut terms: Vec<(i32, Digit)> = terms.iter().map(|(factor, digit)| (*factor, (*digit).clone())).collect();
        loop {
            let sum = total(terms.iter().map(|(factor, digit)| (*factor, digit)));
            if enough(self, &sum) {
                return sum;
            }
            let noise = |(factor, digit): &(i32, Digit)| self.noise(&(digit * *factor));
            let noisiest = terms.iter_mut().max_by(|a, b| noise(a).total_cmp(&noise(b))).expect("noise has a term");
            assert!(noise(noisiest) > 1.0, "six fresh terms are within the budget, however they are correlated");
            let (factor, digit) = &*noisiest;
            // If the digit is fresh already, or its factor is large, the multiplication is done inside the table, where
            // it adds no noise.
            *noisiest = if self.noise(digit) > 1.0 && factor.abs() <= 4 {
                (*factor, self.refresh(digit))
            } else {
                (1, self.refresh(&(digit * *factor)))
            };
        }
    }

    /// Applies any function to two digits whose spans multiply to at most 16, by one look-up at span(b) · a + b.
    pub fn lookup_pair(&mut self, a: &Digit, b: &Digit, f: impl Fn(i32, i32) -> i32) -> Digit {
        // The roles are swapped if that gives less noise, since the factor multiplies a variance by its square.
        let swap = self.noise(a) * f64::from(b.span().pow(2)) > self.noise(b) * f64::from(a.span().pow(2));
        let (major, minor) = if swap { (b, a) } else { (a, b) };
        let packed = self.sum(&[(minor.span(), major), (1, minor)]);
        self.lookup(&packed, |packed| {
            let high = (packed - minor.low()).div_euclid(minor.span());
            let low = packed - high * minor.span();
            if swap { f(low, high) } else { f(high, low) }
        })
    }

    /// Moves two noisy terms from `pool` into `sum`, if they fit and are no deeper than it. The carries of multi-value
    /// bootstraps are such terms. If they were all left to the end, their noise would allow only half-full bootstraps.
    pub fn gather_noisy(&self, sum: Digit, pool: &mut Vec<Digit>) -> Digit {
        let depth = self.depth(&sum);
        let is_due = |digit: &Digit| digit.high() <= 3 && self.depth(digit) <= depth && self.noise(digit) > 2.0;
        let mut due = (0..pool.len()).filter(|at| is_due(&pool[*at]));
        let (Some(first), Some(second)) = (due.next(), due.next()) else { return sum };
        let terms = [(1, &sum), (1, &pool[first]), (1, &pool[second])];
        let Some(larger) = self.try_sum(&terms).filter(|larger| larger.high() <= FULL) else { return sum };
        pool.remove(second);
        pool.remove(first);
        larger
    }

    /// Moves as many terms from `pool` into `sum` as one bootstrap can read, the shallowest first. The range of every
    /// term must start at 0.
    pub fn gather(&mut self, mut sum: Digit, pool: &mut Vec<Digit>) -> Digit {
        /// A term with more noise than this is worth refreshing, if that lets it join the sum.
        const NOISY: f64 = 6.0;
        pool.sort_by_cached_key(|digit| self.depth(digit));
        pool.retain(|digit| {
            if sum.high() + digit.high() > FULL {
                return true;
            }
            let mut larger = self.try_sum(&[(1, &sum), (1, digit)]);
            if larger.is_none() && self.noise(digit) > NOISY && self.noise(&sum) < 4.0 * NOISY {
                let fresh = self.refresh(digit);
                larger = self.try_sum(&[(1, &sum), (1, &fresh)]);
            }
            larger.map(|larger| sum = larger).is_none()
        });
        sum
    }
}
