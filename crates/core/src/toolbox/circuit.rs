//! The circuit bootstrap by any route, and the bootstrap without padding that is built on it (section 4).

use super::ggsw::MAX_TABLE_BITS;
use super::{CircuitSet, Decomposition, Ggsw, GgswConversion, Key, KeySwitch, Lwe, Route, vertical_packing};
use crate::bootstrap::{RotationKey, gadget_levels};
use crate::error::{Result, error};
use crate::math::fft::Workspace;
use crate::math::gadget::Gadget;
use crate::params::noise;

/// An evaluation is refused if log2 of its failure probability exceeds this. A set that exceeds it even on a noiseless
/// bit may still extract bits, as long as that at most doubles its failure probability.
pub(super) const MAX_FAILURE_LOG2: f64 = -40.0;

/// All the keys of a circuit bootstrap. An encrypted *bit* has the phase 0 or 1/2, so that adding is exclusive or.
///
/// The [module's example](super) takes the patched route. This one takes the classic route with many-LUT and seeded
/// keys (MOSFHET, algorithm 16), and with fewer levels than the paper's, to be quick:
///
/// ```
/// use fheather_core::toolbox::below_128_bits::MOSFHET_CIRCUIT;
/// use fheather_core::toolbox::{CircuitBootstrapper, CircuitSet, Decomposition, Key, Route, Storage};
///
/// let (private_switch, selector) = (Decomposition::new(13, 2)?, Decomposition::new(5, 3)?);
/// let set = CircuitSet { private_switch, private_storage: Storage::Seeded, selector, ..MOSFHET_CIRCUIT };
/// let key = Key::generate(set.shape)?;
/// let bootstrapper = CircuitBootstrapper::new(&key, &set, Route::ClassicManyLut)?;
///
/// let one = bootstrapper.bootstrap(&[key.encrypt(1 << 63)])?.remove(0);
/// let product = one.multiply(&key.encrypt_polynomial(&[3 << 61])?)?;
/// assert_eq!(key.phases(&product)?[0].wrapping_add(1 << 60) >> 61, 3);
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct CircuitBootstrapper {
    set: CircuitSet,
    route: Route,
    key_switch: KeySwitch,
    rotation: RotationKey,
    refreshing: Option<RotationKey>,
    conversion: GgswConversion,
    bytes: usize,
}

impl CircuitBootstrapper {
    /// Makes the keys that `route` needs, for a key of the set's shape. The small key is drawn here, and dropped.
    pub fn new(key: &Key, set: &CircuitSet, route: Route) -> Result<Self> {
        let conversion = GgswConversion::new(key, set, route)?;
        let small = Key::from_seed(set.small, key.fresh());
        let switch = if set.switch_by_glwe { KeySwitch::by_glwe } else { KeySwitch::by_rows };
        let key_switch = switch(key, &small, set.key_switch)?;
        let mut bytes = conversion.key_bytes() + key_switch.key_bytes();
        let mut rotation_key = |decomposition: Decomposition| {
            let (rotation, len) = key.rotation_key(&small, decomposition)?;
            bytes += len;
            Ok(rotation)
        };
        let rotation = rotation_key(set.rotation)?;
        let refreshing = set.refreshing.filter(|_| route == Route::Patched).map(rotation_key).transpose()?;
        Ok(Self { set: *set, route, key_switch, rotation, refreshing, conversion, bytes })
    }

    /// The switch that comes before each rotation.
    pub fn key_switch(&self) -> &KeySwitch {
        &self.key_switch
    }

    /// The keys of the second step, from Lev to GGSW.
    pub fn conversion(&self) -> &GgswConversion {
        &self.conversion
    }

    /// The size of all keys with a seed for their masks (appendix F).
    pub fn key_bytes(&self) -> usize {
        self.bytes
    }

    /// Takes one key switch for each bit, and one rotation for each gadget. Returns each bit times every weight of
    /// every gadget, in order.
    fn rotate(&self, key: &RotationKey, gadgets: &[Gadget], bits: &[Lwe]) -> Result<Vec<Vec<Lwe>>> {
        let mut small: Vec<_> = self.key_switch.switch(bits)?.iter().map(|bit| bit.words.convert()).collect();
        // Adding 1/4 puts a bit in the middle of its half of the torus.
        small.iter_mut().for_each(|bit| bit.add_constant(1 << 30));
        let mut outputs = vec![Vec::new(); bits.len()];
        let mut workspace = Workspace::default();
        for gadget in gadgets {
            let rotated = gadget_levels::<u64>(key, *gadget, &small, &mut workspace);
            for (output, levels) in outputs.iter_mut().zip(rotated) {
                output.extend(levels.into_iter().map(|words| Lwe { tag: self.key_switch.from, words }));
            }
        }
        Ok(outputs)
    }

    /// Bootstraps the bits, so that their noise is small enough for many-LUT (section 4.2). If the set has no
    /// refreshing key, it returns copies.
    pub fn refresh(&self, bits: &[Lwe]) -> Result<Vec<Lwe>> {
        match &self.refreshing {
            Some(key) => Ok(self.rotate(key, &[one_level(1)], bits)?.into_iter().flatten().collect()),
            None => self.key_switch.from.open(bits).map(|_| bits.to_vec()),
        }
    }

    /// The first step, from LWE to Lev: each bit times each weight of the set's `selector`.
    pub fn levels(&self, bits: &[Lwe]) -> Result<Vec<Vec<Lwe>>> {
        let selector = self.set.selector.gadget;
        let gadgets = match self.route {
            Route::Classic => (1..=selector.levels).map(|level| one_level(level * selector.base_log)).collect(),
            Route::ClassicManyLut | Route::Patched => vec![selector],
        };
        self.rotate(&self.rotation, &gadgets, bits)
    }

