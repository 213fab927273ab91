//! Table 3 of *MOSFHET: Optimized Software for FHE over the Torus*, at its parameters, beside its FMA column.
//!
//! As in the paper, a bootstrap starts from a ciphertext under the small LWE key. Each time is also given as a multiple
//! of the time of a functional bootstrap. That unit is measured again beside each row, since the machine's speed
//! drifts.

use fheather_core::Result;
use fheather_core::toolbox::below_128_bits::{MOSFHET, MOSFHET_CIRCUIT};
use fheather_core::toolbox::{
    Bootstrapper, CircuitBootstrapper, Decomposition, FullDomain, Ggsw, GlweConversion, Key, Lwe, Multiplier, Product,
    PublicSwitch, Route, Sharing, Storage, Table as Lookup,
};

use super::table::{Table, check_phase, milliseconds};
use crate::figure::Figure;
use crate::rig::{Rig, time};

/// The paper's functional bootstrap, in milliseconds.
const PAPERS_UNIT: f64 = 39.71;

/// Every row maps the plaintext 1 to the plaintext 3, modulo 4. Rows that use a padding bit give the phase [`ANSWER`].
const VALUES: [u64; 4] = [2, 3, 0, 1];
const ANSWER: u64 = 3 << 61;

struct Study {
    key: Key,
    bootstrapper: Bootstrapper,
    lookup: Lookup,
    /// The input, encrypted under the small LWE key.
    one: Vec<Lwe>,
    table: Table,
}

impl Study {
    /// Times `work`, checks that its output has the phase `expected`, and gives its time in our unit and the paper's.
    fn row<T>(
        &mut self,
        (name, papers): (&str, f64),
        work: impl Fn(&Self) -> Result<T>,
        phase: impl Fn(&Key, T) -> Result<u64>,
        expected: u64,
    ) -> Result<[f64; 2]> {
        let unit = || milliseconds(|| self.bootstrapper.functional(&self.one, &self.lookup));
        let before = unit()?;
        let (timing, output) = time(|| work(self))?;
        let after = unit()?;
        check_phase(phase(&self.key, output)?, expected)?;
        let ours = 1e3 * timing.processor;
        let units = [2.0 * ours / (before + after), papers / PAPERS_UNIT];
        self.table.row = name.to_owned();
        self.table.add("time", 1e3 * ours, 1e3 * papers, "µs");
        self.table.add("ratio", 1e2 * units[0], 1e2 * units[1], "% of a bootstrap");
        Ok(units)
    }

    fn gain(&mut self, name: &str, slow: [f64; 2], fast: [f64; 2]) {
        self.table.row = name.to_owned();
        self.table.add("gain", slow[0] / fast[0], slow[1] / fast[1], "times");
    }

    fn multi_value(&mut self) -> Result<()> {
        let first = |key: &Key, outputs: Vec<Lwe>| key.phase(&outputs[0]);
        self.row(("functional", PAPERS_UNIT), |s| s.bootstrapper.functional(&s.one, &s.lookup), first, ANSWER)?;

        let secret = Lookup::encrypted(&self.key, &VALUES.map(|value| value << 61))?;
        let setup = |s: &Self| s.bootstrapper.monomial(&s.one[0], 4, Decomposition::new(9, 4)?);
        self.row(("ggsw-setup", 274.178), setup, |key, monomial| key.phase(&monomial.look_up(&secret)?), ANSWER)?;
        let monomial = setup(self)?;
        self.row(("ggsw-table", 0.061), |_| monomial.look_up(&secret), |key, entry| key.phase(&entry), ANSWER)?;

        let clear = VALUES.map(|value| value as i16);
        let setup = |s: &Self| s.bootstrapper.multi_value(&s.one[0], 4, 1 << 61);
        self.row(("multi-setup", 39.508), setup, |key, rotation| key.phase(&rotation.look_up(&clear)?), ANSWER)?;
        let rotation = setup(self)?;
        self.row(("multi-table", 0.012), |_| rotation.look_up(&clear), |key, entry| key.phase(&entry), ANSWER).map(drop)
    }

    fn key_switching(&mut self) -> Result<()> {
        let input = [self.key.encrypt(ANSWER)];
        let constant = |key: &Key, outputs: Vec<_>| Ok(key.phases(&outputs[0])?[0]);
        let mut times = Vec::new();
        for (row, storage) in [(("packing", 46.079), Storage::Expanded), (("packing-seeded", 31.871), Storage::Seeded)]
        {
            let switch = PublicSwitch::new(&self.key, &self.key, Decomposition::new(4, 8)?, storage)?;
            times.push(self.row(row, |_| switch.convert(&input), constant, ANSWER)?);
        }
        self.gain("packing-seeded", times[0], times[1]);

        // The small key is gone, so the switch's output is checked through a bootstrap.
        let one = [self.key.encrypt(1 << 61)];
        let switch = |s: &Self| s.bootstrapper.key_switch().switch(&one);
        let read = self.bootstrapper.functional(&switch(self)?, &self.lookup)?;
        self.row(("lwe-switch", 8.88), switch, |key, _| key.phase(&read[0]), ANSWER)?;

        let trace = GlweConversion::by_trace(&self.key, Decomposition::new(9, 4)?)?;
        self.row(("trace", 0.559), |_| trace.convert(&input), constant, ANSWER).map(drop)
    }

