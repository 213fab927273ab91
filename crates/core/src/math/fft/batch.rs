//! The three stages of a product, for several vectors at once.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::cases::{self, Cases};
use super::layout::{BLOCK_LEN, BLOCK_POINTS, Block};
use super::matrix::{Matrix, band_rows};
use super::monomials::Monomials;
use super::passes;
use super::plan::Fft;
use super::prefetch::{PASS_TICKS, Prefetcher};
use super::workspace::{Workspace, spectrum};
use crate::math::torus::Torus;
use crate::simd::{Complex, dispatch, lane_count};

/// The sixteenths of the next operand that one or two vectors draw into cache between two products. A larger batch
/// hides all of the reading behind its product.
const LEAD: usize = 4;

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

    /// The memory of some sixteenths of blocks.
    #[inline(always)]
    fn runs(self, sixteenths: Range<usize>) -> [&'a [f64]; 3] {
        let len = self.shape().block(0).len() / 16;
        let run = |matrix: &'a Matrix| &matrix.points()[sixteenths.start * len..sixteenths.end * len];
        match self {
            Self::Cases(Cases::Pair([s, t, both]), _) => [run(s), run(t), run(both)],
            _ => [run(self.shape()), &[], &[]],
        }
    }
}

/// Vectors on their way through products with matrices of one shape.
pub struct Batch<'a> {
    workspace: &'a mut Workspace,
    shape: &'a Matrix,
    /// The blocks of each spectrum that this thread computes: all of them, or one half.
    blocks: Range<usize>,
    /// The part of the next operand that is drawn into cache between two products.
    ahead: Prefetcher<'a>,
}

impl<'a> Batch<'a> {
    /// Makes room in `workspace` for `count` vectors.
    #[inline]
    pub fn new(workspace: &'a mut Workspace, shape: &'a Matrix, count: usize) -> Self {
        workspace.reserve(&shape.fft, count * shape.height(), shape.columns);
        Self { workspace, shape, blocks: 0..shape.fft.block_count(), ahead: Prefetcher::IDLE }
    }

    /// One vector, of whose spectra this computes only the first half, or only the second. Another thread computes the
    /// rest, and they [exchange](Self::exchange) their halves after each product.
    pub fn half(workspace: &'a mut Workspace, shape: &'a Matrix, half: usize) -> Self {
        let len = shape.fft.block_count() / 2;
        Self { blocks: half * len..(half + 1) * len, ..Self::new(workspace, shape, 1) }
    }

    pub fn degree(&self) -> usize {
        self.shape.degree()
    }

    /// Takes the factor of row `row` for one vector. `write` gives its coefficients, and is compiled for the back end.
    #[inline]
    pub fn load(&mut self, vector: usize, row: usize, write: impl FnOnce(&mut [i32])) {
        let small = &mut self.workspace.small[..self.shape.degree()];
        dispatch!(self.shape.fft.backend(), _simd => write(small));
        self.start_transform(vector * self.shape.height() + row);
    }

    fn start_transform(&mut self, number: usize) {
        let Self { workspace, shape, blocks, ahead } = self;
        let fft = &*shape.fft;
        let spectrum = spectrum(&mut workspace.spectra, fft, number);
        let small = &workspace.small[..fft.degree()];
        dispatch!(fft.backend(), simd => {
            passes::first(simd, fft, small, f64::from, spectrum, ahead);
            passes::forward_across(simd, fft, spectrum, blocks.clone(), ahead);
        });
    }

    /// Multiplies the one loaded vector by a matrix.
    pub(super) fn multiply_once(&mut self) {
        let operand = Operand::Plain(self.shape);
        dispatch!(self.shape.fft.backend(), simd => self.multiply_blocks::<_, false>(simd, operand, &[&[]], None));
    }

    /// Multiplies each loaded vector by the operand. `powers` has an entry for each vector, which lists the powers of
    /// its cases. The start of `next`, which the next product will read, is drawn into cache meanwhile.
    pub fn multiply(&mut self, operand: Operand<'_>, powers: &[&[u32]], next: Operand<'a>) {
        let shape = self.shape;
        dispatch!(shape.fft.backend(), simd => self.multiply_blocks::<_, true>(simd, operand, powers, Some(next)));
    }

