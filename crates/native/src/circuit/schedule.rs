//! Runs a scheme's steps on threads: oldest first, bootstraps in batches, and each bit dropped after its last use.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex};

use fheather_base::machine::check_memory;
use fheather_core::{Code, Error, Result};

/// The most bits that are held at once when the steps are taken in order, and how far threads may run ahead of that.
const MAX_LIVE_BITS: usize = 1 << 16;
const WINDOW: usize = 1 << 15;

/// The most that an encrypted bit takes.
const BIT_BYTES: usize = 17_000;

/// A key of some scheme, and what it does to encrypted bits.
pub trait Scheme: Sync {
    type Bit: Send + Sync;
    type Op: Copy + Eq + Send + Sync;

    /// How many bootstraps of one kind gain from running together.
    const BATCH: usize;

    fn is_bootstrap(op: Self::Op) -> bool;

    /// The result for each list of operands.
    fn apply(&self, op: Self::Op, operands: &[Vec<Arc<Self::Bit>>]) -> Result<Vec<Self::Bit>>;

    fn decrypt(&self, bit: &Self::Bit) -> Result<bool>;
}

/// Steps, each with the earlier steps that it reads.
pub struct Plan<Op> {
    steps: Vec<(Op, Vec<usize>)>,
}

impl<Op> Default for Plan<Op> {
    fn default() -> Self {
        Self { steps: Vec::new() }
    }
}

impl<Op> Plan<Op> {
    pub fn push(&mut self, op: Op, operands: &[usize]) -> usize {
        self.steps.push((op, operands.to_vec()));
        self.steps.len() - 1
    }
}

/// The steps of a plan that its outputs need.
pub struct Schedule<S: Scheme> {
    steps: Vec<(S::Op, Vec<usize>)>,
    outputs: Vec<usize>,
    readers: Vec<Vec<usize>>,
    /// How often each step is read or output. A step with no use is not run.
    uses: Vec<usize>,
}

struct State<Bit> {
    bits: Vec<Option<Arc<Bit>>>,
    uses: Vec<usize>,
    missing: Vec<usize>,
    /// The free steps and the bootstraps whose operands are there.
    ready: [BTreeSet<usize>; 2],
    running: BTreeSet<usize>,
    failure: Option<Error>,
}

impl<S: Scheme> Schedule<S> {
    pub fn new(Plan { steps }: Plan<S::Op>, outputs: Vec<usize>) -> Result<Self> {
        let (mut readers, mut uses) = (vec![Vec::new(); steps.len()], vec![0; steps.len()]);
        let (mut live, mut widest) = (0, 0);
        let mut read = |step: usize, uses: &mut [usize], live: &mut usize| {
            *live += usize::from(uses[step] == 0);
            uses[step] += 1;
            widest = widest.max(*live);
            if *live > MAX_LIVE_BITS {
                let message = format!("the circuit holds over {MAX_LIVE_BITS} wires at once; split it");
                return Err(Error::new(Code::TooLarge, message));
            }
            Ok(())
        };
        outputs.iter().try_for_each(|output| read(*output, &mut uses, &mut live))?;
        for (step, (_, operands)) in steps.iter().enumerate().rev() {
            if uses[step] > 0 {
                live -= 1;
                operands.iter().try_for_each(|operand| read(*operand, &mut uses, &mut live))?;
                operands.iter().for_each(|operand| readers[*operand].push(step));
            }
        }
        check_memory("the circuit", (steps.len().min(widest + WINDOW) * BIT_BYTES) as u64)?;
        Ok(Self { steps, outputs, readers, uses })
    }

