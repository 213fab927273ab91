//! Crashes, a full disk, expiry, and many processes on one queue.
#![cfg(unix)]

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::arrangement::on_both;
use crate::sandbox::{BINARY, KEYS, LOAN, Sandbox, long_program};
use crate::server_process::Server;
use crate::services::eventually;

on_both!(
    what_was_acknowledged_survives_a_kill,
    a_job_that_always_fails_ends_as_failed,
    results_and_pieces_expire_and_stored_values_do_not,
);

/// Stores an upload, and gives the path that reads it.
fn store(server: &Server, name: &str, upload: &[u8]) -> String {
    let values = format!("/v1/keys/{}/values", KEYS.id);
    let reply = server.send("POST", &format!("{values}?name={name}"), &[], upload);
    assert_eq!(reply.status, 200);
    format!("{values}/{}?field=income", reply.json()["fields"]["income"]["id"].as_str().unwrap())
}

fn order(server: &Server, program: &str, upload: &[u8]) -> String {
    let (path, reply) = server.order(&[("program", program.as_bytes()), ("input", upload)]);
    assert_eq!(reply.status, 202);
    path
}

/// Orders a job of some seconds.
fn order_square(server: &Server, sandbox: &Sandbox) -> String {
    order(server, &long_program(1), &sandbox.upload())
}

#[track_caller]
fn check_square(server: &Server, sandbox: &Sandbox, job: &str) {
    assert_eq!(sandbox.decrypt(&server.collect(job).body), json!({ "power": 52_000u32.wrapping_pow(2) }));
}

#[track_caller]
fn check_loan(server: &Server, sandbox: &Sandbox, job: &str) {
    assert_eq!(sandbox.decrypt(&server.collect(job).body), json!({ "approved": true }));
}

/// How many jobs a process has given their result.
fn results(process: &Server) -> usize {
    let lines = process.log().into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap());
    lines.filter(|line| line["message"] == "evaluation ended" && line["done"] == true).count()
}

fn what_was_acknowledged_survives_a_kill(sandbox: Sandbox) {
    let mut server = Server::start(&sandbox);
    let upload = sandbox.upload();
    server.put_keys();
    let done = order(&server, LOAN, &upload);
    let result = server.collect(&done).body;
    server.wait_for_log("evaluating");
    let running = order_square(&server, &sandbox);
    server.wait_for_log("evaluating");
    let queued = order(&server, LOAN, &upload);
    let deleted = store(&server, "deleted", &upload);
    assert_eq!(server.send("DELETE", &deleted, &[], ()).status, 204);
    let value = store(&server, "kept", &upload);
    drop(server);

    let server = Server::start(&sandbox);
    assert_eq!(server.parts(), json!(["compute", "lwr", "packing"]));
    assert!(server.get(&value).body == upload && server.collect(&done).body == result);
    server.get(&deleted).is_problem(404, "not-found", &[]);
    check_square(&server, &sandbox, &running);
    check_loan(&server, &sandbox, &queued);
}

fn a_job_that_always_fails_ends_as_failed(sandbox: Sandbox) {
    let server = Server::with(&sandbox, "--grace 0");
    server.put_keys();
    let job = order(&server, &long_program(50), &sandbox.upload());
    server.signal("TERM");
    assert!(server.wait().success());
    sandbox.write_object(&sandbox.objects("jobs")[0], b"damaged".into());

    let server = Server::start(&sandbox);
    check_loan(&server, &sandbox, &order(&server, LOAN, &sandbox.upload()));
    server.collect(&job).is_problem(409, "internal", &[]);
    let status = server.get(&job).json();
    assert!(status["state"] == "failed" && status["error"]["detail"].as_str().unwrap().contains("5 times"), "{status}");
}

