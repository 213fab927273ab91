//! Seeded randomness and one real key, shared by the tests.

use std::sync::LazyLock;

use proptest::test_runner::{Config, RngSeed};

use crate::bootstrap::RotationKey;
use crate::keys::{Part, SecretKey, ServerKey, ServerKeyStream, ShortKey};
use crate::lattice::{Lwe, LweSecret};
use crate::math::sampling::{Masks, Seed};
use crate::math::torus::Torus;
use crate::params::sets::{self, BootstrapSet};
use crate::params::{RotationSet, noise};
use crate::simd::Backend;
use crate::types::Field;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn secret(seed: u8) -> Seed {
    Seed::from_bytes(&[seed; 32])
}

pub fn field(name: &str, ty: &str) -> Field {
    Field::new(name, ty.parse().unwrap()).unwrap()
}

pub fn backend() -> Backend {
    Backend::chosen().unwrap()
}

pub fn secret_key() -> SecretKey {
    SecretKey::from_seed(secret(1))
}

pub fn server_key() -> &'static ServerKey {
    static KEY: LazyLock<ServerKey> = LazyLock::new(|| {
        let stream = ServerKeyStream::new(backend(), &secret_key(), Part::ALL, &secret(2)).unwrap();
        ServerKey::from_bytes(&stream.flatten().collect::<Vec<u8>>()).unwrap()
    });
    &KEY
}

/// The parts that one evaluation may run on, with the parameters that they must turn out to have.
pub struct Suite {
    name: &'static str,
    parts: &'static [Part],
    pub digits: BootstrapSet,
    pub lwr: RotationSet,
    pub circuit: BootstrapSet,
    short_keys: [ShortKey; 2],
}

impl Suite {
    pub const SINGLE: Self = Self {
        name: "single steps",
        parts: &[Part::Compute, Part::Lwr, Part::Packing, Part::Circuit],
        digits: sets::SINGLE,
        lwr: sets::LWR_SINGLE,
        circuit: sets::CIRCUIT_SINGLE,
        short_keys: [ShortKey::Small, ShortKey::Circuit],
    };
    pub const PAIRS: Self = Self {
        name: "pairs",
        parts: &[Part::Compute, Part::Lwr, Part::Packing, Part::Circuit, Part::Pairs, Part::CircuitPairs],
        digits: sets::PAIRS,
        lwr: sets::LWR_PAIRS,
        circuit: sets::CIRCUIT_PAIRS,
        ..Self::SINGLE
    };
    pub const COMPACT: Self = Self {
        name: "expanded blocks",
        parts: &[Part::Packing, Part::Compact, Part::CompactCircuit],
        digits: sets::COMPACT,
        lwr: sets::LWR_COMPACT,
        circuit: sets::CIRCUIT_COMPACT,
        short_keys: [ShortKey::Block, ShortKey::CircuitBlock],
    };
    pub const FAST: Self = Self {
        name: "fresh blocks",
        parts: &[Part::Packing, Part::Compact, Part::CompactCircuit, Part::Fast, Part::FastLwr, Part::FastCircuit],
        digits: sets::FAST,
        lwr: sets::LWR_FAST,
        circuit: sets::CIRCUIT_FAST,
        ..Self::COMPACT
    };
    pub const ALL: &[Self] = &[Self::SINGLE, Self::PAIRS, Self::COMPACT, Self::FAST];

    /// The tests' key, with just these parts.
    pub fn key(&self) -> ServerKey {
        let key = server_key().only(self.parts);
        let found = [key.compute().rotation, key.lwr(), key.circuit().rotation].map(|key| *key.set());
        assert_eq!(found, [self.digits.rotation, self.lwr, self.circuit.rotation]);
        key
    }

    pub fn small_key(&self) -> LweSecret {
        secret_key().short_key(self.short_keys[0])
    }

    pub fn circuit_key(&self) -> LweSecret {
        secret_key().short_key(self.short_keys[1])
    }

    pub fn unit(&self) -> f64 {
        noise::unit(&self.digits, &self.lwr)
    }
}

