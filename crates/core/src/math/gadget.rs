//! Gadget decomposition: a torus word as a few small signed digits.

use super::torus::Torus;

/// `levels` digits in base `2^base_log`. Level 0 is the most significant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gadget {
    pub base_log: u32,
    pub levels: u32,
}

impl Gadget {
    /// How many top bits of a word the digits keep. At least two fewer than the word has.
    pub const fn precision(self) -> u32 {
        self.base_log * self.levels
    }

    /// What a digit of one at `level` stands for.
    pub fn weight<W: Torus>(self, level: u32) -> W {
        W::ONE << (W::BITS - self.base_log * (level + 1))
    }

    /// The function that gives a word's digit at `level`, in [−base/2, base/2).
    ///
    /// Adding half a unit at every lower level stands in for the chain of carries. Ties round to even: a bias would add
    /// up over the ones of a binary key, where the rest of the rounding error cancels.
    #[inline(always)]
    pub fn digit<W: Torus>(self, level: u32) -> impl Fn(W) -> i32 + Copy {
        let dropped = W::BITS - self.precision();
        let halves = (level..self.levels).fold(W::ZERO, |sum, above| sum.plus(self.weight::<W>(above) >> 1));
        let (offset, higher, shift) = (halves.minus(W::ONE), level * self.base_log, W::BITS - self.base_log);
        move |word| (word.plus(offset).plus((word >> dropped) & W::ONE) << higher).signed_top(shift)
    }

    /// The top [`precision`](Self::precision) bits of a word, rounded, as an integer: the start of
    /// [`take_balanced`](Self::take_balanced). Above them stands one of the bits that are dropped, as the top bit of
    /// a further digit.
    #[inline(always)]
    pub fn round<W: Torus>(self, word: W) -> W {
        let dropped = W::BITS - self.precision();
        let coin = (word >> (dropped - 2)) & W::ONE;
        (word.plus(W::ONE << (dropped - 1)) >> dropped).plus(coin << (self.precision() + self.base_log - 1))
    }

    /// Takes the lowest digit off each of `rests`, so the levels come from the last to the first.
    ///
    /// These digits lie in [−base/2, base/2], and have a mean of zero, which matters in a base as small as 4. A digit
    /// of half the base takes the sign that makes the next digit smaller. The top digit has no next one, so there a
    /// dropped bit decides.
    #[inline(always)]
    pub fn take_balanced<W: Torus>(self, rests: &mut [W], digits: &mut [i32]) {
        assert_eq!(rests.len(), digits.len(), "each word has a digit");
        let base = 1 << self.base_log;
        for (rest, out) in rests.iter_mut().zip(digits) {
            let low = rest.signed_top(0);
            let digit = low & (base - 1);
            let carry = i32::from(digit + (low >> (2 * self.base_log - 1) & 1) > base / 2);
            *out = digit - carry * base;
            *rest = (*rest >> self.base_log).plus(W::ONE.times(carry));
        }
    }
}
