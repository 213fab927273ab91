//! Ciphertexts of the wide ring, modulo 2^104. A word is held in the top bits of a `u128`.
//!
//! The mask of a stored ciphertext is 8,192 words of its stream: 4,096 for the top 64 bits of each coefficient, and
//! then 4,096 whose top 40 bits follow those. Its body is the top 56 bits of every coefficient, and then the further
//! bits of every coefficient, if it has more.

use zeroize::Zeroizing;

use crate::lattice::{Decoder, Encryptor, GlweSecret};
use crate::math::bits::{pack, packed_len, unpack};
use crate::params::wide::{MODULUS_BITS, WIDE};

/// The bits of a word below its top 64, and the unused bits below those.
const LOW_BITS: u32 = MODULUS_BITS - 64;
const UNUSED_BITS: u32 = 128 - MODULUS_BITS;

/// The first run of a stored body has so many bits of each coefficient.
const FIRST_RUN_BITS: u32 = 56;

/// The mask and the body.
pub type WideGlwe = [Vec<u128>; 2];

/// Which of a body's bits are stored.
#[derive(Clone, Copy)]
pub struct Stored {
    /// So many top bits of a coefficient, which are at least 56.
    pub bits: u32,
    /// Every coefficient if this is 1, and the even ones if it is 2. The others are read as zero.
    pub spacing: usize,
}

impl Stored {
    pub const fn byte_len(self) -> usize {
        packed_len(WIDE.degree / self.spacing, self.bits)
    }
}

/// Writes an encryption under the wide `key` of the polynomial whose coefficient i is `message(i)`.
pub fn write(
    encryptor: &mut Encryptor,
    key: &mut GlweSecret,
    message: &dyn Fn(usize) -> u128,
    stored: Stored,
    out: &mut Vec<u8>,
) {
    let mut mask = vec![0u64; 2 * WIDE.degree];
    let [mut high, mut low] = [0u64; 2].map(|zero| Zeroizing::new(vec![zero; WIDE.degree]));
    encryptor.draw(WIDE.noise, &mut mask, &mut low);
    let (mask_high, mask_low) = mask.split_at_mut(WIDE.degree);
    mask_low.iter_mut().for_each(|word| *word >>= 64 - LOW_BITS);
    // The product with the top bits is needed only modulo 2^64. That with the low bits stays below 2^52, and is whole.
    key.add_product(mask_high, &mut high);
    key.add_product(mask_low, &mut low);
    let (mut first, mut second) = (Vec::new(), Vec::new());
    for at in (0..WIDE.degree).step_by(stored.spacing) {
        let noisy_product = (u128::from(high[at]) << 64).wrapping_add((low[at] as i64 as u128) << UNUSED_BITS);
        let body = noisy_product.wrapping_add(message(at)).wrapping_add(1 << (127 - stored.bits));
        let body = body >> (128 - stored.bits) << (128 - stored.bits);
        first.push((body >> (128 - FIRST_RUN_BITS) << (64 - FIRST_RUN_BITS)) as u64);
        second.push((body << FIRST_RUN_BITS >> 64) as u64);
    }
    pack(&first, FIRST_RUN_BITS, out);
    if stored.bits > FIRST_RUN_BITS {
        pack(&second, stored.bits - FIRST_RUN_BITS, out);
    }
}

pub fn read(decoder: &mut Decoder<'_>, stored: Stored) -> WideGlwe {
    let mut words = vec![0; 2 * WIDE.degree];
    let bytes = decoder.read_raw(&mut words, stored.byte_len());
    let (high, low) = words.split_at(WIDE.degree);
    let join = |(high, low): (&u64, &u64)| u128::from(*high) << 64 | u128::from(low >> UNUSED_BITS << UNUSED_BITS);
    let mask = high.iter().zip(low).map(join).collect();

    let count = WIDE.degree / stored.spacing;
    let (mut first, mut second) = (vec![0u64; count], vec![0u64; count]);
    unpack(bytes, FIRST_RUN_BITS, &mut first);
    if stored.bits > FIRST_RUN_BITS {
        unpack(&bytes[packed_len(count, FIRST_RUN_BITS)..], stored.bits - FIRST_RUN_BITS, &mut second);
    }
    let mut body = vec![0; WIDE.degree];
    for (word, (first, second)) in body.iter_mut().step_by(stored.spacing).zip(first.into_iter().zip(second)) {
        *word = u128::from(first) << 64 | u128::from(second) << (64 - FIRST_RUN_BITS);
    }
    [mask, body]
}
