//! Random integers, from the uniform digits of a draw. A seed must give the same values in every release, so
//! `docs/formats.md` specifies each of these functions.

use ethnum::U256;

use super::{Columns, Integers, known_digits};
use crate::digits::Digit;

/// With this many more random digits than the bound has, each value's probability differs from 1/bound by a fraction of
/// at most 2^-40.
const SPARE_DIGITS: usize = 20;

impl Integers {
    /// The `count` digits of a uniform integer from 0 to `max`.
    pub fn random(&mut self, draw: u32, max: U256, count: usize) -> Vec<Digit> {
        // Write the bound, max + 1, as (2h + 1) · 2^twos. The match is on h.
        let twos = max.trailing_ones();
        let mut digits = match max.checked_shr(twos + 1).unwrap_or(U256::ZERO) {
            U256::ZERO => self.random_bits(draw, twos as usize),
            U256::ONE => self.random_thirds(draw, twos as usize),
            _ => self.random_scaled(draw, max),
        };
        digits.resize(count, Digit::ZERO);
        digits
    }

    fn random_bits(&mut self, draw: u32, bits: usize) -> Vec<Digit> {
        let digit = |place| {
            let digit = self.builder.draw(draw, place);
            if 2 * place + 1 == bits { self.builder.lookup(&digit, |digit| digit & 1) } else { digit }
        };
        (0..bits.div_ceil(2)).map(digit).collect()
    }

    /// A value below 3 · 2^bits. Its top part is a sum of random digits modulo 3, in which each further digit divides
    /// the bias by four.
    fn random_thirds(&mut self, draw: u32, bits: usize) -> Vec<Digit> {
        let mut digits = self.random_bits(draw, bits);
        let mut pool: Vec<_> = (digits.len()..).take(SPARE_DIGITS + 1).map(|at| self.builder.draw(draw, at)).collect();
        while pool.len() > 1 {
            let group = self.builder.gather(Digit::ZERO, &mut pool);
            pool.push(self.builder.lookup(&group, |sum| sum % 3));
        }
        match digits.pop_if(|_| bits % 2 == 1) {
            Some(bit) => {
                let top = self.builder.sum(&[(2, &pool[0]), (1, &bit)]);
                digits.extend([self.builder.lookup(&top, |top| top & 3), self.builder.lookup(&top, |top| top >> 2)]);
            }
            None => digits.append(&mut pool),
        }
        digits
    }

    /// Computes ⌊(max + 1) · x / 4^n⌋ for a random x of n digits. Of the product's low n digits only the carries are
    /// needed.
    fn random_scaled(&mut self, draw: u32, max: U256) -> Vec<Digit> {
        let whole = (256 - max.leading_zeros()).div_ceil(2) as usize;
        let fraction = whole + SPARE_DIGITS;
        let limit = known_digits(max, whole);
        // The digits of max + 1, from −1 to 2.
        let mut carry = 1;
        let centre = |digit: i32| {
            let total = digit + std::mem::take(&mut carry);
            carry = i32::from(total > 2);
            total - 4 * carry
        };
        let factors: Vec<i32> = limit.iter().map(Digit::low).chain([0]).map(centre).collect();

        let mut product = Columns::zero(fraction + whole);
        for place in 0..fraction {
            let digit = self.builder.draw(draw, place);
            factors.iter().enumerate().for_each(|(shift, factor)| product.push(place + shift, &digit * *factor));
        }
        let mut digits = self.resolve(product).split_off(fraction);
        digits[whole - 1] = digits[whole - 1].clone().within(0, limit[whole - 1].low());
        digits
    }
}
