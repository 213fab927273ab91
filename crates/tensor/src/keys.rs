//! Keys, ciphertexts, and the whole gate (algorithm 7).
//!
//! A gate takes the weighted sum of its inputs, switches it to the short key and to the modulus pq, and so has a phase
//! m. It computes encryptions of X^(m mod p) and Y^(m mod q) in two small rings, combines them by a tensor product, and
//! extracts each output from the result.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use fheather_base::machine::{check_memory, fill};
use fheather_base::sampling::Seed;
use fheather_base::{Code, Error, KeyId, Result};
use zeroize::Zeroizing;

use crate::circulant::{Clwe, RingSecret};
use crate::exponent::ExponentKey;
use crate::extraction::{ExtractionKey, SPECTRA, extract};
use crate::lwe::{Lwe, SwitchKey, switch_modulus};
use crate::ring::Ring;
use crate::sampling::{Randomness, ternary};
use crate::{Gate, Parameters, UNIT};

/// An encrypted bit. A gate's outputs are fit to be any gate's inputs.
#[derive(Clone, Debug)]
pub struct Ciphertext {
    key_id: KeyId,
    pub(crate) words: Lwe,
}

impl Ciphertext {
    fn under(&self, key_id: KeyId) -> Result<&Lwe> {
        if self.key_id != key_id {
            let message = format!("the bit belongs to key {}, not to key {key_id}; use bits of one key", self.key_id);
            return Err(Error::new(Code::WrongKey, message));
        }
        Ok(&self.words)
    }
}

/// Encrypts and decrypts bits, and makes gate keys. It is wiped on drop, and cannot be stored.
pub struct SecretKey {
    parameters: Parameters,
    key_id: KeyId,
    /// The LWE key of a gate's inputs and outputs, which has p coefficients.
    pub(crate) long: Zeroizing<Vec<i32>>,
    pub(crate) short: Zeroizing<Vec<i32>>,
    /// The ring keys of the two accumulators.
    pub(crate) rings: [Zeroizing<Vec<i32>>; 2],
}

/// Evaluates gates. It holds no secret.
pub struct GateKey {
    parameters: Parameters,
    key_id: KeyId,
    pub(crate) switch: SwitchKey,
    exponents: [ExponentKey; 2],
    extraction: ExtractionKey,
}

/// A callback that any thread can call after a step. It tells `progress` the steps done and their `total`.
fn counter(total: usize, progress: impl Fn(usize, usize) + Sync) -> impl Fn() + Sync {
    let done = Mutex::new(0);
    move || {
        // The lock keeps the reports in order.
        let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
        *done += 1;
        progress(*done, total);
    }
}

impl SecretKey {
    /// Draws a key from the system's generator.
    pub fn generate(parameters: Parameters) -> Result<Self> {
        Ok(Self::from_seed(parameters, &Seed::random()?))
    }

    pub(crate) fn from_seed(parameters: Parameters, seed: &Seed) -> Self {
        let key = |name: &str, len| ternary(&seed.derive(&format!("fheather tensor {name} key")), len);
        let Parameters { degrees: [p, q], short } = parameters;
        let key_id = KeyId::of(seed, "fheather tensor key id");
        Self { parameters, key_id, long: key("long", p), short: key("short", short), rings: [key("p", p), key("q", q)] }
    }

    /// Encrypts with fresh randomness.
    pub fn encrypt(&self, bit: bool) -> Result<Ciphertext> {
        let words = Lwe::encrypt(&self.long, UNIT * u64::from(bit), (&Randomness::new(&Seed::random()?), 0));
        Ok(Ciphertext { key_id: self.key_id, words })
    }

    /// The bit whose phase is nearer.
    pub fn decrypt(&self, bit: &Ciphertext) -> Result<bool> {
        Ok(bit.under(self.key_id)?.phase(&self.long) as i64 > (UNIT / 2) as i64)
    }

