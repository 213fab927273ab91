//! The tables of *Patching and Extending the WWL+ Circuit Bootstrapping Method to FFT Domains*, at its parameters.
//!
//! Each figure is followed by the paper's own, and is defined as in the paper. An error is log2 of the mean, over the
//! samples, of each sample's largest error, in multiples of 2^−64. A time is that of one input. A key's size counts a
//! seed in place of its masks.

use cpu_time::ProcessTime;
use fheather_core::Result;
use fheather_core::toolbox::below_128_bits::{AES_I, AES_II, AES_III, WOPBS_2_2, WOPBS_3_3, WOPBS_4_4};
use fheather_core::toolbox::{
    AesKey, CircuitBootstrapper, CircuitSet, Decomposition, GgswConversion, GlweConversion, Key, KeySwitch, Lwe, Route,
    Shape,
};

use super::table::{Table, mebibytes, milliseconds};
use crate::figure::Figure;
use crate::rig::{Rig, check, time};

/// The number of samples. The tables' errors are mostly those of one normal variable, and n samples give its mean
/// magnitude to within 1.1 / √n bits.
const SAMPLES: usize = 128;

/// For table 5, where a sample takes up to six rotations.
const FEW_SAMPLES: usize = 40;

/// How many inputs are evaluated as one batch, sharing each read of a large key, while errors are sampled.
const BATCH: usize = 8;

impl Table {
    fn error(&mut self, column: &str, samples: &[f64], papers: f64) {
        self.add(column, (samples.iter().sum::<f64>() / samples.len() as f64).log2(), papers, "bits");
    }

    fn key(&mut self, bytes: usize, papers: f64) {
        self.add("key", mebibytes(bytes), papers, "MiB");
    }
}

fn largest(errors: impl IntoIterator<Item = i64>) -> f64 {
    errors.into_iter().map(i64::unsigned_abs).max().unwrap_or_default() as f64
}

/// The largest error in the phases of a polynomial that should be `constant`.
fn off_constant(mut phases: Vec<u64>, constant: u64) -> f64 {
    phases[0] = phases[0].wrapping_sub(constant);
    largest(phases.into_iter().map(|phase| phase as i64))
}

/// One row of table 2, where the paper has a time, an error and a key size. Gives our time and the paper's.
fn conversion_row(
    table: &mut Table,
    key: &Key,
    switch: Option<&KeySwitch>,
    conversion: &GlweConversion,
    [papers_time, papers_error, papers_key]: [f64; 3],
) -> Result<[f64; 2]> {
    let convert = |inputs: &[Lwe]| match switch {
        Some(switch) => conversion.convert(&switch.switch(inputs)?),
        None => conversion.convert(inputs),
    };
    let mut errors = Vec::new();
    for _ in 0..SAMPLES / BATCH {
        for output in convert(&(0..BATCH as u64).map(|value| key.encrypt(value << 60)).collect::<Vec<_>>())? {
            errors.push(off_constant(key.phases(&output)?, ((errors.len() % BATCH) as u64) << 60));
        }
    }
    let input = [key.encrypt(0)];
    let ours = milliseconds(|| convert(&input))?;
    table.add("time", ours, papers_time, "ms");
    table.error("error", &errors, papers_error);
    table.key(conversion.key_bytes(), papers_key);
    Ok([ours, papers_time])
}

/// A parameter set of table 2, with the paper's figures.
struct ConversionSet {
    name: &'static str,
    shape: Shape,
    small: Shape,
    key_switch: Decomposition,
    packing: Decomposition,
    /// Missing where the key is too large to hold.
    direct: Option<[f64; 3]>,
    switched: [f64; 3],
    traces: [(Decomposition, [f64; 3]); 2],
}

