//! The product of two wide polynomials, on the 128-bit transform of the `tfhe-fft` crate (MOSFHET, section 3.4).

use tfhe_fft::fft128::{Plan, f128};

use crate::error::{Result, error};

const DEGREES: std::ops::RangeInclusive<usize> = 64..=1 << 15;

/// Multiplies polynomials modulo X^N + 1 with 106 bits of precision, where the usual transform has 53. It takes the
/// place of the paper's 128-bit Karatsuba product (MOSFHET, section 3.4).
///
/// ```
/// use fheather_core::toolbox::PreciseFft;
///
/// let (x, y) = ((1 << 45) + 1, (1 << 45) - 3);
/// let (mut a, mut b) = ([0; 64], [0; 64]);
/// (a[63], b[2]) = (x, y);
///
/// // X^65 is −X.
/// assert_eq!(PreciseFft::new(64)?.multiply(&a, &b)?[..3], [0, -i128::from(x) * i128::from(y), 0]);
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct PreciseFft(Plan);

/// A spectrum in double-double precision: the high and the low doubles of the real parts, and then of the imaginary
/// parts.
pub(super) struct Spectrum([Vec<f64>; 4]);

impl PreciseFft {
    /// Plans for polynomials of `degree` coefficients.
    pub fn new(degree: usize) -> Result<Self> {
        if !degree.is_power_of_two() || !DEGREES.contains(&degree) {
            let (least, most) = DEGREES.into_inner();
            return Err(error!(InvalidValue, "the degree is {degree}; use a power of two, {least} to {most}"));
        }
        Ok(Self(Plan::new(degree / 2)))
    }

    /// The product, modulo 2^128. Each coefficient is within 2^−100 of the product of the two factors' Euclidean
    /// norms, and so exact where that product is below 2^99.
    pub fn multiply(&self, a: &[i64], b: &[i64]) -> Result<Vec<i128>> {
        let degree = 2 * self.0.fft_size();
        if let Some(wrong) = [a, b].iter().find(|factor| factor.len() != degree) {
            return Err(error!(InvalidValue, "a polynomial has {} coefficients; give {degree}", wrong.len()));
        }
        Ok(self.product(&self.forward(a.iter().copied()), &self.forward(b.iter().copied())))
    }

    /// The upper half of the coefficients are the imaginary parts.
    pub(super) fn forward(&self, coefficients: impl Iterator<Item = i64>) -> Spectrum {
        let exact = |word: i64| f128::add_f64_f64((word >> 32 << 32) as f64, f64::from(word as u32));
        let (mut re0, mut re1): (Vec<_>, Vec<_>) = coefficients.map(exact).map(|f128(high, low)| (high, low)).unzip();
        let mut im0 = re0.split_off(self.0.fft_size());
        let mut im1 = re1.split_off(self.0.fft_size());
        self.0.fwd(&mut re0, &mut re1, &mut im0, &mut im1);
        Spectrum([re0, re1, im0, im1])
    }

    pub(super) fn product(&self, a: &Spectrum, b: &Spectrum) -> Vec<i128> {
        let points = self.0.fft_size();
        let [mut re0, mut re1, mut im0, mut im1] = std::array::from_fn(|_| vec![0.0; points]);
        for at in 0..points {
            let [(a, b), (c, d)] =
                [a, b].map(|Spectrum([re0, re1, im0, im1])| (f128(re0[at], re1[at]), f128(im0[at], im1[at])));
            (f128(re0[at], re1[at]), f128(im0[at], im1[at])) = (a * c - b * d, a * d + b * c);
        }
        self.0.inv(&mut re0, &mut re1, &mut im0, &mut im1);
        // The inverse transform multiplies by the number of points.
        let scale = 1.0 / points as f64;
        let parts = re0.iter().zip(&re1).chain(im0.iter().zip(&im1));
        parts.map(|(high, low)| nearest(high * scale, low * scale)).collect()
    }
}

/// The integer nearest to `high + low`, modulo 2^128.
fn nearest(high: f64, low: f64) -> i128 {
    let whole = high.round();
    let modulus = 2f64.powi(128);
    // The remainder is exact, and a magnitude below 2^128 converts without saturating.
    let magnitude = (whole.abs() - (whole.abs() / modulus).floor() * modulus) as u128 as i128;
    let signed = if whole < 0.0 { magnitude.wrapping_neg() } else { magnitude };
    signed.wrapping_add((high - whole + low).round() as i128)
}
