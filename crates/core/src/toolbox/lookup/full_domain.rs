//! Bootstraps of inputs that have no padding bit (MOSFHET, section 3.5).

use super::table::{check_entries, check_noise, spread};
use super::{Bootstrapper, Switched};
use crate::error::{Result, error};
use crate::lattice::{GadgetRows, Glwe, Split};
use crate::math::fft::Workspace;
use crate::math::torus::Torus;
use crate::params::Ring;
use crate::toolbox::{Decomposition, Lwe, Multiplier, PublicSwitch};

/// How several tables of one input are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// One rotation for each.
    Separate,
    /// One rotation for all, by [many-LUT](Bootstrapper::many_lut).
    ManyLut,
}

/// A method for [`Bootstrapper::full_domain`], with the keys that it needs. Their inputs and outputs must both be under
/// the bootstrapper's key.
#[derive(Clone, Copy)]
pub enum FullDomain<'a> {
    /// Algorithm 12: reads both halves of the table and the input's sign, and chooses by two LWE multiplications.
    Tensor(&'a PublicSwitch, &'a Multiplier, Sharing),
    /// Algorithm 13: reads the sign at each level of the decomposition, chooses a half of the table with it, and
    /// bootstraps on that.
    PubMux(&'a PublicSwitch, Decomposition, Sharing),
    /// Algorithm 14: one bootstrap folds the upper values in between the lower ones, and a second reads the table. The
    /// output has a functional bootstrap's noise, but the second step has half the margin of the other methods.
    Chaining,
}

impl Bootstrapper {
    /// Takes the phase m/B to `table[m]`/B, for any table of B values below B.
    ///
    /// ```
    /// use fheather_core::toolbox::{BootstrapSet, Bootstrapper, FullDomain, Key};
    ///
    /// let key = Key::generate(BootstrapSet::DEFAULT.shape())?;
    /// let bootstrapper = Bootstrapper::new(&key, &BootstrapSet::DEFAULT)?;
    ///
    /// // With no padding, sums wrap: 5 + 6 is 3 modulo 8.
    /// let mut sum = key.encrypt(5 << 61);
    /// sum.add_scaled(&key.encrypt(6 << 61), 1)?;
    /// let entry = bootstrapper.full_domain(&sum, &[3, 1, 4, 7, 5, 0, 2, 6], FullDomain::Chaining)?;
    /// assert_eq!(key.phase(&entry)?.wrapping_add(1 << 60) >> 61, 7);
    /// # Ok::<(), fheather_core::Error>(())
    /// ```
    pub fn full_domain(&self, input: &Lwe, table: &[u64], method: FullDomain<'_>) -> Result<Lwe> {
        let phases = self.phases(table)?;
        if let FullDomain::Tensor(switch, ..) | FullDomain::PubMux(switch, ..) = method {
            self.check_switch(switch)?;
        }
        check_noise(self.full_domain_variance(table, method)?, table.len())?;
        let small = self.switched(std::slice::from_ref(input))?.remove(0);
        match method {
            FullDomain::Tensor(switch, multiplier, sharing) => {
                self.by_tensor(small, &phases, switch, multiplier, sharing)
            }
            FullDomain::PubMux(switch, levels, sharing) => self.by_pub_mux(small, &phases, switch, levels, sharing),
            FullDomain::Chaining => self.by_chaining(input, &small, &phases),
        }
    }

    /// The predicted variance of [`full_domain`](Self::full_domain), over inputs that are uniform.
    pub fn full_domain_variance(&self, table: &[u64], method: FullDomain<'_>) -> Result<f64> {
        let phases = self.phases(table)?;
        let rotation = self.set.variance();
        Ok(match method {
            FullDomain::Tensor(switch, multiplier, _) => {
                2.0 * multiplier.lwe_variance(switch, table.len().ilog2(), [rotation; 2])
            }
            FullDomain::PubMux(switch, Decomposition { gadget, .. }, _) => {
                let (low, high) = halves(&phases);
                let digits = |(low, high): (&u64, &u64)| -> f64 {
                    (0..gadget.levels).map(|level| f64::from(gadget.digit(level)(high.minus(*low))).powi(2)).sum()
                };
                let square = low.iter().zip(&high).map(digits).sum::<f64>() / low.len() as f64;
                // The constant polynomial has errors in all its coefficients, and each is multiplied by equal digits.
                rotation + square * (rotation + switch.pack_variance(1))
            }
            FullDomain::Chaining => rotation,
        })
    }

    fn phases(&self, table: &[u64]) -> Result<Vec<u64>> {
        check_entries(table.len(), self.set.shape.0.degree)?;
        let len = table.len() as u64;
        if len < 2 || table.iter().any(|value| *value >= len) {
            return Err(error!(InvalidValue, "a full-domain table needs B values below B, for B of at least 2"));
        }
        Ok(table.iter().map(|value| value << (64 - len.ilog2())).collect())
    }

