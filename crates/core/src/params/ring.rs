//! The shapes of GLWE and LWE keys.

use crate::math::gadget::Gadget;
use crate::math::sampling::Noise;

/// GLWE over the torus polynomials modulo X^`degree` + 1, under a binary key of `rank` polynomials.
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

    /// How many top bits of each body coefficient a key stores. The rounding error is at most a quarter of the
    /// largest noise.
    pub const fn body_bits(&self) -> u32 {
        match self.noise.bound_log() {
            Some(bound_log) => 64 - (bound_log - 1),
            None => 64,
        }
    }
}

/// A key switch from a ring's key to the short binary key that drives a blind rotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeySwitching {
    /// The length of the short key.
    pub dimension: usize,
    /// The noise of the encryptions under the short key.
    pub noise: Noise,
    pub gadget: Gadget,
}
