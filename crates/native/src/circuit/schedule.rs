//! Turns a scheme's steps into a schedule: it drops the steps that no output needs, and refuses a circuit that would
//! hold too many bits at once.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use fheather_base::machine::check_memory;
use fheather_base::schedule::{self, Batch, Queue, Rules, Runner};
use fheather_core::{Code, Error, Result};

/// The most bits that may be held at once when the steps are taken in order.
const MAX_LIVE_BITS: usize = 1 << 16;

/// How many steps the threads may run ahead of the oldest unfinished one. Each may hold one more bit.
const WINDOW: u32 = 1 << 15;

/// The most bytes that an encrypted bit takes, under any scheme.
const BIT_BYTES: usize = 17_000;

/// A key of some scheme, and what it does to encrypted bits.
pub trait Scheme: Sync {
    type Bit: Send + Sync;
    type Op: Copy + Eq + Send + Sync + 'static;

    /// The operations that take a bootstrap. When none has a full batch ready, the earliest goes first.
    const BOOTSTRAPS: &[Self::Op];

    /// How many bootstraps of one operation gain from running together.
    const BATCH: NonZeroUsize;

    /// The result for each list of operands.
    fn apply(&self, op: Self::Op, operands: &[Vec<Arc<Self::Bit>>]) -> Result<Vec<Self::Bit>>;

    fn decrypt(&self, bit: &Self::Bit) -> Result<bool>;
}

/// Steps, each with the earlier steps that it reads.
pub struct Plan<Op> {
    steps: Vec<(Op, Vec<u32>)>,
}

impl<Op> Default for Plan<Op> {
    fn default() -> Self {
        Self { steps: Vec::new() }
    }
}

impl<Op> Plan<Op> {
    /// Adds a step, and gives its number. The limit on a circuit's gates keeps that within 32 bits.
    pub fn push(&mut self, op: Op, operands: &[usize]) -> usize {
        self.steps.push((op, operands.iter().map(|operand| *operand as u32).collect()));
        self.steps.len() - 1
    }

    /// Which steps the outputs depend on, and the most bits that are held at once when those are taken in order.
    ///
    /// It walks backwards, so a bit becomes live at its last use and ceases to be at the step that makes it.
    fn liveness(&self, outputs: &[usize]) -> (Vec<bool>, usize) {
        let mut is_needed = vec![false; self.steps.len()];
        let mark = |is_needed: &mut bool| usize::from(!std::mem::replace(is_needed, true));
        let mut live: usize = outputs.iter().map(|output| mark(&mut is_needed[*output])).sum();
        let mut widest = live;
        for (step, (_, operands)) in self.steps.iter().enumerate().rev() {
            if is_needed[step] {
                live -= 1;
                live += operands.iter().map(|operand| mark(&mut is_needed[*operand as usize])).sum::<usize>();
                widest = widest.max(live);
            }
        }
        (is_needed, widest)
    }
}

/// A plan that is within the limits, and is ready to run.
pub struct Schedule<S: Scheme> {
    plan: Plan<S::Op>,
    outputs: Vec<usize>,
    bootstraps: usize,
    runner: Runner<S::Bit>,
}

impl<S: Scheme> Schedule<S> {
    pub fn new(plan: Plan<S::Op>, outputs: Vec<usize>) -> Result<Self> {
        let (is_needed, widest) = plan.liveness(&outputs);
        if widest > MAX_LIVE_BITS {
            let message = format!("the circuit holds over {MAX_LIVE_BITS} wires at once; split it");
            return Err(Error::new(Code::TooLarge, message));
        }
        check_memory("the circuit", (plan.steps.len().min(widest + WINDOW as usize) * BIT_BYTES) as u64)?;

        // Queue 0 has the operations that take no bootstrap, one to a batch. Each of the others has a queue of its own.
        let mut queues = vec![Queue { batch_size: NonZeroUsize::MIN, is_heavy: false }];
        queues.extend(S::BOOTSTRAPS.iter().map(|_| Queue { batch_size: S::BATCH, is_heavy: true }));
        let queue = |op: &S::Op| S::BOOTSTRAPS.iter().position(|other| other == op).map_or(0, |index| index + 1);
        let steps = || {
            plan.steps
                .iter()
                .zip(&is_needed)
                .map(|((op, operands), is_needed)| (is_needed.then(|| queue(op)), operands))
        };
        let bootstraps = steps().filter(|(queue, _)| matches!(queue, Some(1..))).count();
        let rules = Rules { queues, window: WINDOW, max_held_ahead: None };
        let mut schedule = schedule::Schedule::new(rules, steps().map(|(queue, operands)| (queue, operands.clone())));
        outputs.iter().for_each(|output| schedule.keep(*output as u32));
        Ok(Self { plan, outputs, bootstraps, runner: Runner::new(schedule) })
    }

    pub fn bootstraps(&self) -> usize {
        self.bootstraps
    }

    /// Runs the steps and decrypts the outputs. After each batch, `progress` is told the number of bootstraps done.
    pub fn run(self, scheme: &S, threads: NonZeroUsize, progress: impl Fn(usize) + Sync) -> Result<Vec<bool>> {
        let report = |done| {
            progress(done);
            ControlFlow::Continue(())
        };
        self.runner.run(threads.get().min(self.bootstraps), |batch, (): &mut ()| self.apply(scheme, batch), report)?;
        self.runner.read(|schedule| {
            let decrypt = |step: &usize| scheme.decrypt(schedule.output(*step as u32).expect("outputs are kept"));
            self.outputs.iter().map(decrypt).collect()
        })
    }

    fn apply(&self, scheme: &S, batch: &Batch<S::Bit>) -> Result<Vec<S::Bit>> {
        let step = |number: &u32| &self.plan.steps[*number as usize];
        let bits = |number| step(number).1.iter().map(|operand| batch.sources[operand].clone()).collect();
        let operands: Vec<Vec<_>> = batch.steps.iter().map(bits).collect();
        catch_unwind(AssertUnwindSafe(|| scheme.apply(step(&batch.steps[0]).0, &operands)))
            .unwrap_or_else(|_| Err(Error::new(Code::Internal, "a gate failed; please report this")))
    }
}
