//! The blind rotation that takes several key bits a step (MOSFHET, section 3.10).
//!
//! For each pattern p of a step's bits but zero, the key has a GGSW encryption K_p of whether the bits are p. Then
//! X^⟨a, s⟩ = 1 + Σ_p (X^⟨a, p⟩ − 1) · K_p, which is equation 4 with its last term taken from the others.

use std::sync::Arc;

use super::BootstrapSet;
use crate::bootstrap::Rotation;
use crate::error::Result;
use crate::lattice::{Ggsw, Glwe};
use crate::math::fft::{Fft, Workspace};
use crate::math::polynomial::{add_scaled, zip_rotated};
use crate::math::torus::Torus;
use crate::simd::dispatch;
use crate::toolbox::rows::Rows;
use crate::toolbox::{Key, Storage};

pub(super) struct UnfoldedKey {
    set: BootstrapSet,
    bits: usize,
    fft: Arc<Fft>,
    pub rows: Rows,
}

impl UnfoldedKey {
    pub fn new(key: &Key, small: &Key, set: &BootstrapSet, bits: u32, storage: Storage) -> Result<Self> {
        let mut secret = key.polynomials(&key.shape)?;
        let bits = bits as usize;
        let rows = Rows::new(key, set.rotation_rows(), storage, |encryptor, out| {
            for step in small.bits.bits().chunks(bits) {
                for pattern in 1..1 << bits {
                    let agrees = |at: usize| 1 ^ step.get(at).copied().unwrap_or(0) ^ (pattern >> at & 1);
                    encryptor.ggsw(&mut secret, set.rotation.gadget, (0..bits).map(agrees).product(), out);
                }
            }
        })?;
        Ok(Self { set: *set, bits, fft: key.shape.fft()?, rows })
    }

    pub fn rotate(&self, rotations: &mut [Rotation<u64>], workspace: &mut Workspace) {
        for rotation in rotations {
            for (step, powers) in rotation.powers.chunks(self.bits).enumerate() {
                let factor = Ggsw::from_rows(&self.fft, self.set.rotation.gadget, &self.sum(step, powers), workspace);
                factor.add_external_product(&rotation.accumulator.clone(), &mut rotation.accumulator, workspace);
            }
        }
    }

    /// The rows of Σ_p (X^⟨powers, p⟩ − 1) · K_p.
    fn sum(&self, step: usize, powers: &[u32]) -> Vec<Glwe<u64>> {
        let ring = self.set.shape.0;
        let height = self.set.ggsw_rows();
        let mut sums = vec![Glwe::zero(&ring); height];
        let mut term = vec![0; ring.degree];
        let len = ((1 << self.bits) - 1) * height;
        self.rows.visit(step * len..(step + 1) * len, |at, row| {
            let pattern = at % len / height + 1;
            let power: usize = powers.iter().enumerate().map(|(bit, a)| (pattern >> bit & 1) * *a as usize).sum();
            for (sum, poly) in sums[at % height].polynomials_mut().zip(row.polynomials()) {
                dispatch!(self.fft.backend(), _simd => {
                    zip_rotated(poly, power % (2 * ring.degree), &mut term, |moved, own| moved.minus(own));
                    add_scaled(sum, &term, 1);
                });
            }
        });
        sums
    }
}
