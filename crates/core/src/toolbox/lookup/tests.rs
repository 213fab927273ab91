//! Each bootstrap over its whole message space, and its noise against the model, at MOSFHET's parameters.

use std::sync::LazyLock;

use super::*;
use crate::math::torus::Torus;
use crate::testing::{Random, assert_variance, secret};
use crate::toolbox::below_128_bits::MOSFHET;
use crate::toolbox::tests::{digits, invalid, refused};
use crate::toolbox::{Multiplier, Product, PublicSwitch, Shape, Storage};
use crate::{Code, params};

struct Rig {
    key: Key,
    bootstrapper: Bootstrapper,
    switch: PublicSwitch,
    multiplier: Multiplier,
}

impl Rig {
    fn new(set: &BootstrapSet) -> Self {
        let key = Key::from_seed(set.shape(), secret(1));
        Self {
            bootstrapper: Bootstrapper::new(&key, set).unwrap(),
            switch: PublicSwitch::new(&key, &key, digits(13, 2), Storage::Expanded).unwrap(),
            multiplier: Multiplier::new(&key, digits(9, 4), Product::Precise).unwrap(),
            key,
        }
    }

    fn encrypt_all(&self, count: u64, shift: u32) -> Vec<Lwe> {
        (0..count).map(|value| self.key.encrypt(value << shift)).collect()
    }

    /// The error of an output, which must be far inside the margin of four bits.
    fn error(&self, output: &Lwe, phase: u64) -> f64 {
        let error = self.key.phase(output).unwrap().minus(phase).fraction();
        assert!(error.abs() < 1.0 / 64.0, "{error} away from {phase:x}");
        error
    }
}

/// The paper's ring and gadget with a short small key, for the many samples that a variance needs.
fn short() -> BootstrapSet {
    BootstrapSet { small: Shape::lwe(21, -25.0).unwrap(), key_switch: digits(7, 2), ..MOSFHET }
}

/// The default gadget leaves errors in the mask, which coefficients share; the paper's leaves next to none.
fn rounded() -> BootstrapSet {
    BootstrapSet { shape: Shape(params::RING), rotation: digits(23, 1), ..short() }
}

static PAPER: LazyLock<Rig> = LazyLock::new(|| Rig::new(&MOSFHET));
static SHORT: LazyLock<Rig> = LazyLock::new(|| Rig::new(&short()));

/// What a half-domain table gives over the whole torus.
fn negacyclic(table: &[u64], value: usize) -> u64 {
    if (value / table.len()).is_multiple_of(2) {
        table[value % table.len()]
    } else {
        table[value % table.len()].negated()
    }
}

#[test]
fn clear_encrypted_and_packed_tables_are_read_at_every_value() {
    let (rig, entries) = (&*PAPER, Random::new(1).words::<u64>(4));
    let packed = Table::packed(&rig.switch, &entries.iter().map(|entry| rig.key.encrypt(*entry)).collect::<Vec<_>>());
    for table in [Table::new(&entries), Table::encrypted(&rig.key, &entries), packed] {
        for (value, output) in
            rig.bootstrapper.functional(&rig.encrypt_all(8, 61), &table.unwrap()).unwrap().iter().enumerate()
        {
            rig.error(output, negacyclic(&entries, value));
        }
    }
}

#[test]
fn the_improved_bootstrap_reads_its_slice_of_every_value() {
    let (rig, entries) = (&*SHORT, Random::new(2).words::<u64>(4));
    let inputs = rig.encrypt_all(128, 57);
    let outputs = rig.bootstrapper.programmable(&inputs, &Table::new(&entries).unwrap(), 2, 3).unwrap();
    // Two bits are dropped, three are read, and two round. A tie may go either way.
    let read = outputs.iter().enumerate().filter(|(value, _)| value % 4 != 2);
    let errors: Vec<_> = read.map(|(value, output)| rig.error(output, negacyclic(&entries, (value + 1) / 4))).collect();
    assert_variance("an improved bootstrap", &errors, short().variance(), 0.8);

    let output =
        PAPER.bootstrapper.programmable(&[PAPER.key.encrypt(0b11_010 << 59)], &Table::new(&entries).unwrap(), 2, 1);
    PAPER.error(&output.unwrap()[0], entries[2]);
}

