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
}

/// Sets both columns of `products` to block number `block` of the digits times Σ factor_c · K_c.
///
/// Row r of the digits is `spectra[r · stride]`.
#[inline(always)]
pub fn product<S: Simd>(
    simd: S,
    (cases, block): (Cases<'_>, usize),
    factors: &[Block],
    (spectra, stride): (&[Block], usize),
    products: &mut [Block; 2],
    ahead: &mut Prefetcher<'_>,
) {
    let vectors = BLOCK_POINTS / lane_count::<S>();
    macro_rules! band {
        ($cases:literal, $rows:literal, $band:expr, $entry:expr) => {{
            let digits = std::array::from_fn(|row| &spectra[($band * $rows + row) * stride]);
            let factors = factors.first_chunk().expect("each case has a factor");
            add_band::<S, $cases, $rows>(simd, $entry, factors, digits, $band == 0, products, ahead);
        }};
    }
    macro_rules! interleaved {
        ($matrix:expr, $cases:literal, $rows:literal) => {
            for (band, points) in $matrix.block(block).chunks_exact($cases * $rows * 2 * BLOCK_LEN).enumerate() {
                band!(
                    $cases,
                    $rows,
                    band,
                    #[inline(always)]
                    |at, case, row, column| Complex::load(
                        simd,
                        points,
                        ((at * $cases + case) * $rows + row) * 2 + column
                    )
                );
            }
        };
    }
    // A pair's matrices also serve single steps, so they are in the order that those read.
    macro_rules! apart {
        ($matrices:expr, $rows:literal) => {{
            let points = $matrices.map(|matrix| &matrix.block(block)[..$rows * 2 * BLOCK_LEN]);
            for band in 0..$rows / 2 {
                band!(
                    3,
                    2,
                    band,
                    #[inline(always)]
                    |at, case, row, column| {
                        let place = column * $rows * vectors + (at / 4 * $rows + 2 * band + row) * 4 + at % 4;
                        Complex::load(simd, points[case], place)
                    }
                );
            }
        }};
    }
    match cases {
        Cases::Interleaved(matrix) => match (matrix.cases, band_rows(matrix.rows)) {
            (3, 2) => interleaved!(matrix, 3, 2),
            (3, _) => interleaved!(matrix, 3, 3),
            (_, 2) => interleaved!(matrix, 4, 2),
            (_, _) => interleaved!(matrix, 4, 3),
        },
        Cases::Pair(matrices) => match matrices[0].rows {
            2 => apart!(matrices, 2),
            4 => apart!(matrices, 4),
            _ => unreachable!("only the classic keys come in pairs"),
        },
    }
}

/// `entry` gives a vector of the band by its place in the block, its case, its row and its column.
///
/// The cases are the outer loop, so that all of the band's sums advance side by side and hide each other's latency.
#[inline(always)]
fn add_band<S: Simd, const CASES: usize, const ROWS: usize>(
    simd: S,
    entry: impl Fn(usize, usize, usize, usize) -> Complex<S>,
    factors: &[Block; CASES],
    digits: [&Block; ROWS],
    is_first: bool,
    products: &mut [Block; 2],
    ahead: &mut Prefetcher<'_>,
) {
    for at in 0..BLOCK_POINTS / lane_count::<S>() {
        ahead.ticks(simd, 1);
        let mut sums = [[Complex::splat(simd, [0.0; 2]); 2]; ROWS];
        for (case, factor) in factors.iter().enumerate() {
            let factor = Complex::load(simd, factor, at);
            for (row, sums) in sums.iter_mut().enumerate() {
                for (column, sum) in sums.iter_mut().enumerate() {
                    let entry = entry(at, case, row, column);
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
