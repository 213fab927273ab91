//! The ring Z_Q[X]/(X^N + 1), and gadget products in it.
//!
//! An RLWE ciphertext is a mask followed by a body, and its phase is body − mask·key. *Transformed* means in the domain
//! of the number-theoretic transform (NTT), where products are taken slot by slot. R is the Montgomery radix, and a
//! *factor* is a value in Montgomery form, that is, multiplied by R.
//!
//! A *row* is an RLWE ciphertext that is prepared for products: it is transformed, and multiplied by R/N, which one
//! Montgomery reduction and one inverse NTT cancel. For a polynomial p = Σ p_j·B^j with small signed digits p_j, the
//! gadget product and the external product are
//!
//! ```text
//! p ⊙ RLWE′(m)      = Σ p_j · RLWE(B^j·m)                  = RLWE(p·m)
//! (a, b) ⋄ RGSW(m)  = a ⊙ RLWE′(−key·m) + b ⊙ RLWE′(m)     = RLWE((b − a·key)·m)
//! ```

use std::collections::HashMap;

use fheather_base::sampling::{Masks, Seed};
use zeroize::Zeroizing;

use crate::sampling;
use crate::word::{Modulus, Word, vectorised};

/// A decomposition into signed digits. Each has `base_bits` bits, except the top one, which takes the bits that are
/// left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Gadget {
    pub modulus_bits: u32,
    pub base_bits: u32,
    pub digits: usize,
}

impl Gadget {
    pub fn shift(self, digit: usize) -> u32 {
        digit as u32 * self.base_bits
    }

    pub fn width(self, digit: usize) -> u32 {
        if digit + 1 == self.digits { self.modulus_bits - self.shift(digit) } else { self.base_bits }
    }
}

pub(crate) struct Arithmetic<W: Word> {
    pub degree: usize,
    pub modulus: Modulus<W>,
    pub gadget: Gadget,
    plan: W::Plan,
    /// Slot k of a transformed polynomial is its value at ψ to the power `exponents[k]`, where ψ is a primitive 2N-th
    /// root of unity.
    exponents: Vec<u32>,
    /// ψ^e − 1 as a factor, for each e below 2N.
    powers_less_one: Vec<W>,
}

/// The working memory of one external product.
pub(crate) struct Scratch<W: Word> {
    digits: Vec<W>,
    sums: Vec<W::Wide>,
    factors: Vec<W>,
}

/// Where a key's randomness comes from. Each row takes a stream of its own from both.
pub(crate) struct Randomness {
    pub masks: Masks,
    pub noise: Seed,
}

impl<W: Word> Arithmetic<W> {
    /// Q is the largest prime of the gadget's bits that is 1 modulo 2N. `None` if there is none, or if sums overflow.
    pub fn new(degree: usize, gadget: Gadget) -> Option<Self> {
        let order = 2 * degree as u64;
        let top = 1u64 << gadget.modulus_bits;
        let prime = tfhe_ntt::prime::largest_prime_in_arithmetic_progression64(order, 1, top / 2, top)?;
        if 2 * gadget.digits as u128 * u128::from(prime) > 1 << W::BITS {
            return None;
        }
        let plan = W::plan(degree, W::low(prime))?;
        let modulus = Modulus::<W>::new(prime);
        let mut points = vec![W::default(); degree];
        points[1] = W::low(1);
        W::forward(&plan, &mut points);
        let root = modulus.factor(points[0].into());
        let powers = std::iter::successors(Some(W::low(1)), |&power| Some(modulus.multiply(power, root)));
        let powers: Vec<u64> = powers.take(2 * degree).map(W::into).collect();
        let logarithms: HashMap<u64, u32> = powers.iter().copied().zip(0..).collect();
        let exponents = points.iter().map(|&point| logarithms[&point.into()]).collect();
        let powers_less_one = powers.iter().map(|power| modulus.factor(power - 1)).collect();
        Some(Self { degree, modulus, gadget, plan, exponents, powers_less_one })
    }

    pub fn prime(&self) -> u64 {
        self.modulus.prime.into()
    }

    /// 1/N, as a factor.
    pub fn inverse_degree(&self) -> W {
        self.modulus.factor(self.prime() - (self.prime() - 1) / self.degree as u64)
    }

