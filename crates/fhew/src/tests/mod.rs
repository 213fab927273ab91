//! Tests against plain Booleans, plain integers and the paper's formulas.

mod files;
mod fixtures;
mod gates;
mod noise;
mod ring;

use std::num::NonZeroUsize;

use fheather_base::sampling::Seed;

use crate::{Accumulator, GateKey, SecretKey, Set};

const ACCUMULATORS: [Accumulator; 3] = [Accumulator::Ap, Accumulator::Ginx, Accumulator::ImprovedGinx];

/// The default's ring, with an LWE secret so short that AP keys are quick to make.
const SHORT: Set = Set { dimension: 24, ..Set::DEFAULT };

/// A fixed secret, since its weight moves the noise, and a fresh gate key.
fn keys(set: Set, accumulator: Accumulator) -> (SecretKey, GateKey) {
    let secret = SecretKey::from_seed(set, Seed::from_bytes(&[7; 32]));
    let key = secret.gate_key(accumulator, NonZeroUsize::new(2).unwrap(), |_, _| {}).unwrap();
    (secret, key)
}
