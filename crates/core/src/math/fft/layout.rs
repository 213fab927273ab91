//! How a spectrum lies in memory: in blocks of 64 points, as vectors of real and of imaginary parts in turn.

pub const BLOCK_POINTS: usize = 64;
pub const BLOCK_LEN: usize = 2 * BLOCK_POINTS;

/// 64 points and one spare cache line, without which the four legs of a butterfly compete for one cache set.
pub type Block = [f64; BLOCK_LEN + 8];

/// How many shuffles go before the pass on nodes of 16 points, and before the pass on nodes of 4.
#[inline(always)]
pub const fn leaf_shuffles(lanes: usize) -> [usize; 2] {
    match lanes {
        2 => [0, 1],
        4 => [0, 2],
        _ => [1, 2],
    }
}
