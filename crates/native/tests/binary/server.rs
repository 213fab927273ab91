//! The HTTP server.

use std::thread;

use fheather_core::SecretKey;
use fheather_core::limits::MAX_PROGRAM_BYTES;
use serde_json::json;
use ureq::SendBody;

use crate::arrangement::on_both;
use crate::sandbox::{KEYS, LOAN, Sandbox, changed, later_version, long_program};
use crate::server_process::{FORM, Server, form, job_path, status};

on_both!(
    the_main_job_runs_over_http_and_keys_outlast_a_restart,
    a_public_upload_needs_no_lwr_part,
    a_part_is_written_once_and_whole,
    bad_parts_are_refused_and_leave_nothing,
    a_part_damaged_on_disk_is_asked_for_again,
    bad_evaluations_are_refused,
    wrong_paths_and_methods_are_problems_too,
    only_loopback_hosts_and_origins_are_served,
    a_job_starts_once_and_stops_when_it_is_removed,
    a_part_comes_in_pieces_across_a_restart,
    a_signal_lets_requests_finish_and_a_second_does_not,
);

fn stored(part: &str) -> String {
    format!("parts/{:032}/{}/{part}", 0, KEYS.id)
}

fn the_main_job_runs_over_http_and_keys_outlast_a_restart(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let upload = sandbox.upload();
    assert_eq!(server.parts(), json!([]));
    let problem = server.evaluate(LOAN, &upload).is_problem(409, "not-found", &[&KEYS.id]);
    assert_eq!(problem["missingParts"], json!(["compute", "lwr", "packing"]));

    server.put_keys();
    let reply = server.evaluate(LOAN, &upload);
    assert_eq!(reply.headers["content-type"], "application/octet-stream");
    assert_eq!(sandbox.decrypt(&reply.body), json!({ "approved": true }));
    drop(server);

    let server = Server::start(&sandbox);
    assert_eq!(server.parts(), json!(["compute", "lwr", "packing"]));
    let cases = [(27_000, 9_000), (27_001, 9_000), (0, 0)].map(|(income, debt)| {
        sandbox.write("values.json", json!({ "income": income, "debt": debt }).to_string());
        (sandbox.upload(), debt * 3 < income)
    });
    let replies = thread::scope(|scope| {
        cases
            .each_ref()
            .map(|(upload, _)| scope.spawn(|| server.evaluate(LOAN, upload)))
            .map(|reply| reply.join().unwrap())
    });
    for (reply, (_, approved)) in replies.iter().zip(cases) {
        assert_eq!(sandbox.decrypt(&reply.body), json!({ "approved": approved }));
    }
}

fn a_public_upload_needs_no_lwr_part(sandbox: Sandbox) {
    sandbox.write("public.key", &KEYS.public);
    sandbox.run("encrypt --key public.key --program loan.json values.json -o upload");
    let server = Server::start(&sandbox);
    let upload = sandbox.read("upload");
    assert_eq!(server.put("compute", &KEYS.compute).status, 204);
    assert_eq!(server.evaluate(LOAN, &upload).is_problem(409, "not-found", &[])["missingParts"], json!(["packing"]));
    assert_eq!(server.put("packing", &KEYS.packing).status, 204);
    assert_eq!(sandbox.decrypt(&server.evaluate(LOAN, &upload).body), json!({ "approved": true }));
}

fn a_part_is_written_once_and_whole(sandbox: Sandbox) {
    let mut server = Server::start(&sandbox);
    drop(server.begin(&format!("PUT /v1/keys/{}/parts/lwr", KEYS.id), KEYS.lwr.len(), &KEYS.lwr[..100_000]));
    server.wait_for_log("/parts/");
    assert_eq!(server.parts(), json!([]));

    assert_eq!(server.put("lwr", SendBody::from_reader(&mut &KEYS.lwr[..])).status, 204);
    let stream = SecretKey::from_bytes(&KEYS.secret).unwrap().server_key(&["lwr".parse().unwrap()]).unwrap();
    assert_eq!(server.put("lwr", stream.collect::<Vec<_>>().concat()).status, 204);
    assert!(sandbox.read_object(&stored("lwr")) == KEYS.lwr);
    assert!(sandbox.shared.is_some() || sandbox.list("data/incoming").is_empty());
}

