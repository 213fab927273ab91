//! What a file is, read with no key.

use wasm_bindgen::prelude::*;
use zeroize::Zeroizing;

use crate::boundary::Failure;

/// The description of a checked file.
#[wasm_bindgen]
pub struct Summary(fheather_core::Summary);

#[wasm_bindgen]
impl Summary {
    /// The kind of file, such as `upload`.
    pub fn kind(&self) -> String {
        self.0.kind.to_string()
    }

    /// The id of the file's key, in hex.
    #[wasm_bindgen(js_name = keyId)]
    pub fn key_id(&self) -> String {
        self.0.key_id.to_string()
    }

    /// The mode of an upload.
    pub fn mode(&self) -> Option<String> {
        self.0.mode.map(|mode| mode.to_string())
    }

    /// The number of fields.
    pub fn count(&self) -> usize {
        self.0.fields.len()
    }

    /// The name of one field.
    pub fn name(&self, index: usize) -> String {
        self.0.fields[index].name().into()
    }

    /// The type of one field.
    pub fn ty(&self, index: usize) -> String {
        self.0.fields[index].type_text()
    }
}

/// Checks a whole file, which may be a secret key, and describes it.
#[wasm_bindgen]
pub fn summarize(bytes: Vec<u8>) -> Result<Summary, Failure> {
    Ok(Summary(fheather_core::inspect(&Zeroizing::new(bytes))?))
}
