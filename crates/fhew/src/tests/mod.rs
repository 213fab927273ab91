//! Tests against plain Booleans, plain integers and the paper's formulas.

mod files;
mod fixtures;
mod gates;
mod noise;
mod ring;

use std::cell::Cell;
use std::num::NonZeroUsize;

use fheather_base::sampling::Seed;

use crate::{Accumulator, GateKey, SecretKey, Set};

const ACCUMULATORS: [Accumulator; 3] = [Accumulator::Ap, Accumulator::Ginx, Accumulator::ImprovedGinx];

/// The default's ring, with an LWE secret so short that AP keys are quick to make.
const SHORT: Set = Set { dimension: 24, ..Set::DEFAULT };

thread_local! {
    static SEEDS_DRAWN: Cell<Option<u64>> = const { Cell::new(None) };
}

/// From here on, this thread's keys and encryptions take their seeds from a fixed sequence.
fn fix_seeds() {
    SEEDS_DRAWN.set(Some(SEEDS_DRAWN.get().unwrap_or(0)));
}

pub fn next_fixed_seed() -> Option<Seed> {
    let drawn = SEEDS_DRAWN.get()?;
    SEEDS_DRAWN.set(Some(drawn + 1));
    Some(Seed::from_bytes(&[8; 32]).derive(&format!("test {drawn}")))
}

/// A fixed secret, since its weight moves the noise, and a gate key. It also fixes the seeds of later encryptions.
fn keys(set: Set, accumulator: Accumulator) -> (SecretKey, GateKey) {
    fix_seeds();
    let secret = SecretKey::from_seed(set, Seed::from_bytes(&[7; 32]));
    let key = secret.gate_key(accumulator, NonZeroUsize::new(2).unwrap(), |_, _| {}).unwrap();
    (secret, key)
}
