//! The frame around all that is stored or sent. `docs/formats.md` specifies it; each kind encodes its own payload.

mod foreign;
mod key_id;
mod reader;
mod writer;

use std::fmt;

pub use foreign::Container;
pub use key_id::KeyId;
pub use reader::Frame;
pub use writer::Writer;

use crate::types::Field;

const MAGIC: [u8; 4] = *b"\x89FHE";
/// Version 2 adds fields of described types.
const VERSION: u8 = 2;
/// The type code of a described field.
const DESCRIBED: u8 = 12;
/// The byte that names the parameter set. The labels of the secret keys name it too.
const SET_ID: u8 = 1;
const CHECKSUM_BYTES: usize = 16;

/// A container has the earliest version that can hold its fields, so that it has only one encoding.
fn version_for(fields: &[Field]) -> u8 {
    if fields.iter().any(|field| field.description().is_some()) { VERSION } else { 1 }
}

/// The bytes of a container that has no fields, less its payload.
pub const BARE_FRAME_BYTES: usize = MAGIC.len() + 4 + KeyId::BYTES + 2 + 4 + CHECKSUM_BYTES;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// The seed of all keys.
    SecretKey = 1,
    /// One or more parts of a server key.
    ServerKey = 2,
    /// Values that a client encrypted.
    Upload = 3,
    /// Values that a server computed.
    Result = 4,
    /// What others encrypt with.
    PublicKey = 5,
    /// An AES key under homomorphic encryption.
    WrappedKey = 6,
    /// The seed of a key of the `fheather-fhew` crate.
    FhewSecretKey = 7,
    /// What that crate evaluates gates with.
    FhewGateKey = 8,
    /// A bit that it encrypted.
    FhewCiphertext = 9,
    /// The key by which a member of a committee proves who it is.
    MemberKey = 10,
    /// A member's pieces of its committee's secret key.
    KeyShare = 11,
}

impl Kind {
    const ALL: [Self; 11] = [
        Self::SecretKey,
        Self::ServerKey,
        Self::Upload,
        Self::Result,
        Self::PublicKey,
        Self::WrappedKey,
        Self::FhewSecretKey,
        Self::FhewGateKey,
        Self::FhewCiphertext,
        Self::MemberKey,
        Self::KeyShare,
    ];

    /// Whether another scheme's crate reads the payload.
    #[doc(hidden)]
    pub fn is_foreign(self) -> bool {
        matches!(self, Self::FhewSecretKey | Self::FhewGateKey | Self::FhewCiphertext)
    }

    #[doc(hidden)]
    pub fn in_words(self) -> &'static str {
        match self {
            Self::SecretKey => "a secret key",
            Self::ServerKey => "a server key",
            Self::Upload => "an upload",
            Self::Result => "a result",
            Self::PublicKey => "a public key",
            Self::WrappedKey => "a wrapped AES key",
            Self::FhewSecretKey => "an FHEW secret key",
            Self::FhewGateKey => "an FHEW gate key",
            Self::FhewCiphertext => "an FHEW ciphertext",
            Self::MemberKey => "a member key",
            Self::KeyShare => "a key share",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SecretKey => "secret-key",
            Self::ServerKey => "server-key",
            Self::Upload => "upload",
            Self::Result => "result",
            Self::PublicKey => "public-key",
            Self::WrappedKey => "wrapped-key",
            Self::FhewSecretKey => "fhew-secret-key",
            Self::FhewGateKey => "fhew-gate-key",
            Self::FhewCiphertext => "fhew-ciphertext",
            Self::MemberKey => "member-key",
            Self::KeyShare => "key-share",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub kind: Kind,
    /// An upload's mode or a server key's part; otherwise 0.
    pub variant: u8,
    pub key_id: KeyId,
    pub fields: Vec<Field>,
}