    fn circuit(&mut self) -> Result<()> {
        let bit = [self.key.encrypt(1 << 63)];
        let polynomial = self.key.encrypt_polynomial(&[ANSWER])?;
        let mut times = Vec::new();
        for (row, route) in [(("circuit", 416.258), Route::Classic), (("circuit-many", 295.303), Route::ClassicManyLut)]
        {
            let bootstrapper = CircuitBootstrapper::new(&self.key, &MOSFHET_CIRCUIT, route)?;
            let select = |key: &Key, selectors: Vec<Ggsw>| Ok(key.phases(&selectors[0].multiply(&polynomial)?)?[0]);
            times.push(self.row(row, |_| bootstrapper.bootstrap(&bit), select, ANSWER)?);
        }
        self.gain("circuit-many", times[0], times[1]);
        Ok(())
    }

    fn tensor(&mut self) -> Result<()> {
        let [a, b] = [self.key.encrypt_polynomial(&[5 << 61])?, self.key.encrypt_polynomial(&[7 << 61])?];
        for (row, product) in [(("tensor-128", 12.867), Product::Precise), (("tensor-64", 0.091), Product::Fast)] {
            let multiplier = Multiplier::new(&self.key, Decomposition::new(20, 2)?, product)?;
            self.row(row, |_| multiplier.tensor(&a, &b, 3), |key, product| Ok(key.phases(&product)?[0]), ANSWER)?;
        }
        Ok(())
    }

    fn full_domain(&mut self) -> Result<()> {
        let switch = PublicSwitch::new(&self.key, &self.key, Decomposition::new(4, 8)?, Storage::Expanded)?;
        let multiplier = Multiplier::new(&self.key, Decomposition::new(20, 2)?, Product::Fast)?;
        let levels = Decomposition::new(9, 4)?;
        let one = self.bootstrapper.key_switch().switch(&[self.key.encrypt(1 << 62)])?;
        let mut times = Vec::new();
        for (row, method) in [
            (("pubmux", 327.041), FullDomain::PubMux(&switch, levels, Sharing::Separate)),
            (("pubmux-many", 207.804), FullDomain::PubMux(&switch, levels, Sharing::ManyLut)),
            (("product", 248.32), FullDomain::Tensor(&switch, &multiplier, Sharing::Separate)),
            (("product-many", 167.956), FullDomain::Tensor(&switch, &multiplier, Sharing::ManyLut)),
            (("chaining", 89.076), FullDomain::Chaining),
        ] {
            let work = |s: &Self| s.bootstrapper.full_domain(&one[0], &VALUES, method);
            times.push(self.row(row, work, |key, entry| key.phase(&entry), 3 << 62)?);
        }
        self.gain("chaining-over-pubmux", times[1], times[4]);
        self.gain("chaining-over-product", times[3], times[4]);
        Ok(())
    }

    fn unfolding(&mut self) -> Result<()> {
        for (bits, papers) in [(2, 70.2), (4, 87.563), (8, 506.666)] {
            let unfolded = Bootstrapper::new(&self.key, &MOSFHET.unfolded(bits, Storage::Expanded)?)?;
            let one = unfolded.key_switch().switch(&[self.key.encrypt(1 << 61)])?;
            let work = |s: &Self| unfolded.functional(&one, &s.lookup);
            self.row((&format!("unfolded-{bits}"), papers), work, |key, outputs| key.phase(&outputs[0]), ANSWER)?;
        }
        Ok(())
    }
}

pub fn table_3(_: &Rig) -> Result<Vec<Figure>> {
    let key = Key::generate(MOSFHET.shape())?;
    let bootstrapper = Bootstrapper::new(&key, &MOSFHET)?;
    let one = bootstrapper.key_switch().switch(&[key.encrypt(1 << 61)])?;
    let lookup = Lookup::new(&VALUES.map(|value| value << 61))?;
    let mut study = Study { key, bootstrapper, lookup, one, table: Table::default() };
    let parts =
        [Study::multi_value, Study::key_switching, Study::circuit, Study::tensor, Study::full_domain, Study::unfolding];
    parts.into_iter().try_for_each(|part| part(&mut study))?;
    Ok(study.table.figures)
}
