//! Shifts and bit rotations, by a barrel shifter: stage i shifts by 2^i bits if bit i of the amount is set. A stage
//! whose bit is public needs no `select`.

use super::Integers;
use crate::digits::Digit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    RotateLeft,
    RotateRight,
}

impl Shift {
    /// The place that moves to `place` in a shift by `distance` places, if any does.
    fn origin(self, place: usize, distance: usize, count: usize) -> Option<usize> {
        match self {
            Self::Left => place.checked_sub(distance),
            Self::Right => Some(place + distance).filter(|origin| *origin < count),
            Self::RotateLeft => Some((place + count - distance) % count),
            Self::RotateRight => Some((place + distance) % count),
        }
    }
}

impl Integers {
    /// The amount is taken modulo the least power of two that is not below the width; every unsigned type has enough
    /// bits for that.
    pub fn shift(&mut self, shift: Shift, digits: &[Digit], amount: &[Digit], signed: bool) -> Vec<Digit> {
        let count = digits.len();
        let fill = if signed && shift == Shift::Right { &self.sign(digits) * 3 } else { Digit::ZERO };
        let bit = |this: &mut Self, at: usize| this.builder.lookup(&amount[at / 2], |digit| digit >> (at % 2) & 1);

        let odd = bit(self, 0);
        let mut digits = self.shift_one_bit(shift, digits, &odd, &fill);
        for stage in 0..count.next_power_of_two().ilog2() as usize {
            let moved = |place| shift.origin(place, 1 << stage, count).map_or(&fill, |origin| &digits[origin]).clone();
            let moved: Vec<Digit> = (0..count).map(moved).collect();
            let condition = bit(self, stage + 1);
            digits = self.select(&condition, &moved, &digits);
        }
        digits
    }

    /// Shifts by `bit`, which is 0 or 1. One rotation gives both the part of a digit that stays and the part that moves
    /// to its neighbour.
    pub(super) fn shift_one_bit(&mut self, shift: Shift, digits: &[Digit], bit: &Digit, fill: &Digit) -> Vec<Digit> {
        let is_left = matches!(shift, Shift::Left | Shift::RotateLeft);
        let kept = |digit: i32, bit: i32| if is_left { digit << bit & 3 } else { digit >> bit };
        let handed_on = |digit: i32, bit: i32| if is_left { digit << bit >> 2 } else { 2 * (digit & bit) };
        let shifted = |(place, digit)| {
            let neighbour = shift.origin(place, 1, digits.len()).map_or(fill, |origin| &digits[origin]);
            let parts =
                [self.builder.lookup_pair(digit, bit, kept), self.builder.lookup_pair(neighbour, bit, handed_on)];
            self.builder.sum(&[(1, &parts[0]), (1, &parts[1])]).within(0, 3)
        };
        digits.iter().enumerate().map(shifted).collect()
    }
}
