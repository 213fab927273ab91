//! The server: it keeps clients' server keys and encrypted values, and evaluates their programs as jobs.
//!
//! Layers, lowest first: `names`, `storage`; `keys`, `values` and `jobs`; `worker` and `http`, which know each other only through
//! the storage; `process`.
//!
//! It serves the `fheather` binary alone. It promises no Rust interface, and may change in any release.

mod expiry;
mod http;
mod jobs;
mod keys;
mod metrics;
mod names;
mod options;
mod process;
mod quota;
mod registry;
mod signals;
mod storage;
mod tokens;
mod values;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

use fheather_core::{Code, Error, Result};
#[doc(hidden)]
pub use options::{Serve, Work};
#[doc(hidden)]
pub use tokens::Token;

/// Where the process is in its life.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Serving,
    /// It finishes what it has in hand, and starts no new job.
    Draining,
    /// It hands back what is not finished.
    Stopping,
}

/// Every update leaves the data valid, so a panic in another request does not matter.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work that computes or waits for the disk, off the threads that move bytes.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|panic| Error::new(Code::Internal, panic.to_string()))?
}
