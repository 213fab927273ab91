//! One rotation, and then any number of tables: clear ones (MOSFHET, section 3.3) or encrypted ones (section 3.8).

use super::table::{check_entries, check_noise};
use super::{BootstrapSet, Bootstrapper, Table};
use crate::error::{Result, error};
use crate::lattice::{self, Ggsw, Glwe};
use crate::math::fft::Workspace;
use crate::params::noise;
use crate::toolbox::ciphertext::Tag;
use crate::toolbox::{Decomposition, Lwe};

/// The rotation of a multi-value bootstrap (MOSFHET, algorithm 7), which serves any clear table of small integers.
///
/// It has turned the polynomial step/2 · (1 + X + … + X^(N−1)), whose product with 1 − X is `step`. So the product
/// with the differences of a table's neighbouring entries is that table, and the noise grows with those differences.
///
/// ```
/// use fheather_core::toolbox::{BootstrapSet, Bootstrapper, Key};
///
/// let key = Key::generate(BootstrapSet::DEFAULT.shape())?;
/// let bootstrapper = Bootstrapper::new(&key, &BootstrapSet::DEFAULT)?;
///
/// let three = bootstrapper.multi_value(&key.encrypt(3 << 61), 4, 1 << 58)?;
/// for (table, entry) in [([1, 0, 1, 1], 1), ([0, 1, 4, 9], 9)] {
///     assert_eq!(key.phase(&three.look_up(&table)?)?.wrapping_add(1 << 57) >> 58, entry);
/// }
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct MultiValue {
    set: BootstrapSet,
    tag: Tag,
    entries: usize,
    accumulator: Glwe<u64>,
}

/// The result of a full GGSW bootstrap (MOSFHET, section 3.8): an encryption of the power of X that a rotation
/// multiplies by. It turns any table, clear or encrypted, for one external product.
///
/// ```
/// use fheather_core::toolbox::{Bootstrapper, Decomposition, Key, Table, below_128_bits::MOSFHET};
///
/// let key = Key::generate(MOSFHET.shape())?;
/// let bootstrapper = Bootstrapper::new(&key, &MOSFHET)?;
///
/// let one = bootstrapper.monomial(&key.encrypt(1 << 61), 4, Decomposition::new(7, 3)?)?;
/// let entry = one.look_up(&Table::encrypted(&key, &[5, 6, 7, 0].map(|x| x << 61))?)?;
/// assert_eq!(key.phase(&entry)?.wrapping_add(1 << 60) >> 61, 6);
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct Monomial {
    set: BootstrapSet,
    tag: Tag,
    entries: usize,
    decomposition: Decomposition,
    power: Ggsw,
}

impl Bootstrapper {
    /// One rotation of `input`, for tables of `entries` multiples of the even phase `step`.
    pub fn multi_value(&self, input: &Lwe, entries: usize, step: u64) -> Result<MultiValue> {
        let ring = self.set.shape.0;
        check_entries(entries, ring.degree)?;
        if !step.is_multiple_of(2) {
            return Err(error!(InvalidValue, "the step is {step}; give an even one"));
        }
        let switched = self.switched(std::slice::from_ref(input))?;
        let steps = Glwe::trivial(&ring, &vec![step / 2; ring.degree], 0);
        let accumulator = self.rotate([(&switched[0], &steps)].into_iter(), entries, 0).remove(0);
        Ok(MultiValue { set: self.set, tag: self.key_switch.from, entries, accumulator })
    }

    /// The full GGSW bootstrap of `input`, for tables of `entries`: one rotation for each row of a GGSW ciphertext of
    /// the given `decomposition`.
    pub fn monomial(&self, input: &Lwe, entries: usize, decomposition: Decomposition) -> Result<Monomial> {
        let ring = self.set.shape.0;
        let gadget = decomposition.gadget;
        check_entries(entries, ring.degree)?;
        check_noise(product_variance(&self.set, decomposition), 2)?;
        self.set.shape.check_rows(3 * (ring.rank + 1) * decomposition.levels())?;
        let switched = self.switched(std::slice::from_ref(input))?;
        // The noiseless GGSW encryption of 1.
        let row = |at: u32| {
            let mut row = Glwe::zero(&ring);
            let polynomial = row.polynomials_mut().nth((at / gadget.levels) as usize).expect("a row of the matrix");
            polynomial[0] = gadget.weight(at % gadget.levels);
            row
        };
        let one: Vec<_> = (0..(ring.rank as u32 + 1) * gadget.levels).map(row).collect();
        let rows = self.rotate(one.iter().map(|row| (&switched[0], row)), entries, 0);
        let power = Ggsw::from_rows(&self.set.shape.fft()?, gadget, &rows, &mut Workspace::default());
        Ok(Monomial { set: self.set, tag: self.key_switch.from, entries, decomposition, power })
    }
}

