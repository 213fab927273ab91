//! The OpenAPI document against the server that serves it.
#![cfg(unix)]

use std::fs;
use std::process::Command;

use crate::arrangement::on_both;
use crate::sandbox::{KEYS, LOAN, Sandbox};
use crate::server_process::Server;
use crate::services::find;

on_both!(schemathesis_finds_no_fault);

fn schemathesis_finds_no_fault(sandbox: Sandbox) {
    sandbox.write("jwt.key", "a key that signs tokens in this test and nowhere else");
    fs::create_dir(sandbox.path("programs")).unwrap();
    sandbox.write("programs/loan.json", LOAN);
    let mut server = Server::with(&sandbox, "--jwt-key jwt.key --programs programs");
    let token = sandbox.run("token --jwt-key jwt.key --subject tester --scope keys,store,run,read,delete,metrics");
    server.token = Some(token.trim().into());

    // No generator finds a real key, value or job, so the routes that only read are given some.
    server.put_keys();
    let upload = sandbox.upload();
    let stored = server.send("POST", &format!("/v1/keys/{}/values", KEYS.id), &[], &upload).json();
    let (job, _) = server.order(&[("name", b"loan"), ("input", &upload)]);
    assert_eq!(server.collect(&job).status, 200);
    let key = &KEYS.id;
    let value = &stored["fields"]["debt"]["id"];
    let job = job.rsplit('/').next().unwrap();
    let settings = format!(
        r#"
        # No schema can describe a ciphertext, a program or a value's id, so these may refuse what fits theirs.
        [[operations]]
        include-name-regex = "^PUT |/values|/costs"
        checks.positive_data_acceptance.expected-statuses = ["2xx", "400", "404", "409", "413"]

        # An id that was cancelled gives that job's status, whatever the form holds.
        [[operations]]
        include-name = "PUT /v1/jobs/{{jobId}}"
        checks.negative_data_rejection.expected-statuses = ["202", "4xx"]

        # A key that is unknown or deleted has an empty list of parts and of values.
        [[operations]]
        include-name-regex = "^GET /v1/keys/.keyId.(/values)?$"
        checks.use_after_free.enabled = false

        [[operations]]
        include-method = "GET"
        parameters = {{ keyId = "{key}", jobId = "{job}", id = {value}, field = "debt", "path.name" = "loan" }}
        "#
    );
    sandbox.write("schemathesis.toml", settings);

    let mut command = Command::new(find("find-schemathesis"));
    command.current_dir(sandbox.path(".")).env("no_proxy", "127.0.0.1");
    command.args(["run", &format!("http://{}/openapi.json", server.address), "--no-color", "--max-redirects=0"]);
    command.args(["--header", &format!("Authorization: Bearer {}", token.trim()), "--request-timeout=120"]);
    command.args(["--checks=all", "--max-examples=10", "--seed=1", "--generation-database=none"]);
    command.arg("--suppress-health-check=all");
    let output = command.output().unwrap();
    let report = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&report));
}