/// Tables 1 and 2. Deviations and key switches are those of the `tfhe` crate 0.5.3.
fn conversion_sets() -> Result<[ConversionSet; 3]> {
    let digits = Decomposition::new;
    Ok([
        ConversionSet {
            name: "2_2",
            shape: Shape::glwe(2048, 1, -51.5949)?,
            small: Shape::lwe(742, -17.1099)?,
            key_switch: digits(3, 5)?,
            packing: digits(24, 1)?,
            direct: Some([6.252, 42.97, 32.0]),
            switched: [5.883, 52.66, 11.59],
            traces: [(digits(12, 3)?, [0.472, 42.26, 0.52]), (digits(13, 3)?.split_at(42)?, [0.788, 39.69, 0.52])],
        },
        ConversionSet {
            name: "3_3",
            shape: Shape::glwe(8192, 1, -62.0)?,
            small: Shape::lwe(864, -20.3313)?,
            key_switch: digits(3, 6)?,
            packing: digits(30, 1)?,
            direct: Some([92.3, 38.79, 512.0]),
            switched: [32.39, 52.39, 54.0],
            traces: [
                (digits(12, 4)?.split_at(43)?, [4.55, 32.36, 3.25]),
                (digits(10, 5)?.split_at(41)?, [4.791, 30.38, 4.063]),
            ],
        },
        ConversionSet {
            name: "4_4",
            shape: Shape::glwe(32768, 1, -62.0)?,
            small: Shape::lwe(996, -23.8168)?,
            key_switch: digits(3, 7)?,
            packing: digits(32, 1)?,
            direct: None,
            switched: [153.2, 50.01, 249.0],
            traces: [
                (digits(15, 3)?.split_16(), [37.8, 38.29, 11.25]),
                (digits(13, 4)?.split_16(), [40.91, 35.29, 15.0]),
            ],
        },
    ])
}

/// LWE-to-GLWE conversion. The gains are those of the first trace over each baseline.
pub fn table_2(_: &Rig) -> Result<Vec<Figure>> {
    let mut table = Table::default();
    for set in conversion_sets()? {
        let (key, small) = (Key::generate(set.shape)?, Key::generate(set.small)?);
        let mut traces = Vec::new();
        for (name, (decomposition, papers)) in ["tr1", "tr2"].into_iter().zip(set.traces) {
            table.row = format!("{}-{name}", set.name);
            traces.push(conversion_row(
                &mut table,
                &key,
                None,
                &GlweConversion::by_trace(&key, decomposition)?,
                papers,
            )?);
        }
        for (name, switched, papers) in [("pk", false, set.direct), ("kspk", true, Some(set.switched))] {
            let Some(papers) = papers else { continue };
            table.row = format!("{}-{name}", set.name);
            let switch = switched.then(|| KeySwitch::by_rows(&key, &small, set.key_switch)).transpose()?;
            let packing = GlweConversion::by_packing(if switched { &small } else { &key }, &key, set.packing)?;
            let times = conversion_row(&mut table, &key, switch.as_ref(), &packing, papers)?;
            table.add("gain", times[0] / traces[0][0], times[1] / traces[0][1], "times");
        }
    }
    Ok(table.figures)
}

/// Lev-to-GGSW conversion. As in the authors' measurement, an error is that of the first level and the first row.
pub fn table_4(_: &Rig) -> Result<Vec<Figure>> {
    let mut table = Table::default();
    for (name, set, base_log, [classic, glev, patched]) in
        [("2_2", WOPBS_2_2, 5, [36.96, 34.24, 36.5]), ("3_3", WOPBS_3_3, 6, [31.06, 25.14, 30.37])]
    {
        let key = Key::generate(set.shape)?;
        // Only one level is measured.
        let set = CircuitSet { selector: Decomposition::new(base_log, 1)?, ..set };
        let phase = |sample: usize| (sample as u64 % 2) << (64 - base_log);

        let conversion = match set.high_precision {
            Some((wide, up, down)) => GlweConversion::by_dimension_switching(&key, wide, up, set.automorphisms, down)?,
            None => GlweConversion::by_trace(&key, set.automorphisms)?,
        };
        let error = |sample| {
            let output = &conversion.convert(&[key.encrypt(phase(sample))])?[0];
            Ok(off_constant(key.phases(output)?, phase(sample)))
        };
        table.row = format!("{name}-new");
        table.error("glev", &(0..SAMPLES).map(error).collect::<Result<Vec<_>>>()?, glev);

        for (label, route, papers) in [("new", Route::Patched, patched), ("old", Route::Classic, classic)] {
            let conversion = GgswConversion::new(&key, &set, route)?;
            let error = |sample| {
                let ggsw = conversion.convert(&[key.encrypt(phase(sample))])?;
                Ok(largest(ggsw.errors(&key, sample % 2 == 1)?.remove(0)))
            };
            table.row = format!("{name}-{label}");
            table.error("ggsw", &(0..SAMPLES).map(error).collect::<Result<Vec<_>>>()?, papers);
        }
    }
    Ok(table.figures)
}

