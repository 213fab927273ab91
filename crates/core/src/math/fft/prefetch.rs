//! Draws memory into cache a little at a time. Hints in one burst would fill the processor's queue and stall it.

use crate::simd::{Simd, prefetch};

/// The doubles in a cache line.
const LINE: usize = 8;

/// Memory that is needed next, in up to three runs.
pub struct Prefetcher<'a> {
    runs: [&'a [f64]; 3],
    /// How many doubles each tick asks for.
    stride: usize,
}

impl<'a> Prefetcher<'a> {
    /// Spreads `runs` over so many `ticks`.
    #[inline(always)]
    pub fn new(runs: [&'a [f64]; 3], ticks: usize) -> Self {
        let len = runs[0].len() + runs[1].len() + runs[2].len();
        Self { runs, stride: len.div_ceil(ticks * LINE) * LINE }
    }

    #[inline(always)]
    pub fn tick<S: Simd>(&mut self, simd: S) {
        if self.runs[0].is_empty() {
            self.runs = [self.runs[1], self.runs[2], &[]];
        }
        let (now, later) = self.runs[0].split_at(self.stride.min(self.runs[0].len()));
        for line in now.as_chunks::<LINE>().0 {
            prefetch(simd, line);
        }
        self.runs[0] = later;
    }
}