    pub fn scratch(&self) -> Scratch<W> {
        Scratch {
            digits: vec![W::default(); 2 * self.gadget.digits * self.degree],
            sums: vec![W::Wide::default(); 2 * self.degree],
            factors: vec![W::default(); self.degree],
        }
    }

    pub fn forward(&self, polynomials: &mut [W]) {
        polynomials.chunks_exact_mut(self.degree).for_each(|polynomial| W::forward(&self.plan, polynomial));
    }

    pub fn backward(&self, polynomials: &mut [W]) {
        polynomials.chunks_exact_mut(self.degree).for_each(|polynomial| W::backward(&self.plan, polynomial));
    }

    pub fn scale(&self, values: &mut [W], factor: W) {
        let modulus = self.modulus;
        vectorised(
            #[inline(always)]
            move || {
                for value in values {
                    *value = modulus.multiply(*value, factor);
                }
            },
        );
    }

    pub fn add(&self, sums: &mut [W], terms: &[W]) {
        let modulus = self.modulus;
        vectorised(
            #[inline(always)]
            move || {
                for (sum, &term) in sums.iter_mut().zip(terms) {
                    *sum = modulus.add(*sum, term);
                }
            },
        );
    }

    /// Adds the slot-by-slot product of `values` and `factors` to `sums`.
    pub fn add_product(&self, sums: &mut [W], values: &[W], factors: &[W]) {
        let modulus = self.modulus;
        vectorised(
            #[inline(always)]
            move || {
                for ((sum, &value), &factor) in sums.iter_mut().zip(values).zip(factors) {
                    *sum = modulus.add(*sum, modulus.multiply(value, factor));
                }
            },
        );
    }

    /// The transform of a small, secret polynomial.
    pub fn transformed(&self, coefficients: &[i32]) -> Zeroizing<Vec<W>> {
        let modulus = self.modulus;
        let mut values = Zeroizing::new(coefficients.iter().map(|&value| modulus.signed(value)).collect::<Vec<W>>());
        self.forward(&mut values);
        values
    }

    /// The transform of a ring key, as factors.
    pub fn key(&self, coefficients: &[i32]) -> Zeroizing<Vec<W>> {
        let mut key = self.transformed(coefficients);
        self.scale(&mut key, self.modulus.factor(self.modulus.factor(1).into()));
        key
    }

    /// The coefficients of mask number `stream`.
    pub fn mask(&self, masks: &Masks, stream: u64, out: &mut [W]) {
        let mut words = vec![0u64; self.degree];
        masks.fill(stream, 0, &mut words);
        for (out, word) in out.iter_mut().zip(words) {
            *out = W::low(((u128::from(word) * u128::from(self.prime())) >> 64) as u64);
        }
    }

    /// Turns a transformed ciphertext into a row, by multiplying it by R/N.
    pub fn prepare(&self, row: &mut [W]) {
        self.scale(row, self.modulus.factor(self.inverse_degree().into()));
    }

    /// Turns polynomials of a row back into coefficients.
    pub fn recover(&self, polynomials: &mut [W]) {
        self.scale(polynomials, W::low(1));
        self.backward(polynomials);
    }

    /// RLWE′: row j encrypts the transformed `message` times the weight of digit j, on stream `first` + j.
    pub fn encrypt_rows(&self, key: &[W], message: &[W], random: &Randomness, first: u64, rows: &mut [W]) {
        for (digit, row) in rows.chunks_exact_mut(2 * self.degree).enumerate() {
            let stream = first + digit as u64;
            let (mask, body) = row.split_at_mut(self.degree);
            self.mask(&random.masks, stream, mask);
            self.forward(mask);
            body.copy_from_slice(message);
            self.scale(body, self.modulus.factor(1 << self.gadget.shift(digit)));
            self.add(body, &self.transformed(&sampling::gaussian(&random.noise, stream, self.degree)));
            self.add_product(body, mask, key);
            self.prepare(row);
        }
    }

    /// RGSW: the rows of −key·message, then those of the message.
    pub fn encrypt_rgsw(&self, key: &[W], message: &[W], random: &Randomness, first: u64, rows: &mut [W]) {
        let mut product = Zeroizing::new(vec![W::default(); self.degree]);
        self.add_product(&mut product, message, key);
        self.scale(&mut product, self.modulus.factor(self.prime() - 1));
        let (for_mask, for_body) = rows.split_at_mut(rows.len() / 2);
        self.encrypt_rows(key, &product, random, first, for_mask);
        self.encrypt_rows(key, message, random, first + self.gadget.digits as u64, for_body);
    }

