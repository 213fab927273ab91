//! Decodes text in the encodings that editors and shells save it in.

use fheather_core::{Code, Error, Result};
use zeroize::Zeroizing;

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark. A refusal has `code`, and says what was `expected`.
///
/// The text is expected to start with an ASCII character, so a zero byte next to that character reveals UTF-16 that has
/// no mark (RFC 4627, section 3).
pub fn decode(bytes: &[u8], code: Code, expected: &str) -> Result<Zeroizing<String>> {
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).ok().map(|text| Zeroizing::new(text.to_owned())),
    };
    text.ok_or_else(|| match fheather_core::inspect(bytes) {
        Ok(summary) => Error::new(
            code,
            format!("expected {expected}, found a file of kind {}; check the order of the files", summary.kind),
        ),
        Err(_) => {
            Error::new(code, format!("expected {expected}, found bytes that are not UTF-8 or UTF-16; save it as UTF-8"))
        }
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<Zeroizing<String>> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    let mut text = Zeroizing::new(String::with_capacity(3 * pairs.len()));
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.ok()?);
    }
    Some(text)
}
