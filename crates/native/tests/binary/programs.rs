//! Whole programs through files, against plain integers.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Writes `program.json`. Its first nodes are the inputs, of type `ty`; each operation is a node and an output.
fn write_program(sandbox: &Sandbox, ty: &str, inputs: &[&str], operations: &[(&str, &str, &[usize])]) {
    let reads = (0..inputs.len()).map(|field| json!({ "op": "input", "type": ty, "field": field, "index": 0 }));
    let steps = operations.iter().map(|(op, ty, args)| json!({ "op": op, "type": ty, "args": args }));
    let outputs = operations.iter().zip(inputs.len()..);
    let program = json!({
        "format": "fheather-program", "version": 1,
        "inputs": inputs.iter().map(|name| json!({ "name": name, "type": ty })).collect::<Value>(),
        "nodes": reads.chain(steps).collect::<Value>(),
        "outputs": outputs.map(|((op, ty, _), node)| json!({ "name": op, "type": ty, "nodes": [node] })).collect::<Value>(),
    });
    sandbox.write("program.json", program.to_string());
}

fn evaluate(ty: &str, [a, b]: [Value; 2], operations: &[(&str, &str, &[usize])]) -> Value {
    let sandbox = Sandbox::with_server_key();
    write_program(&sandbox, ty, &["a", "b"], operations);
    sandbox.write("values.json", json!({ "a": a, "b": b }).to_string());
    sandbox.run("encrypt --key secret.key --program program.json --mode seeded values.json -o upload");
    sandbox.run("run --key server.key --program program.json upload -o result");
    sandbox.json("decrypt --key secret.key result")
}

#[test]
fn contributors_with_the_public_key_feed_one_run() {
    let sandbox = Sandbox::with_server_key();
    let bids = [("ann", 700u16), ("bob", 41_000), ("cyd", 12_345)];
    write_program(&sandbox, "u16", &bids.map(|bid| bid.0), &[("max", "u16", &[0, 1]), ("min", "u16", &[3, 2])]);
    for (name, bid) in bids {
        sandbox.write("bid.json", json!({ name: bid }).to_string());
        sandbox.run(&format!("encrypt --key public.key --program program.json --field {name} bid.json -o {name}"));
        assert_eq!(sandbox.json(&format!("inspect {name}"))["mode"], "public");
    }
    sandbox.run("run --key server.key --program program.json cyd ann bob -o result");
    let higher = bids[0].1.max(bids[1].1);
    let expected = json!({ "max": higher, "min": higher.min(bids[2].1) });
    assert_eq!(sandbox.json("decrypt --key secret.key result"), expected);
}

#[test]
fn signed_values_keep_their_sign() {
    let a = -1234i16;
    let b = 77i16;
    let operations: [(_, _, &[_]); 4] =
        [("sub", "i16", &[0, 1]), ("lt", "bool", &[0, 1]), ("abs", "i16", &[0]), ("as", "i64", &[0])];
    let expected = json!({ "sub": a - b, "lt": a < b, "abs": a.abs(), "as": a.to_string() });
    assert_eq!(evaluate("i16", [a.into(), b.into()], &operations), expected);
}

#[test]
fn a_carry_crosses_all_of_a_u256() {
    // The sum is 2^256 + 2^128 - 1, which wraps to the largest u128.
    let operands = [format!("0x{}", "f".repeat(64)).into(), format!("0x1{}", "0".repeat(32)).into()];
    assert_eq!(evaluate("u256", operands, &[("add", "u256", &[0, 1])]), json!({ "add": u128::MAX.to_string() }));
}

#[test]
fn division_rounds_toward_zero() {
    let a = -100i8;
    let b = 7i8;
    let answer = evaluate("i8", [a.into(), b.into()], &[("div", "i8", &[0, 1]), ("rem", "i8", &[0, 1])]);
    assert_eq!(answer, json!({ "div": a / b, "rem": a % b }));
}

#[test]
fn a_program_with_no_input_draws_afresh_or_by_its_seed() {
    let sandbox = Sandbox::with_server_key();
    let program = json!({
        "format": "fheather-program", "version": 1, "inputs": [],
        "nodes": [{ "op": "random", "type": "u64", "draw": 0 }],
        "outputs": [{ "name": "x", "type": "u64", "nodes": [0] }],
    });
    sandbox.write("draw.json", program.to_string());
    let draw = |flags: &str| {
        sandbox.run(&format!("run --key server.key --program draw.json -o result {flags}"));
        sandbox.json("decrypt --key secret.key result")
    };
    let seeded = format!("--seed {}", "ab".repeat(32));
    assert!(draw(&seeded) == draw(&seeded) && draw("") != draw(""));
    assert_eq!(sandbox.json("inspect draw.json")["inputs"], json!({}));
    sandbox.refuses("run --key server.key --program draw.json -o result --seed ab", "invalid-value", &["64"]);
    sandbox.refuses("run --key server.key --program loan.json -o result", "invalid-value", &["income"]);
}
