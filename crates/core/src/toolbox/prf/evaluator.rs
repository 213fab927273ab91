//! The LWR paper's functions under encryption.

use std::ops::Range;

use super::{Prf, PrfCiphertext, PrfKind};
use crate::bootstrap::{Rotation, RotationKey};
use crate::error::{Result, error};
use crate::lattice::{self, Glwe};
use crate::math::fft::Workspace;
use crate::math::sampling::Masks;
use crate::math::torus::Torus;
use crate::params::BATCH;
use crate::params::noise;
use crate::toolbox::ciphertext::Tag;
use crate::toolbox::circuit::MAX_FAILURE_LOG2;
use crate::toolbox::{Key, KeySwitch, Lwe};

type Words = lattice::Lwe<u64>;

/// Evaluates a [`Prf`], whose example uses one, from an encryption of its key. It holds no secret.
///
/// A value v comes out as the phase v/p under the key of the set's `shape`. [`PrfKind::DepthThree`] is the exception:
/// its result is a sum that includes the vector a itself, and so is under the function's own key.
pub struct PrfEvaluator {
    prf: Prf,
    rotation: RotationKey,
    /// The key that rotations come out under.
    tag: Tag,
    /// The switch back to the function's key, which comes between two rotations.
    switch: Option<KeySwitch>,
    output: Tag,
    bytes: usize,
    variance: f64,
}

impl PrfEvaluator {
    /// Encrypts the function's `secret` under `key`. Refuses a set whose noise would spoil over one value in 2^40.
    pub fn new(prf: &Prf, secret: &Key, key: &Key) -> Result<Self> {
        let Prf { set, kind } = *prf;
        prf.check_secret(secret)?;
        if key.shape != set.shape {
            return Err(error!(InvalidValue, "the key does not fit the set; generate it from the set's shape"));
        }
        let switch = match (kind, set.key_switch) {
            (PrfKind::Floor | PrfKind::Nearest | PrfKind::Padded(_), _) => None,
            (_, Some(decomposition)) => Some(KeySwitch::by_rows(key, secret, decomposition)?),
            (_, None) => return Err(error!(InvalidValue, "{kind:?} switches keys; use a set that has a key_switch")),
        };
        let (variance, failure) = predict(prf, switch.as_ref().map_or(0.0, KeySwitch::variance));
        if failure > MAX_FAILURE_LOG2 {
            return Err(error!(
                InvalidValue,
                "this set is too noisy for {kind:?} with {} bits; use fewer bits or finer decompositions", set.bits
            ));
        }
        let (rotation, bytes) = key.rotation_key(secret, set.rotation)?;
        let bytes = bytes + switch.as_ref().map_or(0, KeySwitch::key_bytes);
        let output = if kind == PrfKind::DepthThree { secret.tag } else { key.tag };
        Ok(Self { prf: *prf, rotation, tag: key.tag, switch, output, bytes, variance })
    }

    /// An encryption of [`Prf::value`] at `input`, for each slot.
    pub fn evaluate(&self, input: &[u8], slots: Range<u32>) -> Result<Vec<Lwe>> {
        self.slots(&self.prf.input_hash(input), slots.start, slots.len())
    }

    /// An encryption of each value that [`Prf::encrypt`] hid (section 7).
    pub fn transcipher(&self, ciphertext: &PrfCiphertext) -> Result<Vec<Lwe>> {
        self.prf.check_message(&ciphertext.values)?;
        let mut outputs = self.slots(&self.prf.pad_hash(&ciphertext.nonce), 0, ciphertext.values.len())?;
        for (output, value) in outputs.iter_mut().zip(&ciphertext.values) {
            output.words.0.iter_mut().for_each(|word| *word = word.negated());
            output.words.add_constant(self.step().wrapping_mul((*value).into()));
        }
        Ok(outputs)
    }

    /// The predicted variance of an output.
    pub fn variance(&self) -> f64 {
        self.variance
    }

