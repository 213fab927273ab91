mod blocks;
mod gates;

use std::num::NonZeroUsize;

use fheather_base::sampling::Seed;

use crate::circulant::Clwe;
use crate::sampling::Randomness;
use crate::{GateKey, Parameters, SecretKey};

const SMALL: Parameters = Parameters { degrees: [131, 137], short: 40 };
const ONE: NonZeroUsize = NonZeroUsize::MIN;
const TWO: NonZeroUsize = NonZeroUsize::new(2).unwrap();

fn seed(byte: u8) -> Seed {
    Seed::from_bytes(&[byte; 32])
}

fn randomness(byte: u8) -> Randomness {
    Randomness::new(&seed(byte))
}

fn keys(parameters: Parameters) -> (SecretKey, GateKey) {
    let secret = SecretKey::from_seed(parameters, &seed(1));
    let key = secret.gate_key_from(&seed(2), TWO, |_, _| {}).unwrap();
    (secret, key)
}

fn schoolbook(small: &[i32], words: &[u64]) -> Vec<u64> {
    let mut product = vec![0u64; words.len()];
    for (i, factor) in small.iter().enumerate() {
        for (j, word) in words.iter().enumerate() {
            let sum = &mut product[(i + j) % words.len()];
            *sum = sum.wrapping_add(word.wrapping_mul(*factor as u64));
        }
    }
    product
}

fn fraction(word: u64) -> f64 {
    word as i64 as f64 / 2f64.powi(64)
}

/// How far each coefficient's phase is from that of T^exponent / t.
fn errors([mask, body]: &Clwe, key: &[i32], exponent: usize) -> Vec<f64> {
    let expected = |at: usize| u64::from(at == exponent % key.len()) << 58;
    let error = |(at, product): (usize, u64)| fraction(body[at].wrapping_sub(product).wrapping_sub(expected(at)));
    schoolbook(key, mask).into_iter().enumerate().map(error).collect()
}

/// Holds the mean square to the model, within a fifth and what sampling explains.
fn assert_variance(what: &str, errors: &[f64], variance: f64) {
    let measured = errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64;
    println!("{what}: measured 2^{:.2} over {}, model 2^{:.2}", measured.log2(), errors.len(), variance.log2());
    assert!((measured / variance).ln().abs() < 0.2 + 4.0 * (2.0 / errors.len() as f64).sqrt(), "{what}");
}
