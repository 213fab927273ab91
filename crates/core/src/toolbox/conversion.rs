//! LWE-to-GLWE conversion (section 3).

use super::ciphertext::Tag;
use super::key_switch::GlweSwitch;
use super::{Decomposition, Glwe, Key, Lwe, PublicSwitch, Shape, Storage};
use crate::error::{Result, error};
use crate::lattice::{self, Decoder, TraceKey};
use crate::math::fft::Workspace;
use crate::params::{Ring, noise};

/// Turns an LWE ciphertext into a GLWE ciphertext of a constant polynomial.
///
/// ```
/// use fheather_core::toolbox::{Decomposition, GlweConversion, Key, Shape};
///
/// let key = Key::generate(Shape::glwe(2048, 1, -51.6)?)?;
/// let conversion = GlweConversion::by_trace(&key, Decomposition::new(13, 3)?.split_at(42)?)?;
///
/// let phases = key.phases(&conversion.convert(&[key.encrypt(5 << 56)])?[0])?;
/// let rounded: Vec<u64> = phases.iter().map(|phase| phase.wrapping_add(1 << 55) >> 56).collect();
/// assert_eq!(rounded[..3], [5, 0, 0]);
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct GlweConversion {
    from: Tag,
    to: Tag,
    ring: Ring,
    method: Method,
    bytes: usize,
    variance: f64,
}

enum Method {
    Trace(TraceKey),
    DimensionSwitching(Box<(GlweSwitch, TraceKey, GlweSwitch)>),
    Packing(PublicSwitch),
}

/// Returns the automorphism keys, their size in bytes, and the variance of theorem 1.
fn trace_key(key: &Key, decomposition: Decomposition) -> Result<(TraceKey, usize, f64)> {
    let mut secret = key.polynomials(&key.shape)?;
    let ring = key.shape.0;
    let gadget = decomposition.gadget;
    let automorphism = decomposition.check_switch(ring.rank, &key.shape, ring.degree.ilog2() as usize)?;
    let bytes = key.seeded(|encryptor, out| TraceKey::write(encryptor, &mut secret, gadget, out));
    let trace = TraceKey::read(&mut Decoder::new(&bytes), &key.shape.fft()?, &ring, gadget, decomposition.split());
    let modulus_switch = noise::phase_gain(&ring) * noise::rounding(64 - ring.degree.ilog2());
    Ok((trace, bytes.len(), modulus_switch + ((ring.degree as f64).powi(2) - 1.0) / 3.0 * automorphism))
}

impl GlweConversion {
    /// Converts by the homomorphic trace (algorithm 3). The trace, Σ a(X^k) over all odd k below 2N, equals N · a₀. The
    /// input is therefore divided by N first, in a way that keeps the trace from amplifying its error.
    pub fn by_trace(key: &Key, automorphisms: Decomposition) -> Result<Self> {
        let (trace, bytes, variance) = trace_key(key, automorphisms)?;
        Ok(Self { from: key.tag, to: key.tag, ring: key.shape.0, method: Method::Trace(trace), bytes, variance })
    }

    /// The high-precision conversion (algorithm 4): `up` to a new key of the shape `wide`, whose higher rank allows
    /// less noise; the trace under that key; and `down` again.
    pub fn by_dimension_switching(
        key: &Key,
        wide: Shape,
        up: Decomposition,
        automorphisms: Decomposition,
        down: Decomposition,
    ) -> Result<Self> {
        let ring = key.shape.0;
        if wide.0.degree != ring.degree || wide.0.rank <= ring.rank {
            let Ring { degree, rank, .. } = ring;
            return Err(error!(
                InvalidValue,
                "the wide shape does not fit; give it degree {degree} and rank over {rank}"
            ));
        }
        let wide = Key::from_seed(wide, key.fresh());
        let up = GlweSwitch::new(key, &wide, &wide.shape, up)?;
        let down = GlweSwitch::new(&wide, key, &key.shape, down)?;
        let (trace, bytes, variance) = trace_key(&wide, automorphisms)?;
        let bytes = up.bytes + bytes + down.bytes;
        let variance = up.variance + variance + down.variance;
        let method = Method::DimensionSwitching(Box::new((up, trace, down)));
        Ok(Self { from: key.tag, to: key.tag, ring, method, bytes, variance })
    }

    /// The baseline: the packing key switch (appendix A), with a row for each bit of `from` and each level. `from` is
    /// `to` itself, or a smaller key that a [`KeySwitch`](super::KeySwitch) leads to. This is [`PublicSwitch::convert`].
    pub fn by_packing(from: &Key, to: &Key, decomposition: Decomposition) -> Result<Self> {
        let key = PublicSwitch::new(from, to, decomposition, Storage::Expanded)?;
        let bytes = key.key_bytes();
        let variance = key.variance();
        Ok(Self { from: from.tag, to: to.tag, ring: to.shape.0, method: Method::Packing(key), bytes, variance })
    }

    /// For each input, a ciphertext whose constant coefficient has its phase, and whose others are zero.
    pub fn convert(&self, inputs: &[Lwe]) -> Result<Vec<Glwe>> {
        let opened = self.from.open(inputs)?;
        let workspace = &mut Workspace::default();
        let embedded = opened.iter().map(|input| lattice::Glwe::embed(&self.ring, input));
        let converted: Vec<_> = match &self.method {
            Method::Trace(key) => embedded.map(|glwe| key.trace(glwe, workspace)).collect(),
            Method::DimensionSwitching(keys) => {
                let (up, key, down) = &**keys;
                embedded
                    .map(|glwe| down.switch(&key.trace(up.switch(&glwe, workspace), workspace), workspace))
                    .collect()
            }
            Method::Packing(key) => return key.convert(inputs),
        };
        Ok(converted.into_iter().map(|words| Glwe { tag: self.to, words }).collect())
    }

    /// The predicted variance that is added to the constant coefficient, the noisiest (theorems 1 and 2).
    pub fn variance(&self) -> f64 {
        self.variance
    }

    /// The size of the keys with a seed for their masks (appendix F).
    pub fn key_bytes(&self) -> usize {
        self.bytes
    }
}
