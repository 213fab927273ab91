//! Fills the pieces of a slice on several threads.

use std::num::NonZeroUsize;
use std::sync::Mutex;

/// Calls `fill` once on each piece of `len` items, with its number.
pub fn fill<T: Send>(items: &mut [T], len: usize, threads: NonZeroUsize, fill: impl Fn(usize, &mut [T]) + Sync) {
    let others = threads.get().min(items.len() / len).saturating_sub(1);
    let pieces = Mutex::new(items.chunks_exact_mut(len).enumerate());
    let next = || pieces.lock().expect("taking a piece does not panic").next();
    let work = || std::iter::from_fn(next).for_each(|(number, piece)| fill(number, piece));
    std::thread::scope(|scope| {
        for _ in 0..others {
            // The share of a thread that the system refuses falls to the rest.
            if std::thread::Builder::new().spawn_scoped(scope, work).is_err() {
                break;
            }
        }
        work();
    });
}
