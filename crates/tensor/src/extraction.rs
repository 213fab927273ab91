//! Combines encryptions of X^(m mod p) and Y^(m mod q) into a function of m modulo pq. These are algorithms 4 and 3,
//! fused as in appendix F.4.
//!
//! Z stands for X ⊗ Y, so X^m ⊗ Y^m is Z^m with no Galois map. The tensor product of the two ciphertexts is never
//! formed. Each of its three masks is a pure tensor u ⊗ v, so its digits under the CRT gadget are the tensors of the
//! digits of u and v, and its spectrum is the tensor of their spectra. Those are multiplied with the switching key
//! point by point, and the trace down to R_p is a sum over one axis.
//!
//! A function that changes only at multiples of q factors as G(X) · D, with D = 1 + Z^−1 + … + Z^−(q−1). D is part of
//! the key, so one pass over it gives an encryption of X^(q · ⌊m/q⌋), from which each output is a sum of coefficients.

use std::num::NonZeroUsize;

use fheather_base::machine::fill;
use rustfft::num_complex::Complex64;

use crate::circulant::{Clwe, RingSecret};
use crate::lwe::{Lwe, switch_modulus};
use crate::ring::{Ring, Spectrum, Split};
use crate::sampling::Randomness;
use crate::{SPARE_BITS, VALUES};

/// The CRT gadget. Five factors near 2^8 keep the key switch's noise well under the tensor's.
pub const FACTORS: [u64; 5] = [257, 255, 253, 251, 239];

/// Q⊗. The tensor's error goes as (rounding² + (accumulator's error · Q⊗)²) / Q⊗, which at the paper's rings is least
/// near 2^40. It is −1 modulo t, so that 1/t modulo Q⊗ is also the phase 1/t.
pub const MODULUS: u64 = FACTORS[0] * FACTORS[1] * FACTORS[2] * FACTORS[3] * FACTORS[4];
const _: () = assert!((MODULUS + 1).is_multiple_of(VALUES as u64));

/// Each pure tensor of a mask or body (0 or 1) of the first ciphertext with one of the second, but for body ⊗ body.
const TENSORS: [(usize, usize); 3] = [(0, 0), (0, 1), (1, 0)];

/// The number of spectra in R_pq that the key holds: a mask and a body for each tensor and each factor.
pub const SPECTRA: usize = 2 * TENSORS.len() * FACTORS.len();

/// The product with the top 14 bits stays near 2^42, where the transform's error is below 2^−6.
const SPLIT: Split = Split(14);

fn times(a: u64, b: u64) -> u64 {
    (u128::from(a) * u128::from(b) % u128::from(MODULUS)) as u64
}

/// The multiple of `a` that is 1 modulo the small `modulus`.
fn unit_multiple(a: u64, modulus: u64) -> u64 {
    (1..modulus).map(|factor| a * factor).find(|multiple| multiple % modulus == 1).expect("they are coprime")
}

/// The word modulo Q that is nearest to `residue` / Q⊗.
fn to_word(residue: u64) -> u64 {
    ((((u128::from(residue) << (64 - SPARE_BITS)) + u128::from(MODULUS / 2)) / u128::from(MODULUS)) as u64)
        << SPARE_BITS
}

/// The coefficient of X^x Y^y in the message that the switching key encrypts for one tensor and one factor. That
/// message is the secret polynomial by which the tensor is multiplied in the phase, times the factor's gadget weight.
///
/// In the phase, body ⊗ mask is multiplied by 1 ⊗ s_q, whose coefficients in X do not sum to zero. Encrypted as it
/// stands, it would reveal s_q at X = 1. So 1 is replaced by 1 − J/p, with J = 1 + X + … + X^(p−1). That changes
/// nothing after the trace, which with D takes J ⊗ a · s_q to J · a(1) · s_q(1) = 0.
pub fn message<'a>(tensor: usize, factor: u64, [first, second]: [&'a [i32]; 2]) -> impl Fn(usize, usize) -> u64 + 'a {
    let weight = unit_multiple(MODULUS / factor, factor);
    let p = first.len() as u64;
    let share = times(weight, (unit_multiple(MODULUS, p) - 1) / p);
    // Round the running sums of −weight/p, and not each copy of it, so that the coefficients still sum to zero.
    let running = |count: u64| to_word(times(share, count % p));
    let projection: Vec<u64> = (0..p).map(|x| running(x).wrapping_sub(running(x + p - 1))).collect();
    let weight = to_word(weight);
    move |x, y| match TENSORS[tensor] {
        (0, 0) => weight.wrapping_mul((first[x] * second[y]) as u64),
        (0, _) => weight.wrapping_mul((-first[x] * i32::from(y == 0)) as u64),
        _ => projection[x].wrapping_mul(-second[y] as u64),
    }
}

/// The switch from the tensored key to a key in R_p: for each tensor and factor, the spectra of a mask and a body
/// times D, with a row for each frequency of X.
pub struct ExtractionKey(Vec<[Spectrum; 2]>);

