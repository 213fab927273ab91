//! Key switching: of GLWE ciphertexts, and of LWE ciphertexts by rows or by way of GLWE.

use super::ciphertext::Tag;
use super::{Decomposition, Key, Lwe, Shape};
use crate::error::{Result, error};
use crate::lattice::{self, Decoder, GadgetMatrix, KeySwitchKey};
use crate::math::fft::Workspace;
use crate::params::{KeySwitching, Ring, noise};
use crate::simd::Backend;

/// The GLWE key switch (algorithm 5), between keys of any two ranks.
pub(super) struct GlweSwitch {
    to: Ring,
    matrix: GadgetMatrix,
    pub bytes: usize,
    pub variance: f64,
}

impl GlweSwitch {
    /// Reads the bits of `to` as the polynomials of `shape`, and those of `from` as polynomials of the same degree.
    pub fn new(from: &Key, to: &Key, shape: &Shape, decomposition: Decomposition) -> Result<Self> {
        let mut secret = to.polynomials(shape)?;
        let ring = shape.0;
        let gadget = decomposition.gadget;
        let polynomials = from.bits.bits().len() / ring.degree;
        let split = decomposition.split();
        let variance = decomposition.check_switch(polynomials, shape, 1)?;
        let bytes = to.seeded(|encryptor, out| encryptor.glwe_switch_key(from.bits.bits(), &mut secret, gadget, out));
        let matrix = Decoder::new(&bytes).gadget_matrix(&shape.fft()?, &ring, polynomials, gadget, split);
        Ok(Self { to: ring, matrix, bytes: bytes.len(), variance })
    }

    pub fn switch(&self, glwe: &lattice::Glwe<u64>, workspace: &mut Workspace) -> lattice::Glwe<u64> {
        let mut switched = lattice::Glwe::zero(&self.to);
        self.matrix.add_switched(glwe, &mut switched, workspace);
        switched
    }
}

/// Takes LWE ciphertexts from one key to another.
///
/// ```
/// use fheather_core::toolbox::{Decomposition, Key, KeySwitch, Shape};
///
/// let large = Key::generate(Shape::glwe(2048, 1, -51.6)?)?;
/// let small = Key::generate(Shape::lwe(768, -17.1)?)?;
/// let switch = KeySwitch::by_glwe(&large, &small, Decomposition::new(4, 3)?)?;
///
/// let switched = switch.switch(&[large.encrypt(3 << 62)])?;
/// assert_eq!(small.phase(&switched[0])?.wrapping_add(1 << 61) >> 62, 3);
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct KeySwitch {
    pub(super) from: Tag,
    pub(super) to: Tag,
    method: Method,
    bytes: usize,
    variance: f64,
}

enum Method {
    Rows(KeySwitchKey),
    Glwe(Ring, GlweSwitch),
}

impl KeySwitch {
    /// The usual key switch (section 2.2), with a row for each bit of `from` and each level. It works on the top 32
    /// bits of each word.
    pub fn by_rows(from: &Key, to: &Key, decomposition: Decomposition) -> Result<Self> {
        let bits = from.bits.bits();
        let gadget = decomposition.gadget;
        let target = KeySwitching { dimension: to.bits.bits().len(), noise: to.shape.0.noise, gadget };
        if gadget.precision() > 30 || target.noise.variance() < 2f64.powi(-60) {
            return Err(error!(
                InvalidValue,
                "a key switch by rows needs at most 30 bits of digits, and a new key with a deviation of at least \
                 2^-30; change them, or use KeySwitch::by_glwe"
            ));
        }
        // This key's words have 32 bits, so it takes half the memory.
        to.shape.check_rows(bits.len() * decomposition.levels() / 2)?;
        let bytes = to.seeded(|encryptor, out| encryptor.lwe_switch_rows(bits, &to.bits, &target, out));
        let mut decoder = Decoder::new(&bytes);
        let key = KeySwitchKey::new(Backend::chosen()?, bits.len(), &target, || decoder.lwe(target.dimension));
        let variance = noise::key_switch(bits.len(), &target);
        Ok(Self { from: from.tag, to: to.tag, method: Method::Rows(key), bytes: bytes.len(), variance })
    }

    /// The GLWE-based key switch (appendix E.1). It reads both keys as polynomials of the largest power of two that
    /// divides their dimensions, which must be at least 256.
    pub fn by_glwe(from: &Key, to: &Key, decomposition: Decomposition) -> Result<Self> {
        let [old, new] = [from, to].map(|key| key.bits.bits().len());
        let degree = 1 << (old | new).trailing_zeros();
        if degree < 256 {
            return Err(error!(InvalidValue, "the keys have {old} and {new} bits; give both a multiple of 256"));
        }
        let view = |key: &Key| Ring { degree, rank: key.bits.bits().len() / degree, ..key.shape.0 };
        let switch = GlweSwitch::new(from, to, &Shape(view(to)), decomposition)?;
        let bytes = switch.bytes;
        let variance = switch.variance;
        Ok(Self { from: from.tag, to: to.tag, method: Method::Glwe(view(from), switch), bytes, variance })
    }

    /// The same phases under the new key.
    pub fn switch(&self, inputs: &[Lwe]) -> Result<Vec<Lwe>> {
        let inputs = self.from.open(inputs)?;
        let switched: Vec<lattice::Lwe<u64>> = match &self.method {
            Method::Rows(key) => {
                let narrow: Vec<_> = inputs.into_iter().map(lattice::Lwe::convert).collect();
                key.switch(&narrow).iter().map(lattice::Lwe::convert).collect()
            }
            Method::Glwe(ring, key) => {
                let mut workspace = Workspace::default();
                let switch = |input| key.switch(&lattice::Glwe::embed(ring, input), &mut workspace).extract(0);
                inputs.into_iter().map(switch).collect()
            }
        };
        Ok(switched.into_iter().map(|words| Lwe { tag: self.to, words }).collect())
    }

    /// The predicted variance that a switch adds.
    pub fn variance(&self) -> f64 {
        self.variance
    }

    /// The size of the key with a seed for its masks (appendix F).
    pub fn key_bytes(&self) -> usize {
        self.bytes
    }
}
