//! The product of a vector of small polynomials with a matrix, and the scratch memory that it passes through.

use zeroize::Zeroize;

use super::layout::{BLOCK_LEN, Block};
use super::matrix::{Matrix, Upcoming};
use super::passes;
use super::plan::Fft;
use crate::math::torus::Torus;
use crate::simd::{Aligned, Simd, dispatch};

impl Matrix {
    /// Transforms `poly` into one entry.
    pub fn set<W: Torus>(&mut self, row: usize, column: usize, poly: &[W], workspace: &mut Workspace) {
        // The inverse transform multiplies by N/2. Dividing here is exact, and costs the product nothing.
        let spectrum = workspace.transform(&self.fft, poly, 2.0 / self.fft.degree() as f64);
        self.place(row, column, spectrum);
    }
}

/// Scratch memory for products, owned by the caller and grown on demand.
pub struct Workspace {
    small: Aligned<i32>,
    /// One spectrum for each row. The product overwrites them with one for each column.
    pub(super) spectra: Aligned<f64>,
    /// One block for each column, while the rows' blocks are still being read.
    pub(super) products: Aligned<f64>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self { small: Aligned::zeroed(0), spectra: Aligned::zeroed(0), products: Aligned::zeroed(0) }
    }
}

impl Workspace {
    fn reserve(&mut self, fft: &Fft, rows: usize, columns: usize) {
        fn grow<T: Copy + Default>(buffer: &mut Aligned<T>, len: usize) {
            if buffer.len() < len {
                *buffer = Aligned::zeroed(len);
            }
        }
        let block_len = size_of::<Block>() / size_of::<f64>();
        grow(&mut self.small, fft.degree());
        grow(&mut self.spectra, rows.max(columns) * fft.block_count() * block_len);
        grow(&mut self.products, columns * block_len);
    }

    /// The spectrum of `scale` times the fractions of `poly`.
    pub(super) fn transform<W: Torus>(&mut self, fft: &Fft, poly: &[W], scale: f64) -> &[Block] {
        self.reserve(fft, 1, 1);
        let spectrum = &mut self.spectra.as_chunks_mut().0[..fft.block_count()];
        dispatch!(fft.backend(), simd => passes::transform(simd, fft, poly, scale, spectrum));
        spectrum
    }

    /// Takes the factor of the matrix's row `row`. `write` gives its coefficients, and is compiled for the back end.
    #[inline]
    pub fn load(&mut self, matrix: &Matrix, row: usize, write: impl FnOnce(&mut [i32])) {
        self.reserve(&matrix.fft, matrix.rows, matrix.columns);
        let small = &mut self.small[..matrix.fft.degree()];
        dispatch!(matrix.fft.backend(), _simd => write(small));
        self.first_pass(&matrix.fft, row);
    }

    /// Takes `scale` times the fractions of `poly` as the factor of a matrix of one row.
    #[cfg(feature = "toolbox")]
    pub fn load_fractions(&mut self, matrix: &Matrix, poly: &[u64], scale: f64) {
        let fft = &*matrix.fft;
        self.reserve(fft, matrix.rows, matrix.columns);
        let spectrum = &mut self.spectra.as_chunks_mut().0[..fft.block_count()];
        dispatch!(fft.backend(), simd => passes::first(simd, fft, poly, |word| word.fraction() * scale, spectrum));
    }

    fn first_pass(&mut self, fft: &Fft, row: usize) {
        let spectrum = &mut self.spectra.as_chunks_mut().0[row * fft.block_count()..][..fft.block_count()];
        let small = &self.small[..fft.degree()];
        dispatch!(fft.backend(), simd => passes::first(simd, fft, small, f64::from, spectrum));
    }

    /// Multiplies the loaded rows by the matrix. Meanwhile `upcoming`, memory that is needed next, is drawn into cache.
    pub fn multiply(&mut self, matrix: &Matrix, upcoming: Upcoming<'_>) {
        let (spectra, products) = (self.spectra.as_chunks_mut().0, self.products.as_chunks_mut().0);
        let products = &mut products[..matrix.columns];
        dispatch!(matrix.fft.backend(), simd => multiply(simd, matrix, spectra, products, upcoming.0));
    }

    /// Adds column `column` of the product to `sum`.
    pub fn add_to<W: Torus>(&self, matrix: &Matrix, column: usize, sum: &mut [W]) {
        let fft = &*matrix.fft;
        let spectrum = &self.spectra.as_chunks().0[column * fft.block_count()..][..fft.block_count()];
        dispatch!(fft.backend(), simd => passes::last(simd, fft, spectrum, sum));
    }

    pub fn wipe(&mut self) {
        self.small.zeroize();
        self.spectra.zeroize();
        self.products.zeroize();
    }
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, matrix: &Matrix, spectra: &mut [Block], products: &mut [Block], upcoming: &[f64]) {
    let (fft, rows) = (&*matrix.fft, matrix.rows);
    let blocks = fft.block_count();
    let mut upcoming = upcoming.chunks(upcoming.len().div_ceil(blocks * matrix.columns).max(1));
    for (block, points) in matrix.points.chunks_exact(rows * matrix.columns * BLOCK_LEN).enumerate() {
        for spectrum in spectra.chunks_exact_mut(blocks).take(rows) {
            passes::forward(simd, fft, spectrum, block);
        }
        for (product, column) in products.iter_mut().zip(points.chunks_exact(rows * BLOCK_LEN)) {
            let ahead = upcoming.next().unwrap_or_default();
            passes::inner_product(simd, fft, &spectra[..rows * blocks], block, column, product, ahead);
        }
        for (product, spectrum) in products.iter_mut().zip(spectra.chunks_exact_mut(blocks)) {
            passes::inverse(simd, fft, product, spectrum, block);
        }
    }
}
