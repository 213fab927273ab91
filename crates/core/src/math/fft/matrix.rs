//! A matrix of torus polynomials in the transform's domain.

use std::sync::Arc;

use zeroize::Zeroize;

use super::layout::{BLOCK_LEN, Block};
use super::plan::Fft;
use crate::simd::Aligned;

/// The spectra of a matrix's entries, in the order in which a product reads them: by block, column, group of four
/// vectors, and row.
pub struct Matrix {
    pub(super) fft: Arc<Fft>,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) points: Aligned<f64>,
}

impl Matrix {
    pub fn zeroed(fft: &Arc<Fft>, rows: usize, columns: usize) -> Self {
        Self { fft: Arc::clone(fft), rows, columns, points: Aligned::zeroed(rows * columns * fft.degree()) }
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

    /// Copies the spectrum of one entry to its places.
    pub(super) fn place(&mut self, row: usize, column: usize, spectrum: &[Block]) {
        assert!(row < self.rows && column < self.columns, "the entry is in the matrix");
        let group_len = 8 * self.fft.lanes;
        for (block, target) in spectrum.iter().zip(self.points.chunks_exact_mut(self.rows * self.columns * BLOCK_LEN)) {
            let target = target[column * self.rows * BLOCK_LEN..].chunks_exact_mut(self.rows * group_len);
            for (group, target) in block[..BLOCK_LEN].chunks_exact(group_len).zip(target) {
                target[row * group_len..][..group_len].copy_from_slice(group);
            }
        }
    }

    pub fn wipe(&mut self) {
        self.points.zeroize();
    }
}

/// A share of a matrix that a later product will read.
#[derive(Clone, Copy, Default)]
pub struct Upcoming<'a>(pub(super) &'a [f64]);

impl<'a> Upcoming<'a> {
    /// Share number `share` of `shares`.
    pub fn share(matrix: &'a Matrix, share: usize, shares: usize) -> Self {
        let len = matrix.points.len();
        Self(&matrix.points[len * share / shares..len * (share + 1) / shares])
    }
}
