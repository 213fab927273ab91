//! The functional bootstrap, and every bootstrap of MOSFHET that is built on it.

mod full_domain;
mod large;
mod multi_value;
mod set;
mod table;
mod unfolded;

#[cfg(test)]
mod tests;

pub use full_domain::{FullDomain, Sharing};
pub use multi_value::{Monomial, MultiValue};
pub use set::BootstrapSet;
pub use table::Table;

use self::table::check_entries;
use self::unfolded::UnfoldedKey;
use super::{Key, KeySwitch, Lwe, PublicSwitch};
use crate::bootstrap::{Rotation, RotationKey, switch_modulus};
use crate::error::{Result, error};
use crate::lattice::{self, Glwe};
use crate::math::fft::Workspace;
use crate::params::Step;

/// A ciphertext under the small key, ready for a rotation.
type Switched = lattice::Lwe<u32>;

/// The keys of a functional bootstrap: a key switch and a blind rotation.
///
/// Inputs are under the key that it was made for, and so are outputs. An input that has been through
/// [`key_switch`](Self::key_switch) is taken too, and is not switched again.
///
/// ```
/// use fheather_core::toolbox::{BootstrapSet, Bootstrapper, Key, Table};
///
/// let key = Key::generate(BootstrapSet::DEFAULT.shape())?;
/// let bootstrapper = Bootstrapper::new(&key, &BootstrapSet::DEFAULT)?;
///
/// // Four bits under one bit of padding.
/// let squares = Table::new(&std::array::from_fn::<u64, 16, _>(|x| (x * x % 16) as u64).map(|y| y << 59))?;
/// let outputs = bootstrapper.functional(&[key.encrypt(5 << 59)], &squares)?;
/// assert_eq!(key.phase(&outputs[0])?.wrapping_add(1 << 58) >> 59, 25 % 16);
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct Bootstrapper {
    set: BootstrapSet,
    key_switch: KeySwitch,
    rotation: Rotator,
    bytes: usize,
}

enum Rotator {
    Plain(RotationKey),
    Unfolded(UnfoldedKey),
}

impl Bootstrapper {
    /// Makes the keys, for a key of the set's shape. The small key is drawn here, and dropped.
    pub fn new(key: &Key, set: &BootstrapSet) -> Result<Self> {
        if key.shape != set.shape {
            return Err(error!(InvalidValue, "the key does not fit the set; generate it from the set's shape"));
        }
        let small = Key::from_seed(set.small, key.fresh());
        let key_switch = KeySwitch::by_rows(key, &small, set.key_switch)?;
        let (rotation, bytes) = match set.unfolding {
            None => key.rotation_key(&small, set.rotation).map(|(key, bytes)| (Rotator::Plain(key), bytes))?,
            Some((bits, storage)) => {
                let key = UnfoldedKey::new(key, &small, set, bits, storage)?;
                let bytes = key.rows.bytes;
                (Rotator::Unfolded(key), bytes)
            }
        };
        Ok(Self { set: *set, bytes: bytes + key_switch.key_bytes(), key_switch, rotation })
    }

    /// The switch that comes before each rotation.
    pub fn key_switch(&self) -> &KeySwitch {
        &self.key_switch
    }

    /// The size of both keys with a seed for their masks.
    pub fn key_bytes(&self) -> usize {
        self.bytes
    }

    /// The functional bootstrap of each input (MOSFHET, algorithm 5), with the noise of [`BootstrapSet::variance`].
    pub fn functional(&self, inputs: &[Lwe], table: &Table) -> Result<Vec<Lwe>> {
        self.programmable(inputs, table, 0, 0)
    }

