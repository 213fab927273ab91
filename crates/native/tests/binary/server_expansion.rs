//! Compact parts on the server: asking for them, expanding them, and the cache of expanded keys.
#![cfg(unix)]

use std::fs;

use fheather_core::{Mode, Part, Program, SecretKey, Value as Clear};
use serde_json::{Value, json};

use crate::arrangement::on_both;
use crate::sandbox::{KEYS, LOAN, Sandbox, changed, long_program};
use crate::server_process::{FORM, Server, form, job_path};
use crate::services::eventually;

on_both!(a_compact_key_is_expanded_once_and_its_cache_may_be_lost, a_kill_during_expansion_loses_nothing);

fn put_compact(server: &Server) {
    assert_eq!([server.put("packing", &KEYS.packing).status, server.put("compact", &KEYS.compact).status], [204; 2]);
}

fn metric(server: &Server, name: &str) -> f64 {
    let text = String::from_utf8(server.get("/metrics").body).unwrap();
    text.lines().find_map(|line| line.strip_prefix(&format!("fheather_{name}_total "))).unwrap().parse().unwrap()
}

/// The whole files in the folder `cache`.
fn cached(sandbox: &Sandbox) -> Vec<String> {
    let names = if sandbox.path("cache").exists() { sandbox.list("cache") } else { Vec::new() };
    names.into_iter().filter(|name| name.ends_with(".expanded")).collect()
}

fn plan(server: &Server, query: &str) -> Value {
    let path = format!("/v1/costs?keyId={}&{query}", KEYS.id);
    server.send("POST", &path, &[FORM], form(&[("program", LOAN.as_bytes())])).json()["plan"].take()
}

#[track_caller]
fn check_loan(server: &Server, sandbox: &Sandbox) {
    assert_eq!(sandbox.decrypt(&server.evaluate(LOAN, &sandbox.upload()).body), json!({ "approved": true }));
}

fn a_compact_key_is_expanded_once_and_its_cache_may_be_lost(sandbox: Sandbox) {
    let server = Server::with(&sandbox, "--expanded cache");
    let order = form(&[("program", LOAN.as_bytes()), ("input", &sandbox.upload())]);
    let missing = |query: &str| {
        let reply = server.send("PUT", &format!("{}?{query}", job_path()), &[FORM], &order);
        reply.is_problem(409, "not-found", &[])["missingParts"].take()
    };
    assert_eq!(missing("family=compact"), json!(["packing", "compact"]));
    let first = plan(&server, "family=compact");
    assert_eq!(first["uploadBytes"], KEYS.packing.len() + KEYS.compact.len());
    put_compact(&server);
    assert_eq!(missing("family=compact&faster=true"), json!(["fast", "fast-lwr"]));

    // A released client's request runs on the compact key too.
    check_loan(&server, &sandbox);
    eventually("both keys are on disk", || cached(&sandbox).len() == 2);
    let (later, spent) = (plan(&server, "family=compact"), metric(&server, "expansion_cpu_seconds"));
    assert!(later["uploadBytes"] == 0 && later["seconds"].as_f64() > Some(0.0) && spent > 0.0);
    check_loan(&server, &sandbox);
    assert_eq!(metric(&server, "expansion_cpu_seconds"), spent);
    drop(server);

    let server = Server::with(&sandbox, "--expanded cache");
    assert!(plan(&server, "")["seconds"].as_f64().unwrap() < first["seconds"].as_f64().unwrap() / 2.0);
    check_loan(&server, &sandbox);
    assert_eq!([metric(&server, "expanded_keys_read"), metric(&server, "expansion_cpu_seconds")], [2.0, 0.0]);
    drop(server);

    let [damaged, lost] = &cached(&sandbox).iter().map(|name| format!("cache/{name}")).collect::<Vec<_>>()[..] else {
        panic!()
    };
    sandbox.write(damaged, changed(&sandbox.read(damaged)));
    fs::remove_file(sandbox.path(lost)).unwrap();
    sandbox.write("cache/notes.txt", "not the server's");
    let mut server = Server::with(&sandbox, "--expanded cache");
    check_loan(&server, &sandbox);
    server.wait_for_log("is damaged");
    assert_eq!(metric(&server, "expanded_keys_read"), 0.0);
    eventually("both keys are on disk again", || cached(&sandbox).len() == 2);
    assert_eq!(server.send("DELETE", &format!("/v1/keys/{}", KEYS.id), &[], ()).status, 204);
    assert_eq!(sandbox.list("cache"), ["notes.txt"]);
}