fn bad_parts_are_refused_and_leave_nothing(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let other = sandbox.other_key();
    let part = &KEYS.lwr;
    let longer = [part, &b"\0"[..]].concat();
    server.put("lwr", &part[..part.len() - 1]).is_problem(400, "corrupt", &[]);
    server.put("lwr", changed(part)).is_problem(400, "corrupt", &[]);
    server.put("lwr", later_version(part)).is_problem(400, "unsupported-version", &[]);
    server.put("lwr", &longer).is_problem(413, "too-large", &[&part.len().to_string()]);
    server.put("lwr", SendBody::from_reader(&mut &longer[..])).is_problem(413, "too-large", &[]);
    server.put("lwr", sandbox.upload()).is_problem(400, "corrupt", &["server key", "upload"]);
    server.put("compute", part).is_problem(400, "corrupt", &["compute", "lwr"]);
    server.put("spare", part).is_problem(400, "invalid-value", &["spare"]);
    server.send("PUT", &format!("/v1/keys/{other}/parts/lwr"), &[], part).is_problem(
        400,
        "wrong-key",
        &[&other, &KEYS.id],
    );
    assert!(sandbox.objects("parts").is_empty() && sandbox.objects("pieces").is_empty());
}

fn a_part_damaged_on_disk_is_asked_for_again(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let upload = sandbox.upload();
    server.put_keys();
    sandbox.write_object(&stored("lwr"), changed(&KEYS.lwr));
    assert_eq!(server.evaluate(LOAN, &upload).is_problem(409, "not-found", &[])["missingParts"], json!(["lwr"]));
    assert_eq!(server.put("lwr", &KEYS.lwr).status, 204);
    assert_eq!(sandbox.decrypt(&server.evaluate(LOAN, &upload).body), json!({ "approved": true }));
}

