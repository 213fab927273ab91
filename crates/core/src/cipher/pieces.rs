//! Makes an LWR upload one piece at a time, so that neither it nor its plaintext has to be in memory all at once.

use super::{Form, Mode, lwr};
use crate::error::{Result, error};
use crate::keys::SecretKey;
use crate::math::sampling::Seed;
use crate::types::{Field, check_fields};

impl SecretKey {
    /// Starts an upload of `fields` in the mode [`Mode::Lwr`].
    ///
    /// The function that it gives takes the values' bytes in order, cut anywhere, and gives the file's next bytes. The
    /// piece that completes the values completes the file. After a refusal it takes nothing more.
    pub fn encrypt_in_pieces(&self, fields: Vec<Field>) -> Result<impl FnMut(&[u8]) -> Result<Vec<u8>> + use<>> {
        self.encrypt_in_pieces_with(fields, &Seed::random()?)
    }

    fn encrypt_in_pieces_with(
        &self,
        fields: Vec<Field>,
        fresh: &Seed,
    ) -> Result<impl FnMut(&[u8]) -> Result<Vec<u8>> + use<>> {
        check_fields(&fields)?;
        let mut writer = Form::Upload(Mode::Lwr).writer(self.key_id(), fields.clone())?;
        let mut append = lwr::encryptor(&self.lwr_key(), fresh, writer.payload());
        // `index` is the field that comes next, and `taken` counts its bytes so far.
        let mut open = Some(writer);
        let mut index = 0;
        let mut taken = 0;
        Ok(move |plain: &[u8]| {
            let past_the_end = || error!(InvalidValue, "the upload has ended; give just the bytes of its fields");
            let mut writer = open.take().ok_or_else(past_the_end)?;
            for byte in plain {
                let field = fields.get(index).ok_or_else(past_the_end)?;
                if field.ty().is_bool() && *byte > 1 {
                    return Err(field.blame(error!(InvalidValue, "the byte of a bool must be 0 or 1")));
                }
                let digits = if field.ty().is_bool() { 1 } else { (field.ty().digit_count() - 4 * taken).min(4) };
                for place in 0..digits {
                    append(byte >> (2 * place) & 3, writer.payload());
                }
                taken += 1;
                if taken == field.ty().byte_len() {
                    (index, taken) = (index + 1, 0);
                }
            }
            if index == fields.len() {
                return Ok(writer.finish());
            }
            // The last byte may have room for more digits.
            let last = writer.payload().pop();
            let piece = writer.take();
            open.insert(writer).payload().extend(last);
            Ok(piece)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;
    use crate::simd::Backend;
    use crate::testing::{secret, secret_key};
    use crate::types::Value;

    fn fields() -> Vec<Field> {
        let field = |(name, ty): (&str, &str)| Field::new(name, ty.parse().unwrap()).unwrap();
        [("flags", "bool[3]"), ("number", "u32"), ("flag", "bool"), ("last", "i8[2]")].map(field).to_vec()
    }

    const PARTS: [&[u8]; 4] = [&[1, 0, 1], &[0xde, 0xad, 0xbe, 0xef], &[1], &[0x80, 0x7f]];

    #[test]
    fn the_file_is_the_same_wherever_the_values_are_cut() {
        let key = secret_key();
        let values: Vec<_> = fields().into_iter().zip(PARTS).map(|(f, b)| Value::from_bytes(f, b).unwrap()).collect();
        let whole = key.encrypt_with(Backend::chosen().unwrap(), &values, Mode::Lwr, &secret(3)).unwrap();
        assert_eq!(key.decrypt(&whole).unwrap(), values);
        for len in 1..=10 {
            let mut push = key.encrypt_in_pieces_with(fields(), &secret(3)).unwrap();
            let mut file = push(&[]).unwrap();
            file.extend(PARTS.concat().chunks(len).flat_map(|piece| push(piece).unwrap()));
            assert_eq!(file, whole, "in pieces of {len}");
            assert_eq!(push(&[]).unwrap_err().code(), Code::InvalidValue);
        }
    }

    #[test]
    fn too_many_bytes_and_a_bad_bool_are_refused() {
        let start = || secret_key().encrypt_in_pieces(fields()).unwrap();
        assert_eq!(start()(&[0; 11]).unwrap_err().code(), Code::InvalidValue);
        assert_eq!(start()(&[0, 2]).unwrap_err().field(), Some("flags"));
    }
}
