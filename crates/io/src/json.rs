//! JSON files, and objects that keep their order.

use fheather_core::{Code, Program, Result};
use serde::{Serialize, Serializer};
use zeroize::Zeroizing;

/// Decodes the text of a JSON file. If the bytes are not text, the error has the given `code`.
pub fn decode(bytes: &[u8], code: Code) -> Result<Zeroizing<String>> {
    crate::text::decode(bytes, code, "JSON text")
}

/// Reads a program from the bytes of its file.
pub fn program(bytes: &[u8]) -> Result<Program> {
    Program::from_json(decode(bytes, Code::InvalidProgram)?.as_bytes())
}

/// A JSON object whose members are written in the order given.
pub struct Object<K, V>(pub Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Object<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// Indented JSON.
pub fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every key is a string")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_the_same() {
        let text = "{\"größe 🪶\": 1}";
        for marked in [text.to_owned(), format!("\u{feff}{text}")] {
            let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [marked.as_bytes(), &little, &big] {
                assert_eq!(*decode(bytes, Code::InvalidValue).unwrap(), text);
            }
        }
    }

    #[test]
    fn broken_text_is_refused() {
        for bytes in [&b"{\"gr\xf6\xdfe\": 1}"[..], b"\xff\xfe{\0}", b"\xff\xfe\x00\xd8"] {
            assert!(decode(bytes, Code::InvalidValue).unwrap_err().to_string().contains("save it as UTF-8"));
        }
    }
}
