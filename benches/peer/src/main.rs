//! Times the `tfhe` crate at its default parameters, on one thread.
//!
//! Each line on standard input names what to time, and starts a round. The answer is a line with the mean processor
//! time of one call, in milliseconds. `T` is one key switch and bootstrap, and `multi-bit-2` to `multi-bit-4` are the
//! same by groups of so many key bits. The rest use the high-level API.

use std::cell::LazyCell;

use rustix::time::{ClockId, clock_gettime};
use tfhe::core_crypto::prelude::ThreadCount;
use tfhe::prelude::*;
use tfhe::shortint::atomic_pattern::AtomicPatternServerKey;
use tfhe::shortint::parameters::{MultiBitPBSParameters, PARAM_MESSAGE_2_CARRY_2, v1_8};
use tfhe::shortint::server_key::ShortintBootstrappingKey;
use tfhe::{
    ClientKey, CompressedServerKey, ConfigBuilder, FheBool, FheUint8, FheUint16, FheUint32, FheUint64, shortint,
};

/// The allocator of the `fheather` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The crate's own sets for groups of 2, 3 and 4 key bits, at the digits and the failure probability of its default.
const MULTI_BIT: [MultiBitPBSParameters; 3] = [
    v1_8::V1_8_PARAM_MULTI_BIT_GROUP_2_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
    v1_8::V1_8_PARAM_MULTI_BIT_GROUP_3_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
    v1_8::V1_8_PARAM_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
];

/// The least processor time that a round averages over, the same as in `fheather bench`.
const ROUND_SECONDS: f64 = 1.0;

fn processor_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Repeats `work` for one round, checks its last outcome, and gives the seconds of one call.
fn round<T>(mut work: impl FnMut() -> T, is_right: impl FnOnce(T) -> bool) -> f64 {
    let (start, mut calls) = (processor_seconds(), 0.0);
    loop {
        let outcome = work();
        calls += 1.0;
        let seconds = processor_seconds() - start;
        if seconds >= ROUND_SECONDS {
            assert!(is_right(outcome), "the decrypted answer differs from the plain one");
            return seconds / calls;
        }
    }
}

fn bootstrap((client, server): &(shortint::ClientKey, shortint::ServerKey)) -> f64 {
    let increment = server.generate_lookup_table(|digit| (digit + 1) % 4);
    let digit = client.encrypt(2);
    round(|| server.apply_lookup_table(&digit, &increment), |next| client.decrypt(&next) == 3)
}

/// The multi-bit bootstrap always starts threads that combine each group's key. It gets the least that it accepts,
/// which is one, and the processor time counts that thread's work too.
fn multi_bit_keys(parameters: MultiBitPBSParameters) -> (shortint::ClientKey, shortint::ServerKey) {
    let (client, mut server) = shortint::gen_keys(parameters);
    let AtomicPatternServerKey::Standard(key) = &mut server.atomic_pattern else { unreachable!("the set is standard") };
    if let ShortintBootstrappingKey::MultiBit { thread_count, .. } = &mut key.bootstrapping_key {
        *thread_count = ThreadCount(1);
    }
    (client, server)
}