    /// The size of the keys with a seed for their masks, as in the paper's tables.
    pub fn key_bytes(&self) -> usize {
        self.bytes
    }

    /// The phase 1/p: the paper's Δ, and the scale of equation 6, which prints q/2N.
    fn step(&self) -> u64 {
        1 << (64 - self.prf.set.bits)
    }

    fn slots(&self, hash: &Masks, first: u32, count: usize) -> Result<Vec<Lwe>> {
        let too_many = |_| error!(TooLarge, "{count} values would not fit in memory; ask for fewer at once");
        self.prf.set.shape.check_rows(count).map_err(too_many)?;
        let mut outputs = Vec::with_capacity(count);
        for start in (0..count).step_by(BATCH) {
            let vector = |at| self.prf.vector(hash, u64::from(first) + at as u64);
            outputs.extend(self.at(&(start..count.min(start + BATCH)).map(vector).collect::<Vec<_>>())?);
        }
        Ok(outputs)
    }

    /// The function at each vector a, by way of the ciphertext (−a, 0), whose phase is ⟨a, s⟩ / 2N.
    pub(super) fn at(&self, vectors: &[Vec<u32>]) -> Result<Vec<Lwe>> {
        let word = |entry: &u32| (u64::from(*entry) << (64 - self.prf.modulus_bits())).negated();
        let inputs = vectors.iter().map(|vector| lattice::Lwe(vector.iter().map(word).chain([0]).collect())).collect();
        let outputs = match &self.switch {
            None => self.depth_one(inputs),
            Some(switch) if self.prf.kind == PrfKind::DepthTwo => self.depth_two(inputs, switch)?,
            Some(switch) => self.depth_three(inputs, switch)?,
        };
        Ok(outputs.into_iter().map(|words| Lwe { tag: self.output, words }).collect())
    }

    /// Section 5: one rotation. Without padding the function is negacyclic as it is. With padding it becomes so once
    /// its values are centred on zero.
    fn depth_one(&self, inputs: Vec<Words>) -> Vec<Words> {
        let centre = match self.prf.kind {
            PrfKind::Padded(padding) => (1 << (63 - padding)) - self.step() / 2,
            _ => 0,
        };
        let entry = |at| self.step().wrapping_mul(self.prf.round(at as u32).into()).minus(centre);
        let mut outputs = self.rotate(&inputs, entry);
        add_constant(&mut outputs, centre);
        outputs
    }

    /// Section 3: two rotations. The first, f_C, moves each value to the middle of a half step, so that no two values
    /// differ by 1/2 and the second can apply any table.
    fn depth_two(&self, mut inputs: Vec<Words>, switch: &KeySwitch) -> Result<Vec<Words>> {
        let step = self.step();
        let p = 1 << self.prf.set.bits;
        let half_step = self.prf.set.shape.0.degree as u64 / p;
        add_constant(&mut inputs, step / 2);
        let compressed = self.boot(&inputs, switch, |at| step / 4 * (at / (2 * half_step) * 2 + 1))?;
        // This is f_eval. The upper values lie in the last quarter of the torus, in reverse order, so by negacyclicity
        // the table's second quarter holds their negations.
        let value = |place| if place < p / 2 { place } else { place + 1 + p / 2 };
        Ok(self.rotate(&compressed, |at| step.wrapping_mul(value(at / half_step))))
    }

