//! Seeded uploads. Every 2048 digits m_i are one GLWE ciphertext (A, B), with B = A·S + E + Σ (m_i / 32) · X^i. The
//! mask A is expanded from a seed, so an upload holds only that seed and the top bits of B's coefficients.

use crate::lattice::{Decoder, Encryptor, Glwe, GlweSecret, Lwe};
use crate::math::bits::packed_len;
use crate::math::sampling::{SEED_BYTES, Seed};
use crate::math::torus::Torus;
use crate::params::{DIGIT_STEP, RING, noise};

/// How many top bits of each body coefficient are stored. The rounding adds a small fraction of a bootstrap's noise.
pub(super) const BODY_BITS: u32 = 16;

pub fn payload_len(digits: usize) -> usize {
    SEED_BYTES + packed_len(digits, BODY_BITS)
}

pub fn variance() -> f64 {
    RING.noise.variance() + noise::rounding(BODY_BITS)
}

pub fn encrypt(key: &mut GlweSecret, fresh: &Seed, digits: impl Iterator<Item = u8>, out: &mut Vec<u8>) {
    let mut encryptor = Encryptor::new(fresh, out);
    let mut messages = digits.map(|digit| DIGIT_STEP.times(digit.into()).widen()).peekable();
    while messages.peek().is_some() {
        encryptor.glwe(key, messages.by_ref(), BODY_BITS, out);
    }
}

pub fn decrypt(mut key: GlweSecret, payload: &[u8], count: usize) -> impl Iterator<Item = u8> {
    let mut decoder = Decoder::new(payload);
    (0..count).step_by(RING.degree).flat_map(move |start| {
        let used = RING.degree.min(count - start);
        digits(&mut key, &decoder.glwe(&RING, used, BODY_BITS), used)
    })
}

/// Decrypts the first `used` coefficients.
pub(super) fn digits(key: &mut GlweSecret, glwe: &Glwe<u64>, used: usize) -> impl Iterator<Item = u8> + use<> {
    let phase = key.phase(glwe);
    (0..used).map(move |at| (u32::narrow(phase[at]).plus(DIGIT_STEP / 2) / DIGIT_STEP) as u8)
}

/// Extracts digit number `index` as an LWE ciphertext that is ready for arithmetic.
pub fn load(payload: &[u8], index: usize) -> Lwe<u32> {
    let mut decoder = Decoder::new(payload);
    let at = index % RING.degree;
    decoder.skip(index / RING.degree, packed_len(RING.degree, BODY_BITS));
    decoder.glwe(&RING, at + 1, BODY_BITS).extract(at).convert()
}
