//! The files of `tests/fixtures/format-1` open in every release. They are never made again.

use std::num::NonZeroUsize;
use std::path::Path;

use fheather_base::sampling::Seed;

use crate::{Accumulator, Ciphertext, Gate, GateKey, SecretKey};

fn read(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/format-1").join(name)).unwrap()
}

/// A gate key is too large to keep, so it is made again from its recorded randomness.
fn check(accumulator: Accumulator, hash: &str) {
    let secret = SecretKey::from_bytes(&read("fhew-secret.key")).unwrap();
    let one = Ciphertext::from_bytes(&read("fhew-one.fhe")).unwrap();
    let threads = NonZeroUsize::new(2).unwrap();
    let file =
        secret.gate_key_from(&Seed::from_bytes(&[2; 32]), accumulator, threads, |_, _| {}).unwrap().to_bytes().unwrap();
    assert_eq!(blake3::hash(&file).to_string(), hash);
    let zero = GateKey::from_bytes(&file).unwrap().gate(Gate::Xor, &one, &secret.encrypt(true).unwrap()).unwrap();
    assert_eq!([&one, &zero].map(|bit| secret.decrypt(bit).unwrap()), [true, false]);
}

#[test]
fn the_stored_keys_and_ciphertext_work_under_ginx() {
    check(Accumulator::ImprovedGinx, "2e20ae122032c908b851a8444152f46dc059765a3e8787a25f900e1649a3ee80");
}

#[test]
#[ignore = "takes half a minute and 4 GB"]
fn they_work_under_the_other_accumulators() {
    check(Accumulator::Ginx, "6921fc52ac4fc05e8aa855481a0a9edbdc39b32f59139937705d3a4f098fec24");
    check(Accumulator::Ap, "b4420bbbb0e22f6590a858fc7e7a39e6f5245121c191fcf9cffd0d0f3f8cc585");
}
