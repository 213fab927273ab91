//! Random values: the circuits against their definition, the definition's statistics, and both under encryption.

use std::ops::ControlFlow;

use num_bigint::BigUint;
use serde_json::{Value as Json, json};

use crate::cipher::{Form, lwr};
use crate::program::integer::Chains;
use crate::program::lower::{Plan, lower};
use crate::testing::{Random, field, secret_key, server_key};
use crate::{Code, Evaluation, Mode, Program, Setup, Value};

fn parse(nodes: &[Json]) -> crate::Result<Program> {
    let output = |(at, node): (usize, &Json)| json!({ "name": at.to_string(), "type": node["type"], "nodes": [at] });
    let outputs: Vec<_> = nodes.iter().enumerate().map(output).collect();
    let file = json!({ "format": "fheather-program", "version": 1, "inputs": [], "nodes": nodes, "outputs": outputs });
    Program::from_json(file.to_string().as_bytes())
}

fn node(ty: &str, draw: u32, bound: &BigUint) -> Json {
    json!({ "op": "random", "type": ty, "draw": draw, "max": (bound - 1u8).to_string() })
}

fn number(digits: &[u8]) -> BigUint {
    BigUint::from_radix_le(digits, 4).unwrap()
}

/// The definition in `docs/formats.md`.
fn below(bound: &BigUint, digits: &[u8]) -> BigUint {
    let twos = bound.trailing_zeros().unwrap() as usize;
    let low = number(digits) % (BigUint::from(1u8) << twos);
    match u8::try_from(bound >> twos) {
        Ok(1) => low,
        Ok(3) => low + (BigUint::from(digits[twos.div_ceil(2)..][..21].iter().sum::<u8>() % 3) << twos),
        _ => {
            let count = (bound - 1u8).bits().div_ceil(2) as usize + 20;
            (number(&digits[..count]) * bound) >> (2 * count)
        }
    }
}

fn stream(seed: &[u8; 32], draw: u32, count: usize) -> Vec<u8> {
    lwr::pad_digits(&secret_key().lwr_key(), lwr::random_masks(seed), draw.into()).take(count).collect()
}

fn run(program: &Program, seed: Option<[u8; 32]>) -> Vec<BigUint> {
    let setup = Setup { seed, key_id: Some(secret_key().key_id()), ..Setup::default() };
    let result = Evaluation::with(program, setup).unwrap().run(server_key(), |_, _| ControlFlow::Continue(()));
    let values = secret_key().decrypt(&result.unwrap()).unwrap();
    values.iter().map(|value| BigUint::from_bytes_le(value.as_bytes())).collect()
}

#[test]
fn every_bound_gives_what_its_definition_says() {
    let (mut random, power) = (Random::new(7), |bits: u32| BigUint::from(1u8) << bits);
    let small = (1..=256u32).map(|bound| ("u8", BigUint::from(bound)));
    let large = [power(256), power(256) - 1u8, power(254) * 3u8, power(255) + 1u8].map(|bound| ("u256", bound));
    let middling =
        [("i16", power(15)), ("i32", 1_000_003u32.into()), ("u64", power(61) * 3u8), ("u64", power(64) - 59u8)];
    for (ty, bound) in small.chain(middling).chain(large) {
        for chains in [Chains::Long, Chains::Short] {
            let circuit = lower(&parse(&[node(ty, 0, &bound)]).unwrap(), &Plan::of(&[]), chains).unwrap();
            let form = Form::Upload(Mode::Lwr);
            circuit.assert_noise_bounds(form);
            for round in 0..12 {
                let digit = |_| if round < 4 { round } else { random.below(4) as u8 };
                let digits: Vec<u8> = (0..160).map(digit).collect();
                assert_eq!(number(&circuit.run_clear(form, &digits)), below(&bound, &digits), "below {bound}");
            }
        }
    }
}

/// Pearson's statistic for equal cells, in standard deviations above its mean.
fn excess(counts: &[u32]) -> f64 {
    let (cells, total) = (counts.len() as f64, f64::from(counts.iter().sum::<u32>()));
    let statistic: f64 = counts.iter().map(|count| (f64::from(*count) - total / cells).powi(2)).sum::<f64>();
    (statistic / (total / cells) - (cells - 1.0)) / (2.0 * (cells - 1.0)).sqrt()
}