    /// Leaves in `scratch` the transformed digits of one or two polynomials.
    pub fn decompose(&self, polynomials: &[W], scratch: &mut Scratch<W>) {
        let gadget = self.gadget;
        let modulus = self.modulus;
        let half = W::low(self.prime() / 2);
        // Adding half of each digit's range makes every digit non-negative, so it can be read as a bit field with no
        // carries.
        let offset: u64 = (0..gadget.digits).map(|digit| 1 << (gadget.shift(digit) + gadget.width(digit) - 1)).sum();
        let offset = W::low(offset).minus(half);
        let mut outputs = scratch.digits.chunks_exact_mut(self.degree);
        for polynomial in polynomials.chunks_exact(self.degree) {
            for (digit, out) in (0..gadget.digits).zip(&mut outputs) {
                let shift = gadget.shift(digit);
                let range = 1u64 << gadget.width(digit);
                let mask = W::low(if digit + 1 == gadget.digits { u64::MAX } else { range - 1 });
                let centre = W::low(range / 2);
                let values = &mut *out;
                vectorised(
                    #[inline(always)]
                    move || {
                        for (out, &value) in values.iter_mut().zip(polynomial) {
                            let field = modulus.add(value, half).plus(offset).field(shift, mask);
                            *out = modulus.subtract(field, centre);
                        }
                    },
                );
                W::forward(&self.plan, out);
            }
        }
    }

    /// Overwrites `out` with the sum of the digits in `scratch` times `rows`. An inverse NTT of `out` completes the
    /// product.
    pub fn multiply(&self, rows: &[W], scratch: &mut Scratch<W>, out: &mut [W]) {
        let modulus = self.modulus;
        let degree = self.degree;
        let Scratch { digits, sums, .. } = scratch;
        vectorised(
            #[inline(always)]
            move || {
                sums.fill(W::Wide::default());
                for (digit, row) in digits.chunks_exact(degree).zip(rows.chunks_exact(2 * degree)) {
                    let (mask_sums, body_sums) = sums.split_at_mut(degree);
                    let (mask, body) = row.split_at(degree);
                    accumulate(mask_sums, body_sums, digit, mask, body);
                }
                for (out, &sum) in out.iter_mut().zip(sums.iter()) {
                    *out = W::reduce(sum, modulus);
                }
            },
        );
    }

    /// Adds (X^power − 1)·`term` to `sum`, both transformed.
    pub fn add_rotation(&self, sum: &mut [W], term: &[W], power: u32, scratch: &mut Scratch<W>) {
        let last = self.powers_less_one.len() - 1;
        let table = &self.powers_less_one[..=last];
        for (factor, &exponent) in scratch.factors.iter_mut().zip(&self.exponents) {
            *factor = table[exponent.wrapping_mul(power) as usize & last];
        }
        for (sum, term) in sum.chunks_exact_mut(self.degree).zip(term.chunks_exact(self.degree)) {
            self.add_product(sum, term, &scratch.factors);
        }
    }

    /// Sample extraction: the LWE ciphertext of coefficient `at`, as a mask and then a body. Its key is the vector of
    /// the ring key's coefficients.
    pub fn extract(&self, rlwe: &[W], at: usize) -> Vec<W> {
        let (mask, body) = rlwe.split_at(self.degree);
        let wrapped = mask[at + 1..].iter().rev().map(|&value| self.modulus.negate(value));
        mask[..=at].iter().rev().copied().chain(wrapped).chain([body[at]]).collect()
    }
}

#[inline(always)]
fn accumulate<W: Word>(mask_sums: &mut [W::Wide], body_sums: &mut [W::Wide], digit: &[W], mask: &[W], body: &[W]) {
    let len = digit.len();
    let mask_sums = &mut mask_sums[..len];
    let body_sums = &mut body_sums[..len];
    let mask = &mask[..len];
    let body = &body[..len];
    for at in 0..len {
        mask_sums[at] = digit[at].multiply_add(mask[at], mask_sums[at]);
        body_sums[at] = digit[at].multiply_add(body[at], body_sums[at]);
    }
}
