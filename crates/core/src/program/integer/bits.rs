//! Operations that treat each digit on its own: logic, choices and casts.

use super::Integers;
use crate::digits::Digit;
use crate::types::Scalar;

impl Integers {
    /// Applies the symmetric function `f` to each pair of digits. A pair is sorted, so both orders share a bootstrap.
    pub fn bitwise(&mut self, a: &[Digit], b: &[Digit], f: fn(i32, i32) -> i32) -> Vec<Digit> {
        a.iter().zip(b).map(|(a, b)| self.builder.lookup_pair(a.min(b), a.max(b), f)).collect()
    }

    /// `a` where `condition` is 1 and `b` where it is 0, in one rotation a digit.
    pub fn select(&mut self, condition: &Digit, a: &[Digit], b: &[Digit]) -> Vec<Digit> {
        a.iter().zip(b).map(|(a, b)| self.select_digit(condition, a, b)).collect()
    }

    fn select_digit(&mut self, condition: &Digit, a: &Digit, b: &Digit) -> Digit {
        if let Some(known) = condition.value() {
            return if known == 1 { a.clone() } else { b.clone() };
        }
        // The result is b + condition · (a − b). The operands are sorted, so that select(c, a, b) and select(c, b, a)
        // share the product.
        let (first, second, sign) = if a < b { (a, b, 1) } else { (b, a, -1) };
        let difference = first.clone() - second;
        let low = difference.low();
        let span = difference.span();
        let product = match self.builder.try_sum(&[(2, first), (-2, second), (1, condition)]) {
            Some(packed) => self.builder.lookup(&packed, |packed| (packed >> 1) * (packed & 1)),
            None => {
                // Doubling the difference would be too noisy, so the condition is scaled instead. If it needs
                // refreshing for that, all digits share the one bootstrap.
                let packed = self.builder.sum(&[(1, first), (-1, second), (span, condition)]);
                self.builder.lookup(&packed, |packed| if packed < low + span { 0 } else { packed - span })
            }
        };
        self.builder.sum(&[(1, b), (sign, &product)]).within(a.low().min(b.low()), a.high().max(b.high()))
    }

    pub fn cast(&mut self, digits: &[Digit], from: Scalar, to: Scalar) -> Vec<Digit> {
        if to == Scalar::BOOL {
            return vec![self.any(digits.to_vec())];
        }
        let fill = if from.is_signed() { &self.sign(digits) * 3 } else { Digit::ZERO };
        digits.iter().chain(std::iter::repeat(&fill)).take(to.digit_count()).cloned().collect()
    }
}
