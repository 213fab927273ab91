//! Boolean circuits under FHEW's default set: one bootstrap for each AND and each XOR.

use std::num::NonZeroUsize;
use std::sync::Arc;

use fheather_core::Result;
use fheather_fhew::{Accumulator, Ciphertext, GateKey, SecretKey, Set};
use fheather_io::terminal;

use super::bristol::{Circuit, Gate};
use super::schedule::{Plan, Schedule, Scheme};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Encrypt(bool),
    Not,
    Xor,
    And,
}

pub struct Fhew {
    secret: SecretKey,
    key: GateKey,
}

impl Fhew {
    pub fn generate(accumulator: Accumulator, threads: NonZeroUsize) -> Result<Self> {
        let secret = SecretKey::generate(Set::DEFAULT)?;
        let key = secret.gate_key(accumulator, threads, terminal::steps("making keys"))?;
        Ok(Self { secret, key })
    }
}

impl Scheme for Fhew {
    type Bit = Ciphertext;
    type Op = Op;

    const BOOTSTRAPS: &[Op] = &[Op::Xor, Op::And];
    const BATCH: NonZeroUsize = NonZeroUsize::MIN;

    fn apply(&self, op: Op, operands: &[Vec<Arc<Ciphertext>>]) -> Result<Vec<Ciphertext>> {
        let apply = |bits: &Vec<Arc<Ciphertext>>| match op {
            Op::Encrypt(bit) => self.secret.encrypt(bit),
            Op::Not => Ok(bits[0].not()),
            Op::Xor => self.key.gate(fheather_fhew::Gate::Xor, &bits[0], &bits[1]),
            Op::And => self.key.gate(fheather_fhew::Gate::And, &bits[0], &bits[1]),
        };
        operands.iter().map(apply).collect()
    }

    fn decrypt(&self, bit: &Ciphertext) -> Result<bool> {
        self.secret.decrypt(bit)
    }
}

pub fn schedule(circuit: &Circuit, inputs: &[bool]) -> Result<Schedule<Fhew>> {
    let mut plan = Plan::default();
    for gate in &circuit.gates {
        match *gate {
            Gate::Input(bit) => plan.push(Op::Encrypt(inputs[bit]), &[]),
            Gate::Constant(bit) => plan.push(Op::Encrypt(bit), &[]),
            Gate::Not(a) => plan.push(Op::Not, &[a]),
            Gate::Xor(a, b) => plan.push(Op::Xor, &[a, b]),
            Gate::And(a, b) => plan.push(Op::And, &[a, b]),
        };
    }
    Schedule::new(plan, circuit.outputs.concat())
}
