//! The gate of *Large FHE Gates from Tensored Homomorphic Accumulator* on its rings, beside `lookup`.

use cpu_time::ProcessTime;
use fheather_core::Result;
use fheather_io::terminal;
use fheather_tensor_research::{Gate, Parameters, SecretKey};

use super::table::milliseconds;
use crate::figure::Figure;
use crate::job::Job;
use crate::memory::peak_during;
use crate::rig::{Rig, check};

/// A function of six bits with no structure that either side could use: powers of two modulo 67.
fn function(x: u8) -> u8 {
    (0..=x).fold(1u32, |power, _| power * 2 % 67) as u8 % 64
}

pub fn gate(rig: &Rig) -> Result<Vec<Figure>> {
    const INPUT: u8 = 45;
    let parameters = Parameters::PAPER_82_BITS;
    let (peak, [keygen, gate]) = peak_during(|| {
        let secret = SecretKey::generate(parameters)?;
        let start = ProcessTime::now();
        let key = secret.gate_key(rig.threads, terminal::steps("making keys"))?;
        let keygen = start.elapsed();
        let gate = Gate::six_bit(6, |x, bit| function(x) >> bit & 1 == 1)?;
        let inputs = (0..6).map(|bit| secret.encrypt(INPUT >> bit & 1 == 1)).collect::<Result<Vec<_>>>()?;
        let gate = milliseconds(|| {
            let outputs = key.evaluate(&gate, &inputs, rig.threads, |_, _| {})?;
            (0..6).try_for_each(|bit| check(secret.decrypt(&outputs[bit])? == (function(INPUT) >> bit & 1 == 1)))
        })?;
        Ok([1e3 * keygen.as_secs_f64(), gate])
    })?;
    let lookup = rig.time_job(&Job::table(8, 8, vec![INPUT.into()], |x| function(x as u8 % 64).into())?)?.processor;
    Ok(vec![
        Figure { name: "security", value: 82.0, unit: "bits: a research scheme" },
        Figure { name: "processor", value: gate, unit: "ms" },
        Figure { name: "keygen", value: keygen, unit: "ms" },
        Figure { name: "peak", value: peak as f64, unit: "bytes" },
        Figure { name: "failure", value: parameters.failure_log2(), unit: "log2" },
        Figure { name: "lookup", value: 1e3 * lookup, unit: "ms, at 128 bits" },
    ])
}
