use fheather_base::Code;
use fheather_base::sampling::Masks;

use super::fix_seeds;
use crate::ring::{RingKey, Rlwe};

const DEGREE: usize = 1024;
/// Modulus and digit widths.
const SHAPES: [(u32, u32); 2] = [(27, 3), (50, 10)];

fn uniform(key: &RingKey, stream: u64) -> Vec<u64> {
    let mut words = vec![0; DEGREE];
    Masks::new("a test", &[0; 32]).fill(stream, 0, &mut words);
    words.iter().map(|word| word % key.modulus()).collect()
}

fn schoolbook(a: &[u64], b: &[u64], modulus: u64) -> Vec<u64> {
    let mut sums = vec![0i128; 2 * DEGREE];
    for (i, &a) in a.iter().enumerate() {
        b.iter().enumerate().for_each(|(j, &b)| sums[i + j] += i128::from(a) * i128::from(b));
    }
    (0..DEGREE).map(|at| (sums[at] - sums[at + DEGREE]).rem_euclid(modulus.into()) as u64).collect()
}

/// The mean square of the errors in as many coefficients as are expected.
fn variance(key: &RingKey, ciphertext: &Rlwe, expected: &[u64]) -> f64 {
    let phase = key.phase(ciphertext).unwrap();
    let q = key.modulus();
    let errors = phase.iter().zip(expected).map(|(&found, &expected)| found.abs_diff(expected));
    errors.map(|error| (error.min(q - error) as f64).powi(2)).sum::<f64>() / expected.len() as f64
}

fn gadget_variance(bits: u32, base: u32) -> f64 {
    f64::from(bits / base) * DEGREE as f64 * 4f64.powi(base as i32) * 3.19f64.powi(2) / 12.0
}

#[test]
fn products_match_the_schoolbook_with_the_predicted_noise() {
    fix_seeds();
    for (bits, base) in SHAPES {
        let key = RingKey::generate(DEGREE, bits, base).unwrap();
        let a = uniform(&key, 0);
        let b = uniform(&key, 1);
        let q = key.modulus();
        let small = [0, 1, 0, q - 1, 2];
        let fresh = key.encrypt(&a).unwrap();
        let by_public = key.encrypt_gadget(&a).unwrap().multiply(&b).unwrap();
        let by_secret = key.encrypt_rgsw(&small).unwrap().multiply(&fresh).unwrap();
        for ratio in [
            variance(&key, &fresh, &a) / 3.19f64.powi(2),
            variance(&key, &by_public, &schoolbook(&a, &b, q)) / gadget_variance(bits, base),
            variance(&key, &by_secret, &schoolbook(&a, &small, q)) / (2.0 * gadget_variance(bits, base)),
        ] {
            assert!((0.65..1.6).contains(&ratio), "{bits} bits: {ratio}");
        }
    }
}

#[test]
fn the_trace_keeps_one_coefficient_with_the_predicted_noise() {
    fix_seeds();
    for (bits, base) in SHAPES {
        let key = RingKey::generate(DEGREE, bits, base).unwrap();
        let message = uniform(&key, 2);
        let trace = key.trace_key().unwrap();
        let ciphertext = key.encrypt(&message).unwrap();
        let one = gadget_variance(bits, base);
        let mut constant = 0.0;
        let bound = one * (DEGREE * DEGREE - 1) as f64 / 3.0;
        for at in (0..DEGREE).step_by(11) {
            let converted = trace.convert(&ciphertext.extract(at).unwrap()).unwrap();
            let mut expected = vec![0; DEGREE];
            expected[0] = message[at];
            assert!(variance(&key, &converted, &expected) < bound / 20.0);
            constant += variance(&key, &converted, &expected[..1]) / 94.0;
        }
        assert!((0.3..3.0).contains(&(constant / bound)), "{bits} bits: {}", constant / bound);
    }
}

#[test]
fn bad_sizes_and_foreign_ciphertexts_are_refused() {
    for (degree, bits, base) in [(0, 27, 9), (48, 27, 9), (1 << 30, 27, 9), (64, 64, 9), (64, 27, 0), (64, 27, 27)] {
        assert_eq!(RingKey::generate(degree, bits, base).err().unwrap().code(), Code::InvalidValue);
    }
    let [key, other] = [0; 2].map(|_| RingKey::generate(32, 27, 9).unwrap());
    let theirs = other.encrypt(&[1]).unwrap();
    let invalid = [key.encrypt(&[0; 33]).err(), key.encrypt(&[key.modulus()]).err(), theirs.extract(32).err()];
    assert!(invalid.into_iter().all(|error| error.unwrap().code() == Code::InvalidValue));
    let foreign = [
        key.phase(&theirs).err(),
        key.encrypt_rgsw(&[1]).unwrap().multiply(&theirs).err(),
        key.trace_key().unwrap().convert(&theirs.extract(0).unwrap()).err(),
    ];
    assert!(foreign.into_iter().all(|error| error.unwrap().code() == Code::WrongKey));
}
