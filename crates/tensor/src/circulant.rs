//! Circulant LWE and GSW encryption (section 3.2), key switching and the external product (section 4.1).
//!
//! A value m is held in the exponent, as an encryption of T^m. The two operations on it are
//!
//! ```text
//! external product:         CLWE(T^m) × GSW(T^x)  →  CLWE(T^(m + x))
//! Galois map, key switch:   CLWE(T^m)             →  CLWE(T^(m·k)),  by substituting T^k for T
//! ```

use rustfft::num_complex::Complex64;
use zeroize::Zeroizing;

use crate::ring::{Ring, Scratch, Spectrum, Split, substitute, wipe};
use crate::sampling::Randomness;

/// The gadget of section 6.2: seven digits of eight bits. They cover all 56 bits of the modulus, so the decomposition
/// is exact.
pub const LEVELS: usize = 7;
pub const BASE_LOG: u32 = 8;

/// A circulant LWE ciphertext, as a mask and a body. Its phase is body − mask·key.
pub type Clwe = [Vec<u64>; 2];

pub struct RingSecret {
    pub coefficients: Zeroizing<Vec<i32>>,
    spectrum: Spectrum,
}

impl Drop for RingSecret {
    fn drop(&mut self) {
        wipe(&mut self.spectrum);
    }
}

impl RingSecret {
    pub fn new(ring: &Ring, coefficients: Zeroizing<Vec<i32>>) -> Self {
        Self { spectrum: ring.small(coefficients.iter().copied(), &mut ring.scratch()), coefficients }
    }

    /// `sum += mask · key`, exactly.
    pub fn add_product(&self, ring: &Ring, mask: &[u64], sum: &mut [u64], scratch: &mut Scratch) {
        let mut product = ring.wide(mask, Split::HALVES, scratch);
        product.iter_mut().zip(&self.spectrum).for_each(|(point, key)| *point *= key);
        ring.add_back(&mut product, Split::HALVES, sum, scratch);
        wipe(&mut product);
    }

    /// Encrypts a polynomial. The body reveals the sum of the message's coefficients, so that sum must be public.
    pub fn encrypt(
        &self,
        ring: &Ring,
        message: impl Fn(usize) -> u64,
        (randomness, number): (&Randomness, usize),
        scratch: &mut Scratch,
    ) -> Clwe {
        let mask = randomness.mask(number, ring.degree);
        let error = randomness.error(number, ring.degree);
        let mut body: Vec<u64> = error.iter().enumerate().map(|(at, error)| error.wrapping_add(message(at))).collect();
        self.add_product(ring, &mask, &mut body, scratch);
        [mask, body]
    }
}

/// Encryptions of one or two secret polynomials times each weight of the gadget, transformed.
#[derive(Clone, Default)]
pub struct GadgetKey(Vec<[Spectrum; 2]>);

impl GadgetKey {
    /// Encrypts `messages`, with the randomness of the ciphertexts numbered from `2 · LEVELS · number` on.
    fn new(ring: &Ring, key: &RingSecret, messages: &[&[i32]], (randomness, number): (&Randomness, usize)) -> Self {
        let scratch = &mut ring.scratch();
        let row = |row: usize| {
            let message = messages[row / LEVELS];
            let shift = weight_log(row % LEVELS);
            let source = (randomness, 2 * LEVELS * number + row);
            let clwe = key.encrypt(ring, |at| (message[at] as u64) << shift, source, scratch);
            clwe.map(|poly| ring.wide(&poly, Split::HALVES, scratch))
        };
        Self((0..messages.len() * LEVELS).map(row).collect())
    }

    /// The GSW encryption of T^`exponent`, for a secret exponent of −1, 0 or 1.
    pub fn gsw(ring: &Ring, key: &RingSecret, exponent: i32, source: (&Randomness, usize)) -> Self {
        let degree = ring.degree;
        let square = exponent * exponent;
        let terms = [(degree - 1, (square - exponent) >> 1), (0, 1 - square), (1, (square + exponent) >> 1)];
        let mut monomial = Zeroizing::new(vec![0; degree]);
        let mut product = Zeroizing::new(vec![0; degree]);
        for (power, factor) in terms {
            monomial[power] = factor;
            key.coefficients.iter().enumerate().for_each(|(at, key)| product[(at + power) % degree] -= factor * key);
        }
        Self::new(ring, key, &[&product, &monomial], source)
    }

    /// The key that switches from key(T^`factor`) back to key(T).
    pub fn galois(ring: &Ring, key: &RingSecret, factor: usize, source: (&Randomness, usize)) -> Self {
        let mut negated = Zeroizing::new(substitute(&key.coefficients, factor, 0));
        negated.iter_mut().for_each(|coefficient| *coefficient = -*coefficient);
        Self::new(ring, key, &[&negated], source)
    }

    /// Adds the product of each secret polynomial with one of `factors` to `sum`.
    fn add_product(&self, ring: &Ring, factors: &[Vec<u64>], sum: &mut Clwe, scratch: &mut Scratch) {
        // Adding half the base at every level lets each signed digit be read as a bit field, with no carries.
        let halves: u64 = (0..LEVELS).map(|level| 1 << (weight_log(level) + BASE_LOG - 1)).sum();
        let mut products = [(); 2].map(|()| vec![Complex64::ZERO; ring.degree]);
        for (at, row) in self.0.iter().enumerate() {
            let digit = |word: &u64| i32::from((word.wrapping_add(halves) >> weight_log(at % LEVELS)) as u8) - 128;
            let digits = ring.small(factors[at / LEVELS].iter().map(digit), scratch);
            for (product, points) in products.iter_mut().zip(row) {
                product
                    .iter_mut()
                    .zip(digits.iter().zip(points))
                    .for_each(|(sum, (digit, point))| *sum += digit * point);
            }
        }
        products.iter_mut().zip(sum).for_each(|(product, sum)| ring.add_back(product, Split::HALVES, sum, scratch));
    }

    /// Algorithm 2, for a key from [`gsw`](Self::gsw): adds the exponents.
    pub fn external_product(&self, ring: &Ring, clwe: &Clwe, scratch: &mut Scratch) -> Clwe {
        let mut product = [vec![0; ring.degree], vec![0; ring.degree]];
        self.add_product(ring, clwe, &mut product, scratch);
        product
    }

    /// The Galois map and algorithm 1, for a key from [`galois`](Self::galois): multiplies the exponent by `factor`.
    pub fn conjugate(&self, ring: &Ring, [mask, body]: &Clwe, factor: usize, scratch: &mut Scratch) -> Clwe {
        let mut switched = [vec![0; ring.degree], substitute(body, factor, 0)];
        self.add_product(ring, &[substitute(mask, factor, 0)], &mut switched, scratch);
        switched
    }
}

fn weight_log(level: usize) -> u32 {
    64 - BASE_LOG * (level as u32 + 1)
}