    /// The improved programmable bootstrap (MOSFHET, algorithm 6), which reads a slice of each phase. It drops the top
    /// `kappa` bits, and moves in steps of 2^`theta` coefficients. The next bit then acts as the padding bit, and bits
    /// below the table's index round it. The input's noise grows 2^`kappa` times.
    ///
    /// ```
    /// # use fheather_core::toolbox::{BootstrapSet, Bootstrapper, Key, Table};
    /// # let key = Key::generate(BootstrapSet::DEFAULT.shape())?;
    /// # let bootstrapper = Bootstrapper::new(&key, &BootstrapSet::DEFAULT)?;
    /// let identity = Table::new(&[0, 1, 2, 3].map(|x| x << 61))?;
    /// let low = bootstrapper.programmable(&[key.encrypt(0b101_0_11 << 58)], &identity, 3, 0)?;
    /// assert_eq!(key.phase(&low[0])?.wrapping_add(1 << 60) >> 61, 0b11);
    /// # Ok::<(), fheather_core::Error>(())
    /// ```
    pub fn programmable(&self, inputs: &[Lwe], table: &Table, kappa: u32, theta: u32) -> Result<Vec<Lwe>> {
        let accumulator = table.accumulator(self.key_switch.from, &self.set.shape.0)?;
        let most = (self.set.shape.0.degree / table.len()).ilog2();
        if kappa > 30 || theta > most {
            return Err(error!(InvalidValue, "kappa is {kappa} and theta {theta}; give at most 30 and {most}"));
        }
        let mut shifted = inputs.to_vec();
        shifted.iter_mut().flat_map(|input| &mut input.words.0).for_each(|word| *word <<= kappa);
        let switched = self.switched(&shifted)?;
        let rotated = self.rotate(switched.iter().map(|input| (input, &accumulator)), table.len(), theta);
        Ok(rotated.iter().map(|glwe| self.extract(glwe, 0)).collect())
    }

    /// For each input, its entry in each of several clear tables, from one rotation (MOSFHET, algorithm 9).
    ///
    /// The outputs have no more noise than a functional bootstrap's, but the input is read more coarsely: see
    /// [`BootstrapSet::failure_log2`]. The tables are interleaved, so that only the modulus switch is coarser; the
    /// paper lays them side by side, which narrows the margin for the input's noise too.
    ///
    /// ```
    /// # use fheather_core::toolbox::{BootstrapSet, Bootstrapper, Key};
    /// # let key = Key::generate(BootstrapSet::DEFAULT.shape())?;
    /// # let bootstrapper = Bootstrapper::new(&key, &BootstrapSet::DEFAULT)?;
    /// let (low, high) = ([0, 1 << 63, 0, 1 << 63], [0, 0, 1 << 63, 1 << 63]);
    /// let bits = &bootstrapper.many_lut(&[key.encrypt(2 << 61)], &[&low, &high])?[0];
    /// let bit = |at: usize| key.phase(&bits[at]).map(|phase| phase.wrapping_add(1 << 62) >> 63);
    /// assert_eq!([bit(0)?, bit(1)?], [0, 1]);
    /// # Ok::<(), fheather_core::Error>(())
    /// ```
    pub fn many_lut(&self, inputs: &[Lwe], tables: &[&[u64]]) -> Result<Vec<Vec<Lwe>>> {
        self.interleaved(&self.switched(inputs)?, tables)
    }

    fn interleaved(&self, inputs: &[Switched], tables: &[&[u64]]) -> Result<Vec<Vec<Lwe>>> {
        let ring = self.set.shape.0;
        let group = tables.len().next_power_of_two();
        let entries = tables.first().map_or(0, |table| table.len());
        if tables.is_empty() || tables.iter().any(|table| table.len() != entries) {
            return Err(error!(InvalidValue, "give at least one table, and all of one length"));
        }
        check_entries(entries, ring.degree)?;
        if group > ring.degree / entries {
            let count = tables.len();
            let most = ring.degree / entries;
            return Err(error!(InvalidValue, "there are {count} tables of {entries} entries; give at most {most}"));
        }
        let entry = |at: usize| tables.get(at % group).map_or(0, |table| table[at * entries / ring.degree]);
        let accumulator = Glwe::trivial(&ring, &(0..ring.degree).map(entry).collect::<Vec<_>>(), 0);
        let rotated = self.rotate(inputs.iter().map(|input| (input, &accumulator)), entries, group.ilog2());
        Ok(rotated.iter().map(|glwe| (0..tables.len()).map(|at| self.extract(glwe, at)).collect()).collect())
    }

