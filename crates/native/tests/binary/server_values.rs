//! Stored values, kept outputs and registered programs.

use std::fs;

use fheather_core::{Field, Mode, SecretKey};
use serde_json::{Value, json};

use crate::arrangement::on_both;
use crate::sandbox::{KEYS, LOAN, Sandbox, changed, long_program};
use crate::server_process::{FORM, Server, form};

on_both!(
    values_are_stored_once_as_they_came_and_deleted_by_field,
    values_are_listed_by_prefix_in_pages,
    a_name_is_replaced_in_one_step,
    handles_are_inputs_and_a_key_is_deleted_with_all_that_hangs_on_it,
);

fn values() -> String {
    format!("/v1/keys/{}/values", KEYS.id)
}

fn encode(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[track_caller]
pub fn store(server: &Server, name: &str, bytes: &[u8]) -> Value {
    let reply = server.send("POST", &format!("{}?name={}", values(), encode(name)), &[], bytes);
    assert_eq!(reply.status, 200, "{}", String::from_utf8_lossy(&reply.body));
    reply.json()
}

pub fn value_path(handle: &Value) -> String {
    format!("{}/{}?field={}", values(), handle["id"].as_str().unwrap(), handle["field"].as_str().unwrap())
}

/// An upload with the one field `bytes`, a little larger than `length`.
pub fn bytes_upload(length: usize) -> Vec<u8> {
    let field = Field::new("bytes", format!("u8[{}]", length / 8).parse().unwrap()).unwrap();
    let value = fheather_core::Value::from_bytes(field, &vec![7; length / 8]).unwrap();
    SecretKey::from_bytes(&KEYS.secret).unwrap().encrypt(&[value], Mode::Seeded).unwrap()
}

fn values_are_stored_once_as_they_came_and_deleted_by_field(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let upload = sandbox.upload();
    let name = "../größe & 'co'?\n";
    let stored = store(&server, name, &upload);
    assert_eq!((&stored["name"], &stored["fields"]["debt"]["type"]), (&json!(name), &json!("u32")));
    assert_eq!(store(&server, name, &upload), stored);
    let [object] = &sandbox.objects("values")[..] else { panic!("one object is expected") };
    assert_eq!(sandbox.read_object(object), upload);

    let [income, debt] = ["income", "debt"].map(|field| value_path(&stored["fields"][field]));
    assert_eq!([0; 2].map(|_| server.send("DELETE", &income, &[], ()).status), [204; 2]);
    server.get(&income).is_problem(404, "not-found", &["deleted"]);
    assert_eq!(server.get(&debt).body, upload);
    assert_eq!(server.get(&values()).json()["values"][0]["fields"], json!({ "debt": stored["fields"]["debt"] }));
    server.send("DELETE", &debt, &[], ());
    assert_eq!(server.get(&values()).json(), json!({ "values": [] }));

    let post = |path: &str, bytes: &[u8]| server.send("POST", path, &[], bytes);
    post(&values(), &KEYS.secret).is_problem(400, "corrupt", &["secret-key"]);
    post(&values(), &changed(&upload)).is_problem(400, "corrupt", &[]);
    post(&format!("/v1/keys/{}/values", sandbox.other_key()), &upload).is_problem(400, "wrong-key", &[&KEYS.id]);
    post(&format!("{}?name={}", values(), "n".repeat(201)), &upload).is_problem(400, "invalid-value", &["200"]);
    assert!(sandbox.objects("values").is_empty());
}

fn a_name_is_replaced_in_one_step(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let replace =
        |name: &str| server.send("POST", &format!("{}?name={name}&replace=true", values()), &[], bytes_upload(8));
    let listed = || server.get(&format!("{}?prefix=a", values())).json()["values"].as_array().unwrap().clone();
    let earlier = [0; 2].map(|_| store(&server, "a", &bytes_upload(8)));
    let neighbour = store(&server, "ab", &bytes_upload(8));
    let first = replace("a").json();
    assert_eq!(listed(), [first.clone(), neighbour.clone()]);

    std::thread::scope(|scope| {
        let writers = [0; 2].map(|_| scope.spawn(|| (0..10).for_each(|_| assert_eq!(replace("a").status, 200))));
        while !writers.iter().all(|writer| writer.is_finished()) {
            assert_eq!(listed().len(), 2);
        }
    });
    let last = listed().remove(0);
    for gone in earlier.iter().chain([&first]).map(|row| value_path(&row["fields"]["bytes"])) {
        server.get(&gone).is_problem(404, "not-found", &[]);
        server.send("DELETE", &gone, &[], ());
    }
    assert_eq!((server.get(&value_path(&last["fields"]["bytes"])).status, sandbox.objects("values").len()), (200, 2));
    server.send("DELETE", &value_path(&last["fields"]["bytes"]), &[], ());
    assert_eq!((listed(), sandbox.objects("values").len()), (vec![neighbour], 1));
    replace("").is_problem(400, "invalid-value", &["needs a name"]);
}

fn values_are_listed_by_prefix_in_pages(sandbox: Sandbox) {
    let server = Server::start(&sandbox);
    let upload = sandbox.upload();
    let mut names: Vec<_> = (0..230).map(|number| format!("bid/{number}")).collect();
    names.extend(["", "bid", "bids", "ä", &"z".repeat(200)].map(String::from));
    names.iter().for_each(|name| drop(store(&server, name, &upload)));
    names.sort();
    for prefix in ["", "bid/", "bid/22", "ä", "%", &"z".repeat(5000)] {
        let mut listed = Vec::new();
        let mut after = Some(String::new());
        while let Some(query) = after {
            let page = server.get(&format!("{}?prefix={}{query}", values(), encode(prefix))).json();
            listed.extend(page["values"].as_array().unwrap().iter().map(|value| value["name"].clone()));
            after = page["next"].as_str().map(|next| format!("&after={next}"));
        }
        assert_eq!(json!(listed), json!(Vec::from_iter(names.iter().filter(|name| name.starts_with(prefix)))));
    }
}

fn handles_are_inputs_and_a_key_is_deleted_with_all_that_hangs_on_it(sandbox: Sandbox) {
    let mut server = Server::start(&sandbox);
    let upload = sandbox.upload();
    server.put_keys();
    let fields = store(&server, "", &upload)["fields"].take();
    let crossed = json!({ "income": [fields["debt"]], "debt": [fields["income"]] }).to_string();
    let order = [("program", LOAN.as_bytes()), ("handles", crossed.as_bytes()), ("keep", br#"["approved"]"#)];
    let (job, _) = server.order(&order);
    assert_eq!(server.collect(&job).body, b"");
    let [kept, again] = [0; 2].map(|_| server.send("POST", &format!("{job}/kept"), &[], ()).json());
    assert_eq!(kept, again);
    // Another job gives the same bytes, and deleting those leaves these.
    let (twin, _) = server.order(&order);
    server.collect(&twin);
    let twin = server.send("POST", &format!("{twin}/kept"), &[], ()).json();
    server.send("DELETE", &value_path(&twin["fields"]["approved"]), &[], ());
    let bytes = server.get(&value_path(&kept["fields"]["approved"])).body;
    assert_eq!(sandbox.decrypt(&bytes), json!({ "approved": 52_000 * 3 < 9_000 }));

    let unfit = json!({ "income": [kept["fields"]["approved"]], "debt": [fields["debt"]] }).to_string();
    let refusal = server.post(&[order[0], ("handles", unfit.as_bytes())]);
    assert_eq!(refusal.is_problem(400, "invalid-value", &["u32", "bool"])["field"], "income");
    server.post(&[order[0], ("handles", b"[")]).is_problem(400, "invalid-value", &["handles"]);

    (0..2).for_each(|_| server.wait_for_log("evaluation ended"));
    let (long, _) = server.order(&[("program", long_program(50).as_bytes()), ("input", &upload)]);
    server.wait_for_log("evaluating");
    server.put(&format!("circuit?upload={:032}&offset=0", 1), vec![0; 1 << 20]);
    assert_eq!(server.send("DELETE", &format!("/v1/keys/{}", KEYS.id), &[], ()).status, 204);
    // It is stopped, or ends for want of its key.
    server.wait_for_log("evaluation ");
    assert_eq!((server.parts(), server.get(&values()).json()), (json!([]), json!({ "values": [] })));
    assert_eq!([&job, &long].map(|path| server.get(path).status), [404; 2]);
    assert!(["parts", "pieces", "values", "jobs"].iter().all(|folder| sandbox.objects(folder).is_empty()));
    server.post(&order).is_problem(404, "not-found", &["deleted"]);
}

#[test]
fn a_page_ends_early_at_values_with_many_fields() {
    let sandbox = Sandbox::new();
    let flag =
        |at| fheather_core::Value::parse(Field::new(&format!("f{at}"), "bool".parse().unwrap()).unwrap(), &["true"]);
    let flags: Vec<_> = (0..600).map(|at| flag(at).unwrap()).collect();
    let upload = SecretKey::from_bytes(&KEYS.secret).unwrap().encrypt(&flags, Mode::Lwr).unwrap();
    let server = Server::start(&sandbox);
    let stored = ["a", "b", "c"].map(|name| store(&server, name, &upload));
    let first = server.get(&values()).json();
    let second = server.get(&format!("{}?after={}", values(), first["next"].as_str().unwrap())).json();
    assert_eq!((&first["values"], second), (&json!(stored[..2]), json!({ "values": stored[2..] })));
}

#[test]
fn stores_that_come_together_keep_to_the_limit() {
    let sandbox = Sandbox::new();
    let server = &Server::with(&sandbox, "--max-storage 1");
    let upload = &bytes_upload(240_000);
    let post = |name| server.send("POST", &format!("{}?name={name}", values()), &[], upload).status;
    std::thread::scope(|scope| (0..30).for_each(|name| drop(scope.spawn(move || post(name)))));
    (30..35).for_each(|name| assert!([200, 413].contains(&post(name))));
    assert_eq!(sandbox.objects("values").len(), 4);
}

#[test]
fn a_registered_program_shows_only_its_signature_and_others_can_be_refused() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("programs")).unwrap();
    sandbox.refuses("serve --programs programs", "not-found", &["NAME.json"]);
    sandbox.write("programs/loan.json", "{");
    sandbox.refuses("serve --programs programs", "invalid-program", &["loan.json"]);
    sandbox.write("programs/loan.json", format!("\u{feff}{LOAN}"));

    let server = Server::with(&sandbox, "--programs programs --only-registered");
    let upload = sandbox.upload();
    let inputs = json!([{ "name": "income", "type": "u32" }, { "name": "debt", "type": "u32" }]);
    let signature = json!({ "name": "loan", "inputs": inputs, "outputs": [{ "name": "approved", "type": "bool" }] });
    assert_eq!(server.get("/v1/programs/loan").json(), signature);
    server.get("/v1/programs/..%2Floan").is_problem(404, "not-found", &["registered"]);

    let cost = |entries: &[(&str, &[u8])]| server.send("POST", "/v1/costs", &[FORM], form(entries));
    assert_eq!(cost(&[("name", b"loan"), ("mode", b"seeded")]).json()["parts"], json!(["compute", "packing"]));
    cost(&[("program", LOAN.as_bytes())]).is_problem(403, "unauthorized", &["registered"]);
    server.put_keys();
    server.evaluate(LOAN, &upload).is_problem(403, "unauthorized", &["registered"]);
    let result = server.post(&[("name", b"loan"), ("input", &upload)]);
    assert_eq!(sandbox.decrypt(&result.body), json!({ "approved": true }));
}
