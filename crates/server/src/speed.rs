//! How fast this process computes, relative to the core's time model.

use std::sync::Mutex;

use fheather_core::slowdown;

use crate::lock;

/// The weight of a job falls by the factor e with each further minute of estimated work.
const MEMORY_SECONDS: f64 = 60.0;

/// Weighted sums of the processor time that jobs took, and of their estimates. They start as one second of each, and
/// the estimates include this processor's [`slowdown`].
static SUMS: Mutex<(f64, f64)> = Mutex::new((1.0, 1.0));

/// Records a finished job.
pub fn learn(taken: f64, estimated: f64) {
    let estimated = slowdown() * estimated;
    let decay = (-estimated / MEMORY_SECONDS).exp();
    let mut sums = lock(&SUMS);
    *sums = (sums.0 * decay + taken, sums.1 * decay + estimated);
}

/// The processor time that this process is likely to take for work with the given estimate.
pub fn scale(estimated: f64) -> f64 {
    let (taken, expected) = *lock(&SUMS);
    slowdown() * estimated * taken / expected
}
