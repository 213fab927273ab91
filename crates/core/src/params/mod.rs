//! The default parameter set. Its security estimates and its failure probability are in `docs/security.md`.

pub mod circuit;
pub mod noise;
#[cfg(test)]
pub mod selector_noise;

use crate::math::gadget::Gadget;
use crate::math::sampling::Noise;

/// GLWE modulo 2^64 under a binary key of `rank` polynomials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ring {
    pub degree: usize,
    pub rank: usize,
    pub noise: Noise,
}

impl Ring {
    /// The dimension of an extracted LWE ciphertext.
    pub const fn dimension(&self) -> usize {
        self.rank * self.degree
    }

    /// The top bits of a key's bodies that are kept. The rest lie two or more below the noise.
    pub const fn body_bits(&self) -> u32 {
        match self.noise.bound_log() {
            Some(bound_log) => 64 - (bound_log - 1),
            None => 64,
        }
    }
}

/// The way from a ring's key to the small binary key that drives a blind rotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeySwitching {
    pub dimension: usize,
    pub noise: Noise,
    pub gadget: Gadget,
}

pub const RING: Ring = Ring { degree: 2048, rank: 1, noise: Noise::Uniform { bound_log: 17 } };

pub const KEY_SWITCHING: KeySwitching =
    KeySwitching { dimension: 918, noise: Noise::Uniform { bound_log: 45 }, gadget: Gadget { base_log: 4, levels: 4 } };

pub const ROTATION_GADGET: Gadget = Gadget { base_log: 23, levels: 1 };

/// The dimension of the LWR cipher's key.
pub const LWR_DIMENSION: usize = 464;

/// The values that a bootstrap tells apart: two message bits and two carry bits, under one padding bit.
pub const DIGIT_VALUES: usize = 16;

/// A digit's unit, as a 32-bit torus word: 1/32.
pub const DIGIT_STEP: u32 = 1 << 27;

/// The most noise that may enter a bootstrap, in variances of a bootstrap's output: a 2-norm of 6.
pub const MAX_NOISE: f64 = 36.0;

/// The most noise of a digit that selectors choose, in the same unit.
pub const MAX_LEAF_NOISE: f64 = 11.0;

/// The most selectors that may choose one entry, if they come from rotations by pairs.
pub const MAX_PAIR_SELECTORS: usize = 10;

pub const PACKING_GADGET: Gadget = Gadget { base_log: 16, levels: 2 };

/// The bits kept of each word of a result.
pub const RESULT_BITS: u32 = 13;

/// The most noise that `low + 4 · high` may have on its way into a result, in the same unit.
pub const MAX_RESULT_NOISE: f64 = 160.0;
