//! Bad program files, and inputs that do not fit a signature.

use serde_json::{Value as Json, json};

use super::encrypted::evaluation;
use super::sketch::Sketch;
use crate::testing::{field, secret_key};
use crate::{Code, Error, Mode, Program, Value, limits};

/// in0 + in1, then that times 3: nodes 0 to 4.
fn sample() -> Sketch {
    let mut sketch = Sketch::default();
    let args = [sketch.input("u8"), sketch.input("u8")];
    let args = [sketch.apply("add", &args), sketch.constant("u8", 3)];
    sketch.output("mul", &args);
    sketch
}

fn refusal(pointer: &str, replacement: Json) -> Error {
    let mut file = sample().json();
    *file.pointer_mut(pointer).unwrap() = replacement;
    Program::from_json(file.to_string().as_bytes()).unwrap_err()
}

#[test]
fn a_bad_node_is_named() {
    let faults = [
        ("/nodes/2/args/0", json!(2), "only earlier"),
        ("/nodes/2/args/0", json!(4), "only earlier"),
        ("/nodes/2/args/0", json!(-1), "whole numbers"),
        ("/nodes/2/args", json!([]), "two integers"),
        ("/nodes/2/args", json!([0, 1, 1, 1, 1]), "two integers"),
        ("/nodes/2/op", json!("pow"), "\"pow\" is no operation"),
        ("/nodes/2/type", json!("u16"), ".as()"),
        ("/nodes/2/type", json!("u8[2]"), "not a type"),
        ("/nodes/2", json!(null), "an object"),
        ("/nodes/3/value", json!(256), "out of range"),
        ("/nodes/3/value", json!(1.5), "whole number"),
        ("/nodes/1/field", json!(2), "input 2 has no"),
        ("/nodes/1/index", json!(1), "at index 1"),
    ];
    for (pointer, replacement, cause) in faults {
        let (error, node) = (refusal(pointer, replacement), pointer.split('/').nth(2).unwrap());
        assert_eq!(error.code(), Code::InvalidProgram);
        assert!(
            error.to_string().starts_with(&format!("node {node}: ")) && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_bad_signature_or_label_is_refused() {
    for (pointer, replacement, name) in [
        ("/inputs/1/name", json!("in0"), Some("in0")),
        ("/inputs/1/type", json!("f32"), Some("in1")),
        ("/outputs/0/nodes", json!([9]), Some("out0")),
        ("/outputs/0/type", json!("u8[2]"), Some("out0")),
        ("/outputs/0/type", json!("bool"), Some("out0")),
        ("/outputs", json!([]), None),
        ("/format", json!("other"), None),
        ("", json!([1]), None),
    ] {
        let error = refusal(pointer, replacement);
        assert_eq!((error.code(), error.field()), (Code::InvalidProgram, name), "{error}");
    }
    assert_eq!(refusal("/version", json!(3)).code(), Code::UnsupportedVersion);
    let error = Program::from_json(&secret_key().to_bytes()).unwrap_err();
    assert!(error.to_string().starts_with("expected a program, found a secret key"));
}

/// JavaScript's reader is held to the same file.
#[test]
fn the_shared_corpus_gets_its_verdicts() {
    for line in include_str!("../../../../../tests/programs.tsv").lines() {
        let [expected, case, text] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let read = Program::from_json(text.as_bytes()).and_then(|program| program.cost(Mode::Lwr));
        assert_eq!(
            read.as_ref().map_or_else(|error| error.code().to_string(), |_| "accepted".into()),
            expected,
            "{case}"
        );
    }
}

#[test]
fn too_many_nodes_or_rotations_are_refused() {
    assert_eq!(refusal("/nodes", vec![0; limits::MAX_NODES + 1].into()).code(), Code::TooLarge);

    let mut sketch = Sketch::default();
    let first = sketch.input("u256");
    let power = (0..10_000).fold(first, |power, _| sketch.apply("mul", &[power, first]));
    sketch.outputs.push(power);
    let error = sketch.program().cost(Mode::Lwr).unwrap_err();
    assert!(error.code() == Code::TooLarge && error.to_string().starts_with("at node "), "{error}");

    // One node can list a wide value a million times.
    let mut sketch = Sketch::default();
    let mut args = vec![sketch.input("u32")];
    args.resize(1_000_000, sketch.input("u256"));
    sketch.output("at", &args);
    assert_eq!(sketch.program().cost(Mode::Lwr).unwrap_err().code(), Code::TooLarge);

    // Negating a tall sum takes no rotation, but it does take time.
    let mut sketch = Sketch::default();
    let (first, one) = (sketch.input("u64"), sketch.constant("u64", 1));
    let tall = (0..60).fold(first, |sum, _| sketch.apply("add", &[sum, first]));
    let flipped = (0..30_000).fold(tall, |sum, _| sketch.apply("sub", &[one, sum]));
    sketch.outputs.push(flipped);
    assert_eq!(sketch.program().cost(Mode::Lwr).unwrap_err().code(), Code::TooLarge);
}

#[test]
fn inputs_that_do_not_fit_name_the_field() {
    let upload = |fields: &[(&str, &str)]| {
        let values: Vec<_> = fields.iter().map(|(name, ty)| Value::parse(field(name, ty), &["1"]).unwrap()).collect();
        secret_key().encrypt(&values, Mode::Lwr).unwrap()
    };
    let (first, both) = (upload(&[("in0", "u8")]), upload(&[("in0", "u8"), ("in1", "u8")]));
    let cases: [(&[&[u8]], &str); 6] = [
        (&[], "in0"),
        (&[&first], "in1"),
        (&[&both, &first], "in0"),
        (&[&first, &upload(&[("in1", "u16")])], "in1"),
        (&[&first, &upload(&[("in1", "u8[1]")])], "in1"),
        (&[&both, &upload(&[("extra", "u8")])], "extra"),
    ];
    for (inputs, name) in cases {
        let error = evaluation(&sample().program(), inputs, 1).unwrap_err();
        assert_eq!((error.code(), error.field()), (Code::InvalidValue, Some(name)), "{error}");
    }
}
