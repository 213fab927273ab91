//! The WebAssembly face of `fheather-core`. It converts arguments and results, and decides nothing.
//!
//! Only the npm package calls it. That package frees every object made here, so its users never do.

#[cfg(not(feature = "evaluator"))]
mod aes;
mod boundary;
#[cfg(not(feature = "evaluator"))]
mod client;
#[cfg(feature = "evaluator")]
mod cost;
#[cfg(feature = "evaluator")]
mod local;
#[cfg(not(feature = "evaluator"))]
mod summary;
#[cfg(not(feature = "evaluator"))]
mod values;
