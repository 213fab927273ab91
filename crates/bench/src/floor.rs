//! A roofline model of the bootstrap. It counts the bootstrap's arithmetic, cache traffic and memory traffic, and
//! measures this machine's peak rate for each. The least possible time is then
//!
//! ```text
//! max(operations / peak arithmetic, cache bytes / peak cache rate, key bytes / (batch size × peak memory rate))
//! ```

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fheather_core::Result;

use crate::figure::Figure;
use crate::rig::{Rig, time};

/// The number of complex points in an FFT, and the number of its radix-4 passes.
const POINTS: usize = 1024;
const PASSES: usize = 5;

/// The floating-point operations of one FFT, at 28 a butterfly, where a fused multiply-add counts as one. Each of its
/// coefficients takes one conversion on the way in, or three additions on the way out, which is about two.
const FFT_OPERATIONS: usize = PASSES * POINTS / 4 * 28 + 2 * POINTS * 2;

/// The bytes of a spectrum.
const SPECTRUM_BYTES: usize = POINTS * 16;

/// Ciphertexts that share one reading of the key.
const BATCH: f64 = 8.0;

/// A loop at the peak rate of arithmetic. It has multiplications and additions in about equal numbers, in enough
/// independent chains to hide their latency. Returns the number of operations.
#[inline(always)]
fn arithmetic<S: Simd>(simd: S) -> usize {
    const ROUNDS: usize = 1 << 20;
    let step = S::f64s::splat(simd, black_box(0.5));
    let mut products = black_box([step; 8]);
    let mut sums = black_box([step; 6]);
    for _ in 0..ROUNDS {
        for product in &mut products {
            *product = product.mul_add(step, step);
        }
        for sum in &mut sums {
            *sum += step;
        }
    }
    black_box((products, sums));
    ROUNDS * 14 * S::f64s::LEN
}

/// Reads and writes a spectrum's worth of memory in place. Gives the bytes written.
#[inline(always)]
fn passes() -> usize {
    const ROUNDS: usize = 1 << 12;
    #[repr(align(64))]
    struct Spectrum([u64; 2 * POINTS]);
    let mut spectrum = Spectrum([0; _]);
    for _ in 0..ROUNDS {
        black_box(&mut spectrum).0.iter_mut().for_each(|word| *word ^= 1);
    }
    ROUNDS * size_of::<Spectrum>()
}

/// The milliseconds that `amount` units would take at the best rate that `work` reaches. `work` returns how many units
/// it did.
fn at_peak(amount: usize, work: impl Fn() -> usize) -> Result<f64> {
    let mut best = f64::INFINITY;
    time(|| {
        let start = Instant::now();
        let done = work();
        best = best.min(start.elapsed().as_secs_f64() / done as f64);
        Ok(())
    })?;
    Ok(1e3 * best * amount as f64)
}

/// Compares a bootstrap with the limits. `bootstrap` measures the milliseconds of one among so many `u64` additions.
pub fn floor(rig: &Rig, bootstrap: impl Fn(usize) -> Result<f64>) -> Result<Vec<Figure>> {
    // The steps of a rotation, the cases of a step, and the rows of a case's matrix, which has two columns.
    let (steps, cases, rows) = match (rig.is_classic, rig.has_options) {
        (true, false) => (918, 1, 2),
        (true, true) => (459, 3, 2),
        (false, false) => (256, 4, 3),
        (false, true) => (256, 4, 2),
    };
    // Each point takes a complex product for each entry. Several cases take one for each case's entry besides, and one
    // for each case's monomial.
    let products = if cases == 1 { 2 * rows } else { 2 * rows * (cases + 1) + cases };
    let operations = steps * ((rows + 2) * FFT_OPERATIONS + products * POINTS * 4);
    let key_bytes = steps * cases * rows * 2 * SPECTRUM_BYTES;
    let level = Level::new();
    let computing = at_peak(operations, || dispatch!(level, simd => arithmetic(simd)))?;
    let caching = at_peak(steps * (rows + 2) * PASSES * SPECTRUM_BYTES, || dispatch!(level, _simd => passes()))?;
    let key = vec![1u64; key_bytes / 8];
    let reading = at_peak(key_bytes, || {
        black_box(dispatch!(level, _simd => black_box(&key).iter().fold(0, |sum, word| sum ^ word)));
        key_bytes
    })?;
    let batch = bootstrap(8)?;
    let alone = bootstrap(1)?;
    let figure = |name, value, unit| Figure { name, value, unit };
    Ok(vec![
        figure("arithmetic", computing, "ms at the peak"),
        figure("cache", caching, "ms at the peak"),
        figure("memory", reading, "ms at the peak, for one alone"),
        figure("batch", batch, "ms"),
        figure("batch-share", 1e2 * computing.max(caching).max(reading / BATCH) / batch, "% of the peak"),
        figure("alone", alone, "ms"),
        figure("alone-share", 1e2 * computing.max(caching).max(reading) / alone, "% of the peak"),
    ])
}
