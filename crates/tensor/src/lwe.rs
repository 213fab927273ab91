//! Plain LWE (section 3.1), and the switches to a short key and to the modulus pq (appendix F.1).

use crate::sampling::Randomness;

/// The key switch decomposes only the top 24 bits. The paper has six more levels, but the rounding error that they
/// would remove is far below the key's own noise.
pub const LEVELS: usize = 4;
pub const BASE_LOG: u32 = 6;

/// A mask, then a body.
#[derive(Clone, Debug)]
pub struct Lwe(pub Vec<u64>);

fn dot(mask: &[u64], key: &[i32]) -> u64 {
    mask.iter().zip(key).fold(0, |sum, (word, key)| sum.wrapping_add(word.wrapping_mul(*key as u64)))
}

impl Lwe {
    pub fn encrypt(key: &[i32], phase: u64, (randomness, number): (&Randomness, usize)) -> Self {
        let mut words = randomness.uniform(number, key.len());
        words.push(dot(&words, key).wrapping_add(randomness.wide_error(number)).wrapping_add(phase));
        Self(words)
    }

    pub fn phase(&self, key: &[i32]) -> u64 {
        self.0[key.len()].wrapping_sub(dot(&self.0, key))
    }

    pub fn add_scaled(&mut self, other: &Self, factor: i64) {
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(sum, word)| *sum = sum.wrapping_add(word.wrapping_mul(factor as u64)));
    }
}

/// The modulus switch of section 4.1: the nearest multiple of 1/`modulus`.
pub fn switch_modulus(word: u64, modulus: u64) -> u64 {
    ((u128::from(word) * u128::from(modulus) + (1 << 63)) >> 64) as u64 % modulus
}

/// An encryption under the short key of each coefficient of the long one, times each weight.
pub struct SwitchKey(Vec<Lwe>);

impl SwitchKey {
    pub fn new(long: &[i32], short: &[i32], randomness: &Randomness) -> Self {
        let phase = |row: usize| (long[row / LEVELS] as u64) << weight_log(row % LEVELS);
        Self((0..long.len() * LEVELS).map(|row| Lwe::encrypt(short, phase(row), (randomness, row))).collect())
    }

    /// Computes (0, b) − Σ d_ij · row_ij, where d_ij is signed digit j of entry i of the input's mask.
    pub fn switch(&self, input: &Lwe) -> Lwe {
        let halves: u64 = (0..=LEVELS).map(|level| 1 << (weight_log(level) + BASE_LOG - 1)).sum();
        let mut sum = Lwe(vec![0; self.0[0].0.len()]);
        *sum.0.last_mut().expect("a body") = input.0[input.0.len() - 1];
        for (at, row) in self.0.iter().enumerate() {
            let digit = (input.0[at / LEVELS].wrapping_add(halves) >> weight_log(at % LEVELS)) % (1 << BASE_LOG);
            sum.add_scaled(row, (1 << (BASE_LOG - 1)) - digit as i64);
        }
        sum
    }
}

fn weight_log(level: usize) -> u32 {
    64 - BASE_LOG * (level as u32 + 1)
}
