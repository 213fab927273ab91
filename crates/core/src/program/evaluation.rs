//! A program bound to its inputs: what it costs, and running it.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use super::Program;
use super::integer::Chains;
use super::lower::lower;
use crate::cipher::{Ciphertext, Form, Mode};
use crate::circuit::{Circuit, Machine, Source};
use crate::container::KeyId;
use crate::error::{Result, error};
use crate::keys::{Part, ServerKey};
use crate::types::Field;

/// The work of an evaluation, known before it starts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Blind rotations, those of transciphering and of circuit bootstraps included.
    pub rotations: usize,
    /// The longest chain of rotations, which no number of threads shortens.
    pub depth: usize,
    /// The parts of the server key that it needs.
    pub parts: Vec<Part>,
}

impl Cost {
    fn of(circuit: &Circuit) -> Self {
        let widths = circuit.widths();
        Self { rotations: widths.iter().sum(), depth: widths.len(), parts: circuit.parts() }
    }
}

/// Where each of one ciphertext's fields lies.
pub(super) fn sources(input: u32, form: Form, fields: &[Field]) -> impl Iterator<Item = Source> {
    fields.iter().scan(0, move |next, field| {
        let start = std::mem::replace(next, *next + (field.ty().elements() * form.stride(field.ty().scalar())) as u32);
        Some(Source { input, form, start })
    })
}

impl Program {
    /// The cost on one thread, with all inputs in one upload of the given mode. For AES that is AES-128.
    pub fn cost(&self, mode: Mode) -> Result<Cost> {
        let sources: Vec<Source> = sources(0, Form::Upload(mode), &self.inputs).collect();
        Ok(Cost::of(&lower(self, &sources, &[], Chains::Long)?))
    }

    /// The circuit with the fewest rotations, unless its chains would leave so many threads idle that one with short
    /// chains ends sooner.
    pub(super) fn lower_for(
        &self,
        sources: &[Source],
        inputs: &[Ciphertext],
        threads: usize,
    ) -> Result<(Circuit, Cost)> {
        let priced = |chains| lower(self, sources, inputs, chains).map(|circuit| (Cost::of(&circuit), circuit));
        let steps = |cost: &Cost| cost.depth.max(cost.rotations.div_ceil(threads));
        let (mut cost, mut circuit) = priced(Chains::Long)?;
        if cost.depth > cost.rotations.div_ceil(threads)
            && let Ok(short) = priced(Chains::Short)
            && steps(&short.0) < steps(&cost)
        {
            (cost, circuit) = short;
        }
        Ok((circuit, cost))
    }

    /// Finds each of the program's inputs in exactly one of the ciphertexts.
    fn bind(&self, inputs: &[Ciphertext]) -> Result<Vec<Source>> {
        let mut found = HashMap::new();
        for (at, input) in (0..).zip(inputs) {
            for (field, source) in input.fields().iter().zip(sources(at, input.form(), input.fields())) {
                let fault = match self.inputs.iter().find(|wanted| wanted.name() == field.name()).map(Field::ty) {
                    None if input.form() == Form::Result => continue,
                    None => error!(InvalidValue, "the program has no such input; encrypt only its inputs"),
                    Some(ty) if ty != field.ty() => {
                        error!(
                            InvalidValue,
                            "the program takes {ty}, but the input holds {}; encrypt it as {ty}",
                            field.ty()
                        )
                    }
                    Some(_) if found.insert(field.name(), source).is_none() => continue,
                    Some(_) => error!(InvalidValue, "two inputs hold it; pass each field once"),
                };
                return Err(field.blame(fault));
            }
        }
        let source = |field: &Field| {
            let missing = || field.blame(error!(InvalidValue, "no input holds it; encrypt it as {}", field.ty()));
            found.get(field.name()).copied().ok_or_else(missing)
        };
        self.inputs.iter().map(source).collect()
    }
}

/// A program that has been checked against its inputs and lowered, and that needs only a server key to run.
pub struct Evaluation {
    key_id: KeyId,
    outputs: Vec<Field>,
    cost: Cost,
    threads: NonZeroUsize,
    machine: Machine,
}

impl Evaluation {
    /// The inputs are uploads or results under one key. Between them they hold each of the program's inputs once.
    /// A result may have other fields too.
    pub fn new(program: &Program, inputs: Vec<Ciphertext>, threads: NonZeroUsize) -> Result<Self> {
        for pair in inputs.windows(2) {
            pair[0].key_id().check("an input", pair[1].key_id())?;
        }
        let sources = program.bind(&inputs)?;
        let key_id = inputs[0].key_id();
        let (circuit, cost) = program.lower_for(&sources, &inputs, threads.get())?;
        Ok(Self { key_id, outputs: program.outputs.clone(), cost, threads, machine: Machine::new(circuit, inputs) })
    }

    /// The key that the inputs belong to.
    pub fn key_id(&self) -> KeyId {
        self.key_id
    }

    /// What running it takes.
    pub fn cost(&self) -> &Cost {
        &self.cost
    }

    fn check(&self, key: &ServerKey) -> Result<()> {
        key.key_id().check("the input", self.key_id)?;
        key.require(&self.cost.parts)
    }

    /// Does one batch on this thread, for a caller that shares its threads out itself. `idle` threads, this one among
    /// them, split what is ready. A batch that is not full is filled from `others`, which must be under the same key.
    /// False if nothing was ready: the evaluation is finished, or waits for a batch on another thread.
    pub fn advance(&self, key: &ServerKey, idle: NonZeroUsize, others: &[&Self]) -> Result<bool> {
        self.check(key)?;
        others.iter().try_for_each(|other| self.key_id.check("the other evaluation", other.key_id))?;
        let others: Vec<&Machine> = others.iter().map(|other| &other.machine).collect();
        Ok(self.machine.step(key, idle.get(), &others))
    }

    /// The rotations done so far, or `None` once the evaluation is finished.
    pub fn unfinished(&self) -> Option<usize> {
        self.machine.unfinished()
    }

    /// The encrypted result of a finished evaluation.
    pub fn result(&self) -> Result<Vec<u8>> {
        let stretches = self.machine.result().ok_or_else(|| error!(Aborted, "the evaluation was stopped"))?;
        let mut writer = Form::Result.writer(self.key_id, self.outputs.clone())?;
        stretches.iter().for_each(|stretch| writer.whole_payload().extend(stretch));
        Ok(writer.finish())
    }

    /// Computes the encrypted result. After each batch `progress` is told the rotations done and their total; it may
    /// stop the work, and should be quick, since the other threads wait for it.
    pub fn run(
        mut self,
        key: &ServerKey,
        progress: impl Fn(usize, usize) -> ControlFlow<()> + Sync,
    ) -> Result<Vec<u8>> {
        self.check(key)?;
        let threads = self.threads.get().min(self.cost.rotations.max(1));
        self.machine.run(key, threads, &|done| progress(done, self.cost.rotations));
        self.result()
    }
}

impl std::fmt::Debug for Evaluation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evaluation").field("key_id", &self.key_id).field("cost", &self.cost).finish_non_exhaustive()
    }
}
