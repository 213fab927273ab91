//! GGSW ciphertexts: how a circuit bootstrap's second step makes them, and what they select.

use std::sync::Arc;

use super::ciphertext::Tag;
use super::functional::FunctionalKey;
use super::{CircuitSet, Glwe, GlweConversion, Key, Lwe, Route};
use crate::bootstrap;
use crate::error::{Result, error};
use crate::lattice::{self, Decoder, SchemeSwitchKey};
use crate::math::fft::{Fft, Workspace};
use crate::math::gadget::Gadget;
use crate::math::torus::Torus;
use crate::params::{Ring, noise};

/// The most bits that index a table.
pub(super) const MAX_TABLE_BITS: usize = 24;

/// An encrypted bit that can multiply a GLWE ciphertext (section 2.2).
pub struct Ggsw {
    tag: Tag,
    ring: Ring,
    gadget: Gadget,
    rows: Vec<lattice::Glwe<u64>>,
    transformed: lattice::Ggsw,
}

impl Ggsw {
    /// The external product: `glwe` if the bit is one, and otherwise zero.
    pub fn multiply(&self, glwe: &Glwe) -> Result<Glwe> {
        self.tag.check(glwe.tag)?;
        let mut words = lattice::Glwe::zero(&self.ring);
        self.transformed.add_external_product(&glwe.words, &mut words, &mut Workspace::default());
        Ok(Glwe { tag: self.tag, words })
    }

    /// How far each coefficient of each row is from an exact encryption of `bit`, in multiples of 2^−64. The rows are
    /// ordered by the key's polynomial and then by level, and those that encrypt the bit itself come last.
    pub fn errors(&self, key: &Key, bit: bool) -> Result<Vec<Vec<i64>>> {
        key.tag.check(self.tag)?;
        let mut secret = key.polynomials(&key.shape)?;
        let degree = self.ring.degree;
        let errors = |(row, glwe): (u32, _)| {
            let weight = self.gadget.weight::<u64>(row % self.gadget.levels).times(bit.into());
            let start = (row / self.gadget.levels) as usize * degree;
            let factor = |at: usize| key.bits.bits().get(start + at).map_or(i32::from(at == 0), |bit| -bit);
            let phases = secret.phase(glwe);
            phases.iter().enumerate().map(|(at, phase)| phase.minus(weight.times(factor(at))) as i64).collect()
        };
        Ok((0..).zip(&self.rows).map(errors).collect())
    }
}

/// The second step of a circuit bootstrap: from Lev to GGSW (table 4).
///
/// ```
/// use fheather_core::toolbox::{GgswConversion, Key, Route, below_128_bits::WOPBS_2_2};
///
/// let key = Key::generate(WOPBS_2_2.shape)?;
/// let conversion = GgswConversion::new(&key, &WOPBS_2_2, Route::Patched)?;
///
/// // The bit 1, at three levels of five bits.
/// let one = conversion.convert(&[59, 54, 49].map(|shift| key.encrypt(1 << shift)))?;
/// let product = one.multiply(&key.encrypt_polynomial(&[3 << 60])?)?;
/// assert_eq!(key.phases(&product)?[0].wrapping_add(1 << 59) >> 60, 3);
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct GgswConversion {
    tag: Tag,
    ring: Ring,
    fft: Arc<Fft>,
    gadget: Gadget,
    method: Method,
    bytes: usize,
    variance: f64,
}

enum Method {
    /// A key for each −S_i, and one for 1.
    PrivateSwitching(Vec<FunctionalKey>),
    SchemeSwitching(Box<(GlweConversion, SchemeSwitchKey)>),
}

impl GgswConversion {
    /// Makes the keys that `route` needs, for a key of the set's shape.
    pub fn new(key: &Key, set: &CircuitSet, route: Route) -> Result<Self> {
        if key.shape != set.shape {
            return Err(error!(InvalidValue, "the key does not fit the set; generate it from the set's shape"));
        }
        let fft = key.shape.fft()?;
        let ring = key.shape.0;
        let (method, bytes, variance) = match route {
            Route::Classic | Route::ClassicManyLut => private_switching(key, set)?,
            Route::Patched => scheme_switching(key, set, &fft)?,
        };
        Ok(Self { tag: key.tag, ring, fft, gadget: set.selector.gadget, method, bytes, variance })
    }

