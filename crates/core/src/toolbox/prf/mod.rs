//! The pseudorandom functions of the LWR paper, in the clear, and the cipher that is made of them.

mod evaluator;
#[cfg(test)]
mod tests;

pub use evaluator::PrfEvaluator;

use super::{Key, PrfSet};
use crate::error::{Result, error};
use crate::math::sampling::{Masks, SEED_BYTES};
use crate::math::torus::Torus;

/// The functions of the LWR paper. Each rounds x = ⟨a, s⟩ mod 2N, for a hashed vector a and a binary key s, to a
/// value modulo p. The *sign* is −1 where x ≥ N, and otherwise 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrfKind {
    /// Equation 7, in one rotation: the sign times ⌊p/N · (x mod N)⌋. It rests on LWR from 2N to 2p (lemma 5.4).
    Floor,
    /// Equation 10, in one rotation: the same, rounded to the nearest. It rests on LWR from 2N to 4p (lemma 5.5), so
    /// it needs a longer key than `Floor` to be as secure; the paper sizes its keys for `Floor`.
    Nearest,
    /// Equation 11, in one rotation: a value whose top bits, as many as are given, are zero (section 5.3).
    Padded(u32),
    /// Section 3, in two rotations: the standard function, p/2N · x rounded to the nearest.
    DepthTwo,
    /// Appendix C, in three rotations: the standard function ⌊p/2N · x⌋.
    DepthThree,
}

/// A function of *Homomorphic Evaluation of LWR-based PRFs and Application to Transciphering*, the LWR paper, at
/// parameters that work. Whoever has its key computes it here, and others under encryption, by a [`PrfEvaluator`].
///
/// ```
/// use fheather_core::toolbox::{Key, Prf, PrfEvaluator, PrfKind, below_128_bits::PRF_1_1};
///
/// let prf = Prf::new(&PRF_1_1, PrfKind::Floor)?;
/// let (secret, key) = (Key::generate(PRF_1_1.secret)?, Key::generate(PRF_1_1.shape)?);
/// let evaluator = PrfEvaluator::new(&prf, &secret, &key)?;
/// // This set's values are the top three bits of a phase.
/// let decrypt = |lwe| key.phase(lwe).map(|phase| (phase.wrapping_add(1 << 60) >> 61) as u32);
///
/// // Random values that the evaluator cannot see.
/// let random = evaluator.evaluate(b"round 1", 0..4)?;
/// assert_eq!(decrypt(&random[2])?, prf.value(&secret, b"round 1", 2)?);
///
/// // Transciphering (section 7).
/// let upload = prf.encrypt(&secret, &[5, 0, 7])?;
/// let values = evaluator.transcipher(&upload)?;
/// assert_eq!(values.iter().map(decrypt).collect::<Result<Vec<_>, _>>()?, [5, 0, 7]);
/// # Ok::<(), fheather_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Prf {
    set: PrfSet,
    kind: PrfKind,
}

/// A message under the additive cipher of the LWR paper's section 7. Nothing authenticates it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrfCiphertext {
    /// The function's input, drawn anew for each message.
    pub nonce: [u8; SEED_BYTES],
    /// Each value plus its pad, modulo p.
    pub values: Vec<u32>,
}

impl Prf {
    /// Refuses a function that has more bits than the set's degree allows. It does not estimate security.
    pub fn new(set: &PrfSet, kind: PrfKind) -> Result<Self> {
        set.shape.fft()?;
        // Lemmas 5.4 and 5.5 need N > p and N > 2p, and the deeper functions a whole Δ/4.
        let bits = set.bits;
        let degree = set.shape.0.degree;
        let most = degree.ilog2() - if kind == PrfKind::Nearest { 2 } else { 1 };
        if !(1..=most).contains(&bits) {
            return Err(error!(InvalidValue, "the set has {bits} bits; {kind:?} at degree {degree} takes 1 to {most}"));
        }
        if matches!(kind, PrfKind::Padded(padding) if !(1..bits).contains(&padding)) {
            return Err(error!(InvalidValue, "{kind:?} does not fit; give a padding of at least 1 and below {bits}"));
        }
        Ok(Self { set: *set, kind })
    }

    /// Value number `slot` of the function at `input` (section 2.2), for a key of the set's `secret` shape.
    pub fn value(&self, secret: &Key, input: &[u8], slot: u32) -> Result<u32> {
        self.check_secret(secret)?;
        Ok(self.at(secret, &self.vector(&self.input_hash(input), slot.into())))
    }