#[test]
fn many_tables_share_a_rotation_with_no_more_noise() {
    let rig = &*PAPER;
    let tables: Vec<Vec<u64>> = (0..7).map(|seed| Random::new(seed).words(4)).collect();
    let slices: Vec<&[u64]> = tables.iter().map(Vec::as_slice).collect();
    let mut errors = Vec::new();
    for (value, outputs) in rig.bootstrapper.many_lut(&rig.encrypt_all(16, 61), &slices).unwrap().iter().enumerate() {
        errors.extend(outputs.iter().zip(&tables).map(|(output, table)| rig.error(output, negacyclic(table, value))));
    }
    assert_variance("many-LUT", &errors, MOSFHET.variance(), 0.8);
}

#[test]
fn one_rotation_serves_every_table_of_four_values() {
    let rig = &*PAPER;
    for (value, input) in rig.encrypt_all(4, 61).iter().enumerate() {
        let rotation = rig.bootstrapper.multi_value(input, 4, 1 << 60).unwrap();
        for code in 0..256 {
            let table = [0, 2, 4, 6].map(|shift| (code >> shift & 3) - 1);
            rig.error(&rotation.look_up(&table).unwrap(), (table[value] as u64) << 60);
        }
    }
}

#[test]
fn multi_value_noise_follows_the_differences_and_the_corner_grows_linearly() {
    for set in [short(), rounded()] {
        let key = Key::from_seed(set.shape, secret(2));
        let bootstrapper = Bootstrapper::new(&key, &set).unwrap();
        let rotate = |at: u64| bootstrapper.multi_value(&key.encrypt((at % 4) << 61), 4, 1 << 56).unwrap();
        let rotations: Vec<_> = (0..300).map(rotate).collect();
        for table in [[1, 0, 1, 1], [7, 7, 7, 7], [-3, 3, -3, 3], [40, 30, 20, 31]] {
            let error = |(at, rotation): (usize, &MultiValue)| {
                key.phase(&rotation.look_up(&table).unwrap()).unwrap().minus((table[at % 4] as u64) << 56).fraction()
            };
            let errors: Vec<_> = rotations.iter().enumerate().map(error).collect();
            assert_variance(&format!("{table:?}"), &errors, rotations[0].variance(&table).unwrap(), 0.7);
        }
    }
    // The paper's example: 2 + 1 + 1, where the squared norm is 6.
    let growth = SHORT.bootstrapper.multi_value(&SHORT.key.encrypt(0), 4, 2).unwrap().variance(&[1, 0, 1, 1]).unwrap();
    assert!((growth / short().variance() - 4.0).abs() < 0.1);
}

#[test]
fn the_full_ggsw_bootstrap_turns_encrypted_tables() {
    let (rig, mut errors, mut variance) = (&*PAPER, Vec::new(), 0.0);
    for (value, input) in rig.encrypt_all(4, 61).iter().enumerate() {
        let monomial = rig.bootstrapper.monomial(input, 4, digits(7, 3)).unwrap();
        for seed in 0..50 {
            let entries = Random::new(seed).words(4);
            let output = monomial.look_up(&Table::encrypted(&rig.key, &entries).unwrap()).unwrap();
            errors.push(rig.error(&output, entries[value]));
        }
        rig.error(
            &monomial.look_up(&Table::new(&[1 << 60, 2 << 60, 3 << 60, 4 << 60]).unwrap()).unwrap(),
            (value as u64 + 1) << 60,
        );
        variance = monomial.variance();
    }
    assert_variance("a full GGSW bootstrap", &errors, variance, 0.8);

    let key = Key::from_seed(rounded().shape, secret(2));
    let (bootstrapper, zeros) = (Bootstrapper::new(&key, &rounded()).unwrap(), || Table::encrypted(&key, &[0; 4]));
    let monomials: Vec<_> =
        (0..300).map(|_| bootstrapper.monomial(&key.encrypt(0), 4, digits(4, 3)).unwrap()).collect();
    let error = |monomial: &Monomial| key.phase(&monomial.look_up(&zeros().unwrap()).unwrap()).unwrap().fraction();
    assert_variance(
        "with shared errors",
        &monomials.iter().map(error).collect::<Vec<_>>(),
        monomials[0].variance(),
        0.7,
    );
}

