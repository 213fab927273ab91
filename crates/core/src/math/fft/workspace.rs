//! The product of one vector of small polynomials with a matrix, and the scratch memory that it passes through.

use fearless_simd::prelude::*;
use zeroize::Zeroize;

use super::batch::Batch;
use super::layout::Block;
use super::matrix::Matrix;
use super::passes;
use super::plan::Fft;
use super::prefetch::Prefetcher;
use crate::math::torus::Torus;
use crate::simd::{Aligned, Lanes, dispatch, lane_count};

/// The most cases that a step has.
const MAX_CASES: usize = 4;

impl Matrix {
    /// Transforms `poly`, as fractions of the torus, into one entry.
    pub fn set<W: Torus>(&mut self, row: usize, column: usize, poly: &[W], workspace: &mut Workspace) {
        self.set_scaled(row, column, poly, 1.0, workspace);
    }

    /// The same for `scale` times those fractions, where `scale` is a power of two.
    pub fn set_scaled<W: Torus>(
        &mut self,
        row: usize,
        column: usize,
        poly: &[W],
        scale: f64,
        workspace: &mut Workspace,
    ) {
        let fft = &*self.fft;
        workspace.reserve(fft, 1, 1);
        // The inverse transform multiplies by N/2. Dividing here is exact, and costs the product nothing.
        let scale = scale * 2.0 / fft.degree() as f64;
        let spectrum = &mut workspace.spectra.as_chunks_mut().0[..fft.block_count()];
        dispatch!(fft.backend(), simd => passes::transform(simd, fft, poly, scale, spectrum));
        self.place(row, column, spectrum);
    }

    /// How many spectra a workspace holds for each vector.
    pub(super) fn height(&self) -> usize {
        self.rows.max(self.columns)
    }
}

/// Scratch memory for products, owned by the caller and grown on demand.
pub struct Workspace {
    pub(super) small: Aligned<i32>,
    /// For each vector of the batch, a spectrum for each row. The product overwrites them with one for each column.
    pub(super) spectra: Aligned<f64>,
    /// One block for each column, while the rows' blocks are still being read, and one for each case's factor.
    pub(super) blocks: Aligned<f64>,
    /// Whether another processor is idle, and may take half of a lone rotation.
    pub has_spare_thread: bool,
}

impl Default for Workspace {
    fn default() -> Self {
        let [spectra, blocks] = [0; 2].map(Aligned::zeroed);
        Self { small: Aligned::zeroed(0), spectra, blocks, has_spare_thread: false }
    }
}

fn grow<T: Copy + Default>(buffer: &mut Aligned<T>, len: usize) {
    if buffer.len() < len {
        *buffer = Aligned::zeroed(len);
    }
}

impl Workspace {
    pub(super) fn reserve(&mut self, fft: &Fft, spectra: usize, columns: usize) {
        let block_len = size_of::<Block>() / size_of::<f64>();
        grow(&mut self.small, fft.degree());
        grow(&mut self.spectra, spectra * fft.block_count() * block_len);
        grow(&mut self.blocks, (columns + MAX_CASES) * block_len);
    }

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

    pub fn wipe(&mut self) {
        self.small.zeroize();
        self.spectra.zeroize();
        self.blocks.zeroize();
    }
}

pub(super) fn spectrum<'a>(spectra: &'a mut [f64], fft: &Fft, number: usize) -> &'a mut [Block] {
    &mut spectra.as_chunks_mut().0[number * fft.block_count()..][..fft.block_count()]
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
