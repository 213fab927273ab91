//! What a client encrypts so that a server can expand its rotation keys.

use zeroize::Zeroizing;

use super::wide::{self, Stored};
use crate::lattice::{Encryptor, GlweSecret, LweSecret, gadget_rows_len};
use crate::math::fft::Fft;
use crate::math::gadget::Gadget;
use crate::math::polynomial::substitute;
use crate::params::wide::{
    DOWN_GADGET, PACK_BITS, PACK_VALUES, SQUARE_BITS, STEP_BITS, STEP_GADGET, TREE_DEPTH, TREE_GADGET, WIDE,
};
use crate::params::{RING, RotationSet};
use crate::simd::Backend;

pub(super) const STEP_ROW: Stored = Stored { bits: STEP_BITS, spacing: 1 };
pub(super) const SQUARE_ROW: Stored = Stored { bits: SQUARE_BITS, spacing: 1 };
/// A pack's values lie at even coefficients, and no step of expansion mixes those with the odd ones.
pub(super) const PACK: Stored = Stored { bits: PACK_BITS, spacing: 2 };

/// The bytes of the step key, the square key and the down key.
pub const KEYS_BYTES: usize = STEP_GADGET.levels as usize * STEP_ROW.byte_len()
    + TREE_GADGET.levels as usize * SQUARE_ROW.byte_len()
    + gadget_rows_len(&RING, 1, DOWN_GADGET);

pub const PACK_BYTES: usize = PACK.byte_len();

/// The wide key T = S(Y²) + Y·S′(Y²), from the ring key S and the key S′ of its `odd` coefficients.
pub fn wide_key(backend: Backend, ring: &LweSecret, odd: &LweSecret) -> GlweSecret {
    let mut bits = Zeroizing::new(vec![0; WIDE.degree]);
    for (at, bit) in bits.iter_mut().enumerate() {
        *bit = [ring, odd][at % 2].bits()[at / 2];
    }
    GlweSecret::from_key(&Fft::new(backend, WIDE.degree), &WIDE, LweSecret::from_coefficients(bits))
}

/// Writes gadget encryptions of −T(Y^5) and of S(Y²)·T under the wide key, and of −X·S′ under the ring key.
pub fn write_keys(encryptor: &mut Encryptor, ring: &mut GlweSecret, key: &mut GlweSecret, out: &mut Vec<u8>) {
    let mut message = Zeroizing::new(vec![0; WIDE.degree]);
    substitute(key.extracted().bits(), 5, &mut message, |bit, sign| -bit * sign);
    write_gadget_rows(encryptor, key, STEP_GADGET, &message, STEP_ROW, out);

    for (at, (coefficient, bit)) in message.iter_mut().zip(key.extracted().bits()).enumerate() {
        *coefficient = bit * (1 - at as i32 % 2);
    }
    let square = key.times_polynomial(0, &message);
    write_gadget_rows(encryptor, key, TREE_GADGET, &square, SQUARE_ROW, out);

    // Coefficient i of X·S′ is that of T at 2i − 1, and the first wraps round with its sign changed.
    let bits = key.extracted().bits();
    message[0] = bits[WIDE.degree - 1];
    (1..RING.degree).for_each(|at| message[at] = -bits[2 * at - 1]);
    encryptor.gadget_rows(ring, DOWN_GADGET, &message[..RING.degree], out);
}

fn write_gadget_rows(
    encryptor: &mut Encryptor,
    key: &mut GlweSecret,
    gadget: Gadget,
    message: &[i32],
    stored: Stored,
    out: &mut Vec<u8>,
) {
    for level in 1..=gadget.levels {
        wide::write(encryptor, key, &|at| (message[at] as u128) << (128 - gadget.base_log * level), stored, out);
    }
}

/// How many packs a rotation key takes.
pub fn pack_count(set: &RotationSet) -> usize {
    (set.ggsws() * set.packed_weights().len()).div_ceil(PACK_VALUES)
}

/// Writes pack number `pack` of the rotation key of `short`.
///
/// The values are the bit of each GGSW ciphertext times each of the set's weights. Value i of a pack lies at Y^(2i),
/// divided by 1,024, since splitting multiplies it by as much.
pub fn write_pack(
    encryptor: &mut Encryptor,
    key: &mut GlweSecret,
    short: &LweSecret,
    set: &RotationSet,
    pack: usize,
    out: &mut Vec<u8>,
) {
    let weights = set.packed_weights();
    let message = |at: usize| {
        let value = pack * PACK_VALUES + at / 2;
        let ggsw = value / weights.len();
        let bits = weights[value % weights.len()];
        if at / 2 >= PACK_VALUES || ggsw >= set.ggsws() {
            return 0;
        }
        (set.step().encrypted_bit(short.bits(), ggsw) as u128) << (128 - bits - TREE_DEPTH)
    };
    wide::write(encryptor, key, &message, PACK, out);
}