impl ExtractionKey {
    /// Calls `advance` for each of the [`SPECTRA`].
    pub fn new(
        [first, second]: [&Ring; 2],
        keys: [&[i32]; 2],
        output_key: &RingSecret,
        randomness: &Randomness,
        threads: NonZeroUsize,
        advance: &(impl Fn() + Sync),
    ) -> Self {
        let p = first.degree;
        let q = second.degree;
        // The spectrum of D, with the 1/q of the trace.
        let mut window = vec![Complex64::ZERO; p * q];
        let mut scratch = second.scratch();
        for (u, row) in window.chunks_mut(q).enumerate() {
            let turn = |y: usize| std::f64::consts::TAU * (u * y % p) as f64 / p as f64;
            (0..q).for_each(|y| row[(q - y) % q] = Complex64::from_polar((q as f64).recip(), turn(y)));
            second.transform(row, &mut scratch);
        }

        let mut pairs = vec![[Spectrum::new(), Spectrum::new()]; SPECTRA / 2];
        fill(&mut pairs, 1, threads, |at, pair| {
            let message = message(at / FACTORS.len(), FACTORS[at % FACTORS.len()], keys);
            let pair = &mut pair[0];
            let scratch = &mut first.scratch();
            *pair = [(); 2].map(|()| vec![Complex64::ZERO; p * q]);
            // The key is in R_p, so each power of Y has a ciphertext of its own.
            for y in 0..q {
                let clwe = output_key.encrypt(first, |x| message(x, y), (randomness, at * q + y), scratch);
                for (spectrum, poly) in pair.iter_mut().zip(clwe) {
                    let column = spectrum[y..].iter_mut().step_by(q);
                    column.zip(first.wide(&poly, SPLIT, scratch)).for_each(|(out, point)| *out = point);
                }
            }
            for spectrum in pair {
                second.transform(spectrum, &mut second.scratch());
                spectrum.iter_mut().zip(&window).for_each(|(point, window)| *point *= window);
                advance();
            }
        });
        Self(pairs)
    }

    /// Turns encryptions of X^m / t and Y^m / t into an encryption of X^(q · ⌊m/q⌋) / t under the output key.
    pub fn combine(&self, rings: [&Ring; 2], inputs: &[Clwe; 2], threads: NonZeroUsize) -> Clwe {
        let (p, q) = (rings[0].degree, rings[1].degree);
        // The product of two phases has 1/t twice, so the first is multiplied by t.
        let residues = [(0, VALUES as u64), (1, 1)].map(|(side, scale)| {
            let residue = |word: &u64| times(switch_modulus(*word, MODULUS), scale);
            inputs[side].each_ref().map(|poly| poly.iter().map(residue).collect::<Vec<u64>>())
        });
        let digits = [0, 1].map(|side| {
            let scratch = &mut rings[side].scratch();
            residues[side].each_ref().map(|poly| {
                FACTORS.map(|factor| {
                    let digit = |residue: &u64| ((residue + factor / 2) % factor) as i32 - (factor / 2) as i32;
                    rings[side].small(poly.iter().map(digit), scratch)
                })
            })
        });

        let mut traced = vec![[Complex64::ZERO; 2]; p];
        fill(&mut traced, 1, threads, |u, sums| {
            for (at, pair) in self.0.iter().enumerate() {
                let (left, right) = TENSORS[at / FACTORS.len()];
                let factor = at % FACTORS.len();
                for (sum, spectrum) in sums[0].iter_mut().zip(pair) {
                    let row = spectrum[u * q..][..q].iter().zip(&digits[1][right][factor]);
                    *sum += digits[0][left][factor][u] * row.map(|(point, digit)| point * digit).sum::<Complex64>();
                }
            }
        });
        let mut output = [vec![0; p], traced_bodies(&residues[0][1], &residues[1][1])];
        for (part, poly) in output.iter_mut().enumerate() {
            let mut spectrum: Spectrum = traced.iter().map(|sums| sums[part]).collect();
            rings[0].add_back(&mut spectrum, SPLIT, poly, &mut rings[0].scratch());
        }
        output
    }
}

/// The trace of D · (first ⊗ second), which is public: `first` times the sum of `second[y]` · X^−y.
fn traced_bodies(first: &[u64], second: &[u64]) -> Vec<u64> {
    let repeated: Vec<u64> = first.iter().cycle().take(first.len() + second.len()).copied().collect();
    let coefficient = |x: usize| {
        let sum: u128 = repeated[x..].iter().zip(second).map(|(a, b)| u128::from(*a) * u128::from(*b)).sum();
        to_word((sum % u128::from(MODULUS)) as u64)
    };
    (0..first.len()).map(coefficient).collect()
}

/// An LWE encryption of `function` at m · t / pq, rounded, from what [`ExtractionKey::combine`] gave.
pub fn extract([mask, body]: &Clwe, q: usize, function: impl Fn(usize) -> bool) -> Lwe {
    let p = mask.len();
    let mut sum = Lwe(vec![0; p + 1]);
    for run in (0..p).filter(|run| function(((2 * run + 1) * VALUES + p) / (2 * p) % VALUES)) {
        let at = run * q % p;
        let words = mask[..=at].iter().rev().chain(mask[at + 1..].iter().rev()).chain([&body[at]]);
        sum.0.iter_mut().zip(words).for_each(|(sum, word)| *sum = sum.wrapping_add(*word));
    }
    sum
}
