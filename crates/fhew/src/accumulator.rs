//! Blind rotation by the AP and GINX methods: figures 2 to 6 of the paper.
//!
//! The accumulator is an RLWE ciphertext. For each entry s of the LWE secret, and the matching entry c of the input's
//! mask, it is multiplied by Y^(c·s), where Y = X^(2N/q). With ⋄ for the external product, the two methods do that as
//! follows:
//!
//! ```text
//! AP:    c = Σ c_j·Br^j;              for each j,  ACC ← ACC ⋄ RGSW(Y^(c_j·Br^j·s))
//! GINX:  s = Σ x_u·u, for bits x_u;   for each u,  ACC ← ACC + (Y^(c·u) − 1)·(ACC ⋄ RGSW(x_u))
//! ```

use std::num::NonZeroUsize;

use fheather_base::Result;
use fheather_base::sampling::Masks;
use zeroize::Zeroizing;

use crate::arithmetic::{Arithmetic, Randomness};
use crate::word::Word;
use crate::{Accumulator, Distribution, SecretKey, Set, damage};

/// A blind rotation key. The trait hides whether its residues are 32-bit or 64-bit words.
pub(crate) trait Rotation: Send + Sync {
    /// Encrypts the secret, and calls `step` after each of its entries.
    fn generate(&mut self, secret: &SecretKey, random: &Randomness, threads: NonZeroUsize, step: &(dyn Fn() + Sync));

    /// Bootstraps `lwe` to Q/4 if its phase is below q/2, and else to 0. Gives the first `count` coefficients of the
    /// accumulator as LWE ciphertexts modulo Qks, under the ring key: the first is the answer.
    fn rotate(&self, lwe: &[u32], count: usize) -> Vec<Vec<u32>>;

    /// Appends the coefficients of the body of row `number`.
    fn write_row(&self, number: usize, out: &mut Vec<u8>);

    /// Reads what [`write_row`](Self::write_row) wrote, and expands the row's mask from its seed.
    fn read_row(&mut self, number: usize, masks: &Masks, body: &[u8]) -> Result<()>;
}

/// A key of zeros, to be generated or read.
pub(crate) fn blank(set: Set, accumulator: Accumulator) -> Box<dyn Rotation> {
    match set.word_bytes() {
        4 => Box::new(Key::<u32>::blank(set, accumulator)),
        _ => Box::new(Key::<u64>::blank(set, accumulator)),
    }
}

struct Key<W: Word> {
    set: Set,
    accumulator: Accumulator,
    ring: Arithmetic<W>,
    multiples: Vec<i32>,
    /// For each entry of the secret, an RGSW ciphertext for each of `multiples`.
    rows: Vec<W>,
}

impl<W: Word> Key<W> {
    fn blank(set: Set, accumulator: Accumulator) -> Self {
        let ring = Arithmetic::new(set.degree, set.gadget).expect("every set has a prime");
        let rows = vec![W::default(); set.rows(accumulator) * 2 * set.degree];
        Self { set, accumulator, ring, multiples: set.multiples(accumulator), rows }
    }

    fn rgsw_len(&self) -> usize {
        4 * self.set.gadget.digits * self.set.degree
    }

    /// Multiplies the phase of `sum` by X^(⟨mask, secret⟩·2N/q).
    fn update(&self, sum: &mut [W], mask: &[u32]) {
        let set = self.set;
        let ring = &self.ring;
        let len = self.rgsw_len();
        let mut scratch = ring.scratch();
        let mut product = sum.to_vec();
        let mut change = sum.to_vec();
        let shared = if self.accumulator == Accumulator::ImprovedGinx { 2 } else { 1 };
        for (&c, entry) in mask.iter().zip(self.rows.chunks_exact(self.multiples.len() * len)) {
            if self.accumulator == Accumulator::Ap {
                for (place, weight) in set.ap_weights().enumerate() {
                    let Some(digit) = (c / weight % set.ap_base).checked_sub(1) else { continue };
                    let at = place * (set.ap_base as usize - 1) + digit as usize;
                    ring.decompose(sum, &mut scratch);
                    ring.multiply(&entry[at * len..][..len], &mut scratch, sum);
                    ring.backward(sum);
                }
            } else if c != 0 {
                // The weights +u and −u can share a decomposition, because at most one of their two bits is set.
                for (weights, bits) in self.multiples.chunks(shared).zip(entry.chunks(shared * len)) {
                    ring.decompose(sum, &mut scratch);
                    change.fill(W::default());
                    for (&weight, bit) in weights.iter().zip(bits.chunks_exact(len)) {
                        ring.multiply(bit, &mut scratch, &mut product);
                        let power = (c * stride(set)).wrapping_mul(weight as u32);
                        ring.add_rotation(&mut change, &product, power, &mut scratch);
                    }
                    ring.backward(&mut change);
                    ring.add(sum, &change);
                }
            }
        }
    }
}

