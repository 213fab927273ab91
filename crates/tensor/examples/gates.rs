//! The first S-box of DES and a vote of 63, each in one bootstrap on the paper's rings.
//!
//! `cargo run --release -p fheather-tensor-research --example gates`

use std::num::NonZeroUsize;

use fheather_tensor_research::{Gate, Parameters, Result, SecretKey};
use indicatif::{ProgressBar, ProgressFinish};

/// S1 of FIPS 46-3, a row a word with column 0 first. An input's outer bits pick the row, and its inner four the column.
const S1: [u64; 4] = [0xe4d1_2fb8_3a6c_5907, 0x0f74_e2d1_a6cb_9538, 0x41e8_d62b_fc97_3a50, 0xfc82_4917_5b3e_a06d];

fn s_box(input: u8) -> u8 {
    (S1[usize::from(input >> 4 & 2 | input & 1)] >> (60 - 4 * (input >> 1 & 15)) & 15) as u8
}

fn bar() -> impl Fn(usize, usize) + Sync {
    let bar = ProgressBar::new(1).with_finish(ProgressFinish::AndClear);
    move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }
}

/// The S-box at 011011, and whether 32 votes in 63 are a majority and 31 are.
fn evaluate(parameters: Parameters) -> Result<[u8; 3]> {
    let threads = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let secret = SecretKey::generate(parameters)?;
    let key = secret.gate_key(threads, bar())?;
    let run = |gate: &Gate, bits: Vec<bool>| {
        let inputs = bits.into_iter().map(|bit| secret.encrypt(bit)).collect::<Result<Vec<_>>>()?;
        let outputs = key.evaluate(gate, &inputs, threads, bar())?;
        outputs.iter().try_rfold(0, |value, bit| Ok(value << 1 | u8::from(secret.decrypt(bit)?)))
    };
    let substitution = Gate::six_bit(4, |x, bit| s_box(x) >> bit & 1 == 1)?;
    let majority = Gate::threshold(63, 32)?;
    let vote = |ayes: usize| run(&majority, (0..63).map(|voter| voter < ayes).collect());
    Ok([run(&substitution, (0..6).map(|bit| 0b011011 >> bit & 1 == 1).collect())?, vote(32)?, vote(31)?])
}

fn main() -> Result<()> {
    println!("A research scheme, with about 82 bits of security. Do not protect data with it.");
    let [entry, carried, lost] = evaluate(Parameters::PAPER_82_BITS)?;
    println!("S1(011011) = {entry:04b}\nmajority of 63, with 32 ayes: {carried}; with 31: {lost}");
    Ok(())
}

#[test]
fn the_s_box_gives_the_standards_example_and_the_vote_turns_at_32() {
    assert_eq!(evaluate(Parameters::new(131, 137, 24).unwrap()).unwrap(), [0b0101, 1, 0]);
    assert!(S1.iter().all(|row| (0..16).map(|column| 1u32 << (row >> (4 * column) & 15)).sum::<u32>() == 0xffff));
}
