//! Transciphers AES uploads: plaintext = ciphertext ⊕ AES_k(counter), where the round keys are encrypted and the
//! counter is public (section 4.3 of the circuit paper). XOR is an addition, and an S-box takes eight circuit
//! bootstraps and one table.
//!
//! The counter only flips bits, which costs nothing, so every block uses the same selectors in its first round. Equal
//! gates are merged, so blocks whose counters differ in one byte also share 12 of the second round's 16 S-boxes.

use std::collections::HashMap;

use crate::cipher::Ciphertext;
use crate::cipher::aes::Upload;
use crate::cipher::aes::rounds::{BLOCK_BYTES, Bytes, double, encrypt_block, round_keys_len, sbox};
use crate::digits::{Builder, Digit, HALF, Parity};

/// Lowest bit first.
type Byte = [Parity; 8];

pub struct Transcipherer<'a> {
    inputs: &'a [Ciphertext],
    sbox: Option<u32>,
    /// The key stream, by input and block.
    pads: HashMap<(u32, usize), [Byte; BLOCK_BYTES]>,
}

impl<'a> Transcipherer<'a> {
    pub fn new(inputs: &'a [Ciphertext]) -> Self {
        Self { inputs, sbox: None, pads: HashMap::new() }
    }

    /// Digit number `index` of an upload's data, or only its low bit if `max` is 1.
    pub fn digit(&mut self, builder: &mut Builder, input: u32, index: u32, max: i32) -> Digit {
        let upload = self.inputs.get(input as usize).map(|input| Upload::of(input.payload()));
        let at = index as usize / 4;
        let low = index as usize % 4 * 2;
        let sbox = *self.sbox.get_or_insert_with(|| {
            let column = |bit: u32| (0..=255).map(|byte| (sbox(byte) >> bit & 1) * HALF as u8).collect();
            builder.add_large_table((0..8).map(column).collect())
        });
        let pad = self.pads.entry((input, at / BLOCK_BYTES)).or_insert_with_key(|(_, block)| {
            let counter = upload.map_or((*block as u128).to_be_bytes(), |upload| upload.counter.block(*block));
            let key_bytes = upload.map_or(round_keys_len(16), |upload| upload.key.round_keys_len()) as u32;
            let key_byte = |byte: u32| std::array::from_fn(|bit| builder.key_bit(input, 8 * byte + bit as u32));
            let round_keys: Vec<Byte> = (0..key_bytes).map(key_byte).collect();
            encrypt_block(&mut Encrypted { builder, sbox }, &counter.map(known), &round_keys)
        });
        let pad = &pad[at % BLOCK_BYTES];
        let hidden = known(upload.map_or(0, |upload| upload.data[at]));
        let mut bit = |bit: usize| builder.digit_of_parity(&pad[low + bit].xor(&hidden[low + bit]), 1 << bit);
        if max == 1 { bit(0) } else { bit(0) + &bit(1) }
    }
}

fn known(byte: u8) -> Byte {
    std::array::from_fn(|bit| Parity::known(byte >> bit & 1 == 1))
}

struct Encrypted<'a> {
    builder: &'a mut Builder,
    sbox: u32,
}

impl Bytes for Encrypted<'_> {
    type Byte = Byte;

    fn xor(&mut self, a: &Byte, b: &Byte) -> Byte {
        std::array::from_fn(|bit| a[bit].xor(&b[bit]))
    }

    /// Doubling is linear over GF(2), so output bit j is the XOR of the input bits i for which 2 · 2^i has bit j.
    fn double(&mut self, a: &Byte) -> Byte {
        std::array::from_fn(|to| {
            (0..8)
                .filter(|from| double(1 << from) >> to & 1 == 1)
                .fold(Parity::default(), |sum, from| sum.xor(&a[from]))
        })
    }

    fn substitute(&mut self, a: &Byte) -> Byte {
        let selectors = a.each_ref().map(|bit| self.builder.selector_of_parity(bit));
        let outputs = self.builder.read_table(self.sbox, &selectors, (0..8).collect());
        std::array::from_fn(|bit| Parity::of(&outputs[bit]))
    }
}
