//! Tables too large for one rotation, on an index in several digits (MOSFHET, section 3.6).

use std::collections::HashMap;

use super::table::check_entries;
use super::{Bootstrapper, Table};
use crate::error::{Result, error};
use crate::toolbox::{Decomposition, Lwe, PublicSwitch};

impl Bootstrapper {
    /// The tree-based bootstrap (MOSFHET, algorithm 15): the entry of any table of B^d multiples of `step`, at d
    /// digits of phases m/2B, lowest first.
    ///
    /// The lowest digit takes one [multi-value](super::MultiValue) rotation. Each further digit packs the entries that
    /// are left into tables, and takes one rotation for each table; or, given a decomposition, one
    /// [full GGSW bootstrap](super::Monomial) for all. Each digit adds its bootstrap's noise, and that of the packing.
    ///
    /// ```
    /// use fheather_core::toolbox::{BootstrapSet, Bootstrapper, Decomposition, Key, PublicSwitch, Storage};
    ///
    /// let key = Key::generate(BootstrapSet::DEFAULT.shape())?;
    /// let bootstrapper = Bootstrapper::new(&key, &BootstrapSet::DEFAULT)?;
    /// let switch = PublicSwitch::new(&key, &key, Decomposition::new(20, 1)?, Storage::Expanded)?;
    ///
    /// // The digits of 45 in base 8, and the ones among its bits.
    /// let digits = [5, 5].map(|digit| key.encrypt(digit << 60));
    /// let ones: Vec<i16> = (0..64u8).map(|x| x.count_ones() as i16).collect();
    /// let entry = bootstrapper.tree(&digits, &ones, 1 << 60, &switch, None)?;
    /// assert_eq!(key.phase(&entry)?.wrapping_add(1 << 59) >> 60, 4);
    /// # Ok::<(), fheather_core::Error>(())
    /// ```
    pub fn tree(
        &self,
        digits: &[Lwe],
        table: &[i16],
        step: u64,
        switch: &PublicSwitch,
        monomials: Option<Decomposition>,
    ) -> Result<Lwe> {
        let base = base(digits.len(), table.len())?;
        self.check_switch(switch)?;
        self.set.shape.check_rows(table.len() / base)?;
        let lowest = self.multi_value(&digits[0], base, step)?;
        let mut entries = table.chunks(base).map(|run| lowest.look_up(run)).collect::<Result<Vec<_>>>()?;
        for digit in &digits[1..] {
            let tables = entries.chunks(base).map(|run| Table::packed(switch, run));
            entries = if let Some(decomposition) = monomials {
                let monomial = self.monomial(digit, base, decomposition)?;
                tables.map(|table| monomial.look_up(&table?)).collect::<Result<_>>()?
            } else {
                let switched = self.switched(std::slice::from_ref(digit))?;
                let accumulators = tables.map(|table| table?.accumulator(self.key_switch.from, &self.set.shape.0));
                let accumulators = accumulators.collect::<Result<Vec<_>>>()?;
                let rotated = self.rotate(accumulators.iter().map(|table| (&switched[0], table)), base, 0);
                rotated.iter().map(|glwe| self.extract(glwe, 0)).collect()
            };
        }
        Ok(entries.remove(0))
    }

    /// The chaining method: the entry of a table of B^d phases at d digits, lowest first, in d rotations and with the
    /// noise of one. Digits have phases m/(2 · `entries`), which leaves room above them for a carry.
    ///
    /// The carry names what is left of the table once the digits so far are known. That suits comparisons, sums and
    /// remainders; a table that needs more than `entries`/B carries is refused.
    ///
    /// ```
    /// use fheather_core::toolbox::{BootstrapSet, Bootstrapper, Key};
    ///
    /// let key = Key::generate(BootstrapSet::DEFAULT.shape())?;
    /// let bootstrapper = Bootstrapper::new(&key, &BootstrapSet::DEFAULT)?;
    ///
    /// // Whether a number of 12 bits is a multiple of 3.
    /// let digits = [0, 2, 4, 6, 8, 10].map(|shift| key.encrypt((2025 >> shift & 3) << 59));
    /// let table: Vec<u64> = (0..4096).map(|x| u64::from(x % 3 == 0) << 63).collect();
    /// let entry = bootstrapper.chain(&digits, &table, 16)?;
    /// assert_eq!(key.phase(&entry)?.wrapping_add(1 << 62) >> 63, 1);
    /// # Ok::<(), fheather_core::Error>(())
    /// ```
    pub fn chain(&self, digits: &[Lwe], table: &[u64], entries: usize) -> Result<Lwe> {
        check_entries(entries, self.set.shape.0.degree)?;
        let links = links(table, base(digits.len(), table.len())?, entries)?;
        let mut carry = self.functional(&digits[..1], &links[0])?;
        for (digit, link) in digits.iter().zip(&links).skip(1) {
            carry = self.functional(&[self.sum(carry.remove(0), digit)?], link)?;
        }
        Ok(carry.remove(0))
    }
}

/// The base in which `digits` digits index `len` entries.
fn base(digits: usize, len: usize) -> Result<usize> {
    let bits = len.trailing_zeros() as usize;
    if !len.is_power_of_two() || digits == 0 || bits < digits || !bits.is_multiple_of(digits) {
        return Err(error!(
            InvalidValue,
            "the table has {len} entries for {digits} digits; give B^d entries for d digits, with B a power of two"
        ));
    }
    Ok(1 << (bits / digits))
}

/// The chain's tables, one for each digit. Each maps `carry · base + digit` to the next carry, already multiplied by
/// the base. The last maps to the table's entry instead.
fn links(table: &[u64], base: usize, entries: usize) -> Result<Vec<Table>> {
    let mut rests = vec![table.to_vec()];
    let mut links = Vec::new();
    while rests[0].len() > 1 {
        if rests.len() * base > entries {
            let digit = links.len();
            let needed = (rests.len() * base).next_power_of_two();
            return Err(error!(
                InvalidValue,
                "digit {digit} and its carry need {needed} entries, not {entries}; give more, or use the tree"
            ));
        }
        let mut next = Vec::new();
        let mut carries = HashMap::new();
        let mut link = vec![0; entries];
        for (at, entry) in link.iter_mut().enumerate().take(rests.len() * base) {
            let rest: Vec<u64> = rests[at / base][at % base..].iter().step_by(base).copied().collect();
            let carry = *carries.entry(rest.clone()).or_insert_with(|| {
                next.push(rest.clone());
                next.len() as u64 - 1
            });
            *entry = if let [last] = rest[..] { last } else { (carry * base as u64) << (63 - entries.ilog2()) };
        }
        links.push(Table::new(&link)?);
        rests = next;
    }
    Ok(links)
}
