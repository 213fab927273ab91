//! Keys and uploads as files: round trips, sizes, and every kind of bad file.

use proptest::prelude::*;

use crate::container::{Frame, Header, Writer};
use crate::testing::{field, secret, secret_key, seeded};
use crate::types::Scalar;
use crate::{Ciphertext, Code, Kind, Mode, Part, SecretKey, ServerKey, Value, inspect, limits};

fn upload(mode: Mode) -> Vec<u8> {
    secret_key().encrypt(&[Value::parse(field("x", "u32"), &["7"]).unwrap()], mode).unwrap()
}

fn values() -> impl Strategy<Value = Vec<Value>> {
    let shape = (0..Scalar::ALL.len(), proptest::option::of(1..40usize), proptest::collection::vec(any::<u8>(), 1280));
    proptest::collection::vec(shape, 1..4).prop_map(|shapes| {
        let value = |(at, (scalar, length, bytes)): (usize, (usize, _, Vec<u8>))| {
            let ty = crate::Type::new(Scalar::ALL[scalar], length).unwrap();
            let bytes: Vec<u8> = bytes[..ty.byte_len()].iter().map(|b| if ty.is_bool() { b & 1 } else { *b }).collect();
            Value::from_bytes(field(&format!("é{at}"), &ty.to_string()), &bytes).unwrap()
        };
        shapes.into_iter().enumerate().map(value).collect()
    })
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn uploads_decrypt_to_their_values(values in values()) {
        for mode in [Mode::Lwr, Mode::Seeded, Mode::Public, Mode::Aes] {
            let upload = secret_key().encrypt(&values, mode).unwrap();
            prop_assert_eq!(&secret_key().decrypt(&upload).unwrap(), &values);
            prop_assert_eq!(inspect(&upload).unwrap().mode, Some(mode));
        }
    }

    #[test]
    fn a_sound_frame_around_any_header_never_panics(
        kind in 0..13u8, variant in 0..6u8, with_field: bool, payload in proptest::collection::vec(any::<u8>(), 0..70),
    ) {
        let fields = if with_field { vec![field("x", "u32")] } else { Vec::new() };
        let mut writer = Writer::new(&Header { kind: Kind::Upload, variant, key_id: secret_key().key_id(), fields }, payload.len()).unwrap();
        writer.payload()[5] = kind;
        writer.payload().extend(&payload);
        let bytes = writer.finish();
        // The payloads of FHEW and of a committee are their own crates' to check.
        let is_foreign = (7..=11).contains(&kind) && !with_field;
        prop_assert_eq!(inspect(&bytes).is_ok(), is_foreign || Ciphertext::from_bytes(bytes.clone()).is_ok());
        prop_assert!(SecretKey::from_bytes(&bytes).is_err() && ServerKey::from_bytes(&bytes).is_err());
    }
}

#[test]
fn sizes_are_as_documented() {
    let value = [Value::from_bytes(field("data", "u8[1000]"), &[0; 1000]).unwrap()];
    assert_eq!(secret_key().encrypt(&value, Mode::Lwr).unwrap().len(), 1000 + 84 + "data".len());
    assert_eq!(secret_key().encrypt(&value, Mode::Seeded).unwrap().len(), 8000 + 84 + "data".len());
    assert_eq!(secret_key().encrypt(&value, Mode::Public).unwrap().len(), 8000 + 2 * 5632 + 52 + "data".len());
    let sizes = [
        22_593_614, 11_403_342, 270_414, 38_580_302, 16_982_094, 18_874_446, 857_166, 962_638, 25_165_902, 17_104_974,
        44_040_270, 12_366,
    ];
    assert_eq!(Part::ALL.iter().map(|part| part.byte_len()).collect::<Vec<_>>(), sizes);
    let key = crate::testing::server_key();
    let memory = |parts| key.only(parts).memory_bytes();
    assert!(memory(&[Part::Compute, Part::Lwr, Part::Packing]) <= 125_000_000 && memory(&[Part::Pairs]) <= 46_000_000);
}

#[test]
fn nothing_is_encrypted_twice_under_one_mask() {
    for mode in [Mode::Lwr, Mode::Seeded, Mode::Public, Mode::Aes] {
        assert_ne!(upload(mode), upload(mode));
    }
    let key = secret_key();
    let mask_seeds = |_| {
        let starts = key.server_key(Part::ALL).unwrap().filter(|chunk| chunk.starts_with(b"\x89FHE"));
        starts.map(|chunk| chunk[30..62].to_vec()).collect::<Vec<_>>()
    };
    let seeds: std::collections::HashSet<_> = (0..2).flat_map(mask_seeds).collect();
    // The public key is the same each time, with its noise, and so is no second encryption.
    assert_eq!(seeds.len(), 2 * Part::ALL.len() - 1);
}