fn sample(index: u64) -> u64 {
    (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The crate's `dot_product` takes encrypted booleans only, so this is a scalar product for each term, in the
/// narrowest type that holds it, and then `sum`.
fn dot(values: &[FheUint8], weights: &[u8]) -> FheUint32 {
    let product = |(value, &weight): (&FheUint8, &u8)| FheUint16::cast_from(value.clone()) * u16::from(weight);
    values.iter().zip(weights).map(product).map(FheUint32::cast_from).sum()
}

/// The same, written for the crate's blocks of two bits. A shift by whole blocks is free, so the weights' even bits
/// make one sum and their odd bits another, and carries are resolved twice instead of once for each term.
fn dot_by_hand(values: &[FheUint8], weights: &[u8]) -> FheUint32 {
    let terms = |parity: u8| {
        values.iter().zip(weights).flat_map(move |(value, weight)| {
            let shifts = [0u8, 2, 4, 6].into_iter().filter(move |shift| (weight >> (shift + parity)) & 1 == 1);
            shifts.map(|shift| FheUint32::cast_from(value.clone()) << shift)
        })
    };
    let odd: FheUint32 = terms(1).sum();
    terms(0).chain([odd.clone(), odd]).sum()
}

fn integers(name: &str, key: &ClientKey) -> f64 {
    let (a, b) = (sample(0) as u32, sample(1) as u32 >> 13);
    let (x, y) = (FheUint32::encrypt(a, key), FheUint32::encrypt(b, key));
    let is = |expected: u32| move |answer: FheUint32| FheDecrypt::<u32>::decrypt(&answer, key) == expected;
    let says = |expected: bool| move |answer: FheBool| answer.decrypt(key) == expected;
    match name {
        "u32-add" => round(|| &x + &y, is(a.wrapping_add(b))),
        "u32-mul" => round(|| &x * &y, is(a.wrapping_mul(b))),
        "u32-div" => round(|| &x / &y, is(a / b)),
        "u32-shl" => {
            // Below the width, since the crate does not take a larger amount modulo the width.
            let amount = FheUint32::encrypt(b % 32, key);
            round(|| &x << &amount, is(a << (b % 32)))
        }
        "u32-lt" => round(|| x.lt(&y), says(a < b)),
        "u32-eq" => round(|| x.eq(&y), says(a == b)),
        "u32-select" => {
            let condition = FheBool::encrypt(true, key);
            round(|| condition.select(&x, &y), is(a))
        }
        "u64-add" => {
            let [x, y] = [0, 1].map(|index| FheUint64::encrypt(sample(index), key));
            round(|| &x + &y, |sum| FheDecrypt::<u64>::decrypt(&sum, key) == sample(0).wrapping_add(sample(1)))
        }
        "random-u64" => {
            let draw = || FheUint64::generate_oblivious_pseudo_random(tfhe::Seed(1));
            round(draw, |value| FheDecrypt::<u64>::decrypt(&value, key) != 0)
        }
        "prepare" => {
            let compressed = CompressedServerKey::new(key);
            round(
                || compressed.decompress(),
                |prepared| {
                    tfhe::set_server_key(prepared);
                    is(a.wrapping_add(b))(&x + &y)
                },
            )
        }
        "sum" => {
            let plain = (0..64).map(|index| sample(index) as u32);
            let terms: Vec<_> = plain.clone().map(|term| FheUint32::encrypt(term, key)).collect();
            round(|| terms.iter().sum(), is(plain.fold(0, u32::wrapping_add)))
        }
        "dot" | "dot-by-hand" => {
            // The cost depends on the weights, which are those of `fheather bench`.
            let weights: Vec<u8> = (0..30).map(|index| (index * 167 + 13) as u8).collect();
            let plain = (0..30).map(|index| sample(index) as u8);
            let values: Vec<_> = plain.clone().map(|value| FheUint8::encrypt(value, key)).collect();
            let expected = plain.zip(&weights).map(|(value, &weight)| u32::from(value) * u32::from(weight)).sum();
            let way = if name == "dot" { dot } else { dot_by_hand };
            round(|| way(&values, &weights), is(expected))
        }
        _ => panic!("nothing to time is called {name:?}"),
    }
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("no pool exists yet");
    let digit_keys = LazyCell::new(|| shortint::gen_keys(PARAM_MESSAGE_2_CARRY_2));
    let integer_key = LazyCell::new(|| {
        let (client, server) = tfhe::generate_keys(ConfigBuilder::default());
        tfhe::set_server_key(server);
        client
    });
    let grouped_keys = MULTI_BIT.map(|parameters| LazyCell::new(move || multi_bit_keys(parameters)));
    for name in std::io::stdin().lines().map_while(Result::ok) {
        let seconds = match name.as_str() {
            "T" => bootstrap(&digit_keys),
            "multi-bit-2" => bootstrap(&grouped_keys[0]),
            "multi-bit-3" => bootstrap(&grouped_keys[1]),
            "multi-bit-4" => bootstrap(&grouped_keys[2]),
            _ => integers(&name, &integer_key),
        };
        println!("{}", 1e3 * seconds);
    }
}
