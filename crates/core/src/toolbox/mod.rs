//! The techniques of three papers, one by one and at any parameters, for study and measurement.
//!
//! - *Patching and Extending the WWL+ Circuit Bootstrapping Method to FFT Domains*, which is cited where no paper is
//!   named: start from [`CircuitBootstrapper`].
//! - *MOSFHET: Optimized Software for FHE over the Torus*: start from [`Bootstrapper`].
//! - *Homomorphic Evaluation of LWR-based PRFs and Application to Transciphering*: [`Prf`] and the items named after it.
//!
//! To protect data, use [`SecretKey`](crate::SecretKey) and [`Program`](crate::Program) instead: nothing here
//! estimates the security of a [`Shape`], and the papers' own sets are [`below_128_bits`].
//!
//! A *phase* is a point of the torus, as a multiple of 2^−64. A *variance* is in fractions of the torus, squared.
//!
//! The bootstrap without padding (section 4.2) evaluates a table whose entries lie well apart, given the noise:
//!
//! ```
//! use fheather_core::toolbox::{CircuitBootstrapper, Key, Route, below_128_bits::WOPBS_2_2};
//!
//! let key = Key::generate(WOPBS_2_2.shape)?;
//! let bootstrapper = CircuitBootstrapper::new(&key, &WOPBS_2_2, Route::Patched)?;
//!
//! // Four bits at the top of the torus, with no bit of padding.
//! let cubes: Vec<u64> = (0..16).map(|x| (x * x * x % 16) << 60).collect();
//! let cube = bootstrapper.evaluate(&key.encrypt(11 << 60), &cubes)?;
//!
//! assert_eq!(key.phase(&cube)?.wrapping_add(1 << 59) >> 60, 11 * 11 * 11 % 16);
//! # Ok::<(), fheather_core::Error>(())
//! ```

mod aes;
mod ciphertext;
mod circuit;
mod conversion;
mod functional;
mod ggsw;
mod key;
mod key_switch;
mod lookup;
mod parameters;
mod precise;
mod prf;
mod rows;
mod sets;
mod tensor;

#[cfg(test)]
mod tests;

pub use aes::AesKey;
pub use ciphertext::{Glwe, Lwe};
pub use circuit::CircuitBootstrapper;
pub use conversion::GlweConversion;
#[doc(hidden)]
pub use fheather_base::{container::Container, sampling::Masks, sampling::Seed};
pub use functional::{PrivateSwitch, PublicSwitch};
pub use ggsw::{Ggsw, GgswConversion, vertical_packing};
pub use key::Key;
pub use key_switch::KeySwitch;
pub use lookup::{BootstrapSet, Bootstrapper, FullDomain, Monomial, MultiValue, Sharing, Table};
pub use parameters::{Decomposition, Shape};
pub use precise::PreciseFft;
pub use prf::{Prf, PrfCiphertext, PrfEvaluator, PrfKind};
pub use rows::Storage;
pub use sets::{CircuitSet, PrfSet, Route, below_128_bits};
pub use tensor::{Multiplier, Product};
