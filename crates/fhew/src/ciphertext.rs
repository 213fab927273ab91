//! An encrypted bit.

use std::fmt;

use fheather_base::{Code, Error, KeyId, Result};

use crate::Set;

/// Identifies the key that a ciphertext or a gate key belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Owner {
    pub set: Set,
    pub id: KeyId,
}

impl Owner {
    pub fn check(&self, ciphertext: &Ciphertext) -> Result<()> {
        if ciphertext.owner == *self {
            return Ok(());
        }
        let cause = format!("the ciphertext belongs to key {:?}, not to key {self:?}", ciphertext.owner);
        Err(Error::new(Code::WrongKey, format!("{cause}; use ciphertexts made under one key")))
    }
}

impl fmt::Debug for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id, self.set.name)
    }
}

/// An LWE encryption of a bit times q/4.
#[derive(Clone, PartialEq)]
pub struct Ciphertext {
    pub(crate) owner: Owner,
    /// The mask and then the body, each below q.
    pub(crate) words: Vec<u32>,
}

impl Ciphertext {
    /// The opposite bit. It takes no key and adds no noise.
    #[must_use]
    pub fn not(&self) -> Self {
        Self::combine(self.owner, &[(-1, self)], 2)
    }

    /// A weighted sum, plus `eighths` times q/8.
    pub(crate) fn combine(owner: Owner, terms: &[(i32, &Self)], eighths: i32) -> Self {
        let q = owner.set.modulus as i32;
        let n = owner.set.dimension;
        let word = |at: usize| {
            let sum: i32 = terms.iter().map(|(weight, term)| weight * term.words[at] as i32).sum();
            ((sum + if at == n { eighths * q / 8 } else { 0 }) & (q - 1)) as u32
        };
        Self { owner, words: (0..=n).map(word).collect() }
    }
}

impl fmt::Debug for Ciphertext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ciphertext").field(&self.owner).finish()
    }
}
