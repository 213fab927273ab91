//! Boolean circuits on the core's default parameters, where XOR needs no bootstrap.
//!
//! A bit b is encrypted with the phase b/2, so XOR is addition on the torus. An AND of x and y first bootstraps x to
//! the phase x/4, which all the ANDs that read x share. The sum x/4 + y/2 then takes four values, on which the function
//! xy/2 + x/4 is negacyclic. So a second bootstrap can evaluate it:
//!
//! ```text
//! xy/2 = Bootstrap(x/4 + y/2) − x/4
//! ```

use std::num::NonZeroUsize;
use std::sync::Arc;

use fheather_core::Result;
use fheather_core::toolbox::{BootstrapSet, Bootstrapper, Key, Lwe, Table};

use super::bristol::{Circuit, Gate};
use super::schedule::{Plan, Schedule, Scheme};

const SET: BootstrapSet = BootstrapSet::DEFAULT;
const QUARTER: u64 = 1 << 62;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Encrypt(bool),
    Xor,
    Not,
    /// A bootstrap from the phase b/2 to the phase b/4.
    Halve,
    /// NOT of a bit that has the phase b/4.
    Complement,
    And,
}

pub struct Tfhe {
    key: Key,
    bootstrapper: Bootstrapper,
}

impl Tfhe {
    pub fn generate() -> Result<Self> {
        let key = Key::generate(SET.shape())?;
        Ok(Self { bootstrapper: Bootstrapper::new(&key, &SET)?, key })
    }
}

fn combine(bits: &[Arc<Lwe>], factor: i32, constant: u64) -> Result<Lwe> {
    let mut sum = Lwe::clone(&bits[0]);
    sum.add_scaled(&bits[0], factor - 1)?;
    bits[1..].iter().try_for_each(|bit| sum.add_scaled(bit, 1))?;
    sum.add_constant(constant);
    Ok(sum)
}

impl Scheme for Tfhe {
    type Bit = Lwe;
    type Op = Op;

    const BOOTSTRAPS: &[Op] = &[Op::Halve, Op::And];
    const BATCH: NonZeroUsize = NonZeroUsize::new(8).unwrap();

    fn apply(&self, op: Op, operands: &[Vec<Arc<Lwe>>]) -> Result<Vec<Lwe>> {
        let each = |factor, constant| operands.iter().map(|bits| combine(bits, factor, constant)).collect();
        match op {
            Op::Encrypt(bit) => Ok(operands.iter().map(|_| self.key.encrypt(u64::from(bit) << 63)).collect()),
            Op::Xor => each(1, 0),
            Op::Not => each(1, 2 * QUARTER),
            Op::Complement => each(-1, QUARTER),
            Op::Halve => {
                let mut signs =
                    self.bootstrapper.functional(&each(1, 0)?, &Table::new(&[(QUARTER / 2).wrapping_neg()])?)?;
                signs.iter_mut().for_each(|sign| sign.add_constant(QUARTER / 2));
                Ok(signs)
            }
            Op::And => {
                let mut products = self.bootstrapper.functional(&each(1, 0)?, &Table::new(&[0, QUARTER])?)?;
                products.iter_mut().zip(operands).try_for_each(|(product, bits)| product.add_scaled(&bits[0], -1))?;
                Ok(products)
            }
        }
    }

    fn decrypt(&self, bit: &Lwe) -> Result<bool> {
        Ok(self.key.phase(bit)?.wrapping_add(QUARTER) >> 63 == 1)
    }
}

#[derive(Clone, Copy)]
struct Wire {
    half: usize,
    quarter: Option<usize>,
    /// A bound on the noise's standard deviation, in multiples of that of a bootstrap's output. The deviation of a sum
    /// is at most the sum of the deviations, however the terms are correlated.
    deviation: u32,
}

struct Planner<'a> {
    gates: &'a [Gate],
    plan: Plan<Op>,
    wires: Vec<Wire>,
}

impl Planner<'_> {
    /// The gate that `gate` negates, or else `gate` itself. A wire and its negation share one bootstrap to b/4.
    fn source(&self, gate: usize) -> usize {
        if let Gate::Not(source) = self.gates[gate] { source } else { gate }
    }

    fn quarter(&mut self, gate: usize) -> usize {
        if let Some(quarter) = self.wires[gate].quarter {
            return quarter;
        }
        let (op, operand) = match self.source(gate) {
            source if source == gate => (Op::Halve, self.wires[gate].half),
            source => (Op::Complement, self.quarter(source)),
        };
        *self.wires[gate].quarter.insert(self.plan.push(op, &[operand]))
    }

    fn xor(&mut self, a: usize, b: usize, most: u32) -> (usize, u32) {
        let is_too_noisy = self.wires[a].deviation + self.wires[b].deviation > most;
        for gate in [a, b] {
            // An operand that is left noisy would soon call for the next bootstrap.
            if is_too_noisy && self.wires[gate].deviation > most / 4 {
                let quarter = self.quarter(gate);
                (self.wires[gate].half, self.wires[gate].deviation) = (self.plan.push(Op::Xor, &[quarter; 2]), 2);
            }
        }
        let (a, b) = (self.wires[a], self.wires[b]);
        (self.plan.push(Op::Xor, &[a.half, b.half]), a.deviation + b.deviation)
    }
}

