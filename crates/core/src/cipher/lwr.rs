//! The LWR stream cipher: six bits a block, which one blind rotation turns into three digits.
//!
//! It varies the function of *Homomorphic Evaluation of LWR-based PRFs and Application to Transciphering*. With
//! Q = 1024, a binary key s and a = H(nonce, block), the standard function is g = ⌊(⟨a, s⟩ mod Q) / 16⌋. The pad is g
//! with its low five bits flipped where the sixth is set. That is a bijection, so the pad is as secure as g, and it
//! makes pad(x + Q/2) the complement of pad(x), which is the symmetry that a rotation has.

use fearless_simd::prelude::*;
use zeroize::Zeroizing;

use crate::bootstrap::{Rotation, RotationKey};
use crate::lattice::{Glwe, Lwe, LweSecret};
use crate::math::fft::Workspace;
use crate::math::sampling::{Masks, SEED_BYTES, Seed};
use crate::math::torus::Torus;
use crate::params::{DIGIT_STEP, RING};
use crate::simd::{Backend, dispatch};

pub const BLOCK_DIGITS: usize = 3;

const MODULUS_BITS: usize = 10;
const MODULUS: u32 = 1 << MODULUS_BITS;

/// A block's mask is three 10-bit entries from each of these words: entry i is field i / 160 of word i mod 160.
const MASK_WORDS: usize = 160;

/// Blocks whose masks a client expands at once.
const RUN_BLOCKS: usize = 6;

pub fn payload_len(digits: usize) -> usize {
    SEED_BYTES + digits.div_ceil(4)
}

fn pad(inner_product: u32) -> u8 {
    let g = (inner_product % MODULUS / 16) as u8;
    g ^ ((g >> 5) * 31)
}

fn masks(nonce: &[u8; SEED_BYTES]) -> Masks {
    Masks::new("fheather 1 set 1 lwr upload", nonce)
}

fn split(payload: &[u8]) -> (&[u8; SEED_BYTES], impl Fn(usize) -> Option<u8>) {
    let (nonce, bytes) = payload.split_first_chunk().expect("the length was checked");
    (nonce, move |index| bytes.get(index / 4).map(|byte: &u8| byte >> (index % 4 * 2) & 3))
}

/// A label of its own, so that no seed gives an upload's pad. Each draw has the stream of its number.
pub fn random_masks(seed: &[u8; SEED_BYTES]) -> Masks {
    Masks::new("fheather 1 set 1 lwr random", seed)
}

/// ⟨a, s⟩, where each selector is all ones or zero. Bits above an entry's ten vanish modulo Q.
#[inline(always)]
fn inner_product<S: Simd>(simd: S, mask: &[u32; MASK_WORDS], selectors: &[u32]) -> u32 {
    let lanes = S::u32s::LEN;
    let mut sum = S::u32s::splat(simd, 0);
    for (field, selectors) in (0..).zip(selectors.as_chunks::<MASK_WORDS>().0) {
        for (words, selectors) in mask.chunks_exact(lanes).zip(selectors.chunks_exact(lanes)) {
            sum += (S::u32s::from_slice(simd, words) >> (field * MODULUS_BITS as u32))
                & S::u32s::from_slice(simd, selectors);
        }
    }
    sum.as_slice().iter().copied().fold(0, u32::plus)
}

/// The digits of every block's pad, without end.
pub fn pad_digits(key: &LweSecret, masks: Masks, stream: u64) -> impl Iterator<Item = u8> + use<> {
    // All ones where the key has a one.
    let mut selectors = Zeroizing::new(vec![0u32; 3 * MASK_WORDS]);
    selectors.iter_mut().zip(key.bits()).for_each(|(selector, bit)| *selector = -bit as u32);
    let mut words = [0u32; RUN_BLOCKS * MASK_WORDS];
    let mut pads = Zeroizing::new([0u8; RUN_BLOCKS]);
    // The sums are integers, so every back end gives the same.
    let backend = Backend::available().pop().expect("one back end runs anywhere");
    let (mut start, mut digit) = (0, 0);
    std::iter::repeat_with(move || {
        if digit == 0 {
            masks.fill(stream, start, &mut words);
            start += words.len() as u64;
            for (out, mask) in pads.iter_mut().zip(words.as_chunks::<MASK_WORDS>().0) {
                *out = pad(dispatch!(backend, simd => inner_product(simd, mask, &selectors)));
            }
        }
        let value = pads[digit / BLOCK_DIGITS] >> (digit % BLOCK_DIGITS * 2) & 3;
        digit = (digit + 1) % (RUN_BLOCKS * BLOCK_DIGITS);
        value
    })
}

/// Writes a nonce, and gives a function that appends one digit. The last byte of `out` must stay until it is full.
pub fn encryptor(key: &LweSecret, fresh: &Seed, out: &mut Vec<u8>) -> impl FnMut(u8, &mut Vec<u8>) + use<> {
    let nonce = fresh.publish("fheather 1 lwr nonce");
    out.extend(nonce);
    let mut pads = pad_digits(key, masks(&nonce), 0);
    let mut place = 0;
    move |digit, out| {
        let pad = pads.next().expect("the pads have no end");
        let earlier = if place == 0 { None } else { out.pop() };
        out.push(earlier.unwrap_or(0) | (digit ^ pad) << (2 * place));
        place = (place + 1) % 4;
    }
}