    /// The circuit bootstrap of each bit: the refreshing, and both steps.
    pub fn bootstrap(&self, bits: &[Lwe]) -> Result<Vec<Ggsw>> {
        // Each selector is held as rows and then transformed.
        let rows = bits.len().saturating_add(1) * (self.set.shape.0.rank + 1) * self.set.selector.levels();
        self.set.shape.check_rows(rows).map_err(|_| {
            error!(TooLarge, "{} selectors would not fit in memory; bootstrap fewer bits at once", bits.len())
        })?;
        self.levels(&self.refresh(bits)?)?.iter().map(|levels| self.conversion.convert(levels)).collect()
    }

    /// Extracts the top `count` bits of a phase, lowest first. Below them the phase must hold only noise.
    pub fn extract_bits(&self, input: &Lwe, count: u32) -> Result<Vec<Lwe>> {
        if !(1..=MAX_TABLE_BITS as u32).contains(&count) {
            return Err(error!(InvalidValue, "{count} bits cannot be extracted; ask for 1 to {MAX_TABLE_BITS}"));
        }
        // Each bit that is cleared leaves a rotation's noise, which the shift for the next bits multiplies.
        let failure = |count: u32| {
            self.failure_log2(self.rotation_variance(self.set.rotation) * (4f64.powi(count as i32 - 1) - 1.0) / 3.0)
        };
        let most = (1..=count).rfind(|count| failure(*count) <= MAX_FAILURE_LOG2.max(failure(1) + 1.0)).unwrap_or(1);
        if count > most {
            return Err(error!(InvalidValue, "this set is too noisy to extract {count} bits; ask for at most {most}"));
        }
        self.key_switch.from.check(input.tag)?;
        let mut rest = input.clone();
        let mut bits = Vec::new();
        for above in (1..count).rev() {
            // Multiplying by a power of two moves this bit to 1/2, and the higher bits wrap away. A bootstrap then
            // recreates the bit at its original weight, so that it can be subtracted.
            let mut bit = rest.clone();
            bit.add_scaled(&rest, (1 << above) - 1)?;
            rest.add_scaled(&self.rotate(&self.rotation, &[one_level(above + 1)], &[bit.clone()])?[0][0], -1)?;
            bits.push(bit);
        }
        bits.push(rest);
        Ok(bits)
    }

    /// The bootstrap without padding (WoP-PBS): the entry of a table of 2^b phases that the input's top b bits pick.
    /// It comes with the noise of [`lookup_variance`](Self::lookup_variance), so keep the entries well further apart.
    pub fn evaluate(&self, input: &Lwe, table: &[u64]) -> Result<Lwe> {
        if !table.len().is_power_of_two() || !(2..=1 << MAX_TABLE_BITS).contains(&table.len()) {
            let len = table.len();
            return Err(error!(
                InvalidValue,
                "the table has {len} entries; give a power of two, 2 to 2^{MAX_TABLE_BITS}"
            ));
        }
        let selectors = self.bootstrap(&self.extract_bits(input, table.len().ilog2())?)?;
        Ok(vertical_packing(&selectors, &[table])?.remove(0))
    }

    fn rotation_variance(&self, decomposition: Decomposition) -> f64 {
        decomposition.rotation_variance(&self.set.shape, self.set.small.0.dimension())
    }

    /// An upper bound on the variance of an entry that `selectors` of this key's outputs pick (lemma 4).
    pub fn lookup_variance(&self, selectors: u32) -> f64 {
        let ring = self.set.shape.0;
        let gadget = self.set.selector.gadget;
        let rotation = self.rotation_variance(self.set.rotation);
        let digits = (ring.dimension() + ring.degree) as f64 * f64::from(gadget.levels) * noise::digit_square(gadget);
        // The lemma omits this term. The decomposition's digits have a mean of −1/2, which adds up over the key's
        // nonzero bits, and over the levels that come from one rotation.
        let bias = (f64::from(gadget.levels) * ring.dimension() as f64 / 4.0).powi(2);
        let rounding = noise::phase_gain(&ring) * noise::rounding(gadget.precision());
        f64::from(selectors) * (digits * (rotation + self.conversion.variance()) + bias * rotation + rounding)
    }

    /// log2 of the predicted probability that [`bootstrap`](Self::bootstrap) misreads a bit that has the given
    /// variance (appendix D).
    pub fn failure_log2(&self, variance: f64) -> f64 {
        let rotation = |input: f64, tables: u32| {
            let bits = (2 * self.set.shape.0.degree).ilog2() - tables.next_power_of_two().ilog2();
            let modulus_switch = noise::centred_rounding(self.set.small.0.dimension(), bits);
            noise::failure_log2(0.25, input + self.key_switch.variance() + modulus_switch)
        };
        let levels = self.set.selector.gadget.levels;
        let failure = match (self.route, self.set.refreshing) {
            // Its rotations all read the same switched phase.
            (Route::Classic, _) => rotation(variance, 1),
            (Route::ClassicManyLut, _) | (Route::Patched, None) => rotation(variance, levels),
            (Route::Patched, Some(key)) => {
                1.0 + rotation(variance, 1).max(rotation(self.rotation_variance(key), levels))
            }
        };
        failure.min(0.0)
    }
}

/// The gadget whose only weight is 2^−`bits`.
fn one_level(bits: u32) -> Gadget {
    Gadget { base_log: bits, levels: 1 }
}
