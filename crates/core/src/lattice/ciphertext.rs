//! LWE and GLWE ciphertexts. Either is a mask a and a body b, and its phase b − ⟨a, s⟩ under the key s is the plaintext
//! plus an error.

use crate::math::polynomial::{add_scaled, zip_rotated};
use crate::math::torus::Torus;
use crate::params::Ring;
use crate::simd::Aligned;

/// The words of the mask, and then the body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lwe<W>(pub Vec<W>);

impl<W: Torus> Lwe<W> {
    /// A known value with no mask and no noise.
    pub fn trivial(dimension: usize, body: W) -> Self {
        let mut words = vec![W::ZERO; dimension + 1];
        words[dimension] = body;
        Self(words)
    }

    pub fn mask(&self) -> &[W] {
        &self.0[..self.0.len() - 1]
    }

    pub fn body(&self) -> W {
        self.0[self.0.len() - 1]
    }

    /// The nearest ciphertext in words of another width.
    pub fn convert<V: Torus>(&self) -> Lwe<V> {
        Lwe(self.0.iter().map(|word| V::narrow(word.widen())).collect())
    }

    pub fn add_constant(&mut self, constant: W) {
        let body = self.0.len() - 1;
        self.0[body] = self.0[body].plus(constant);
    }

    pub fn add_scaled(&mut self, other: &Self, factor: i32) {
        add_scaled(&mut self.0, &other.0, factor);
    }
}

/// The polynomials of the mask, and then that of the body.
#[derive(Clone)]
pub struct Glwe<W: Torus> {
    degree: usize,
    words: Aligned<W>,
}

impl<W: Torus> Glwe<W> {
    pub fn zero(ring: &Ring) -> Self {
        Self { degree: ring.degree, words: Aligned::zeroed(ring.dimension() + ring.degree) }
    }

    /// The known polynomial `X^power · body`.
    pub fn trivial(ring: &Ring, body: &[W], power: usize) -> Self {
        let mut glwe = Self::zero(ring);
        zip_rotated(body, power, glwe.parts_mut().1, |moved, _| moved);
        glwe
    }

    pub fn add_scaled(&mut self, other: &Self, factor: i32) {
        assert_eq!(self.degree, other.degree, "both ciphertexts are of one ring");
        add_scaled(&mut self.words, &other.words, factor);
    }

    /// The product with X^power.
    pub fn rotated(&self, power: usize) -> Self {
        let mut out = self.clone();
        self.polynomials()
            .zip(out.polynomials_mut())
            .for_each(|(poly, out)| zip_rotated(poly, power, out, |moved, _| moved));
        out
    }

    /// The product with 1 + X + … + X^(2^`run_log` − 1). Each factor 1 + X^(2^i) doubles the runs.
    pub fn spread(mut self, run_log: u32) -> Self {
        (0..run_log).for_each(|doubling| self.add_scaled(&self.rotated(1 << doubling), 1));
        self
    }

    pub fn polynomials(&self) -> std::slice::ChunksExact<'_, W> {
        self.words.chunks_exact(self.degree)
    }

    pub fn polynomials_mut(&mut self) -> std::slice::ChunksExactMut<'_, W> {
        self.words.chunks_exact_mut(self.degree)
    }

    /// The mask and the body.
    pub fn parts(&self) -> (&[W], &[W]) {
        self.words.split_at(self.words.len() - self.degree)
    }

    pub fn parts_mut(&mut self) -> (&mut [W], &mut [W]) {
        let dimension = self.words.len() - self.degree;
        self.words.split_at_mut(dimension)
    }

    /// The nearest ciphertext in words of another width.
    pub fn convert<V: Torus>(&self) -> Glwe<V> {
        let mut words = Aligned::zeroed(self.words.len());
        words.iter_mut().zip(self.words.iter()).for_each(|(new, word)| *new = V::narrow(word.widen()));
        Glwe { degree: self.degree, words }
    }

    /// Sample extraction: coefficient `index` of the phase, under the key's coefficients in order.
    pub fn extract(&self, index: usize) -> Lwe<W> {
        let (mask, body) = self.parts();
        let mut words = Vec::with_capacity(mask.len() + 1);
        for poly in mask.chunks_exact(self.degree) {
            let (straight, wrapped) = poly.split_at(index + 1);
            words.extend(straight.iter().rev());
            words.extend(wrapped.iter().rev().map(|word| word.negated()));
        }
        words.push(body[index]);
        Lwe(words)
    }
}

impl<V: Torus> Glwe<V> {
    /// The ciphertext whose sample extraction at coefficient 0 is `lwe`. The other coefficients of its phase are arbitrary.
    pub fn embed<W: Torus>(ring: &Ring, lwe: &Lwe<W>) -> Self {
        assert_eq!(lwe.mask().len(), ring.dimension(), "the ciphertext has the ring's dimension");
        let mut glwe = Self::zero(ring);
        let convert = |word: &W| V::narrow(word.widen());
        let (mask, body) = glwe.parts_mut();
        for (poly, words) in mask.chunks_exact_mut(ring.degree).zip(lwe.mask().chunks_exact(ring.degree)) {
            poly[0] = convert(&words[0]);
            poly[1..].iter_mut().zip(words.iter().rev()).for_each(|(out, word)| *out = convert(word).negated());
        }
        body[0] = convert(&lwe.body());
        glwe
    }
}

impl Glwe<u64> {
    /// Divides the phase by 2^bits, up to a multiple of 2^−bits that multiplying back clears: a modulus switch and a
    /// modulus raise, the pre-processing of *Patching and Extending the WWL+ Circuit Bootstrapping Method to FFT Domains*.
    pub fn divide(mut self, bits: u32) -> Self {
        self.words.iter_mut().for_each(|word| *word = word.plus(1 << bits >> 1) >> bits);
        self
    }
}