    /// Takes encryptions of one bit times 1/B, 1/B² and so on, one for each level of the set's `selector`.
    pub fn convert(&self, levels: &[Lwe]) -> Result<Ggsw> {
        if levels.len() != self.gadget.levels as usize {
            return Err(error!(InvalidValue, "there are {} levels; give {}", levels.len(), self.gadget.levels));
        }
        let inputs = self.tag.open(levels)?;
        let workspace = &mut Workspace::default();
        let rows: Vec<_> = match &self.method {
            Method::PrivateSwitching(keys) => keys.iter().flat_map(|key| key.switch(&inputs)).collect(),
            Method::SchemeSwitching(keys) => {
                keys.1.rows(keys.0.convert(levels)?.into_iter().map(|level| level.words).collect(), workspace)
            }
        };
        let transformed = lattice::Ggsw::from_rows(&self.fft, self.gadget, &rows, workspace);
        Ok(Ggsw { tag: self.tag, ring: self.ring, gadget: self.gadget, rows, transformed })
    }

    /// An upper bound on the variance that is added to any coefficient (section 4.1).
    pub fn variance(&self) -> f64 {
        self.variance
    }

    /// The size of the keys with a seed for their masks (appendix F).
    pub fn key_bytes(&self) -> usize {
        self.bytes
    }
}

fn private_switching(key: &Key, set: &CircuitSet) -> Result<(Method, usize, f64)> {
    let ring = key.shape.0;
    set.private_storage.check(&key.shape, (ring.rank + 1) * (ring.dimension() + 1) * set.private_switch.levels())?;
    let negated = zeroize::Zeroizing::new(key.bits.bits().iter().map(|bit| -bit).collect::<Vec<_>>());
    let polynomials = negated.chunks(ring.degree).map(Some).chain([None]);
    let keys =
        polynomials.map(|polynomial| FunctionalKey::new(key, key, polynomial, set.private_switch, set.private_storage));
    let keys = keys.collect::<Result<Vec<_>>>()?;
    let bytes = keys.iter().map(|key| key.rows.bytes).sum();
    let variance = keys[0].variance(1.0);
    Ok((Method::PrivateSwitching(keys), bytes, variance))
}

fn scheme_switching(key: &Key, set: &CircuitSet, fft: &Arc<Fft>) -> Result<(Method, usize, f64)> {
    let mut secret = key.polynomials(&key.shape)?;
    let ring = key.shape.0;
    let gadget = set.scheme_switch.gadget;
    key.shape.check_rows(SchemeSwitchKey::polynomials(&ring) * set.scheme_switch.levels())?;
    let conversion = match set.high_precision {
        Some((wide, up, down)) => GlweConversion::by_dimension_switching(key, wide, up, set.automorphisms, down)?,
        None => GlweConversion::by_trace(key, set.automorphisms)?,
    };
    let bytes = key.seeded(|encryptor, out| SchemeSwitchKey::write(encryptor, &mut secret, gadget, out));
    let switch = SchemeSwitchKey::read(&mut Decoder::new(&bytes), fft, &ring, gadget, lattice::Split::WHOLE);
    // The decomposition's rounding is multiplied by S_i · S_j, whose coefficients run from −N/4 to N/4.
    let degree = ring.degree as f64;
    let rounding = ring.dimension() as f64 * (degree * degree / 48.0 + degree) * noise::rounding(gadget.precision());
    let variance =
        degree / 2.0 * conversion.variance() + noise::gadget_product(&ring, ring.rank + 1, gadget) + rounding;
    let bytes = conversion.key_bytes() + bytes.len();
    Ok((Method::SchemeSwitching(Box::new((conversion, switch))), bytes, variance))
}

/// Vertical packing: reads each table of phases at the index whose bits are the selectors, lowest first. A CMux tree
/// over the high bits picks a polynomial, and a blind rotation by the low bits picks its coefficient. Short tables
/// share their rotation.
pub fn vertical_packing(selectors: &[Ggsw], tables: &[&[u64]]) -> Result<Vec<Lwe>> {
    let bits = selectors.len();
    if !(1..=MAX_TABLE_BITS).contains(&bits) {
        return Err(error!(InvalidValue, "there are {bits} selectors; give 1 to {MAX_TABLE_BITS}"));
    }
    if let Some(table) = tables.iter().find(|table| table.len() != 1 << bits) {
        return Err(error!(InvalidValue, "a table has {} entries; {bits} selectors need {}", table.len(), 1 << bits));
    }
    let Ggsw { tag, ring, .. } = selectors[0];
    let selectors = selectors.iter().map(|selector| tag.check(selector.tag).map(|()| &selector.transformed));
    let selectors = selectors.collect::<Result<Vec<_>>>()?;
    let entry = |table: usize, at: usize| tables[table][at];
    let outputs = bootstrap::vertical_packing(&ring, &selectors, tables.len(), entry, &mut Workspace::default());
    Ok(outputs.into_iter().map(|words| Lwe { tag, words }).collect())
}
