//! Checked parameters: the shape of a key, and the decomposition of an evaluation key.

use std::sync::Arc;

use crate::error::{Result, error};
use crate::lattice::Split;
use crate::math::fft::Fft;
use crate::math::gadget::Gadget;
use crate::math::sampling::Noise;
use crate::params::{Ring, RotationSet, noise};
use crate::simd::Backend;

const MAX_DIMENSION: usize = 1 << 15;

/// The most memory that one evaluation key may take.
const MAX_KEY_BYTES: u64 = 6 << 30;

/// The size of a binary key, and the normal noise of encryptions under it (section 2.2).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape(pub(super) Ring);

impl Shape {
    /// `rank` polynomials modulo X^`degree` + 1. The noise's deviation is 2^`log2_deviation` of the torus.
    pub fn glwe(degree: usize, rank: usize, log2_deviation: f64) -> Result<Self> {
        if !degree.is_power_of_two() || degree < 256 {
            return Err(error!(InvalidValue, "the degree is {degree}; use a power of two from 256"));
        }
        Self::checked(degree, rank, log2_deviation)
    }

    /// `dimension` bits, for LWE ciphertexts alone.
    pub fn lwe(dimension: usize, log2_deviation: f64) -> Result<Self> {
        Self::checked(1, dimension, log2_deviation)
    }

    fn checked(degree: usize, rank: usize, log2_deviation: f64) -> Result<Self> {
        let dimension = degree.saturating_mul(rank);
        if !(1..=MAX_DIMENSION).contains(&dimension) {
            return Err(error!(InvalidValue, "the key has {dimension} bits; give it 1 to {MAX_DIMENSION}"));
        }
        if !(-62.0..=-8.0).contains(&log2_deviation) {
            return Err(error!(InvalidValue, "log2 of the deviation is {log2_deviation}; use -62 to -8"));
        }
        Ok(Self::known(degree, rank, log2_deviation))
    }

    pub(super) const fn known(degree: usize, rank: usize, log2_deviation: f64) -> Self {
        Self(Ring { degree, rank, noise: Noise::Gaussian { log2_deviation } })
    }

    /// The transform of this shape's polynomials, if it has any.
    pub(super) fn fft(&self) -> Result<Arc<Fft>> {
        if self.0.degree == 1 {
            return Err(error!(InvalidValue, "this needs a key of polynomials; make it from Shape::glwe"));
        }
        Ok(Fft::new(Backend::chosen()?, self.0.degree))
    }

    /// Refuses a key of `rows` ciphertexts of this shape that is too large to hold.
    pub(super) fn check_rows(&self, rows: usize) -> Result<()> {
        let bytes = (rows as u64).saturating_mul(8 * (self.0.dimension() + self.0.degree) as u64);
        if bytes > MAX_KEY_BYTES {
            return Err(error!(
                TooLarge,
                "the key needs {bytes} bytes, over the limit of {MAX_KEY_BYTES}; use fewer levels or a smaller shape"
            ));
        }
        Ok(())
    }
}

/// A gadget decomposition (section 2.2), and the way in which its key is multiplied (section 3.3).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decomposition {
    pub(super) gadget: Gadget,
    cuts: &'static [u32],
}

/// Every bit position at which a word can be cut. It is static so that a [`Split`] can borrow from it.
static BITS: [u32; 64] = {
    let mut bits = [0; 64];
    let mut bit = 0;
    while bit < 64 {
        bits[bit] = bit as u32;
        bit += 1;
    }
    bits
};

impl Decomposition {
    /// The variance of a blind rotation on 64-bit words, by single steps of a key of `dimension` bits.
    pub(super) fn rotation_variance(self, shape: &Shape, dimension: usize) -> f64 {
        noise::rotation_in(&RotationSet::single(shape.0, dimension, self.gadget), u64::BITS).variance
    }

    /// `levels` digits in base 2^`base_log`, with the key's words transformed whole: the paper's vanilla FFT.
    pub fn new(base_log: u32, levels: u32) -> Result<Self> {
        if !(1..=32).contains(&base_log) || !(1..=62).contains(&base_log.saturating_mul(levels)) {
            return Err(error!(
                InvalidValue,
                "the decomposition has {levels} digits of {base_log} bits; use 1 to 32 bits a digit, and 1 to 62 in all"
            ));
        }
        Ok(Self::known(base_log, levels))
    }

    pub(super) const fn known(base_log: u32, levels: u32) -> Self {
        Self { gadget: Gadget { base_log, levels }, cuts: &[] }
    }

    /// The split FFT: the low `bits` bits of the key's words are multiplied separately from the rest, whose product is
    /// then exact. It applies to GLWE key switches, and so to traces. Other keys are never split.
    pub fn split_at(self, bits: u32) -> Result<Self> {
        if !(1..64).contains(&bits) {
            return Err(error!(InvalidValue, "the split is at bit {bits}; use 1 to 63"));
        }
        Ok(self.known_split(bits))
    }

    pub(super) const fn known_split(self, bits: u32) -> Self {
        Self { cuts: std::slice::from_ref(&BITS[bits as usize]), ..self }
    }

    /// The paper's split16: four parts of 16 bits.
    #[must_use]
    pub fn split_16(self) -> Self {
        Self { cuts: &[16, 32, 48], ..self }
    }

    pub(super) fn split(&self) -> Split {
        Split::at(self.cuts)
    }

    pub(super) fn levels(&self) -> usize {
        self.gadget.levels as usize
    }

    /// The variance that a GLWE key switch from `polynomials` to `to` adds (lemma 2). Refuses a key whose `copies`
    /// are too large to hold, or whose upper parts would not multiply exactly (appendix B).
    pub(super) fn check_switch(&self, polynomials: usize, to: &Shape, copies: usize) -> Result<f64> {
        let rows = polynomials * self.levels();
        let ring = &to.0;
        let gadget = self.gadget;
        to.check_rows(copies * rows * self.split().limbs())?;
        // The transform's error is in proportion to the part that it multiplies.
        let transform = noise::transform(ring.degree, rows, gadget);
        let unit = |cut: &u32| 2f64.powi(*cut as i32 - 64);
        if self.cuts.last().is_some_and(|cut| noise::failure_log2(unit(cut) / 2.0, transform) > -128.0) {
            return Err(error!(
                InvalidValue,
                "the split's upper part is too wide to be exact; split higher, or use smaller digits"
            ));
        }
        let lowest = self.cuts.first().map_or(1.0, unit);
        Ok((rows * ring.degree) as f64 * noise::digit_square(gadget) * noise::key_row(ring)
            + noise::phase_gain(ring) * transform * lowest * lowest
            + (polynomials * ring.degree) as f64 / 2.0 * noise::rounding(gadget.precision()))
    }
}
