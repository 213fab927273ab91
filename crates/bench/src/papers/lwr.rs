//! The tables of *Homomorphic Evaluation of LWR-based PRFs and Application to Transciphering*, at its parameters.
//!
//! The paper's figures, from its server, follow ours. Times are processor time, and a key has a seed for its masks.

use fheather_core::toolbox::below_128_bits::{PRF_1_1, PRF_2_2, PRF_2_2_256, PRF_2_2_512, PRF_2_2_1024};
use fheather_core::toolbox::{Decomposition, Key, KeySwitch, Lwe, Prf, PrfEvaluator, PrfKind, PrfSet};
use fheather_core::{Part, Result};

use super::table::mebibytes;
use crate::figure::Figure;
use crate::rig::{check, time};

const INPUT: &[u8] = b"fheather bench";

/// How many slots are evaluated as one batch, sharing each read of the key.
const BATCH: u32 = 8;

/// A column's name and set, and the paper's latency, throughput and key size.
type Column = (&'static str, PrfSet, [f64; 3]);

/// Table 1, and then `cipher`: the figures of the `transcipher` benchmark.
pub fn table_1(cipher: Vec<Figure>) -> Result<Vec<Figure>> {
    table(&[("1_1", PRF_1_1, [2.803, 1070.0, 6.4]), ("2_2", PRF_2_2, [6.033, 829.0, 13.9])], cipher)
}

/// Table 2, and then `cipher`.
pub fn table_2(cipher: Vec<Figure>) -> Result<Vec<Figure>> {
    let columns = [
        ("256", PRF_2_2_256, [14.267, 350.0, 17.2]),
        ("512", PRF_2_2_512, [5.205, 961.0, 8.9]),
        ("1024", PRF_2_2_1024, [5.156, 970.0, 10.7]),
    ];
    table(&columns, cipher)
}

fn table(columns: &[Column], cipher: Vec<Figure>) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for column in columns {
        figures.extend(measure(column)?);
    }
    let rate = cipher.into_iter().filter(|figure| figure.name == "processor");
    figures.extend(rate.map(|figure| Figure { name: "six-bit-batch", ..figure }));
    figures.push(Figure { name: "six-bit-key", value: mebibytes(Part::Lwr.byte_len()), unit: "MiB" });
    Ok(figures)
}

fn measure((name, set, [papers_time, papers_rate, papers_key]): &Column) -> Result<Vec<Figure>> {
    let prf = Prf::new(set, PrfKind::Floor)?;
    let secret = Key::generate(set.secret)?;
    let key = Key::generate(set.shape)?;
    let evaluator = PrfEvaluator::new(&prf, &secret, &key)?;
    let timed = |key: &Key, work: &dyn Fn() -> Result<Vec<Lwe>>| {
        let (timing, outputs) = time(work)?;
        for (slot, output) in (0..).zip(&outputs) {
            let value = key.phase(output)?.wrapping_add(1 << (63 - set.bits)) >> (64 - set.bits);
            check(value == u64::from(prf.value(&secret, INPUT, slot)?))?;
        }
        Ok(timing.processor)
    };
    let alone = timed(&key, &|| evaluator.evaluate(INPUT, 0..1))?;
    let batch = timed(&key, &|| evaluator.evaluate(INPUT, 0..BATCH))?;
    let mut rows = vec![
        ("time", 1e3 * alone, "ms"),
        ("time-paper", *papers_time, "ms"),
        ("rate", f64::from(set.bits) / alone, "bits/s"),
        ("rate-paper", *papers_rate, "bits/s"),
        ("batch", f64::from(BATCH * set.bits) / batch, "bits/s"),
        ("key", mebibytes(evaluator.key_bytes()), "MiB"),
        ("key-paper", *papers_key, "MiB"),
    ];
    // Table 2's sets rotate under a key of their own, and then switch to that of the set they stand in for.
    if set.bits == PRF_2_2.bits && set.shape != PRF_2_2.shape {
        let usual = Key::generate(PRF_2_2.shape)?;
        let output = evaluator.evaluate(INPUT, 0..1)?;
        let switch = KeySwitch::by_glwe(&key, &usual, Decomposition::new(23, 1)?)?;
        rows.push(("switch", 1e3 * timed(&usual, &|| switch.switch(&output))?, "ms"));
    }
    // The name is leaked, since a figure's name must last as long as the process.
    Ok(rows
        .into_iter()
        .map(|(row, value, unit)| Figure { name: format!("{name}-{row}").leak(), value, unit })
        .collect())
}
