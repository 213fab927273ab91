//! Decides which gates run next, and holds each output until its last use. It knows no cryptography and no threads.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::gate::{Circuit, Gate};
use crate::bootstrap::BATCH;

/// Gates may run ahead of the circuit's own order to fill batches, until the outputs of this many are held.
/// Memory is then what running in order needs, and some tens of megabytes, or hundreds where all are selectors.
const MAX_AHEAD: usize = 2048;

/// Past that, only gates this near to the oldest unfinished one may start.
const NEAR: u32 = 64;

/// The queue of the gates that are no rotations, and gain nothing from running together.
pub const UNBATCHED: usize = 0;

/// Gates of one kind, and the outputs that they read.
pub struct Batch<T> {
    pub gates: Vec<u32>,
    pub sources: HashMap<u32, Arc<T>>,
}

pub struct Schedule<T> {
    /// For each kind of batch, the gates whose sources are finished.
    ready: [BTreeSet<u32>; 4],
    states: Vec<State<T>>,
    /// The oldest unfinished gate.
    frontier: u32,
    /// Gates past the frontier whose outputs are held.
    ahead: usize,
}

struct State<T> {
    readers: Vec<u32>,
    unstarted_readers: u32,
    unfinished_sources: u32,
    finished: bool,
    output: Option<Arc<T>>,
}

/// The queue of a gate. Earlier queues go first when none has a whole batch, since they release more work.
fn queue(gate: &Gate) -> Option<usize> {
    match gate {
        Gate::Load { .. } => None,
        Gate::Emit { .. } | Gate::Table { .. } | Gate::Choose { .. } => Some(UNBATCHED),
        Gate::Transcipher { .. } | Gate::Draw { .. } => Some(1),
        Gate::Select { .. } => Some(2),
        Gate::Bootstrap { .. } | Gate::MultiValue { .. } | Gate::Thresholds { .. } | Gate::Tree { .. } => Some(3),
    }
}

fn held_sources(circuit: &Circuit, gate: u32) -> impl Iterator<Item = u32> {
    let sources = circuit.gates[gate as usize].sources();
    sources.into_iter().filter(|source| queue(&circuit.gates[*source as usize]).is_some())
}

impl<T> Schedule<T> {
    pub fn new(circuit: &Circuit) -> Self {
        let mut schedule = Self { ready: Default::default(), states: Vec::new(), frontier: 0, ahead: 0 };
        for (at, gate) in (0..).zip(&circuit.gates) {
            let mut unfinished_sources = 0;
            for source in held_sources(circuit, at) {
                let source = &mut schedule.states[source as usize];
                source.readers.push(at);
                source.unstarted_readers += 1;
                unfinished_sources += 1;
            }
            let finished = queue(gate).is_none();
            schedule.states.push(State {
                readers: Vec::new(),
                unstarted_readers: 0,
                unfinished_sources,
                finished,
                output: None,
            });
            schedule.release(circuit, at);
        }
        schedule.advance();
        schedule
    }

    pub fn is_finished(&self) -> bool {
        self.frontier as usize == self.states.len()
    }

    /// The gates of a kind that may start, oldest first.
    fn startable(&self, queue: usize) -> impl Iterator<Item = u32> {
        let end = if self.ahead > MAX_AHEAD { self.frontier + NEAR } else { u32::MAX };
        self.ready[queue].range(..end).copied()
    }

    /// How many gates of a kind may start, up to what `idle` threads can take.
    pub fn count(&self, queue: usize, idle: usize) -> usize {
        self.startable(queue).take(BATCH * idle).count()
    }

    /// The kind of gate that should run next. `None` until a running batch finishes.
    pub fn next_queue(&self) -> Option<usize> {
        let candidates = (0..self.ready.len()).filter_map(|queue| {
            let oldest = self.startable(queue).next()?;
            let whole = queue == UNBATCHED || self.count(queue, 1) == BATCH;
            Some((if whole { (false, oldest) } else { (true, queue as u32) }, queue))
        });
        candidates.min().map(|(_, queue)| queue)
    }

    /// The next batch for one of `idle` threads, which share what is ready.
    pub fn next_batch(&mut self, circuit: &Circuit, idle: usize) -> Option<Batch<T>> {
        let queue = self.next_queue()?;
        Some(self.take(circuit, queue, self.count(queue, idle).div_ceil(idle)))
    }

    /// Starts at most `count` gates of a kind.
    pub fn take(&mut self, circuit: &Circuit, queue: usize, count: usize) -> Batch<T> {
        let gates: Vec<u32> = self.startable(queue).take(count).collect();
        for gate in &gates {
            self.ready[queue].remove(gate);
        }
        let mut sources = HashMap::new();
        for source in gates.iter().flat_map(|gate| held_sources(circuit, *gate)) {
            let state = &mut self.states[source as usize];
            sources.insert(source, Arc::clone(state.output.as_ref().expect("a ready gate's sources are held")));
            state.unstarted_readers -= 1;
            if state.unstarted_readers == 0 {
                state.output = None;
                self.ahead -= usize::from(source >= self.frontier);
            }
        }
        Batch { gates, sources }
    }

    pub fn finish(&mut self, circuit: &Circuit, gate: u32, output: T) {
        let state = &mut self.states[gate as usize];
        state.finished = true;
        if state.unstarted_readers > 0 {
            state.output = Some(Arc::new(output));
            self.ahead += 1;
        }
        for reader in std::mem::take(&mut state.readers) {
            self.states[reader as usize].unfinished_sources -= 1;
            self.release(circuit, reader);
        }
        self.advance();
    }

    fn release(&mut self, circuit: &Circuit, gate: u32) {
        if let (0, Some(queue)) = (self.states[gate as usize].unfinished_sources, queue(&circuit.gates[gate as usize]))
        {
            self.ready[queue].insert(gate);
        }
    }

    fn advance(&mut self) {
        while let Some(state) = self.states.get(self.frontier as usize).filter(|state| state.finished) {
            self.ahead -= usize::from(state.output.is_some());
            self.frontier += 1;
        }
    }
}

#[cfg(test)]
impl Circuit {
    /// Schedules the circuit on one thread with no arithmetic. Gives the number of batches, and the most outputs held.
    pub fn rehearse(&self) -> (usize, usize) {
        let (mut schedule, token) = (Schedule::new(self), Arc::new(()));
        let (mut batches, mut peak) = (0, 0);
        while let Some(batch) = schedule.next_batch(self, 1) {
            batches += 1;
            batch.gates.iter().for_each(|gate| schedule.finish(self, *gate, Arc::clone(&token)));
            peak = peak.max(Arc::strong_count(&token) - 1);
        }
        assert!(schedule.is_finished() && Arc::strong_count(&token) == 1);
        (batches, peak)
    }
}