    /// The input's entry in each half-domain table.
    fn read(&self, input: &Switched, tables: &[&[u64]], sharing: Sharing) -> Result<Vec<Lwe>> {
        let at_once = if sharing == Sharing::ManyLut { tables.len() } else { 1 };
        let read = |tables| self.interleaved(std::slice::from_ref(input), tables).map(|outputs| outputs.concat());
        Ok(tables.chunks(at_once).map(read).collect::<Result<Vec<_>>>()?.concat())
    }

    fn by_tensor(
        &self,
        input: Switched,
        phases: &[u64],
        switch: &PublicSwitch,
        multiplier: &Multiplier,
        sharing: Sharing,
    ) -> Result<Lwe> {
        let (low, high) = halves(phases);
        let bits = phases.len().ilog2();
        let half_unit = 1 << (63 - bits);
        let read = self.read(&input, &[&low, &high, &vec![half_unit; low.len()]], sharing)?;
        // The sign is ±1/2: these are 1 for a lower value, and −1 for an upper one.
        let (mut lower, mut upper) = (read[2].clone(), read[2].clone());
        lower.words.add_constant(half_unit);
        upper.words.add_constant(half_unit.negated());
        let mut entry = multiplier.multiply(switch, &read[0], &lower, bits)?;
        entry.add_scaled(&multiplier.multiply(switch, &read[1], &upper, bits)?, -1)?;
        Ok(entry)
    }

    fn by_pub_mux(
        &self,
        input: Switched,
        phases: &[u64],
        switch: &PublicSwitch,
        Decomposition { gadget, .. }: Decomposition,
        sharing: Sharing,
    ) -> Result<Lwe> {
        if gadget.precision() < phases.len().ilog2() {
            let precision = gadget.precision();
            let bits = phases.len().ilog2();
            return Err(error!(InvalidValue, "the decomposition keeps {precision} bits; give it the table's {bits}"));
        }
        let (low, high) = halves(phases);
        let ring = self.set.shape.0;
        let half_weights: Vec<u64> = (0..gadget.levels).map(|level| gadget.weight::<u64>(level) / 2).collect();
        let tables: Vec<Vec<u64>> = half_weights.iter().map(|half| vec![half.negated(); low.len()]).collect();
        let mut signs = self.read(&input, &tables.iter().map(Vec::as_slice).collect::<Vec<_>>(), sharing)?;
        signs.iter_mut().zip(half_weights).for_each(|(sign, half)| sign.words.add_constant(half));

        // A gadget encryption of whether the value is an upper one, times `high − low`, plus `low`.
        let workspace = &mut Workspace::default();
        let rows = switch.convert(&signs)?.into_iter().map(|row| row.words).collect();
        let upper = GadgetRows { gadget, rows }.transform(&self.set.shape.fft()?, Split::WHOLE, workspace);
        let difference: Vec<u64> = high.iter().zip(&low).map(|(high, low)| high.minus(*low)).collect();
        let mut factors = Glwe::trivial(&Ring { rank: 1, ..ring }, &spread(&low, ring.degree), 0);
        factors.parts_mut().0.copy_from_slice(&spread(&difference, ring.degree));
        let mut chosen = Glwe::zero(&ring);
        upper.add_switched(&factors, &mut chosen, workspace);
        Ok(self.extract(&self.rotate([(&input, &chosen)].into_iter(), low.len(), 0)[0], 0))
    }

    fn by_chaining(&self, input: &Lwe, small: &Switched, phases: &[u64]) -> Result<Lwe> {
        let len = phases.len();
        // An upper value moves down by (B − 1)/2B, to the odd multiples of 1/2B. The paper prints B + 1, which would
        // take B/2 out of its table.
        let half_move = (1 << 62) - (1 << 62) / len as u64;
        let mut shift = self.read(small, &[&vec![half_move; len / 2]], Sharing::Separate)?;
        shift[0].words.add_constant(half_move.negated());
        let moved = self.switched(&[self.sum(shift.remove(0), input)?])?;
        let folded: Vec<u64> = (0..len).map(|at| phases[at / 2 + at % 2 * len / 2]).collect();
        Ok(self.read(&moved[0], &[&folded], Sharing::Separate)?.remove(0))
    }
}

/// Splits a table into two half-domain tables: one for the lower half of the values, and one for the upper half.
fn halves(phases: &[u64]) -> (Vec<u64>, Vec<u64>) {
    let (low, high) = phases.split_at(phases.len() / 2);
    (low.to_vec(), high.iter().map(|phase| phase.negated()).collect())
}
