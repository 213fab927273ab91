//! The noise of a gate's output, after section 5.1 of the paper, and how often it makes the next gate fail.
//!
//! The output's variance has a term from the blind rotation, the modulus switch to Qks, the key switch and the modulus
//! switch to q. A gate of k inputs fails when the sum of their errors passes q/8:
//!
//! ```text
//! β² = (q/Q)²·V_rotation + (q/Qks)²·(V_first_rounding + V_switch) + V_second_rounding
//! P(failure) = erfc((q/8) / (β·√(2k)))
//! ```

use crate::sampling::SIGMA;
use crate::{Accumulator, Distribution, Set};

impl Set {
    /// The paper's β: the standard deviation of a gate's error, in steps of the integers modulo q.
    ///
    /// The paper gives an upper bound. This estimate is tighter in two ways: it counts the gadget's top digit at its
    /// true width, and it counts no noise for a digit that is 0.
    pub fn deviation(self, accumulator: Accumulator) -> f64 {
        let n = self.dimension as f64;
        let degree = self.degree as f64;
        let q = f64::from(self.modulus);
        let switch_modulus = f64::from(1u32 << self.switch_bits);
        let squares: f64 = (0..self.gadget.digits).map(|digit| 4f64.powi(self.gadget.width(digit) as i32)).sum();
        let not_zero =
            |base: u32, weight: u32, modulus: f64| 1.0 - (f64::from(weight) / modulus).max(1.0 / f64::from(base));
        let products = match accumulator {
            Accumulator::Ap => self.ap_weights().map(|weight| not_zero(self.ap_base, weight, q)).sum(),
            _ => 2.0 * self.multiples(accumulator).len() as f64,
        };
        let rotation = products * n * degree * squares / 6.0 * SIGMA * SIGMA;
        let first_rounding = (degree * 2.0 / 3.0 + 1.0) / 12.0;
        let digits: f64 = self.switch_weights().map(|weight| not_zero(self.switch_base, weight, switch_modulus)).sum();
        let switch = SIGMA * SIGMA * degree * digits;
        let square = match self.secret {
            Distribution::Binary => 0.5,
            Distribution::Ternary => 2.0 / 3.0,
            Distribution::Gaussian => SIGMA * SIGMA,
        };
        let second_rounding = (n * square + 1.0) / 12.0;
        let rotation = rotation * q * q / 4f64.powi(self.gadget.modulus_bits as i32);
        (rotation + (first_rounding + switch) * (q / switch_modulus).powi(2) + second_rounding).sqrt()
    }

    /// β as measured, to about 2%. `None` where it was not, as under AP at the sets with the largest keys.
    pub fn measured_deviation(self, accumulator: Accumulator) -> Option<f64> {
        self.measured[accumulator as usize]
    }

    /// log₂ of the chance that a two-input gate fails, from the measured β.
    pub fn measured_failure_log2(self, accumulator: Accumulator) -> Option<f64> {
        self.measured_deviation(accumulator).map(|deviation| self.failure_log2(deviation))
    }

    /// log₂ of the chance that a two-input gate fails, if its inputs have independent normal errors of `deviation`.
    /// XOR doubles both the error and the margin, so it is no worse.
    pub fn failure_log2(self, deviation: f64) -> f64 {
        self.tail_log2(2.0, deviation)
    }

    /// As [`failure_log2`](Self::failure_log2), for majority.
    pub fn majority_failure_log2(self, deviation: f64) -> f64 {
        self.tail_log2(3.0, deviation)
    }

    fn tail_log2(self, inputs: f64, deviation: f64) -> f64 {
        libm::erfc(f64::from(self.modulus) / 8.0 / (deviation * (2.0 * inputs).sqrt())).log2()
    }
}
