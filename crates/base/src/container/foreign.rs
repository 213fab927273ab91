//! Containers whose payloads belong to another scheme's crate.

use super::{Frame, Header, KeyId, Kind, Writer};
use crate::error::{Result, error};

/// The frame around a key or a ciphertext of another scheme, which encodes the payload itself.
///
/// ```
/// use fheather_base::container::{Container, KeyId, Kind};
/// use fheather_base::sampling::Seed;
///
/// let key_id = KeyId::of(&Seed::random()?, "an example key id");
/// let container = Container { kind: Kind::FhewCiphertext, variant: 1, key_id, payload: &[1, 2, 3] };
/// assert_eq!(Container::read(&container.to_bytes()?, Kind::FhewCiphertext)?.0.payload, [1, 2, 3]);
/// # Ok::<(), fheather_base::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Container<'a> {
    /// What it holds.
    pub kind: Kind,
    /// Which of the scheme's parameter sets it is under.
    pub variant: u8,
    /// The key that it belongs to.
    pub key_id: KeyId,
    /// Up to [`MAX_FILE_BYTES`](crate::limits::MAX_FILE_BYTES), less the frame. Larger keys take several containers.
    pub payload: &'a [u8],
}

impl<'a> Container<'a> {
    /// The header, the payload and a checksum.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        if !self.kind.is_foreign() {
            return Err(error!(InvalidValue, "{} has a type of its own; write it with that", self.kind.in_words()));
        }
        let header = Header { kind: self.kind, variant: self.variant, key_id: self.key_id, fields: Vec::new() };
        let mut writer = Writer::new(&header, self.payload.len())?;
        writer.whole_payload().extend(self.payload);
        Ok(writer.finish())
    }

    /// Checks the container of `kind` at the start of `bytes`, and gives what follows it too.
    pub fn read(bytes: &'a [u8], kind: Kind) -> Result<(Self, &'a [u8])> {
        let start = &bytes[..bytes.len().min(crate::limits::MAX_FILE_BYTES)];
        let (Frame { header: Header { kind, variant, key_id, .. }, payload, .. }, rest) =
            Frame::read_first(start, &[kind])?;
        Ok((Self { kind, variant, key_id, payload }, &bytes[start.len() - rest.len()..]))
    }
}
