//! Ciphertexts that know which key they are under.

use crate::error::{Result, error};
use crate::lattice;

/// Identifies a key, and reveals nothing about its bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tag(pub [u8; 32]);

impl Tag {
    pub fn check(self, other: Self) -> Result<()> {
        if self != other {
            return Err(error!(WrongKey, "the ciphertext is under another key; use its own, or switch it first"));
        }
        Ok(())
    }

    /// Checks that all inputs are under this key, and returns them without their tags.
    pub fn open(self, inputs: &[Lwe]) -> Result<Vec<&lattice::Lwe<u64>>> {
        inputs.iter().map(|input| self.check(input.tag).map(|()| &input.words)).collect()
    }
}

/// An encryption of one phase (section 2.2).
#[derive(Clone)]
pub struct Lwe {
    pub(super) tag: Tag,
    pub(super) words: lattice::Lwe<u64>,
}

impl Lwe {
    /// Adds a known phase.
    pub fn add_constant(&mut self, phase: u64) {
        self.words.add_constant(phase);
    }

    /// Adds `factor` times the phase of `other`, including its noise.
    pub fn add_scaled(&mut self, other: &Self, factor: i32) -> Result<()> {
        self.tag.check(other.tag).map(|()| self.words.add_scaled(&other.words, factor))
    }
}

/// An encryption of a polynomial of phases (section 2.2).
#[derive(Clone)]
pub struct Glwe {
    pub(super) tag: Tag,
    pub(super) words: lattice::Glwe<u64>,
}
