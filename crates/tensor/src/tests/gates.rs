//! Whole gates against plain integers.

use std::sync::Mutex;

use fheather_base::{Code, Result};

use super::*;
use crate::{Ciphertext, Gate};

fn encrypt(secret: &SecretKey, value: u64, bits: usize) -> Vec<Ciphertext> {
    (0..bits).map(|bit| secret.encrypt(value >> bit & 1 == 1).unwrap()).collect()
}

fn decrypt(secret: &SecretKey, bits: &[Ciphertext]) -> u64 {
    bits.iter().rfold(0, |value, bit| value << 1 | u64::from(secret.decrypt(bit).unwrap()))
}

fn run(key: &GateKey, gate: &Gate, inputs: &[Ciphertext]) -> Vec<Ciphertext> {
    key.evaluate(gate, inputs, TWO, |_, _| {}).unwrap()
}

/// Two random 6-to-6-bit tables, one after the other, and then a count of 63 copies of the outputs.
fn check_chain(parameters: Parameters, inputs: impl Iterator<Item = u64>) {
    let (secret, key) = keys(parameters);
    let tables =
        [1, 2].map(|number| randomness(9).uniform(number, 64).iter().map(|word| word >> 58).collect::<Vec<_>>());
    let gates =
        tables.each_ref().map(|table| Gate::six_bit(6, |x, bit| table[usize::from(x)] >> bit & 1 == 1).unwrap());
    for x in inputs {
        let once = run(&key, &gates[0], &encrypt(&secret, x, 6));
        let twice = run(&key, &gates[1], &once);
        let (y, z) = (tables[0][x as usize], tables[1][tables[0][x as usize] as usize]);
        assert_eq!([decrypt(&secret, &once), decrypt(&secret, &twice)], [y, z], "at {x}");

        let copies: Vec<_> = twice.iter().cycle().take(63).cloned().collect();
        let count = run(&key, &Gate::weighted(&[1; 63], 6, |ones, bit| ones >> bit & 1 == 1).unwrap(), &copies);
        assert_eq!(decrypt(&secret, &count), (0..63).map(|at| z >> (at % 6) & 1).sum::<u64>(), "at {x}");
    }
}

#[test]
fn chained_gates_are_right_on_all_inputs() {
    check_chain(SMALL, 0..64);
}

#[test]
#[ignore = "takes half a minute and 2 GB"]
fn chained_gates_are_right_on_the_papers_rings() {
    check_chain(Parameters::PAPER_82_BITS, randomness(10).uniform(0, 8).iter().map(|word| word >> 58).chain([0, 63]));
}

#[test]
fn threshold_and_parity_are_right_for_every_count_of_63() {
    let (secret, key) = keys(SMALL);
    let majority = Gate::threshold(63, 32).unwrap();
    let parity = Gate::parity(63).unwrap();
    for ones in 0..64 {
        let inputs = encrypt(&secret, (1 << ones) - 1, 63);
        let outputs = [&majority, &parity].map(|gate| run(&key, gate, &inputs).remove(0));
        assert_eq!(decrypt(&secret, &outputs), u64::from(ones >= 32) + 2 * (ones % 2));
    }
}

#[test]
fn progress_counts_to_its_total() {
    let secret = SecretKey::generate(SMALL).unwrap();
    let seen = Mutex::new(Vec::new());
    let record = |done, total| seen.lock().unwrap().push((done, total));
    let check = || {
        let steps = std::mem::take(&mut *seen.lock().unwrap());
        assert!(steps.len() > 1 && steps.iter().copied().eq((1..=steps.len()).map(|done| (done, steps.len()))));
    };
    let key = secret.gate_key(TWO, record).unwrap();
    check();
    key.evaluate(&Gate::parity(1).unwrap(), &encrypt(&secret, 1, 1), TWO, record).unwrap();
    check();
}

#[test]
fn the_papers_rings_fit_in_4_gb_and_fail_less_than_it_says() {
    let paper = Parameters::new(1439, 1447, 600).unwrap();
    println!("{} bytes, 2^{:.0}", paper.key_bytes(), paper.failure_log2());
    assert!(paper == Parameters::PAPER_82_BITS && paper.key_bytes() < 3 << 30 && paper.failure_log2() < -74.0);
}

#[test]
fn what_cannot_work_is_refused_before_any_work() {
    fn refused<T>(result: Result<T>, code: Code, words: &str) {
        let error = result.err().expect(words);
        assert!(error.code() == code && error.to_string().contains(words), "{error}");
    }
    for (p, q, short, words) in [
        (1439, 1439, 600, "distinct"),
        (1440, 1447, 600, "p is 1440"),
        (1439, 1369, 600, "q is 1369"),
        (7, 1447, 3, "p is 7"),
        (1439, usize::MAX, 600, "a prime from"),
        (251, 131, 9, "any but"),
        (2039, 2029, 2039, "would fail"),
        (131, 137, 132, "3 to 131"),
    ] {
        refused(Parameters::new(p, q, short), Code::InvalidValue, words);
    }
    refused(Gate::weighted(&[32, 32], 1, |_, _| true), Code::InvalidValue, "add up to 64");
    refused(Gate::weighted(&[1, 0], 1, |_, _| true), Code::InvalidValue, "weight of 0");
    refused(Gate::six_bit(usize::MAX, |_, _| true), Code::InvalidValue, "outputs");
    refused(Gate::threshold(64, 1), Code::InvalidValue, "64 inputs");
    refused(Gate::threshold(32, 63), Code::InvalidValue, "never reach");
    refused(Gate::parity(0), Code::InvalidValue, "at least one");

    let (secret, key) = keys(SMALL);
    let other = SecretKey::generate(SMALL).unwrap();
    let (parity, idle) = (Gate::parity(2).unwrap(), |_, _| panic!("work has started"));
    refused(key.evaluate(&parity, &encrypt(&secret, 0, 3), ONE, idle), Code::InvalidValue, "3 inputs");
    refused(key.evaluate(&parity, &encrypt(&other, 0, 2), ONE, idle), Code::WrongKey, "belongs to key");
    refused(other.decrypt(&encrypt(&secret, 0, 1)[0]), Code::WrongKey, "belongs to key");
    // Rings far beyond the checked ones, whose key would take 800 GB.
    let vast = SecretKey::from_seed(Parameters { degrees: [40009, 40013], short: 3 }, &seed(1));
    refused(vast.gate_key(ONE, idle), Code::TooLarge, "memory");
}
