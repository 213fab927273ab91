//! The product of one vector of small polynomials with a matrix.

use fearless_simd::prelude::*;

use super::batch::Batch;
use super::layout::Block;
use super::matrix::Matrix;
use super::passes;
use super::plan::Fft;
use super::prefetch::Prefetcher;
use super::workspace::{Workspace, spectrum};
use crate::math::torus::Torus;
use crate::simd::{Lanes, dispatch, lane_count};

impl Workspace {
    /// Takes the factor of the matrix's row `row`. `write` gives its coefficients, and is compiled for the back end.
    #[inline]
    pub fn load(&mut self, matrix: &Matrix, row: usize, write: impl FnOnce(&mut [i32])) {
        Batch::new(self, matrix, 1).load(0, row, write);
    }

    /// Takes `scale` times the fractions of `poly` as the factor of a matrix of one row.
    #[cfg(feature = "toolbox")]
    pub fn load_fractions(&mut self, matrix: &Matrix, poly: &[u64], scale: f64) {
        let fft = &*matrix.fft;
        self.reserve(fft, matrix.height(), matrix.columns);
        let spectrum = spectrum(&mut self.spectra, fft, 0);
        let idle = &mut { Prefetcher::IDLE };
        dispatch!(fft.backend(), simd => {
            passes::first(simd, fft, poly, |word| word.fraction() * scale, spectrum, idle);
            passes::forward_across(simd, fft, spectrum, 0..fft.block_count(), idle);
        });
    }

    /// Multiplies the loaded rows by the matrix.
    pub fn multiply(&mut self, matrix: &Matrix) {
        assert_eq!(matrix.cases, 1, "it is one matrix");
        Batch::new(self, matrix, 1).multiply_once();
    }

    /// Adds column `column` of the product to `sum`, modulo 1. Each column can be taken once.
    pub fn add_to<W: Torus>(&mut self, matrix: &Matrix, column: usize, sum: &mut [W]) {
        Batch::new(self, matrix, 1).add_to(0, column, sum);
    }

    /// For a column whose exact coefficients are integers below 2^51: rounds them, and adds 2^`shift` times each to
    /// `sum`.
    pub fn add_integers_to(&mut self, matrix: &Matrix, column: usize, shift: u32, sum: &mut [u64]) {
        let fft = &*matrix.fft;
        Batch::new(self, matrix, 1).end_across(column);
        let spectrum = spectrum(&mut self.spectra, fft, column);
        dispatch!(fft.backend(), simd => add_integers(simd, fft, spectrum, shift, sum));
    }
}

#[inline(always)]
fn add_integers<S: Simd>(simd: S, fft: &Fft, spectrum: &[Block], shift: u32, sum: &mut [u64]) {
    // Adding this rounds a double to an integer, and leaves that integer in the low bits.
    const TO_INTEGER: f64 = (3u64 << 51) as f64;
    passes::last(
        simd,
        fft,
        spectrum,
        sum,
        &mut { Prefetcher::IDLE },
        #[inline(always)]
        |sums, x: [Lanes<S>; 2]| {
            for (sums, x) in sums[..2 * lane_count::<S>()].chunks_exact_mut(lane_count::<S>()).zip(x) {
                let integers = (x + TO_INTEGER).to_bits() - TO_INTEGER.to_bits();
                (S::u64s::from_slice(simd, sums) + (integers << shift)).store_slice(sums);
            }
        },
    );
}
