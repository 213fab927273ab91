//! The secret key.

use std::fmt;

use fheather_base::sampling::Seed;
use fheather_base::{KeyId, Result};
use zeroize::Zeroizing;

use crate::ciphertext::Owner;
use crate::{Ciphertext, Distribution, Set, sampling};

/// Encrypts and decrypts bits, and makes gate keys. It is wiped on drop.
pub struct SecretKey {
    pub(crate) owner: Owner,
    pub(crate) seed: Seed,
    pub(crate) lwe: Zeroizing<Vec<i32>>,
    pub(crate) ring: Zeroizing<Vec<i32>>,
}

impl SecretKey {
    /// Draws a key from the system's generator.
    pub fn generate(set: Set) -> Result<Self> {
        Ok(Self::from_seed(set, sampling::fresh_seed()?))
    }

    pub(crate) fn from_seed(set: Set, seed: Seed) -> Self {
        let label = |name: &str| format!("fheather 1 fhew {} {} {name}", set.number, set.secret as u8);
        Self {
            owner: Owner { set, id: KeyId::of(&seed, &label("key id")) },
            lwe: sampling::secret(&seed.derive(&label("lwe key")), set.secret, set.dimension),
            ring: sampling::secret(&seed.derive(&label("ring key")), Distribution::Ternary, set.degree),
            seed,
        }
    }

    /// The key's parameters.
    pub fn set(&self) -> Set {
        self.owner.set
    }

    /// Encrypts with fresh randomness.
    pub fn encrypt(&self, bit: bool) -> Result<Ciphertext> {
        let Set { dimension, modulus, .. } = self.set();
        let seed = sampling::fresh_seed()?;
        let mut words = vec![0; dimension + 1];
        seed.fill(0, &mut words[..dimension]);
        let phase = (u32::from(bit) * (modulus / 4)).wrapping_add_signed(sampling::gaussian(&seed, 1, 1)[0]);
        words[dimension] = sampling::dot(&words, &self.lwe).wrapping_add(phase);
        words.iter_mut().for_each(|word| *word &= modulus - 1);
        Ok(Ciphertext { owner: self.owner, words })
    }

    /// The bit whose encoding is nearest.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Result<bool> {
        Ok(self.open(ciphertext)?.0)
    }

    /// The distance from the nearest encoding, in steps of the integers modulo q. It reveals the key: keep it secret.
    pub fn error(&self, ciphertext: &Ciphertext) -> Result<i32> {
        Ok(self.open(ciphertext)?.1)
    }

    fn open(&self, ciphertext: &Ciphertext) -> Result<(bool, i32)> {
        self.owner.check(ciphertext)?;
        let words = &ciphertext.words;
        let q = self.set().modulus as i32;
        let phase = words[self.lwe.len()].wrapping_sub(sampling::dot(words, &self.lwe)) as i32;
        let centred = (phase.wrapping_add(3 * q / 8) & (q - 1)) - 3 * q / 8;
        let bit = centred >= q / 8;
        Ok((bit, centred - i32::from(bit) * (q / 4)))
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SecretKey").field(&self.owner).finish()
    }
}
