//! The product of two steps of a blind rotation at once, which needs the transforms of one.

use super::layout::{BLOCK_LEN, BLOCK_POINTS, Block};
use super::matrix::{Matrix, Upcoming};
use super::monomials::Monomials;
use super::passes;
use super::workspace::Workspace;
use crate::simd::{Complex, Simd, dispatch, lane_count, prefetch};

/// The matrix (X^a − 1)·A + (X^b − 1)·B + (X^c − X^a − X^b + 1)·C, for `matrices` A, B, C and `powers` a, b, c.
/// They have two columns, and two or four rows.
#[derive(Clone, Copy)]
pub struct Combination<'a> {
    pub matrices: [&'a Matrix; 3],
    pub powers: [usize; 3],
    pub monomials: &'a Monomials,
}

impl Workspace {
    /// As [`Workspace::multiply`]. The combination is formed point by point, and never stored.
    pub fn multiply_combination(&mut self, combination: Combination<'_>, upcoming: [Upcoming<'_>; 3]) {
        let (matrix, spectra) = (combination.matrices[0], self.spectra.as_chunks_mut().0);
        let products = self.products.as_chunks_mut().0.first_chunk_mut().expect("the rows were loaded");
        dispatch!(matrix.fft.backend(), simd => match (matrix.rows, matrix.columns) {
            (2, 2) => multiply::<_, 2>(simd, combination, spectra, products, upcoming),
            (4, 2) => multiply::<_, 4>(simd, combination, spectra, products, upcoming),
            _ => unreachable!("only the default keys come in pairs"),
        });
    }
}

#[inline(always)]
fn multiply<S: Simd, const ROWS: usize>(
    simd: S,
    Combination { matrices, powers, monomials }: Combination<'_>,
    spectra: &mut [Block],
    products: &mut [Block; 2],
    upcoming: [Upcoming<'_>; 3],
) {
    let fft = &*matrices[0].fft;
    let (blocks, vectors) = (fft.block_count(), BLOCK_POINTS / lane_count::<S>());
    let minus_one = Complex::splat(simd, [-1.0, 0.0]);
    // Hints in one burst would fill the processor's queue for memory, and stall it.
    let [ahead_a, ahead_b, ahead_c] = upcoming.map(|upcoming| upcoming.0.as_chunks::<8>().0);
    let lines_ahead = ahead_a.len().div_ceil(blocks * vectors);
    let mut lines = ahead_a.iter().zip(ahead_b).zip(ahead_c);
    for block in 0..blocks {
        let power_a = monomials.block(simd, powers[0], block);
        let power_b = monomials.block(simd, powers[1], block);
        let power_c = monomials.block(simd, powers[2], block);
        for spectrum in spectra.chunks_exact_mut(blocks).take(ROWS) {
            passes::forward(simd, fft, spectrum, block);
        }
        let [a, b, c] = matrices.map(|matrix| &matrix.points[block * 2 * ROWS * BLOCK_LEN..][..2 * ROWS * BLOCK_LEN]);
        let rows: [&Block; ROWS] = std::array::from_fn(|row| &spectra[row * blocks + block]);
        for at in 0..vectors {
            for ((line_a, line_b), line_c) in lines.by_ref().take(lines_ahead) {
                prefetch(simd, line_a);
                prefetch(simd, line_b);
                prefetch(simd, line_c);
            }
            let (times_a, times_b) = (power_a.plus(simd, at, minus_one), power_b.plus(simd, at, minus_one));
            let times_c = power_c.plus(simd, at, minus_one) - times_a - times_b;
            macro_rules! entry {
                ($row:expr, $column:expr) => {{
                    let place = $column * ROWS * vectors + (at / 4 * ROWS + $row) * 4 + at % 4;
                    let sum = Complex::load(simd, a, place) * times_a;
                    let sum = Complex::load(simd, b, place).mul_add(times_b, sum);
                    Complex::load(simd, c, place).mul_add(times_c, sum)
                }};
            }
            for (column, product) in products.iter_mut().enumerate() {
                let mut sum = entry!(0, column) * Complex::load(simd, rows[0], at);
                for (row, spectrum) in rows.iter().enumerate().skip(1) {
                    sum = entry!(row, column).mul_add(Complex::load(simd, *spectrum, at), sum);
                }
                sum.store(product, at);
            }
        }
        for (product, spectrum) in products.iter_mut().zip(spectra.chunks_exact_mut(blocks)) {
            passes::merge_fours(simd, fft, block, product);
            passes::inverse(simd, fft, product, spectrum, block);
        }
    }
}
