//! `fheather circuit`: runs a Boolean circuit under encryption, with a key that lasts for the one run.

mod bristol;
mod fhew;
mod schedule;
mod tfhe;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use fheather_core::{Code, Error, Result};
use fheather_fhew::Accumulator;
use fheather_io::arguments::all_threads;
use fheather_io::files::{self, blame};
use fheather_io::{terminal, text};

use self::schedule::{Schedule, Scheme};

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemeName {
    /// The core's default set, in batches; most XOR gates are free
    Tfhe,
    /// FHEW with the AP accumulator
    FhewAp,
    /// FHEW with the GINX accumulator
    FhewGinx,
}

/// The arguments of `circuit`.
#[derive(clap::Args)]
pub struct Circuit {
    /// What the bits are encrypted under
    #[arg(long, value_enum, default_value = "tfhe")]
    scheme: SchemeName,
    /// A circuit in Bristol Fashion
    #[arg(value_name = "BRISTOL.txt")]
    file: PathBuf,
    /// One number for each input; its lowest bit goes on the input's first wire
    #[arg(value_name = "HEX")]
    inputs: Vec<String>,
    /// How many threads compute
    #[arg(long, value_name = "N", default_value_t = all_threads())]
    threads: NonZeroUsize,
}

impl Circuit {
    /// Prints each output in hexadecimal. All is checked before any key is made.
    pub fn execute(self) -> Result<()> {
        let bytes = files::read(&self.file, bristol::MAX_FILE_BYTES)?;
        let (widths, bits) = self.evaluate(&bytes).map_err(blame(self.file.display()))?;
        let mut bits = &bits[..];
        widths.into_iter().try_for_each(|width| terminal::print(hex(bits.split_off(..width).unwrap_or_default())))
    }

    fn evaluate(&self, bytes: &[u8]) -> Result<(Vec<usize>, Vec<bool>)> {
        let (circuit, line) = bristol::Circuit::read(&text::decode(bytes, Code::InvalidProgram, "a circuit")?)?;
        let inputs = input_bits(&self.inputs, &circuit.inputs).map_err(blame(format!("line {line}")))?;
        let fhew = |kind| self.run(fhew::schedule(&circuit, &inputs)?, || fhew::Fhew::generate(kind, self.threads));
        let bits = match self.scheme {
            SchemeName::Tfhe => self.run(tfhe::schedule(&circuit, &inputs)?, tfhe::Tfhe::generate),
            SchemeName::FhewAp => fhew(Accumulator::Ap),
            SchemeName::FhewGinx => fhew(Accumulator::ImprovedGinx),
        };
        Ok((circuit.outputs.iter().map(Vec::len).collect(), bits?))
    }

    fn run<S: Scheme>(&self, schedule: Schedule<S>, generate: impl FnOnce() -> Result<S>) -> Result<Vec<bool>> {
        let scheme = generate()?;
        let bar = terminal::progress("evaluating", schedule.bootstraps());
        schedule.run(&scheme, self.threads, |done| bar.set_position(done as u64))
    }
}

/// The bits of all inputs, each lowest first. Leading zeros may be left out.
fn input_bits(texts: &[String], widths: &[usize]) -> Result<Vec<bool>> {
    let refuse = |message: String| Err(Error::new(Code::InvalidValue, message));
    if texts.len() != widths.len() {
        return refuse(format!(
            "the circuit takes {} inputs, not {}; give one number for each",
            widths.len(),
            texts.len()
        ));
    }
    let mut all = Vec::new();
    for (place, (text, width)) in (1..).zip(texts.iter().zip(widths)) {
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        let digits: Option<Vec<u32>> = digits.chars().rev().map(|digit| digit.to_digit(16)).collect();
        let Some(digits) = digits.filter(|digits| !digits.is_empty()) else {
            return refuse(format!("input {place} is not a number; give hexadecimal digits"));
        };
        let mut bits: Vec<bool> =
            digits.iter().flat_map(|digit| (0..4).map(move |bit| digit >> bit & 1 == 1)).collect();
        let used = bits.iter().rposition(|bit| *bit).map_or(0, |top| top + 1);
        if used > *width {
            return refuse(format!(
                "input {place} has {used} bits, and the circuit takes {width}; give a smaller number"
            ));
        }
        bits.resize(*width, false);
        all.extend(bits);
    }
    Ok(all)
}

fn hex(bits: &[bool]) -> String {
    let digit = |four: &[bool]| four.iter().rfold(0, |digit, bit| digit << 1 | u32::from(*bit));
    bits.chunks(4).rev().filter_map(|four| char::from_digit(digit(four), 16)).collect()
}
