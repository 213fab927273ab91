//! `fheather demo`: the client's steps and the server's, side by side in one process.

use std::time::Instant;

use fheather_core::{Ciphertext, Code, Error, Evaluation, Mode, Program, Result, SecretKey, ServerKey};
use fheather_io::arguments::all_threads;
use fheather_io::terminal;

use super::run::evaluate;
use crate::values;

const INCOME: u32 = 52_000;
const DEBT: u32 = 9_000;

/// Decides a loan on encrypted figures, and prints each step's size and time.
pub fn demo() -> Result<()> {
    let program = Program::from_json(include_bytes!("loan.json"))?;
    let inputs = values::parse(&format!(r#"{{ "income": {INCOME}, "debt": {DEBT} }}"#), program.inputs())?;
    let backend = fheather_core::backend()?;
    let threads = all_threads();
    terminal::print(format!("approved = debt * 3 < income, with income = {INCOME} and debt = {DEBT}"))?;
    terminal::print(format!("back end: {backend}, threads: {threads}\n"))?;

    let mut clock = Instant::now();
    let mut report = |side: &str, step: &str, outcome: String| {
        let milliseconds = std::mem::replace(&mut clock, Instant::now()).elapsed().as_secs_f64() * 1e3;
        terminal::print(format!("{side}  {step:<18}{milliseconds:>8.1} ms  {outcome}"))
    };

    let secret = SecretKey::generate()?;
    let key_bytes = secret.server_key(&program.cost(Mode::Lwr)?.compact_parts)?.collect::<Vec<_>>().concat();
    report("client", "makes keys", format!("server key of {:.1} MB, sent once", key_bytes.len() as f64 / 1e6))?;

    let upload = secret.encrypt(&inputs, Mode::Lwr)?;
    let plaintext: usize = inputs.iter().map(|value| value.as_bytes().len()).sum();
    report("client", "encrypts", format!("upload of {} bytes, for {plaintext} of plaintext", upload.len()))?;

    let key = ServerKey::from_bytes(&key_bytes)?;
    let evaluation = Evaluation::new(&program, vec![Ciphertext::from_bytes(upload)?], threads)?;
    let rotations = evaluation.cost().rotations;
    let result = evaluate(evaluation, &key)?;
    let expanded = format!("key expanded to {:.0} MB", key.memory_bytes() as f64 / 1e6);
    report(
        "server",
        "evaluates",
        format!("{expanded}, {rotations} blind rotations, result of {} bytes", result.len()),
    )?;

    let approved = secret.decrypt(&result)?[0].as_bytes() == [1];
    report("client", "decrypts", format!("approved = {approved}"))?;
    if approved != (DEBT * 3 < INCOME) {
        return Err(Error::new(Code::Internal, "the decrypted answer differs from the plain one; please report this"));
    }
    Ok(())
}