    fn switched(&self, inputs: &[Lwe]) -> Result<Vec<Switched>> {
        let too_many = |_| error!(TooLarge, "{} inputs would not fit in memory; give fewer at once", inputs.len());
        self.set.shape.check_rows(inputs.len()).map_err(too_many)?;
        let is_small = |input: &Lwe| input.tag == self.key_switch.to;
        let large: Vec<Lwe> = inputs.iter().filter(|input| !is_small(input)).cloned().collect();
        let switched = if large.is_empty() { large } else { self.key_switch.switch(&large)? };
        let mut switched = switched.iter();
        let small = inputs.iter().filter_map(|input| if is_small(input) { Some(input) } else { switched.next() });
        Ok(small.map(|small| small.words.convert()).collect())
    }

    /// Adds a bootstrap's output to an input, under the input's key. If that is the large key, the sum later takes the
    /// noise of one key switch and not of two.
    fn sum(&self, mut output: Lwe, input: &Lwe) -> Result<Lwe> {
        if input.tag == self.key_switch.to {
            output = self.key_switch.switch(&[output])?.remove(0);
        }
        output.add_scaled(input, 1).map(|()| output)
    }

    fn check_switch(&self, switch: &PublicSwitch) -> Result<()> {
        if switch.from != self.key_switch.from || switch.to != self.key_switch.from {
            return Err(error!(WrongKey, "the switch is for another key; make it from and to the bootstrapper's"));
        }
        Ok(())
    }

    /// Blind rotation: multiplies each accumulator, a table of `entries`, by X^−φ for its input's rounded phase φ. That
    /// brings the input's entry to the constant coefficient.
    fn rotate<'a>(
        &self,
        pairs: impl Iterator<Item = (&'a Switched, &'a Glwe<u64>)>,
        entries: usize,
        group_log: u32,
    ) -> Vec<Glwe<u64>> {
        let start = |(input, accumulator): (&Switched, &Glwe<u64>)| {
            // Adding half an entry's width puts each value in the middle of its run of coefficients.
            let mut centred = input.clone();
            centred.add_constant((1 << 30) / entries as u32);
            let (powers, body_power) = switch_modulus(&centred, Step::Single, self.set.shape.0.degree, group_log);
            Rotation { accumulator: accumulator.rotated(body_power), powers }
        };
        let mut rotations = pairs.map(start).collect::<Vec<_>>();
        let workspace = &mut Workspace::default();
        match &self.rotation {
            // Words of 32 bits are faster, and their rounding error is negligible beside that of so short a gadget.
            Rotator::Plain(key) if self.set.rotation.gadget.precision() <= 24 => {
                let narrow = |Rotation { accumulator, powers }: Rotation<u64>| Rotation {
                    accumulator: accumulator.convert(),
                    powers,
                };
                let mut rotations: Vec<Rotation<u32>> = rotations.into_iter().map(narrow).collect();
                key.rotate(&mut rotations, workspace);
                return rotations.iter().map(|rotation| rotation.accumulator.convert()).collect();
            }
            Rotator::Plain(key) => key.rotate(&mut rotations, workspace),
            Rotator::Unfolded(key) => key.rotate(&mut rotations, workspace),
        }
        rotations.into_iter().map(|rotation| rotation.accumulator).collect()
    }

    fn extract(&self, glwe: &Glwe<u64>, index: usize) -> Lwe {
        Lwe { tag: self.key_switch.from, words: glwe.extract(index) }
    }
}
