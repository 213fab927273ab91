//! Comparisons. Each gives a digit that is 0 or 1.
//!
//! For two digits of each operand, d = (a₀ − b₀) + 4 · (a₁ − b₁) lies from −15 to 15. On that range the sign of d, and
//! whether d is zero, extend to negacyclic functions, so one rotation compares four bits.

use super::{Chains, Integers};
use crate::digits::Digit;
use crate::types::Scalar;

impl Integers {
    /// Whether `a < b`.
    pub fn less(&mut self, a: &[Digit], b: &[Digit], ty: Scalar) -> Digit {
        let [a, b] = [a, b].map(|digits| {
            let mut digits = digits.to_vec();
            // Flipping the sign bit turns the signed order into the unsigned one.
            if let Some(top) = digits.last_mut().filter(|_| ty.is_signed()) {
                *top = self.builder.lookup(top, |top| top ^ 2);
            }
            digits
        });
        match self.chains {
            Chains::Long | Chains::Medium => self.less_in_turn(&a, &b),
            Chains::Short => self.less_by_tree(&a, &b),
        }
    }

    fn less_in_turn(&mut self, mut a: &[Digit], mut b: &[Digit]) -> Digit {
        let mut less = Digit::ZERO;
        while !a.is_empty() {
            let excess = self.next_difference(&mut b, &mut a, &less);
            less = self.builder.lookup(&excess, |excess| i32::from(excess > 0));
        }
        less
    }

    /// Compares in logarithmic depth. For signs s_i of −1, 0 or 1, the sum Σ 2^i · s_i has the sign of the highest s_i
    /// that is not 0, so one bootstrap merges four of them.
    fn less_by_tree(&mut self, mut a: &[Digit], mut b: &[Digit]) -> Digit {
        let mut differences = Vec::new();
        while !a.is_empty() {
            differences.push(self.next_difference(&mut a, &mut b, &Digit::ZERO));
        }
        while differences.len() > 1 {
            let signs: Vec<Digit> = differences.iter().map(|sum| self.builder.lookup(sum, i32::signum)).collect();
            differences = signs.chunks(4).map(|signs| self.weighted(signs, &Digit::ZERO)).collect();
        }
        self.builder.lookup(&differences[0], |difference| i32::from(difference < 0))
    }

    /// Whether `a ≠ b`.
    pub fn differ(&mut self, mut a: &[Digit], mut b: &[Digit]) -> Digit {
        let mut flags = Vec::new();
        while !a.is_empty() {
            let difference = self.next_difference(&mut a, &mut b, &Digit::ZERO);
            flags.push(self.builder.lookup(&difference, |difference| i32::from(difference != 0)));
        }
        self.any(flags)
    }

    /// Whether any of the digits is nonzero. None may be negative, so that a sum is zero only if all its terms are.
    pub fn any(&mut self, mut pool: Vec<Digit>) -> Digit {
        if pool.iter().any(|digit| digit.low() > 0) {
            return Digit::known(1);
        }
        loop {
            let group = self.builder.gather(Digit::ZERO, &mut pool);
            let flag = self.builder.lookup(&group, |total| i32::from(total != 0));
            if pool.is_empty() {
                return flag;
            }
            pool.push(self.builder.refresh_above(&flag, 1.0));
        }
    }

    /// Removes the lowest two digits from both operands, or only one if two would be too noisy, and returns `a − b +
    /// extra` for the removed digits.
    fn next_difference(&mut self, a: &mut &[Digit], b: &mut &[Digit], extra: &Digit) -> Digit {
        let low = [(1, &a[0]), (-1, &b[0]), (1, extra)];
        let both = (a.len() > 1).then(|| self.builder.try_sum(&[low[0], low[1], low[2], (4, &a[1]), (-4, &b[1])]));
        let (difference, taken) = match both.flatten() {
            Some(difference) => (difference, 2),
            None => (self.builder.sum(&low), 1),
        };
        (*a, *b) = (&a[taken..], &b[taken..]);
        difference
    }
}
