//! A small encrypted integer: a linear combination of gates' outputs, with the range that its value lies in.

use std::ops::{Add, Mul, Sub};

/// One output of a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Wire {
    pub gate: u32,
    pub slot: u16,
}

/// The value `constant + Σ factor · wire`, which lies from `min` to `max`. Adding and scaling digits takes no
/// bootstrap, but increases their noise, which the builder works out from the terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digit {
    /// Sorted by wire, with no zero factor.
    pub(super) terms: Vec<(Wire, i32)>,
    pub(super) constant: i32,
    pub(super) min: i32,
    pub(super) max: i32,
}

/// A digit written as `base + scale · unit`. The least value of `unit` is 0, its factors have no common divisor, and
/// its first factor is positive. Digits that differ only by a constant, a sign or a multiple have the same `unit`, and
/// so share their bootstraps.
pub(super) struct Normal {
    pub unit: Digit,
    pub scale: i32,
    pub base: i32,
}

impl Digit {
    pub const ZERO: Self = Self::known(0);

    pub const fn known(value: i32) -> Self {
        Self { terms: Vec::new(), constant: value, min: value, max: value }
    }

    pub(super) fn wire(wire: Wire, min: i32, max: i32) -> Self {
        Self { terms: vec![(wire, 1)], constant: 0, min, max }
    }

    pub fn low(&self) -> i32 {
        self.min
    }

    pub fn high(&self) -> i32 {
        self.max
    }

    /// How many values the range holds.
    pub fn span(&self) -> i32 {
        self.max - self.min + 1
    }

    /// The value, where it is public.
    pub fn value(&self) -> Option<i32> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Whether the value is always `low` or `high`, and never between.
    pub fn is_either(&self, low: i32, high: i32) -> bool {
        (self.min, self.max) == (low, high) && self.normal().scale.abs() == high - low
    }

    /// Narrows the range to one that the caller has proved. The tests' plaintext evaluator asserts that it holds.
    pub fn within(self, min: i32, max: i32) -> Self {
        let (min, max) = (min.max(self.min), max.min(self.max));
        assert!(min <= max, "a digit has a value");
        if min == max { Self::known(min) } else { Self { min, max, ..self } }
    }

    pub(super) fn normal(&self) -> Normal {
        let Some((_, leading)) = self.terms.first() else {
            return Normal { unit: Self::ZERO, scale: 1, base: self.constant };
        };
        let divisor = self.terms.iter().fold(0, |divisor, (_, factor)| gcd(divisor, factor.abs()));
        let scale = divisor * leading.signum();
        let ends = [self.min, self.max].map(|end| end - self.constant);
        let [low, high] = if scale > 0 { ends } else { [-ends[1], -ends[0]] };
        let (low, high) = (-(-low).div_euclid(divisor), high.div_euclid(divisor));
        let terms = self.terms.iter().map(|(wire, factor)| (*wire, factor / scale)).collect();
        Normal {
            unit: Self { terms, constant: -low, min: 0, max: high - low },
            scale,
            base: self.constant + scale * low,
        }
    }
}

fn gcd(a: i32, b: i32) -> i32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Add<&Digit> for Digit {
    type Output = Digit;

    fn add(mut self, other: &Digit) -> Digit {
        for (wire, factor) in &other.terms {
            match self.terms.binary_search_by_key(wire, |(wire, _)| *wire) {
                Ok(at) if self.terms[at].1 == -factor => drop(self.terms.remove(at)),
                Ok(at) => self.terms[at].1 += factor,
                Err(at) => self.terms.insert(at, (*wire, *factor)),
            }
        }
        let constant = self.constant + other.constant;
        if self.terms.is_empty() {
            return Digit::known(constant);
        }
        Digit { terms: self.terms, constant, min: self.min + other.min, max: self.max + other.max }
    }
}

impl Sub<&Digit> for Digit {
    type Output = Digit;

    fn sub(self, other: &Digit) -> Digit {
        self + &(other * -1)
    }
}

impl Add<i32> for Digit {
    type Output = Digit;

    fn add(self, constant: i32) -> Digit {
        self + &Digit::known(constant)
    }
}

impl Mul<i32> for &Digit {
    type Output = Digit;

    fn mul(self, scale: i32) -> Digit {
        if scale == 0 {
            return Digit::ZERO;
        }
        let terms = self.terms.iter().map(|(wire, factor)| (*wire, factor * scale)).collect();
        let (a, b) = (self.min * scale, self.max * scale);
        Digit { terms, constant: self.constant * scale, min: a.min(b), max: a.max(b) }
    }
}
