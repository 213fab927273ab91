//! Programs under real encryption, at the default parameters.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Mutex;

use num_bigint::BigInt;
use serde_json::json;

use super::sketch::{Sketch, USUAL, every_operation};
use crate::cipher::Form;
use crate::testing::{Random, backend, field, secret, secret_key, server_key};
use crate::{Ciphertext, Code, Evaluation, Mode, Program, SecretKey, ServerKey, Value};

pub fn evaluation(program: &Program, inputs: &[&[u8]], threads: usize) -> crate::Result<Evaluation> {
    let inputs = inputs.iter().map(|bytes| Ciphertext::from_bytes(bytes.to_vec()).unwrap()).collect();
    Evaluation::new(program, inputs, NonZeroUsize::new(threads).unwrap())
}

pub fn run(program: &Program, inputs: &[&[u8]], threads: usize) -> Vec<u8> {
    evaluation(program, inputs, threads).unwrap().run(server_key(), |_, _| ControlFlow::Continue(())).unwrap()
}

pub fn check(sketch: &Sketch, inputs: &[BigInt], mode: Mode, threads: usize) {
    let upload = secret_key().encrypt(&sketch.values(inputs), mode).unwrap();
    sketch.assert_answer(inputs, &secret_key().decrypt(&run(&sketch.program(), &[&upload], threads)).unwrap());
}

#[test]
fn every_operation_in_every_mode() {
    let mut random = Random::new(1);
    for (ty, mode) in
        [("bool", Mode::Lwr), ("u8", Mode::Lwr), ("u8", Mode::Public), ("i8", Mode::Seeded), ("i32", Mode::Lwr)]
    {
        let mut sketch = Sketch::default();
        let (a, b) = (sketch.input(ty), sketch.input(ty));
        every_operation(&mut sketch, a, b);
        check(&sketch, &sketch.any_inputs(&mut random), mode, 2);
    }
}

#[test]
fn a_tall_sum_by_multi_value_bootstraps() {
    let mut sketch = Sketch::default();
    let terms = (0..40).map(|_| sketch.input("u8")).collect();
    sketch.sum(terms);
    assert!(sketch.circuit(USUAL).0.has_multi_value());
    check(&sketch, &sketch.any_inputs(&mut Random::new(3)), Mode::Seeded, 1);
    check(&sketch, &vec![255.into(); 40], Mode::Seeded, 1);
}

#[test]
fn random_programs() {
    for seed in 0..6 {
        let mut random = Random::new(seed);
        let sketch = Sketch::random(&mut random, &["bool", "u8", "i8", "u16"], 12);
        check(&sketch, &sketch.any_inputs(&mut random), random.pick(&[Mode::Lwr, Mode::Seeded]), 1);
    }
}

#[test]
fn batches_of_none_one_and_a_hundred_on_any_threads() {
    for (count, threads) in [0, 1, 100].into_iter().flat_map(|count| [(count, 1), (count, 2)]).chain([(3, 7)]) {
        let mut sketch = Sketch::default();
        let first = sketch.input("bool");
        sketch.output("not", &[first]);
        for _ in 0..count {
            let other = sketch.input("bool");
            sketch.output("eq", &[first, other]);
        }
        assert_eq!(sketch.program().cost(Mode::Seeded).unwrap().rotations, count);
        check(&sketch, &sketch.any_inputs(&mut Random::new(2)), Mode::Seeded, threads);
    }
}

#[test]
fn a_result_and_uploads_of_both_modes_feed_one_program() {
    let mut first = Sketch::default();
    let x = first.input("u8");
    first.output("mul", &[x, x]);
    let mut json = first.json();
    json["outputs"][0]["name"] = "in0".into();
    let upload = secret_key().encrypt(&first.values(&[13.into()]), Mode::Seeded).unwrap();
    let result = run(&Program::from_json(json.to_string().as_bytes()).unwrap(), &[&upload], 1);

    let mut second = Sketch::default();
    let [a, b, c] = ["u8"; 3].map(|ty| second.input(ty));
    every_operation(&mut second, a, b);
    second.output("sub", &[c, a]);
    let inputs = [169, 200, 7].map(BigInt::from);
    let values = second.values(&inputs);
    let uploads =
        [(1, Mode::Lwr), (2, Mode::Seeded)].map(|(at, mode)| secret_key().encrypt(&values[at..=at], mode).unwrap());
    let answer = run(&second.program(), &[&uploads[1], &result, &uploads[0]], 2);
    second.assert_answer(&inputs, &secret_key().decrypt(&answer).unwrap());
}

