//! Handles, kept outputs and shared batches, under real encryption.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use serde_json::json;

use super::sketch::Sketch;
use crate::testing::{Suite, secret_key, server_key};
use crate::{Ciphertext, Code, Evaluation, Field, Mode, Part, Program, Setup, Value};

/// Takes `xs: u8[4]`, and gives it back as `copy` beside `sum`, of its first and last elements.
fn program() -> Program {
    let mut nodes: Vec<_> = (0..4).map(|at| json!({ "op": "input", "type": "u8", "field": 0, "index": at })).collect();
    nodes.push(json!({ "op": "add", "type": "u8", "args": [0, 3] }));
    let copy = json!({ "name": "copy", "type": "u8[4]", "nodes": [0, 1, 2, 3] });
    let file = json!({
        "format": "fheather-program", "version": 1, "inputs": [{ "name": "xs", "type": "u8[4]" }],
        "nodes": nodes, "outputs": [copy, { "name": "sum", "type": "u8", "nodes": [4] }],
    });
    Program::from_json(file.to_string().as_bytes()).unwrap()
}

fn upload(mode: Mode, fields: &[(&str, &str, &[u8])]) -> Vec<u8> {
    let value = |(name, ty, bytes): &(&str, &str, &[u8])| {
        Value::from_bytes(Field::new(name, ty.parse().unwrap()).unwrap(), bytes).unwrap()
    };
    secret_key().encrypt(&fields.iter().map(value).collect::<Vec<_>>(), mode).unwrap()
}

fn joined(stored: &[&[u8]], pieces: &[(usize, &str)], keep: &[&str]) -> crate::Result<Evaluation> {
    let setup = Setup {
        stored: stored.iter().map(|bytes| Ciphertext::from_bytes(bytes.to_vec()).unwrap()).collect(),
        handles: [("xs".into(), pieces.iter().map(|(at, name)| (*at, name.to_string())).collect())].into(),
        keep: keep.iter().map(ToString::to_string).collect(),
        ..Setup::default()
    };
    Evaluation::with(&program(), setup)
}

/// Finishes `evaluation`, and gives the batches that it took.
fn finish(evaluation: &Evaluation, others: &[&Evaluation]) -> usize {
    (0..).take_while(|_| evaluation.advance(server_key(), NonZeroUsize::MIN, others).unwrap()).count()
}

fn bytes(file: &[u8]) -> Vec<u8> {
    secret_key().decrypt(file).unwrap().iter().flat_map(Value::as_bytes).copied().collect()
}

#[test]
fn handles_join_in_order_and_kept_outputs_are_inputs_again() {
    let first = upload(Mode::Lwr, &[("spare", "u16", &[9, 9]), ("pair", "u8[2]", &[11, 22])]);
    let second = upload(Mode::Seeded, &[("one", "u8", &[200])]);
    let evaluation = joined(&[&first, &second], &[(1, "one"), (0, "pair"), (1, "one")], &["copy"]).unwrap();
    finish(&evaluation, &[]);
    let kept = evaluation.kept().unwrap();
    assert_eq!((bytes(&evaluation.result().unwrap()), bytes(&kept)), (vec![144], vec![200, 11, 22, 200]));

    let again = joined(&[&kept], &[(0, "copy")], &["sum", "copy"]).unwrap();
    finish(&again, &[]);
    assert_eq!((again.result().unwrap(), bytes(&again.kept().unwrap())), (vec![], vec![200, 11, 22, 200, 144]));
}

#[test]
fn two_copies_of_an_upload_are_read_as_one() {
    let pair = upload(Mode::Lwr, &[("pair", "u8[2]", &[1, 2])]);
    let cost = |second| joined(&[&pair, &pair], &[(0, "pair"), (second, "pair")], &[]).unwrap().cost().clone();
    assert_eq!(cost(1), cost(0));
}

#[test]
fn handles_that_do_not_fit_are_refused_by_name() {
    let stored = upload(Mode::Seeded, &[("pair", "u8[2]", &[1, 2]), ("wide", "u16[2]", &[0; 4])]);
    for (names, keep, code, field) in [
        (&["pair"][..], "sum", Code::InvalidValue, "xs"),
        (&["pair"; 3], "sum", Code::InvalidValue, "xs"),
        (&[], "sum", Code::InvalidValue, "xs"),
        (&["pair", "wide"], "sum", Code::InvalidValue, "xs"),
        (&["pair", "gone"], "sum", Code::NotFound, "xs"),
        (&["pair"; 2], "total", Code::InvalidValue, "total"),
    ] {
        let pieces: Vec<_> = names.iter().map(|name| (0, *name)).collect();
        let error = joined(&[&stored], &pieces, &[keep]).unwrap_err();
        assert_eq!((error.code(), error.field()), (code, Some(field)), "{error}");
    }
    assert_eq!(program().cost_within(Mode::Lwr, 5).unwrap_err().code(), Code::TooLarge);
}

#[test]
fn small_evaluations_share_batches() {
    let evaluations = [0, 1, 2, 3].map(|at| {
        joined(&[&upload(Mode::Seeded, &[("xs", "u8[4]", &[at, 0, 0, 77 * at])])], &[(0, "xs")], &["copy"]).unwrap()
    });
    let [first, others @ ..] = evaluations.each_ref();
    finish(first, &others);
    for (at, evaluation) in (0..).zip(&evaluations) {
        // All that is left for the others is to pack their results.
        assert_eq!(finish(evaluation, &[]), if at == 0 { 0 } else { 1 });
        assert_eq!(bytes(&evaluation.result().unwrap()), [78 * at]);
    }
}

#[test]
fn an_evaluation_keeps_to_the_optional_parts_that_it_began_with() {
    let (single, pairs) = (Suite::SINGLE.key(), Suite::PAIRS.key());
    let one = NonZeroUsize::MIN;
    let mut sketch = Sketch::default();
    let args = ["u8"; 2].map(|ty| sketch.input(ty));
    sketch.output("add", &args);
    let program = sketch.program();
    let values: Vec<_> = program.inputs().iter().map(|f| Value::from_bytes(f.clone(), &[99]).unwrap()).collect();
    let upload = secret_key().encrypt(&values, Mode::Seeded).unwrap();
    let start = |key| {
        let evaluation = Evaluation::new(&program, vec![Ciphertext::from_bytes(upload.clone()).unwrap()], one).unwrap();
        assert!(evaluation.advance(key, one, &[]).unwrap());
        evaluation
    };
    let (plain, by_pairs) = (start(&single), start(&pairs));
    assert_eq!(by_pairs.cost().optional_parts, [Part::Pairs]);
    assert_eq!(by_pairs.advance(&single, one, &[]).unwrap_err().code(), Code::NotFound);

    // Neither a key that has grown nor a neighbour changes a bit of the result.
    while by_pairs.advance(server_key(), one, &[&plain]).unwrap() {}
    assert_eq!(plain.unfinished(), Some(1));
    let finish = |evaluation: Evaluation, key| evaluation.run(key, |_, _| ControlFlow::Continue(())).unwrap();
    let result = finish(plain, server_key());
    assert_eq!(result, finish(start(&single), &single));
    assert_ne!(result, by_pairs.result().unwrap());
    for result in [result, by_pairs.result().unwrap()] {
        assert_eq!(secret_key().decrypt(&result).unwrap()[0].as_bytes(), [198]);
    }
}
