//! What benchmarks share: one key, a clock, and evaluations whose answers are checked.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use fheather_core::{Ciphertext, Code, Error, Evaluation, Mode, Part, PublicKey, Result, SecretKey, ServerKey, Setup};

use crate::job::Job;

/// A round is one measurement: it repeats the work until it has taken this much processor time, and reports the mean.
const ROUND: Duration = Duration::from_secs(1);

/// The parts that most programs need.
const USUAL_PARTS: &[Part] = &[Part::Compute, Part::Lwr, Part::Packing];

/// The mean cost of one repeat, in seconds.
pub struct Timing {
    /// Processor time, summed over threads, which other load on the machine disturbs least.
    pub processor: f64,
    /// Time on the wall, which shows what more threads gain.
    pub elapsed: f64,
}

/// Repeats `work` for one round, and gives its last outcome.
pub fn time<T>(mut work: impl FnMut() -> Result<T>) -> Result<(Timing, T)> {
    let processor = ProcessTime::now();
    let wall = Instant::now();
    let mut repeats = 0.0;
    loop {
        let outcome = work()?;
        repeats += 1.0;
        if processor.elapsed() >= ROUND {
            let mean = |total: Duration| total.as_secs_f64() / repeats;
            return Ok((Timing { processor: mean(processor.elapsed()), elapsed: mean(wall.elapsed()) }, outcome));
        }
    }
}

/// Fails unless a decrypted answer `is_right`.
pub fn check(is_right: bool) -> Result<()> {
    if is_right {
        return Ok(());
    }
    Err(Error::new(Code::Internal, "a benchmark's answer differs from the plain one; please report this"))
}

/// The fixture of a benchmark: a client's secret key, and the server key that is prepared from it.
pub struct Rig {
    secret: SecretKey,
    prepared: RefCell<ServerKey>,
    /// Whether the server key includes the optional parts, which make evaluation faster.
    pub has_options: bool,
    /// How many threads compute.
    pub threads: NonZeroUsize,
}

impl Rig {
    /// A rig with a new secret key.
    pub fn new(threads: NonZeroUsize, has_options: bool) -> Result<Self> {
        let secret = SecretKey::generate()?;
        Ok(Self { prepared: RefCell::new(ServerKey::empty(secret.key_id())), secret, has_options, threads })
    }

    /// Makes the bytes of a server key with the compute, lwr and packing parts.
    pub fn make_server_key(&self) -> Result<Vec<u8>> {
        self.make_parts(USUAL_PARTS)
    }

    /// Makes the bytes of a server key with the given parts.
    pub fn make_parts(&self, parts: &[Part]) -> Result<Vec<u8>> {
        let stream = self.secret.server_key(parts)?;
        let mut bytes = Vec::with_capacity(stream.byte_len());
        stream.for_each(|chunk| bytes.extend(chunk));
        Ok(bytes)
    }

    /// The prepared key, with at least the given parts. Each is made on first use.
    pub fn server_key(&self, parts: &[Part]) -> Result<ServerKey> {
        let mut key = self.prepared.borrow_mut();
        for part in parts.iter().filter(|part| self.has_options || !part.is_optional()) {
            if !key.parts().contains(part) {
                key.merge(ServerKey::from_bytes(&self.make_parts(&[*part])?)?)?;
            }
        }
        Ok(key.clone())
    }

    /// The prepared key, with all that a job can use.
    pub fn key_for(&self, job: &Job) -> Result<ServerKey> {
        let cost = job.program.cost(job.mode)?;
        self.server_key(&[cost.parts, cost.optional_parts].concat())
    }

    /// Makes the public key.
    pub fn public_key(&self) -> Result<PublicKey> {
        self.secret.public_key()
    }

    /// Encrypts a job's inputs.
    pub fn upload(&self, job: &Job) -> Result<Vec<u8>> {
        match job.mode {
            Mode::Public => self.public_key()?.encrypt(&job.inputs),
            mode => self.secret.encrypt(&job.inputs, mode),
        }
    }

    fn lower(&self, job: &Job, upload: &[u8]) -> Result<Evaluation> {
        Evaluation::new(&job.program, vec![Ciphertext::from_bytes(upload.to_vec())?], self.threads)
    }

    /// The blind rotations of one evaluation, which depend on the number of threads.
    pub fn rotations(&self, job: &Job) -> Result<usize> {
        Ok(self.lower(job, &self.upload(job)?)?.cost().rotations)
    }

    /// Does all that a server does for a request, from the upload's bytes to the result's.
    pub fn evaluate(&self, job: &Job, upload: &[u8], key: &ServerKey) -> Result<Vec<u8>> {
        self.lower(job, upload)?.run(key, |_, _| ControlFlow::Continue(()))
    }

    /// Fails unless `encrypted` holds the job's answer.
    pub fn check(&self, job: &Job, encrypted: &[u8]) -> Result<()> {
        check(self.secret.decrypt(encrypted)?[0].as_bytes() == job.expected)
    }

    /// Fails unless every part of `key` computes correctly.
    pub fn check_key(&self, key: &ServerKey) -> Result<()> {
        let job = Job { mode: Mode::Lwr, ..Job::additions(32, 1)? };
        self.check(&job, &self.evaluate(&job, &self.upload(&job)?, key)?)
    }

    /// Times a job that only draws random values. Its answer is unknown, so `is_possible` checks its bytes.
    pub fn time_draws(&self, job: &Job, is_possible: impl Fn(&[u8]) -> bool) -> Result<Timing> {
        let key = &self.key_for(job)?;
        let (timing, result) = time(|| {
            let mut setup = Setup::default();
            (setup.key_id, setup.threads) = (Some(key.key_id()), self.threads);
            Evaluation::with(&job.program, setup)?.run(key, |_, _| ControlFlow::Continue(()))
        })?;
        if is_possible(self.secret.decrypt(&result)?[0].as_bytes()) {
            return Ok(timing);
        }
        Err(Error::new(Code::Internal, "a benchmark drew an impossible value; please report this"))
    }

    /// Times a job's evaluation for one round, and checks the answer.
    pub fn time_job(&self, job: &Job) -> Result<Timing> {
        let upload = self.upload(job)?;
        let key = &self.key_for(job)?;
        let (timing, result) = time(|| self.evaluate(job, &upload, key))?;
        self.check(job, &result)?;
        Ok(timing)
    }
}