#[test]
fn two_copies_of_one_ciphertext_come_out_with_different_noise() {
    let mut copies = ["in0", "in1"].map(|name| {
        let mut sketch = Sketch::default();
        let (_, constant) = (sketch.input("bool"), sketch.input("bool"));
        sketch.outputs = vec![constant];
        let mut json = sketch.json();
        json["outputs"][0]["name"] = name.into();
        let values = sketch.values(&[0.into(), 1.into()]);
        let upload = secret_key().encrypt_with(backend(), &values, Mode::Seeded, &secret(3)).unwrap();
        run(&Program::from_json(json.to_string().as_bytes()).unwrap(), &[&upload], 1)
    });
    let payload = |bytes: &[u8]| Ciphertext::from_bytes(bytes.to_vec()).unwrap().payload().to_vec();
    assert_eq!(payload(&copies[0]), payload(&copies[1]));
    // Exact copies are read as one, so this gets another value in a bit that only fills the last byte.
    let mut writer = Form::Result.writer(secret_key().key_id(), vec![field("in1", "bool")]).unwrap();
    writer.payload().extend(payload(&copies[1]));
    *writer.payload().last_mut().unwrap() ^= 0x80;
    copies[1] = writer.finish();

    let mut sketch = Sketch::default();
    let [a, b] = ["bool"; 2].map(|ty| sketch.input(ty));
    let [first, second] = [a, b].map(|node| {
        // Both copies are read in either program, so that each has the same gates in both.
        sketch.outputs = vec![a, b, node];
        run(&sketch.program(), &[&copies[0], &copies[1]], 1)
    });
    assert!(first != second);
    sketch.assert_answer(&[1.into(), 1.into()], &secret_key().decrypt(&second).unwrap());
}

#[test]
fn short_chains_on_many_threads() {
    let mut sketch = Sketch::default();
    let args = [sketch.input("i32"), sketch.input("i32")];
    ["add", "lt"].into_iter().for_each(|op| sketch.output(op, &args));
    check(&sketch, &[(-1).into(), 1.into()], Mode::Seeded, 16);
}

#[test]
fn faults_that_other_libraries_have_had() {
    let mut sketch = Sketch::default();
    let mut inputs = Vec::new();
    let mut given = |sketch: &mut Sketch, ty, value: i128| {
        inputs.push(BigInt::from(value));
        sketch.input(ty)
    };
    let remainders = [(249, 248), (251, 250)].map(|(a, b)| {
        let args = [given(&mut sketch, "u8", a), given(&mut sketch, "u8", b)];
        sketch.apply("rem", &args)
    });
    sketch.output("mul", &remainders);
    let args = [given(&mut sketch, "i8", -100), given(&mut sketch, "i8", 7)];
    let quotient = sketch.apply("div", &args);
    sketch.output("neg", &[quotient]);
    for (op, [a_type, b_type], a, b, is_plain) in [
        ("shr", ["u8"; 2], 255, 9, true),
        ("shr", ["u8"; 2], 255, 9, false),
        ("rotl", ["u256", "u8"], 1, 255, true),
        ("mul", ["u128"; 2], (1 << 64) + 1, 3, true),
        ("div", ["u8"; 2], 63, 0, false),
        ("rem", ["u8"; 2], 63, 0, false),
        ("div", ["i8"; 2], -128, -1, false),
        ("div", ["u64"; 2], u64::MAX.into(), 10, true),
        ("mul", ["u8"; 2], 5, 0, true),
    ] {
        let args = [
            given(&mut sketch, a_type, a),
            if is_plain { sketch.constant(b_type, b) } else { given(&mut sketch, b_type, b) },
        ];
        sketch.output(op, &args);
    }
    let upload = secret_key().encrypt(&sketch.values(&inputs), Mode::Seeded).unwrap();
    let answer = secret_key().decrypt(&run(&sketch.program(), &[&upload], 2)).unwrap();
    let two_to_the_255 = (BigInt::from(1) << 255u32).to_string();
    let expected = [
        "1",
        "14",
        "127",
        "127",
        &two_to_the_255,
        "55340232221128654851",
        "255",
        "63",
        "-128",
        "1844674407370955161",
        "0",
    ];
    assert_eq!(answer.iter().flat_map(Value::to_strings).collect::<Vec<_>>(), expected);
}