fn results_and_pieces_expire_and_stored_values_do_not(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let upload = sandbox.upload();
    server.put_keys();
    let value = store(&server, "kept", &upload);
    let job = order(&server, LOAN, &upload);
    check_loan(&server, &sandbox, &job);
    let piece = format!("/v1/keys/{}/parts/lwr?upload={:032}&offset=0", sandbox.other_key(), 1);
    let other = fheather_core::SecretKey::from_bytes(&sandbox.read("other.key")).unwrap();
    let part = other.server_key(&[fheather_core::Part::Lwr]).unwrap().collect::<Vec<_>>().concat();
    assert_eq!(server.send("PUT", &piece, &[], &part[..1 << 20]).status, 202);
    assert!(!sandbox.objects("pieces").is_empty() && !sandbox.objects("jobs").is_empty());
    drop(server);

    let server = Server::with(&sandbox, "--expiry 1");
    eventually("all has expired", || sandbox.objects("pieces").is_empty() && sandbox.objects("jobs").is_empty());
    server.get(&job).is_problem(404, "not-found", &[]);
    assert!(server.get(&value).body == upload);
    drop(server);
    let server = Server::start(&sandbox);
    check_loan(&server, &sandbox, &order(&server, LOAN, &upload));
}

#[test]
fn a_full_disk_loses_nothing_and_the_server_recovers() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("disk")).unwrap();
    // The file system lives in a private namespace, until this shell's input closes.
    let mut holder = Command::new("unshare");
    holder.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        "mount -t tmpfs -o size=64m disk disk && echo && read -r _",
    ]);
    let holder = holder.current_dir(sandbox.path(".")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let is_mounted =
        |holder: &mut std::process::Child| BufReader::new(holder.stdout.take().unwrap()).lines().next().is_some();
    let Some(mut holder) = holder.ok().and_then(|mut holder| is_mounted(&mut holder).then_some(holder)) else {
        return eprintln!("skipped: this system does not let a user mount a file system in a private namespace");
    };
    let start = || {
        let mut command = Command::new("nsenter");
        command.args(["--target", &holder.id().to_string(), "--user", "--mount", "--preserve-credentials", "--wd"]);
        command.args([BINARY, "serve", "--listen", "127.0.0.1:0", "--threads", "2", "--data", "disk/data"]);
        Server::spawn(command)
    };
    let filler = format!("/proc/{}/cwd/disk/filler", holder.id());
    let fill = || {
        let outcome =
            io::copy(&mut io::repeat(1), &mut File::options().create(true).append(true).open(&filler).unwrap());
        assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::StorageFull);
    };

    let mut server = start();
    let upload = sandbox.upload();
    server.put_keys();
    let value = store(&server, "before", &upload);
    let job = order_square(&server, &sandbox);
    fill();
    let refused = server.send("POST", &format!("/v1/keys/{}/values?name=during", KEYS.id), &[], &upload);
    refused.is_problem(503, "busy", &["full"]);
    assert!(refused.headers.contains_key("retry-after"));
    server.order(&[("program", LOAN.as_bytes()), ("input", &upload)]).1.is_problem(503, "busy", &["full"]);
    server.wait_for_log("the storage failed");
    assert!(server.get(&value).body == upload);

    fs::remove_file(&filler).unwrap();
    check_square(&server, &sandbox, &job);
    let later = store(&server, "after", &upload);
    fill();
    drop(server);
    fs::remove_file(&filler).unwrap();
    let server = start();
    assert!(server.get(&value).body == upload && server.get(&later).body == upload);
    let listed = server.get(&format!("/v1/keys/{}/values", KEYS.id)).json();
    assert!(
        listed["values"].as_array().unwrap().iter().map(|value| &value["name"]).eq(["after", "before"]),
        "{listed}"
    );
    check_square(&server, &sandbox, &job);
    holder.wait().unwrap();
}

#[test]
fn a_folder_in_use_or_of_a_later_release_is_refused() {
    let sandbox = Sandbox::new();
    let line = "serve --listen 127.0.0.1:0 --data data";
    let server = Server::start(&sandbox);
    sandbox.refuses(line, "busy", &["another server", "--data"]);
    assert_eq!(server.parts(), json!([]));
    drop(server);
    let database = rusqlite::Connection::open(sandbox.path("data/records.sqlite")).unwrap();
    database.pragma_update(None, "user_version", 1000).unwrap();
    sandbox.refuses(line, "unsupported-version", &["1000", "upgrade"]);
}

