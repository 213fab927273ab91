//! LWE key switching from the ring's key z to the LWE key s, followed by modulus switching from Qks to q.
//!
//! The key holds an encryption of every digit's multiple of every z_i, so the switch only adds and subtracts. With each
//! mask entry in signed digits as a_i = Σ_j d_ij·Bks^j,
//!
//! ```text
//! output = round((q / Qks) · ((0, b) − Σ_ij sign(d_ij) · LWE_s(|d_ij|·Bks^j·z_i)))
//! ```

use std::num::NonZeroUsize;

use fheather_base::sampling::Masks;

use crate::arithmetic::Randomness;
use crate::word::vectorised;
use crate::{SecretKey, Set, sampling};

pub(crate) struct SwitchKey {
    set: Set,
    /// One LWE ciphertext, as a mask and then a body, for each coefficient of the ring's key, each power of Bks and
    /// each digit from 1 to Bks/2.
    rows: Vec<u32>,
}

impl SwitchKey {
    /// Expands the masks, and lets `bodies` complete the rows of each coefficient of the ring's key.
    fn new(set: Set, masks: &Masks, threads: NonZeroUsize, bodies: impl Fn(usize, &mut [u32]) + Sync) -> Self {
        let mut rows = vec![0; set.switch_rows() * (set.dimension + 1)];
        let len = rows.len() / set.degree;
        let last = (1 << set.switch_bits) - 1;
        fheather_base::machine::fill(&mut rows, len, threads, |coefficient, rows| {
            let mut words = vec![0u64; len / 2];
            masks.fill(coefficient as u64, 0, &mut words);
            for (pair, word) in rows.as_chunks_mut().0.iter_mut().zip(words) {
                *pair = [word as u32 & last, (word >> 32) as u32 & last];
            }
            bodies(coefficient, rows);
        });
        Self { set, rows }
    }

    /// Calls `step` after each coefficient of the ring's key.
    pub fn generate(secret: &SecretKey, random: &Randomness, threads: NonZeroUsize, step: impl Fn() + Sync) -> Self {
        let set = secret.set();
        let digits = |weight| (1..=set.switch_base / 2).map(move |digit| digit * weight);
        let multiples: Vec<u32> = set.switch_weights().flat_map(digits).collect();
        Self::new(set, &random.masks, threads, |coefficient, rows| {
            let noise = sampling::gaussian(&random.noise, coefficient as u64, multiples.len());
            for ((row, multiple), &noise) in rows.chunks_exact_mut(set.dimension + 1).zip(&multiples).zip(&*noise) {
                let phase = multiple.wrapping_mul(secret.ring[coefficient] as u32).wrapping_add_signed(noise);
                row[set.dimension] = sampling::dot(row, &secret.lwe).wrapping_add(phase) & ((1 << set.switch_bits) - 1);
            }
            step();
        })
    }

    pub fn from_bodies(set: Set, masks: &Masks, bodies: &[u32]) -> Self {
        Self::new(set, masks, NonZeroUsize::MIN, |coefficient, rows| {
            let bodies = &bodies[coefficient * (bodies.len() / set.degree)..];
            rows.chunks_exact_mut(set.dimension + 1).zip(bodies).for_each(|(row, &body)| row[set.dimension] = body);
        })
    }

    pub fn bodies(&self) -> impl Iterator<Item = u32> {
        self.rows.chunks_exact(self.set.dimension + 1).map(|row| row[self.set.dimension])
    }

    /// Switches the key, and then the modulus.
    pub fn switch(&self, lwe: &[u32]) -> Vec<u32> {
        let set = self.set;
        let len = self.set.dimension + 1;
        let modulus = 1 << set.switch_bits;
        let base = set.switch_base;
        let mut sum = vec![0; len];
        sum[set.dimension] = lwe[set.degree];
        for (&value, rows) in lwe.iter().zip(self.rows.chunks_exact(self.rows.len() / set.degree)) {
            let negative = value > modulus / 2;
            let mut rest = value.min(modulus - value);
            for rows in rows.chunks_exact(base as usize / 2 * len) {
                let digit = rest % base;
                let borrow = rest % base > base / 2;
                rest = rest / base + u32::from(borrow);
                let Some(at) = digit.min(base - digit).checked_sub(1) else { continue };
                // All ones to subtract the row, and zero to add it.
                let sign = u32::from(negative == borrow).wrapping_neg();
                let sum = &mut sum[..];
                let row = &rows[at as usize * len..][..len];
                vectorised(
                    #[inline(always)]
                    move || {
                        for (sum, &term) in sum.iter_mut().zip(row) {
                            *sum = sum.wrapping_add((term ^ sign).wrapping_sub(sign));
                        }
                    },
                );
            }
        }
        let step = modulus / set.modulus;
        sum.iter().map(|value| value.wrapping_add(step / 2) / step % set.modulus).collect()
    }
}
