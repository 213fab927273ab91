//! A running `fheather serve` or `fheather worker`, and a client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::Value;
use ureq::AsSendBody;
use ureq::http::{HeaderMap, Request, StatusCode};

use crate::sandbox::{KEYS, Sandbox};
use crate::services::eventually;

pub const FORM: (&str, &str) = ("content-type", "multipart/form-data; boundary=a-boundary-that-no-entry-holds");

pub fn form(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let boundary = FORM.1.split_once('=').unwrap().1;
    let mut body = Vec::new();
    for (name, bytes) in entries {
        write!(body, "--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n").unwrap();
        body.extend([bytes, &b"\r\n"[..]].concat());
    }
    write!(body, "--{boundary}--\r\n").unwrap();
    body
}

pub fn job_path() -> String {
    static JOBS: AtomicU32 = AtomicU32::new(0);
    format!("/v1/jobs/{:032x}", JOBS.fetch_add(1, Ordering::Relaxed))
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Checks that this is a problem with `status`, `code`, and all of `words` in its detail.
    #[track_caller]
    pub fn is_problem(&self, status: u16, code: &str, words: &[&str]) -> Value {
        assert_eq!(self.status, status, "{}", String::from_utf8_lossy(&self.body));
        assert_eq!(self.headers["content-type"], "application/problem+json");
        let problem = self.json();
        assert!(problem["status"] == status && problem["code"] == code, "{problem}");
        let phrase = match status {
            413 => "Content Too Large",
            422 => "Unprocessable Content",
            _ => StatusCode::from_u16(status).unwrap().canonical_reason().unwrap(),
        };
        assert!(problem["type"] == "about:blank" && problem["title"] == phrase, "{problem}");
        assert!(words.iter().all(|word| problem["detail"].as_str().unwrap().contains(word)), "{problem}");
        problem
    }
}

pub struct Server {
    process: Child,
    log: Arc<Mutex<Vec<String>>>,
    logger: JoinHandle<()>,
    /// How many lines of the log have been waited past.
    lines_seen: usize,
    pub address: String,
    /// Goes with every request that has no `authorization` of its own.
    pub token: Option<String>,
}

impl Server {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, "")
    }

    /// `fheather serve` with further flags. It finds what earlier servers of the sandbox kept.
    pub fn with(sandbox: &Sandbox, flags: &str) -> Self {
        let defaults = [("--listen", "127.0.0.1:0"), ("--threads", "2")].into_iter();
        let defaults: String =
            defaults.filter(|(flag, _)| !flags.contains(flag)).map(|(f, v)| format!("{f} {v} ")).collect();
        Self::spawn(sandbox.command(&format!("serve {defaults} {} {flags}", sandbox.storage_flags())))
    }

    /// `fheather worker`, which answers only for its health and metrics.
    pub fn worker(sandbox: &Sandbox) -> Self {
        Self::spawn(sandbox.command(&format!("worker --listen 127.0.0.1:0 --threads 2 {}", sandbox.storage_flags())))
    }

    pub fn spawn(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let log = Arc::<Mutex<Vec<_>>>::default();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let copy = log.clone();
        let logger =
            thread::spawn(move || lines.map_while(Result::ok).for_each(|line| copy.lock().unwrap().push(line)));
        let mut printed = BufReader::new(process.stdout.take().unwrap()).lines().map_while(Result::ok);
        let address = printed.find_map(|line| line.strip_prefix("listening on http://").map(String::from));
        let server = Self { process, log, logger, lines_seen: 0, address: address.unwrap_or_default(), token: None };
        if server.address.is_empty() {
            eventually("the log ends", || server.logger.is_finished());
            panic!("the server did not start");
        }
        server
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl AsSendBody) -> Reply {
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let request = match self.token.as_ref().filter(|_| headers.iter().all(|(name, _)| *name != "authorization")) {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        };
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(300))).build().new_agent();
        let (head, mut body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
        Reply { status: head.status.as_u16(), headers: head.headers, body: body.with_config().read_to_vec().unwrap() }
    }

    /// Starts a request that states `length` and sends `body`, and leaves the connection to the caller.
    pub fn begin(&self, request: &str, length: usize, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let token = self.token.as_ref().map(|token| format!("Authorization: Bearer {token}\r\n")).unwrap_or_default();
        write!(
            stream,
            "{request} HTTP/1.1\r\nHost: localhost\r\n{token}{}: {}\r\nContent-Length: {length}\r\n\r\n",
            FORM.0, FORM.1
        )
        .unwrap();
        stream.write_all(body).unwrap();
        stream
    }

    pub fn parts(&self) -> Value {
        self.send("GET", &format!("/v1/keys/{}", KEYS.id), &[], ()).json()["parts"].take()
    }

    pub fn put(&self, part: &str, body: impl AsSendBody) -> Reply {
        self.send("PUT", &format!("/v1/keys/{}/parts/{part}", KEYS.id), &[], body)
    }

    pub fn put_keys(&self) {
        for (part, bytes) in [("compute", &KEYS.compute), ("lwr", &KEYS.lwr), ("packing", &KEYS.packing)] {
            assert_eq!(self.put(part, bytes).status, 204);
        }
    }

    /// Starts a job, and gives its path.
    pub fn order(&self, entries: &[(&str, &[u8])]) -> (String, Reply) {
        let path = job_path();
        let reply = self.send("PUT", &path, &[FORM], form(entries));
        (path, reply)
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], ())
    }

    /// Waits for a job's end, and gives its result or its problem.
    pub fn collect(&self, path: &str) -> Reply {
        let state = || self.get(&format!("{path}?wait=20000")).json()["state"].take();
        while matches!(state().as_str(), Some("queued" | "running")) {}
        self.get(&format!("{path}/result"))
    }

    pub fn post(&self, entries: &[(&str, &[u8])]) -> Reply {
        let (path, reply) = self.order(entries);
        if reply.status == 202 { self.collect(&path) } else { reply }
    }

    pub fn evaluate(&self, program: &str, input: &[u8]) -> Reply {
        self.post(&[("program", program.as_bytes()), ("input", input)])
    }

    /// The lines of the log so far.
    pub fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    /// Waits for a line with `words`, after the last that was waited for.
    #[track_caller]
    pub fn wait_for_log(&mut self, words: &str) {
        eventually(&format!("the log says {words:?}"), || {
            let has_ended = self.logger.is_finished();
            let found = self.log()[self.lines_seen..].iter().position(|line| line.contains(words));
            assert!(found.is_some() || !has_ended, "the log ended without {words:?}");
            found.map(|index| self.lines_seen += index + 1).is_some()
        });
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.process.id())).status().unwrap().success()
        );
    }

    pub fn wait(mut self) -> ExitStatus {
        self.process.wait().unwrap()
    }
}

/// Dropping a server is `kill -9`.
impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if thread::panicking() {
            let log = self.log();
            eprintln!("the end of the log of {}:\n{}", self.address, log[log.len().saturating_sub(30)..].join("\n"));
        }
    }
}

/// The status of the response to a request from [`Server::begin`].
pub fn status(mut stream: TcpStream) -> u16 {
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}