impl std::fmt::Display for Suite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// The phase of `lwe` as a rotation reaches it, rounded down to a multiple of 2^`group_log` coefficients.
pub fn switched_phase(rotation: &RotationKey, key: &LweSecret, lwe: &Lwe<u32>, group_log: u32) -> u32 {
    let (powers, body) = rotation.switch_modulus(lwe, group_log);
    let step = rotation.set().step();
    let of_step = |(bits, powers): (&[i32], &[u32])| match bits {
        [1, 1] => powers[2],
        _ => bits.iter().position(|bit| *bit == 1).map_or(0, |case| powers[case]),
    };
    let power: u32 = key.bits().chunks(step.bits()).zip(powers.chunks(step.cases())).map(of_step).sum();
    // A rotation reads the coefficient that is minus its whole power.
    power.plus(body as u32).negated() << 20
}

/// Repeatable uniform words.
pub struct Random(Masks, u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Masks::new(&format!("test {seed}"), &[0; 32]), 0)
    }

    pub fn words<W: Torus>(&mut self, count: usize) -> Vec<W> {
        let mut words = vec![W::ZERO; count];
        self.1 += 1;
        self.0.fill(self.1, 0, &mut words);
        words
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.words::<u64>(1)[0] % bound as u64) as usize
    }

    /// A uniform mask, with exactly the given phase.
    pub fn encryption(&mut self, key: &LweSecret, phase: u32) -> Lwe<u32> {
        let mut words: Vec<u32> = self.words(key.bits().len());
        words.push(key.dot(&words).plus(phase));
        Lwe(words)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// Holds the mean square of `errors` to the model's `variance`: no more than sampling explains above it, and no
/// less than `floor` times it, so that the model is not needlessly loose either.
pub fn assert_variance(what: &str, errors: &[f64], variance: f64, floor: f64) {
    let measured = errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64;
    let slack = 4.0 * (2.0 / errors.len() as f64).sqrt();
    println!("{what}: measured 2^{:.2} over {}, model 2^{:.2}", measured.log2(), errors.len(), variance.log2());
    assert!(
        (floor * (1.0 - slack)..=1.0 + slack).contains(&(measured / variance)),
        "{what}: ratio {}",
        measured / variance
    );
}

/// So many independent samples give a variance to within 5%, 97 times in 100.
pub const CLOSE_SAMPLES: usize = 4096;

/// The probability that a normal variable lies more than `deviations` from its mean, by the midpoint rule.
pub fn normal_tail(deviations: f64) -> f64 {
    let density = |step: u32| (-(deviations + (f64::from(step) + 0.5) / 1000.0).powi(2) / 2.0).exp();
    (0..10_000).map(density).sum::<f64>() / 1000.0 * std::f64::consts::FRAC_2_PI.sqrt()
}

/// Holds independent `errors` to within 5% of the model's `variance`, which may be loose down to `floor`, and their
/// tails to those of a normal variable of that variance.
pub fn assert_tails(what: &str, errors: &[f64], variance: f64, floor: f64) {
    let count = errors.len() as f64;
    let moment = |power| errors.iter().map(|error| (error / variance.sqrt()).powi(power)).sum::<f64>() / count;
    let tails = [2.0, 3.0, 4.0, 5.0].map(|deviations| {
        let found = errors.iter().filter(|error| error.abs() > deviations * variance.sqrt()).count();
        (found as f64, count * normal_tail(deviations))
    });
    let (ratio, kurtosis) = (moment(2), moment(4) / moment(2).powi(2));
    let shown = tails.map(|(found, expected)| format!("{found} ({expected:.1})")).join(", ");
    println!(
        "{what}: {count} samples, {ratio:.3} of 2^{:.1}, kurtosis {kurtosis:.2}; past 2 to 5 deviations {shown}",
        variance.log2()
    );
    assert!(errors.len() >= CLOSE_SAMPLES && (floor - 0.05..=1.05).contains(&ratio), "{what}");
    assert!(tails.iter().all(|(found, expected)| *found <= expected + 4.0 * expected.sqrt() + 1.0), "{what}");
}