fn bad_evaluations_are_refused(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let upload = sandbox.upload();
    let other = sandbox.other_key();
    server.evaluate(LOAN, &upload[..upload.len() - 1]).is_problem(400, "corrupt", &["input 1"]);
    server.evaluate(LOAN, &changed(&upload)).is_problem(400, "corrupt", &["input 1"]);
    server.evaluate(LOAN, &later_version(&upload)).is_problem(400, "unsupported-version", &["input 1"]);
    server.evaluate(LOAN, &KEYS.lwr).is_problem(400, "corrupt", &["expected", "found"]);
    server.evaluate("{", &upload).is_problem(400, "invalid-program", &[]);
    server.evaluate(&" ".repeat(MAX_PROGRAM_BYTES + 1), &upload).is_problem(422, "too-large", &["program"]);
    assert_eq!(status(server.begin(&format!("PUT {}", job_path()), 1 << 40, b"")), 413);

    sandbox.write("income.json", r#"{ "income": 1 }"#);
    sandbox.write("debt.json", r#"{ "debt": 1 }"#);
    sandbox.run("encrypt --key secret.key --program loan.json --field income income.json -o income");
    sandbox.run("encrypt --key other.key --program loan.json --field debt debt.json -o debt");
    let program = ("program", LOAN.as_bytes());
    let income = sandbox.read("income");
    let debt = sandbox.read("debt");
    assert_eq!(server.evaluate(LOAN, &income).is_problem(400, "invalid-value", &[])["field"], "debt");
    server.post(&[program, ("input", &income), ("input", &debt)]).is_problem(400, "wrong-key", &[&other, &KEYS.id]);

    server.post(&[program]).is_problem(400, "invalid-value", &["no input"]);
    server.post(&[("input", &upload)]).is_problem(400, "invalid-value", &["no program"]);
    server.post(&[program, program]).is_problem(400, "invalid-value", &["two programs"]);
    server.post(&[("inputs", &upload)]).is_problem(400, "invalid-value", &["inputs"]);
    server.send("PUT", &job_path(), &[FORM], &form(&[program])[..200]).is_problem(400, "corrupt", &["cut"]);
    server.send("PUT", &job_path(), &[], LOAN).is_problem(415, "invalid-value", &["multipart/form-data"]);
}

fn wrong_paths_and_methods_are_problems_too(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    server.send("GET", "/", &[], ()).is_problem(404, "not-found", &["/openapi.json"]);
    let reply = server.send("POST", &job_path(), &[], ());
    reply.is_problem(405, "invalid-value", &["POST"]);
    assert_eq!(reply.headers["allow"], "PUT,GET,HEAD,DELETE");
    for id in ["abc", "%ff", "..%2f.."] {
        server.send("GET", &format!("/v1/keys/{id}"), &[], ()).is_problem(400, "invalid-value", &["key id"]);
    }
    sandbox.refuses(&format!("serve --listen {}", server.address), "busy", &[&server.address, "--listen"]);
}

fn only_loopback_hosts_and_origins_are_served(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let path = format!("/v1/keys/{}", KEYS.id);
    server.send("GET", &path, &[("host", "site.example")], ()).is_problem(403, "unauthorized", &["Host"]);
    let refused = server.send("PUT", &job_path(), &[("origin", "https://site.example"), FORM], form(&[]));
    refused.is_problem(403, "unauthorized", &["origin"]);
    assert!(!refused.headers.contains_key("access-control-allow-origin"));

    let page = ("origin", "http://localhost:5173");
    let preflight =
        server.send("OPTIONS", &format!("{path}/parts/lwr"), &[page, ("access-control-request-method", "PUT")], ());
    assert!(preflight.headers["access-control-allow-methods"].to_str().unwrap().contains("PUT"));
    for reply in [preflight, server.send("GET", &path, &[page], ()), server.send("GET", "/absent", &[page], ())] {
        assert_eq!(reply.headers["access-control-allow-origin"], page.1);
    }
}

fn a_job_starts_once_and_stops_when_it_is_removed(sandbox: Sandbox) {
    let mut server = Server::start(&sandbox);
    let upload = sandbox.upload();
    let long = long_program(50);
    server.put_keys();
    let entries = [("program", long.as_bytes()), ("input", &upload)];
    let (path, _) = server.order(&entries);
    server.wait_for_log("evaluating");
    assert_eq!(server.send("PUT", &path, &[FORM], form(&entries)).json()["state"], "running");
    let other = form(&[("program", LOAN.as_bytes()), ("input", &upload)]);
    server.send("PUT", &path, &[FORM], &other).is_problem(409, "invalid-value", &["another job"]);
    server.get(&format!("{path}/result")).is_problem(409, "not-found", &["not ended"]);
    assert_eq!(server.send("DELETE", &path, &[], ()).status, 204);
    server.wait_for_log("evaluation stopped");
    server.get(&path).is_problem(404, "not-found", &[]);
    assert!(sandbox.objects("jobs").is_empty());

    // A cancellation may overtake its job.
    let path = job_path();
    assert_eq!(server.send("DELETE", &path, &[], ()).status, 204);
    assert_eq!(server.send("PUT", &path, &[FORM], &other).json()["error"]["code"], "aborted");
}

fn a_part_comes_in_pieces_across_a_restart(sandbox: Sandbox) {
    let put = |server: &Server, upload: u8, from: usize, to: usize| {
        server.put(&format!("lwr?upload={upload:032}&offset={from}"), &KEYS.lwr[from..to])
    };
    let server = Server::start(&sandbox);
    let step = 4 << 20;
    let end = KEYS.lwr.len();
    assert_eq!([0, 0, step].map(|from| put(&server, 1, from, from + step).status), [202; 3]);
    put(&server, 2, step, end).is_problem(409, "not-found", &["anew"]);
    put(&server, 2, 0, 100).is_problem(400, "invalid-value", &["not the last"]);
    assert_eq!(server.parts(), json!([]));
    drop(server);

    let server = Server::start(&sandbox);
    assert_eq!([2 * step, 2 * step].map(|from| put(&server, 1, from, end).status), [204; 2]);
    assert!(sandbox.read_object(&stored("lwr")) == KEYS.lwr && sandbox.objects("pieces").is_empty());
}

fn a_signal_lets_requests_finish_and_a_second_does_not(sandbox: Sandbox) {
    let mut server = Server::start(&sandbox);
    // More than a socket holds, so the server is reading it.
    let (last, most) = KEYS.compute.split_last().unwrap();
    let mut connection = server.begin(&format!("PUT /v1/keys/{}/parts/compute", KEYS.id), KEYS.compute.len(), most);
    server.signal("TERM");
    server.wait_for_log("stopping");
    std::io::Write::write_all(&mut connection, &[*last]).unwrap();
    assert_eq!(status(connection), 204);
    assert!(server.wait().success());

    let mut server = Server::start(&sandbox);
    server.put_keys();
    server.order(&[("program", long_program(50).as_bytes()), ("input", &sandbox.upload())]);
    server.wait_for_log("evaluating");
    server.signal("INT");
    server.wait_for_log("stopping");
    server.signal("INT");
    server.wait_for_log("goes back to the queue");
    assert!(server.wait().success());
}
