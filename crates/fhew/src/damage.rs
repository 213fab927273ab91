//! The refusals of a damaged file.

use fheather_base::{Code, Error, Result};

pub(crate) fn ensure(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(corrupt(fault)) }
}

pub(crate) fn corrupt(fault: &str) -> Error {
    Error::new(Code::Corrupt, format!("the FHEW file {fault}; copy it or make it again"))
}

/// A little-endian number, which must be below `modulus`.
pub(crate) fn residue(bytes: &[u8], modulus: u64) -> Result<u64> {
    let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    ensure(value < modulus, "holds a number that passes its modulus").map(|()| value)
}
