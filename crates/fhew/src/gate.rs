//! The Boolean gates of the paper's table 1.
//!
//! A bit m is encrypted with the phase m·q/4. A gate adds its inputs, and bootstraps the sum to 1 if its phase lies in
//! a certain half of the circle:
//!
//! ```text
//! AND, majority:  a + b (+ c)  in [3q/8, 7q/8)
//! OR:             a + b        in [q/8, 5q/8)
//! XOR:            2·(a − b)    in [q/4, 3q/4)
//! ```

use std::fmt;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fheather_base::Result;
use fheather_base::sampling::{Masks, Seed};

use crate::accumulator::{self, Rotation};
use crate::arithmetic::Randomness;
use crate::ciphertext::Owner;
use crate::key_switch::SwitchKey;
use crate::{Accumulator, Ciphertext, SecretKey, Set, sampling};

pub(crate) const ROTATION_MASKS: &str = "fheather 1 fhew rotation";
pub(crate) const SWITCH_MASKS: &str = "fheather 1 fhew key switch";

/// A gate of two inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// True if both inputs are.
    And,
    /// True if at least one input is.
    Or,
    /// True unless both inputs are.
    Nand,
    /// True if neither input is.
    Nor,
    /// True if the inputs differ.
    Xor,
    /// True if the inputs are equal.
    Xnor,
}

/// Evaluates gates. It holds no secret.
///
/// A gate takes one bootstrap. Bootstraps are deterministic, so equal or opposite operands have the same noise, which
/// would add up faster than the failure rate allows. Such a gate is a copy or a constant, and takes no bootstrap.
pub struct GateKey {
    pub(crate) owner: Owner,
    pub(crate) accumulator: Accumulator,
    pub(crate) mask_seed: [u8; 32],
    pub(crate) rotation: Box<dyn Rotation>,
    pub(crate) switch: SwitchKey,
}

pub(crate) fn check_fit(set: Set, accumulator: Accumulator) -> Result<()> {
    let name = if accumulator == Accumulator::Ap { "AP" } else { "GINX" };
    fheather_base::machine::check_memory(&format!("the {name} key of {}", set.name), set.key_bytes(accumulator))
}

impl SecretKey {
    /// Makes the public key that evaluates gates, and tells `progress` the steps done and their total.
    ///
    /// Before any work, it refuses a key whose [`Set::key_bytes`] do not fit in the available memory.
    pub fn gate_key(
        &self,
        accumulator: Accumulator,
        threads: NonZeroUsize,
        progress: impl Fn(usize, usize) + Sync,
    ) -> Result<GateKey> {
        self.gate_key_from(&sampling::fresh_seed()?, accumulator, threads, progress)
    }

    pub(crate) fn gate_key_from(
        &self,
        seed: &Seed,
        accumulator: Accumulator,
        threads: NonZeroUsize,
        progress: impl Fn(usize, usize) + Sync,
    ) -> Result<GateKey> {
        let set = self.set();
        check_fit(set, accumulator)?;
        let mask_seed = seed.publish("fheather 1 fhew mask seed");
        let random = |label| Randomness { masks: Masks::new(label, &mask_seed), noise: seed.derive(label) };
        let done = Mutex::new(0);
        let step = || {
            if let Ok(mut done) = done.lock() {
                *done += 1;
                progress(*done, set.dimension + set.degree);
            }
        };
        let switch = SwitchKey::generate(self, &random(SWITCH_MASKS), threads, step);
        let mut rotation = accumulator::blank(set, accumulator);
        rotation.generate(self, &random(ROTATION_MASKS), threads, &step);
        Ok(GateKey { owner: self.owner, accumulator, mask_seed, rotation, switch })
    }
}

impl GateKey {
    /// The key's parameters.
    pub fn set(&self) -> Set {
        self.owner.set
    }

    /// How the key bootstraps.
    pub fn accumulator(&self) -> Accumulator {
        self.accumulator
    }

    /// Evaluates `gate`.
    pub fn gate(&self, gate: Gate, a: &Ciphertext, b: &Ciphertext) -> Result<Ciphertext> {
        [a, b].into_iter().try_for_each(|operand| self.owner.check(operand))?;
        let constant = |bit: bool| Ciphertext::combine(self.owner, &[], 2 * i32::from(bit));
        let equal = a == b;
        let opposite = *a == b.not();
        Ok(match gate {
            Gate::Nand => self.gate(Gate::And, a, b)?.not(),
            Gate::Nor => self.gate(Gate::Or, a, b)?.not(),
            Gate::Xnor => self.gate(Gate::Xor, a, b)?.not(),
            Gate::And | Gate::Or if equal => a.clone(),
            Gate::And | Gate::Or if opposite => constant(gate == Gate::Or),
            Gate::Xor if equal || opposite => constant(opposite),
            Gate::And => self.bootstrap(&[(1, a), (1, b)], 3),
            Gate::Or => self.bootstrap(&[(1, a), (1, b)], 1),
            // The phase is 0 or q/2, so [q/4, 3q/4) leaves twice the margin of the paper's [q/8, 5q/8).
            Gate::Xor => self.bootstrap(&[(2, a), (-2, b)], 2),
        })
    }

    /// The bit that at least two of the three hold.
    pub fn majority(&self, a: &Ciphertext, b: &Ciphertext, c: &Ciphertext) -> Result<Ciphertext> {
        [a, b, c].into_iter().try_for_each(|operand| self.owner.check(operand))?;
        for (first, second, third) in [(a, b, c), (b, c, a), (c, a, b)] {
            if first == second {
                return Ok(first.clone());
            }
            if *first == second.not() {
                return Ok(third.clone());
            }
        }
        Ok(self.bootstrap(&[(1, a), (1, b), (1, c)], 3))
    }

    /// How long the key switch of a gate takes: bootstraps `ciphertext`, and times that last step alone.
    /// It is for our benchmark, and no part of the interface.
    #[doc(hidden)]
    pub fn time_key_switch(&self, ciphertext: &Ciphertext) -> Result<Duration> {
        self.owner.check(ciphertext)?;
        let rotated = self.rotation.rotate(&ciphertext.words, 1);
        let start = Instant::now();
        black_box(self.switch.switch(black_box(&rotated[0])));
        Ok(start.elapsed())
    }

    /// Whether the weighted sum lies in the half of the circle that begins at `eighths` times q/8.
    fn bootstrap(&self, terms: &[(i32, &Ciphertext)], eighths: i32) -> Ciphertext {
        let sum = Ciphertext::combine(self.owner, terms, -eighths);
        Ciphertext { owner: self.owner, words: self.switch.switch(&self.rotation.rotate(&sum.words, 1)[0]) }
    }
}

impl fmt::Debug for GateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GateKey").field(&self.owner).field(&self.accumulator).finish()
    }
}
