//! Proven uploads as files: making one, and verifying one.

use super::ciphertext::{Ciphertext, Form};
use super::mode::Mode;
use super::proof::{self, Claim};
use super::public::PublicKey;
use crate::error::{Result, error};
use crate::keys::public_mask_seed;
use crate::limits::check_context;
use crate::math::sampling::Seed;
use crate::simd::Backend;
use crate::types::{Field, Value, digit_count, fields_of};

impl PublicKey {
    /// Encrypts up to 512 bytes of values, with a proof that their maker knows them. The proof holds only for this
    /// `context`, which should name the maker and the occasion. [`crate::Evaluation::cleaning`] verifies it.
    pub fn encrypt_proven(&self, values: &[Value], context: &[u8]) -> Result<Vec<u8>> {
        self.prove(Backend::chosen()?, values, context, &Seed::random()?)
    }

    pub(crate) fn prove(&self, backend: Backend, values: &[Value], context: &[u8], fresh: &Seed) -> Result<Vec<u8>> {
        if !self.payload().starts_with(&public_mask_seed(self.key_id())) {
            return Err(error!(
                InvalidValue,
                "this public key is from version 0.1.0, and no server can verify proofs under it; have its owner export it again"
            ));
        }
        let fields = fields_of(values)?;
        proof::check_digits(digit_count(&fields))?;
        let claim = self.claim(context, &fields)?;
        let mut writer = Form::Upload(Mode::Proven).writer(self.key_id(), fields.clone())?;
        let mut digits = values.iter().flat_map(Value::digits);
        proof::encrypt(backend, &claim, fresh, &mut || digits.next().unwrap_or(0), writer.whole_payload());
        Ok(writer.finish())
    }

    /// Checks a whole proven upload.
    pub(crate) fn verify(&self, backend: Backend, upload: &[u8], context: &[u8]) -> Result<Ciphertext> {
        let (form, frame) = Form::read(upload)?;
        self.key_id().check("the upload", frame.header.key_id)?;
        if form != Form::Upload(Mode::Proven) {
            return Err(error!(InvalidValue, "the file has no proof; encrypt it with the public key and this context"));
        }
        let failed = || {
            error!(
                InvalidValue,
                "the proof does not hold for this context and key; give the context that it was made with"
            )
        };
        let verified = proof::verify(backend, &self.claim(context, &frame.header.fields)?, frame.payload);
        Ok(Ciphertext::verified(frame.header, verified.ok_or_else(failed)?))
    }

    pub(super) fn claim<'a>(&'a self, context: &'a [u8], fields: &'a [Field]) -> Result<Claim<'a>> {
        check_context(context)?;
        Ok(Claim { context, key_id: self.key_id(), key: self.payload(), fields })
    }
}
