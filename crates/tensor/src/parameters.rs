//! The sizes of the scheme, and its noise by the heuristic of appendix F.2. A variance is in fractions of the torus,
//! squared.

use fheather_base::{Code, Error, Result};

use crate::exponent::galois_keys;
use crate::extraction::{FACTORS, MODULUS, SPECTRA};
use crate::sampling::{ERROR_VARIANCE, WIDE_DEVIATION_LOG, weight};
use crate::{SPARE_BITS, VALUES, circulant, lwe};

/// Below these, runs of q exponents blur the 64 values; above them, the transforms are no longer exact.
const DEGREES: std::ops::RangeInclusive<usize> = 131..=2039;

/// Larger rings and longer keys have more noise, and are refused where a gate fails more often than this.
const MAX_FAILURE_LOG2: f64 = -40.0;

/// Two rings and a short key. A value of this type has been checked, but its security has not been estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameters {
    pub(crate) degrees: [usize; 2],
    pub(crate) short: usize,
}

fn step_square() -> f64 {
    4f64.powi(SPARE_BITS as i32 - 64)
}

/// The variance from rounding a ciphertext to multiples of 1/`modulus`, under a key of `len` coefficients (equation
/// 12).
fn rounding(len: usize, modulus: f64) -> f64 {
    (2 * weight(len) + 1) as f64 / 12.0 / (modulus * modulus)
}

impl Parameters {
    /// Section 6.2: p = 1439, q = 1447, and a short key of 600. **It has about 82 bits of security** by today's
    /// estimate; the paper claims at least 80.
    pub const PAPER_82_BITS: Self = Self { degrees: [1439, 1447], short: 600 };

    /// Rings of the distinct prime degrees `p` and `q`, and a key of `short` coefficients for the inner products.
    ///
    /// The degrees are from 131 to 2039, `p` is none of 239, 251 and 257, and `short` is from 3 to `p`. A set whose
    /// [`failure_log2`](Self::failure_log2) is above −40 is refused.
    pub fn new(p: usize, q: usize, short: usize) -> Result<Self> {
        let refuse = |message: String| Err(Error::new(Code::InvalidValue, message));
        for (name, degree) in [("p", p), ("q", q)] {
            if !DEGREES.contains(&degree) || (2..degree).any(|divisor| degree.is_multiple_of(divisor)) {
                return refuse(format!(
                    "{name} is {degree}; give a prime from {} to {}",
                    DEGREES.start(),
                    DEGREES.end()
                ));
            }
        }
        if p == q {
            return refuse(format!("p and q are both {p}; give two distinct primes"));
        }
        if MODULUS.is_multiple_of(p as u64) {
            return refuse(format!("p is {p}, which divides the tensor's modulus; take any but 239, 251 and 257"));
        }
        if !(3..=p).contains(&short) {
            return refuse(format!("the short key has {short} coefficients; give 3 to {p}"));
        }
        let parameters = Self { degrees: [p, q], short };
        if parameters.failure_log2() > MAX_FAILURE_LOG2 {
            return refuse(format!(
                "a gate would fail once in 2^{:.0}; take smaller rings or a shorter key",
                -parameters.failure_log2()
            ));
        }
        Ok(parameters)
    }

    /// The memory that a gate key takes.
    pub fn key_bytes(&self) -> u64 {
        let [p, q] = self.degrees;
        let ring = |degree: usize| (2 * self.short + galois_keys(degree, self.short)) * circulant::LEVELS * 2 * degree;
        // D's spectrum is held while the key is made.
        let points = ring(p) + ring(q) + (SPECTRA + 1) * p * q;
        16 * points as u64 + 8 * (p * lwe::LEVELS * (self.short + 1)) as u64
    }

    /// log2 of the probability that a gate fails in the worst case: its weights add up to 63, its inputs are the
    /// noisiest outputs, and their errors are all equal.
    pub fn failure_log2(&self) -> f64 {
        let [p, q] = self.degrees.map(|degree| degree as f64);
        let inputs = ((VALUES - 1) as f64).powi(2) * self.output_variance(0.5).max(self.fresh_variance());
        let variance = inputs + self.switch_variance() + rounding(self.short, p * q);
        // The function can change only at a multiple of q, which may be up to q/2 from the ideal boundary. That narrows
        // the margin.
        let margin = 0.5 / VALUES as f64 - 0.5 / p;
        libm::erfc(margin / (2.0 * variance).sqrt()).max(f64::MIN_POSITIVE).log2()
    }

    pub(crate) fn fresh_variance(&self) -> f64 {
        4f64.powi(WIDE_DEVIATION_LOG as i32) * step_square()
    }

    /// The variance that the switch to the short key adds (equation 13).
    pub(crate) fn switch_variance(&self) -> f64 {
        let p = self.degrees[0];
        let base = f64::from(1 << lwe::BASE_LOG);
        (p * lwe::LEVELS) as f64 * (base * base + 2.0) / 12.0 * self.fresh_variance()
            + rounding(p, base.powi(lwe::LEVELS as i32))
    }

    /// The variance of a coefficient after the inner product in one ring (equation 15).
    pub(crate) fn exponent_variance(&self, side: usize) -> f64 {
        let degree = self.degrees[side] as f64;
        let terms = self.short as f64;
        // `taken` is the fraction of logarithms that belong to some term. A gap between two of them takes one key
        // switch, or several if it is wider than the largest Galois key's step.
        let taken = 1.0 - (-terms / degree).exp();
        let switches = degree * taken / (1.0 - (1.0 - taken).powi(galois_keys(self.degrees[side], self.short) as i32));
        let digit_square = 4f64.powi(circulant::BASE_LOG as i32) / 12.0;
        (2.0 * terms + switches) * circulant::LEVELS as f64 * degree * digit_square * ERROR_VARIANCE * step_square()
    }

    /// The variance of a coefficient after the tensor product (equation 16), the key switch and the trace, which sums q
    /// coefficients.
    pub(crate) fn combined_variance(&self) -> f64 {
        let [p, q] = self.degrees.map(|degree| degree as f64);
        let modulus = MODULUS as f64;
        let [first, second] = [0, 1].map(|side| self.exponent_variance(side) + rounding(self.degrees[side], modulus));
        let tensor = (VALUES as f64 * modulus).powi(2) * first * second;
        // A digit of a tensor is the product of two digits.
        let digit_squares: f64 = FACTORS.iter().map(|factor| ((factor * factor) as f64 / 12.0).powi(2)).sum();
        q * (tensor + 3.0 * p * q * digit_squares * ERROR_VARIANCE * step_square()) + first + second
    }

    /// The variance of an output that is 1 for the fraction `share` of the values. The errors of all coefficients sum
    /// to about zero, hence the factor 1 − `share`.
    pub(crate) fn output_variance(&self, share: f64) -> f64 {
        self.degrees[0] as f64 * share * (1.0 - share) * self.combined_variance()
    }
}