fn methods(rig: &Rig) -> [FullDomain<'_>; 5] {
    [
        FullDomain::Chaining,
        FullDomain::Tensor(&rig.switch, &rig.multiplier, Sharing::ManyLut),
        FullDomain::PubMux(&rig.switch, digits(2, 2), Sharing::ManyLut),
        FullDomain::Tensor(&rig.switch, &rig.multiplier, Sharing::Separate),
        FullDomain::PubMux(&rig.switch, digits(2, 2), Sharing::Separate),
    ]
}

fn full_domain_errors(rig: &Rig, table: &[u64], method: FullDomain<'_>, count: u64) -> Vec<f64> {
    let shift = 64 - table.len().ilog2();
    let error = |(value, input): (usize, &Lwe)| {
        rig.error(&rig.bootstrapper.full_domain(input, table, method).unwrap(), table[value % table.len()] << shift)
    };
    rig.encrypt_all(count, shift).iter().enumerate().map(error).collect()
}

#[test]
fn every_full_domain_method_reads_every_value() {
    for method in methods(&PAPER) {
        full_domain_errors(&PAPER, &[2, 0, 3, 3], method, 4);
        assert!(PAPER.bootstrapper.full_domain_variance(&[2, 0, 3, 3], method).unwrap() < 2f64.powi(-20));
    }
    methods(&SHORT).into_iter().for_each(|method| drop(full_domain_errors(&SHORT, &[1, 0], method, 2)));
}

#[test]
fn full_domain_noise_is_as_predicted() {
    let table = [3, 1, 4, 7, 5, 0, 2, 6];
    for (name, method) in ["chaining", "tensor", "PubMux"].into_iter().zip(methods(&SHORT)) {
        let variance = SHORT.bootstrapper.full_domain_variance(&table, method).unwrap();
        assert_variance(name, &full_domain_errors(&SHORT, &table, method, 64), variance, 0.5);
    }
}

fn index(rig: &Rig, value: usize, count: usize, shift: u32) -> Vec<Lwe> {
    (0..count).map(|at| rig.key.encrypt((value as u64 >> (2 * at) & 3) << shift)).collect()
}

#[test]
fn the_tree_reads_every_entry_with_the_noise_of_its_levels() {
    let table: Vec<i16> = (0..64).map(|x| x * 37 % 64 / 16).collect();
    let read = |rig: &Rig, value: usize, monomials| {
        let output = rig.bootstrapper.tree(&index(rig, value, 3, 61), &table, 1 << 60, &rig.switch, monomials);
        rig.error(&output.unwrap(), (table[value] as u64) << 60)
    };
    let errors: Vec<_> = (0..64).map(|value| read(&SHORT, value, None)).collect();
    let lowest = SHORT.bootstrapper.multi_value(&SHORT.key.encrypt(0), 4, 2).unwrap();
    let first = table.chunks(4).map(|run| lowest.variance(run).unwrap()).sum::<f64>() / 16.0;
    assert_variance("a tree", &errors, first + 2.0 * (short().variance() + SHORT.switch.pack_variance(4)), 0.7);
    read(&PAPER, 45, None);
    read(&PAPER, 27, Some(digits(7, 3)));
}

