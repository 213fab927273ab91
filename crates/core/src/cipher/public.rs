//! Public-key uploads. The key is an encryption of zero, (A, B); a ciphertext is (A·U + E₁, B·U + E₂ + M) for a fresh
//! binary U, so it hides M as well as the ring's own ciphertexts do.

use std::fmt;

use super::mode::Mode;
use super::seeded::{self, BODY_BITS};
use crate::container::{Frame, KeyId, Kind, Writer};
use crate::error::Result;
use crate::keys::SecretKey;
use crate::lattice::{Decoder, Encryptor, Glwe, GlweSecret, Lwe};
use crate::math::bits::{pack, packed_len, unpack};
use crate::math::fft::Fft;
use crate::math::sampling::{SEED_BYTES, Seed};
use crate::math::torus::Torus;
use crate::params::{DIGIT_STEP, RING, noise};
use crate::simd::Backend;
use crate::types::{Value, digit_count, fields_of};

/// How many top bits of each mask coefficient are stored.
const MASK_BITS: u32 = 22;

const MASK_BYTES: usize = packed_len(RING.dimension(), MASK_BITS);
const CIPHERTEXT_BYTES: usize = MASK_BYTES + packed_len(RING.degree, BODY_BITS);
const KEY_BYTES: usize = SEED_BYTES + packed_len(RING.degree, RING.body_bits());

/// Lets anyone encrypt for the holder of a secret key. That holder can decrypt any such upload that they can fetch.
#[derive(Clone)]
pub struct PublicKey {
    id: KeyId,
    payload: Vec<u8>,
}

impl SecretKey {
    /// Makes a public key for this key. Each call gives a different one, and all of them work equally well.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(PublicKey::new(Backend::chosen()?, self, &Seed::random()?))
    }
}

impl PublicKey {
    pub(crate) fn new(backend: Backend, key: &SecretKey, fresh: &Seed) -> Self {
        let mut payload = Vec::new();
        let zeros = std::iter::repeat(0);
        Encryptor::new(fresh, &mut payload).glwe(&mut key.ring_key(backend), zeros, RING.body_bits(), &mut payload);
        Self { id: key.key_id(), payload }
    }

    /// Reads what [`PublicKey::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let frame = Frame::read(bytes, &[Kind::PublicKey])?;
        frame.variant(&[()], |()| 0)?;
        frame.expect_len(KEY_BYTES)?;
        Ok(Self { id: frame.header.key_id, payload: frame.payload.to_vec() })
    }

    /// The bytes of a `public.key` file.
    pub fn to_bytes(&self) -> Vec<u8> {
        Writer::small_key(Kind::PublicKey, self.id, &self.payload)
    }

    /// The key that it belongs to.
    pub fn key_id(&self) -> KeyId {
        self.id
    }

    /// Encrypts values with distinct names into one upload.
    pub fn encrypt(&self, values: &[Value]) -> Result<Vec<u8>> {
        let header = Mode::Public.header(self.id, fields_of(values)?);
        let mut writer = Writer::new(&header, payload_len(digit_count(&header.fields)))?;
        let digits = values.iter().flat_map(Value::digits);
        self.encrypt_digits(Backend::chosen()?, &Seed::random()?, digits, writer.whole_payload());
        Ok(writer.finish())
    }

    pub(super) fn encrypt_digits(
        &self,
        backend: Backend,
        fresh: &Seed,
        digits: impl Iterator<Item = u8>,
        out: &mut Vec<u8>,
    ) {
        const { assert!(RING.rank == 1, "one polynomial U multiplies both halves of the key") };
        let fft = Fft::new(backend, RING.degree);
        let zero = Decoder::new(&self.payload).glwe(&RING, RING.degree, RING.body_bits());
        let mut digits = digits.peekable();
        let mut chain = fresh.derive("fheather 1 public upload");
        while digits.peek().is_some() {
            let mut blinding = GlweSecret::new(&fft, &RING, &chain.derive("fheather 1 blinding"));
            let noise = chain.derive("fheather 1 noise seed");
            chain = chain.derive("fheather 1 next ciphertext");

            let mut glwe = Glwe::zero(&RING);
            for (stream, (poly, key_poly)) in (0..).zip(glwe.polynomials_mut().zip(zero.polynomials())) {
                noise.noise(stream, RING.noise, poly);
                blinding.add_product(key_poly, poly);
            }
            let (mask, body) = glwe.parts_mut();
            let add = |(word, digit): (&mut u64, u8)| *word = word.plus(DIGIT_STEP.times(digit.into()).widen());
            let used = body.iter_mut().zip(digits.by_ref()).map(add).count();
            pack(mask, MASK_BITS, out);
            pack(&body[..used], BODY_BITS, out);
        }
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PublicKey").field("id", &self.id).finish_non_exhaustive()
    }
}

pub fn payload_len(digits: usize) -> usize {
    digits.div_ceil(RING.degree) * MASK_BYTES + packed_len(digits, BODY_BITS)
}

/// The two parts of a digit's variance: the one that is independent between digits, and the one that comes from the
/// mask, which all digits of a ciphertext share.
pub fn variances() -> (f64, f64) {
    (noise::rounding(BODY_BITS), noise::phase_gain(&RING) * (noise::rounding(MASK_BITS) + 2.0 * noise::key_row(&RING)))
}

/// A ciphertext, and how many digits it holds.
fn decode<W: Torus>(bytes: &[u8]) -> (Glwe<W>, usize) {
    let mut glwe = Glwe::zero(&RING);
    let used = 8 * (bytes.len() - MASK_BYTES) / BODY_BITS as usize;
    let (mask, body) = glwe.parts_mut();
    unpack(bytes, MASK_BITS, mask);
    unpack(&bytes[MASK_BYTES..], BODY_BITS, &mut body[..used]);
    (glwe, used)
}

pub fn decrypt(mut key: GlweSecret, payload: &[u8]) -> impl Iterator<Item = u8> {
    payload.chunks(CIPHERTEXT_BYTES).map(decode).flat_map(move |(glwe, used)| seeded::digits(&mut key, &glwe, used))
}

/// Extracts digit number `index` as an LWE ciphertext that is ready for arithmetic.
pub fn load(payload: &[u8], index: usize) -> Lwe<u32> {
    let ciphertext = payload.chunks(CIPHERTEXT_BYTES).nth(index / RING.degree).expect("the length was checked");
    decode(ciphertext).0.extract(index % RING.degree)
}