pub fn decrypt<'a>(key: &LweSecret, payload: &'a [u8]) -> impl Iterator<Item = u8> + use<'a> {
    let (nonce, digit) = split(payload);
    (0..).map_while(digit).zip(pad_digits(key, masks(nonce), 0)).map(|(digit, pad)| digit ^ pad)
}

/// All that is public of one block.
pub struct Block {
    mask: [u32; MASK_WORDS],
    ciphertext: [u8; BLOCK_DIGITS],
}

impl Block {
    pub fn of_upload(payload: &[u8], number: u32) -> Self {
        let (nonce, digit) = split(payload);
        let ciphertext = std::array::from_fn(|place| digit(BLOCK_DIGITS * number as usize + place).unwrap_or(0));
        Self { ciphertext, ..Self::bare(&masks(nonce), 0, number) }
    }

    /// Random digits are a pad with nothing under it.
    pub fn of_draw(seed: &[u8; SEED_BYTES], draw: u32, number: u32) -> Self {
        Self::bare(&random_masks(seed), draw, number)
    }

    fn bare(masks: &Masks, stream: u32, number: u32) -> Self {
        let mut mask = [0; MASK_WORDS];
        masks.fill(stream.into(), u64::from(number) * MASK_WORDS as u64, &mut mask);
        Self { mask, ciphertext: [0; BLOCK_DIGITS] }
    }
}

/// The three digits of each block.
///
/// The public ciphertext is folded into the test polynomial, and the inner product is exact, so there is no key
/// switch, no modulus switch and no chance of failure.
pub fn transcipher(key: &RotationKey, blocks: &[Block], workspace: &mut Workspace) -> Vec<Vec<Lwe<u32>>> {
    let mut rotations: Vec<_> = blocks.iter().map(|block| start_rotation(key, block)).collect();
    key.rotate(&mut rotations, workspace);
    let digit = |rotation: &Rotation<u32>, place| {
        let mut digit = rotation.accumulator.extract(place);
        digit.add_constant(3 * DIGIT_STEP / 2);
        digit
    };
    rotations.iter().map(|rotation| (0..BLOCK_DIGITS).map(|place| digit(rotation, place)).collect()).collect()
}

fn start_rotation(key: &RotationKey, Block { mask, ciphertext }: &Block) -> Rotation<u32> {
    const SPACING: usize = 2 * RING.degree / MODULUS as usize;

    // Coefficient 4y + d is digit d of the plaintext if the inner product is y. It is centred on zero, so that the
    // complement, which y + Q/2 gives, is the negation.
    let mut polynomial = vec![0; RING.degree];
    for (y, entry) in (0..).zip(polynomial.chunks_exact_mut(SPACING)) {
        for (place, (coefficient, hidden)) in entry.iter_mut().zip(ciphertext).enumerate() {
            let plain = hidden ^ (pad(y) >> (2 * place) & 3);
            *coefficient = (DIGIT_STEP / 2).times(2 * i32::from(plain) - 3);
        }
    }

    // With no body, the phase is the inner product, and the modulus switch has nothing to round.
    let entry = |i: usize| mask[i % MASK_WORDS] >> (i / MASK_WORDS * MODULUS_BITS) << (32 - MODULUS_BITS);
    let words = (0..key.set().dimension()).map(|i| entry(i).negated()).chain([0]);
    let (powers, _) = key.switch_modulus(&Lwe(words.collect()), 0);
    Rotation { accumulator: Glwe::trivial(&RING, &polynomial, 0), powers }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{secret, secret_key};

    #[test]
    fn the_pad_is_a_bijection_of_the_standard_function_and_half_a_turn_complements_it() {
        for x in 0..MODULUS {
            let g = x / 16;
            assert_eq!(u32::from(pad(x)), if g < 32 { g } else { 63 - (g - 32) });
            assert_eq!(pad(x + MODULUS / 2), !pad(x) & 63);
        }
    }

    #[test]
    fn the_stream_follows_the_definition() {
        let key = secret_key().lwr_key();
        let nonce = secret(5).publish("nonce");
        let stream: Vec<u8> = pad_digits(&key, masks(&nonce), 0).take(3 * 50).collect();
        let mut words = vec![0u32; 50 * 160];
        masks(&nonce).fill(0, 0, &mut words);
        for (digits, words) in stream.chunks(3).zip(words.chunks(160)) {
            let mask = [1, 1 << 10, 1 << 20].into_iter().flat_map(|unit| words.iter().map(move |w| w / unit % 1024));
            let inner_product = mask.zip(key.bits()).map(|(a, s)| a * *s as u32).sum();
            assert_eq!(digits[0] + 4 * digits[1] + 16 * digits[2], pad(inner_product));
        }
    }
}
