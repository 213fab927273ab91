//! Compact parts: what they expand to, when, and on which threads; and their saved form.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::testing::{backend, secret, secret_key};
use crate::{Ciphertext, Code, Evaluation, Mode, Part, Program, ServerKey, ServerKeyStream, Value};

const SQUARE: &[u8] = br#"{
    "format": "fheather-program", "version": 1,
    "inputs": [{ "name": "x", "type": "u8" }],
    "nodes": [{ "op": "input", "type": "u8", "field": 0, "index": 0 }, { "op": "mul", "type": "u8", "args": [0, 0] }],
    "outputs": [{ "name": "square", "type": "u8", "nodes": [1] }]
}"#;

fn fresh_key(parts: &[Part], seed: u8) -> ServerKey {
    let stream = ServerKeyStream::new(backend(), &secret_key(), parts, &secret(seed)).unwrap();
    ServerKey::from_bytes(&stream.flatten().collect::<Vec<u8>>()).unwrap()
}

fn square_of_13(mode: Mode, threads: usize) -> Evaluation {
    let program = Program::from_json(SQUARE).unwrap();
    let value = Value::parse(program.inputs()[0].clone(), &["13"]).unwrap();
    let upload = secret_key().encrypt_with(backend(), &[value], mode, &secret(9)).unwrap();
    Evaluation::new(&program, vec![Ciphertext::from_bytes(upload).unwrap()], NonZeroUsize::new(threads).unwrap())
        .unwrap()
}

fn finish(evaluation: Evaluation, key: &ServerKey) -> Vec<u8> {
    let result = evaluation.run(key, |_, _| ControlFlow::Continue(())).unwrap();
    assert_eq!(secret_key().decrypt(&result).unwrap()[0].as_bytes(), [169]);
    result
}

#[test]
fn only_what_a_job_needs_is_expanded_and_stopped_work_is_kept() {
    let key = fresh_key(&[Part::Packing, Part::Compact], 3);
    assert!(key.memory_bytes() < 11_000_000);
    let [expansion] = &square_of_13(Mode::Seeded, 1).expansions(&key).unwrap()[..] else { panic!("one is needed") };

    let calls = AtomicUsize::new(0);
    let stop = |done, _| {
        assert_eq!(done, 0);
        if calls.fetch_add(1, Ordering::Relaxed) < 12 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    assert_eq!(square_of_13(Mode::Seeded, 3).run(&key, stop).unwrap_err().code(), Code::Aborted);
    assert!((0.3..0.6).contains(&expansion.share_done()), "{}", expansion.share_done());

    let stepped = square_of_13(Mode::Seeded, 1);
    let mut shares = vec![expansion.share_done()];
    while stepped.advance(&key, NonZeroUsize::MIN, &[]).unwrap() {
        shares.push(expansion.share_done());
    }
    assert!(shares.is_sorted() && expansion.is_finished());
    finish(stepped, &key);
    assert!(key.memory_bytes() < 112_000_000);
    let among = |parts: &[Part]| key.parts().iter().map(|part| part.memory_bytes_among(parts)).sum::<usize>();
    assert_eq!(key.memory_bytes(), among(&[Part::Compact, Part::FastLwr]));

    finish(square_of_13(Mode::Lwr, 2), &key);
    assert!(key.memory_bytes() == among(&[Part::Compact]) && key.memory_bytes() <= 180_000_000);
}

#[test]
fn a_saved_key_stands_for_its_expansion_and_nothing_else_does() {
    let parts = [Part::Packing, Part::Compact];
    let expansion_of = |key: &ServerKey| square_of_13(Mode::Seeded, 1).expansions(key).unwrap().remove(0);
    let first = fresh_key(&parts, 4);
    let mut saved = Vec::new();
    assert!(expansion_of(&first).save(&mut saved).is_err());
    let result = finish(square_of_13(Mode::Seeded, 1), &first);
    expansion_of(&first).save(&mut saved).unwrap();
    assert_eq!(saved.len(), expansion_of(&first).saved_len());

    let other = expansion_of(&fresh_key(&parts, 5));
    assert!(
        other.name() != expansion_of(&first).name() && other.load(&mut &saved[..]).is_err() && !other.is_finished()
    );

    let second = fresh_key(&parts, 4);
    let expansion = expansion_of(&second);
    assert_eq!(expansion.name(), expansion_of(&first).name());
    saved[50_000_000] ^= 1;
    assert!(expansion.load(&mut &saved[..]).is_err());
    saved[50_000_000] ^= 1;
    assert!(expansion.load(&mut &saved[..saved.len() - 1]).is_err() && !expansion.is_finished());
    expansion.load(&mut &saved[..]).unwrap();
    assert!(expansion.is_finished());
    assert_eq!(finish(square_of_13(Mode::Seeded, 1), &second), result);
}

#[test]
fn an_evaluation_takes_the_faster_family_that_is_whole() {
    use Part::*;
    let program = Program::from_json(SQUARE).unwrap();
    let cost = program.cost(Mode::Lwr).unwrap();
    assert_eq!((&cost.compact_parts[..], &cost.fast_parts[..]), (&[Packing, Compact][..], &[Fast, FastLwr][..]));
    assert_eq!(cost.choose_parts(Part::ALL).unwrap(), [Packing, Compact, Fast, FastLwr]);
    assert_eq!(cost.choose_parts(&[Compute, Lwr, Packing, Fast]).unwrap(), [Compute, Lwr, Packing]);
    assert_eq!(cost.choose_parts(&[Compute, Packing, Pairs, Compact]).unwrap(), [Packing, Compact]);
    assert_eq!(cost.choose_parts(&[Compute, Packing, Fast, FastLwr]), None);
    assert_eq!(cost.expansion_seconds(&[Packing, Compact, Fast, FastLwr]), []);

    let aes = program.cost(Mode::Aes).unwrap();
    assert_eq!(aes.compact_parts, [Packing, Compact, CompactCircuit, FastCircuit]);
    assert!(aes.choose_parts(&[Packing, Compact, CompactCircuit]).is_some());

    for (held, missing) in [(Compact, "packing;"), (Packing, "compute and lwr;")] {
        let error = square_of_13(Mode::Lwr, 1).expansions(&fresh_key(&[held], 3)).err().unwrap();
        assert!(error.code() == Code::NotFound && error.to_string().contains(missing), "{error}");
    }
}
