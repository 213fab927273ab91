//! What a program takes on each choice of key parts.

use fheather_core::{Part, Program};
use wasm_bindgen::prelude::*;

use crate::boundary::{Failure, parse_parts};

pub fn names(parts: &[Part]) -> Vec<String> {
    parts.iter().map(Part::to_string).collect()
}

/// The work of an evaluation, and the key parts that it can use.
#[wasm_bindgen]
pub struct Cost(pub(crate) fheather_core::Cost);

#[wasm_bindgen]
impl Cost {
    /// The cost of a program with its inputs in one upload of the given mode.
    pub fn of(program: &[u8], mode: &str) -> Result<Cost, Failure> {
        Ok(Self(Program::from_json(program)?.cost(mode.parse()?)?))
    }

    /// The rotations that it takes.
    pub fn rotations(&self) -> usize {
        self.0.rotations
    }

    /// The parts of one family that it needs.
    pub fn needed(&self, is_classic: bool) -> Vec<String> {
        names(if is_classic { &self.0.parts } else { &self.0.compact_parts })
    }

    /// Further parts of that family, which make it faster.
    pub fn optional(&self, is_classic: bool) -> Vec<String> {
        names(if is_classic { &self.0.optional_parts } else { &self.0.fast_parts })
    }

    /// The time model's estimate for a key that holds these parts, without any expansion. Nothing if they do not suffice.
    pub fn seconds(&self, held: Vec<String>) -> Result<Option<f64>, Failure> {
        Ok(self.0.choose_parts(&parse_parts(&held)?).map(|parts| self.0.seconds(&parts)))
    }
}