#[test]
fn the_chain_reads_every_entry_with_the_noise_of_one_bootstrap() {
    let table: Vec<u64> = (0..64).map(|x| (x % 3 + 1) << 60).collect();
    let read = |rig: &Rig, table: &[u64], value: usize, entries: usize| {
        let digits = index(rig, value, 3, 63 - entries.ilog2());
        rig.error(&rig.bootstrapper.chain(&digits, table, entries).unwrap(), table[value])
    };
    let errors: Vec<_> = (0..64).map(|value| read(&SHORT, &table, value, 16)).collect();
    assert_variance("a chain", &errors, short().variance(), 0.8);
    let mut mixed = index(&SHORT, 41, 3, 59);
    mixed[1] = SHORT.bootstrapper.key_switch().switch(&mixed[1..2]).unwrap().remove(0);
    SHORT.error(&SHORT.bootstrapper.chain(&mixed, &table, 16).unwrap(), table[41]);
    let read_back = SHORT.bootstrapper.functional(&mixed, &Table::new(&table[..16]).unwrap()).unwrap();
    read_back.iter().zip([1, 2, 2]).for_each(|(output, digit)| _ = SHORT.error(output, table[digit]));
    let above: Vec<u64> = (0..64).map(|x| u64::from(x > 38) << 63).collect();
    [38, 39].into_iter().for_each(|value| _ = read(&PAPER, &above, value, 8));
}

fn unfolded_errors(set: &BootstrapSet, count: u64) -> Vec<f64> {
    let key = Key::from_seed(set.shape, secret(3));
    let tables: Vec<Vec<u64>> = (0..8).map(|seed| Random::new(seed).words(4)).collect();
    let inputs: Vec<_> = (0..count).map(|value| key.encrypt(value << 61)).collect();
    let slices: Vec<_> = tables.iter().map(Vec::as_slice).collect();
    let outputs = Bootstrapper::new(&key, set).unwrap().many_lut(&inputs, &slices).unwrap();
    let error = |at: usize| key.phase(&outputs[at / 8][at % 8]).unwrap().minus(negacyclic(&tables[at % 8], at / 8));
    (0..8 * count as usize).map(|at| error(at).fraction()).collect()
}

#[test]
fn unfolded_rotations_have_their_predicted_noise() {
    for (bits, storage) in [(1, Storage::Seeded), (2, Storage::Expanded), (4, Storage::Seeded), (8, Storage::Expanded)]
    {
        let set = short().unfolded(bits, storage).unwrap();
        assert_variance(&format!("unfolded by {bits}"), &unfolded_errors(&set, 16), set.variance(), 0.7);
    }
    let set = MOSFHET.unfolded(2, Storage::Expanded).unwrap();
    assert_variance("the paper's, by 2", &unfolded_errors(&set, 24), set.variance(), 0.8);
}

#[test]
#[ignore = "takes a minute and 3 GB"]
fn the_papers_set_unfolds_by_four_and_eight() {
    for bits in [4, 8] {
        let set = MOSFHET.unfolded(bits, Storage::Seeded).unwrap();
        assert_variance(&format!("the paper's, by {bits}"), &unfolded_errors(&set, 8), set.variance(), 0.8);
    }
}

#[test]
fn entries_are_misread_as_often_as_predicted() {
    // So many entries that the short key's rounding passes the margin.
    let (rig, entries) = (&*SHORT, (0..256).map(|value| value << 55).collect::<Vec<u64>>());
    let outputs =
        rig.bootstrapper.many_lut(&(0..600).map(|_| rig.key.encrypt(9 << 55)).collect::<Vec<_>>(), &[&entries[..]; 2]);
    let wrong = |outputs: &&Vec<Lwe>| rig.key.phase(&outputs[0]).unwrap().plus(1 << 54) >> 55 != 9;
    let rate = outputs.unwrap().iter().filter(wrong).count() as f64 / 600.0;
    let predicted = short().failure_log2(256, 2, 0.0).exp2();
    assert!((predicted / 2.0..predicted).contains(&rate), "{rate} against {predicted}");
}

#[test]
fn the_default_set_is_the_one_that_programs_use() {
    let set = BootstrapSet::DEFAULT.checked().unwrap();
    assert!(
        (set.variance() / params::noise::rotation_in(&params::sets::SINGLE.rotation, 64).variance - 1.0).abs() < 1e-9
    );
    assert!(set.failure_log2(16, 1, params::MAX_NOISE * set.variance()) < -128.0);
    assert_eq!(MOSFHET.checked(), Ok(MOSFHET));
}

