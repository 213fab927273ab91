//! Writes a container, whole or in chunks.

use zeroize::Zeroizing;

use super::{CHECKSUM_BYTES, DESCRIBED, Header, KeyId, Kind, MAGIC, SET_ID, version_for};
use crate::error::{Result, error};
use crate::limits::MAX_FILE_BYTES;
use crate::types::Scalar;

pub struct Writer {
    /// It buffers its last input, which may be a secret key.
    checksum: Zeroizing<blake3::Hasher>,
    chunk: Vec<u8>,
    remaining: usize,
}

impl Writer {
    /// Starts a container, or refuses one that no reader would take.
    pub fn new(header: &Header, payload_len: usize) -> Result<Self> {
        let mut chunk = MAGIC.to_vec();
        chunk.extend([version_for(&header.fields), header.kind as u8, header.variant, SET_ID]);
        chunk.extend(header.key_id.0);
        chunk.extend((header.fields.len() as u16).to_le_bytes());
        for field in &header.fields {
            chunk.push(field.name().len() as u8);
            chunk.extend(field.name().bytes());
            let code = Scalar::ALL.iter().position(|scalar| *scalar == field.ty().scalar());
            chunk.push(code.map_or(DESCRIBED, |code| code as u8));
            chunk.extend((field.ty().length().unwrap_or(0) as u32).to_le_bytes());
            if let Some(description) = field.description() {
                chunk.extend((description.len() as u16).to_le_bytes());
                chunk.extend(description.bytes());
            }
        }
        chunk.extend((payload_len as u32).to_le_bytes());
        let remaining = chunk.len() + payload_len + CHECKSUM_BYTES;
        if remaining > MAX_FILE_BYTES {
            let what = header.kind.in_words();
            return Err(error!(
                TooLarge,
                "{what} of {payload_len} bytes passes the limit of {MAX_FILE_BYTES}; split it"
            ));
        }
        Ok(Self { checksum: Zeroizing::default(), chunk, remaining })
    }

    /// Starts a key, whose size is fixed. `expect` would link the `Debug` of text, with Unicode's tables.
    pub fn for_key(header: &Header, payload_len: usize) -> Self {
        Self::new(header, payload_len).unwrap_or_else(|_| unreachable!("every key is within the limit"))
    }

    /// The whole file of a key that has one form and a few kilobytes.
    pub fn small_key(kind: Kind, key_id: KeyId, payload: &[u8]) -> Vec<u8> {
        let header = Header { kind, variant: 0, key_id, fields: Vec::new() };
        let mut writer = Self::for_key(&header, payload.len());
        writer.whole_payload().extend(payload);
        writer.finish()
    }

    /// Where the next bytes of the payload go.
    pub fn payload(&mut self) -> &mut Vec<u8> {
        &mut self.chunk
    }

    /// The same, with room for all that is still to come, so that the bytes never move.
    pub fn whole_payload(&mut self) -> &mut Vec<u8> {
        // Packing writes a word at a time, and so up to eight bytes past the end.
        self.chunk.reserve_exact(self.remaining - self.chunk.len() + 8);
        &mut self.chunk
    }

    /// Hands over what has been written since the last call.
    pub fn take(&mut self) -> Vec<u8> {
        self.checksum.update(&self.chunk);
        self.remaining -= self.chunk.len();
        std::mem::take(&mut self.chunk)
    }

    /// Hands over the rest, which ends in the checksum.
    pub fn finish(&mut self) -> Vec<u8> {
        let mut chunk = self.take();
        assert_eq!(self.remaining, CHECKSUM_BYTES, "the payload has the length that the header gives");
        chunk.extend(&self.checksum.finalize().as_bytes()[..CHECKSUM_BYTES]);
        chunk
    }
}
