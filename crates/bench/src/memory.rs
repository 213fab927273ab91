//! The memory that this process holds.

use std::thread;
use std::time::Duration;

use fheather_core::{Code, Error, Result};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(5);

/// The bytes that are resident now.
pub fn resident_bytes() -> Result<usize> {
    let stats = memory_stats::memory_stats().map(|stats| stats.physical_mem);
    stats.ok_or_else(|| {
        Error::new(Code::UnsupportedRuntime, "this system does not report memory; name the other benchmarks")
    })
}

/// Does `work`, and gives the most bytes seen resident meanwhile. The system's own peak would be that of preparing the key.
pub fn peak_during<T>(work: impl FnOnce() -> Result<T>) -> Result<(usize, T)> {
    let (working, finished) = std::sync::mpsc::channel::<()>();
    thread::scope(|scope| {
        let watcher = scope.spawn(move || {
            let mut peak = resident_bytes()?;
            while finished.recv_timeout(SAMPLE_INTERVAL) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                peak = peak.max(resident_bytes()?);
            }
            Ok::<_, Error>(peak)
        });
        let outcome = work();
        drop(working);
        let peak = watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok((peak, outcome?))
    })
}
