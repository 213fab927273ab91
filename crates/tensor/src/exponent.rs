//! The inner product in the exponent (algorithm 6), with the few Galois keys of appendix F.1.
//!
//! The aim is an encryption of T^(b + Σ f_i·s_i), where the factors f_i = −a_i are public. An external product can only
//! add s_i to the exponent. So the accumulator holds the partial sum divided by the current factor, and each step is
//!
//! ```text
//! e ← e · (f_previous / f_i) + s_i
//! ```
//!
//! The multiplication is a Galois map. The terms are taken in falling order of their factors' discrete logarithms, so
//! that each ratio is a small power of one generator, and equal factors need no map.

use std::num::NonZeroUsize;

use fheather_base::machine::fill;

use crate::UNIT;
use crate::circulant::{Clwe, GadgetKey, RingSecret};
use crate::ring::{Ring, Scratch, substitute};
use crate::sampling::Randomness;

/// How many Galois keys serve `terms` terms: a little over twice the mean gap between their logarithms.
pub fn galois_keys(degree: usize, terms: usize) -> usize {
    (2 * degree.div_ceil(terms) + 2).min(degree - 2)
}

pub struct ExponentKey {
    pub ring: Ring,
    /// The powers of a generator of the units modulo the degree.
    powers: Vec<usize>,
    logarithms: Vec<usize>,
    /// For each entry x of the short key, a GSW encryption of T^x.
    entries: Vec<GadgetKey>,
    /// The Galois keys for the generator's first few powers, starting with the power 1.
    galois: Vec<GadgetKey>,
}

impl ExponentKey {
    /// Calls `advance` for each entry of `short`.
    pub fn new(
        ring: Ring,
        key: &RingSecret,
        short: &[i32],
        randomness: &Randomness,
        threads: NonZeroUsize,
        advance: &(impl Fn() + Sync),
    ) -> Self {
        let degree = ring.degree;
        let orbit = |base: usize| -> Vec<usize> {
            std::iter::successors(Some(1), |power| Some(power * base % degree).filter(|next| *next != 1)).collect()
        };
        let powers = (2..degree).map(orbit).find(|orbit| orbit.len() == degree - 1).expect("a prime has a generator");
        let mut logarithms = vec![0; degree];
        powers.iter().enumerate().for_each(|(logarithm, power)| logarithms[*power] = logarithm);

        let mut entries = vec![GadgetKey::default(); short.len()];
        fill(&mut entries, 1, threads, |at, entry| {
            entry[0] = GadgetKey::gsw(&ring, key, short[at], (randomness, at));
            advance();
        });
        let galois = |step: usize| GadgetKey::galois(&ring, key, powers[step], (randomness, short.len() + step));
        let galois = (1..=galois_keys(degree, short.len())).map(galois).collect();
        Self { ring, powers, logarithms, entries, galois }
    }

    /// An encryption of T^(b − ⟨a, s⟩) / t, from the mask a and the body b of a ciphertext under the short key s.
    /// Calls `advance` for each word of the mask.
    pub fn phase(&self, words: &[u64], advance: &impl Fn()) -> Clwe {
        let ring = &self.ring;
        let scratch = &mut self.ring.scratch();
        let degree = self.ring.degree;
        let factor = |at: usize| (degree - words[at] as usize % degree) % degree;
        let mut order: Vec<usize> = (0..self.entries.len()).collect();
        order.sort_by_key(|at| std::cmp::Reverse(self.logarithms[factor(*at)]));

        let mut accumulator = [vec![0; degree], vec![0; degree]];
        accumulator[1][0] = UNIT;
        // The exponent starts at zero, which any divisor leaves unchanged, so start with the first factor.
        let mut divisor = self.logarithms[factor(order[0])];
        for at in order {
            if factor(at) != 0 {
                let next = self.logarithms[factor(at)];
                accumulator = self.multiply(accumulator, divisor - next, scratch);
                accumulator = self.entries[at].external_product(ring, &accumulator, scratch);
                divisor = next;
            }
            advance();
        }
        self.multiply(accumulator, divisor, scratch).map(|poly| substitute(&poly, 1, words[words.len() - 1] as usize))
    }

    /// Multiplies the exponent by the generator to the power `logarithm`.
    fn multiply(&self, mut accumulator: Clwe, mut logarithm: usize, scratch: &mut Scratch) -> Clwe {
        while logarithm > 0 {
            let step = logarithm.min(self.galois.len());
            accumulator = self.galois[step - 1].conjugate(&self.ring, &accumulator, self.powers[step], scratch);
            logarithm -= step;
        }
        accumulator
    }
}
