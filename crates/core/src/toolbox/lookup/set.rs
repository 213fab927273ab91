//! The parameters of a functional bootstrap, and their noise.

use crate::error::{Result, error};
use crate::math::sampling::Noise;
use crate::params::sets::SINGLE;
use crate::params::{self, KeySwitching, noise};
use crate::toolbox::{Decomposition, Shape, Storage};

/// The most key bits that one step of a rotation takes.
const MAX_UNFOLDING: u32 = 8;

/// The parameters of a [`Bootstrapper`](super::Bootstrapper). A value of this type has been checked.
///
/// ```
/// use fheather_core::toolbox::{BootstrapSet, Decomposition, Shape};
///
/// let (shape, small) = (Shape::glwe(1024, 2, -50.0)?, Shape::lwe(768, -16.8)?);
/// let set = BootstrapSet::new(shape, small, Decomposition::new(3, 4)?, Decomposition::new(23, 1)?)?;
///
/// // Bootstrapping a bootstrap's output is safe for one bit, and not for four.
/// assert!(set.failure_log2(2, 1, set.variance()) < -128.0);
/// assert!(set.failure_log2(16, 1, set.variance()) > -40.0);
/// # Ok::<(), fheather_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BootstrapSet {
    pub(super) shape: Shape,
    pub(super) small: Shape,
    pub(super) key_switch: Decomposition,
    pub(super) rotation: Decomposition,
    pub(super) unfolding: Option<(u32, Storage)>,
}

impl BootstrapSet {
    /// The set that programs run on: 128 bits of security, and tables of 16 entries that fail once in 2^128.
    pub const DEFAULT: Self = Self::known(
        Shape(params::RING),
        Shape(params::Ring { degree: 1, rank: SINGLE.switching.dimension, noise: SINGLE.switching.noise }),
        Decomposition::known(SINGLE.switching.gadget.base_log, SINGLE.switching.gadget.levels),
        Decomposition::known(SINGLE.rotation.gadgets()[0].base_log, SINGLE.rotation.gadgets()[0].levels),
    );

    /// Inputs and outputs are under a key of `shape`; `key_switch` leads to a key of `small`, whose bits drive the
    /// `rotation`. Refuses sizes that cannot work, and noise that would spoil even a table of two entries.
    pub fn new(shape: Shape, small: Shape, key_switch: Decomposition, rotation: Decomposition) -> Result<Self> {
        Self::known(shape, small, key_switch, rotation).checked()
    }

    pub(in crate::toolbox) const fn known(
        shape: Shape,
        small: Shape,
        key_switch: Decomposition,
        rotation: Decomposition,
    ) -> Self {
        Self { shape, small, key_switch, rotation, unfolding: None }
    }

    /// The same set with a rotation that takes 1 to 8 key `bits` a step (MOSFHET, section 3.10). Its key has
    /// 2^`bits` − 1 ciphertexts a step, which are summed before they are transformed, and so can stay seeded.
    ///
    /// ```
    /// use fheather_core::toolbox::{Bootstrapper, Key, Storage, Table, below_128_bits::MOSFHET};
    ///
    /// let (set, key) = (MOSFHET.unfolded(2, Storage::Seeded)?, Key::generate(MOSFHET.shape())?);
    /// let not = Table::new(&[1 << 62, 0])?;
    /// let outputs = Bootstrapper::new(&key, &set)?.functional(&[key.encrypt(0)], &not)?;
    /// assert_eq!(key.phase(&outputs[0])?.wrapping_add(1 << 61) >> 62, 1);
    /// # Ok::<(), fheather_core::Error>(())
    /// ```
    pub fn unfolded(self, bits: u32, storage: Storage) -> Result<Self> {
        if !(1..=MAX_UNFOLDING).contains(&bits) {
            return Err(error!(InvalidValue, "the unfolding is {bits}; use 1 to {MAX_UNFOLDING}"));
        }
        Self { unfolding: Some((bits, storage)), ..self }.checked()
    }

