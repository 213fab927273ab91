//! Arguments that the commands and the server both take.

use std::num::NonZeroUsize;

use fheather_core::{Code, Error, Result};

/// One thread for each processor that this process may use.
pub fn all_threads() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// Reads the seed of a program's random values.
pub fn parse_seed(text: &str) -> Result<[u8; 32]> {
    let refusal =
        |_| Error::new(Code::InvalidValue, "a seed has 32 bytes; give 64 hexadecimal digits").with_field("seed");
    hex::FromHex::from_hex(text.strip_prefix("0x").unwrap_or(text)).map_err(refusal)
}
