//! Uploads under AES in counter mode. An upload holds the unchanged AES ciphertext, its first counter block, and the
//! AES round keys under homomorphic encryption.
//!
//! The client expands the key, since the schedule would cost the server a quarter of a block's work.

pub mod rounds;

use zeroize::Zeroizing;

use self::rounds::{BLOCK_BYTES, Clear, encrypt_block, expand_key, round_keys_len};
use super::mode::Mode;
use crate::container::{Frame, KeyId, Kind, Writer};
use crate::error::{Result, error};
use crate::keys::SecretKey;
use crate::lattice::{Decoder, Encryptor, GlweSecret, Lwe};
use crate::math::sampling::{SEED_BYTES, Seed};
use crate::math::torus::Torus;
use crate::params::RING;
use crate::params::sets::AES_KEY_BITS;
use crate::simd::Backend;
use crate::types::{Field, Value, check_fields};

const KEY_LENGTHS: [u8; 3] = [16, 24, 32];

/// A wrapped AES key: the key's length, and then one seeded ciphertext of the bits of its round keys.
#[derive(Clone, Copy)]
pub struct WrappedKey<'a>(&'a [u8]);

impl<'a> WrappedKey<'a> {
    fn write(key: &mut GlweSecret, fresh: &Seed, raw: &[u8]) -> Vec<u8> {
        let mut out = vec![raw.len() as u8];
        let round_keys = expand_key(raw);
        let bits = round_keys.iter().flat_map(|byte| (0..8).map(move |bit| u64::from(byte >> bit) << 63));
        Encryptor::new(fresh, &mut out).glwe(key, bits, AES_KEY_BITS, &mut out);
        out
    }

    /// Reads the wrapped key at the start of `bytes`, and returns it with the bytes that follow.
    fn split(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let key_len = bytes.first().filter(|len| KEY_LENGTHS.contains(len))?;
        let (own, rest) = bytes.split_at_checked(1 + SEED_BYTES + 8 * round_keys_len(usize::from(*key_len)))?;
        Some((Self(own), rest))
    }

    /// Checks a file of this kind.
    pub fn read(bytes: &'a [u8]) -> Result<(KeyId, Self)> {
        let frame = Frame::read(bytes, &[Kind::WrappedKey])?;
        frame.variant(&[()], |()| 0)?;
        match Self::split(frame.payload) {
            Some((key, [])) => Ok((frame.header.key_id, key)),
            _ => Err(frame.malformed()),
        }
    }

    pub fn round_keys_len(self) -> usize {
        round_keys_len(self.0[0].into())
    }

    /// Bit number `index` of the round keys.
    pub fn load(self, index: usize) -> Lwe<u32> {
        Decoder::new(&self.0[1..]).glwe(&RING, index + 1, AES_KEY_BITS).extract(index).convert()
    }

    fn open(self, key: &mut GlweSecret) -> Zeroizing<Vec<u8>> {
        let phase = key.phase(&Decoder::new(&self.0[1..]).glwe(&RING, 8 * self.round_keys_len(), AES_KEY_BITS));
        let byte = |bits: &[u64]| bits.iter().rfold(0, |byte, bit| byte << 1 | (bit.plus(1 << 62) >> 63) as u8);
        Zeroizing::new(phase.chunks(8).take(self.round_keys_len()).map(byte).collect())
    }
}

/// The first counter block. Only its low `bits` are incremented, and they wrap, as in NIST SP 800-38A and WebCrypto.
#[derive(Clone, Copy)]
pub struct Counter {
    pub first: u128,
    pub bits: u8,
}

impl Counter {
    fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    pub fn block(self, index: usize) -> [u8; BLOCK_BYTES] {
        (self.first & !self.mask() | self.first.wrapping_add(index as u128) & self.mask()).to_be_bytes()
    }

    fn apply(self, round_keys: &[u8], data: &mut [u8]) {
        for (index, block) in data.chunks_mut(BLOCK_BYTES).enumerate() {
            let pad = Zeroizing::new(encrypt_block(&mut Clear, &self.block(index), round_keys));
            block.iter_mut().zip(pad.iter()).for_each(|(byte, pad)| *byte ^= pad);
        }
    }
}

/// The payload of an upload.
#[derive(Clone, Copy)]
pub struct Upload<'a> {
    pub key: WrappedKey<'a>,
    pub counter: Counter,
    pub data: &'a [u8],
}

impl<'a> Upload<'a> {
    pub fn parse(payload: &'a [u8]) -> Option<Self> {
        let (key, rest) = WrappedKey::split(payload)?;
        let (first, [bits @ 1..=128, data @ ..]) = rest.split_first_chunk()? else { return None };
        Some(Self { key, counter: Counter { first: u128::from_be_bytes(*first), bits: *bits }, data })
    }

    /// The payload of an upload that has been checked.
    pub fn of(payload: &'a [u8]) -> Self {
        Self::parse(payload).expect("the upload was checked")
    }