/// One row of table 5, where the paper has three times, two errors and a key size. Gives our time and the paper's.
fn bootstrap_row(table: &mut Table, set: &CircuitSet, route: Route, papers: [f64; 6]) -> Result<[f64; 2]> {
    let key = Key::generate(set.shape)?;
    let bootstrapper = CircuitBootstrapper::new(&key, set, route)?;
    let bit = [key.encrypt(1 << 63)];
    let mut total = 0.0;
    let mut step = |column, ours, papers| {
        total += ours;
        table.add(column, ours, papers, "ms");
    };
    if route == Route::Patched {
        step("fresh", milliseconds(|| bootstrapper.refresh(&bit))?, papers[0]);
    }
    let (timing, levels) = time(|| bootstrapper.levels(&bit))?;
    step("step1", 1e3 * timing.processor, papers[1]);
    step("step2", milliseconds(|| bootstrapper.conversion().convert(&levels[0]))?, papers[2]);
    let totals = [total, papers[..3].iter().sum()];
    table.add("total", totals[0], totals[1], "ms");

    let bits: Vec<_> = (0..FEW_SAMPLES as u64).map(|sample| key.encrypt(sample << 63)).collect();
    let mut rows = Vec::new();
    let mut products = Vec::new();
    for (sample, ggsw) in bootstrapper.bootstrap(&bits)?.iter().enumerate() {
        rows.push(largest(ggsw.errors(&key, sample % 2 == 1)?.into_iter().flatten()));
        products.push(off_constant(key.phases(&ggsw.multiply(&key.encrypt_polynomial(&[])?)?)?, 0));
    }
    table.error("ggsw", &rows, papers[3]);
    table.error("prod", &products, papers[4]);
    // The paper leaves out the LWE key switch, which both routes share.
    table.key(bootstrapper.key_bytes() - bootstrapper.key_switch().key_bytes(), papers[5]);
    Ok(totals)
}

/// The circuit bootstrap by both routes.
pub fn table_5(_: &Rig) -> Result<Vec<Figure>> {
    let mut table = Table::default();
    for (name, set, classic, patched) in [
        ("2_2", WOPBS_2_2, [0.0, 66.9, 64.34, 42.06, 53.38, 176.06], [14.27, 22.41, 3.56, 41.99, 53.35, 73.48]),
        ("3_3", WOPBS_3_3, [0.0, 147.01, 144.31, 36.3, 50.13, 365.13], [15.59, 43.28, 11.04, 36.25, 50.12, 138.77]),
        ("4_4", WOPBS_4_4, [0.0, 310.62, 314.38, 36.66, 46.29, 375.13], [16.99, 47.46, 22.16, 36.66, 46.29, 151.27]),
    ] {
        table.row = format!("{name}-old");
        let old = bootstrap_row(&mut table, &set, Route::Classic, classic)?;
        table.row = format!("{name}-new");
        let new = bootstrap_row(&mut table, &set, Route::Patched, patched)?;
        table.add("gain", old[0] / new[0], old[1] / new[1], "times");
    }
    Ok(table.figures)
}

/// All ten rounds of AES-128, on the example of FIPS 197, appendix C.1.
pub fn table_6(_: &Rig) -> Result<Vec<Figure>> {
    const ANSWER: u128 = 0x69c4_e0d8_6a7b_0430_d8cd_b780_70b4_c55a;
    const BOOTSTRAPS: f64 = 1280.0;
    let mut table = Table::default();
    for (name, set, [switching, total, size, failure]) in [
        ("set1", AES_I, [0.03, 34.348, 49.5, -497.32]),
        ("set2", AES_II, [0.029, 26.301, 36.92, -242.63]),
        ("set3", AES_III, [0.029, 27.573, 30.8, -75.6]),
    ] {
        let key = Key::generate(set.shape)?;
        let bootstrapper = CircuitBootstrapper::new(&key, &set, Route::Patched)?;
        let aes = AesKey::new(&key, &std::array::from_fn::<u8, 16, _>(|at| at as u8))?;
        let start = ProcessTime::now();
        let bits = aes.encrypt_block(&bootstrapper, std::array::from_fn(|at| 0x11 * at as u8))?;
        let seconds = start.elapsed().as_secs_f64();
        for (at, bit) in bits.iter().enumerate() {
            check(
                key.phase(bit)?.wrapping_add(1 << 62) >> 63 == u64::from(ANSWER.to_be_bytes()[at / 8] >> (at % 8) & 1),
            )?;
        }
        table.row = name.to_owned();
        table.add("total", seconds, total, "s");
        // The total includes ten key switches of the whole state, which are also timed separately here.
        table.add("switch", 10.0 * milliseconds(|| bootstrapper.key_switch().switch(&bits))?, 1e3 * switching, "ms");
        table.key(bootstrapper.key_bytes(), size);
        // MixColumns adds up to seven bits of the S-box's output.
        let one = bootstrapper.failure_log2(7.0 * bootstrapper.lookup_variance(8));
        table.add("failure", one + BOOTSTRAPS.log2(), failure, "log2");
    }
    Ok(table.figures)
}