/// 2N/q. Adding 1 modulo q to a phase corresponds to multiplying by X to this power.
fn stride(set: Set) -> u32 {
    2 * set.degree as u32 / set.modulus
}

/// Writes the polynomial that the key encrypts for one multiple of one entry of the secret: a monomial for AP, or a bit
/// for GINX. It writes every coefficient, so that no address depends on the secret.
fn message(set: Set, accumulator: Accumulator, entry: i32, multiple: i32, out: &mut [i32]) {
    let degree = set.degree as i32;
    let (power, value) = match (accumulator, set.secret) {
        (Accumulator::Ap, _) => {
            let power = entry * multiple * stride(set) as i32;
            (power & (degree - 1), 1 - 2 * i32::from(power & degree != 0))
        }
        // The bits are those of the entry in two's complement.
        (Accumulator::Ginx, Distribution::Gaussian) => (0, i32::from(entry & multiple.abs() != 0)),
        // The bits are those of the entry's magnitude, and count only if the weight has the entry's sign.
        _ => (0, i32::from(entry.abs() & multiple.abs() != 0) & i32::from(entry ^ multiple >= 0)),
    };
    for (at, out) in out.iter_mut().enumerate() {
        *out = value & i32::from(at as i32 == power).wrapping_neg();
    }
}

impl<W: Word> Rotation for Key<W> {
    fn generate(&mut self, secret: &SecretKey, random: &Randomness, threads: NonZeroUsize, step: &(dyn Fn() + Sync)) {
        let len = self.rgsw_len();
        let key = self.ring.key(&secret.ring);
        let Self { set, accumulator, ring, multiples, rows } = self;
        fheather_base::machine::fill(rows, multiples.len() * len, threads, |entry, rows| {
            let mut plain = Zeroizing::new(vec![0; set.degree]);
            for (at, (&multiple, rgsw)) in multiples.iter().zip(rows.chunks_exact_mut(len)).enumerate() {
                message(*set, *accumulator, secret.lwe[entry], multiple, &mut plain);
                let first = (entry * multiples.len() + at) * 2 * set.gadget.digits;
                ring.encrypt_rgsw(&key, &ring.transformed(&plain), random, first as u64, rgsw);
            }
            step();
        });
    }

    fn rotate(&self, lwe: &[u32], count: usize) -> Vec<Vec<u32>> {
        let set = self.set;
        let ring = &self.ring;
        let modulus = self.ring.modulus;
        let eighth = W::low(ring.prime() / 8);
        let start = (lwe[set.dimension] * stride(set)) as usize;
        let mut sum = vec![W::default(); 2 * set.degree];
        for (at, value) in sum[set.degree..].iter_mut().enumerate() {
            *value = if (start + at) & set.degree == 0 { eighth } else { modulus.negate(eighth) };
        }
        self.update(&mut sum, &lwe[..set.dimension]);
        sum[set.degree..].iter_mut().for_each(|value| *value = modulus.add(*value, eighth));
        // Both moduli fit a double exactly, and the product's own error is below 2^-26.
        let ratio = f64::from(1u32 << set.switch_bits) / ring.prime() as f64;
        let switch = |value: W| (value.into() as f64 * ratio + 0.5) as u32 & ((1 << set.switch_bits) - 1);
        (0..count).map(|at| ring.extract(&sum, at).into_iter().map(switch).collect()).collect()
    }

    fn write_row(&self, number: usize, out: &mut Vec<u8>) {
        let mut body = self.rows[(2 * number + 1) * self.set.degree..][..self.set.degree].to_vec();
        self.ring.recover(&mut body);
        body.into_iter().for_each(|value| out.extend(&value.into().to_le_bytes()[..size_of::<W>()]));
    }

    fn read_row(&mut self, number: usize, masks: &Masks, bytes: &[u8]) -> Result<()> {
        let ring = &self.ring;
        let degree = self.set.degree;
        let row = &mut self.rows[2 * number * degree..][..2 * degree];
        let (mask, body) = row.split_at_mut(degree);
        ring.mask(masks, number as u64, mask);
        for (value, bytes) in body.iter_mut().zip(bytes.chunks_exact(size_of::<W>())) {
            *value = W::low(damage::residue(bytes, ring.prime())?);
        }
        ring.forward(row);
        ring.prepare(row);
        Ok(())
    }
}
