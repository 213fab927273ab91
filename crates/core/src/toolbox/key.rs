//! Secret keys: encryption, and the phases that errors are measured from.

use std::sync::atomic::{AtomicU64, Ordering};

use super::ciphertext::Tag;
use super::{Decomposition, Glwe, Lwe, Shape};
use crate::bootstrap::RotationKey;
use crate::error::{Result, error};
use crate::lattice::{self, Decoder, Encryptor, GlweSecret, LweSecret};
use crate::math::sampling::{Masks, Seed};
use crate::math::torus::Torus;
use crate::params::RotationSet;

/// A binary secret key, wiped on drop. A GLWE key is also the LWE key of its coefficients (equation 2).
pub struct Key {
    pub(super) shape: Shape,
    pub(super) tag: Tag,
    pub(super) bits: LweSecret,
    seed: Seed,
    /// How many secrets have been derived. The key can be neither copied nor stored, so no count is ever used twice.
    drawn: AtomicU64,
}

impl Key {
    /// Draws a key from the system's generator.
    pub fn generate(shape: Shape) -> Result<Self> {
        Ok(Self::from_seed(shape, Seed::random()?))
    }

    pub(super) fn from_seed(shape: Shape, seed: Seed) -> Self {
        let tag = Tag(seed.publish("fheather toolbox tag"));
        let bits = LweSecret::new(&seed.derive("fheather toolbox key"), shape.0.dimension());
        Self { shape, tag, bits, seed, drawn: AtomicU64::new(0) }
    }

    /// A secret that is independent of the key's bits and of every earlier one.
    pub(super) fn fresh(&self) -> Seed {
        self.seed.derive(&format!("fheather toolbox draw {}", self.drawn.fetch_add(1, Ordering::Relaxed)))
    }

    /// Splits the key's bits into the polynomials of `shape`, which must have the same dimension.
    pub(super) fn polynomials(&self, shape: &Shape) -> Result<GlweSecret> {
        Ok(GlweSecret::new(&shape.fft()?, &shape.0, &self.seed.derive("fheather toolbox key")))
    }

    /// The seeded encryptions that `write` makes, as a [`Decoder`] reads them.
    pub(super) fn seeded(&self, write: impl FnOnce(&mut Encryptor, &mut Vec<u8>)) -> Vec<u8> {
        let mut bytes = Vec::new();
        write(&mut Encryptor::new(&self.fresh(), &mut bytes), &mut bytes);
        bytes
    }

    /// Encrypts the bits of `small` under this key, as a bootstrapping key. Also returns its size with seeded masks.
    pub(super) fn rotation_key(&self, small: &Self, decomposition: Decomposition) -> Result<(RotationKey, usize)> {
        let mut secret = self.polynomials(&self.shape)?;
        let ring = self.shape.0;
        let gadget = decomposition.gadget;
        let fft = self.shape.fft()?;
        let bits = small.bits.bits();
        self.shape.check_rows(bits.len() * (ring.rank + 1) * decomposition.levels())?;
        let seeded =
            self.seeded(|encryptor, out| bits.iter().for_each(|bit| encryptor.ggsw(&mut secret, gadget, *bit, out)));
        let set = RotationSet::single(ring, bits.len(), gadget);
        Ok((RotationKey::read(&mut Decoder::new(&seeded), &fft, set), seeded.len()))
    }

    /// An LWE encryption of `phase`.
    pub fn encrypt(&self, phase: u64) -> Lwe {
        let fresh = self.fresh();
        let ring = self.shape.0;
        let mut words = vec![0u64; ring.dimension() + 1];
        let (mask, body) = words.split_at_mut(ring.dimension());
        Masks::new("fheather toolbox mask", &fresh.publish("fheather toolbox mask seed")).fill(0, 0, mask);
        fresh.derive("fheather toolbox noise").noise(0, ring.noise, body);
        body[0] = body[0].plus(phase).plus(self.bits.dot(mask));
        Lwe { tag: self.tag, words: lattice::Lwe(words) }
    }

    /// A GLWE encryption of the polynomial whose first coefficients are `phases`, and whose others are zero.
    pub fn encrypt_polynomial(&self, phases: &[u64]) -> Result<Glwe> {
        let mut secret = self.polynomials(&self.shape)?;
        let ring = self.shape.0;
        if phases.len() > ring.degree {
            return Err(error!(InvalidValue, "there are {} phases; give at most {}", phases.len(), ring.degree));
        }
        let message = phases.iter().copied().chain(std::iter::repeat(0));
        let bytes = self.seeded(|encryptor, out| encryptor.glwe(&mut secret, message, ring.body_bits(), out));
        Ok(Glwe { tag: self.tag, words: Decoder::new(&bytes).glwe(&ring, ring.degree, ring.body_bits()) })
    }

    /// Decrypts without rounding: returns b − ⟨a, s⟩, which is the encrypted phase plus the error.
    pub fn phase(&self, lwe: &Lwe) -> Result<u64> {
        self.tag.check(lwe.tag).map(|()| lwe.words.body().minus(self.bits.dot(lwe.words.mask())))
    }

    /// The phase of each coefficient.
    pub fn phases(&self, glwe: &Glwe) -> Result<Vec<u64>> {
        self.tag.check(glwe.tag)?;
        Ok(self.polynomials(&self.shape)?.phase(&glwe.words).to_vec())
    }
}
