//! The product of vectors of small polynomials with a matrix, and the scratch memory that it passes through.

use fearless_simd::prelude::*;
use zeroize::Zeroize;

use super::cases::{self, Cases};
use super::layout::{BLOCK_LEN, BLOCK_POINTS, Block};
use super::matrix::{Matrix, band_rows};
use super::monomials::Monomials;
use super::passes;
use super::plan::Fft;
use super::prefetch::Prefetcher;
use crate::math::torus::Torus;
use crate::simd::{Aligned, Complex, Lanes, dispatch, lane_count};

/// The most cases that a step has.
const MAX_CASES: usize = 4;

/// What a batch of vectors is multiplied by.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// One matrix for all.
    Plain(&'a Matrix),
    /// A sum of matrices times monomials, whose powers differ from vector to vector.
    Cases(Cases<'a>, &'a Monomials),
}

impl<'a> Operand<'a> {
    /// A matrix with the operand's rows, columns and degree.
    pub fn shape(self) -> &'a Matrix {
        match self {
            Self::Plain(matrix) => matrix,
            Self::Cases(cases, _) => cases.shape(),
        }
    }

    #[inline(always)]
    fn runs(self, block: usize) -> [&'a [f64]; 3] {
        match self {
            Self::Plain(matrix) => [matrix.block(block), &[], &[]],
            Self::Cases(cases, _) => cases.runs(block),
        }
    }
}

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
    fn height(&self) -> usize {
        self.rows.max(self.columns)
    }
}

/// Scratch memory for products, owned by the caller and grown on demand.
pub struct Workspace {
    small: Aligned<i32>,
    /// For each vector of the batch, a spectrum for each row. The product overwrites them with one for each column.
    spectra: Aligned<f64>,
    /// One block for each column, while the rows' blocks are still being read, and one for each case's factor.
    blocks: Aligned<f64>,
    /// One block of a pair's matrices, interleaved.
    interleaved: Aligned<f64>,
}

impl Default for Workspace {
    fn default() -> Self {
        let [spectra, blocks, interleaved] = [0; 3].map(Aligned::zeroed);
        Self { small: Aligned::zeroed(0), spectra, blocks, interleaved }
    }
}

fn grow<T: Copy + Default>(buffer: &mut Aligned<T>, len: usize) {
    if buffer.len() < len {
        *buffer = Aligned::zeroed(len);
    }
}

impl Workspace {
    fn reserve(&mut self, fft: &Fft, spectra: usize, columns: usize) {
        let block_len = size_of::<Block>() / size_of::<f64>();
        grow(&mut self.small, fft.degree());
        grow(&mut self.spectra, spectra * fft.block_count() * block_len);
        grow(&mut self.blocks, (columns + MAX_CASES) * block_len);
    }

    /// Makes room for `count` vectors. It must come before the first of them is loaded.
    pub fn reserve_batch(&mut self, matrix: &Matrix, count: usize) {
        self.reserve(&matrix.fft, count * matrix.height(), matrix.columns);
    }

    /// Takes the factor of the matrix's row `row`. `write` gives its coefficients, and is compiled for the back end.
    #[inline]
    pub fn load(&mut self, matrix: &Matrix, row: usize, write: impl FnOnce(&mut [i32])) {
        self.reserve_batch(matrix, 1);
        self.load_in_batch(matrix, 0, row, write);
    }

    /// The same for vector number `vector` of a batch.
    #[inline]
    pub fn load_in_batch(&mut self, matrix: &Matrix, vector: usize, row: usize, write: impl FnOnce(&mut [i32])) {
        let small = &mut self.small[..matrix.fft.degree()];
        dispatch!(matrix.fft.backend(), _simd => write(small));
        self.start_transform(&matrix.fft, vector * matrix.height() + row);
    }

    fn start_transform(&mut self, fft: &Fft, number: usize) {
        let spectrum = spectrum(&mut self.spectra, fft, number);
        let small = &self.small[..fft.degree()];
        dispatch!(fft.backend(), simd => {
            passes::first(simd, fft, small, f64::from, spectrum);
            passes::forward_across(simd, fft, spectrum);
        });
    }

    /// Takes `scale` times the fractions of `poly` as the factor of a matrix of one row.
    #[cfg(feature = "toolbox")]
    pub fn load_fractions(&mut self, matrix: &Matrix, poly: &[u64], scale: f64) {
        let fft = &*matrix.fft;
        self.reserve_batch(matrix, 1);
        let spectrum = spectrum(&mut self.spectra, fft, 0);
        dispatch!(fft.backend(), simd => {
            passes::first(simd, fft, poly, |word| word.fraction() * scale, spectrum);
            passes::forward_across(simd, fft, spectrum);
        });
    }

    /// Multiplies the loaded rows by the matrix.
    pub fn multiply(&mut self, matrix: &Matrix) {
        assert_eq!(matrix.cases, 1, "it is one matrix");
        dispatch!(matrix.fft.backend(), simd => self.multiply_blocks::<_, false>(simd, Operand::Plain(matrix), &[&[]], None));
    }

    /// Multiplies each loaded vector by the operand. `powers` has an entry for each vector, which lists the powers of
    /// its cases. The start of `next`, which a later product will read, is drawn into cache meanwhile.
    pub fn multiply_batch(&mut self, operand: Operand<'_>, powers: &[&[u32]], next: Operand<'_>) {
        let matrix = operand.shape();
        if let Operand::Cases(Cases::Pair(_), _) = operand {
            grow(&mut self.interleaved, 3 * matrix.rows * matrix.columns * BLOCK_LEN);
        }
        dispatch!(matrix.fft.backend(), simd => self.multiply_blocks::<_, true>(simd, operand, powers, Some(next)));
    }

