//! What the targets share: the command line's parsers, which no library exports, and sealing containers.

#[path = "../../crates/native/src/circuit/bristol.rs"]
pub mod bristol;
#[path = "../../crates/io/src/json.rs"]
pub mod json;
#[path = "../../crates/io/src/text.rs"]
pub mod text;
#[path = "../../crates/native/src/values/mod.rs"]
pub mod values;

/// The bytes of a fixture.
#[macro_export]
macro_rules! fixture {
    ($name:literal) => {
        include_bytes!(concat!("../../tests/fixtures/format-1/", $name))
    };
}

/// Gives one container the payload length and the checksum that fit the rest, which no mutation would find.
pub fn sealed(bytes: &[u8]) -> Option<Vec<u8>> {
    let (mut bytes, mut at) = (bytes.to_vec(), 26);
    for _ in 0..u16::from_le_bytes(*bytes.get(24..)?.first_chunk()?) {
        at += 6 + usize::from(*bytes.get(at)?);
        // A described field has the type 12, and then the text of its type.
        if *bytes.get(at - 5)? == 12 {
            at += 2 + usize::from(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        }
    }
    let payload_len = bytes.len().checked_sub(at + 4 + 16)?;
    bytes[at..at + 4].copy_from_slice(&(payload_len as u32).to_le_bytes());
    let (covered, checksum) = bytes.split_last_chunk_mut::<16>()?;
    checksum.copy_from_slice(&blake3::hash(covered).as_bytes()[..16]);
    Some(bytes)
}
