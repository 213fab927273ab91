//! Secrets and noise, drawn with no branch or address that depends on them.

use std::sync::LazyLock;

use fheather_base::Result;
use fheather_base::sampling::Seed;
use zeroize::Zeroizing;

use crate::word::vectorised;

/// How the entries of the LWE secret are drawn. The ring's secret is always ternary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// 0 or 1.
    Binary,
    /// −1, 0 or 1.
    Ternary,
    /// The discrete Gaussian of deviation 3.19.
    Gaussian,
}

/// The standard deviation of all noise, and of Gaussian secrets.
pub(crate) const SIGMA: f64 = 3.19;
/// A Gaussian sample's magnitude is below 2 to this power. The tail that is cut off has a probability under 2^-63.
pub(crate) const GAUSSIAN_BITS: u32 = 5;

/// Entry k is the probability that a sample's magnitude exceeds k, multiplied by 2^63.
static TAILS: LazyLock<[i64; (1 << GAUSSIAN_BITS) - 1]> = LazyLock::new(|| {
    let weight = |size: usize| libm::exp(-((size * size) as f64) / (2.0 * SIGMA * SIGMA));
    let beyond = |size: usize| 2.0 * (size + 1..64).rev().map(weight).sum::<f64>();
    std::array::from_fn(|size| (beyond(size) / (1.0 + beyond(0)) * (1u64 << 63) as f64) as i64)
});

/// A seed from the system's generator. This crate's unit tests can fix the seeds of their own thread.
pub(crate) fn fresh_seed() -> Result<Seed> {
    #[cfg(test)]
    if let Some(seed) = crate::tests::next_fixed_seed() {
        return Ok(seed);
    }
    Seed::random()
}

/// Draws `len` values, each of which `value` computes from 64 bits of the seed's stream.
fn draw(seed: &Seed, stream: u64, len: usize, value: impl Fn(u64) -> i32) -> Zeroizing<Vec<i32>> {
    let mut words = Zeroizing::new(vec![0; 2 * len]);
    let mut out = Zeroizing::new(vec![0; len]);
    seed.fill(stream, &mut words);
    vectorised(
        #[inline(always)]
        || {
            for (out, &[low, high]) in out.iter_mut().zip(words.as_chunks().0) {
                *out = value(u64::from(high) << 32 | u64::from(low));
            }
        },
    );
    out
}

/// Samples the discrete Gaussian by inverting its cumulative distribution. Every sample reads the whole table, so the
/// time does not depend on its value.
pub(crate) fn gaussian(seed: &Seed, stream: u64, len: usize) -> Zeroizing<Vec<i32>> {
    let tails = *TAILS;
    draw(
        seed,
        stream,
        len,
        #[inline(always)]
        move |word| {
            let uniform = (word >> 1) as i64;
            let sign = (word as i32 & 1).wrapping_neg();
            let mut size = 0u64;
            for tail in &tails {
                size = size.wrapping_add(uniform.wrapping_sub(*tail) as u64 >> 63);
            }
            (size as i32 ^ sign).wrapping_sub(sign)
        },
    )
}

pub(crate) fn secret(seed: &Seed, distribution: Distribution, len: usize) -> Zeroizing<Vec<i32>> {
    match distribution {
        Distribution::Binary => draw(seed, 0, len, |word| word as i32 & 1),
        Distribution::Ternary => draw(seed, 0, len, |word| ((u128::from(word) * 3) >> 64) as i32 - 1),
        Distribution::Gaussian => gaussian(seed, 0, len),
    }
}

/// ⟨mask, key⟩ modulo 2^32.
pub(crate) fn dot(mask: &[u32], key: &[i32]) -> u32 {
    vectorised(
        #[inline(always)]
        || mask.iter().zip(key).fold(0u32, |sum, (&a, &s)| sum.wrapping_add(a.wrapping_mul(s as u32))),
    )
}