    /// A client never multiplies by cases, and `HAS_CASES` keeps that code out of it.
    #[inline(always)]
    fn multiply_blocks<S: Simd, const HAS_CASES: bool>(
        &mut self,
        simd: S,
        operand: Operand<'_>,
        powers: &[&[u32]],
        next: Option<Operand<'_>>,
    ) {
        let matrix = operand.shape();
        let (fft, rows) = (&*matrix.fft, matrix.rows);
        let blocks = fft.block_count();
        let (products, factors) = self.blocks.as_chunks_mut().0.split_at_mut(matrix.columns);
        let vectors = BLOCK_POINTS / lane_count::<S>();
        let ticks = match operand {
            Operand::Plain(_) => matrix.columns * vectors / 4,
            Operand::Cases(..) => rows / band_rows(rows) * vectors,
        };
        for block in 0..blocks {
            let upcoming = if block + 1 < blocks {
                operand.runs(block + 1)
            } else {
                next.map_or([&[][..]; 3], |next| next.runs(0))
            };
            let ahead = &mut Prefetcher::new(upcoming, powers.len() * ticks);
            let points = match operand {
                Operand::Cases(cases, _) if HAS_CASES => cases.block(simd, block, &mut self.interleaved),
                _ => matrix.block(block),
            };
            for (spectra, powers) in
                self.spectra.as_chunks_mut().0.chunks_exact_mut(matrix.height() * blocks).zip(powers)
            {
                for row in 0..rows {
                    passes::forward(simd, fft, &mut spectra[row * blocks + block], block);
                }
                if let (true, Operand::Cases(cases, monomials)) = (HAS_CASES, operand) {
                    let factors = &mut factors[..cases.count()];
                    set_factors(simd, cases, monomials, powers, block, factors);
                    let products = products.first_chunk_mut().expect("cases have two columns");
                    cases::product(simd, points, factors, (&spectra[block..], blocks), products, ahead);
                    for product in products {
                        passes::merge_fours(simd, fft, block, product);
                    }
                } else {
                    for (product, column) in products.iter_mut().zip(points.chunks_exact(rows * BLOCK_LEN)) {
                        passes::inner_product(simd, fft, &spectra[..rows * blocks], block, column, product, ahead);
                    }
                }
                for (column, product) in products.iter_mut().enumerate() {
                    passes::inverse(simd, fft, product, &mut spectra[column * blocks + block], block);
                }
            }
        }
    }

    /// Adds column `column` of the product to `sum`, modulo 1. Each column can be taken once.
    pub fn add_to<W: Torus>(&mut self, matrix: &Matrix, column: usize, sum: &mut [W]) {
        self.add_to_in_batch(matrix, 0, column, sum);
    }

    /// The same for vector number `vector` of a batch.
    pub fn add_to_in_batch<W: Torus>(&mut self, matrix: &Matrix, vector: usize, column: usize, sum: &mut [W]) {
        let fft = &*matrix.fft;
        let spectrum = self.end_across(fft, vector * matrix.height() + column);
        dispatch!(fft.backend(), simd => add_fractions(simd, fft, spectrum, sum));
    }

    /// For a column whose exact coefficients are integers below 2^51: rounds them, and adds 2^`shift` times each to
    /// `sum`.
    pub fn add_integers_to(&mut self, matrix: &Matrix, column: usize, shift: u32, sum: &mut [u64]) {
        let fft = &*matrix.fft;
        let spectrum = self.end_across(fft, column);
        dispatch!(fft.backend(), simd => add_integers(simd, fft, spectrum, shift, sum));
    }

    fn end_across(&mut self, fft: &Fft, number: usize) -> &[Block] {
        let spectrum = spectrum(&mut self.spectra, fft, number);
        dispatch!(fft.backend(), simd => passes::inverse_across(simd, fft, spectrum));
        spectrum
    }

    pub fn wipe(&mut self) {
        self.small.zeroize();
        self.spectra.zeroize();
        self.blocks.zeroize();
    }
}

fn spectrum<'a>(spectra: &'a mut [f64], fft: &Fft, number: usize) -> &'a mut [Block] {
    &mut spectra.as_chunks_mut().0[number * fft.block_count()..][..fft.block_count()]
}

#[inline(always)]
fn set_factors<S: Simd>(
    simd: S,
    cases: Cases<'_>,
    monomials: &Monomials,
    powers: &[u32],
    block: usize,
    factors: &mut [Block],
) {
    assert_eq!(powers.len(), factors.len(), "each case has a power");
    for (factor, power) in factors.iter_mut().zip(powers) {
        monomials.less_one(simd, *power as usize, block, factor);
    }
    if let (Cases::Pair(_), [s, t, both]) = (cases, factors) {
        for at in 0..BLOCK_POINTS / lane_count::<S>() {
            (Complex::load(simd, both, at) - Complex::load(simd, s, at) - Complex::load(simd, t, at)).store(both, at);
        }
    }
}

#[inline(always)]
fn add_fractions<S: Simd, W: Torus>(simd: S, fft: &Fft, spectrum: &[Block], sum: &mut [W]) {
    passes::last(
        simd,
        fft,
        spectrum,
        sum,
        #[inline(always)]
        |sums, x| W::add_fractions::<S>(sums, x),
    );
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
        #[inline(always)]
        |sums, x: [Lanes<S>; 2]| {
            for (sums, x) in sums[..2 * lane_count::<S>()].chunks_exact_mut(lane_count::<S>()).zip(x) {
                let integers = (x + TO_INTEGER).to_bits() - TO_INTEGER.to_bits();
                (S::u64s::from_slice(simd, sums) + (integers << shift)).store_slice(sums);
            }
        },
    );
}
