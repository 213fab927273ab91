//! LWE key switching of a batch, as a matrix product on 32-bit words.
//!
//! With d_ij the gadget digits of mask word i, and K_ij an encryption of key bit i times weight j, the result is
//! (0, b) − Σ d_ij · K_ij.

use super::Lwe;
use crate::math::gadget::Gadget;
use crate::math::torus::Torus;
use crate::params::KeySwitching;
use crate::simd::{Aligned, Backend, dispatch};

/// Rows of the key that are applied at once, to save loads and stores of the sums. The key is padded with rows of zeros.
const ROWS_AT_ONCE: usize = 8;

/// Words in a cache line. Rows are padded to whole lines.
const LINE_WORDS: usize = 16;

/// An encryption under the small key of each bit of the large key, times each weight of the gadget.
pub struct KeySwitchKey {
    backend: Backend,
    gadget: Gadget,
    /// The dimensions of the large key and of the small one.
    from: usize,
    dimension: usize,
    rows: Aligned<u32>,
}

impl KeySwitchKey {
    /// `next_row` gives the rows in order: by bit of the large key, then by level.
    pub fn new(backend: Backend, from: usize, to: &KeySwitching, mut next_row: impl FnMut() -> Lwe<u32>) -> Self {
        let count = from * to.gadget.levels as usize;
        let pitch = pitch(to.dimension);
        let mut rows = Aligned::zeroed(count.next_multiple_of(ROWS_AT_ONCE) * pitch);
        for row in rows.chunks_exact_mut(pitch).take(count) {
            row[..=to.dimension].copy_from_slice(&next_row().0);
        }
        Self { backend, gadget: to.gadget, from, dimension: to.dimension, rows }
    }

    /// The memory that a key from a key of `from` bits takes.
    pub const fn memory_bytes(from: usize, to: &KeySwitching) -> usize {
        (from * to.gadget.levels as usize).next_multiple_of(ROWS_AT_ONCE) * pitch(to.dimension) * size_of::<u32>()
    }

    pub fn gadget(&self) -> Gadget {
        self.gadget
    }

    /// An encryption of zero: a row of the top level, times the base. Its noise is as many times a row's.
    pub fn zero(&self, number: usize) -> impl Iterator<Item = u32> {
        let row = &self.rows[number * self.gadget.levels as usize * pitch(self.dimension)..][..=self.dimension];
        row.iter().map(|word| word << self.gadget.base_log)
    }

    /// Switches every input while each part of the key is in cache.
    pub fn switch(&self, inputs: &[Lwe<u32>]) -> Vec<Lwe<u32>> {
        let pitch = pitch(self.dimension);
        let mut sums = Aligned::zeroed(inputs.len() * pitch);
        let mut digits = Vec::new();
        for (input, sum) in inputs.iter().zip(sums.chunks_exact_mut(pitch)) {
            assert_eq!(input.mask().len(), self.from, "the input is under the large key");
            let (own_digits, rounding_error) = self.decompose(input.mask());
            digits.push(own_digits);
            // Half the key's bits are ones, so half of the known rounding error is expected in the phase.
            sum[self.dimension] = input.body().minus((rounding_error / 2) as u32);
        }
        dispatch!(self.backend, _simd => subtract_rows(&self.rows, pitch, &digits, &mut sums));
        sums.chunks_exact(pitch).map(|sum| Lwe(sum[..=self.dimension].to_vec())).collect()
    }

    /// The digits of a mask, in the order of the rows, and the sum of what they leave out.
    fn decompose(&self, mask: &[u32]) -> (Vec<i32>, i64) {
        let levels = self.gadget.levels as usize;
        let mut digits = vec![0; (mask.len() * levels).next_multiple_of(ROWS_AT_ONCE)];
        let mut rest = mask.to_vec();
        for level in 0..self.gadget.levels {
            let (digit, weight) = (self.gadget.digit(level), self.gadget.weight::<u32>(level));
            for ((word, rest), digits) in mask.iter().zip(&mut rest).zip(digits.chunks_exact_mut(levels)) {
                digits[level as usize] = digit(*word);
                *rest = rest.minus(weight.times(digit(*word)));
            }
        }
        (digits, rest.iter().map(|word| i64::from(*word as i32)).sum())
    }
}

const fn pitch(dimension: usize) -> usize {
    (dimension + 1).next_multiple_of(LINE_WORDS)
}

#[inline(always)]
fn subtract_rows(rows: &[u32], pitch: usize, digits: &[Vec<i32>], sums: &mut [u32]) {
    for (step, rows) in rows.chunks_exact(ROWS_AT_ONCE * pitch).enumerate() {
        let rows: [&[u32]; ROWS_AT_ONCE] = std::array::from_fn(|row| &rows[row * pitch..][..pitch]);
        for (digits, sum) in digits.iter().zip(sums.chunks_exact_mut(pitch)) {
            let digits = digits.as_chunks::<ROWS_AT_ONCE>().0[step];
            for (at, sum) in sum[..pitch].iter_mut().enumerate() {
                *sum = (0..ROWS_AT_ONCE).fold(*sum, |sum, row| sum.minus(rows[row][at].times(digits[row])));
            }
        }
    }
}
