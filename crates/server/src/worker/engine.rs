//! The pool of threads that compute. It shares them by weighted fair queueing: after each batch, a thread turns to the
//! evaluation that has been charged least. The charge for a batch is
//!
//! ```text
//! its duration × the price of the job's lane × the number of the tenant's running jobs in that lane
//! ```
//!
//! The expansion of a compact key is done in such batches too, so it is charged to the job that needs it.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use fheather_core::{Code, Error, Result};
use tokio::sync::oneshot;

use super::work::Work;
use crate::lock;
use crate::metrics::METRICS;

struct Task {
    work: Arc<Work>,
    /// The task's total charge. A new task starts level with the least charged one.
    served: Duration,
    done: oneshot::Sender<Result<()>>,
}

#[derive(Default)]
struct State {
    tasks: BTreeMap<u64, Task>,
    /// Counts new tasks and finished batches. An idle thread waits for it to change, since either may make more gates
    /// ready.
    events: u64,
    busy_threads: usize,
}

pub struct Engine {
    threads: NonZeroUsize,
    state: Mutex<State>,
    changed: Condvar,
}

/// Withdraws a task when dropped.
struct Ticket<'a>(&'a Engine, u64);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).tasks.remove(&self.1);
    }
}

impl Engine {
    /// Starts the threads, which end with the process.
    pub fn start(threads: NonZeroUsize) -> Result<Arc<Self>> {
        let engine = Arc::new(Self { threads, state: Mutex::default(), changed: Condvar::new() });
        for _ in 0..threads.get() {
            let engine = engine.clone();
            std::thread::Builder::new().name("engine".into()).spawn(move || engine.work()).map_err(|error| {
                Error::new(Code::InvalidValue, format!("cannot start {threads} threads: {error}; lower --threads"))
            })?;
        }
        Ok(engine)
    }

    pub fn threads(&self) -> NonZeroUsize {
        self.threads
    }

    /// Finishes an evaluation. Dropping the future stops it.
    pub async fn run(&self, work: Arc<Work>) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        let _ticket = {
            let mut state = lock(&self.state);
            let served = state.tasks.values().map(|task| task.served).min().unwrap_or_default();
            state.events += 1;
            let number = state.events;
            state.tasks.insert(number, Task { work, served, done });
            Ticket(self, number)
        };
        self.changed.notify_all();
        outcome.await.expect("a task is answered before it is dropped")
    }

    fn work(&self) {
        let mut state = lock(&self.state);
        loop {
            let events = state.events;
            let mut line: Vec<_> = state.tasks.iter().map(|(at, task)| (task.served, *at, task.work.clone())).collect();
            line.sort_by_key(|(served, number, _)| (*served, *number));
            let idle = self.threads.get() - state.busy_threads;
            state.busy_threads += 1;
            drop(state);

            let start = Instant::now();
            let step = line.iter().find_map(|(_, number, work)| {
                let others: Vec<_> = line.iter().filter(|(.., other)| work.shares_batches_with(other)).collect();
                let evaluations: Vec<_> = others.iter().map(|(.., other)| &other.evaluation).collect();
                // Each unrelated job can keep a thread busy, so this job's gates are split among the remaining threads
                // only.
                let idle = NonZeroUsize::new(idle.saturating_sub(line.len() - 1 - others.len()));
                let advance = || work.advance(idle.unwrap_or(NonZeroUsize::MIN), &evaluations);
                let outcome = catch_unwind(AssertUnwindSafe(advance))
                    .unwrap_or_else(|_| Err(Error::new(Code::Internal, "a batch panicked")));
                let numbers = [*number].into_iter().chain(others.iter().map(|(_, number, _)| *number));
                (outcome != Ok(false)).then(|| (numbers.collect::<Vec<_>>(), outcome.map(drop)))
            });
            drop(line);

            state = lock(&self.state);
            state.busy_threads -= 1;
            match step {
                Some((numbers, outcome)) => self.settle(&mut state, &numbers, start.elapsed(), &outcome),
                None => state = self.wait(state, events),
            }
        }
    }

    fn wait<'a>(&self, state: MutexGuard<'a, State>, events: u64) -> MutexGuard<'a, State> {
        self.changed.wait_while(state, |state| state.events == events).unwrap_or_else(PoisonError::into_inner)
    }

    /// Charges a batch to the first of the tasks in `numbers`, all of which may have had gates in it, and reports the
    /// outcome of those that have ended.
    fn settle(&self, state: &mut State, numbers: &[u64], time: Duration, outcome: &Result<()>) {
        if let Some(Work { owner, lane, .. }) = state.tasks.get(&numbers[0]).map(|task| &*task.work) {
            // A tenant's jobs in a lane split one share of the threads, so starting more jobs gains it nothing.
            let siblings = state.tasks.values().map(|task| &task.work);
            let siblings = siblings.filter(|work| (work.owner.tenant, work.lane) == (owner.tenant, *lane)).count();
            let charge = time * siblings as u32 * lane.price();
            state.tasks.entry(numbers[0]).and_modify(|task| task.served += charge);
        }
        for number in numbers {
            let is_over = |task: &Task| outcome.is_err() || task.work.evaluation.unfinished().is_none();
            if state.tasks.get(number).is_some_and(is_over)
                && let Some(task) = state.tasks.remove(number)
            {
                let _ = task.done.send(outcome.clone());
            }
        }
        METRICS.batches.inc();
        state.events += 1;
        self.changed.notify_all();
    }
}
