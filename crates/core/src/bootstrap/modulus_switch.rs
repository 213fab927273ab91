//! The modulus switch, which rounds an LWE ciphertext to powers of X for a blind rotation.
//!
//! In each case of a step's key bits, the exact phase loses some sum of mask words, and the rotation moves by that
//! case's power. The difference is the case's error. Every case is equally likely, so the mean of their errors is taken
//! off the body, and only their spread remains as noise.

use crate::lattice::{KeySwitchKey, Lwe};
use crate::math::torus::Torus;
use crate::params::{RING, Step};

/// How many encryptions of one phase [`best_rounding`] chooses among.
const CANDIDATES: usize = 16;

/// Gives the power of each case of each step, and the power that rotates by minus the body, all modulo 2·`degree`.
///
/// The body is rounded down. The rotation then reaches coefficient j exactly when the phase is in [j, j + 1) / 2N, and
/// both margins of a table's entry are the same. All powers are multiples of 2^`group_log`, which serves as many
/// interleaved tables.
pub fn switch_modulus(lwe: &Lwe<u32>, step: Step, degree: usize, group_log: u32) -> (Vec<u32>, usize) {
    let grid = Grid::new(degree, group_log);
    let mut powers = Vec::with_capacity(lwe.mask().len() / step.bits() * step.cases());
    let mut error_sum = 0;
    let mut take = |word: u32, error: i64| {
        powers.push(grid.floor(word.minus(error as u32)));
        error_sum += error;
    };
    match step {
        Step::Single => lwe.mask().iter().for_each(|word| take(*word, grid.error(*word))),
        Step::Block => {
            for words in lwe.mask().as_chunks().0 {
                words.iter().zip(block_errors(words, grid)).for_each(|(word, error)| take(*word, error));
            }
        }
        Step::Pair | Step::PairCases => {
            for &[a, b] in lwe.mask().as_chunks().0 {
                [a, b, a.plus(b)].into_iter().zip(pair_errors(a, b, grid)).for_each(|(word, error)| take(word, error));
            }
        }
    }
    let mean_error = error_sum / (step.cases() as i64 + 1);
    (powers, grid.body_power(lwe.body().minus(mean_error as u32)))
}

/// The errors of a pair's three cases, measured from that of the case of two zeros, which has no power.
///
/// Rounding two words gives the four errors 0, e, f and e + f. Where those span more than 3/4 of the grid's spacing,
/// moving the largest down by one spacing lessens their variance, on average from 16/384 to 15/384 of its square.
fn pair_errors(a: u32, b: u32, grid: Grid) -> [i64; 3] {
    let spacing = i64::from(grid.spacing);
    let [e, f] = [a, b].map(|word| grid.error(word));
    let mut errors = [0, e, f, e + f];
    if 4 * (e.abs() + f.abs()) > 3 * spacing {
        errors[usize::from(e > 0) + 2 * usize::from(f > 0)] -= spacing;
    }
    [1, 2, 3].map(|case| errors[case] - errors[0])
}

/// The errors of a block's four cases, measured from that of the empty block, which has no power.
///
/// Modulo the grid's spacing, zero and the four words are five points on a circle. The circle is cut open at the point
/// that leaves them the least variance, and a word's error is its position on that line less the position of zero.
fn block_errors(words: &[u32; 4], grid: Grid) -> [i64; 4] {
    let points = [0, words[0], words[1], words[2], words[3]];
    let positions = |cut: u32| points.map(|point| i64::from(point.minus(cut) & (grid.spacing - 1)));
    let spread = |line: &[i64; 5]| 5 * line.iter().map(|at| at * at).sum::<i64>() - line.iter().sum::<i64>().pow(2);
    let line = points.into_iter().map(positions).min_by_key(spread).expect("there are five cuts");
    [1, 2, 3, 4].map(|case| line[case] - line[0])
}

/// Of `lwe` and its sums with some encryptions of zero, the one that rounds best by pairs. That takes a further 4% off
/// the modulus switch's variance, which a rotation by pairs needs to make room for its noise.
pub fn best_rounding(lwe: Lwe<u32>, key: &KeySwitchKey) -> Lwe<u32> {
    let plus_zero = |number| Lwe(lwe.0.iter().zip(key.zero(number)).map(|(word, zero)| word.plus(zero)).collect());
    let others: Vec<_> = (1..CANDIDATES).map(plus_zero).collect();
    [lwe].into_iter().chain(others).min_by_key(pair_spread).expect("there is a first")
}

/// Four times the variance that [`pair_errors`] leaves, where the grid's spacing counts as 1024.
fn pair_spread(lwe: &Lwe<u32>) -> i32 {
    let error = |word: &u32| (word << (2 * RING.degree).ilog2()).signed_top(22);
    let of_pair = |[e, f]: [i32; 2]| e * e + f * f - 1024 * (e.abs() + f.abs() - 768).max(0);
    lwe.mask().as_chunks().0.iter().map(|pair| of_pair(pair.each_ref().map(error))).sum()
}

/// The points of the torus that a rotation can reach.
#[derive(Clone, Copy)]
struct Grid {
    /// The distance from one point to the next.
    spacing: u32,
    /// A word's top bits, below which this many lie, are a power of X.
    shift: u32,
}

impl Grid {
    fn new(degree: usize, group_log: u32) -> Self {
        let shift = u32::BITS - (2 * degree).ilog2();
        Self { spacing: 1 << (shift + group_log), shift }
    }

    /// The power of the last point at or below `word`.
    fn floor(self, word: u32) -> u32 {
        (word & self.spacing.negated()) >> self.shift
    }

    /// How far `word` lies above the nearest point.
    fn error(self, word: u32) -> i64 {
        i64::from(word.plus(self.spacing / 2) & (self.spacing - 1)) - i64::from(self.spacing / 2)
    }

    /// The power that rotates by minus `body`, rounded down.
    fn body_power(self, body: u32) -> usize {
        ((body & self.spacing.negated()).negated() >> self.shift) as usize
    }
}
