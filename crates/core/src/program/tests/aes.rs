//! AES against the `aes` crate, FIPS 197 and the published vectors: in the client, on clear bits, and encrypted.

use std::path::Path;

use aes::cipher::{KeyIvInit, StreamCipher};
use serde_json::json;

use super::encrypted::{evaluation, run};
use crate::cipher::Form;
use crate::cipher::aes::rounds::expand_key;
use crate::program::binding::sources;
use crate::program::lower::Plan;
use crate::testing::{Random, field, secret_key};
use crate::{Ciphertext, Code, Kind, Mode, Program, Value, aes_upload, inspect};

/// Data under AES-CTR, and what it decrypts to.
#[derive(Clone, Debug)]
struct Case {
    key: Vec<u8>,
    counter: Vec<u8>,
    counter_bits: u32,
    plain: Vec<u8>,
    hidden: Vec<u8>,
}

fn hex(text: &str) -> Vec<u8> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
}

/// Returns bytes `range` of a `u8[len]`.
fn reader(len: usize, range: std::ops::Range<usize>) -> Program {
    let nodes: Vec<_> = range.map(|index| json!({ "op": "input", "type": "u8", "field": 0, "index": index })).collect();
    let output =
        json!({ "name": "y", "type": format!("u8[{}]", nodes.len()), "nodes": (0..nodes.len()).collect::<Vec<_>>() });
    let input = json!({ "name": "x", "type": format!("u8[{len}]") });
    let file =
        json!({ "format": "fheather-program", "version": 1, "inputs": [input], "nodes": nodes, "outputs": [output] });
    Program::from_json(file.to_string().as_bytes()).unwrap()
}

impl Case {
    /// A block of ECB is the key stream of a counter that is its plaintext.
    fn of_block(key: &str, plain: &str, hidden: &str) -> Self {
        Self { key: hex(key), counter: hex(plain), counter_bits: 128, plain: hex(hidden), hidden: vec![0; 16] }
    }

    fn upload(&self) -> crate::Result<Vec<u8>> {
        let fields = vec![field("x", &format!("u8[{}]", self.plain.len()))];
        aes_upload(fields, &secret_key().wrap_aes_key(&self.key)?, &self.counter, self.counter_bits, &self.hidden)
    }

    fn check_clear(&self) {
        let (upload, len, form) = (self.upload().unwrap(), self.plain.len(), Form::Upload(Mode::Aes));
        assert_eq!(secret_key().decrypt(&upload).unwrap()[0].as_bytes(), self.plain, "{self:?}");

        let (program, inputs) = (reader(len, 0..len), [Ciphertext::from_bytes(upload).unwrap()]);
        let sources: Vec<_> = sources(0, form, program.inputs()).collect();
        let circuit = program.lower_for(&Plan { inputs: &inputs, ..Plan::of(&sources) }, 1).unwrap().0;
        circuit.assert_noise_bounds(form);
        let digits = circuit.run_clear(form, &expand_key(&self.key));
        let bytes: Vec<u8> =
            digits.chunks(4).map(|digits| digits.iter().rfold(0, |byte, digit| byte << 2 | digit)).collect();
        assert_eq!(bytes, self.plain, "{self:?}");
    }

    fn check_encrypted(&self) {
        let result = run(&reader(self.plain.len(), 0..self.plain.len()), &[&self.upload().unwrap()], 2);
        assert_eq!(secret_key().decrypt(&result).unwrap()[0].as_bytes(), self.plain, "{self:?}");
    }
}

/// FIPS 197, appendix C.
fn fips_197() -> [Case; 3] {
    let key = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
    [
        (32, "69c4e0d86a7b0430d8cdb78070b4c55a"),
        (48, "dda97ca4864cdfe06eaf70a0ec0d7191"),
        (64, "8ea2b7ca516745bfeafc49904b496089"),
    ]
    .map(|(len, hidden)| Case::of_block(&key[..len], "00112233445566778899aabbccddeeff", hidden))
}

/// The vectors of each file in the public data.
fn published() -> Vec<Vec<Case>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/aes");
    let read = |name: &str| {
        let text = std::fs::read_to_string(folder.join(name)).unwrap();
        let case = |record: &str| {
            let value =
                |name: &str| record.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "));
            let [key, plain, hidden] = ["KEY", "PLAINTEXT", "CIPHERTEXT"].map(|name| value(name).unwrap());
            match value("IV") {
                Some(counter) => Case {
                    key: hex(key),
                    counter: hex(counter),
                    counter_bits: 32,
                    plain: hex(plain),
                    hidden: hex(hidden),
                },
                None => Case::of_block(key, plain, hidden),
            }
        };
        let cases: Vec<Case> = text.split("COUNT").skip(1).map(case).collect();
        assert!(!cases.is_empty());
        cases
    };
    let blocks = ["ECBGFSbox128.rsp", "ECBGFSbox192.rsp", "ECBGFSbox256.rsp", "ECBKeySbox128.rsp", "ECBVarKey128.rsp"];
    blocks.into_iter().chain(["aes-128-ctr.txt"]).map(read).collect()
}