impl MultiValue {
    /// The input's entry of `table`, times the step.
    pub fn look_up(&self, table: &[i16]) -> Result<Lwe> {
        let mut words = lattice::Lwe::trivial(self.set.shape.0.dimension(), 0);
        for (index, factor) in self.terms(table)? {
            words.add_scaled(&self.accumulator.extract(index), factor);
        }
        Ok(Lwe { tag: self.tag, words })
    }

    /// The predicted variance of [`look_up`](Self::look_up).
    pub fn variance(&self, table: &[i16]) -> Result<f64> {
        let terms = self.terms(table)?;
        let ring = self.set.shape.0;
        let covariance = |a: usize, b: usize| match a.abs_diff(b) {
            0 => self.set.variance(),
            distance => self.set.covariance() * (1.0 - 2.0 * distance as f64 / ring.degree as f64),
        };
        let pairs = terms.iter().flat_map(|a| terms.iter().map(move |b| (a, b)));
        Ok(pairs.map(|(a, b)| f64::from(a.1) * f64::from(b.1) * covariance(a.0, b.0)).sum())
    }

    /// The coefficients of the accumulator that sum to the entry, each with its factor.
    fn terms(&self, table: &[i16]) -> Result<Vec<(usize, i32)>> {
        check_length(table.len(), self.entries)?;
        let degree = self.set.shape.0.degree;
        let run = degree / self.entries;
        let entry = |at: usize| i32::from(table[at]);
        // Where the table wraps round negacyclically, its difference is the sum of two entries, and so up to twice as
        // large as the others. Neighbouring coefficients of the accumulator hold the same value, so adding several of
        // them multiplies that value while the variance grows only linearly (algorithm 8). The coefficients used take
        // up at most a sixteenth of the margin.
        let corner = entry(0) + entry(self.entries - 1);
        let count = corner.abs().min(run as i32 / 16).max(1);
        let share = |at: i32| match (at - count / 2, (corner + at).div_euclid(count)) {
            (offset @ 0.., factor) => (offset as usize, factor),
            (offset, factor) => (degree - offset.unsigned_abs() as usize, -factor),
        };
        let differences = (1..self.entries).map(|at| (degree - at * run, entry(at - 1) - entry(at)));
        Ok((0..count).map(share).chain(differences).filter(|(_, factor)| *factor != 0).collect())
    }
}

impl Monomial {
    /// The input's entry of `table`.
    pub fn look_up(&self, table: &Table) -> Result<Lwe> {
        check_length(table.len(), self.entries)?;
        let ring = self.set.shape.0;
        let mut turned = Glwe::zero(&ring);
        self.power.add_external_product(&table.accumulator(self.tag, &ring)?, &mut turned, &mut Workspace::default());
        Ok(Lwe { tag: self.tag, words: turned.extract(0) })
    }

    /// The predicted variance that [`look_up`](Self::look_up) adds to an encrypted table's.
    pub fn variance(&self) -> f64 {
        product_variance(&self.set, self.decomposition)
    }
}

fn product_variance(set: &BootstrapSet, Decomposition { gadget, .. }: Decomposition) -> f64 {
    let ring = set.shape.0;
    let rows = (ring.rank + 1) as f64 * f64::from(gadget.levels);
    let degree = ring.degree as f64;
    // The decomposition's digits have a mean of −1/2, which adds up over the correlated part of the errors.
    let row = degree * noise::digit_square(gadget) * set.variance() + degree * degree / 12.0 * set.covariance();
    rows * row + noise::phase_gain(&ring) * noise::rounding(gadget.precision())
}

fn check_length(len: usize, entries: usize) -> Result<()> {
    if len != entries {
        return Err(error!(InvalidValue, "the table has {len} entries; give the rotation's {entries}"));
    }
    Ok(())
}
