//! Work in numbered units, which any threads may take in any order, and which may be left and resumed.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub struct Units {
    count: usize,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// The units that nobody has taken, last first.
    waiting: Vec<usize>,
    done: usize,
}

/// A unit in hand. If its work panics, it goes back to wait, so that no other thread waits for it for ever.
struct Taken<'a>(&'a Units, Option<usize>);

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        match self.1 {
            Some(unfinished) => state.waiting.push(unfinished),
            None => state.done += 1,
        }
        self.0.changed.notify_all();
    }
}

impl Units {
    pub fn new(count: usize) -> Self {
        Self {
            count,
            state: Mutex::new(State { waiting: (0..count).rev().collect(), done: 0 }),
            changed: Condvar::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `work` on one unit. False if every unit is done or in another thread's hands.
    pub fn advance(&self, work: impl FnOnce(usize)) -> bool {
        let Some(unit) = self.lock().waiting.pop() else { return false };
        let mut taken = Taken(self, Some(unit));
        work(unit);
        taken.1 = None;
        true
    }

    /// Blocks until a unit can be taken, or all are done.
    pub fn wait(&self) {
        drop(self.changed.wait_while(self.lock(), |state| state.waiting.is_empty() && state.done < self.count));
    }

    pub fn is_finished(&self) -> bool {
        self.lock().done == self.count
    }

    /// The share that is done, from 0 to 1.
    pub fn share_done(&self) -> f64 {
        self.lock().done as f64 / self.count as f64
    }
}
