//! What all of fheather's schemes share: errors, clear values, the container of stored files, seeds and samplers, and
//! the use of the machine's memory and threads, with the scheduler.
//!
//! Use `fheather-core`, which re-exports the items that are meant for applications. This crate serves the project's
//! other crates, which name its exact version, and all else in it may change in any release.

#![allow(missing_docs)]

// Layers, lowest first. Each imports only those above it.
pub mod error;

pub mod limits;

pub mod torus;

mod chacha;

pub mod types;

pub mod sampling;

pub mod container;

pub mod schedule;

#[cfg(feature = "machine")]
pub mod machine;

pub use container::{KeyId, Kind};
pub use error::{Code, Error, Result};
