//! Binary secret keys. No branch and no index depends on them.

use std::sync::Arc;

use zeroize::Zeroizing;

use super::Glwe;
use crate::math::fft::{Fft, Matrix, Workspace};
use crate::math::sampling::Seed;
use crate::math::torus::Torus;
use crate::params::Ring;

pub struct LweSecret(Zeroizing<Vec<i32>>);

impl LweSecret {
    pub fn new(seed: &Seed, dimension: usize) -> Self {
        Self(seed.binary(0, dimension))
    }

    pub fn from_coefficients(coefficients: Zeroizing<Vec<i32>>) -> Self {
        Self(coefficients)
    }

    /// A block key. Each block of four bits is empty or holds a single one, and those five cases are equally likely.
    /// A key in which fewer than three blocks in four hold a one is drawn again, from the next stream.
    pub fn of_blocks(seed: &Seed, dimension: usize) -> Self {
        let mut cases = Zeroizing::new(vec![0; dimension / 4]);
        let mut bits = Zeroizing::new(vec![0; dimension]);
        for stream in 0.. {
            seed.expand(stream, &mut cases, |word| ((u64::from(word) * 5) >> 32) as u32);
            for (at, bit) in bits.iter_mut().enumerate() {
                // Case c has its one at place c − 1.
                *bit = ((1 << cases[at / 4]) >> (at % 4 + 1)) & 1;
            }
            // This branch shows only that a draw was thrown away.
            if 4 * bits.iter().sum::<i32>() as usize >= 3 * cases.len() {
                break;
            }
        }
        Self(bits)
    }

    pub fn bits(&self) -> &[i32] {
        &self.0
    }

    /// The inner product ⟨mask, key⟩.
    pub fn dot<W: Torus>(&self, mask: &[W]) -> W {
        assert_eq!(mask.len(), self.0.len(), "the mask has the key's dimension");
        mask.iter().zip(self.bits()).fold(W::ZERO, |sum, (word, bit)| sum.plus(word.times(*bit)))
    }

    #[cfg(test)]
    pub fn phase<W: Torus>(&self, lwe: &super::Lwe<W>) -> W {
        lwe.body().minus(self.dot(lwe.mask()))
    }
}

/// A ring's key, transformed, with the scratch memory that its products pass through.
pub struct GlweSecret {
    ring: Ring,
    key: LweSecret,
    /// Each bit as 2^−64, so that a product with small integers comes back as those integers.
    spectra: Matrix,
    workspace: Workspace,
    limb_product: Zeroizing<Vec<u64>>,
}

impl GlweSecret {
    pub fn new(fft: &Arc<Fft>, ring: &Ring, seed: &Seed) -> Self {
        Self::from_key(fft, ring, LweSecret::new(seed, ring.dimension()))
    }

    /// From coefficients that are 0, 1 or −1.
    pub fn from_key(fft: &Arc<Fft>, ring: &Ring, key: LweSecret) -> Self {
        assert_eq!(key.bits().len(), ring.dimension(), "the key has the ring's dimension");
        assert_eq!(fft.degree(), ring.degree, "the transform is of the key's ring");
        let mut spectra = Matrix::zeroed(fft, ring.rank, 1);
        let mut workspace = Workspace::default();
        let mut words = Zeroizing::new(vec![0u64; ring.degree]);
        // Sizing the workspace now means that no part of it is freed, unwiped, once it has held the key.
        workspace.load(&spectra, 0, |_| {});
        for (row, bits) in key.bits().chunks(ring.degree).enumerate() {
            words.iter_mut().zip(bits).for_each(|(word, bit)| *word = *bit as u64);
            spectra.set(row, 0, &words, &mut workspace);
        }
        Self { ring: *ring, key, spectra, workspace, limb_product: words }
    }

    pub fn ring(&self) -> &Ring {
        &self.ring
    }

    /// The key of the ciphertexts that sample extraction gives.
    pub fn extracted(&self) -> &LweSecret {
        &self.key
    }

    /// Adds the product of `mask` with the key to `sum`, exactly, so that every target gets the same bytes.
    ///
    /// A 32-bit limb times a binary key stays below 2^44, and the transform's error is then far below 1/2.
    pub fn add_product(&mut self, mask: &[u64], sum: &mut [u64]) {
        assert_eq!((mask.len(), sum.len()), (self.ring.dimension(), self.ring.degree), "both are of the key's ring");
        self.limb_product.fill(0);
        self.multiply(mask, |word| (word.wrapping_add(1 << 31) >> 32) as i32);
        self.workspace.add_to(&self.spectra, 0, &mut self.limb_product);
        sum.iter_mut().zip(self.limb_product.iter()).for_each(|(sum, high)| *sum = sum.wrapping_add(high << 32));
        self.multiply(mask, |word| word as i32);
        self.workspace.add_to(&self.spectra, 0, sum);
    }

    /// The product of `bits` with the key's polynomial number `row`.
    pub fn times_polynomial(&mut self, row: usize, bits: &[i32]) -> Zeroizing<Vec<i32>> {
        let Ring { degree, rank, .. } = self.ring;
        assert_eq!(bits.len(), degree, "the factor is of the key's ring");
        let mut factor = Zeroizing::new(vec![0; rank * degree]);
        let mut product = Zeroizing::new(vec![0; degree]);
        factor[row * degree..].iter_mut().zip(bits).for_each(|(word, bit)| *word = *bit as u64);
        self.add_product(&factor, &mut product);
        Zeroizing::new(product.iter().map(|word| *word as i32).collect())
    }

    fn multiply(&mut self, mask: &[u64], limb: impl Fn(u64) -> i32) {
        for (row, poly) in mask.chunks(self.ring.degree).enumerate() {
            let write = |small: &mut [i32]| small.iter_mut().zip(poly).for_each(|(small, word)| *small = limb(*word));
            self.workspace.load(&self.spectra, row, write);
        }
        self.workspace.multiply(&self.spectra);
    }

    pub fn phase(&mut self, glwe: &Glwe<u64>) -> Zeroizing<Vec<u64>> {
        let (mask, body) = glwe.parts();
        let mut phase = Zeroizing::new(vec![0; body.len()]);
        self.add_product(mask, &mut phase);
        phase.iter_mut().zip(body).for_each(|(phase, body)| *phase = body.minus(*phase));
        phase
    }
}

impl Drop for GlweSecret {
    fn drop(&mut self) {
        self.spectra.wipe();
        self.workspace.wipe();
    }
}