/// Starts the loan, and gives its path once the server says that it is expanding.
fn order_until_expanding(server: &Server, sandbox: &Sandbox) -> String {
    let (job, _) = server.order(&[("program", LOAN.as_bytes()), ("input", &sandbox.upload())]);
    eventually("the job is expanding", || {
        let status = server.get(&job).json();
        assert!(status["done"] == 0, "{status}");
        status["expanding"] == true
    });
    job
}

fn a_kill_during_expansion_loses_nothing(sandbox: Sandbox) {
    let server = Server::with(&sandbox, "--threads 1");
    put_compact(&server);
    let job = order_until_expanding(&server, &sandbox);
    drop(server);

    let server = Server::with(&sandbox, "--threads 1 --max-expanded 0");
    assert_eq!(sandbox.decrypt(&server.collect(&job).body), json!({ "approved": true }));
    assert_eq!(server.get(&job).json()["fraction"], 1.0);
}

#[test]
fn a_cancelled_job_stops_its_expansion_and_a_job_expands_only_what_it_needs() {
    let sandbox = Sandbox::new();
    // The budget holds one of the two keys.
    let mut server = Server::with(&sandbox, "--threads 1 --expanded cache --max-expanded 128");
    put_compact(&server);
    let job = order_until_expanding(&server, &sandbox);
    assert_eq!(server.send("DELETE", &job, &[], ()).status, 204);
    server.wait_for_log("evaluation stopped");

    let copy = server.evaluate(&long_program(0), &sandbox.upload());
    assert_eq!(sandbox.decrypt(&copy.body), json!({ "power": 52_000 }));
    eventually("the cipher's key is on disk", || cached(&sandbox).iter().any(|name| name.contains("-lwr-")));
    check_loan(&server, &sandbox);
    eventually("no file is being written", || {
        sandbox.list("cache") == cached(&sandbox) && !cached(&sandbox).is_empty()
    });
    assert_eq!(cached(&sandbox).len(), 1);
}

#[test]
fn a_cut_changed_or_foreign_part_is_refused_before_any_expansion() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let foreign = SecretKey::generate().unwrap().server_key(&[Part::Compact]).unwrap().collect::<Vec<_>>().concat();
    server.put("compact", &KEYS.compact[..KEYS.compact.len() - 1]).is_problem(400, "corrupt", &["cut short"]);
    server.put("compact", changed(&KEYS.compact)).is_problem(400, "corrupt", &["checksum"]);
    server.put("compact", foreign).is_problem(400, "wrong-key", &[]);
    server.put("compact-circuit", &KEYS.compact).is_problem(400, "corrupt", &["found compact"]);
    server.send("PUT", &format!("{}?family=tiny", job_path()), &[FORM], form(&[])).is_problem(
        400,
        "invalid-value",
        &["tiny"],
    );
    assert_eq!((server.parts(), metric(&server, "key_preparations")), (json!([]), 0.0));
}

#[test]
fn one_tenant_s_new_keys_do_not_hold_up_another_s_job() {
    let sandbox = Sandbox::new();
    sandbox.write("jwt.key", "a key that is long enough to sign tokens with");
    let mut server = Server::with(&sandbox, "--threads 1 --jwt-key jwt.key --max-expanded 0");
    let [ann, bob] = ["ann", "bob"].map(|name| {
        Some(sandbox.run(&format!("token --jwt-key jwt.key --subject {name} --scope keys,run")).trim().to_owned())
    });
    server.token = ann.clone();
    server.put_keys();

    server.token = bob.clone();
    let fields = Program::from_json(LOAN.as_bytes()).unwrap().inputs().to_vec();
    let values: Vec<_> = fields.into_iter().map(|field| Clear::parse(field, &["1"]).unwrap()).collect();
    let keys = [(); 12].map(|()| SecretKey::generate().unwrap());
    for (key, part) in keys.iter().flat_map(|key| [(key, Part::Packing), (key, Part::Compact)]) {
        let bytes = key.server_key(&[part]).unwrap().collect::<Vec<_>>().concat();
        assert_eq!(server.send("PUT", &format!("/v1/keys/{}/parts/{part}", key.key_id()), &[], bytes).status, 204);
    }
    let flood = keys.map(|key| {
        server.order(&[("program", LOAN.as_bytes()), ("input", &key.encrypt(&values, Mode::Lwr).unwrap())]).0
    });

    server.token = ann;
    check_loan(&server, &sandbox);
    server.token = bob;
    // Had her job waited its turn, all of these would be done.
    assert!(flood.iter().filter(|job| server.get(job).json()["state"] == "done").count() <= 4);
}
