//! The parameters of a blind rotation.

use super::ring::Ring;
use crate::math::gadget::Gadget;

/// How one step of a blind rotation takes bits of the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// One bit s, by a CMux with GGSW(s).
    Single,
    /// Two bits s and t, from GGSW(s), GGSW(t) and GGSW(s·t). The first two come from the key of single steps.
    Pair,
}

impl Step {
    /// The key bits that a step takes.
    pub const fn bits(self) -> usize {
        match self {
            Self::Single => 1,
            Self::Pair => 2,
        }
    }

    /// The values that those bits can have, not counting all zeros. Each case rotates by a power of its own.
    pub const fn cases(self) -> usize {
        match self {
            Self::Single => 1,
            Self::Pair => 3,
        }
    }
}

/// The parameters of a rotation key. A value of this type has been checked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RotationSet {
    ring: Ring,
    dimension: usize,
    step: Step,
    gadget: Gadget,
}

impl RotationSet {
    /// For a binary key of `dimension` bits, encrypted in `ring`. Parameters that the kernel cannot run are a fault
    /// of the caller's, and those of a constant do not compile.
    pub const fn new(ring: Ring, dimension: usize, step: Step, gadget: Gadget) -> Self {
        assert!(ring.degree.is_power_of_two() && ring.rank > 0, "the ring is Z[X]/(X^N + 1) for a power of two N");
        assert!(dimension > 0 && dimension.is_multiple_of(step.bits()), "the key is a whole number of steps");
        assert!(gadget.levels > 0 && gadget.precision() < u64::BITS, "the digits fit in a word");
        assert!(
            matches!(step, Step::Single) || (ring.rank == 1 && gadget.levels <= 2),
            "steps of several bits are compiled for two columns and at most four rows"
        );
        Self { ring, dimension, step, gadget }
    }

    /// The same key and ring, taken by another kind of step.
    pub const fn by(self, step: Step) -> Self {
        Self::new(self.ring, self.dimension, step, self.gadget)
    }

    pub const fn ring(&self) -> &Ring {
        &self.ring
    }

    /// The length of the binary key.
    pub const fn dimension(&self) -> usize {
        self.dimension
    }

    pub const fn step(&self) -> Step {
        self.step
    }

    pub const fn gadget(&self) -> Gadget {
        self.gadget
    }

    pub const fn steps(&self) -> usize {
        self.dimension / self.step.bits()
    }

    /// The rows of each GGSW ciphertext.
    pub const fn rows(&self) -> usize {
        (self.ring.rank + 1) * self.gadget.levels as usize
    }
}
