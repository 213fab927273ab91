//! Reads a container. Nothing is allocated on the word of a length field.

use zeroize::Zeroizing;

use super::{CHECKSUM_BYTES, DESCRIBED, Header, KeyId, Kind, MAGIC, SET_ID, VERSION, version_for};
use crate::error::{Code, Error, Result, error};
use crate::limits::{MAX_FIELDS, MAX_FILE_BYTES};
use crate::types::{Field, Scalar, Type, check_fields};

/// A container whose frame and checksum hold. Its payload is still to be checked by its kind.
pub struct Frame<'a> {
    pub header: Header,
    pub payload: &'a [u8],
    /// It also tells containers apart.
    pub checksum: [u8; CHECKSUM_BYTES],
}

impl<'a> Frame<'a> {
    /// Reads a file that is one container of one of the `expected` kinds.
    pub fn read(bytes: &'a [u8], expected: &[Kind]) -> Result<Self> {
        match Self::read_first(bytes, expected)? {
            (frame, []) => Ok(frame),
            (_, rest) => Err(damaged(&format!("{} bytes follow its end", rest.len()))),
        }
    }

    /// Reads the container at the start of `bytes`, and returns what follows it too. An empty `expected` takes any kind.
    pub fn read_first(bytes: &'a [u8], expected: &[Kind]) -> Result<(Self, &'a [u8])> {
        if bytes.len() > MAX_FILE_BYTES {
            return Err(too_large(bytes.len() as u64));
        }
        let wanted = || match expected {
            [] => "a fheather key, upload or result".to_owned(),
            _ => expected.iter().map(|kind| kind.in_words()).collect::<Vec<_>>().join(" or "),
        };
        if bytes.is_empty() || !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            let found = if bytes.is_empty() { "an empty file" } else { "data that fheather did not write" };
            return Err(error!(Corrupt, "expected {}, found {found}; check that it is the right file", wanted()));
        }
        let mut cursor = Cursor(bytes);
        let [_, _, _, _, version, kind, variant, set] = cursor.array()?;
        if !(1..=VERSION).contains(&version) {
            return Err(later(&format!("expected format version 1 or {VERSION}, found version {version}")));
        }
        let key_id = KeyId(cursor.array()?);
        let fields = cursor.fields(version)?;
        let payload_len = u32::from_le_bytes(cursor.array()?) as usize;
        if payload_len > MAX_FILE_BYTES {
            return Err(too_large(payload_len as u64));
        }
        let payload = cursor.take(payload_len)?;
        let covered = &bytes[..bytes.len() - cursor.0.len()];
        let checksum = cursor.array()?;
        if Zeroizing::new(blake3::Hasher::new()).update(covered).finalize().as_bytes()[..CHECKSUM_BYTES] != checksum {
            return Err(damaged("its checksum does not match, so it was changed"));
        }
        if version != version_for(&fields) {
            return Err(damaged("its version does not fit its fields"));
        }

        // The checksum holds, so a code that is unknown was written on purpose.
        let kind = Kind::ALL.into_iter().find(|known| *known as u8 == kind);
        let kind = kind.ok_or_else(|| later("the file is of an unknown kind"))?;
        if set != SET_ID {
            return Err(later(&format!("expected parameter set {SET_ID}, found set {set}")));
        }
        if !expected.is_empty() && !expected.contains(&kind) {
            return Err(error!(Corrupt, "expected {}, found {}; pass the right file", wanted(), kind.in_words()));
        }
        match kind {
            Kind::Upload | Kind::Result => check_fields(&fields).map_err(in_header)?,
            _ if fields.is_empty() => {}
            _ => return Err(damaged("a key has no fields")),
        }
        Ok((Self { header: Header { kind, variant, key_id, fields }, payload, checksum }, cursor.0))
    }

    /// Finds which of `known`, each with its code, the header's variant is.
    pub fn variant<T: Copy>(&self, known: &[T], code: impl Fn(T) -> u8) -> Result<T> {
        let found = known.iter().copied().find(|variant| code(*variant) == self.header.variant);
        found.ok_or_else(|| later(&format!("{} is of an unknown form", self.header.kind.in_words())))
    }

    /// The refusal of a payload that its kind cannot read.
    pub fn malformed(&self) -> Error {
        damaged("its payload is malformed")
    }

    /// Refuses a payload of any other length than `len`.
    pub fn expect_len(&self, len: usize) -> Result<()> {
        match self.payload.len() {
            found if found == len => Ok(()),
            found => Err(damaged(&format!("its header calls for {len} bytes of payload, and it has {found}"))),
        }
    }
}

fn damaged(cause: &str) -> Error {
    error!(Corrupt, "the file is damaged: {cause}; copy or make it again")
}

fn later(cause: &str) -> Error {
    error!(UnsupportedVersion, "{cause}; upgrade fheather to read it")
}

fn too_large(len: u64) -> Error {
    error!(TooLarge, "the file has or claims {len} bytes, past the limit of {MAX_FILE_BYTES}; split the data")
}

/// A field that a user could not have written is damage, unless it is a matter of size.
fn in_header(cause: Error) -> Error {
    if cause.code() == Code::TooLarge { cause } else { damaged("its list of fields is malformed") }
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let missing = len.saturating_sub(self.0.len());
        self.0.split_off(..len).ok_or_else(|| damaged(&format!("it is cut short, by {missing} bytes or more")))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(*self.take(N)?.first_chunk().expect("N bytes were taken"))
    }

    fn text(&mut self, len: usize) -> Result<&'a str> {
        str::from_utf8(self.take(len)?).map_err(|_| damaged("a field's name or type is not text"))
    }

    fn fields(&mut self, version: u8) -> Result<Vec<Field>> {
        let count = usize::from(u16::from_le_bytes(self.array()?));
        if count > MAX_FIELDS {
            return Err(error!(
                TooLarge,
                "the file claims {count} fields, past the limit of {MAX_FIELDS}; make it again"
            ));
        }
        (0..count).map(|_| self.field(version)).collect()
    }

    fn field(&mut self, version: u8) -> Result<Field> {
        let [name_len] = self.array()?;
        let name = self.text(name_len.into())?;
        let [scalar] = self.array()?;
        let length = u32::from_le_bytes(self.array()?) as usize;
        if scalar == DESCRIBED && version > 1 {
            let len = u16::from_le_bytes(self.array()?);
            return Field::described(name, self.text(len.into())?, length).map_err(in_header);
        }
        let scalar = Scalar::ALL.get(usize::from(scalar)).ok_or_else(|| damaged("a field's type is unknown"))?;
        Type::new(*scalar, (length > 0).then_some(length)).and_then(|ty| Field::new(name, ty)).map_err(in_header)
    }
}
