use std::num::NonZeroUsize;
use std::sync::Mutex;

use fheather_base::Code;

use super::{ACCUMULATORS, SHORT, keys, noise};
use crate::{Accumulator, Distribution, Gate, GateKey, SecretKey, Set, paper};

const GATES: [Gate; 6] = [Gate::And, Gate::Or, Gate::Nand, Gate::Nor, Gate::Xor, Gate::Xnor];

fn plain(gate: Gate, a: bool, b: bool) -> bool {
    match gate {
        Gate::And => a & b,
        Gate::Or => a | b,
        Gate::Nand => !(a & b),
        Gate::Nor => !(a | b),
        Gate::Xor => a != b,
        Gate::Xnor => a == b,
    }
}

/// Every row of every gate: on fresh bits, then majority on two-input gates, then two-input gates on majority.
pub fn truth_tables(secret: &SecretKey, key: &GateKey) {
    let mut wires = [0; 3].map(|_| [false, true].map(|bit| secret.encrypt(bit).unwrap()));
    for _ in 0..2 {
        let [left, right, _] = wires.clone();
        for (at, gate) in GATES.into_iter().enumerate() {
            for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                let out = key.gate(gate, &left[a], &right[b]).unwrap();
                let expected = plain(gate, a == 1, b == 1);
                assert_eq!(secret.decrypt(&out).unwrap(), expected, "{key:?}: {gate:?} of {a} and {b}");
                assert_eq!(secret.decrypt(&out.not()).unwrap(), !expected);
                wires[at % 3][usize::from(expected)] = out;
            }
        }
        let inputs = wires.clone();
        for row in 0..8usize {
            let [a, b, c] = [0, 1, 2].map(|at| &inputs[at][row >> at & 1]);
            let out = key.majority(a, b, c).unwrap();
            let expected = row.count_ones() >= 2;
            assert_eq!(secret.decrypt(&out).unwrap(), expected, "{key:?}: majority of {row:03b}");
            wires[row & 1][usize::from(expected)] = out;
        }
    }
}

#[test]
fn truth_tables_at_the_default() {
    let (secret, key) = keys(Set::DEFAULT, Accumulator::ImprovedGinx);
    truth_tables(&secret, &key);
    noise::check(&secret, &key);
}

#[test]
fn truth_tables_at_std128_under_ginx() {
    let (secret, key) = keys(paper::STD128, Accumulator::Ginx);
    truth_tables(&secret, &key);
    noise::check(&secret, &key);
}

#[test]
fn truth_tables_for_every_secret_and_accumulator() {
    for distribution in [Distribution::Binary, Distribution::Ternary, Distribution::Gaussian] {
        for accumulator in ACCUMULATORS {
            let (secret, key) = keys(SHORT.with_secret(distribution), accumulator);
            truth_tables(&secret, &key);
        }
    }
}

#[test]
fn ap_gates_at_std128_ap() {
    let (secret, key) = keys(paper::STD128_AP, Accumulator::Ap);
    let mut wire = secret.encrypt(true).unwrap();
    let mut expected = true;
    for (gate, bit) in GATES.into_iter().zip([true, false, true, false, true, false]) {
        (wire, expected) = (key.gate(gate, &wire, &secret.encrypt(bit).unwrap()).unwrap(), plain(gate, expected, bit));
        assert_eq!(secret.decrypt(&wire).unwrap(), expected);
    }
    noise::check(&secret, &key);
}

#[test]
fn equal_and_opposite_operands_are_exact() {
    let (secret, key) = keys(SHORT, Accumulator::Ginx);
    for bit in [false, true] {
        let [mut a, c] = [bit, !bit].map(|bit| secret.encrypt(bit).unwrap());
        // An error of 3q/32 decrypts, but twice that would not survive a bootstrap.
        let shift = 192 - secret.error(&a).unwrap();
        a.words[SHORT.dimension] = a.words[SHORT.dimension].wrapping_add_signed(shift) % 2048;
        for gate in GATES {
            for (b, other) in [(a.clone(), bit), (a.not(), !bit)] {
                let out = key.gate(gate, &a, &b).unwrap();
                assert_eq!(secret.decrypt(&out).unwrap(), plain(gate, bit, other));
                assert!([0, 192].contains(&secret.error(&out).unwrap().abs()));
            }
        }
        for (b, expected) in [(&a, &a), (&a.not(), &c)] {
            for [x, y, z] in [[&a, b, &c], [&c, &a, b], [b, &c, &a]] {
                assert_eq!(key.majority(x, y, z).unwrap(), *expected);
            }
        }
    }
}

#[test]
fn foreign_ciphertexts_are_refused() {
    let (secret, key) = keys(SHORT, Accumulator::Ginx);
    let ours = secret.encrypt(true).unwrap();
    for set in [SHORT, paper::STD128] {
        let theirs = SecretKey::generate(set).unwrap().encrypt(true).unwrap();
        let errors = [
            secret.decrypt(&theirs).unwrap_err(),
            key.gate(Gate::Xor, &ours, &theirs).unwrap_err(),
            key.majority(&ours, &ours, &theirs).unwrap_err(),
            key.time_key_switch(&theirs).unwrap_err(),
        ];
        assert!(errors.iter().all(|error| error.code() == Code::WrongKey));
    }
}

#[test]
fn progress_counts_up_to_its_total() {
    let secret = SecretKey::generate(SHORT).unwrap();
    let seen = Mutex::new(Vec::new());
    let record = |done, total| seen.lock().unwrap().push((done, total));
    secret.gate_key(Accumulator::Ginx, NonZeroUsize::new(3).unwrap(), record).unwrap();
    assert!(seen.into_inner().unwrap().into_iter().eq((1..=1048).map(|done| (done, 1048))));
}

#[test]
fn a_key_too_large_for_memory_is_refused_before_any_work() {
    // Over 100 TB.
    let secret = SecretKey::generate(Set { dimension: 1 << 20, ap_base: 2048, ..Set::DEFAULT }).unwrap();
    let error = secret.gate_key(Accumulator::Ap, NonZeroUsize::MIN, |_, _| panic!("work began")).unwrap_err();
    assert_eq!(error.code(), Code::TooLarge);
    assert!(error.to_string().starts_with("the AP key of DEFAULT needs"), "{error}");
    assert_eq!(fheather_base::machine::check_memory("a page", 4096), Ok(()));
}