#[test]
fn values_are_uniform_and_draws_and_seeds_are_independent() {
    let (seed, mut near) = ([1; 32], [1; 32]);
    near[31] = 0;
    let [streams, others] = [seed, near].map(|seed| Vec::from_iter((0..12_000).map(|draw| stream(&seed, draw, 24))));
    for bound in [2, 3, 5, 6, 7, 52, 64, 100usize] {
        let value = |digits: &Vec<u8>| usize::try_from(below(&bound.into(), digits)).unwrap();
        let mut counts = vec![0; bound];
        streams.iter().for_each(|digits| counts[value(digits)] += 1);
        assert!(excess(&counts) < 4.0, "below {bound}: {counts:?}");
        for partners in [&streams[1..], &others].into_iter().filter(|_| bound < 10) {
            let mut pairs = vec![0; bound * bound];
            streams.iter().zip(partners).for_each(|(a, b)| pairs[bound * value(a) + value(b)] += 1);
            assert!(excess(&pairs) < 4.0, "pairs below {bound}: {pairs:?}");
        }
    }
}

#[test]
fn encrypted_draws_are_the_clear_ones_under_a_seed_and_fresh_without() {
    let bounds = [(1u128 << 64, "u64"), (1 << 64, "u64"), (6, "u8"), (52, "u8"), (1000, "i16"), (1, "u8"), (2, "bool")];
    let mut nodes: Vec<_> = (5..).zip(bounds).map(|(draw, (bound, ty))| node(ty, draw, &bound.into())).collect();
    for whole in [0, 6] {
        nodes[whole].as_object_mut().unwrap().remove("max");
    }
    let expected = (5..).zip(bounds).map(|(draw, (bound, _))| below(&bound.into(), &stream(&[9; 32], draw, 40)));
    assert_eq!(run(&parse(&nodes).unwrap(), Some([9; 32])), Vec::from_iter(expected));
    let two = parse(&nodes[..2]).unwrap();
    let (first, second) = (run(&two, None), run(&two, None));
    assert!(first[0] != first[1] && first[0] != second[0]);
}

#[test]
fn an_uploads_nonce_as_the_seed_does_not_give_its_pad() {
    let zeros = Value::from_bytes(field("zeros", "u128"), &[0; 16]).unwrap();
    let upload = secret_key().encrypt(&[zeros], Mode::Lwr).unwrap();
    let (nonce, pad) = Form::read(&upload).unwrap().1.payload.split_first_chunk().unwrap();
    let drawn = run(&parse(&[json!({ "op": "random", "type": "u128", "draw": 0 })]).unwrap(), Some(*nonce));
    let differing = (&drawn[0] ^ BigUint::from_bytes_le(pad)).count_ones();
    assert!((20..=108).contains(&differing), "{differing} of 128 bits differ");
}

#[test]
fn draws_keep_their_rotation_counts_and_faulty_ones_are_refused() {
    let cost = |ty, bound: u128| parse(&[node(ty, 0, &bound.into())]).unwrap().cost(Mode::Lwr).unwrap().rotations;
    assert_eq!([cost("u64", 1 << 64), cost("u8", 6), cost("u8", 52), cost("u8", 1)], [11, 15, 33, 0]);
    let die = node("u8", 0, &6u8.into());
    for (nodes, words) in [
        (vec![die.clone(), die.clone()], "its own number"),
        (vec![json!({ "op": "random", "type": "i8", "draw": 0, "max": -1 })], "negative"),
        (vec![json!({ "op": "random", "type": "u8", "draw": 0, "max": 256 })], "range"),
        (vec![json!({ "op": "random", "type": "u8" })], "needs \"draw\""),
    ] {
        let error = parse(&nodes).unwrap_err();
        assert!(error.code() == Code::InvalidProgram && error.to_string().contains(words), "{error}");
    }
    assert_eq!(Evaluation::with(&parse(&[die]).unwrap(), Setup::default()).unwrap_err().code(), Code::InvalidValue);
}
