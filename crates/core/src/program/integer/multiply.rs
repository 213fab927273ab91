//! Products, left as unresolved sums.

use ethnum::U256;

use super::{Columns, Integers, known_digits, known_value, significant};
use crate::digits::Digit;

/// From this many digits on, centring both factors saves more rotations than it costs.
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

    /// Shifted copies of `digits`, with no rotation.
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

    /// One rotation for each pair of digits gives their whole product.
    fn long_multiply(&mut self, a: &[Digit], b: &[Digit]) -> Columns {
        let count = a.len();
        // Products of centred digits span 7 values and not 10, so two and a digit fill a bootstrap exactly.
        let factors = [a, b].map(|digits| (digits, self.without_sign_fill(digits)));
        let centre = factors.iter().all(|(_, short)| significant(short).len() >= CENTRE_FROM);
        let [a, b] = factors.map(|(digits, short)| {
            let digits = if centre { self.centred(digits) } else { short };
            digits.iter().map(|digit| self.builder.refresh_above(digit, 2.0)).collect::<Vec<_>>()
        });
        let mut product = Columns::zero(count);
        for (i, x) in a.iter().enumerate() {
            for (j, y) in b.iter().take(count - i).enumerate() {
                let kept = if i + j + 1 == count { 3 } else { -1 };
                // In one order, so that a square reuses its mirrored pairs.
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
