//! Takes jobs from the queue and computes them.

mod attempt;
mod engine;
mod key_cache;
mod turns;

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use fheather_core::Result;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::engine::Engine;
use self::key_cache::KeyCache;
pub use self::turns::Lane;
use self::turns::{Candidate, Turns};
use super::Phase;
use super::jobs::{self, Board, Posting, State};
use super::names::JobName;
use super::storage::Storage;

/// A running job whose record has stood still for this long has lost its worker. Each process measures that on its
/// own clock, so clocks need not agree.
const LEASE: Duration = Duration::from_secs(10);

pub struct Worker {
    storage: Storage,
    board: Arc<Board>,
    engine: Arc<Engine>,
    cache: KeyCache,
    memory_bytes: usize,
    phase: watch::Receiver<Phase>,
    running: AtomicUsize,
}

impl Worker {
    pub fn new(
        storage: Storage,
        board: Arc<Board>,
        threads: NonZeroUsize,
        memory_bytes: usize,
        phase: watch::Receiver<Phase>,
    ) -> Result<Arc<Self>> {
        let (engine, cache) = (Engine::start(threads)?, KeyCache::new(memory_bytes));
        Ok(Arc::new(Self { storage, board, engine, cache, memory_bytes, phase, running: AtomicUsize::new(0) }))
    }

    /// Works until the process drains and the jobs in hand have ended or been handed back. A worker that `is_alone`
    /// need not wait for the leases of those before it.
    pub async fn run(self: Arc<Self>, is_alone: bool) {
        let mut turns = Turns::new(self.engine.threads().get(), self.memory_bytes);
        let (mut changes, mut phase) = (self.board.changes(), self.phase.clone());
        let (mut attempts, mut names) = (JoinSet::new(), HashMap::new());
        // The revision at which each job was last tried, so that a board that lags does not offer it again at once.
        let mut tried = HashMap::<JobName, (u64, Instant)>::new();
        loop {
            if *phase.borrow_and_update() == Phase::Serving {
                tried.retain(|_, (_, at)| at.elapsed() < Duration::from_secs(1));
                let (mut waiting, revisions) = self.waiting(&turns, &tried, is_alone);
                while let turn @ [_, ..] = turns.start(&mut waiting, jobs::now(), |key| self.cache.holds(key)) {
                    for job in turn {
                        let revision = revisions[&job.name];
                        tried.insert(job.name, (revision, Instant::now()));
                        names.insert(attempts.spawn(self.clone().attempt(job.clone(), revision)).id(), job.name);
                    }
                }
            } else if attempts.is_empty() {
                return;
            }
            self.running.store(attempts.len(), Ordering::Relaxed);
            tokio::select! {
                Some(ended) = attempts.join_next_with_id() => {
                    let id = ended.map_or_else(|panic| panic.id(), |(id, ())| id);
                    names.remove(&id).into_iter().for_each(|name| turns.end(name));
                }
                _ = changes.changed() => {}
                Ok(()) = phase.changed() => {}
                () = tokio::time::sleep(Duration::from_secs(1)) => {}
            }
        }
    }

    /// The jobs that this worker might start, and the revisions of their records.
    fn waiting(
        &self,
        turns: &Turns,
        tried: &HashMap<JobName, (u64, Instant)>,
        is_alone: bool,
    ) -> (Vec<Candidate>, HashMap<JobName, u64>) {
        let in_hand: HashSet<JobName> = turns.jobs().map(|job| job.name).collect();
        let offer = |(name, Posting { job, revision, seen }): (&JobName, &Posting)| {
            let is_free = match job.state {
                State::Queued => true,
                State::Running { .. } => is_alone || seen.elapsed() > LEASE,
                State::Done { .. } | State::Failed { .. } => false,
            };
            let is_new = !in_hand.contains(name) && tried.get(name).is_none_or(|(at, _)| at != revision);
            let key = job.key(*name).filter(|_| is_free && is_new)?;
            Some((Candidate { name: *name, key, job: job.clone() }, (*name, *revision)))
        };
        self.board.postings().iter().filter_map(offer).unzip()
    }
}