#[test]
fn the_fips_197_examples_on_clear_bits() {
    fips_197().iter().for_each(Case::check_clear);
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_data_every_vector_on_clear_bits() {
    published().iter().flatten().for_each(Case::check_clear);
}

#[test]
fn the_fips_197_example_under_encryption() {
    fips_197()[0].check_encrypted();
}

#[test]
#[ignore = "slow"]
fn the_fips_197_examples_with_longer_keys_under_encryption() {
    fips_197()[1..].iter().for_each(Case::check_encrypted);
}

#[test]
#[ignore = "slow, and needs ../shared/data"]
fn slow_public_data_a_sample_of_every_file_under_encryption() {
    published().iter().filter_map(|cases| cases.last()).for_each(Case::check_encrypted);
}

#[test]
fn counters_wrap_and_last_blocks_are_partial_as_in_the_ctr_crate() {
    let mut random = Random::new(1);
    let mut bytes = |count| random.words::<u32>(count).iter().map(|word| *word as u8).collect::<Vec<u8>>();
    for (counter_bits, key_len) in [(32, 16), (64, 24), (128, 32)] {
        let (key, mut counter, plain) = (bytes(key_len), bytes(16), bytes(53));
        counter[16 - counter_bits as usize / 8..].fill(0xff);
        counter[15] = 0xfe;
        let mut hidden = plain.clone();
        match counter_bits {
            32 => ctr::Ctr32BE::<aes::Aes128>::new_from_slices(&key, &counter).unwrap().apply_keystream(&mut hidden),
            64 => ctr::Ctr64BE::<aes::Aes192>::new_from_slices(&key, &counter).unwrap().apply_keystream(&mut hidden),
            _ => ctr::Ctr128BE::<aes::Aes256>::new_from_slices(&key, &counter).unwrap().apply_keystream(&mut hidden),
        }
        Case { key, counter, counter_bits, plain, hidden }.check_clear();
    }
}

#[test]
fn the_aes_mode_gives_a_byte_to_each_bool() {
    let values = [("flags", "bool[2]", &["true", "false"][..]), ("n", "i16", &["-300"])];
    let values = values.map(|(name, ty, texts)| Value::parse(field(name, ty), texts).unwrap());
    let upload = secret_key().encrypt(&values, Mode::Aes).unwrap();
    assert_eq!(secret_key().decrypt(&upload).unwrap(), values);
    assert_eq!(inspect(&upload).unwrap().mode, Some(Mode::Aes));

    // With a zero counter and zero data, the circuit gives the key stream, which starts 66 e9 4b d4 for the zero key.
    let nodes = [("bool", 0, 1), ("i16", 1, 0)]
        .map(|(ty, field, index)| json!({ "op": "input", "type": ty, "field": field, "index": index }));
    let file = json!({
        "format": "fheather-program", "version": 1, "nodes": nodes,
        "inputs": [{ "name": "flags", "type": "bool[2]" }, { "name": "n", "type": "i16" }],
        "outputs": [{ "name": "n", "type": "i16", "nodes": [1] }, { "name": "flag", "type": "bool", "nodes": [0] }],
    });
    let (program, form) = (Program::from_json(file.to_string().as_bytes()).unwrap(), Form::Upload(Mode::Aes));
    let circuit = program.lower_for(&Plan::of(&sources(0, form, program.inputs()).collect::<Vec<_>>()), 1).unwrap().0;
    assert_eq!(circuit.run_clear(form, &expand_key(&[0; 16])), [3, 2, 0, 1, 0, 1, 1, 3, 1, 0]);
}

#[test]
fn only_the_blocks_that_are_read_are_transciphered_and_they_share_their_first_rounds() {
    let case = Case { plain: vec![0; 1600], hidden: vec![0; 1600], counter: vec![0; 16], ..fips_197()[0].clone() };
    let upload = case.upload().unwrap();
    let rotations = |range| evaluation(&reader(1600, range), &[&upload], 1).unwrap().cost().rotations;
    // Ten rounds of 128 selectors, and 128 bits out. The next block shares the first round and 12 bytes of the second.
    assert_eq!(rotations(160..176), 1280 + 128);
    assert_eq!(rotations(160..192), 2 * (1280 + 128) - 128 - 96);
    // One byte needs one S-box of the last round, and four of the one before.
    assert_eq!(rotations(5..6), 8 * 128 + 32 + 8 + 8);
}

#[test]
fn what_does_not_fit_is_refused_by_name() {
    let good = Case { plain: vec![0; 33], hidden: vec![0; 33], ..fips_197()[0].clone() };
    for (bad, name) in [
        (Case { key: vec![0; 15], ..good.clone() }, "rawKey"),
        (Case { counter: vec![0; 12], ..good.clone() }, "counter"),
        (Case { counter_bits: 0, ..good.clone() }, "counterBits"),
        (Case { counter_bits: 129, ..good.clone() }, "counterBits"),
        (Case { counter_bits: 1, ..good.clone() }, "counterBits"),
        (Case { hidden: vec![0; 49], ..good.clone() }, "ciphertext"),
    ] {
        let error = bad.upload().unwrap_err();
        assert_eq!((error.code(), error.field()), (Code::InvalidValue, Some(name)), "{error}");
    }
    assert_eq!(inspect(&secret_key().wrap_aes_key(&good.key).unwrap()).unwrap().kind, Kind::WrappedKey);
    let error = aes_upload(vec![field("x", "u8")], &secret_key().to_bytes(), &good.counter, 128, &[0]).unwrap_err();
    assert_eq!((error.code(), error.field()), (Code::Corrupt, Some("wrappedKey")));
}
