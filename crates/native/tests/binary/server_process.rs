//! A running `fheather serve`, and a client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde_json::Value;
use ureq::AsSendBody;
use ureq::http::{HeaderMap, Request};

use crate::sandbox::{KEYS, Sandbox};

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
        assert!(words.iter().all(|word| problem["detail"].as_str().unwrap().contains(word)), "{problem}");
        problem
    }
}

pub struct Server {
    process: Child,
    log: BufReader<ChildStderr>,
    pub address: String,
}

impl Server {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command("serve --listen 127.0.0.1:0 --data data --threads 2");
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut ready = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut ready).unwrap();
        let address = ready.trim().strip_prefix("listening on http://").unwrap().to_owned();
        Self { log: BufReader::new(process.stderr.take().unwrap()), process, address }
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl AsSendBody) -> Reply {
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(300))).build().new_agent();
        let (head, mut body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
        Reply { status: head.status.as_u16(), headers: head.headers, body: body.read_to_vec().unwrap() }
    }

    /// Starts a request that states `length` and sends `body`, and leaves the connection to the caller.
    pub fn begin(&self, request: &str, length: usize, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(
            stream,
            "{request} HTTP/1.1\r\nHost: localhost\r\n{}: {}\r\nContent-Length: {length}\r\n\r\n",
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

    pub fn wait_for_log(&mut self, words: &str) {
        assert!((&mut self.log).lines().any(|line| line.unwrap().contains(words)), "the log ended without {words:?}");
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

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The status of the response to a request from [`Server::begin`].
pub fn status(mut stream: TcpStream) -> u16 {
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}
