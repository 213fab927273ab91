//! What each of the toolbox's bootstraps costs, at the default set and at MOSFHET's.
//!
//! Time and noise are measured for a table of four entries, with the input and the output under the large key. A
//! method's precision is the largest number of plaintext bits for which, by the noise model, it fails at most once in
//! 2^128 when its input is its own output.

use fheather_core::Result;
use fheather_core::toolbox::below_128_bits::MOSFHET;
use fheather_core::toolbox::{
    BootstrapSet, Bootstrapper, Decomposition, FullDomain, Key, Lwe, Multiplier, Product, PublicSwitch, Sharing,
    Storage, Table as Lookup,
};

use super::table::{Table, check_phase, mebibytes};
use crate::figure::Figure;
use crate::rig::{Rig, time};

struct Method<'a> {
    name: &'static str,
    set: BootstrapSet,
    key_bytes: usize,
    /// Gives the phase 1/4.
    run: &'a dyn Fn() -> Result<Lwe>,
    /// The noise of the output, for a table with the given number of entries.
    variance: &'a dyn Fn(usize) -> Result<f64>,
    /// How many tables share a rotation, and how many times the half-domain margin an input has.
    tables: usize,
    margin: usize,
}

impl Method<'_> {
    fn measure(&self, set_name: &str, key: &Key, table: &mut Table) -> Result<()> {
        let (timing, output) = time(self.run)?;
        check_phase(key.phase(&output)?, 1 << 62)?;
        let mut bits = 0;
        while self.set.failure_log2((2 << bits) / self.margin, self.tables, (self.variance)(2 << bits)?) <= -128.0 {
            bits += 1;
        }
        table.row = format!("{set_name}-{}", self.name);
        table.put("precision", f64::from(bits), "bits");
        table.put("time", 1e3 * timing.processor, "ms");
        table.put("keys", mebibytes(self.key_bytes), "MiB");
        table.put("noise", (self.variance)(4)?.log2(), "log2");
        Ok(())
    }
}

/// The table that reverses its values.
fn reversal(entries: usize) -> Vec<u64> {
    (0..entries as u64).rev().collect()
}

fn measure_set(name: &str, set: BootstrapSet, table: &mut Table) -> Result<()> {
    let key = Key::generate(set.shape())?;
    let bootstrapper = Bootstrapper::new(&key, &set)?;
    let unfolded_set = set.unfolded(2, Storage::Expanded)?;
    let unfolded = Bootstrapper::new(&key, &unfolded_set)?;
    let switch = PublicSwitch::new(&key, &key, Decomposition::new(13, 2)?, Storage::Expanded)?;
    let multiplier = Multiplier::new(&key, Decomposition::new(20, 2)?, Product::Fast)?;
    let one = [key.encrypt(1 << 61)];
    let two = key.encrypt(1 << 63);
    let digits = [key.encrypt(1 << 61), key.encrypt(0)];
    let wide_digits = [key.encrypt(1 << 60), key.encrypt(0)];
    let phases: Vec<u64> = reversal(4).iter().map(|value| value << 61).collect();
    let lookup = Lookup::new(&phases)?;
    let small = |entries| reversal(entries).into_iter().map(|value| value as i16).collect::<Vec<_>>();
    let multi_value = |entries| bootstrapper.multi_value(&one[0], entries, 1 << 61)?.variance(&small(entries));
    let pub_mux = FullDomain::PubMux(&switch, Decomposition::new(2, 2)?, Sharing::ManyLut);
    let tensor = FullDomain::Tensor(&switch, &multiplier, Sharing::ManyLut);
    let full_domain = |method| bootstrapper.full_domain(&two, &reversal(4), method);

    let functional = Method {
        name: "functional",
        set,
        key_bytes: bootstrapper.key_bytes(),
        run: &|| Ok(bootstrapper.functional(&one, &lookup)?.remove(0)),
        variance: &|_| Ok(set.variance()),
        tables: 1,
        margin: 1,
    };
    let with_switch = functional.key_bytes + switch.key_bytes();
    for method in [
        &functional,
        &Method {
            name: "unfolded",
            set: unfolded_set,
            key_bytes: unfolded.key_bytes(),
            run: &|| Ok(unfolded.functional(&one, &lookup)?.remove(0)),
            variance: &|_| Ok(unfolded_set.variance()),
            ..functional
        },
        &Method {
            name: "many-lut",
            run: &|| Ok(bootstrapper.many_lut(&one, &[&phases[..]; 4])?.concat().remove(3)),
            tables: 4,
            ..functional
        },
        &Method {
            name: "multi-value",
            run: &|| bootstrapper.multi_value(&one[0], 4, 1 << 61)?.look_up(&small(4)),
            variance: &multi_value,
            ..functional
        },
        &Method { name: "chaining", run: &|| full_domain(FullDomain::Chaining), ..functional },
        &Method {
            name: "pubmux",
            key_bytes: with_switch,
            run: &|| full_domain(pub_mux),
            variance: &|entries| bootstrapper.full_domain_variance(&reversal(entries), pub_mux),
            tables: 2,
            margin: 2,
            ..functional
        },
        &Method {
            name: "tensor",
            key_bytes: with_switch + multiplier.key_bytes(),
            run: &|| full_domain(tensor),
            variance: &|entries| bootstrapper.full_domain_variance(&reversal(entries), tensor),
            tables: 3,
            margin: 2,
            ..functional
        },
        &Method {
            name: "tree",
            key_bytes: with_switch,
            run: &|| bootstrapper.tree(&digits, &small(4).repeat(4), 1 << 61, &switch, None),
            variance: &|entries| Ok(multi_value(entries)? + set.variance() + switch.pack_variance(entries)),
            ..functional
        },
        &Method { name: "chain", run: &|| bootstrapper.chain(&wide_digits, &[0, 1 << 62].repeat(8), 8), ..functional },
    ] {
        method.measure(name, &key, table)?;
    }
    // Multiplying by the rotation's output amplifies its noise, and only a gadget with a small base leaves room for
    // that.
    if set == MOSFHET {
        let secret = Lookup::encrypted(&key, &phases)?;
        let rows = Decomposition::new(7, 3)?;
        let run = &|| bootstrapper.monomial(&one[0], 4, rows)?.look_up(&secret);
        let variance = bootstrapper.monomial(&one[0], 4, rows)?.variance();
        Method { name: "ggsw", run, variance: &|_| Ok(variance), ..functional }.measure(name, &key, table)?;
    }
    Ok(())
}

pub fn table(_: &Rig) -> Result<Vec<Figure>> {
    let mut table = Table::default();
    measure_set("default", BootstrapSet::DEFAULT, &mut table)?;
    measure_set("mosfhet", MOSFHET, &mut table)?;
    Ok(table.figures)
}
