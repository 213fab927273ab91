//! The evaluator, one batch at a time.

use std::num::NonZeroUsize;

use fheather_core::{Ciphertext, Evaluation, Part, Program, ServerKey};
use wasm_bindgen::prelude::*;

use crate::boundary::{Bytes, Failure};

fn names(parts: &[Part]) -> Vec<String> {
    parts.iter().map(Part::to_string).collect()
}

/// The prepared parts of one server key.
#[wasm_bindgen]
pub struct Prepared(ServerKey);

#[wasm_bindgen]
impl Prepared {
    /// A key with no parts yet.
    pub fn empty(key_id: &str) -> Result<Prepared, Failure> {
        Ok(Self(ServerKey::empty(key_id.parse()?)))
    }

    /// Checks and prepares one more part.
    pub fn add(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        Ok(self.0.merge(ServerKey::from_bytes(bytes)?)?)
    }

    /// The parts that it holds.
    pub fn parts(&self) -> Vec<String> {
        names(&self.0.parts())
    }
}

/// A program bound to its inputs.
#[wasm_bindgen]
pub struct Job(Evaluation);

#[wasm_bindgen]
impl Job {
    /// Checks the program file and the inputs, and lowers the program.
    pub fn lower(program: &[u8], inputs: Vec<Bytes>) -> Result<Job, Failure> {
        let program = Program::from_json(program)?;
        let inputs = inputs.iter().map(|bytes| Ciphertext::from_bytes(to_vec(bytes))).collect::<Result<_, _>>()?;
        Ok(Self(Evaluation::new(&program, inputs, NonZeroUsize::MIN)?))
    }

    /// The key parts that it needs.
    pub fn parts(&self) -> Vec<String> {
        names(&self.0.cost().parts)
    }

    /// The rotations that it takes.
    pub fn rotations(&self) -> usize {
        self.0.cost().rotations
    }

    /// Does one batch and gives the rotations done so far, or nothing once all are.
    pub fn step(&mut self, key: &Prepared) -> Result<Option<usize>, Failure> {
        self.0.advance(&key.0, NonZeroUsize::MIN, &[])?;
        Ok(self.0.unfinished())
    }

    /// Frees the job, and gives its encrypted result.
    pub fn finish(self) -> Result<Bytes, Failure> {
        Ok(Bytes::copy_of(&self.0.result()?))
    }
}

#[wasm_bindgen]
extern "C" {
    /// Copies bytes into linear memory: the glue copies what an import returns, and `Object` returns its argument.
    #[wasm_bindgen(js_name = Object)]
    fn to_vec(bytes: &Bytes) -> Vec<u8>;
}
