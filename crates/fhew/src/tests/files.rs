use fheather_base::container::Container;
use fheather_base::{Code, Kind};

use super::keys;
use crate::{Accumulator, Ciphertext, Distribution, Gate, GateKey, SecretKey, Set, paper};

/// Changes the first container's payload, and makes its checksum right again.
fn edited(bytes: &[u8], kind: Kind, edit: impl Fn(&mut Vec<u8>)) -> Vec<u8> {
    let (container, rest) = Container::read(bytes, kind).unwrap();
    let mut payload = container.payload.to_vec();
    edit(&mut payload);
    [&Container { payload: &payload, ..container }.to_bytes().unwrap(), rest].concat()
}

fn damaged(bytes: &[u8], kind: Kind) -> Vec<Vec<u8>> {
    let mut flipped = bytes.to_vec();
    flipped[40] ^= 1;
    vec![
        Vec::new(),
        flipped,
        bytes[..bytes.len() - 1].to_vec(),
        [bytes, &[0]].concat(),
        edited(bytes, kind, Vec::clear),
        edited(bytes, kind, |payload| payload.push(0)),
        edited(bytes, kind, |payload| payload[0] = 3),
        edited(bytes, kind, |payload| *payload.last_mut().unwrap() ^= 0x80),
    ]
}

#[test]
fn secret_keys_and_ciphertexts_round_trip_and_refuse_damage() {
    for set in Set::ALL.iter().copied().chain([Set::DEFAULT.with_secret(Distribution::Gaussian)]) {
        let secret = SecretKey::generate(set).unwrap();
        let ciphertext = secret.encrypt(true).unwrap();
        let key_file = secret.to_bytes().unwrap();
        let file = ciphertext.to_bytes().unwrap();
        let read = SecretKey::from_bytes(&key_file).unwrap();
        assert_eq!((read.set(), read.error(&ciphertext)), (set, secret.error(&ciphertext)));
        assert_eq!(Ciphertext::from_bytes(&file).unwrap(), ciphertext);
        for bytes in damaged(&key_file, Kind::FhewSecretKey).iter().chain([&file]) {
            assert_eq!(SecretKey::from_bytes(bytes).unwrap_err().code(), Code::Corrupt);
        }
        for bytes in damaged(&file, Kind::FhewCiphertext) {
            assert_eq!(Ciphertext::from_bytes(&bytes).unwrap_err().code(), Code::Corrupt);
        }
        let later = Container { variant: 200, ..Container::read(&file, Kind::FhewCiphertext).unwrap().0 };
        assert_eq!(Ciphertext::from_bytes(&later.to_bytes().unwrap()).unwrap_err().code(), Code::UnsupportedVersion);
    }
}

fn round_trip(set: Set, accumulator: Accumulator) -> Vec<u8> {
    let (secret, key) = keys(set, accumulator);
    let bytes = key.to_bytes().unwrap();
    let [a, b] = [true, false].map(|bit| secret.encrypt(bit).unwrap());
    let answer = GateKey::from_bytes(&bytes).unwrap().gate(Gate::Or, &a, &b).unwrap();
    assert!(secret.decrypt(&answer).unwrap() && answer == key.gate(Gate::Or, &a, &b).unwrap());
    assert!((bytes.len() as u64) < set.key_bytes(accumulator) / 2);
    bytes
}

#[test]
fn a_gate_key_round_trips_and_refuses_damage() {
    let bytes = round_trip(Set::DEFAULT.with_secret(Distribution::Binary), Accumulator::Ginx);
    let (first, rest) = bytes.split_at(bytes.len() - Container::read(&bytes, Kind::FhewGateKey).unwrap().1.len());
    let too_large = edited(rest, Kind::FhewGateKey, |payload| *payload.last_mut().unwrap() = 0xff);
    let other_seed = edited(&bytes, Kind::FhewGateKey, |payload| payload[2] ^= 1);
    let more = [first.to_vec(), [rest, first].concat(), [first, &too_large].concat(), other_seed];
    for bytes in damaged(&bytes, Kind::FhewGateKey).into_iter().chain(more) {
        assert_eq!(GateKey::from_bytes(&bytes).unwrap_err().code(), Code::Corrupt);
    }
}

#[test]
#[ignore = "takes half a minute and 4 GB"]
fn large_gate_keys_round_trip() {
    round_trip(paper::STD128Q_OPT, Accumulator::ImprovedGinx);
    round_trip(Set::DEFAULT, Accumulator::Ap);
}