    /// Adds a fresh pad to values below p (equation 15). No input of [`value`](Self::value) gives that pad.
    pub fn encrypt(&self, secret: &Key, values: &[u32]) -> Result<PrfCiphertext> {
        let nonce = secret.fresh().publish("fheather toolbox prf nonce");
        Ok(PrfCiphertext { nonce, values: self.add_pad(secret, &nonce, values, 1)? })
    }

    /// Subtracts the pad. With the wrong key it returns random values, and no error.
    pub fn decrypt(&self, secret: &Key, ciphertext: &PrfCiphertext) -> Result<Vec<u32>> {
        self.add_pad(secret, &ciphertext.nonce, &ciphertext.values, -1)
    }

    fn add_pad(&self, secret: &Key, nonce: &[u8; SEED_BYTES], values: &[u32], factor: i32) -> Result<Vec<u32>> {
        self.check_secret(secret)?;
        self.check_message(values)?;
        let hash = self.pad_hash(nonce);
        let pad = |slot| self.at(secret, &self.vector(&hash, slot));
        Ok((0..).zip(values).map(|(slot, value)| low(value.plus(pad(slot).times(factor)), self.set.bits)).collect())
    }

    fn check_secret(&self, secret: &Key) -> Result<()> {
        if secret.shape != self.set.secret {
            return Err(error!(InvalidValue, "the function's key does not fit; generate it from the set's secret"));
        }
        Ok(())
    }

    fn check_message(&self, values: &[u32]) -> Result<()> {
        if let PrfKind::Padded(_) = self.kind {
            return Err(error!(InvalidValue, "a padded function would not hide the top bits; use another kind"));
        }
        let bits = self.set.bits;
        if values.iter().fold(0, |all, value| all | value) >> bits != 0 {
            return Err(error!(InvalidValue, "a value has more than {bits} bits; split it into smaller ones"));
        }
        Ok(())
    }

    fn input_hash(&self, input: &[u8]) -> Masks {
        self.hash("input", blake3::hash(input).as_bytes())
    }

    fn pad_hash(&self, nonce: &[u8; SEED_BYTES]) -> Masks {
        self.hash("pad", nonce)
    }

    /// The random oracle H. Functions that share a key share no vector.
    fn hash(&self, purpose: &str, seed: &[u8; SEED_BYTES]) -> Masks {
        let kind = self.kind;
        let degree = self.set.shape.0.degree;
        let bits = self.set.bits;
        Masks::new(&format!("fheather toolbox prf {purpose} {kind:?} {degree} {bits}"), seed)
    }

    /// log2 of 2N.
    fn modulus_bits(&self) -> u32 {
        self.set.shape.0.degree.ilog2() + 1
    }

    /// The vector a of a slot. It ranges over Z_2N, where equation 15 prints Z_p.
    fn vector(&self, hash: &Masks, slot: u64) -> Vec<u32> {
        let mut vector = vec![0; self.set.secret.0.dimension()];
        hash.fill(slot, 0, &mut vector);
        vector.iter_mut().for_each(|entry| *entry = low(*entry, self.modulus_bits()));
        vector
    }

    fn at(&self, secret: &Key, vector: &[u32]) -> u32 {
        self.round(low(secret.bits.dot(vector), self.modulus_bits()))
    }

    /// Rounds an inner product below 2N to the function's value. The product is secret, so no branch, index or division
    /// depends on it.
    fn round(&self, product: u32) -> u32 {
        let bits = self.set.bits;
        let half = self.modulus_bits() - 1;
        // All ones where the sign is negative.
        let negative = (product >> half).negated();
        let rest = low(product, half);
        let signed = |value: u32| (value ^ negative).minus(negative);
        let nearest = |value: u32, dropped: u32| value.plus(1 << (dropped - 1)) >> dropped;
        let value = match self.kind {
            PrfKind::Floor => signed(rest >> (half - bits)),
            PrfKind::Nearest => signed(nearest(rest, half - bits)),
            PrfKind::Padded(padding) => {
                // Equation 12.
                let below_sign = bits - padding - 1;
                signed(rest >> (half - below_sign)).plus(1 << below_sign).plus(negative)
            }
            PrfKind::DepthTwo => nearest(product, half + 1 - bits),
            PrfKind::DepthThree => product >> (half + 1 - bits),
        };
        low(value, bits)
    }
}

fn low(value: u32, bits: u32) -> u32 {
    value & ((1 << bits) - 1)
}
