//! Runs a graph of steps in batches, on any number of threads. It knows no cryptography.
//!
//! The steps are numbered so that each reads only earlier ones, and each belongs to a queue of steps that can run
//! together. A step is *ready* once all that it reads is finished, and the *frontier* is the oldest unfinished step.
//! [`Schedule`] chooses the next batch, and drops each output after its last use. [`Runner`] shares a schedule between
//! threads.

mod order;
mod rules;
mod runner;
#[cfg(test)]
mod tests;

pub use order::{Batch, Schedule};
pub use rules::{Queue, Rules};
pub use runner::Runner;
