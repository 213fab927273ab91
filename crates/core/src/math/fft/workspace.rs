//! The scratch memory that transforms and products pass through.

use zeroize::Zeroize;

use super::layout::Block;
use super::matrix::Matrix;
use super::passes;
use super::plan::Fft;
use crate::math::torus::Torus;
use crate::simd::{Aligned, dispatch};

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

    pub fn wipe(&mut self) {
        self.small.zeroize();
        self.spectra.zeroize();
        self.blocks.zeroize();
    }
}

pub(super) fn spectrum<'a>(spectra: &'a mut [f64], fft: &Fft, number: usize) -> &'a mut [Block] {
    &mut spectra.as_chunks_mut().0[number * fft.block_count()..][..fft.block_count()]
}
