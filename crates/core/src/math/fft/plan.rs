//! The twiddle factors of one degree on one back end.

use std::f64::consts::PI;
use std::sync::Arc;

use super::layout::{BLOCK_POINTS, leaf_shuffles};
use crate::simd::{Backend, Simd, dispatch, lane_count};

/// w, w² and w³ for one node of the tree, which splits X^m − w⁴ into the four X^(m/4) − i^c · w.
pub type Twiddles = [[f64; 2]; 3];

/// The same for 16 nodes, one a lane, as whole vectors.
pub type LaneTwiddles = [f64; 16 * 6];

/// The three passes inside one block of 64 points.
#[repr(align(64))]
pub struct BlockTwiddles {
    pub fours: LaneTwiddles,
    /// With eight lanes the nodes of 16 points also differ from lane to lane.
    pub wide_sixteens: LaneTwiddles,
    pub sixteens: [Twiddles; 4],
    pub whole: Twiddles,
}

/// A radix-4 pass whose nodes each span several blocks.
pub struct Level {
    pub span: usize,
    pub nodes: Vec<Twiddles>,
}

pub struct Fft {
    backend: Backend,
    /// How many doubles a vector of the back end holds.
    pub(super) lanes: usize,
    /// The first pass has radix 2 where the number of blocks is an odd power of two.
    pub(super) first_radix: usize,
    pub(super) first: Twiddles,
    pub(super) levels: Vec<Level>,
    pub(super) blocks: Vec<BlockTwiddles>,
}

impl Fft {
    /// Plans for a degree that is a power of two, at least 256.
    pub fn new(backend: Backend, degree: usize) -> Arc<Self> {
        assert!(degree.is_power_of_two() && degree >= 4 * BLOCK_POINTS);
        let block_count = degree / 2 / BLOCK_POINTS;
        // Angles count in steps of π/N. Each list holds the angle of w for every node at one depth.
        let below = |angles: &[usize], radix: usize| -> Vec<usize> {
            angles.iter().flat_map(|angle| (0..radix).map(move |c| (angle + c * 2 * degree / radix) / 4)).collect()
        };
        let twiddles = |angle: usize| [1, 2, 3].map(|power| root(power * angle, degree));

        let first_radix = if block_count.ilog2() % 2 == 1 { 2 } else { 4 };
        let first_angle = degree / 2 / first_radix;
        let mut angles = below(&[first_angle], first_radix);
        let mut levels = Vec::new();
        while angles.len() < block_count {
            levels.push(Level {
                span: block_count / angles.len(),
                nodes: angles.iter().copied().map(twiddles).collect(),
            });
            angles = below(&angles, 4);
        }

        let lanes = dispatch!(backend, simd => lanes_of(simd));
        let blocks = angles.iter().map(|angle| {
            let sixteens = below(&[*angle], 4);
            let fours = below(&sixteens, 4);
            let [before_sixteens, before_fours] = leaf_shuffles(lanes);
            BlockTwiddles {
                fours: by_lane(lanes, before_sixteens + before_fours, |point| twiddles(fours[point / 4])),
                wide_sixteens: by_lane(lanes, before_sixteens, |point| twiddles(sixteens[point / 16])),
                sixteens: std::array::from_fn(|node| twiddles(sixteens[node])),
                whole: twiddles(*angle),
            }
        });
        Arc::new(Self { backend, lanes, first_radix, first: twiddles(first_angle), levels, blocks: blocks.collect() })
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    #[inline(always)]
    pub fn degree(&self) -> usize {
        2 * BLOCK_POINTS * self.block_count()
    }

    #[inline(always)]
    pub(super) fn block_count(&self) -> usize {
        self.blocks.len()
    }
}

fn lanes_of<S: Simd>(_: S) -> usize {
    lane_count::<S>()
}

/// Lays out twiddles for the points that `shuffles` perfect shuffles bring to the first vector of each group.
fn by_lane(lanes: usize, shuffles: usize, twiddles_of: impl Fn(usize) -> Twiddles) -> LaneTwiddles {
    let mut table = [0.0; 16 * 6];
    for (group, vectors) in table.chunks_exact_mut(6 * lanes).enumerate() {
        for lane in 0..lanes {
            let origin = (0..shuffles).fold(lane, |place, _| place / 2 + place % 2 * 2 * lanes);
            for (part, value) in twiddles_of(4 * lanes * group + origin).as_flattened().iter().enumerate() {
                vectors[part * lanes + lane] = *value;
            }
        }
    }
    table
}

/// e^(iπ · angle / degree). Reducing to the first octant in integers keeps the error within one last place.
pub fn root(angle: usize, degree: usize) -> [f64; 2] {
    let quarter = degree / 2;
    let within = angle % quarter;
    let (sin, cos) = sin_cos(PI * within.min(quarter - within) as f64 / degree as f64);
    let start = if 2 * within <= quarter { [cos, sin] } else { [sin, cos] };
    (0..angle / quarter % 4).fold(start, |[re, im], _| [-im, re])
}

/// For 0 ≤ x ≤ π/4, by Taylor's series: the first term left out is below 2^−63. It gives the same bits on every
/// target, and spares the WebAssembly client the library's range reduction, which is a twentieth of its size.
fn sin_cos(x: f64) -> (f64, f64) {
    let square = x * x;
    // 1 − x²/(n(n + 1)) · (1 − x²/((n + 2)(n + 3)) · (…)), from n = `first`.
    let tail = |first: u32| {
        let terms = (0..8).rev().map(|term| f64::from(first + 2 * term));
        terms.fold(1.0, |rest, n| 1.0 - square / (n * (n + 1.0)) * rest)
    };
    (x - x * square / 6.0 * tail(4), 1.0 - (square / 2.0 - square * square / 24.0 * tail(5)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_is_within_one_last_place_of_the_library() {
        for x in (0..=4096).map(|step| PI * f64::from(step) / 16384.0) {
            let (sin, cos) = sin_cos(x);
            assert!(sin.to_bits().abs_diff(x.sin().to_bits()) <= 1, "sin {x}");
            assert!(cos.to_bits().abs_diff(x.cos().to_bits()) <= 1, "cos {x}");
        }
    }
}
