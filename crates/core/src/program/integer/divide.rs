//! Restoring long division, which gives two bits of the quotient for each digit of the dividend.
//!
//! For each digit a_i from the top, the remainder becomes r = 4r + a_i. Then 2b is subtracted if r ≥ 2b, and b if r ≥
//! b. Whether each subtraction happened gives the high and the low bit of the quotient's digit.

use super::{Columns, Integers, Shift, known_digits, known_value, significant};
use crate::digits::Digit;
use crate::types::Scalar;

/// A multiple of the divisor that is tried at every step.
struct Trial {
    digits: Vec<Digit>,
    /// For each place, whether any digit from there up is nonzero. If so, a remainder that ends below that place is
    /// less than this multiple.
    reaches: Vec<Digit>,
}

impl Integers {
    /// The truncated quotient and the remainder. A divisor of zero gives all ones and the dividend.
    pub fn divide(&mut self, a: &[Digit], b: &[Digit], ty: Scalar) -> [Columns; 2] {
        if !ty.is_signed() {
            return self.divide_unsigned(a, b).map(|digits| self.columns(&digits));
        }
        let (a_negative, b_negative) = (self.sign(a), self.sign(b));
        let [a_size, b_size] = [(a, &a_negative), (b, &b_negative)].map(|(digits, negative)| {
            let size = self.negate_if(negative, digits);
            self.resolve(size)
        });
        let [quotient, remainder] = self.divide_unsigned(&a_size, &b_size);
        let signs_differ = self.builder.lookup_pair(&a_negative, &b_negative, |a, b| a ^ b);
        let is_defined = self.any(b.to_vec());
        let negative = self.builder.lookup_pair(&signs_differ, &is_defined, |differ, defined| differ & defined);
        [self.negate_if(&negative, &quotient), self.negate_if(&a_negative, &remainder)]
    }

    fn divide_unsigned(&mut self, a: &[Digit], b: &[Digit]) -> [Vec<Digit>; 2] {
        let count = a.len();
        let plain = known_value(b).filter(|divisor| *divisor != 0);
        if let Some(divisor) = plain.filter(|divisor| divisor.is_power_of_two()) {
            let [shift, mask] = [divisor.trailing_zeros().into(), divisor - 1].map(|n| known_digits(n, count));
            return [self.shift(Shift::Right, a, &shift, false), self.bitwise(a, &mask, |a, b| a & b)];
        }
        let wider = [b, &[Digit::ZERO]].concat();
        let trials =
            [self.shift_one_bit(Shift::Left, &wider, &Digit::known(1), &Digit::ZERO), wider].map(|d| self.trial(d));
        // The remainder has no more digits than the divisor. If that is zero, every trial fits whatever the remainder is.
        let longest = significant(b).len();

        let mut quotient = vec![Digit::ZERO; count];
        let mut remainder = Vec::new();
        for (place, digit) in a.iter().enumerate().rev() {
            remainder.insert(0, digit.clone());
            remainder.truncate(significant(&remainder).len());
            let [high, low] = trials.each_ref().map(|trial| self.subtract_if_fits(&mut remainder, trial));
            quotient[place] = self.builder.sum(&[(2, &high), (1, &low)]);
            remainder.truncate(longest);
        }
        remainder.resize(longest, Digit::ZERO);
        let is_defined = &trials[1].reaches[0];
        remainder.extend(self.select(is_defined, &vec![Digit::ZERO; count - longest], &a[longest..]));
        [quotient, remainder]
    }

    fn trial(&mut self, digits: Vec<Digit>) -> Trial {
        let digits: Vec<Digit> = digits.iter().map(|digit| self.builder.refresh_above(digit, 4.0)).collect();
        let mut reaches = vec![Digit::ZERO; digits.len() + 1];
        for (place, digit) in digits.iter().enumerate().rev() {
            reaches[place] = self.any(vec![digit.clone(), reaches[place + 1].clone()]);
        }
        Trial { digits, reaches }
    }

    /// Subtracts the trial from the remainder unless the difference would be negative. Returns 1 if it did, and else 0.
    fn subtract_if_fits(&mut self, remainder: &mut Vec<Digit>, trial: &Trial) -> Digit {
        let len = remainder.len();
        if trial.reaches[len].value() == Some(1) {
            return Digit::ZERO;
        }
        // r − t is computed as r + (4^len − 1 − t) + 1, which carries out of the top exactly when r ≥ t.
        let mut sum = Columns::zero(len + 1).plus(1u8.into());
        sum.push_all(remainder.iter().cloned());
        sum.push_all(trial.digits[..len].iter().map(|digit| digit * -1 + 3));
        let mut difference = self.resolve(sum);
        let carry = difference.pop().expect("there is one more column").within(0, 1);
        let too_small = self.builder.lookup_pair(&carry, &trial.reaches[len], |carry, reaches| (1 - carry) | reaches);
        // In this order the result builds on the fresh difference, so noise does not grow from step to step.
        *remainder = self.select(&too_small, remainder, &difference);
        &too_small * -1 + 1
    }

    /// Whether a signed integer is negative.
    pub fn sign(&mut self, digits: &[Digit]) -> Digit {
        self.builder.lookup(&digits[digits.len() - 1], |top| top >> 1)
    }

    pub fn negate_if(&mut self, negative: &Digit, digits: &[Digit]) -> Columns {
        let mut sum = Columns::zero(digits.len());
        sum.push_all(
            digits.iter().map(|digit| self.builder.lookup_pair(digit, negative, |digit, flip| digit ^ (3 * flip))),
        );
        sum.push(0, negative.clone());
        sum
    }
}
