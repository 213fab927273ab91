//! `fheather wrap-aes-key` and `fheather aes-upload`.

use std::path::PathBuf;

use fheather_core::limits::MAX_FILE_BYTES;
use fheather_core::{Code, Error, Result};
use fheather_io::files::{self, blame};
use fheather_io::text;
use zeroize::Zeroizing;

use super::cipher::choose_inputs;
use super::output::Output;

/// Room for 64 hex digits in any encoding, with white space around them.
const MAX_RAW_KEY_FILE_BYTES: usize = 4096;

/// The arguments of `wrap-aes-key`.
#[derive(clap::Args)]
pub struct WrapAesKey {
    /// The secret key
    #[arg(long, value_name = "secret.key")]
    key: PathBuf,
    /// A file with the AES key: 16, 24 or 32 bytes, or 32, 48 or 64 hex digits
    #[arg(value_name = "RAW_KEY_FILE")]
    raw_key: PathBuf,
    /// Where to write the wrapped key
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl WrapAesKey {
    /// Writes the AES key under homomorphic encryption.
    pub fn execute(self) -> Result<()> {
        // The usual message quotes the path. If a key was typed in place of the path, that would print it.
        if !self.raw_key.exists() && from_hex(self.raw_key.as_os_str().as_encoded_bytes()).is_some() {
            let message =
                "RAW_KEY_FILE is hex digits, and no such file exists; put the AES key in a file and name that";
            return Err(Error::new(Code::NotFound, message).with_field("rawKey"));
        }
        let output = Output::check(&self.output, [&self.key, &self.raw_key])?;
        let key = files::read_secret_key(&self.key)?;
        let file = Zeroizing::new(files::read(&self.raw_key, MAX_RAW_KEY_FILE_BYTES)?);
        let wrapped = raw_key(file).and_then(|raw| key.wrap_aes_key(&raw)).map_err(blame(self.raw_key.display()))?;
        output.write(&wrapped)
    }
}

/// Reads a key as raw bytes or as hex. A file of only hex digits is taken as text even if it has the length of a raw
/// key, since 16 random bytes are all hex digits only once in 2^56.
fn raw_key(file: Zeroizing<Vec<u8>>) -> Result<Zeroizing<Vec<u8>>> {
    let decoded = text::decode(&file, Code::InvalidValue, "a key");
    let text = decoded.as_ref().map_or(&file[..], |text| text.as_bytes()).trim_ascii();
    if text.is_empty() || !text.iter().all(u8::is_ascii_hexdigit) {
        // A 16-byte key in base64 has the length of a raw 24-byte key, and must not be taken for one. A random key
        // looks like text only once in 2^22.
        if !text.is_empty()
            && text.iter().fold(true, |all, byte| all & (byte.is_ascii_graphic() | byte.is_ascii_whitespace()))
        {
            let message = "holds text that is not hex, such as base64; give the AES key as hex digits or raw bytes";
            return Err(Error::new(Code::InvalidValue, message).with_field("rawKey"));
        }
        return Ok(file);
    }
    from_hex(text).filter(|raw| matches!(raw.len(), 16 | 24 | 32)).ok_or_else(|| {
        let message = format!("holds {} hex digits, and an AES key has 32, 48 or 64; give the whole key", text.len());
        Error::new(Code::InvalidValue, message).with_field("rawKey")
    })
}

fn from_hex(text: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(vec![0; text.len() / 2]);
    hex::decode_to_slice(text, &mut bytes).ok().map(|()| bytes)
}

/// The arguments of `aes-upload`.
#[derive(clap::Args)]
pub struct AesUpload {
    /// The program, whose inputs give the fields, their types and their order in the data
    #[arg(long, value_name = "P.json")]
    program: PathBuf,
    /// The file from wrap-aes-key
    #[arg(long, value_name = "FILE")]
    wrapped_key: PathBuf,
    /// The first counter block, as 32 hex digits: OpenSSL's -iv
    #[arg(long, value_name = "HEX")]
    counter: String,
    /// How many of the counter's last bits count and wrap: WebCrypto's length
    #[arg(long, value_name = "N", default_value = "128")]
    counter_bits: u32,
    /// The data holds only this input; may be repeated
    #[arg(long = "field", value_name = "NAME")]
    fields: Vec<String>,
    /// The data, under AES in counter mode
    #[arg(value_name = "CIPHERTEXT")]
    ciphertext: PathBuf,
    /// Where to write the upload
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl AesUpload {
    /// Writes an upload, with no secret.
    pub fn execute(self) -> Result<()> {
        let output = Output::check(&self.output, [&self.program, &self.wrapped_key, &self.ciphertext])?;
        let counter = from_hex(self.counter.as_bytes()).ok_or_else(|| {
            let message = "--counter: not pairs of hex digits; give the first counter block as 32 of them";
            Error::new(Code::InvalidValue, message).with_field("counter")
        })?;
        let fields = choose_inputs(&self.program, &self.fields)?;
        let wrapped_key = Zeroizing::new(files::read(&self.wrapped_key, MAX_FILE_BYTES)?);
        let ciphertext = files::read(&self.ciphertext, MAX_FILE_BYTES)?;
        let upload = fheather_core::aes_upload(fields, &wrapped_key, &counter, self.counter_bits, &ciphertext);
        output.write(&upload.map_err(|error| self.blame(error))?)
    }

    fn blame(&self, error: Error) -> Error {
        match error.field() {
            Some("counter") => blame("--counter")(error),
            Some("counterBits") => blame("--counter-bits")(error),
            Some("wrappedKey") => blame(self.wrapped_key.display())(error),
            Some("ciphertext") => blame(self.ciphertext.display())(error),
            _ => error,
        }
    }
}
