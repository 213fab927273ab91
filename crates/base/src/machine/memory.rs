//! Refuses a key that the machine cannot hold.

use sysinfo::System;

use crate::error::{Code, Error, Result};

/// Refuses `what` with [`Code::TooLarge`] if `bytes` pass the memory that is available, within the control group's
/// limit if there is one. A system that does not report its memory refuses only what it cannot address.
pub fn check_memory(what: &str, bytes: u64) -> Result<()> {
    let mut system = System::new();
    system.refresh_memory();
    let machine = if system.total_memory() == 0 { u64::MAX } else { system.available_memory() };
    // The group's own figure of free memory counts cached files as used.
    let group = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let available = machine.min(group).min(isize::MAX as u64);
    if bytes <= available {
        return Ok(());
    }
    let [needed, available] = [bytes, available].map(|bytes| bytes as f64 / 1e9);
    let cause = format!("{what} needs {needed:.2} GB of memory, and {available:.2} GB is available");
    Err(Error::new(Code::TooLarge, format!("{cause}; free some, or choose parameters with a smaller key")))
}
