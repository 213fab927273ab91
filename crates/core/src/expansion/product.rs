//! Gadget products that are more precise than a double, by cutting the key's words into signed limbs.
//!
//! The product of small digits with a short limb has integer coefficients, and the transform's error is far below 1/2,
//! so rounding gives it exactly.

use std::sync::Arc;

use super::wide::WideGlwe;
use crate::lattice::Glwe;
use crate::math::fft::{Fft, Matrix, Workspace};
use crate::math::gadget::Gadget;
use crate::math::torus::Torus;
use crate::params::wide::{MODULUS_BITS, STEP_GADGET, UPPER_LIMB_BITS, WIDE};

/// The width of each of the four limbs of an exact product.
const LIMB_BITS: u32 = MODULUS_BITS / 4;

/// Takes the signed top `bits` bits off each word, rounded, and moves the rest up. Gives them as fractions.
fn take_limb(words: &mut [u128], bits: u32) -> Vec<u64> {
    let take = |word: &mut u128| {
        let limb = word.wrapping_add(1 << (127 - bits)) >> (128 - bits) << (128 - bits);
        *word = word.wrapping_sub(limb) << bits;
        (limb >> 64) as u64
    };
    words.iter_mut().map(take).collect()
}

/// A key whose products are right to about 60 bits: one exact limb of 27 bits, and the rest as a double.
///
/// With the tree's digits, which are the largest, the upper limb's error has a deviation of 2^−5.6, so it rounds
/// wrongly only at 24 deviations.
pub struct PreciseKey {
    gadget: Gadget,
    matrix: Matrix,
}

impl PreciseKey {
    /// From a row for each level.
    pub fn new(fft: &Arc<Fft>, gadget: Gadget, rows: impl Iterator<Item = WideGlwe>) -> Self {
        let mut matrix = Matrix::zeroed(fft, gadget.levels as usize, 4);
        let workspace = &mut Workspace::default();
        let scale = f64::from(1 << UPPER_LIMB_BITS);
        for (level, row) in rows.enumerate() {
            for (side, mut words) in row.into_iter().enumerate() {
                matrix.set_scaled(level, 2 * side, &take_limb(&mut words, UPPER_LIMB_BITS), scale, workspace);
                let rest: Vec<u64> = words.iter().map(|word| (word >> 64) as u64).collect();
                matrix.set_scaled(level, 2 * side + 1, &rest, 1.0 / scale, workspace);
            }
        }
        Self { gadget, matrix }
    }

    /// Adds the gadget product with `factor` to `sum`. The digits' mean of −1/2 is nothing beside a base of 2^15.
    pub fn add_product(&self, factor: &[u64], sum: &mut Glwe<u64>, workspace: &mut Workspace) {
        assert_eq!(factor.len(), self.matrix.degree(), "the factor is of the key's ring");
        for level in 0..self.gadget.levels {
            let digit = self.gadget.digit::<u64>(level);
            workspace.load(
                &self.matrix,
                level as usize,
                #[inline(always)]
                |digits| digits.iter_mut().zip(factor).for_each(|(out, word)| *out = digit(*word)),
            );
        }
        self.finish(sum, workspace);
    }

    /// The same with balanced digits, for a small base.
    pub fn add_balanced_product(
        &self,
        factor: impl Iterator<Item = u64>,
        sum: &mut Glwe<u64>,
        workspace: &mut Workspace,
    ) {
        let gadget = self.gadget;
        let mut rests: Vec<u64> = factor.map(|word| gadget.round(word)).collect();
        for level in (0..gadget.levels).rev() {
            workspace.load(
                &self.matrix,
                level as usize,
                #[inline(always)]
                |digits| gadget.take_balanced(&mut rests, digits),
            );
        }
        self.finish(sum, workspace);
    }

    fn finish(&self, sum: &mut Glwe<u64>, workspace: &mut Workspace) {
        workspace.multiply(&self.matrix);
        for (side, poly) in sum.polynomials_mut().enumerate() {
            workspace.add_integers_to(&self.matrix, 2 * side, u64::BITS - UPPER_LIMB_BITS, poly);
            workspace.add_to(&self.matrix, 2 * side + 1, poly);
        }
    }
}

/// The step key, whose products are exact modulo 2^104.
pub struct ExactKey(Matrix);

impl ExactKey {
    pub fn new(fft: &Arc<Fft>, rows: impl Iterator<Item = WideGlwe>) -> Self {
        let mut matrix = Matrix::zeroed(fft, STEP_GADGET.levels as usize, 8);
        let workspace = &mut Workspace::default();
        for (level, row) in rows.enumerate() {
            for (side, mut words) in row.into_iter().enumerate() {
                // Half a unit at each limb makes all four signed, with no chain of carries.
                let halves = (0..4).fold(0u128, |sum, limb| sum | 1 << (127 - limb * LIMB_BITS));
                words.iter_mut().for_each(|word| *word = word.wrapping_add(halves));
                for limb in 0..4 {
                    let top =
                        |word: &u128| (word << (limb * LIMB_BITS) >> (128 - LIMB_BITS) << (64 - LIMB_BITS)) as u64;
                    let signed: Vec<u64> = words.iter().map(|word| top(word).minus(1 << 63)).collect();
                    matrix.set_scaled(level, 4 * side + limb as usize, &signed, f64::from(1 << LIMB_BITS), workspace);
                }
            }
        }
        Self(matrix)
    }

    /// Adds the gadget product with `factor` to `sum`.
    pub fn add_product(&self, factor: &[u128], sum: &mut WideGlwe, workspace: &mut Workspace) {
        assert_eq!(factor.len(), WIDE.degree, "the factor is of the wide ring");
        let Gadget { base_log, levels } = STEP_GADGET;
        // The first term rounds, and the others make the digits signed.
        let halves = (0..=levels).fold(0u128, |sum, level| sum | 1 << (127 - level * base_log));
        // The 84 bits of digits are cut in two words of three digits.
        let mut thirds = [0, 3].map(|skipped| {
            factor
                .iter()
                .map(|word| (word.wrapping_add(halves) << (skipped * base_log) >> 64) as u64)
                .collect::<Vec<_>>()
        });
        for level in 0..levels {
            let words = &thirds[level as usize / 3];
            let digit = |word: &u64| (word << (level % 3 * base_log) >> (64 - base_log)) as i32 - (1 << (base_log - 1));
            workspace.load(
                &self.0,
                level as usize,
                #[inline(always)]
                |digits| digits.iter_mut().zip(words).for_each(|(out, word)| *out = digit(word)),
            );
        }
        workspace.multiply(&self.0);
        for (side, poly) in sum.iter_mut().enumerate() {
            // The two upper limbs are needed only modulo 2^52, so they share a word.
            let [upper, lower] = &mut thirds;
            upper.fill(0);
            workspace.add_integers_to(&self.0, 4 * side, 64 - LIMB_BITS, upper);
            workspace.add_integers_to(&self.0, 4 * side + 1, 64 - 2 * LIMB_BITS, upper);
            poly.iter_mut().zip(upper.iter()).for_each(|(word, top)| *word = word.wrapping_add(u128::from(*top) << 64));
            for limb in 2..4 {
                lower.fill(0);
                workspace.add_integers_to(&self.0, 4 * side + limb as usize, 0, lower);
                let term = |integer: u64| (integer as i64 as u128) << (128 - (limb + 1) * LIMB_BITS);
                poly.iter_mut().zip(lower.iter()).for_each(|(word, integer)| *word = word.wrapping_add(term(*integer)));
            }
        }
    }
}
