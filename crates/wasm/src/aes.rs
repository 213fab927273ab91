//! Uploads from data that is already under AES.

use fheather_core::Field;
use wasm_bindgen::prelude::*;
use zeroize::Zeroizing;

use crate::boundary::{Bytes, Failure};
use crate::values::parse_field;

/// Names and types, in the order of their bytes.
#[wasm_bindgen]
#[derive(Default)]
pub struct Fields(pub(crate) Vec<Field>);

#[wasm_bindgen]
impl Fields {
    /// An empty list.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a field.
    pub fn push(&mut self, name: &str, ty: &str, digits: usize) -> Result<(), Failure> {
        self.0.push(parse_field(name, ty, digits)?);
        Ok(())
    }

    /// Makes an upload of these fields, and leaves the list empty.
    #[wasm_bindgen(js_name = aesUpload)]
    pub fn aes_upload(
        &mut self,
        wrapped_key: Vec<u8>,
        counter: &[u8],
        counter_bits: u32,
        ciphertext: &[u8],
    ) -> Result<Bytes, Failure> {
        // A secret that is passed here by mistake must not stay behind.
        let wrapped_key = Zeroizing::new(wrapped_key);
        let fields = std::mem::take(&mut self.0);
        Ok(Bytes::copy_of(&fheather_core::aes_upload(fields, &wrapped_key, counter, counter_bits, ciphertext)?))
    }
}
