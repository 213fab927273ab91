//! Scheme switching: from a gadget encryption of m to a GGSW encryption of m (Algorithm 6 of the circuit paper).

use std::sync::Arc;

use zeroize::Zeroizing;

use super::{Decoder, Encryptor, Ggsw, Glwe, GlweSecret, Split};
use crate::math::fft::{Fft, Workspace};
use crate::math::gadget::Gadget;
use crate::params::Ring;

/// A GGSW encryption of each −S_i.
pub struct SchemeSwitchKey {
    ring: Ring,
    fft: Arc<Fft>,
    negated_keys: Vec<Ggsw>,
}

impl SchemeSwitchKey {
    /// How many gadget encryptions the key has.
    pub const fn polynomials(ring: &Ring) -> usize {
        ring.rank * (ring.rank + 1)
    }

    pub fn write(encryptor: &mut Encryptor, key: &mut GlweSecret, gadget: Gadget, out: &mut Vec<u8>) {
        let Ring { degree, rank, .. } = *key.ring();
        let bits = Zeroizing::new(key.extracted().bits().to_vec());
        for secret in bits.chunks(degree) {
            // The rows of GGSW(−S_i) encrypt S_j · S_i for each j, and then −S_i.
            for row in 0..rank {
                let message = key.times_polynomial(row, secret);
                encryptor.gadget_rows(key, gadget, &message, out);
            }
            encryptor.glwe_switch_key(secret, key, gadget, out);
        }
    }

    pub fn read(decoder: &mut Decoder<'_>, fft: &Arc<Fft>, ring: &Ring, gadget: Gadget, split: Split) -> Self {
        let negated_keys = (0..ring.rank).map(|_| Ggsw(decoder.gadget_matrix(fft, ring, ring.rank + 1, gadget, split)));
        Self { ring: *ring, fft: Arc::clone(fft), negated_keys: negated_keys.collect() }
    }

    /// The rows of the GGSW ciphertext, in the order of [`Ggsw::from_rows`], from one ciphertext for each level.
    pub fn rows(&self, levels: Vec<Glwe<u64>>, workspace: &mut Workspace) -> Vec<Glwe<u64>> {
        let mut rows = Vec::new();
        for (key, level) in self.negated_keys.iter().flat_map(|key| levels.iter().map(move |level| (key, level))) {
            let mut row = Glwe::zero(&self.ring);
            key.add_external_product(level, &mut row, workspace);
            rows.push(row);
        }
        rows.extend(levels);
        rows
    }

    pub fn apply(&self, levels: Vec<Glwe<u64>>, gadget: Gadget, workspace: &mut Workspace) -> Ggsw {
        Ggsw::from_rows(&self.fft, gadget, &self.rows(levels, workspace), workspace)
    }
}