    fn needed(&self) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(|step| self.uses[*step] > 0)
    }

    fn is_bootstrap(&self, step: usize) -> bool {
        S::is_bootstrap(self.steps[step].0)
    }

    pub fn bootstraps(&self) -> usize {
        self.needed().filter(|step| self.is_bootstrap(*step)).count()
    }

    /// The decrypted outputs. `advance` is told of each batch of bootstraps.
    pub fn run(&self, scheme: &S, threads: NonZeroUsize, advance: impl Fn(usize) + Sync) -> Result<Vec<bool>> {
        let mut state = State {
            bits: vec![None; self.steps.len()],
            uses: self.uses.clone(),
            missing: self.steps.iter().map(|(_, operands)| operands.len()).collect(),
            ready: Default::default(),
            running: BTreeSet::new(),
            failure: None,
        };
        for step in self.needed().filter(|step| self.steps[*step].1.is_empty()) {
            state.ready[usize::from(self.is_bootstrap(step))].insert(step);
        }
        let (state, changed) = (Mutex::new(state), Condvar::new());
        let work = || self.work(scheme, threads, &state, &changed, &advance);
        std::thread::scope(|scope| {
            // The threads that do start take the work of any that the system refuses.
            (1..threads.get().min(self.bootstraps()))
                .take_while(|_| std::thread::Builder::new().spawn_scoped(scope, work).is_ok())
                .count();
            work();
        });
        let state = state.into_inner().expect("no thread panics");
        let output = |step: &usize| scheme.decrypt(state.bits[*step].as_ref().expect("outputs are kept"));
        state.failure.clone().map_or_else(|| self.outputs.iter().map(output).collect(), Err)
    }

    fn work(
        &self,
        scheme: &S,
        threads: NonZeroUsize,
        shared: &Mutex<State<S::Bit>>,
        changed: &Condvar,
        advance: &impl Fn(usize),
    ) {
        let mut state = shared.lock().expect("no thread panics");
        while state.failure.is_none() {
            let batch = self.take(&mut state, threads);
            let Some(first) = batch.first() else {
                if state.running.is_empty() {
                    return;
                }
                state = changed.wait(state).expect("no thread panics");
                continue;
            };
            let bit = |step: &usize| state.bits[*step].clone().expect("operands are kept until they are read");
            let operands: Vec<Vec<_>> =
                batch.iter().map(|step| self.steps[*step].1.iter().map(bit).collect()).collect();
            drop(state);
            // The other threads wait for this one, so even a panic must reach them.
            let results = catch_unwind(AssertUnwindSafe(|| scheme.apply(self.steps[*first].0, &operands)))
                .unwrap_or_else(|_| Err(Error::new(Code::Internal, "a gate failed; please report this")));
            if self.is_bootstrap(*first) {
                advance(batch.len());
            }
            state = shared.lock().expect("no thread panics");
            match results {
                Ok(bits) => batch.into_iter().zip(bits).for_each(|(step, bit)| self.finish(&mut state, step, bit)),
                Err(error) => state.failure = Some(error),
            }
            changed.notify_all();
        }
    }

    /// A free step if one is ready, since it may fill a batch; or else this thread's share of the bootstraps.
    fn take(&self, state: &mut State<S::Bit>, threads: NonZeroUsize) -> Vec<usize> {
        let oldest = state.ready.iter().chain([&state.running]).filter_map(BTreeSet::first).min();
        let window = ..oldest.map_or(0, |oldest| oldest + WINDOW);
        let [free, bootstraps] = &mut state.ready;
        let batch: Vec<usize> = match (free.range(window).next(), bootstraps.range(window).next()) {
            (Some(step), _) => vec![*step],
            (None, Some(first)) => {
                let alike = bootstraps.range(window).filter(|step| self.steps[**step].0 == self.steps[*first].0);
                alike.take(S::BATCH.min(bootstraps.len().div_ceil(threads.get()))).copied().collect()
            }
            (None, None) => Vec::new(),
        };
        for step in &batch {
            free.remove(step);
            bootstraps.remove(step);
        }
        state.running.extend(&batch);
        batch
    }

    fn finish(&self, state: &mut State<S::Bit>, step: usize, bit: S::Bit) {
        state.bits[step] = Some(Arc::new(bit));
        state.running.remove(&step);
        for operand in &self.steps[step].1 {
            state.uses[*operand] -= 1;
            if state.uses[*operand] == 0 {
                state.bits[*operand] = None;
            }
        }
        for reader in &self.readers[step] {
            state.missing[*reader] -= 1;
            if state.missing[*reader] == 0 {
                state.ready[usize::from(self.is_bootstrap(*reader))].insert(*reader);
            }
        }
    }
}
