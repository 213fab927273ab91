//! Encryption and decryption of named values.

use super::{Form, Mode, PublicKey, aes, lwr, public, result, seeded};
use crate::error::Result;
use crate::keys::SecretKey;
use crate::math::sampling::Seed;
use crate::simd::Backend;
use crate::types::{Value, digit_count, fields_of};

impl SecretKey {
    /// Encrypts values with distinct names into one upload.
    pub fn encrypt(&self, values: &[Value], mode: Mode) -> Result<Vec<u8>> {
        self.encrypt_with(Backend::chosen()?, values, mode, &Seed::random()?)
    }

    pub(crate) fn encrypt_with(&self, backend: Backend, values: &[Value], mode: Mode, fresh: &Seed) -> Result<Vec<u8>> {
        let fields = fields_of(values)?;
        if mode == Mode::Aes {
            return aes::encrypt(self, backend, fresh, fields, values);
        }
        let mut writer = Form::Upload(mode).writer(self.key_id(), fields)?;
        let digits = values.iter().flat_map(Value::digits);
        let out = writer.whole_payload();
        match mode {
            Mode::Lwr => {
                let mut append = lwr::encryptor(&self.lwr_key(), fresh, out);
                digits.for_each(|digit| append(digit, out));
            }
            Mode::Aes => unreachable!("AES works on bytes, not digits"),
            Mode::Seeded => seeded::encrypt(&mut self.ring_key(backend), fresh, digits, out),
            Mode::Public => PublicKey::new(backend, self, &fresh.derive("fheather 1 public key"))
                .encrypt_digits(backend, fresh, digits, out),
        }
        Ok(writer.finish())
    }

    /// The values of an upload or a result.
    pub fn decrypt(&self, bytes: &[u8]) -> Result<Vec<Value>> {
        let (form, frame) = Form::read(bytes)?;
        self.key_id().check(if form == Form::Result { "the result" } else { "the upload" }, frame.header.key_id)?;
        let fields = frame.header.fields;
        let payload = frame.payload;
        let backend = Backend::chosen()?;
        let count = digit_count(&fields);
        let digits = match form {
            Form::Upload(Mode::Lwr) => erased(lwr::decrypt(&self.lwr_key(), payload)),
            Form::Upload(Mode::Seeded) => erased(seeded::decrypt(self.ring_key(backend), payload, count)),
            Form::Upload(Mode::Public) => erased(public::decrypt(self.ring_key(backend), payload)),
            Form::Upload(Mode::Aes) => return aes::Upload::of(payload).decrypt(&mut self.ring_key(backend), fields),
            Form::Result => erased(result::decrypt(self.ring_key(backend), payload)),
        };
        let mut digits = std::iter::from_fn(digits);
        fields.into_iter().map(|field| Value::from_digits(field, &mut digits)).collect()
    }
}

/// Erases an iterator's type as a closure. A `dyn Iterator` would also link each iterator's `nth` and `size_hint`,
/// which would make the WebAssembly client larger.
fn erased<'a>(mut digits: impl Iterator<Item = u8> + 'a) -> Box<dyn FnMut() -> Option<u8> + 'a> {
    Box::new(move || digits.next())
}
