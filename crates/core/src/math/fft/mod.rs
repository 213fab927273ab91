//! Products of polynomials modulo X^N + 1 in double precision: the transform under all heavy work.
//!
//! A real polynomial folds into N/2 complex coefficients modulo X^(N/2) − i. The transform factors that modulus as a
//! radix-4 tree, in which a node X^m − w⁴ has the four children X^(m/4) − i^c·w, so it needs no twist and no bit
//! reversal. Its output, the *spectrum*, is the polynomial's value at each root of the modulus. Those points end in an order that depends on the back end, which
//! is harmless, because spectra are only multiplied point by point and never stored.
//!
//! The one operation is a vector of small polynomials times a [`Matrix`] of torus polynomials. It runs in three
//! stages, so that each piece of the spectrum is transformed, multiplied and transformed back while it is in cache:
//!
//! 1. [`Workspace::load`] converts one small polynomial inside the first pass;
//! 2. [`Workspace::multiply`] does the other passes, the product, and all inverse passes but the last;
//! 3. [`Workspace::add_to`] returns one column to the torus inside the last.

mod layout;
mod matrix;
mod monomials;
mod pair;
mod passes;
mod plan;
mod workspace;

pub use matrix::{Matrix, Upcoming};
pub use monomials::Monomials;
pub use pair::Combination;
pub use plan::Fft;
pub use workspace::Workspace;
