//! Arithmetic on the torus and on polynomials modulo X^N + 1, and sampling.

pub mod bits;
pub mod fft;
pub mod gadget;
pub mod polynomial;

pub use fheather_base::{sampling, torus};
