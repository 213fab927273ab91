//! The digits of an accumulator, for a step of several key bits.

use crate::lattice::Glwe;
use crate::math::fft::Batch;
use crate::math::torus::Torus;
use crate::params::Digits;

/// Loads the digits of `glwe` as vector number `vector` of a batch, in the order of the matrix's rows.
pub fn load_digits<W: Torus>(digits: Digits, glwe: &Glwe<W>, vector: usize, batch: &mut Batch<'_>) {
    let (mask, body) = glwe.parts();
    assert_eq!(mask.len(), batch.degree(), "the accumulator is of the key's ring");
    macro_rules! load {
        ($row:expr, $a:pat, $b:pat => $digit:expr) => {
            batch.load(
                vector,
                $row,
                #[inline(always)]
                |out| out.iter_mut().zip(mask.iter().zip(body)).for_each(|(out, ($a, $b))| *out = $digit),
            )
        };
    }
    match digits {
        Digits::Separate { mask: of_mask, body: of_body } => {
            for level in 0..of_mask.levels {
                let digit = of_mask.digit::<W>(level);
                load!(level as usize, a, _ => digit(*a));
            }
            for level in 0..of_body.levels {
                let digit = of_body.digit::<W>(level);
                load!((of_mask.levels + level) as usize, _, b => digit(*b));
            }
        }
        Digits::Shared => {
            load!(0, a, b => shared_digits(*a, *b)[0]);
            load!(1, a, b => shared_digits(*a, *b)[1]);
            load!(2, a, b => shared_digits(*a, *b)[2]);
        }
    }
}

/// Three signed digits of 14 bits with a ≈ d₁·2^−14 + d₂·2^−28 and b ≈ d₂·2^−19 + d₃·2^−14.
///
/// The body is rounded to 19 bits, B = round(b·2^19), whose low five must come from d₂. So the mask is rounded to the
/// nearest 28-bit number M that is congruent to B modulo 32, which keeps 23 bits of it. With `low` for the signed low
/// 14 bits, d₂ = low(M), d₁ = low((M − d₂) / 2^14) and d₃ = low((B − d₂) / 32).
#[inline(always)]
fn shared_digits<W: Torus>(a: W, b: W) -> [i32; 3] {
    let (a, b) = (a.signed_top(W::BITS - 32), b.signed_top(W::BITS - 32));
    let body = b.wrapping_add(1 << 12) >> 13;
    // This is 16·M.
    let mask = (a.wrapping_sub(body << 4).wrapping_add(1 << 8) & !511).wrapping_add(body << 4);
    let middle = mask << 14 >> 18;
    [mask.wrapping_sub(middle << 4) >> 18, middle, body.wrapping_sub(middle) << 13 >> 18]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(20_000))]

        #[test]
        fn shared_digits_are_small_and_sum_to_both_words(a: u32, b: u32, edge in 0..32u32) {
            for (a, b) in [(a, b), (a >> edge << edge, b | u32::MAX >> edge)] {
                let digits = shared_digits(a, b);
                prop_assert!(digits.iter().all(|digit| (-8192..8192).contains(digit)));
                let [first, middle, last] = digits.map(i64::from);
                prop_assert!(((i64::from(a) - (first << 18) - (middle << 4)) as i32).abs() <= 1 << 8);
                prop_assert!(((i64::from(b) - (last << 18) - (middle << 13)) as i32).abs() <= 1 << 12);
            }
        }
    }
}
