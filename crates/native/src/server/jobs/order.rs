//! What a job is to compute, as it is kept until the job ends.

use std::num::NonZeroUsize;

use fheather_core::{Ciphertext, Code, Error, Evaluation, Result};

use crate::files::blame;
use crate::json;
use crate::server::names::Id;

pub struct Order {
    pub program: Vec<u8>,
    pub inputs: Vec<Vec<u8>>,
}

impl Order {
    /// The program and then each input, each after its length in eight bytes, little-endian.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for entry in [&self.program].into_iter().chain(&self.inputs) {
            bytes.extend((entry.len() as u64).to_le_bytes());
            bytes.extend(entry);
        }
        bytes
    }

    pub fn digest(bytes: &[u8]) -> Id {
        Id::of("fheather 1 order", &[bytes])
    }

    /// Reads what `to_bytes` wrote, if it still has its digest: a damaged program could give a wrong answer.
    pub fn from_bytes(mut bytes: &[u8], digest: Id) -> Result<Self> {
        if Self::digest(bytes) != digest {
            return Err(Error::new(Code::Internal, "the job's stored program and inputs are lost or damaged"));
        }
        let mut entries = std::iter::from_fn(|| {
            let (length, rest) = bytes.split_first_chunk()?;
            let (entry, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
            bytes = rest;
            Some(entry.to_vec())
        });
        Ok(Self { program: entries.next().unwrap_or_default(), inputs: entries.collect() })
    }

    /// Checks the program against its inputs, and lowers it.
    pub fn lower(self, threads: NonZeroUsize) -> Result<Evaluation> {
        let program = json::program(&self.program).map_err(blame("the program"))?;
        let check = |(bytes, number)| Ciphertext::from_bytes(bytes).map_err(blame(format!("input {number}")));
        let inputs = self.inputs.into_iter().zip(1..).map(check).collect::<Result<_>>()?;
        Evaluation::new(&program, inputs, threads)
    }
}