#[test]
fn a_database_without_its_log_is_whole_after_a_stop_and_refused_if_it_is_empty() {
    for is_orderly in [true, false] {
        let sandbox = Sandbox::new();
        let server = Server::start(&sandbox);
        let upload = sandbox.upload();
        let value = store(&server, "kept", &upload);
        server.signal(if is_orderly { "TERM" } else { "KILL" });
        server.wait();
        for log in ["data/records.sqlite-wal", "data/records.sqlite-shm"] {
            let _ = fs::remove_file(sandbox.path(log));
        }
        if is_orderly {
            assert!(Server::start(&sandbox).get(&value).body == upload);
        } else {
            sandbox.refuses("serve --listen 127.0.0.1:0 --data data", "corrupt", &["no records", "records.sqlite-wal"]);
        }
    }
}

#[test]
fn a_bucket_with_other_objects_is_refused() {
    let sandbox = Sandbox::shared();
    drop(Server::start(&sandbox));
    sandbox.refuses(&format!("worker {}-other", sandbox.storage_flags()), "invalid-value", &["belong together"]);
}

#[test]
fn another_worker_finishes_the_job_of_one_that_is_killed_or_frozen() {
    let sandbox = Sandbox::shared();
    let server = Server::with(&sandbox, "--threads 0");
    let mut killed = Server::worker(&sandbox);
    server.put_keys();
    let job = order_square(&server, &sandbox);
    killed.wait_for_log("evaluating");
    drop(killed);

    let mut frozen = Server::worker(&sandbox);
    frozen.wait_for_log("evaluating");
    frozen.signal("STOP");
    let last = Server::worker(&sandbox);
    check_square(&server, &sandbox, &job);
    let result = server.collect(&job).body;
    frozen.signal("CONT");
    frozen.wait_for_log("evaluation ");
    eventually("one result is all that is left", || results(&last) == 1 && sandbox.objects("jobs").len() == 1);
    assert!(results(&frozen) == 0 && server.collect(&job).body == result);
}

#[test]
fn a_job_rides_out_a_restart_of_nats() {
    let sandbox = Sandbox::shared();
    let server = Server::with(&sandbox, "--threads 0");
    let mut worker = Server::worker(&sandbox);
    server.put_keys();
    let job = order_square(&server, &sandbox);
    let upload = sandbox.upload();
    worker.wait_for_log("evaluating");
    let mut nats = sandbox.shared.as_ref().unwrap().nats();
    nats.kill();
    server.get("/readyz").is_problem(503, "busy", &[]);
    server.order(&[("program", LOAN.as_bytes()), ("input", &upload)]).1.is_problem(503, "busy", &[]);
    worker.wait_for_log("the storage failed");
    nats.start();

    eventually("the server is ready", || server.get("/readyz").status == 200);
    check_square(&server, &sandbox, &job);
    check_loan(&server, &sandbox, &order(&server, LOAN, &upload));
    assert!([server, worker].iter().all(|process| !process.log().concat().contains("sesame")));
}

#[test]
fn two_servers_share_keys_values_and_work() {
    let sandbox = Sandbox::shared();
    let [first, second] = [0, 1].map(|_| Server::with(&sandbox, "--threads 1"));
    let upload = sandbox.upload();
    first.put_keys();
    assert!(first.get(&store(&second, "shared", &upload)).body == upload);
    let mut jobs = 0;
    eventually("both have computed", || {
        let round = [0, 1, 2].map(|_| order(&first, LOAN, &upload));
        round.iter().for_each(|job| check_loan(&second, &sandbox, job));
        jobs += round.len();
        results(&first) > 0 && results(&second) > 0
    });
    eventually("each job has had one result", || results(&first) + results(&second) == jobs);
}
