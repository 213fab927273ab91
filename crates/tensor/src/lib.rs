//! **A research scheme, with about 82 bits of security. Do not protect data with it.**
//!
//! One bootstrap evaluates any functions of a weighted sum of encrypted bits, after Bonnoron, Ducas and Fillinger,
//! *Large FHE Gates from Tensored Homomorphic Accumulator*. Sections and algorithms that are cited are that paper's.
//!
//! ```
//! use std::num::NonZeroUsize;
//! use fheather_tensor_research::{Gate, Parameters, SecretKey};
//!
//! // Rings this small are quick, and have no security at all.
//! let secret = SecretKey::generate(Parameters::new(131, 137, 24)?)?;
//! let key = secret.gate_key(NonZeroUsize::MIN, |_done, _total| {})?;
//!
//! let votes = (0..63).map(|voter| secret.encrypt(voter < 40)).collect::<Result<Vec<_>, _>>()?;
//! let majority = key.evaluate(&Gate::threshold(63, 32)?, &votes, NonZeroUsize::MIN, |_done, _total| {})?;
//! assert!(secret.decrypt(&majority[0])?);
//! # Ok::<(), fheather_tensor_research::Error>(())
//! ```

// Each module imports only those above it.
mod sampling;

mod ring;

mod circulant;

mod lwe;

mod exponent;

mod extraction;

mod parameters;

mod gate;

mod keys;

#[cfg(test)]
mod tests;

pub use fheather_base::{Code, Error, Result};
pub use gate::Gate;
pub use keys::{Ciphertext, GateKey, SecretKey};
pub use parameters::Parameters;

/// The plaintext modulus t: a bit b has the phase b/64, and sums of up to 63 can be told apart.
const VALUES: usize = 64;

/// The phase 1/t. Words are multiples of 2^−64 of the torus, and those of the modulus Q = 2^56 end in eight zeros.
const UNIT: u64 = 1 << 58;

/// The bits of a word below the modulus Q.
const SPARE_BITS: u32 = 8;
