//! Encrypted Boolean gates, after Micciancio and Polyakov, "Bootstrapping in FHEW-like Cryptosystems".
//!
//! ```
//! use std::num::NonZeroUsize;
//! use fheather_fhew::{Accumulator, Gate, SecretKey, Set};
//!
//! let secret = SecretKey::generate(Set::DEFAULT)?;
//! let key = secret.gate_key(Accumulator::ImprovedGinx, NonZeroUsize::MIN, |_done, _total| {})?;
//! let answer = key.gate(Gate::Nand, &secret.encrypt(true)?, &secret.encrypt(false)?)?;
//! assert!(secret.decrypt(&answer)?);
//! # Ok::<(), fheather_fhew::Error>(())
//! ```

mod accumulator;
mod arithmetic;
mod ciphertext;
mod damage;
mod file;
mod gate;
mod key_switch;
mod noise;
mod parameters;
pub mod ring;
mod sampling;
mod secret;
mod sets;
#[cfg(test)]
mod tests;
mod word;

pub use ciphertext::Ciphertext;
pub use fheather_base::{Code, Error, Result};
pub use gate::{Gate, GateKey};
pub use parameters::{Accumulator, Set};
pub use sampling::Distribution;
pub use secret::SecretKey;
pub use sets::paper;