#[test]
fn a_secret_key_survives_its_file_and_stays_out_of_debug_output() {
    let key = SecretKey::generate().unwrap();
    assert_eq!(SecretKey::from_bytes(&key.to_bytes()).unwrap().key_id(), key.key_id());
    assert_ne!(SecretKey::generate().unwrap().key_id(), key.key_id());
    assert_eq!(format!("{key:?}"), format!("SecretKey {{ id: {}, .. }}", key.key_id()));
    assert_eq!(key.key_id().to_string().parse(), Ok(key.key_id()));
}

#[test]
fn a_public_key_survives_its_file_and_encrypts_for_its_owner_only() {
    let file = secret_key().public_key().unwrap().to_bytes();
    assert_eq!(inspect(&file).unwrap().kind, Kind::PublicKey);
    let value = [Value::parse(field("bid", "i64"), &["-5"]).unwrap()];
    let upload = crate::PublicKey::from_bytes(&file).unwrap().encrypt(&value).unwrap();
    assert_eq!(secret_key().decrypt(&upload).unwrap(), value);
    assert_eq!(SecretKey::from_seed(secret(9)).decrypt(&upload).unwrap_err().code(), Code::WrongKey);
    assert_eq!(crate::PublicKey::from_bytes(&upload).unwrap_err().code(), Code::Corrupt);
}

#[test]
fn every_cut_and_every_changed_bit_is_refused() {
    for file in [upload(Mode::Lwr), upload(Mode::Seeded), secret_key().to_bytes().to_vec()] {
        for len in 0..file.len() {
            assert_eq!(inspect(&file[..len]).unwrap_err().code(), Code::Corrupt);
        }
        for bit in 0..8 * file.len() {
            let mut changed = file.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            let code = inspect(&changed).unwrap_err().code();
            assert!([Code::Corrupt, Code::TooLarge, Code::UnsupportedVersion].contains(&code));
        }
        assert_eq!(inspect(&[&file[..], &[0]].concat()).unwrap_err().code(), Code::Corrupt);
    }
}

#[test]
fn a_length_field_is_not_believed() {
    let mut claim = upload(Mode::Lwr)[..40].to_vec();
    claim[29..33].fill(0xff);
    assert_eq!(inspect(&claim).unwrap_err().code(), Code::TooLarge);
    assert_eq!(inspect(&vec![0; limits::MAX_FILE_BYTES + 1]).unwrap_err().code(), Code::TooLarge);

    let Frame { mut header, payload, .. } = Frame::read(Vec::leak(upload(Mode::Lwr)), &[Kind::Upload]).unwrap();
    header.fields = vec![field("x", "u32[1000000]")];
    let mut writer = Writer::new(&header, payload.len()).unwrap();
    writer.payload().extend(payload);
    assert_eq!(secret_key().decrypt(&writer.finish()).unwrap_err().code(), Code::Corrupt);
}

#[test]
fn the_wrong_key_kind_or_version_is_named() {
    let other = SecretKey::from_seed(secret(9));
    let error = other.decrypt(&upload(Mode::Lwr)).unwrap_err();
    assert_eq!(error.code(), Code::WrongKey);
    assert!([&other, &secret_key()].iter().all(|key| error.to_string().contains(&key.key_id().to_string())));

    let error = other.decrypt(&other.to_bytes()).unwrap_err();
    assert!(error.to_string().starts_with("expected an upload or a result, found a secret key"), "{error}");

    let mut later = upload(Mode::Lwr);
    later[4] = 3;
    let error = inspect(&later).unwrap_err();
    assert_eq!(error.code(), Code::UnsupportedVersion);
    assert!(error.to_string().starts_with("expected format version 1 or 2, found version 3"));

    later[4] = 2;
    let (covered, checksum) = later.split_last_chunk_mut::<16>().unwrap();
    checksum.copy_from_slice(&blake3::hash(covered).as_bytes()[..16]);
    assert!(inspect(&later).unwrap_err().to_string().contains("its version does not fit its fields"));
}

#[test]
fn server_keys_join_only_under_one_key_and_only_whole() {
    let part = |key: &SecretKey| key.server_key(&[Part::Lwr, Part::Lwr]).unwrap().flatten().collect::<Vec<u8>>();
    let (own, foreign) = (part(&secret_key()), part(&SecretKey::from_seed(secret(9))));
    assert_eq!((own.len(), inspect(&own).unwrap().parts), (Part::Lwr.byte_len(), vec![Part::Lwr]));
    let refusal = |bytes: &[u8]| ServerKey::from_bytes(bytes).unwrap_err().code();
    assert_eq!(refusal(&own[..own.len() - 1]), Code::Corrupt);
    assert_eq!(refusal(&own.repeat(2)), Code::Corrupt);
    assert_eq!(refusal(&[&own[..], &foreign].concat()), Code::WrongKey);
    let mut key = ServerKey::empty(secret_key().key_id());
    assert_eq!(key.merge(ServerKey::from_bytes(&foreign).unwrap()).unwrap_err().code(), Code::WrongKey);
}
