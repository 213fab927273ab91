//! Shares a schedule between threads: its own, with [`Runner::run`], or the caller's, with [`Runner::start_with`].

use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::order::{Batch, Schedule};

/// A schedule that several threads can work on.
pub struct Runner<T> {
    shared: Mutex<Shared<T>>,
    changed: Condvar,
}

struct Shared<T> {
    schedule: Schedule<T>,
    /// The threads of [`Runner::run`] that have no batch.
    idle_threads: usize,
    is_stopped: bool,
}

/// Stops the other threads when one leaves, whether it was told to, has nothing left to do, has failed or has panicked.
/// They might otherwise wait for ever for the outputs of its batch.
struct StopOnExit<'a, T>(&'a Runner<T>);

impl<T> Drop for StopOnExit<'_, T> {
    fn drop(&mut self) {
        self.0.lock().is_stopped = true;
        self.0.changed.notify_all();
    }
}

impl<T> Runner<T> {
    /// Takes over a schedule.
    pub fn new(schedule: Schedule<T>) -> Self {
        Self { shared: Mutex::new(Shared { schedule, idle_threads: 0, is_stopped: false }), changed: Condvar::new() }
    }

    /// Looks at the schedule, which no thread changes meanwhile.
    pub fn read<R>(&self, look: impl FnOnce(&Schedule<T>) -> R) -> R {
        look(&self.lock().schedule)
    }

    /// Works on `threads` threads, the caller's among them, until the schedule is finished. Nothing else may start
    /// batches of this schedule meanwhile.
    ///
    /// `execute` gives an output for each step of a batch, and has a scratch value for each thread. After each batch,
    /// `progress` is told [`Schedule::progress`]. If it breaks, the batches in hand are finished, and a later call
    /// carries on from there. An error or a panic in `execute` also stops all threads, and then reaches the caller; its
    /// batch is lost, so the schedule cannot be resumed.
    pub fn run<Scratch: Default, E: Send>(
        &self,
        threads: usize,
        execute: impl Fn(&Batch<T>, &mut Scratch) -> Result<Vec<T>, E> + Sync,
        progress: impl Fn(usize) -> ControlFlow<()> + Sync,
    ) -> Result<(), E>
    where
        T: Send + Sync,
    {
        {
            let mut shared = self.lock();
            shared.idle_threads = threads.max(1);
            shared.is_stopped = false;
        }
        let work = || {
            let _stop = StopOnExit(self);
            let mut scratch = Scratch::default();
            while let Some(batch) = self.wait_for_batch() {
                let outputs = execute(&batch, &mut scratch)?;
                let mut shared = self.lock();
                shared.schedule.finish(&batch, outputs.into_iter());
                shared.idle_threads += 1;
                self.changed.notify_all();
                // The lock is still held, so that the reports come in order.
                if progress(shared.schedule.progress()).is_break() {
                    break;
                }
            }
            Ok(())
        };
        if threads <= 1 {
            return work();
        }
        thread::scope(|scope| {
            // If the system refuses a thread, those that did start do its share.
            let others: Vec<_> =
                (1..threads).map_while(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
            let own = work();
            others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)))
                .fold(own, Result::and)
        })
    }

    /// Starts one batch for one of `idle` threads, and fills it up with steps of the same queue from `others`, which
    /// must have the same queues. `None` means that nothing is ready in this schedule.
    ///
    /// It gives this schedule's part of the batch, and then that of each of `others` in order, which may be empty.
    /// Steps that are not heavy gain nothing from a full batch, so for them only the first part is given. The caller
    /// must [`finish`](Self::finish) every part.
    pub fn start_with(&self, others: &[&Self], idle: usize) -> Option<Vec<Batch<T>>> {
        let index = self.read(Schedule::next_queue)?;
        let queue = self.read(|schedule| schedule.queue(index));
        let runners = || [self].into_iter().chain(others.iter().copied().filter(|_| queue.is_heavy));
        let ready: usize = runners().map(|runner| runner.lock().schedule.count(index, idle)).sum();
        let waiting: usize = runners().map(|runner| runner.lock().schedule.count_all(idle)).sum();
        let has_spare_thread = 2 * waiting <= idle;
        let mut room = ready.div_ceil(idle).min(queue.batch_size.get());
        let start = |runner: &Self| {
            let part = runner.lock().schedule.start(index, room);
            room -= part.steps.len();
            Batch { has_spare_thread, ..part }
        };
        Some(runners().map(start).collect())
    }

    /// Records the outputs of this schedule's part of a batch from [`Self::start_with`].
    pub fn finish(&self, batch: &Batch<T>, outputs: impl Iterator<Item = T>) {
        self.lock().schedule.finish(batch, outputs);
    }

    fn wait_for_batch(&self) -> Option<Batch<T>> {
        let mut shared = self.lock();
        while !shared.is_stopped && !shared.schedule.is_finished() {
            let idle = shared.idle_threads;
            if let Some(batch) = shared.schedule.next_batch(idle) {
                shared.idle_threads -= 1;
                return Some(batch);
            }
            shared = self.changed.wait(shared).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    /// A panic in `progress` poisons the lock, but leaves the schedule valid.
    fn lock(&self) -> MutexGuard<'_, Shared<T>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
