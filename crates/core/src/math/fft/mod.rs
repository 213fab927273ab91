//! Products of polynomials modulo X^N + 1 in double precision: the transform under all heavy work.
//!
//! A real polynomial folds into N/2 complex coefficients modulo X^(N/2) − i. The transform factors that modulus as a
//! radix-4 tree, in which a node X^m − w⁴ has the four children X^(m/4) − i^c·w, so it needs no twist and no bit
//! reversal. Its output, the *spectrum*, is the polynomial's value at each root of the modulus. Those points end in an order that depends on the back end, which
//! is harmless, because spectra are only multiplied point by point, and never leave the machine.
//!
//! The one operation is a vector of small polynomials times a [`Matrix`] of torus polynomials, for each vector of a
//! batch. It runs in three stages:
//!
//! 1. [`Batch::load`] converts one small polynomial, and does the passes that cross blocks of 64 points.
//! 2. [`Batch::multiply`] takes one block at a time. For each vector of the batch it finishes the transform,
//!    multiplies, and starts the inverse transform. A block of the matrix is thus read from memory once for all.
//! 3. [`Batch::add_to`] finishes the inverse transform of one column, and returns it to the torus.

mod batch;
mod cases;
mod layout;
mod matrix;
mod monomials;
mod passes;
mod plan;
#[cfg(not(target_family = "wasm"))]
mod points;
mod prefetch;
mod single;
mod workspace;

pub use batch::{Batch, Operand};
pub use cases::Cases;
pub use matrix::Matrix;
pub use monomials::Monomials;
pub use plan::{Fft, root};
pub use workspace::Workspace;