    /// Appendix C, with β = Δ/16: three rotations isolate the phase modulo Δ, which is then subtracted.
    fn depth_three(&self, mut sums: Vec<Words>, switch: &KeySwitch) -> Result<Vec<Words>> {
        const QUARTER: u64 = 1 << 62;
        let step = self.step();
        let bits = self.prf.set.bits;
        let degree = self.prf.set.shape.0.degree as u64;
        // Reduces each word modulo Δ, and reads it modulo Δ · 2^lift.
        let reduce = |inputs: &[Words], lift: u32| -> Vec<Words> {
            inputs.iter().map(|input| lattice::Lwe(input.0.iter().map(|word| word << bits >> lift).collect())).collect()
        };
        // Lines 1 to 3: f_2 clears the second bit below Δ, which makes room for noise.
        let nudges =
            self.boot(&reduce(&sums, 0), switch, |at| if at < degree / 2 { (step / 4).negated() } else { 0 })?;
        subtract(&mut sums, &nudges);
        add_constant(&mut sums, (step / 16).minus(step / 4));
        // Lines 4 to 7, which work modulo 2Δ: f_0 clears the top bit, which is arbitrary after the lift.
        let mut rests = reduce(&sums, 1);
        let tops = self.boot(&rests, switch, |_| QUARTER.negated())?;
        subtract(&mut rests, &tops);
        add_constant(&mut rests, (QUARTER / 8).minus(QUARTER));
        // Line 8: f_1 is the identity, taken at the middle of each entry.
        subtract(&mut sums, &self.boot(&rests, switch, |at| step / (2 * degree) * (2 * at + 1))?);
        add_constant(&mut sums, step / 16);
        Ok(sums)
    }

    /// Looks up each phase in the negacyclic function whose first N values `entry` gives. The modulus switch is
    /// exact for words that are multiples of 1/2N, as those of each function's first rotation are.
    fn rotate(&self, inputs: &[Words], entry: impl Fn(u64) -> u64) -> Vec<Words> {
        let ring = self.prf.set.shape.0;
        let table: Vec<u64> = (0..ring.degree as u64).map(entry).collect();
        let start = |input: &Words| {
            let (powers, body) = self.rotation.switch_modulus(&input.convert(), 0);
            Rotation { accumulator: Glwe::trivial(&ring, &table, body), powers }
        };
        let mut rotations: Vec<_> = inputs.iter().map(start).collect();
        self.rotation.rotate(&mut rotations, &mut Workspace::default());
        rotations.iter().map(|rotation| rotation.accumulator.extract(0)).collect()
    }

    /// The paper's Boot (theorem 2.6): a rotation, and the switch back to the function's key.
    fn boot(&self, inputs: &[Words], switch: &KeySwitch, entry: impl Fn(u64) -> u64) -> Result<Vec<Words>> {
        let rotated: Vec<_> =
            self.rotate(inputs, entry).into_iter().map(|words| Lwe { tag: self.tag, words }).collect();
        Ok(switch.switch(&rotated)?.into_iter().map(|lwe| lwe.words).collect())
    }
}

fn add_constant(sums: &mut [Words], constant: u64) {
    sums.iter_mut().for_each(|sum| sum.add_constant(constant));
}

fn subtract(sums: &mut [Words], terms: &[Words]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| sum.add_scaled(term, -1));
}

/// An output's variance, and log2 of the probability that a rotation or the decryption misreads its input.
fn predict(prf: &Prf, key_switch: f64) -> (f64, f64) {
    let dimension = prf.set.secret.0.dimension();
    let p = f64::from(1 << prf.set.bits);
    let rotation = prf.set.rotation.rotation_variance(&prf.set.shape, dimension);
    let boot = rotation + key_switch;
    let modulus_switch = noise::centred_rounding(dimension, prf.modulus_bits());
    // For each rotation whose input is noisy, this lists the margin and the input's variance.
    let (variance, noisy) = match prf.kind {
        PrfKind::DepthTwo => (rotation, vec![(0.25 / p, boot)]),
        PrfKind::DepthThree => {
            let gain = p * p / 4.0;
            let misread = boot + modulus_switch + noise::rounding(prf.modulus_bits());
            (boot + misread / gain, vec![(1.0 / 32.0, gain * boot), (1.0 / 16.0, (gain + 1.0) * boot)])
        }
        _ => (rotation, Vec::new()),
    };
    let failures = noisy.into_iter().map(|(margin, input)| noise::failure_log2(margin, input + modulus_switch));
    (variance, failures.chain([noise::failure_log2(0.5 / p, variance)]).map(f64::exp2).sum::<f64>().log2())
}