    /// Makes the key that evaluates gates, and tells `progress` the steps done and their total.
    ///
    /// Before any work, it refuses a key whose [`Parameters::key_bytes`] do not fit in the available memory.
    pub fn gate_key(&self, threads: NonZeroUsize, progress: impl Fn(usize, usize) + Sync) -> Result<GateKey> {
        self.gate_key_from(&Seed::random()?, threads, progress)
    }

    pub(crate) fn gate_key_from(
        &self,
        seed: &Seed,
        threads: NonZeroUsize,
        progress: impl Fn(usize, usize) + Sync,
    ) -> Result<GateKey> {
        // A spectrum in R_pq takes about as long as this many GSW ciphertexts.
        const SPECTRUM_STEPS: usize = 50;
        let Self { parameters, key_id, .. } = *self;
        check_memory("the gate key", parameters.key_bytes())?;
        let advance = counter(2 * parameters.short + SPECTRUM_STEPS * SPECTRA, progress);
        let randomness = |name: &str| Randomness::new(&seed.derive(&format!("fheather tensor {name} randomness")));
        let exponents = [(0, "p"), (1, "q")].map(|(side, name)| {
            let ring = Ring::new(parameters.degrees[side]);
            let key = RingSecret::new(&ring, self.rings[side].clone());
            ExponentKey::new(ring, &key, &self.short, &randomness(name), threads, &advance)
        });
        let rings = exponents.each_ref().map(|key| &key.ring);
        let keys = self.rings.each_ref().map(|key| &key[..]);
        let long = RingSecret::new(rings[0], self.long.clone());
        let advance = || (0..SPECTRUM_STEPS).for_each(|_| advance());
        let extraction = ExtractionKey::new(rings, keys, &long, &randomness("extraction"), threads, &advance);
        let switch = SwitchKey::new(&self.long, &self.short, &randomness("switch"));
        Ok(GateKey { parameters, key_id, switch, exponents, extraction })
    }
}

impl GateKey {
    /// The gate's outputs, from one bootstrap. Tells `progress` the steps done and their total.
    pub fn evaluate(
        &self,
        gate: &Gate,
        inputs: &[Ciphertext],
        threads: NonZeroUsize,
        progress: impl Fn(usize, usize) + Sync,
    ) -> Result<Vec<Ciphertext>> {
        if inputs.len() != gate.weights.len() {
            let message = format!("there are {} inputs; give the gate's {}", inputs.len(), gate.weights.len());
            return Err(Error::new(Code::InvalidValue, message));
        }
        let [p, q] = self.parameters.degrees;
        let mut sum = Lwe(vec![0; p + 1]);
        for (input, weight) in inputs.iter().zip(&gate.weights) {
            sum.add_scaled(input.under(self.key_id)?, (*weight).into());
        }
        let advance = counter(2 * self.parameters.short + 1, progress);
        let combined = self.combine(&self.accumulators(&self.exponent(&sum), threads, &advance), threads);
        advance();
        let output =
            |table: &u64| Ciphertext { key_id: self.key_id, words: extract(&combined, q, |sum| table >> sum & 1 == 1) };
        Ok(gate.tables.iter().map(output).collect())
    }

    /// Switches `sum` to the short key and to the modulus pq, and gives its mask and body.
    pub(crate) fn exponent(&self, sum: &Lwe) -> Vec<u64> {
        let modulus = self.parameters.degrees.iter().product::<usize>() as u64;
        self.switch.switch(sum).0.into_iter().map(|word| switch_modulus(word, modulus)).collect()
    }

    pub(crate) fn accumulators(&self, words: &[u64], threads: NonZeroUsize, advance: &(impl Fn() + Sync)) -> [Clwe; 2] {
        let mut accumulators: [Clwe; 2] = Default::default();
        fill(&mut accumulators, 1, threads, |side, out| out[0] = self.exponents[side].phase(words, advance));
        accumulators
    }

    pub(crate) fn combine(&self, accumulators: &[Clwe; 2], threads: NonZeroUsize) -> Clwe {
        self.extraction.combine(self.exponents.each_ref().map(|key| &key.ring), accumulators, threads)
    }
}