/// The largest deviation of y for which the bootstrap of x/4 + y/2 in an AND fails at most once in 2^128.
fn max_deviation() -> u32 {
    let is_safe = |deviation: &u32| SET.failure_log2(2, 1, f64::from(deviation + 1).powi(2) * SET.variance()) <= -128.0;
    (4..).take_while(is_safe).last().expect("the default set has room for sums")
}

pub fn schedule(circuit: &Circuit, inputs: &[bool]) -> Result<Schedule<Tfhe>> {
    let mut planner = Planner { gates: &circuit.gates, plan: Plan::default(), wires: Vec::new() };
    let most = max_deviation();
    let mut products = vec![0usize; circuit.gates.len()];
    for gate in &circuit.gates {
        if let Gate::And(a, b) = gate {
            [a, b].into_iter().for_each(|operand| products[planner.source(*operand)] += 1);
        }
    }
    for gate in &circuit.gates {
        let (half, deviation) = match *gate {
            Gate::Input(bit) => (planner.plan.push(Op::Encrypt(inputs[bit]), &[]), 1),
            Gate::Constant(bit) => (planner.plan.push(Op::Encrypt(bit), &[]), 1),
            Gate::Not(a) => (planner.plan.push(Op::Not, &[planner.wires[a].half]), planner.wires[a].deviation),
            Gate::Xor(a, b) => planner.xor(a, b, most),
            Gate::And(a, b) => {
                // Halve the operand that has been halved already, or else the one that more ANDs read.
                let worth =
                    |gate| (planner.wires[planner.source(gate)].quarter.is_some(), products[planner.source(gate)]);
                let (x, y) = if worth(a) >= worth(b) { (a, b) } else { (b, a) };
                let quarter = planner.quarter(x);
                (planner.plan.push(Op::And, &[quarter, planner.wires[y].half]), 2)
            }
        };
        planner.wires.push(Wire { half, quarter: None, deviation });
    }
    let outputs = circuit.outputs.iter().flatten().map(|gate| planner.wires[*gate].half).collect();
    Schedule::new(planner.plan, outputs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn circuit(inputs: usize, gates: impl IntoIterator<Item = Gate>, outputs: usize) -> Circuit {
        let gates: Vec<Gate> = (0..inputs).map(Gate::Input).chain(gates).collect();
        Circuit { inputs: vec![inputs], outputs: vec![(gates.len() - outputs..gates.len()).collect()], gates }
    }

    #[test]
    fn sums_are_free_until_their_noise_calls_for_a_bootstrap() {
        let parity = circuit(100, (0..99).map(|at| Gate::Xor(if at == 0 { 0 } else { 99 + at }, at + 1)), 1);
        assert_eq!(schedule(&parity, &[false; 100]).unwrap().bootstraps(), 0);

        // Noise grows as Fibonacci's numbers: unchecked, 200 steps would multiply it by 2^138.
        let fibonacci = circuit(2, (0..200).map(|at| Gate::Xor(at, at + 1)), 3);
        let planned = schedule(&fibonacci, &[true, false]).unwrap();
        assert!((10..50).contains(&planned.bootstraps()), "{}", planned.bootstraps());
        let outputs = planned.run(&Tfhe::generate().unwrap(), NonZeroUsize::MIN, |_| {}).unwrap();
        assert_eq!(outputs, (199..202).map(|at| at % 3 != 1).collect::<Vec<_>>());
    }

    #[test]
    fn ands_share_a_halved_operand_and_dead_gates_cost_nothing() {
        let gates = [Gate::And(1, 2), Gate::Not(0), Gate::And(1, 0), Gate::And(4, 2), Gate::And(0, 0)];
        assert_eq!(schedule(&circuit(3, gates, 1), &[false; 3]).unwrap().bootstraps(), 2);
        let gates = [Gate::Not(0), Gate::And(1, 0), Gate::And(3, 2), Gate::And(0, 0)];
        assert_eq!(schedule(&circuit(3, gates, 3), &[false; 3]).unwrap().bootstraps(), 4);
    }

    #[test]
    fn a_circuit_too_wide_to_hold_is_refused() {
        let error = schedule(&circuit(70_000, [], 70_000), &vec![false; 70_000]).err().unwrap();
        assert_eq!(error.code(), fheather_core::Code::TooLarge);
    }
}
