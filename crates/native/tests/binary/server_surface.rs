//! The HTTP interface and the metrics against their snapshot.

use serde_json::Value;

use crate::sandbox::{KEYS, Sandbox, long_program};
use crate::server_process::Server;
use crate::services::eventually;
use crate::snapshot;

/// A line for each leaf that is not prose. A list has no order, and its parameters go by name.
fn flatten(path: &str, value: &Value) -> Vec<String> {
    let is_prose =
        |(name, value): &(&String, &Value)| matches!(&name[..], "description" | "summary") && value.is_string();
    let element =
        |item: &Value| flatten(&item["name"].as_str().map_or(path.into(), |name| format!("{path} {name}")), item);
    let lines: Vec<String> = match value {
        Value::Object(members) => {
            let members = members.iter().filter(|member| !is_prose(member));
            members.flat_map(|(name, member)| flatten(format!("{path} {name}").trim_start(), member)).collect()
        }
        Value::Array(items) => items.iter().flat_map(element).collect(),
        // A pattern that lists its choices has a line for each, so that it can gain one.
        Value::String(text) if text.starts_with("^(") => {
            text.trim_matches(['^', '(', ')', '$']).split('|').map(|choice| format!("{path} has {choice}")).collect()
        }
        leaf => vec![format!("{path} = {leaf}")],
    };
    if lines.is_empty() { vec![path.into()] } else { lines }
}

/// A metric's type, or the names of a sample's labels.
fn metric(line: &str) -> Option<String> {
    if let Some(typed) = line.strip_prefix("# TYPE ") {
        return Some(format!("metric {typed}"));
    }
    let (name, labels) = line.split_once('{').filter(|_| !line.starts_with('#'))?;
    let labels: Vec<_> = labels.split("\",").map(|label| label.split('=').next().unwrap()).collect();
    Some(format!("metric {name} by {}", labels.join(", ")))
}

#[test]
fn the_http_interface_is_as_promised() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let mut document = server.get("/openapi.json").json();
    document.as_object_mut().unwrap().remove("info");

    // Some metrics show their labels only once a job has ended.
    sandbox.run("encrypt --key secret.key --program loan.json --mode seeded values.json -o upload");
    assert_eq!(server.put("packing", &KEYS.packing).status, 204);
    assert_eq!(server.evaluate(&long_program(0), &sandbox.read("upload")).status, 200);
    let metrics = || String::from_utf8(server.get("/metrics").body).unwrap();
    eventually("the job is counted", || metrics().contains("outcome="));
    snapshot::check("http.txt", flatten("", &document).into_iter().chain(metrics().lines().filter_map(metric)));
}
