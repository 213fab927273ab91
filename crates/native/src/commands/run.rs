//! `fheather run`.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use fheather_core::limits::MAX_FILE_BYTES;
use fheather_core::{Ciphertext, Evaluation, Result, ServerKey, Setup};
use fheather_io::arguments::{all_threads, parse_seed};
use fheather_io::files::{self, blame};
use fheather_io::terminal;

use super::output::Output;

/// The arguments of `run`.
#[derive(clap::Args)]
pub struct Run {
    /// The server key
    #[arg(long, value_name = "server.key")]
    key: PathBuf,
    /// The program
    #[arg(long, value_name = "P.json")]
    program: PathBuf,
    /// Uploads or results that together hold each of the program's inputs once
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Where to write the encrypted result
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Fixes the random values, which are otherwise fresh: 64 hex digits
    #[arg(long, value_name = "HEX")]
    seed: Option<String>,
    /// How many threads compute
    #[arg(long, value_name = "N", default_value_t = all_threads())]
    threads: NonZeroUsize,
}

impl Run {
    /// Writes a result. The inputs are checked first, since the key takes longest to read.
    pub fn execute(self) -> Result<()> {
        let output = Output::check(&self.output, self.inputs.iter().chain([&self.key, &self.program]))?;
        let program = files::read_program(&self.program)?;
        let read =
            |path: &PathBuf| Ciphertext::from_bytes(files::read(path, MAX_FILE_BYTES)?).map_err(blame(path.display()));
        let mut setup = Setup::default();
        (setup.seed, setup.threads) = (self.seed.as_deref().map(parse_seed).transpose()?, self.threads);
        setup.inputs = self.inputs.iter().map(read).collect::<Result<_>>()?;
        let names = self.inputs.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let names = if names.is_empty() { "no file" } else { &names };
        let key_file = || files::read(&self.key, MAX_FILE_BYTES);
        if self.inputs.is_empty() {
            setup.key_id = Some(fheather_core::inspect(&key_file()?).map_err(blame(self.key.display()))?.key_id);
        }
        let evaluation =
            Evaluation::with(&program, setup).map_err(blame(format!("{} on {names}", self.program.display())))?;
        let wanted = [&evaluation.cost().parts[..], &evaluation.cost().optional_parts].concat();
        let key = ServerKey::from_parts(&key_file()?, &wanted).map_err(blame(self.key.display()))?;
        let result = evaluate(evaluation, &key).map_err(blame(format!("{} for {names}", self.key.display())))?;
        output.write(&result)
    }
}

/// Runs an evaluation under a progress bar.
pub fn evaluate(evaluation: Evaluation, key: &ServerKey) -> Result<Vec<u8>> {
    let bar = terminal::progress("evaluating", evaluation.cost().rotations);
    evaluation.run(key, |done, _| {
        bar.set_position(done as u64);
        ControlFlow::Continue(())
    })
}
