//! The type of one element, and its text form.

use std::fmt;

use ethnum::U256;

use crate::error::{Result, error};

/// `bool`, an integer type, or a word: an unsigned integer of any number of digits, of which described types are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    bits: u16,
    signed: bool,
    is_word: bool,
}

impl Scalar {
    pub const BOOL: Self = Self::unsigned(1);

    /// A container stores a type as its place in this list, so the list only grows at its end.
    pub const ALL: [Self; 12] = [
        Self::BOOL,
        Self::unsigned(8),
        Self::unsigned(16),
        Self::unsigned(32),
        Self::unsigned(64),
        Self::unsigned(128),
        Self::unsigned(256),
        Self::signed(8),
        Self::signed(16),
        Self::signed(32),
        Self::signed(64),
        Self::signed(128),
    ];

    const fn unsigned(bits: u16) -> Self {
        Self { bits, signed: false, is_word: false }
    }

    const fn signed(bits: u16) -> Self {
        Self { bits, signed: true, is_word: false }
    }

    /// The most digits in a word.
    pub const MAX_DIGITS: usize = 128;

    /// The word of one digit. A container holds a described field as an array of these.
    pub const DIGIT: Self = Self::word(1);

    /// The word `dN`, for N from 1 to [`Scalar::MAX_DIGITS`].
    pub const fn word(digits: usize) -> Self {
        Self { bits: 2 * digits as u16, signed: false, is_word: true }
    }

    pub fn is_word(self) -> bool {
        self.is_word
    }

    pub fn bits(self) -> usize {
        self.bits.into()
    }

    pub fn is_signed(self) -> bool {
        self.signed
    }

    pub fn byte_len(self) -> usize {
        self.bits().div_ceil(8)
    }

    /// Encrypted digits hold two bits each, the lowest first.
    pub fn digit_count(self) -> usize {
        self.bits().div_ceil(2)
    }

    fn all_ones(self) -> U256 {
        U256::MAX >> (256 - self.bits)
    }

    /// The bits of a value written in decimal or with `0x`, or as `true` or `false`. An error does not repeat the
    /// text, which may be a secret.
    pub fn parse(self, text: &str) -> Result<U256> {
        if self == Self::BOOL {
            let value: bool = text.parse().map_err(|_| error!(InvalidValue, "expected true or false for a bool"))?;
            return Ok(value.into());
        }
        let (negative, magnitude) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
        let hex = magnitude.strip_prefix("0x").or(magnitude.strip_prefix("0X"));
        let (radix, digits) = hex.map_or((10, magnitude), |digits| (16, digits));
        if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
            return Err(error!(InvalidValue, "expected a whole number for a {self}, in decimal or with 0x"));
        }
        let highest = self.all_ones() >> u32::from(self.signed);
        let lowest = if self.signed { highest + 1 } else { U256::ZERO };
        match U256::from_str_radix(digits, radix) {
            Ok(value) if negative && value <= lowest => Ok(value.wrapping_neg() & self.all_ones()),
            Ok(value) if !negative && value <= highest => Ok(value),
            _ => {
                let (lowest, highest) = (self.format(lowest), self.format(highest));
                Err(error!(InvalidValue, "the value is out of range: a {self} holds {lowest} to {highest}"))
            }
        }
    }

    /// The value of `bits`, in decimal or as `true` or `false`.
    pub fn format(self, bits: U256) -> String {
        if self == Self::BOOL {
            (bits != 0).to_string()
        } else if self.signed && bits > self.all_ones() >> 1 {
            format!("-{}", bits.wrapping_neg() & self.all_ones())
        } else {
            bits.to_string()
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::BOOL => f.write_str("bool"),
            Self { is_word: true, .. } => write!(f, "d{}", self.digit_count()),
            Self { bits, signed, .. } => write!(f, "{}{bits}", if signed { 'i' } else { 'u' }),
        }
    }
}
