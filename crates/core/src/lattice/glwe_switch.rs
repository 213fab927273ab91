//! The key switch to a block key, as a product of polynomials modulo X^1024 + 1 and 2^32.
//!
//! Write the block key as Z = Σ z_i·X^−i, and each half S_h of the ring key likewise. The constant coefficient of a·Z
//! is then the inner product ⟨a, z⟩. The key holds a gadget encryption of each −S_h under Z. The sum of their gadget
//! products with the halves of a mask therefore has −⟨mask, S⟩ as the constant coefficient of its phase, and its own
//! mask is the new one as it stands. That takes 18 short transforms, where an LWE key switch reads 30 MB.

use zeroize::Zeroizing;

use super::ciphertext::Lwe;
use super::secret::{GlweSecret, LweSecret};
use super::seeded::{Decoder, Encryptor};
use crate::math::bits::pack;
use crate::math::fft::{Fft, Matrix, Workspace};
use crate::math::gadget::Gadget;
use crate::math::polynomial::substitute;
use crate::math::torus::Torus;
use crate::params::sets::SWITCH_DEGREE;
use crate::params::{KeySwitching, Ring};
use crate::simd::Backend;

pub struct GlweSwitchKey {
    to: KeySwitching,
    matrix: Matrix,
}

/// The polynomial Σ `sign` · bit_i · X^−i, for at most [`SWITCH_DEGREE`] bits.
fn reversed(bits: &[i32], sign: i32) -> Zeroizing<Vec<i32>> {
    let [mut padded, mut out] = [0; 2].map(|zero| Zeroizing::new(vec![zero; SWITCH_DEGREE]));
    padded[..bits.len()].copy_from_slice(bits);
    substitute(&padded, 2 * SWITCH_DEGREE - 1, &mut out, |bit, wrap| bit * wrap * sign);
    out
}

impl GlweSwitchKey {
    /// How many ciphertexts the switch from a key of `from` bits has.
    pub const fn rows(from: usize, to: &KeySwitching) -> usize {
        from / SWITCH_DEGREE * to.gadget.levels as usize
    }

    pub fn write(
        encryptor: &mut Encryptor,
        backend: Backend,
        from: &LweSecret,
        key: &LweSecret,
        to: &KeySwitching,
        out: &mut Vec<u8>,
    ) {
        let ring = Ring { degree: SWITCH_DEGREE, rank: 1, noise: to.noise };
        let key = LweSecret::from_coefficients(reversed(key.bits(), 1));
        let mut key = GlweSecret::from_key(&Fft::new(backend, SWITCH_DEGREE), &ring, key);
        let mut mask = vec![0u32; SWITCH_DEGREE];
        let mut errors = Zeroizing::new(vec![0u32; SWITCH_DEGREE]);
        for half in from.bits().chunks(SWITCH_DEGREE) {
            let message = reversed(half, -1);
            for level in 0..to.gadget.levels {
                encryptor.draw(to.noise, &mut mask, &mut errors);
                let weight = to.gadget.weight::<u32>(level);
                let noisy = errors.iter().zip(message.iter()).map(|(error, m)| error.plus(weight.times(*m)).widen());
                // The product is added in place, so that what is left in memory is the ciphertext.
                let mut body: Vec<u64> = noisy.collect();
                key.add_product(&mask.iter().map(|word| word.widen()).collect::<Vec<_>>(), &mut body);
                pack(&body, u32::BITS, out);
            }
        }
    }

    pub fn read(decoder: &mut Decoder<'_>, backend: Backend, from: usize, to: KeySwitching) -> Self {
        let mut matrix = Matrix::zeroed(&Fft::new(backend, SWITCH_DEGREE), Self::rows(from, &to), 2);
        let mut workspace = Workspace::default();
        let (mut mask, mut body) = (vec![0u32; SWITCH_DEGREE], vec![0u32; SWITCH_DEGREE]);
        for row in 0..matrix.rows() {
            decoder.read(&mut mask, &mut body, u32::BITS);
            matrix.set(row, 0, &mask, &mut workspace);
            matrix.set(row, 1, &body, &mut workspace);
        }
        Self { to, matrix }
    }

    pub fn gadget(&self) -> Gadget {
        self.to.gadget
    }

    /// The digits are so small that the transform's error is far below a word's last bit, so this is exact.
    pub fn switch(&self, input: &Lwe<u32>, workspace: &mut Workspace) -> Lwe<u32> {
        let gadget = self.to.gadget;
        assert_eq!(Self::rows(input.mask().len(), &self.to), self.matrix.rows(), "the input is under the ring key");
        let mut rests: Vec<u32> = input.mask().iter().map(|word| gadget.round(*word)).collect();
        let dropped = |(word, kept): (&u32, &u32)| i64::from(word.minus(kept << (32 - gadget.precision())) as i32);
        let rounding_error: i64 = input.mask().iter().zip(&rests).map(dropped).sum();
        for (half, rests) in rests.chunks_exact_mut(SWITCH_DEGREE).enumerate() {
            for level in (0..gadget.levels).rev() {
                workspace.load(
                    &self.matrix,
                    half * gadget.levels as usize + level as usize,
                    #[inline(always)]
                    |digits| gadget.take_balanced(rests, digits),
                );
            }
        }
        workspace.multiply(&self.matrix);
        let mut words = vec![0u32; 2 * SWITCH_DEGREE];
        for (column, sum) in words.chunks_exact_mut(SWITCH_DEGREE).enumerate() {
            workspace.add_to(&self.matrix, column, sum);
        }
        // Half the ring key's bits are ones, so half of the known rounding error is expected in the phase.
        let body = words[SWITCH_DEGREE].plus(input.body()).minus((rounding_error / 2) as u32);
        // A shorter key is padded with zeros, and the words that they multiply are dropped.
        words.truncate(self.to.dimension);
        words.push(body);
        Lwe(words)
    }
}
