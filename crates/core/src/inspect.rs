//! What can be learnt from a file with no key.

use crate::cipher::aes::WrappedKey;
use crate::cipher::{Form, Mode, PublicKey};
use crate::container::{Frame, Header, KeyId, Kind};
use crate::error::Result;
use crate::keys::{Part, SecretKey, read_parts};
use crate::types::Field;

/// The public facts of a checked file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// What the file holds.
    pub kind: Kind,
    /// The key that it belongs to.
    pub key_id: KeyId,
    /// The fields of an upload or a result.
    pub fields: Vec<Field>,
    /// How an upload was encrypted.
    pub mode: Option<Mode>,
    /// The parts of a server key.
    pub parts: Vec<Part>,
}

/// Checks a whole key, upload or result, and says what it is. Of an FHEW file it checks only the frames.
pub fn inspect(bytes: &[u8]) -> Result<Summary> {
    let Header { kind, key_id, fields, .. } = Frame::read_first(bytes, &[])?.0.header;
    let mut summary = Summary { kind, key_id, fields, mode: None, parts: Vec::new() };
    match kind {
        Kind::SecretKey => drop(SecretKey::from_bytes(bytes)?),
        Kind::PublicKey => drop(PublicKey::from_bytes(bytes)?),
        Kind::WrappedKey => WrappedKey::read(bytes).map(drop)?,
        Kind::ServerKey => summary.parts = read_parts(bytes)?.1.into_iter().map(|seeded| seeded.part).collect(),
        Kind::Upload | Kind::Result => summary.mode = Form::read(bytes)?.0.mode(),
        Kind::FhewGateKey => {
            let mut rest = bytes;
            while !rest.is_empty() {
                let (frame, after) = Frame::read_first(rest, &[kind])?;
                key_id.check("a part of the gate key", frame.header.key_id)?;
                rest = after;
            }
        }
        // The other kinds are one frame, whose payload belongs to another scheme's crate.
        _ => Frame::read(bytes, &[kind]).map(drop)?,
    }
    Ok(summary)
}
