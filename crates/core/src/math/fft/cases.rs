//! The product in a step of several key bits, which needs only the transforms of a single step.
//!
//! The step has a matrix K_c and a power a_c for each case c, and multiplies the digits by Σ (X^a_c − 1)·K_c. That
//! sum is formed point by point, and never stored.

use super::layout::{BLOCK_LEN, BLOCK_POINTS, Block};
use super::matrix::{Matrix, band_rows};
use super::prefetch::Prefetcher;
use crate::simd::{Complex, Simd, lane_count};

/// The matrices of one step.
#[derive(Clone, Copy)]
pub enum Cases<'a> {
    /// All cases in one, from [`Matrix::of_cases`].
    Interleaved(&'a Matrix),
    /// Those of s, t and s·t for a pair of bits. The third's factor is (X^a_3 − 1) − (X^a_1 − 1) − (X^a_2 − 1).
    Pair([&'a Matrix; 3]),
}

impl<'a> Cases<'a> {
    /// A matrix with the shape of each case's.
    pub fn shape(self) -> &'a Matrix {
        match self {
            Self::Interleaved(matrix) | Self::Pair([matrix, ..]) => matrix,
        }
    }

    pub(super) fn count(self) -> usize {
        match self {
            Self::Interleaved(matrix) => matrix.cases,
            Self::Pair(_) => 3,
        }
    }

    /// The memory of one block.
    #[inline(always)]
    pub(super) fn runs(self, block: usize) -> [&'a [f64]; 3] {
        match self {
            Self::Interleaved(matrix) => [matrix.block(block), &[], &[]],
            Self::Pair([s, t, both]) => [s.block(block), t.block(block), both.block(block)],
        }
    }

    /// One block in the interleaved order. A pair's matrices also serve single steps, so they are copied to `scratch`.
    #[inline(always)]
    pub(super) fn block<'b, S: Simd>(self, simd: S, block: usize, scratch: &'b mut [f64]) -> &'b [f64]
    where
        'a: 'b,
    {
        let Self::Pair(matrices) = self else { return self.shape().block(block) };
        let (rows, vectors) = (matrices[0].rows, BLOCK_POINTS / lane_count::<S>());
        let band = band_rows(rows);
        let scratch = &mut scratch[..3 * rows * 2 * BLOCK_LEN];
        for (case, matrix) in matrices.into_iter().enumerate() {
            for (column, points) in matrix.block(block).chunks_exact(rows * BLOCK_LEN).enumerate() {
                for (group, points) in points.chunks_exact(rows * 8 * lane_count::<S>()).enumerate() {
                    for (row, points) in points.chunks_exact(8 * lane_count::<S>()).enumerate() {
                        let (which, within) = if row < band { (0, row) } else { (row / band, row % band) };
                        let first = (((which * vectors + 4 * group) * 3 + case) * band + within) * 2 + column;
                        for at in 0..4 {
                            Complex::load(simd, points, at).store(scratch, first + at * 3 * band * 2);
                        }
                    }
                }
            }
        }
        scratch
    }
}

/// Sets both columns of `products` to one block of the digits times Σ factor_c · K_c.
///
/// Row r of the digits is `spectra[r · stride]`.
#[inline(always)]
pub fn product<S: Simd>(
    simd: S,
    matrix: &[f64],
    factors: &[Block],
    (spectra, stride): (&[Block], usize),
    products: &mut [Block; 2],
    ahead: &mut Prefetcher<'_>,
) {
    macro_rules! by_bands {
        ($cases:literal, $rows:literal) => {
            for (band, matrix) in matrix.chunks_exact($cases * $rows * 2 * BLOCK_LEN).enumerate() {
                let digits = std::array::from_fn(|row| &spectra[(band * $rows + row) * stride]);
                let factors = factors.first_chunk().expect("each case has a factor");
                add_band::<S, $cases, $rows>(simd, matrix, factors, digits, band == 0, products, ahead);
            }
        };
    }
    match (factors.len(), band_rows(matrix.len() / (factors.len() * 2 * BLOCK_LEN))) {
        (3, 2) => by_bands!(3, 2),
        (3, _) => by_bands!(3, 3),
        (_, 2) => by_bands!(4, 2),
        (_, _) => by_bands!(4, 3),
    }
}

/// The cases are the outer loop, so that all of the band's sums advance side by side and hide each other's latency.
#[inline(always)]
fn add_band<S: Simd, const CASES: usize, const ROWS: usize>(
    simd: S,
    matrix: &[f64],
    factors: &[Block; CASES],
    digits: [&Block; ROWS],
    is_first: bool,
    products: &mut [Block; 2],
    ahead: &mut Prefetcher<'_>,
) {
    let vectors = matrix.chunks_exact(CASES * ROWS * 4 * lane_count::<S>());
    for (at, entries) in (0..BLOCK_POINTS / lane_count::<S>()).zip(vectors) {
        ahead.tick(simd);
        let mut sums = [[Complex::splat(simd, [0.0; 2]); 2]; ROWS];
        for (case, factor) in factors.iter().enumerate() {
            let factor = Complex::load(simd, factor, at);
            for (row, sums) in sums.iter_mut().enumerate() {
                for (column, sum) in sums.iter_mut().enumerate() {
                    let entry = Complex::load(simd, entries, (case * ROWS + row) * 2 + column);
                    *sum = if case == 0 { entry * factor } else { entry.mul_add(factor, *sum) };
                }
            }
        }
        for (column, product) in products.iter_mut().enumerate() {
            let mut sum = sums[0][column] * Complex::load(simd, digits[0], at);
            for row in 1..ROWS {
                sum = sums[row][column].mul_add(Complex::load(simd, digits[row], at), sum);
            }
            if !is_first {
                sum = sum + Complex::load(simd, product, at);
            }
            sum.store(product, at);
        }
    }
}