#[test]
fn results_of_any_length_are_small_and_can_be_read_again() {
    // One digit; one u32; exactly one ciphertext; two ciphertexts and a little.
    for (ty, length) in [("bool", 1), ("u32", 1), ("u8", 1024), ("u8", 2051)] {
        let copy = |indices: std::ops::Range<usize>| {
            let nodes: Vec<_> =
                indices.clone().map(|index| json!({ "op": "input", "type": ty, "field": 0, "index": index })).collect();
            let output = json!({ "name": "x", "type": format!("{ty}[{}]", nodes.len()), "nodes": (0..nodes.len()).collect::<Vec<_>>() });
            let file = json!({
                "format": "fheather-program", "version": 1, "nodes": nodes, "outputs": [output],
                "inputs": [{ "name": "x", "type": format!("{ty}[{length}]") }],
            });
            Program::from_json(file.to_string().as_bytes()).unwrap()
        };
        let (whole, last) = (copy(0..length), copy(length.saturating_sub(5)..length));
        let field = whole.inputs()[0].clone();
        let bytes: Vec<u8> = (0..field.ty().byte_len()).map(|at| (at * 167 + 1) as u8).collect();
        let value = [Value::from_bytes(field, &bytes).unwrap()];
        let result = run(&whole, &[&secret_key().encrypt(&value, Mode::Public).unwrap()], 2);
        assert_eq!(secret_key().decrypt(&result).unwrap(), value);
        assert!(result.len() <= if length == 1 { 4096 } else { 7 * 1024 * length.div_ceil(1024) }, "{}", result.len());
        let again = secret_key().decrypt(&run(&last, &[&result], 2)).unwrap();
        assert!(bytes.ends_with(again[0].as_bytes()));
    }
}

#[test]
fn steps_reach_the_same_result_as_one_run() {
    let (program, values) = adder();
    let upload = secret_key().encrypt(&values, Mode::Lwr).unwrap();
    let (stepped, mut steps) = (evaluation(&program, &[&upload], 1).unwrap(), 0);
    assert_eq!(stepped.result().unwrap_err().code(), Code::Aborted);
    while stepped.advance(server_key(), NonZeroUsize::MIN, &[]).unwrap() {
        steps += 1;
    }
    // One more packs the result.
    assert_eq!(steps, stepped.cost().depth + 1);
    assert_eq!(stepped.result().unwrap(), run(&program, &[&upload], 1));
}

fn adder() -> (Program, Vec<Value>) {
    let mut sketch = Sketch::default();
    let args = [sketch.input("u8"), sketch.input("u8")];
    sketch.output("add", &args);
    (sketch.program(), sketch.values(&[1.into(), 2.into()]))
}

#[test]
fn progress_rises_to_the_total_and_can_stop_the_work() {
    let (program, values) = adder();
    let upload = secret_key().encrypt(&values, Mode::Lwr).unwrap();
    let (total, seen) = (program.cost(Mode::Lwr).unwrap().rotations, Mutex::new(Vec::new()));
    let record = |done, total| {
        seen.lock().unwrap().push((done, total));
        ControlFlow::Continue(())
    };
    evaluation(&program, &[&upload], 2).unwrap().run(server_key(), record).unwrap();
    let seen = seen.into_inner().unwrap();
    assert!(seen.is_sorted() && seen.last() == Some(&(total, total)));

    let stopped = evaluation(&program, &[&upload], 2).unwrap().run(server_key(), |_, _| ControlFlow::Break(()));
    assert_eq!(stopped.unwrap_err().code(), Code::Aborted);
}

#[test]
fn keys_that_do_not_fit_are_refused() {
    let ((program, values), stranger) = (adder(), SecretKey::from_seed(secret(9)));
    let attempt = |inputs: &[&[u8]], key| evaluation(&program, inputs, 1)?.run(key, |_, _| ControlFlow::Continue(()));
    let encrypt = |key: &SecretKey, values| key.encrypt(values, Mode::Lwr).unwrap();

    let mixed = attempt(&[&encrypt(&secret_key(), &values[..1]), &encrypt(&stranger, &values[1..])], server_key());
    assert_eq!(mixed.unwrap_err().code(), Code::WrongKey);
    assert_eq!(attempt(&[&encrypt(&stranger, &values)], server_key()).unwrap_err().code(), Code::WrongKey);
    let empty = ServerKey::empty(secret_key().key_id());
    assert_eq!(attempt(&[&encrypt(&secret_key(), &values)], &empty).unwrap_err().code(), Code::NotFound);
}
