//! Schoolbook multiplication: a · b = Σ a_i · b_j · 4^(i + j). A product is returned as a sum whose carries have not
//! been propagated, so that further additions can share that work.

use ethnum::U256;

use super::{Columns, Integers, known_digits, known_value};
use crate::digits::Digit;

/// From this many digits on, recoding both factors with digits from −1 to 2 saves more rotations than it costs.
const CENTRE_FROM: usize = 12;

/// Digit 1 in every place. Adding it, and then taking 1 off each digit, gives digits from −1 to 2.
const ONES: U256 = U256::from_words(u128::MAX / 3, u128::MAX / 3);

impl Integers {
    pub fn multiply(&mut self, a: &[Digit], b: &[Digit]) -> Columns {
        match (known_value(a), known_value(b)) {
            (_, Some(factor)) => self.scale(a, factor),
            (Some(factor), _) => self.scale(b, factor),
            _ => self.long_multiply(a, b),
        }
    }

    /// Multiplies by a public factor. The product is a sum of shifted multiples of `digits`, so it takes no rotation
    /// except to refresh noisy ones.
    fn scale(&mut self, digits: &[Digit], factor: U256) -> Columns {
        let centred = known_digits(factor.wrapping_add(ONES), digits.len());
        let factors: Vec<(usize, i32)> =
            centred.iter().map(|d| d.low() - 1).enumerate().filter(|(_, f)| *f != 0).collect();
        let mut product = Columns::zero(digits.len());
        for (place, digit) in self.without_sign_fill(digits).iter().enumerate() {
            let digit = if matches!(factors[..], [(_, 1 | -1)]) {
                digit.clone()
            } else {
                self.builder.refresh_above(digit, 4.0)
            };
            factors.iter().for_each(|(shift, factor)| product.push(place + shift, &digit * *factor));
        }
        product
    }

    /// Multiplies two encrypted integers, with one rotation for each product a_i · b_j.
    fn long_multiply(&mut self, a: &[Digit], b: &[Digit]) -> Columns {
        let count = a.len();
        // Products of centred digits have 7 possible values and not 10, so the sum of two of them and an ordinary digit
        // has exactly the 16 values that a bootstrap can read.
        let factors = [a, b].map(|digits| (digits, self.without_sign_fill(digits)));
        let centre =
            factors.iter().all(|(_, short)| short.iter().filter(|digit| digit.high() > 0).count() >= CENTRE_FROM);
        let [a, b] = factors.map(|(digits, short)| {
            let digits = if centre { self.centred(digits) } else { short };
            digits.iter().map(|digit| self.builder.refresh_above(digit, 2.0)).collect::<Vec<_>>()
        });
        let mut product = Columns::zero(count);
        for (i, x) in a.iter().enumerate() {
            for (j, y) in b.iter().take(count - i).enumerate() {
                let kept = if i + j + 1 == count { 3 } else { -1 };
                // The pair is sorted, so that in a square a_i · a_j and a_j · a_i share a bootstrap.
                product.push(i + j, self.builder.lookup_pair(x.min(y), x.max(y), |x, y| (x * y) & kept));
            }
        }
        product
    }

    fn centred(&mut self, digits: &[Digit]) -> Vec<Digit> {
        let raised = self.columns(digits).plus(ONES);
        self.resolve(raised).into_iter().map(|digit| digit + -1).collect()
    }
}
