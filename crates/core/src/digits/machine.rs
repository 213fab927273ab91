//! Runs a circuit on ciphertexts, a batch at a time, on any number of threads.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::execute::{Execution, Output, execute};
use super::gate::Circuit;
use super::schedule::{Batch, Schedule, UNBATCHED};
use crate::bootstrap::BATCH;
use crate::cipher::Ciphertext;
use crate::keys::ServerKey;
use crate::math::fft::Workspace;
use crate::math::sampling::SEED_BYTES;

pub struct Machine {
    circuit: Circuit,
    inputs: Vec<Ciphertext>,
    seed: [u8; SEED_BYTES],
    shared: Mutex<Shared>,
    changed: Condvar,
}

struct Shared {
    schedule: Schedule<Output>,
    ciphertexts: BTreeMap<u32, Vec<u8>>,
    rotations_done: usize,
    busy_threads: usize,
    stopped: bool,
}

/// Stops the other threads when one leaves, whether it was told to, has nothing left to do, or has panicked.
struct StopOnExit<'a>(&'a Machine);

impl Drop for StopOnExit<'_> {
    fn drop(&mut self) {
        self.0.lock().stopped = true;
        self.0.changed.notify_all();
    }
}

impl Machine {
    pub fn new(circuit: Circuit, inputs: Vec<Ciphertext>, seed: [u8; SEED_BYTES]) -> Self {
        let schedule = Schedule::new(&circuit);
        let shared =
            Shared { schedule, ciphertexts: BTreeMap::new(), rotations_done: 0, busy_threads: 0, stopped: false };
        Self { circuit, inputs, seed, shared: Mutex::new(shared), changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Works until the circuit is finished or `progress`, which is told the rotations done, breaks. A later call
    /// carries on from there. The key must have the circuit's parts.
    pub fn run(&mut self, key: &ServerKey, threads: usize, progress: &(impl Fn(usize) -> ControlFlow<()> + Sync)) {
        self.lock().stopped = false;
        let work = || self.work(key, threads, progress);
        if threads == 1 {
            return work();
        }
        std::thread::scope(|scope| {
            for _ in 1..threads {
                // If the system has no thread to give, the others do its share.
                drop(std::thread::Builder::new().spawn_scoped(scope, work));
            }
            work();
        });
    }

    /// Does one batch as one of `idle` threads, and fills it up from `others`, which are under the same key. False if
    /// nothing was ready here.
    pub fn step(&self, key: &ServerKey, idle: usize, others: &[&Self]) -> bool {
        let Some(queue) = self.lock().schedule.next_queue() else { return false };
        let machines = || [self].into_iter().chain(others.iter().copied().filter(|_| queue != UNBATCHED));
        let ready: usize = machines().map(|machine| machine.lock().schedule.count(queue, idle)).sum();
        let (mut room, mut batches) = (ready.div_ceil(idle).min(BATCH), Vec::new());
        for machine in machines() {
            let batch = machine.lock().schedule.take(&machine.circuit, queue, room);
            room -= batch.gates.len();
            batches.push((machine, batch));
        }
        let shares: Vec<_> = batches.iter().map(|(machine, batch)| machine.share(batch)).collect();
        let mut outputs = execute(&shares, key, &mut Workspace::default()).into_iter();
        batches.iter().for_each(|(machine, batch)| drop(machine.finish(batch, &mut outputs)));
        true
    }

    /// The rotations done, while there is work left.
    pub fn unfinished(&self) -> Option<usize> {
        let shared = self.lock();
        (!shared.schedule.is_finished()).then_some(shared.rotations_done)
    }

    /// The result's payload, in pieces, once the circuit is finished.
    pub fn result(&self) -> Option<Vec<Vec<u8>>> {
        let shared = self.lock();
        shared.schedule.is_finished().then(|| shared.ciphertexts.values().cloned().collect())
    }

    fn work(&self, key: &ServerKey, threads: usize, progress: &impl Fn(usize) -> ControlFlow<()>) {
        let (_guard, mut workspace) = (StopOnExit(self), Workspace::default());
        while let Some(batch) = self.next_batch(threads) {
            let mut shared = self.finish(&batch, execute(&[self.share(&batch)], key, &mut workspace).into_iter());
            shared.busy_threads -= 1;
            self.changed.notify_all();
            // Under the lock, so that reports come in order.
            if progress(shared.rotations_done).is_break() {
                return;
            }
        }
    }

    fn next_batch(&self, threads: usize) -> Option<Batch<Output>> {
        let mut shared = self.lock();
        while !shared.stopped && !shared.schedule.is_finished() {
            let idle = threads - shared.busy_threads;
            if let Some(batch) = shared.schedule.next_batch(&self.circuit, idle) {
                shared.busy_threads += 1;
                return Some(batch);
            }
            shared = self.changed.wait(shared).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    fn share<'a>(&'a self, batch: &'a Batch<Output>) -> Execution<'a> {
        Execution { circuit: &self.circuit, inputs: &self.inputs, seed: &self.seed, batch }
    }

    /// Takes an output for each of the batch's gates.
    fn finish(&self, batch: &Batch<Output>, outputs: impl Iterator<Item = Output>) -> MutexGuard<'_, Shared> {
        let mut shared = self.lock();
        for (gate, mut output) in batch.gates.iter().zip(outputs) {
            if let Output::Packed(place, bytes) = &mut output {
                shared.ciphertexts.insert(*place, std::mem::take(bytes));
            }
            shared.schedule.finish(&self.circuit, *gate, output);
            shared.rotations_done += usize::from(self.circuit.gates[*gate as usize].is_rotation());
        }
        shared
    }
}
