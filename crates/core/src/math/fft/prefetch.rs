//! Draws memory into cache a little at a time. Hints in one burst would fill the processor's queue and stall it.

use crate::simd::{Simd, prefetch};

/// The doubles in a cache line.
const LINE: usize = 8;

/// A tick is about as long as one vector's product with a step's cases. Sixteen butterflies take so many.
pub const PASS_TICKS: usize = 4;

/// Memory that is needed next, in up to three runs.
pub struct Prefetcher<'a> {
    runs: [&'a [f64]; 3],
    /// How many doubles each tick asks for.
    stride: usize,
}

impl<'a> Prefetcher<'a> {
    /// It asks for nothing.
    pub const IDLE: Self = Self { runs: [&[]; 3], stride: 0 };

    /// Spreads `runs` over so many `ticks`.
    #[inline(always)]
    pub fn new(runs: [&'a [f64]; 3], ticks: usize) -> Self {
        let len = runs[0].len() + runs[1].len() + runs[2].len();
        Self { runs, stride: len.div_ceil(ticks * LINE) * LINE }
    }

    #[inline(always)]
    pub fn ticks<S: Simd>(&mut self, simd: S, count: usize) {
        if self.runs[0].is_empty() {
            self.runs = [self.runs[1], self.runs[2], &[]];
        }
        let (now, later) = self.runs[0].split_at((count * self.stride).min(self.runs[0].len()));
        for line in now.as_chunks::<LINE>().0 {
            prefetch(simd, line);
        }
        self.runs[0] = later;
    }
}
