//! What a parameter set holds, and the sizes that follow from it.

use crate::arithmetic::Gadget;
use crate::sampling::{Distribution, GAUSSIAN_BITS};

/// How a bootstrap multiplies by X^(c·s), for a public c and an entry s of the secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accumulator {
    /// One product for each digit of c, whatever the secret, from a large key.
    Ap,
    /// One product for each bit of s: 1 for a binary secret, 2 for a ternary one and 6 for a Gaussian one.
    Ginx,
    /// GINX with the step of Bonte et al., in which the weights +u and −u share one decomposition: a ternary secret
    /// takes 1 such step and a Gaussian one 5. A binary secret gains nothing.
    ImprovedGinx,
}

/// A parameter set: [`Set::DEFAULT`], or one of the [`paper`](crate::paper)'s.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Set {
    /// The number that identifies the set in files.
    pub(crate) number: u8,
    pub(crate) name: &'static str,
    pub(crate) security_bits: Option<u32>,
    /// The measured standard deviation β of a gate's output, for each accumulator in order.
    pub(crate) measured: [Option<f64>; 3],
    pub(crate) secret: Distribution,
    /// The LWE dimension n.
    pub(crate) dimension: usize,
    /// The LWE modulus q, which is a power of two.
    pub(crate) modulus: u32,
    /// The ring's degree N.
    pub(crate) degree: usize,
    /// The bits of the ring's modulus Q, and the gadget's base Bg and number of digits dg.
    pub(crate) gadget: Gadget,
    /// The bits of the key switch's modulus Qks.
    pub(crate) switch_bits: u32,
    /// The key switch's base Bks.
    pub(crate) switch_base: u32,
    /// The base Br in which AP decomposes the entries of a mask.
    pub(crate) ap_base: u32,
}

impl Set {
    /// `DEFAULT`, or the paper's name with `_` for a space.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Today's estimate of classical security, for the weaker of the LWE and ring instances. It can be less than the
    /// number in the name. `None` where none was made.
    pub fn security_bits(self) -> Option<u32> {
        self.security_bits
    }

    /// The same sizes with another LWE secret, for comparing costs. Its security is not estimated nor its noise
    /// measured, and a Gaussian secret makes gates fail far more often: see [`deviation`](Self::deviation).
    #[must_use]
    pub fn with_secret(self, secret: Distribution) -> Self {
        if secret == self.secret { self } else { Self { secret, security_bits: None, measured: [None; 3], ..self } }
    }

    /// The memory that a gate key takes.
    pub fn key_bytes(self, accumulator: Accumulator) -> u64 {
        let rotation = self.rows(accumulator) as u64 * 2 * self.degree as u64 * self.word_bytes() as u64;
        rotation + self.switch_rows() as u64 * (self.dimension as u64 + 1) * 4
    }

    pub(crate) fn word_bytes(self) -> usize {
        if self.gadget.modulus_bits < 30 { 4 } else { 8 }
    }

    /// The number of RLWE ciphertexts in a gate key.
    pub(crate) fn rows(self, accumulator: Accumulator) -> usize {
        self.dimension * self.multiples(accumulator).len() * 2 * self.gadget.digits
    }

    /// For AP, the multiples of each entry of the secret that the key encrypts. For GINX, the weights of the bits into
    /// which each entry is split.
    pub(crate) fn multiples(self, accumulator: Accumulator) -> Vec<i32> {
        let powers = (0..GAUSSIAN_BITS).map(|bit| 1 << bit);
        match (accumulator, self.secret) {
            (Accumulator::Ap, _) => {
                let multiples = self.ap_weights().flat_map(|weight| (1..self.ap_base).map(move |digit| digit * weight));
                multiples.filter(|&multiple| multiple < self.modulus).map(|multiple| multiple as i32).collect()
            }
            (_, Distribution::Binary) => vec![1],
            (_, Distribution::Ternary) => vec![1, -1],
            (Accumulator::Ginx, Distribution::Gaussian) => powers.chain([-(1 << GAUSSIAN_BITS)]).collect(),
            (Accumulator::ImprovedGinx, Distribution::Gaussian) => powers.flat_map(|power| [power, -power]).collect(),
        }
    }

    pub(crate) fn ap_weights(self) -> impl Iterator<Item = u32> {
        powers_below(self.ap_base, self.modulus)
    }

    pub(crate) fn switch_weights(self) -> impl Iterator<Item = u32> {
        powers_below(self.switch_base, 1 << self.switch_bits)
    }

    /// The number of LWE ciphertexts in a gate key. Digits are signed, so this is half as many as in the paper.
    pub(crate) fn switch_rows(self) -> usize {
        self.degree * self.switch_weights().count() * (self.switch_base as usize / 2)
    }
}

fn powers_below(base: u32, limit: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(1), move |power| Some(power * base).filter(|&next| next < limit))
}