    pub(super) fn checked(self) -> Result<Self> {
        let refuse = |cause: &str| Err(error!(InvalidValue, "{cause}"));
        if self.shape.0.degree == 1 {
            return refuse("`shape` has no polynomials; make it with Shape::glwe");
        }
        if self.key_switch.gadget.precision() > 30 {
            return refuse("`key_switch` works on 32-bit words; give it at most 30 bits of digits");
        }
        if matches!(self.small.0.noise, Noise::Gaussian { log2_deviation } if log2_deviation < -30.0) {
            return refuse("`small` is used on 32-bit words; give it a deviation of at least 2^-30");
        }
        let named = |name: &'static str| move |cause| error!(TooLarge, "`{name}`: {cause}");
        let switch_rows = self.shape.0.dimension() * self.key_switch.levels() / 2;
        self.small.check_rows(switch_rows).map_err(named("key_switch"))?;
        let storage = self.unfolding.map_or(Storage::Expanded, |(_, storage)| storage);
        storage.check(&self.shape, self.rotation_rows()).map_err(named("rotation"))?;
        // Three standard deviations of the error must fit within the margin of a one-bit message.
        let terms = [
            ("`rotation` is too noisy; use smaller digits, more of them, or less noise in `shape`", self.variance()),
            ("`key_switch` is too noisy; use smaller digits, more of them, or less noise in `small`", self.switching()),
            ("`small` has too many bits for the degree of `shape`; raise the degree", self.rounding(1)),
        ];
        match terms.into_iter().find(|(_, variance)| 3.0 * variance.sqrt() > 1.0 / 8.0) {
            Some((cause, _)) => refuse(cause),
            None => Ok(self),
        }
    }

    /// The shape of the key that inputs and outputs are under.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of external products in a rotation.
    pub(super) fn steps(&self) -> usize {
        self.small.0.dimension().div_ceil(self.unfolding.map_or(1, |(bits, _)| bits as usize))
    }

    pub(super) fn ggsw_rows(&self) -> usize {
        (self.shape.0.rank + 1) * self.rotation.levels()
    }

    pub(super) fn rotation_rows(&self) -> usize {
        self.steps() * self.unfolding.map_or(1, |(bits, _)| (1 << bits) - 1) * self.ggsw_rows()
    }

    /// The predicted variance of a bootstrap's output, with a clear table.
    pub fn variance(&self) -> f64 {
        let (of_key, of_words) = self.errors();
        of_key + noise::phase_gain(&self.shape.0) * of_words
    }

    /// The covariance between the errors of neighbouring coefficients of a rotation. It falls linearly with distance,
    /// to its negative at a distance of N. It arises because the mask's errors are multiplied by the key, whose mean of
    /// 1/2 spreads each of them equally over all coefficients.
    pub(super) fn covariance(&self) -> f64 {
        self.shape.0.dimension() as f64 / 4.0 * self.errors().1
    }

    /// The variance that the key's noise adds to a rotation's phase, and the variance that rounding adds to each word
    /// of its ciphertext.
    fn errors(&self) -> (f64, f64) {
        let ring = &self.shape.0;
        let gadget = self.rotation.gadget;
        let rows = self.ggsw_rows();
        // An unfolded step multiplies each of its ciphertexts by X^c − 1, of squared norm 2. A step passes on the
        // decomposition's rounding unless all its key bits are zero.
        let (ciphertexts, roundings) = match self.unfolding {
            Some((bits, _)) => (2.0 * f64::from((1 << bits) - 1), 2.0 * (1.0 - 0.5f64.powi(bits as i32))),
            None => (1.0, 0.5),
        };
        let of_key = ciphertexts * (rows * ring.degree) as f64 * noise::digit_square(gadget) * noise::key_row(ring);
        let of_words = noise::transform(ring.degree, rows, gadget) + roundings * noise::rounding(gadget.precision());
        (self.steps() as f64 * of_key, self.steps() as f64 * of_words)
    }

    /// The variance that the key switch adds.
    fn switching(&self) -> f64 {
        let dimension = self.small.0.dimension();
        let gadget = self.key_switch.gadget;
        noise::key_switch(self.shape.0.dimension(), &KeySwitching { dimension, noise: self.small.0.noise, gadget })
    }

    /// The variance that the modulus switch adds, when it leaves room for `tables` interleaved tables.
    fn rounding(&self, tables: usize) -> f64 {
        let group = tables.clamp(1, self.shape.0.degree).next_power_of_two();
        noise::centred_rounding(self.small.0.dimension(), (2 * self.shape.0.degree / group).ilog2())
    }

    /// log2 of the predicted probability that a bootstrap of an input of `variance` reads the wrong one of `entries`,
    /// when `tables` share the rotation as in [`many_lut`](super::Bootstrapper::many_lut).
    pub fn failure_log2(&self, entries: usize, tables: usize, variance: f64) -> f64 {
        let margin = 0.25 / entries.max(1) as f64;
        noise::failure_log2(margin, variance + self.switching() + self.rounding(tables)).min(0.0)
    }
}