    /// A client never multiplies by cases, and `HAS_CASES` keeps that code out of it.
    #[inline(always)]
    fn multiply_blocks<S: Simd, const HAS_CASES: bool>(
        &mut self,
        simd: S,
        operand: Operand<'_>,
        powers: &[&[u32]],
        next: Option<Operand<'a>>,
    ) {
        let Workspace { spectra, blocks: scratch, .. } = &mut *self.workspace;
        let matrix = operand.shape();
        let (fft, rows) = (&*matrix.fft, matrix.rows);
        let blocks = fft.block_count();
        let (products, factors) = scratch.as_chunks_mut().0.split_at_mut(matrix.columns);
        let vectors = BLOCK_POINTS / lane_count::<S>();
        let ticks = (rows + matrix.columns) * PASS_TICKS
            + match operand {
                Operand::Plain(_) => matrix.columns * vectors / 4,
                Operand::Cases(..) => rows / band_rows(rows) * vectors + PASS_TICKS,
            };
        // In sixteenths of a block: what has been asked for before the first block, and what is asked for in each.
        let count = self.blocks.len();
        let lead = 16 + if HAS_CASES && powers.len() <= 2 { LEAD * count } else { 0 };
        let asked = |done: usize| 16 * self.blocks.start + lead + done * (16 * count - lead) / (count - 1).max(1);
        for (done, block) in self.blocks.clone().enumerate() {
            let upcoming = if done + 1 < count {
                operand.runs(asked(done)..asked(done + 1))
            } else {
                next.map_or([&[][..]; 3], |next| next.runs(16 * self.blocks.start..16 * self.blocks.start + 16))
            };
            let ahead = &mut Prefetcher::new(upcoming, powers.len() * ticks);
            for (spectra, powers) in spectra.as_chunks_mut().0.chunks_exact_mut(matrix.height() * blocks).zip(powers) {
                for row in 0..rows {
                    ahead.ticks(simd, PASS_TICKS);
                    passes::forward(simd, fft, &mut spectra[row * blocks + block], block);
                }
                if let (true, Operand::Cases(cases, monomials)) = (HAS_CASES, operand) {
                    let factors = &mut factors[..cases.count()];
                    ahead.ticks(simd, PASS_TICKS);
                    set_factors(simd, cases, monomials, powers, block, factors);
                    let products = products.first_chunk_mut().expect("cases have two columns");
                    cases::product(simd, (cases, block), factors, (&spectra[block..], blocks), products, ahead);
                    for product in products {
                        passes::merge_fours(simd, fft, block, product);
                    }
                } else {
                    for (product, column) in products.iter_mut().zip(matrix.block(block).chunks_exact(rows * BLOCK_LEN))
                    {
                        passes::inner_product(simd, fft, &spectra[..rows * blocks], block, column, product, ahead);
                    }
                }
                for (column, product) in products.iter_mut().enumerate() {
                    ahead.ticks(simd, PASS_TICKS);
                    passes::inverse(simd, fft, product, &mut spectra[column * blocks + block], block);
                }
            }
        }
        if let (true, Some(next)) = (HAS_CASES, next) {
            let ticks = powers.len() * (rows + matrix.columns) * (blocks + count) / 4 * PASS_TICKS;
            self.ahead = Prefetcher::new(next.runs(16 * self.blocks.start + 16..asked(0)), ticks);
        }
    }

    /// Gives `swap` this thread's half of each column of the product, and the place for the other half.
    pub fn exchange<R>(&mut self, swap: impl FnOnce([&[f64]; 2], [&mut [f64]; 2]) -> R) -> R {
        assert_eq!(self.shape.columns, 2, "a rotation that two threads share has two columns");
        (0..2).for_each(|column| self.end_across(column));
        let len = self.blocks.len() * size_of::<Block>() / size_of::<f64>();
        let mut halves = self.workspace.spectra.chunks_exact_mut(len);
        let [a, b, c, d] = std::array::from_fn(|_| halves.next().expect("two spectra have four halves"));
        if self.blocks.start == 0 { swap([a, c], [b, d]) } else { swap([b, d], [a, c]) }
    }

    /// Adds one column of one vector's product to `sum`, modulo 1. Each column can be taken once.
    pub fn add_to<W: Torus>(&mut self, vector: usize, column: usize, sum: &mut [W]) {
        let fft = &*self.shape.fft;
        let number = vector * self.shape.height() + column;
        if self.blocks.len() == fft.block_count() {
            self.end_across(number);
        }
        let (spectrum, ahead) = (spectrum(&mut self.workspace.spectra, fft, number), &mut self.ahead);
        dispatch!(fft.backend(), simd => add_fractions(simd, fft, spectrum, sum, ahead));
    }

    /// The inverse passes across blocks, but for the last.
    pub(super) fn end_across(&mut self, number: usize) {
        let Self { workspace, shape, blocks, ahead } = self;
        let fft = &*shape.fft;
        let spectrum = spectrum(&mut workspace.spectra, fft, number);
        dispatch!(fft.backend(), simd => passes::inverse_across(simd, fft, spectrum, blocks.clone(), ahead));
    }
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
fn add_fractions<S: Simd, W: Torus>(simd: S, fft: &Fft, spectrum: &[Block], sum: &mut [W], ahead: &mut Prefetcher<'_>) {
    passes::last(
        simd,
        fft,
        spectrum,
        sum,
        ahead,
        #[inline(always)]
        |sums, x| W::add_fractions::<S>(sums, x),
    );
}
