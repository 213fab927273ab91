//! The AES cipher of FIPS 197, written once for clear bytes and for encrypted ones.
//!
//! A library would not do here: the server needs the rounds on its own kind of byte, and the client the round keys.

use zeroize::{Zeroize, Zeroizing};

pub const BLOCK_BYTES: usize = 16;

/// The arithmetic that the rounds need.
pub trait Bytes {
    type Byte: Clone;

    fn xor(&mut self, a: &Self::Byte, b: &Self::Byte) -> Self::Byte;
    /// The product with x in GF(2^8).
    fn double(&mut self, a: &Self::Byte) -> Self::Byte;
    fn substitute(&mut self, a: &Self::Byte) -> Self::Byte;
    /// Clears a state that is no longer needed, where it is a secret.
    fn wipe(&mut self, _state: &mut [Self::Byte; BLOCK_BYTES]) {}
}

/// Encrypts a block under the round keys, which follow one another in `round_keys`.
pub fn encrypt_block<A: Bytes>(
    bytes: &mut A,
    block: &[A::Byte; BLOCK_BYTES],
    round_keys: &[A::Byte],
) -> [A::Byte; BLOCK_BYTES] {
    let keys = round_keys.as_chunks::<BLOCK_BYTES>().0;
    let mut state = block.clone();
    let mut shifted = block.clone();
    for (round, key) in keys.iter().enumerate() {
        if round > 0 {
            for (at, byte) in shifted.iter_mut().enumerate() {
                // Byte 4c + r is in row r and column c, and row r moves r places to the left.
                *byte = bytes.substitute(&state[(at + 4 * (at % 4)) % BLOCK_BYTES]);
            }
        }
        for (at, byte) in state.iter_mut().enumerate() {
            let is_outer = round == 0 || round + 1 == keys.len();
            let mixed = if is_outer { shifted[at].clone() } else { mix(bytes, &shifted, at) };
            *byte = bytes.xor(&mixed, &key[at]);
        }
    }
    bytes.wipe(&mut shifted);
    state
}

/// One byte of MixColumns: 2a + 3b + c + d, going round its column.
fn mix<A: Bytes>(bytes: &mut A, state: &[A::Byte; BLOCK_BYTES], at: usize) -> A::Byte {
    let [a, b, c, d] = std::array::from_fn(|step| &state[at / 4 * 4 + (at + step) % 4]);
    let sum = bytes.xor(a, b);
    let doubled = bytes.double(&sum);
    [b, c, d].into_iter().fold(doubled, |sum, term| bytes.xor(&sum, term))
}

/// The arithmetic on plaintext bytes, in constant time: no branch and no index depends on them.
pub struct Clear;

impl Bytes for Clear {
    type Byte = u8;

    fn xor(&mut self, a: &u8, b: &u8) -> u8 {
        a ^ b
    }

    fn double(&mut self, a: &u8) -> u8 {
        double(*a)
    }

    fn substitute(&mut self, a: &u8) -> u8 {
        sbox(*a)
    }

    fn wipe(&mut self, state: &mut [u8; BLOCK_BYTES]) {
        state.zeroize();
    }
}

pub fn double(a: u8) -> u8 {
    (a << 1) ^ ((a >> 7) * 0x1b)
}

#[inline(never)]
fn multiply(a: u8, b: u8) -> u8 {
    (0..8).rev().fold(0, |product, bit| double(product) ^ (a & (b >> bit & 1).wrapping_neg()))
}

/// The inverse in GF(2^8), which is the power 254, and then the affine map.
pub fn sbox(a: u8) -> u8 {
    let power_127 = (0..6).fold(a, |power, _| multiply(multiply(power, power), a));
    let inverse = multiply(power_127, power_127);
    (0..5).fold(0x63, |sum, turn| sum ^ inverse.rotate_left(turn))
}

/// The bytes of all round keys for a key of 16, 24 or 32 bytes.
pub const fn round_keys_len(key_len: usize) -> usize {
    BLOCK_BYTES * (key_len / 4 + 7)
}

pub fn expand_key(key: &[u8]) -> Zeroizing<Vec<u8>> {
    let mut bytes = Zeroizing::new(vec![0; round_keys_len(key.len())]);
    bytes[..key.len()].copy_from_slice(key);
    let mut constant = 1;
    for at in key.len()..bytes.len() {
        let word = at % key.len() / 4;
        let place = at % 4;
        let before = match word {
            0 => sbox(bytes[at - place - 4 + (place + 1) % 4]) ^ if place == 0 { constant } else { 0 },
            4 if key.len() == 32 => sbox(bytes[at - 4]),
            _ => bytes[at - 4],
        };
        bytes[at] = bytes[at - key.len()] ^ before;
        if at % key.len() == 0 {
            constant = double(constant);
        }
    }
    bytes
}
