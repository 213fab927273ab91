//! Keys, masks and errors whose coefficients sum to zero (appendix E). No branch and no index depends on a secret.
//!
//! Evaluated at X = 1, a circulant ciphertext is an LWE sample of dimension one, which hides nothing. So every secret
//! polynomial is made to be zero there.

use fheather_base::sampling::{Masks, Seed};
use zeroize::Zeroizing;

use crate::SPARE_BITS;

/// The variance of a ring ciphertext's errors, in steps of the integers modulo Q.
pub const ERROR_VARIANCE: f64 = 4.0;

/// log2 of the deviation of an LWE ciphertext's error, in those steps.
pub const WIDE_DEVIATION_LOG: u32 = 33;

/// The source of the masks and errors of ciphertexts, by number. No number may be used for two ciphertexts.
pub struct Randomness {
    masks: Masks,
    errors: Seed,
}

fn words(seed: &Seed, stream: u64, count: usize) -> Zeroizing<Vec<u32>> {
    let mut words = Zeroizing::new(vec![0; count]);
    seed.fill(stream, &mut words);
    words
}

/// The number of ones in a key of `len` coefficients, which is also the number of minus ones.
pub fn weight(len: usize) -> usize {
    len / 3
}

/// A uniform key with exactly a third of ones and a third of minus ones: each place is ranked by a random number.
pub fn ternary(seed: &Seed, len: usize) -> Zeroizing<Vec<i32>> {
    let draws = words(seed, 0, len);
    let ticket = |at: usize| u64::from(draws[at]) << 32 | at as u64;
    let coefficient = |at: usize| {
        let rank: usize = (0..len).map(|other| usize::from(ticket(other) < ticket(at))).sum();
        i32::from(rank < weight(len)) - i32::from(rank >= len - weight(len))
    };
    Zeroizing::new((0..len).map(coefficient).collect())
}

impl Randomness {
    pub fn new(seed: &Seed) -> Self {
        let masks = Masks::new("fheather tensor masks", &seed.publish("fheather tensor mask seed"));
        Self { masks, errors: seed.derive("fheather tensor errors") }
    }

    pub fn uniform(&self, number: usize, len: usize) -> Vec<u64> {
        let mut words = vec![0; len];
        self.masks.fill(number as u64, 0, &mut words);
        words.iter().map(|word| word << SPARE_BITS).collect()
    }

    pub fn mask(&self, number: usize, degree: usize) -> Vec<u64> {
        let mut mask = self.uniform(number, degree);
        mask[0] = mask[1..].iter().fold(0, |rest: u64, word| rest.wrapping_sub(*word));
        mask
    }

    /// Centred binomial coefficients, less their mean, which is spread over them in whole steps: the projection L of
    /// appendix E.1, rounded. The sampler of appendix E.2 has the same variance, but indexes memory by its secrets.
    pub fn error(&self, number: usize, degree: usize) -> Zeroizing<Vec<u64>> {
        let draws = words(&self.errors, number as u64, degree);
        let binomial = |draw: &u32| i64::from((draw & 0xffff).count_ones()) - 8;
        let scaled_mean = draws.iter().map(binomial).sum::<i64>() * ((1 << 40) / degree as i64);
        let taken = |count: i64| (count * scaled_mean + (1 << 39)) >> 40;
        let coefficient = |(at, draw): (i64, &u32)| ((binomial(draw) - taken(at + 1) + taken(at)) as u64) << SPARE_BITS;
        Zeroizing::new((0..).zip(draws.iter()).map(coefficient).collect())
    }

    /// The error of an LWE ciphertext. It is the centred sum of twelve uniform numbers, which is nearly normal, with a
    /// standard deviation equal to the width of their range.
    pub fn wide_error(&self, number: usize) -> u64 {
        let draws = words(&self.errors, number as u64, 24);
        let uniform = |pair: &[u32]| (u64::from(pair[0]) << 32 | u64::from(pair[1])) >> (64 - WIDE_DEVIATION_LOG);
        draws.chunks(2).map(uniform).sum::<u64>().wrapping_sub(6 << WIDE_DEVIATION_LOG) << SPARE_BITS
    }
}
