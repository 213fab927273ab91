//! The circulant ring of polynomials modulo T^d − 1 (section 2.2), and its products by transforms of length d.

use std::sync::Arc;

use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlanner};
use zeroize::Zeroize;

use crate::SPARE_BITS;

const MODULUS_BITS: u32 = 64 - SPARE_BITS;

pub type Spectrum = Vec<Complex64>;

/// How a word is split across a complex number, since 56 bits do not fit a double. This many top bits go in the real
/// part. The rest, scaled to the same magnitude, go in the imaginary part, so one product with a real polynomial
/// multiplies both. The top part's product must be exact.
#[derive(Clone, Copy)]
pub struct Split(pub u32);

impl Split {
    /// Both halves are exact in a sum of a few products with small polynomials.
    pub const HALVES: Self = Self(MODULUS_BITS / 2);

    fn low_bits(self) -> u32 {
        MODULUS_BITS - self.0
    }

    fn scale(self) -> f64 {
        (1u64 << (self.low_bits() - self.0)) as f64
    }
}

pub struct Ring {
    pub degree: usize,
    forward: Arc<dyn Fft<f64>>,
    inverse: Arc<dyn Fft<f64>>,
}

/// The transform's working memory. Secrets pass through it, so it is wiped on drop.
pub struct Scratch(Vec<Complex64>);

impl Drop for Scratch {
    fn drop(&mut self) {
        wipe(&mut self.0);
    }
}

pub fn wipe(spectrum: &mut [Complex64]) {
    spectrum.iter_mut().for_each(|point| [&mut point.re, &mut point.im].into_iter().for_each(Zeroize::zeroize));
}

fn nearest(x: f64) -> i64 {
    (x + 0.5f64.copysign(x)) as i64
}

impl Ring {
    /// Plans the transforms. The planner chooses its algorithms by rule, with no timed trial runs.
    pub fn new(degree: usize) -> Self {
        let mut planner = FftPlanner::new();
        Self { degree, forward: planner.plan_fft_forward(degree), inverse: planner.plan_fft_inverse(degree) }
    }

    pub fn scratch(&self) -> Scratch {
        let len = self.forward.get_inplace_scratch_len().max(self.inverse.get_inplace_scratch_len());
        Scratch(vec![Complex64::ZERO; len])
    }

    pub fn transform(&self, points: &mut [Complex64], scratch: &mut Scratch) {
        self.forward.process_with_scratch(points, &mut scratch.0);
    }

    /// The spectrum of a polynomial of small integers.
    pub fn small(&self, coefficients: impl ExactSizeIterator<Item = i32>, scratch: &mut Scratch) -> Spectrum {
        let mut spectrum: Spectrum = coefficients.map(|coefficient| f64::from(coefficient).into()).collect();
        self.transform(&mut spectrum, scratch);
        spectrum
    }

    /// The spectrum of a polynomial modulo Q.
    pub fn wide(&self, words: &[u64], split: Split, scratch: &mut Scratch) -> Spectrum {
        let unused = 64 - split.low_bits();
        let scale = split.scale().recip();
        let point = |word: &u64| {
            let value = *word as i64 >> SPARE_BITS;
            let low = value << unused >> unused;
            Complex64::new(((value - low) >> split.low_bits()) as f64, low as f64 * scale)
        };
        let mut spectrum: Spectrum = words.iter().map(point).collect();
        self.transform(&mut spectrum, scratch);
        spectrum
    }

    /// Transforms `spectrum` back, and adds it to `sum`. It must be a sum of products of a [`wide`](Self::wide)
    /// spectrum and a [`small`](Self::small) one.
    pub fn add_back(&self, spectrum: &mut [Complex64], split: Split, sum: &mut [u64], scratch: &mut Scratch) {
        self.inverse.process_with_scratch(spectrum, &mut scratch.0);
        let gain = (self.degree as f64).recip();
        for (sum, point) in sum.iter_mut().zip(spectrum) {
            let high = nearest(point.re * gain);
            let low = point.im * gain;
            let (whole, fraction) = (nearest(low), nearest((low - nearest(low) as f64) * split.scale()));
            let value = (high << split.low_bits()).wrapping_add(whole << (split.low_bits() - split.0));
            *sum = sum.wrapping_add((value.wrapping_add(fraction) as u64) << SPARE_BITS);
        }
    }
}

/// Computes poly(T^`factor`) · T^`power`, which is a Galois map followed by a rotation. `factor` must be coprime to the
/// degree.
pub fn substitute<T: Copy>(poly: &[T], factor: usize, power: usize) -> Vec<T> {
    let mut moved = poly.to_vec();
    let mut place = power % poly.len();
    for coefficient in poly {
        moved[place] = *coefficient;
        place += factor;
        place -= if place >= poly.len() { poly.len() } else { 0 };
    }
    moved
}
