//! A matrix of torus polynomials in the transform's domain.

use std::sync::Arc;

use zeroize::Zeroize;

use super::layout::{BLOCK_LEN, Block};
use super::plan::Fft;
#[cfg(not(target_family = "wasm"))]
use super::points::Points;

#[cfg(target_family = "wasm")]
type Points = crate::simd::Aligned<f64>;

/// The spectra of one matrix, or of one matrix for each case of a rotation's step, in the order in which a product
/// reads them.
///
/// Both are stored block by block. Within a block, one matrix goes by column, group of four vectors, and row. Several
/// go by [band](band_rows), vector, case, row and column.
pub struct Matrix {
    pub(super) fft: Arc<Fft>,
    pub(super) cases: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    points: Points,
}

/// A product of cases takes the rows in bands of so many, whose sums fit in the processor's registers.
#[inline(always)]
pub fn band_rows(rows: usize) -> usize {
    if rows.is_multiple_of(3) { 3 } else { 2 }
}

impl Matrix {
    pub fn zeroed(fft: &Arc<Fft>, rows: usize, columns: usize) -> Self {
        Self { fft: Arc::clone(fft), cases: 1, rows, columns, points: Points::zeroed(rows * columns * fft.degree()) }
    }

    /// `count` matrices, of two columns for each of three or four cases. Row r of case c has the number c · `rows` + r.
    pub fn of_cases(fft: &Arc<Fft>, cases: usize, rows: usize, count: usize) -> Vec<Self> {
        assert!((3..=4).contains(&cases) && rows.is_multiple_of(band_rows(rows)), "the product is compiled for it");
        let runs = Points::runs(count, cases * rows * 2 * fft.degree());
        runs.map(|points| Self { fft: Arc::clone(fft), cases, rows, columns: 2, points }).collect()
    }

    pub fn degree(&self) -> usize {
        self.fft.degree()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// All its doubles. Their order depends on the back end.
    pub fn points(&self) -> &[f64] {
        &self.points
    }

    pub fn points_mut(&mut self) -> &mut [f64] {
        &mut self.points
    }

    /// The doubles of one block.
    #[inline(always)]
    pub(super) fn block(&self, block: usize) -> &[f64] {
        let len = self.cases * self.rows * self.columns * BLOCK_LEN;
        &self.points[block * len..][..len]
    }

    /// Copies the spectrum of one entry to its places.
    pub(super) fn place(&mut self, row: usize, column: usize, spectrum: &[Block]) {
        assert!(row < self.cases * self.rows && column < self.columns, "the entry is in the matrix");
        let vector = 2 * self.fft.lanes;
        // The entry lies in runs of equal length, at equal distances.
        let (start, run, stride) = if self.cases == 1 {
            (column * self.rows * BLOCK_LEN + row * 4 * vector, 4 * vector, self.rows * 4 * vector)
        } else {
            let (case, row, band) = (row / self.rows, row % self.rows, band_rows(self.rows));
            let entries = self.cases * band * 2;
            (
                row / band * entries * BLOCK_LEN + ((case * band + row % band) * 2 + column) * vector,
                vector,
                entries * vector,
            )
        };
        let block_len = self.points.len() / spectrum.len();
        for (block, target) in spectrum.iter().zip(self.points.chunks_exact_mut(block_len)) {
            for (source, target) in block[..BLOCK_LEN].chunks_exact(run).zip(target[start..].chunks_mut(stride)) {
                for (source, target) in source.as_chunks::<4>().0.iter().zip(target.as_chunks_mut().0) {
                    *target = *source;
                }
            }
        }
    }

    pub fn wipe(&mut self) {
        self.points.zeroize();
    }
}
