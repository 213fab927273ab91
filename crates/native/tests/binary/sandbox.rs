//! A scratch folder with keys and a program, in which the binary is run.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

use fheather_core::{Part, SecretKey};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::arrangement::Shared;
use crate::services::S3_SERVER;

pub const BINARY: &str = env!("CARGO_BIN_EXE_fheather");
pub const LOAN: &str = include_str!("../../src/commands/loan.json");
pub const VALUES: &str = "{\n  \"income\": 52000,\n  \"debt\": 9000\n}\n";

pub struct Keys {
    pub id: String,
    pub secret: Vec<u8>,
    pub public: Vec<u8>,
    pub compute: Vec<u8>,
    pub lwr: Vec<u8>,
    pub packing: Vec<u8>,
    pub compact: Vec<u8>,
}

pub static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let key = SecretKey::generate().unwrap();
    let part = |part| key.server_key(&[part]).unwrap().collect::<Vec<_>>().concat();
    Keys {
        id: key.key_id().to_string(),
        secret: key.to_bytes().to_vec(),
        public: key.public_key().unwrap().to_bytes(),
        compute: part(Part::Compute),
        lwr: part(Part::Lwr),
        packing: part(Part::Packing),
        compact: part(Part::Compact),
    }
});

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// A program from the loan's inputs whose one output takes `steps` multiplications, each after the last.
pub fn long_program(steps: usize) -> String {
    let mut nodes = vec![json!({ "op": "input", "type": "u32", "field": 0, "index": 0 })];
    nodes.extend((0..steps).map(|last| json!({ "op": "mul", "type": "u32", "args": [last, 0] })));
    let mut program: Value = serde_json::from_str(LOAN).unwrap();
    program["nodes"] = nodes.into();
    program["outputs"] = json!([{ "name": "power", "type": "u32", "nodes": [steps] }]);
    program.to_string()
}

/// A container as a later release would write it: the format version follows the four bytes of magic.
pub fn later_version(container: &[u8]) -> Vec<u8> {
    let mut bytes = container.to_vec();
    bytes[4] = 3;
    bytes
}

pub fn changed(container: &[u8]) -> Vec<u8> {
    let mut bytes = container.to_vec();
    bytes[container.len() - 18] ^= 1;
    bytes
}

pub struct Sandbox {
    folder: TempDir,
    pub shared: Option<Shared>,
}

impl Sandbox {
    /// Holds `secret.key`, `loan.json` and `values.json`.
    pub fn new() -> Self {
        let sandbox = Self { folder: TempDir::new().unwrap(), shared: None };
        sandbox.write("secret.key", &KEYS.secret);
        sandbox.write("loan.json", LOAN);
        sandbox.write("values.json", VALUES);
        sandbox
    }

    /// Holds `server.key` and `public.key` too.
    pub fn with_server_key() -> Self {
        let sandbox = Self::new();
        sandbox.write("server.key", [&KEYS.compute[..], &KEYS.lwr, &KEYS.packing].concat());
        sandbox.write("public.key", &KEYS.public);
        sandbox
    }

    /// Adds `other.key`, and gives its id.
    pub fn other_key(&self) -> String {
        let key = SecretKey::generate().unwrap();
        self.write("other.key", &*key.to_bytes());
        key.key_id().to_string()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(line.split_whitespace()).current_dir(self.folder.path());
        for (name, _) in env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        if self.shared.is_some() {
            command.envs(S3_SERVER.variables()).env("NO_PROXY", "127.0.0.1");
        }
        command
    }

    /// Runs a command that must succeed, in silence on standard error, and gives what it printed.
    pub fn run(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        assert!(status.success() && stderr.is_empty(), "{line}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(line)).unwrap()
    }

    /// Runs a command that must be refused with `code` and a message with all of `words`, and must leave no file.
    pub fn refuses(&self, line: &str, code: &str, words: &[&str]) {
        self.refuses_command(self.command(line), code, words);
    }

    pub fn refuses_command(&self, mut command: Command, code: &str, words: &[&str]) {
        let before = self.list(".");
        let line = format!("{command:?}");
        let Output { status, stdout, stderr } = command.output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert_eq!(status.code(), Some(1), "{line}: {message}");
        assert!(message.starts_with(&format!("error[{code}]: ")), "{line}: {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{line}: {message} lacks one of {words:?}");
        assert!(stdout.is_empty(), "{line}");
        assert_eq!(self.list("."), before, "{line}");
    }

    /// Encrypts `values.json` into `upload`.
    pub fn upload(&self) -> Vec<u8> {
        self.run("encrypt --key secret.key --program loan.json values.json -o upload");
        self.read("upload")
    }

    pub fn decrypt(&self, bytes: &[u8]) -> Value {
        self.write("to-decrypt", bytes);
        self.json("decrypt --key secret.key to-decrypt")
    }
}
