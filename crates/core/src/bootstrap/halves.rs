//! Two threads on one rotation. Each computes half of the points of every spectrum, and so reads half of the key.
//!
//! They swap their halves of the product once in each step, and both keep the whole accumulator. Either can therefore
//! go on alone from any step, with the same result. One that is kept waiting does so, which makes a busy machine cost
//! one short wait, and not one for each step.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// Long enough for a thread to start, and a small part of a rotation's time.
const PATIENCE: Duration = Duration::from_millis(1);

/// What one thread has sent. It has cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Outbox {
    steps_sent: AtomicUsize,
    has_left: AtomicBool,
    /// For even steps and for odd ones. A thread is never more than one step ahead of the other's reading.
    halves: [Mutex<Vec<f64>>; 2],
}

/// One thread's end of the exchange. Dropping it tells the other thread not to wait.
pub struct Link<'a> {
    /// Which half this thread computes: 0 or 1.
    pub half: usize,
    outboxes: &'a [Outbox; 2],
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        self.outboxes[self.half].has_left.store(true, Ordering::Release);
    }
}

impl Link<'_> {
    /// Sends `own`, and fills `other` with what the other thread sent for the same step. False if that did not come.
    pub fn swap(&self, step: usize, own: [&[f64]; 2], other: [&mut [f64]; 2]) -> bool {
        let [outbox, inbox] = [self.half, 1 - self.half].map(|half| &self.outboxes[half]);
        {
            let mut sent = outbox.halves[step % 2].lock().unwrap_or_else(PoisonError::into_inner);
            sent.clear();
            own.into_iter().for_each(|column| sent.extend_from_slice(column));
        }
        outbox.steps_sent.store(step + 1, Ordering::Release);

        let start = Instant::now();
        loop {
            let has_left = inbox.has_left.load(Ordering::Acquire);
            if inbox.steps_sent.load(Ordering::Acquire) > step {
                break;
            }
            if has_left || start.elapsed() > PATIENCE {
                return false;
            }
            std::hint::spin_loop();
        }
        let received = inbox.halves[step % 2].lock().unwrap_or_else(PoisonError::into_inner);
        for (column, source) in other.into_iter().zip(received.chunks_exact(own[0].len())) {
            column.copy_from_slice(source);
        }
        true
    }
}

/// Runs `first` on this thread and `second` on a new one, and gives what `first` gave. If the system refuses a thread,
/// `first` finds that the other has left.
pub fn in_halves(first: impl FnOnce(Link<'_>) -> usize, second: impl FnOnce(Link<'_>) -> usize + Send) -> usize {
    let outboxes = &Default::default();
    let [own, other] = [0, 1].map(|half| Link { half, outboxes });
    thread::scope(|scope| {
        let _ = thread::Builder::new().spawn_scoped(scope, || second(other));
        first(own)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn swap(link: &Link<'_>, step: usize, value: f64) -> Option<[f64; 2]> {
        let (mut a, mut b) = ([0.0], [0.0]);
        link.swap(step, [&[value], &[-value]], [&mut a, &mut b]).then_some([a[0], b[0]])
    }

    #[test]
    fn a_thread_gets_what_was_sent_for_its_step_and_stops_waiting_for_a_late_one() {
        let outboxes = &Default::default();
        let [first, second] = [0, 1].map(|half| Link { half, outboxes });
        assert_eq!(swap(&first, 0, 1.0), None);
        assert_eq!(swap(&second, 0, 2.0), Some([1.0, -1.0]));
        drop(first);
        assert_eq!(swap(&second, 1, 3.0), None);
    }
}
