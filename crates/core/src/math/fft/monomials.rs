//! The spectra of the powers of X, which let a product rotate its matrices point by point.

use std::f64::consts::PI;

use super::layout::{BLOCK_LEN, BLOCK_POINTS, Block};
use super::passes;
use super::plan::{Fft, root};
use crate::simd::{Aligned, Complex, Simd, dispatch, lane_count};

/// The points of a block are its first point times the 64th roots of unity, in the same order in every block. So X^a
/// there is one root of unity times one of 64 patterns.
pub struct Monomials {
    /// e^(iπk/N), for k below 2N.
    roots: Vec<[f64; 2]>,
    /// The k of each block's first point.
    starts: Vec<usize>,
    patterns: Aligned<f64>,
}

impl Monomials {
    pub fn new(fft: &Fft) -> Self {
        let degree = fft.degree();
        let roots: Vec<_> = (0..2 * degree).map(|angle| root(angle, degree)).collect();
        // The order of the points is the back end's own, and the spectrum of X lists them.
        let mut x = vec![0u64; degree];
        x[1] = 1;
        let mut spectrum: Vec<Block> = vec![[0.0; _]; fft.block_count()];
        dispatch!(fft.backend(), simd => passes::transform(simd, fft, &x, 1.0, &mut spectrum));
        let lanes = fft.lanes;
        let real_part = |point: usize| point / lanes * 2 * lanes + point % lanes;
        let angle = |block: usize, point: usize| {
            let turn = spectrum[block][real_part(point) + lanes].atan2(spectrum[block][real_part(point)]);
            ((turn / PI + 2.0) * degree as f64).round() as usize
        };
        let mut patterns = Aligned::zeroed(BLOCK_POINTS * BLOCK_LEN);
        for point in 0..BLOCK_POINTS {
            let step = 2 * degree + angle(0, point) - angle(0, 0);
            for (power, pattern) in patterns.chunks_exact_mut(BLOCK_LEN).enumerate() {
                [pattern[real_part(point)], pattern[real_part(point) + lanes]] = roots[power * step % (2 * degree)];
            }
        }
        Self { starts: (0..fft.block_count()).map(|block| angle(block, 0)).collect(), roots, patterns }
    }

    /// Sets `out` to X^power − 1 at the points of one block.
    #[inline(always)]
    pub(super) fn less_one<S: Simd>(&self, simd: S, power: usize, block: usize, out: &mut Block) {
        let start = Complex::splat(simd, self.roots[(power * self.starts[block]) & (self.roots.len() - 1)]);
        let pattern = &self.patterns.as_chunks::<BLOCK_LEN>().0[power % BLOCK_POINTS];
        let minus_one = Complex::splat(simd, [-1.0, 0.0]);
        for at in 0..BLOCK_POINTS / lane_count::<S>() {
            Complex::load(simd, pattern, at).mul_add(start, minus_one).store(out, at);
        }
    }
}
