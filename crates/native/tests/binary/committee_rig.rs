//! Members of a committee, as processes on loopback.

use std::net::TcpListener;
use std::ops::Range;
use std::process::{Child, Output, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use fheather_committee::{Member, Tap};
use fheather_core::Code;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::services::eventually;

pub const DEGREE: usize = 2048;

/// The smallest key with which a result can be made.
pub const SMALL: &str = "--parts packing";

/// A port below those that the system hands out, so that no other test takes it between two runs.
pub fn free_address() -> String {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let next = || 20_000 + (std::process::id() % 25) as u16 * 300 + TAKEN.fetch_add(1, Ordering::Relaxed);
    std::iter::repeat_with(|| format!("127.0.0.1:{}", next()))
        .find(|address| TcpListener::bind(address).is_ok())
        .unwrap()
}

/// The `bool` puts the later fields' digits across the result's coefficients.
pub fn values() -> Value {
    json!({ "flag": true, "small": 201, "large": "18446744073709551557" })
}

pub fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

/// Member number i has the folder `mi`.
pub struct Committee {
    pub sandbox: Sandbox,
    pub lines: Vec<String>,
}

impl Committee {
    /// Members with no key, all of whom are in `members.txt`.
    pub fn new(count: usize) -> Self {
        let mut committee = Self { sandbox: Sandbox::new(), lines: Vec::new() };
        committee.recruit(count);
        committee.list("members.txt", 0..count);
        committee
    }

    /// With a small key, and `values()` in the file `result`.
    pub fn small(count: usize, corrupt: usize) -> Self {
        let committee = Self::new(count);
        committee.agree(0..count, &format!("keygen --members members.txt --corrupt {corrupt} {SMALL}"));
        committee.make_result();
        committee
    }

    pub fn recruit(&mut self, count: usize) {
        for at in self.lines.len()..self.lines.len() + count {
            self.lines.push(self.sandbox.run(&format!("committee init --dir m{at} --listen {}", free_address())));
        }
    }

    pub fn list(&self, file: &str, members: Range<usize>) {
        self.sandbox.write(file, self.lines[members].concat());
    }

    pub fn address(&self, member: usize) -> &str {
        self.lines[member].split(' ').next().unwrap()
    }

    pub fn make_result(&self) {
        let fields = [("flag", "bool"), ("small", "u8"), ("large", "u64")];
        let each = |make: fn(usize, &str, &str) -> Value| {
            (0..3).map(|at| make(at, fields[at].0, fields[at].1)).collect::<Vec<_>>()
        };
        let program = json!({
            "format": "fheather-program", "version": 1,
            "inputs": each(|_, name, ty| json!({ "name": name, "type": ty })),
            "nodes": each(|at, _, ty| json!({ "op": "input", "type": ty, "field": at, "index": 0 })),
            "outputs": each(|at, name, ty| json!({ "name": name, "type": ty, "nodes": [at] })),
        });
        self.sandbox.write("copy.json", program.to_string());
        self.sandbox.write("copied.json", values().to_string());
        self.sandbox.run("encrypt --key m0/public.key --program copy.json copied.json -o upload");
        self.sandbox.run("run --key m0/server.key --program copy.json upload -o result");
    }

    pub fn start(&self, member: usize, line: &str) -> Child {
        let mut command = self.sandbox.command(&format!("committee {line} --dir m{member}"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn together(&self, lines: impl IntoIterator<Item = (usize, impl AsRef<str>)>) -> Vec<Output> {
        let children: Vec<Child> = lines.into_iter().map(|(member, line)| self.start(member, line.as_ref())).collect();
        children.into_iter().map(|child| child.wait_with_output().unwrap()).collect()
    }

    /// Runs a command that must succeed at all the members, in silence on standard error, and print the same.
    pub fn agree(&self, members: impl IntoIterator<Item = usize>, line: &str) -> String {
        let outputs = self.together(members.into_iter().map(|member| (member, line)));
        let errors: String = outputs.iter().map(|output| text(&output.stderr)).collect();
        assert!(errors.is_empty() && outputs.iter().all(|output| output.status.success()), "{line}: {errors}");
        assert!(outputs.iter().all(|output| output.stdout == outputs[0].stdout), "{line}");
        text(&outputs[0].stdout).to_owned()
    }

    pub fn decrypt(&self, members: impl IntoIterator<Item = usize>, arguments: &str) -> Value {
        serde_json::from_str(&self.agree(members, &format!("decrypt {arguments}"))).unwrap()
    }

    /// A member that runs in this process, where its messages can be seen and changed.
    pub fn tapped(&self, member: usize, tap: Tap) -> Member {
        // A child that another test is starting holds this process's sockets until it runs its program.
        let mut opened = None;
        eventually("the member's port is free", || {
            match Member::open(&self.sandbox.path(&format!("m{member}")), Duration::from_secs(30)) {
                Err(error) if error.code() == Code::Unreachable => {}
                outcome => opened = Some(outcome.unwrap()),
            }
            opened.is_some()
        });
        let mut member = opened.unwrap();
        member.tap = Some(tap);
        member
    }

    pub fn record(&self, member: usize) -> Option<Value> {
        let bytes = std::fs::read(self.sandbox.path(&format!("m{member}/committee.json"))).ok()?;
        Some(serde_json::from_slice(&bytes).unwrap())
    }

    /// A member's pieces of the key, read as `docs/formats.md` says, each with the set of seats that lack it.
    pub fn pieces(&self, member: usize) -> Vec<(u16, Vec<u64>)> {
        let (record, file) = (self.record(member).unwrap(), self.sandbox.read(&format!("m{member}/share.key")));
        let seats = record["members"].as_array().unwrap();
        let seat = seats.iter().position(|seat| seat["address"] == self.address(member)).unwrap();
        let sets = (0..1u16 << seats.len()).filter(|set| record["corrupt"] == set.count_ones() && set >> seat & 1 == 0);
        let words = file[30 + 32..file.len() - 16].as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        sets.zip(words.collect::<Vec<_>>().chunks(DEGREE).map(<[u64]>::to_vec)).collect()
    }
}

/// The sum of the distinct pieces, and whether it is a binary key.
pub fn join(pieces: impl IntoIterator<Item = (u16, Vec<u64>)>) -> (Vec<u64>, bool) {
    let distinct: std::collections::BTreeMap<_, _> = pieces.into_iter().collect();
    let sum: Vec<u64> =
        (0..DEGREE).map(|at| distinct.values().fold(0, |sum: u64, piece| sum.wrapping_add(piece[at]))).collect();
    let is_key = sum.iter().all(|word| *word <= 1);
    (sum, is_key)
}