#[test]
fn sets_and_tables_that_cannot_work_are_refused_by_name() {
    let BootstrapSet { shape, small, key_switch, rotation, .. } = MOSFHET;
    invalid(BootstrapSet::new(small, small, key_switch, rotation), "`shape`");
    invalid(BootstrapSet::new(shape, shape, key_switch, rotation), "`small`");
    invalid(BootstrapSet::new(shape, small, digits(4, 8), rotation), "`key_switch` works");
    invalid(BootstrapSet::new(shape, small, digits(14, 1), rotation), "`key_switch` is too noisy");
    invalid(BootstrapSet::new(shape, small, key_switch, digits(4, 1)), "`rotation`");
    let (narrow, long) = (Shape::glwe(256, 1, -50.0).unwrap(), Shape::lwe(30000, -25.0).unwrap());
    invalid(BootstrapSet::new(narrow, long, key_switch, rotation), "too many bits");
    refused(BootstrapSet::new(shape, long, key_switch, rotation), Code::TooLarge, "`rotation`");
    invalid(MOSFHET.unfolded(9, Storage::Seeded), "unfolding is 9");
    invalid(Bootstrapper::new(&SHORT.key, &BootstrapSet::DEFAULT), "set's shape");

    let (bootstrapper, input) = (&SHORT.bootstrapper, SHORT.key.encrypt(0));
    let (inputs, table) = ([input.clone(), input.clone()], Table::new(&[0; 4]).unwrap());
    invalid(Table::new(&[0; 3]), "3 entries");
    invalid(Table::encrypted(&SHORT.key, &[]), "0 entries");
    invalid(bootstrapper.functional(&inputs, &Table::new(&[0; 4096]).unwrap()), "at most 2048");
    invalid(bootstrapper.programmable(&inputs, &table, 31, 0), "kappa is 31");
    invalid(bootstrapper.programmable(&inputs, &table, 0, 10), "theta 10");
    invalid(bootstrapper.many_lut(&inputs, &[]), "at least one");
    invalid(bootstrapper.many_lut(&inputs, &[&[0; 2], &[0; 4]]), "one length");
    invalid(bootstrapper.many_lut(&inputs, &[&[0; 2048], &[0; 2048]]), "2 tables of 2048");
    invalid(bootstrapper.multi_value(&input, 8, 2).unwrap().look_up(&[0; 4]), "rotation's 8");
    invalid(bootstrapper.monomial(&input, 8, digits(9, 2)).unwrap().look_up(&table), "rotation's 8");
    invalid(bootstrapper.full_domain(&input, &[0, 2], FullDomain::Chaining), "below B");
    let coarse = FullDomain::PubMux(&SHORT.switch, digits(1, 1), Sharing::Separate);
    invalid(bootstrapper.full_domain(&input, &[0; 4], coarse), "keeps 1 bits");
    invalid(bootstrapper.tree(&inputs, &[0; 8], 2, &SHORT.switch, None), "8 entries for 2 digits");
    invalid(bootstrapper.chain(&[], &[0], 4), "0 digits");
    invalid(bootstrapper.chain(&inputs, &(0..16).collect::<Vec<_>>(), 8), "need 16 entries");
    assert!(bootstrapper.functional(&[], &table).unwrap().is_empty());

    invalid(bootstrapper.multi_value(&input, 4, 1), "even");
    invalid(bootstrapper.monomial(&input, 4, digits(32, 1)), "too noisy");
    let wide = FullDomain::PubMux(&SHORT.switch, digits(32, 1), Sharing::Separate);
    invalid(bootstrapper.full_domain(&input, &[3, 1, 0, 2], wide), "too noisy");

    let other = Key::from_seed(shape, secret(9));
    let foreign = PublicSwitch::new(&other, &other, digits(20, 1), Storage::Seeded).unwrap();
    refused(bootstrapper.tree(&inputs, &[0; 4], 2, &foreign, None), Code::WrongKey, "the switch");
    refused(bootstrapper.functional(&[other.encrypt(0)], &table), Code::WrongKey, "another key");
    refused(bootstrapper.functional(&inputs, &Table::encrypted(&other, &[0; 2]).unwrap()), Code::WrongKey, "another");
}