    fn to_file(self, key_id: KeyId, fields: Vec<Field>) -> Result<Vec<u8>> {
        let pieces = [self.key.0, &self.counter.first.to_be_bytes(), &[self.counter.bits], self.data];
        let header = Mode::Aes.header(key_id, fields);
        let mut writer = Writer::new(&header, pieces.iter().map(|piece| piece.len()).sum())?;
        pieces.iter().for_each(|piece| writer.whole_payload().extend_from_slice(piece));
        Ok(writer.finish())
    }

    pub fn decrypt(self, key: &mut GlweSecret, fields: Vec<Field>) -> Result<Vec<Value>> {
        let mut data = Zeroizing::new(self.data.to_vec());
        self.counter.apply(&self.key.open(key), &mut data);
        let mut rest = &data[..];
        let value = |field: Field| {
            let bytes = rest.split_off(..field.ty().byte_len()).expect("the length was checked");
            Value::from_bytes(field.clone(), bytes).map_err(|_| {
                field.blame(error!(InvalidValue, "a bool is not 0 or 1; check the AES key, the counter and the layout"))
            })
        };
        fields.into_iter().map(value).collect()
    }
}

pub fn data_len(fields: &[Field]) -> usize {
    fields.iter().map(|field| field.ty().byte_len()).sum()
}

/// Encrypts under a fresh AES-128 key and counter.
pub(super) fn encrypt(
    secret: &SecretKey,
    backend: Backend,
    fresh: &Seed,
    fields: Vec<Field>,
    values: &[Value],
) -> Result<Vec<u8>> {
    let raw = fresh.derive("fheather 1 aes key");
    let raw = &raw.as_bytes()[..16];
    let first = *fresh.publish("fheather 1 aes counter").first_chunk().expect("a block is shorter than a hash");
    let counter = Counter { first: u128::from_be_bytes(first), bits: 128 };
    let mut data = Vec::with_capacity(data_len(&fields));
    values.iter().for_each(|value| data.extend_from_slice(value.as_bytes()));
    counter.apply(&expand_key(raw), &mut data);
    let key = WrappedKey::write(&mut secret.ring_key(backend), fresh, raw);
    Upload { key: WrappedKey(&key), counter, data: &data }.to_file(secret.key_id(), fields)
}

impl SecretKey {
    /// Encrypts an AES key of 16, 24 or 32 bytes, for [`aes_upload`].
    pub fn wrap_aes_key(&self, raw: &[u8]) -> Result<Vec<u8>> {
        if !KEY_LENGTHS.iter().any(|len| usize::from(*len) == raw.len()) {
            let error =
                error!(InvalidValue, "an AES key has 16, 24 or 32 bytes, not {}; pass its raw bytes", raw.len());
            return Err(error.with_field("rawKey"));
        }
        let payload = WrappedKey::write(&mut self.ring_key(Backend::chosen()?), &Seed::random()?, raw);
        Ok(Writer::small_key(Kind::WrappedKey, self.key_id(), &payload))
    }
}

/// Makes an upload of data that is already under AES-CTR, with no secret.
///
/// `ciphertext` is the fields' values in order, little-endian, a `bool` as one byte. `counter` is the whole first
/// block, of which the low `counter_bits` count: WebCrypto's `length`, and 128 for OpenSSL.
pub fn aes_upload(
    fields: Vec<Field>,
    wrapped_key: &[u8],
    counter: &[u8],
    counter_bits: u32,
    ciphertext: &[u8],
) -> Result<Vec<u8>> {
    if let Some(field) = fields.iter().find(|field| field.description().is_some()) {
        let fault = error!(InvalidValue, "data that is already under AES has fixed widths; use a type such as u32");
        return Err(field.blame(fault));
    }
    check_fields(&fields)?;
    let refuse = |field, problem: String| Err(error!(InvalidValue, "{problem}").with_field(field));
    let (key_id, key) = WrappedKey::read(wrapped_key).map_err(|error| error.with_field("wrappedKey"))?;
    let Ok(first) = counter.try_into() else {
        return refuse(
            "counter",
            format!(
                "the counter has {} bytes; give the whole first block of 16: for GCM, the IV and 00000002",
                counter.len()
            ),
        );
    };
    let Ok(bits @ 1..=128) = u8::try_from(counter_bits) else {
        return refuse("counterBits", format!("the counter cannot have {counter_bits} bits; give 1 to 128"));
    };
    let counter = Counter { first: u128::from_be_bytes(first), bits };
    let len = data_len(&fields);
    if ciphertext.len() != len {
        let found = ciphertext.len();
        return refuse(
            "ciphertext",
            format!("the fields take {len} bytes, but the ciphertext has {found}; leave out any header or tag"),
        );
    }
    if (len.div_ceil(BLOCK_BYTES) - 1) as u128 > counter.mask() {
        return refuse(
            "counterBits",
            format!("a counter of {bits} bits would repeat within {len} bytes; give its real length"),
        );
    }
    Upload { key, counter, data: ciphertext }.to_file(key_id, fields)
}
