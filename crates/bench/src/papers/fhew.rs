//! The timings of *Bootstrapping in FHEW-like Cryptosystems*, at its parameters. A gate includes its key switch.

use fheather_core::Result;
use fheather_fhew::paper::{STD128, STD128_AP, STD128_APOPT, STD128_OPT};
use fheather_fhew::{Accumulator, Distribution, Gate, SecretKey, Set};
use fheather_io::arguments::all_threads;

use super::table::{Table, mebibytes, milliseconds};
use crate::figure::Figure;
use crate::rig::{Rig, check};

/// The milliseconds of a gate and of its key switch. Each gate has new inputs, and so reads other parts of the keys.
fn measure(set: Set, accumulator: Accumulator) -> Result<[f64; 2]> {
    const SWITCHES: u32 = 8;
    let secret = SecretKey::generate(set)?;
    let key = secret.gate_key(accumulator, all_threads(), |_, _| {})?;
    let mut count = 0u32;
    let gate = milliseconds(|| {
        count += 1;
        let [a, b] = [count & 1 == 1, count & 2 == 2];
        check(secret.decrypt(&key.gate(Gate::Nand, &secret.encrypt(a)?, &secret.encrypt(b)?)?)? != (a && b))
    })?;
    let switch = |_| Ok(key.time_key_switch(&secret.encrypt(true)?)?.as_secs_f64());
    Ok([gate, 1e3 * (0..SWITCHES).map(switch).sum::<Result<f64>>()? / f64::from(SWITCHES)])
}

pub fn gate(accumulator: Accumulator) -> Result<Vec<Figure>> {
    Ok(vec![Figure { name: "processor", value: measure(STD128, accumulator)?[0], unit: "ms" }])
}

pub fn table_4(_: &Rig) -> Result<Vec<Figure>> {
    let columns = [("ap", Accumulator::Ap), ("ginx", Accumulator::Ginx), ("improved", Accumulator::ImprovedGinx)];
    let mut table = Table::default();
    for (set, gates, switch) in [
        (STD128, &[126.0, 131.0, 75.0][..], 0.46),
        (STD128_OPT, &[125.0, 129.0, 74.0], 0.49),
        (STD128_AP, &[101.0], 0.45),
        (STD128_APOPT, &[100.0], 0.48),
    ] {
        table.row = set.name().to_owned();
        for ((column, accumulator), papers) in columns.into_iter().zip(gates) {
            let ours = measure(set, accumulator)?;
            table.add(column, ours[0], *papers, "ms");
            if accumulator == Accumulator::Ap {
                table.add("switch", ours[1], switch, "ms");
            }
        }
    }
    Ok(table.figures)
}

/// Figures 7 and 8, at STD128. AP costs the same for every secret, so it is measured once.
pub fn secrets(_: &Rig) -> Result<Vec<Figure>> {
    let mut table = Table::default();
    for (name, secret, accumulator) in [
        ("ap", Distribution::Gaussian, Accumulator::Ap),
        ("ginx-binary", Distribution::Binary, Accumulator::Ginx),
        ("ginx-ternary", Distribution::Ternary, Accumulator::Ginx),
        ("improved-ternary", Distribution::Ternary, Accumulator::ImprovedGinx),
        ("ginx-gaussian", Distribution::Gaussian, Accumulator::Ginx),
    ] {
        let set = STD128.with_secret(secret);
        table.row = name.to_owned();
        table.put("time", measure(set, accumulator)?[0], "ms");
        table.put("keys", mebibytes(set.key_bytes(accumulator) as usize), "MiB");
    }
    Ok(table.figures)
}
