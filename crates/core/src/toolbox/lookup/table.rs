//! Look-up tables, clear and encrypted (MOSFHET, section 3.1).

use crate::error::{Result, error};
use crate::lattice;
use crate::params::Ring;
use crate::toolbox::ciphertext::Tag;
use crate::toolbox::{Glwe, Key, Lwe, PublicSwitch};

/// A table of B phases, where B is a power of two. An input of phase m/2B gives entry m if m < B, and otherwise the
/// negative of entry m − B.
///
/// An encrypted table hides the function, and adds its own noise to the output:
///
/// ```
/// use fheather_core::toolbox::{BootstrapSet, Bootstrapper, Key, Table};
///
/// let key = Key::generate(BootstrapSet::DEFAULT.shape())?;
/// let bootstrapper = Bootstrapper::new(&key, &BootstrapSet::DEFAULT)?;
///
/// let prices = Table::encrypted(&key, &[12, 7, 30, 9].map(|price| price << 58))?;
/// let outputs = bootstrapper.functional(&[key.encrypt(2 << 61)], &prices)?;
/// assert_eq!(key.phase(&outputs[0])?.wrapping_add(1 << 57) >> 58, 30);
/// # Ok::<(), fheather_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Table(pub(super) Entries);

#[derive(Clone)]
pub(super) enum Entries {
    Clear(Vec<u64>),
    Encrypted(usize, Glwe),
}

impl Table {
    /// A table that the evaluator can read.
    pub fn new(entries: &[u64]) -> Result<Self> {
        check_entries(entries.len(), 1 << 15).map(|()| Self(Entries::Clear(entries.to_vec())))
    }

    /// A table under `key`.
    pub fn encrypted(key: &Key, entries: &[u64]) -> Result<Self> {
        let degree = key.shape.fft()?.degree();
        check_entries(entries.len(), degree)?;
        Ok(Self(Entries::Encrypted(entries.len(), key.encrypt_polynomial(&spread(entries, degree))?)))
    }

    /// A table whose entries were computed under encryption, for functions of several inputs.
    pub fn packed(switch: &PublicSwitch, entries: &[Lwe]) -> Result<Self> {
        Ok(Self(Entries::Encrypted(entries.len(), switch.pack(entries)?)))
    }

    pub(super) fn len(&self) -> usize {
        match &self.0 {
            Entries::Clear(entries) => entries.len(),
            Entries::Encrypted(len, _) => *len,
        }
    }

    /// The test polynomial, as a ciphertext under the key of `tag`.
    pub(super) fn accumulator(&self, tag: Tag, ring: &Ring) -> Result<lattice::Glwe<u64>> {
        match &self.0 {
            Entries::Clear(entries) => check_entries(entries.len(), ring.degree)
                .map(|()| lattice::Glwe::trivial(ring, &spread(entries, ring.degree), 0)),
            Entries::Encrypted(_, glwe) => tag.check(glwe.tag).map(|()| glwe.words.clone()),
        }
    }
}

pub(super) fn check_entries(len: usize, most: usize) -> Result<()> {
    if !len.is_power_of_two() || len > most {
        return Err(error!(InvalidValue, "the table has {len} entries; give a power of two, at most {most}"));
    }
    Ok(())
}

/// Refuses a variance if three standard deviations exceed half the distance between `values` evenly spaced values.
pub(super) fn check_noise(variance: f64, values: usize) -> Result<()> {
    if 3.0 * variance.sqrt() > 0.5 / values as f64 {
        return Err(error!(
            InvalidValue,
            "the output would be too noisy to hold {values} values; use smaller digits in each decomposition"
        ));
    }
    Ok(())
}

/// Builds a test polynomial, in which each entry fills an equal run of coefficients (equation 1).
pub(super) fn spread(entries: &[u64], degree: usize) -> Vec<u64> {
    entries.iter().flat_map(|entry| std::iter::repeat_n(*entry, degree / entries.len())).collect()
}
