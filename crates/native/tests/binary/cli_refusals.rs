//! The command line, on bad input.

use crate::sandbox::{KEYS, LOAN, Sandbox, VALUES, changed, later_version};

const ENCRYPT: &str = "encrypt --key secret.key --program loan.json values.json";

#[test]
fn bad_values_are_refused_by_name() {
    let sandbox = Sandbox::new();
    for (values, words) in [
        (r#"{ "income": 4294967296, "debt": 1 }"#, ["income", "4294967295"]),
        (r#"{ "income": 1, "debt": -1 }"#, ["debt", "u32"]),
        (r#"{ "income": 1.5, "debt": 1 }"#, ["income", "fraction"]),
        (r#"{ "income": 1 }"#, ["debt", "missing"]),
        (r#"{ "income": 1, "debt": 1, "age": 1 }"#, ["age", "unknown"]),
        (r#"{ "income": 1, "debt": 1, "debt": 2 }"#, ["debt", "twice"]),
        (r#"{ "income": NaN, "debt": 1 }"#, ["JSON", "line 1"]),
        ("// mine\n{}", ["line 1", "comments"]),
        ("[1, 2]", ["object", "income"]),
        ("", ["object", "income"]),
    ] {
        sandbox.write("values.json", values);
        sandbox.refuses(&format!("{ENCRYPT} -o upload"), "invalid-value", &["values.json", words[0], words[1]]);
    }
    sandbox.refuses(&format!("{ENCRYPT} --field age -o upload"), "invalid-value", &["age", "income"]);
}

#[test]
fn the_wrong_key_is_refused_with_both_ids() {
    let sandbox = Sandbox::with_server_key();
    let other = sandbox.other_key();
    sandbox.run("encrypt --key other.key --program loan.json values.json -o theirs");
    let ids = ["theirs", &other, &KEYS.id];
    sandbox.refuses("decrypt --key secret.key theirs", "wrong-key", &ids);
    sandbox.refuses("run --key server.key --program loan.json theirs -o result", "wrong-key", &ids);
}

#[test]
fn cut_changed_and_later_files_are_refused() {
    let sandbox = Sandbox::with_server_key();
    let commands: [(Vec<u8>, &[&str]); 4] = [
        (sandbox.upload(), &["decrypt --key secret.key bad", "run --key server.key --program loan.json bad -o result"]),
        (KEYS.secret.clone(), &["decrypt --key bad upload"]),
        (KEYS.public.clone(), &["encrypt --key bad --program loan.json values.json -o result"]),
        (sandbox.read("server.key"), &["run --key bad --program loan.json upload -o result"]),
    ];
    for (good, lines) in commands {
        for (bytes, code) in [
            (Vec::new(), "corrupt"),
            (good[..good.len() - 1].to_vec(), "corrupt"),
            ([&good[..], b"\n"].concat(), "corrupt"),
            (changed(&good), "corrupt"),
            (later_version(&good), "unsupported-version"),
        ] {
            sandbox.write("bad", bytes);
            lines.iter().chain(&["inspect bad"]).for_each(|line| sandbox.refuses(line, code, &["bad"]));
        }
    }
}

#[test]
fn bad_programs_are_refused() {
    let sandbox = Sandbox::new();
    for (program, code) in [
        (LOAN[..100].to_owned(), "invalid-program"),
        (LOAN.replace("\"mul\"", "\"frobnicate\""), "invalid-program"),
        (LOAN.replace("\"version\": 1", "\"version\": 3"), "unsupported-version"),
    ] {
        sandbox.write("loan.json", program);
        sandbox.refuses(&format!("{ENCRYPT} -o upload"), code, &["loan.json"]);
    }
}

#[test]
fn the_wrong_kind_of_file_is_named() {
    let sandbox = Sandbox::with_server_key();
    sandbox.upload();
    for (line, words) in [
        ("decrypt --key public.key upload", ["public.key:", "expected", "found"]),
        ("encrypt --key server.key --program loan.json values.json -o result", ["server.key:", "public key", "found"]),
        ("decrypt --key server.key upload", ["server.key:", "expected", "found"]),
        ("decrypt --key secret.key server.key", ["server.key:", "expected", "found"]),
        ("run --key secret.key --program loan.json upload -o result", ["secret.key:", "expected", "found"]),
        ("run --key server.key --program loan.json secret.key -o result", ["secret.key:", "expected", "found"]),
    ] {
        sandbox.refuses(line, "corrupt", &words);
    }
    sandbox.refuses("run --key server.key --program loan.json values.json -o result", "corrupt", &["values.json"]);
    let swapped = "encrypt --key secret.key --program loan.json upload -o result";
    sandbox.refuses(swapped, "invalid-value", &["upload:", "expected JSON", "kind upload"]);
}

#[test]
fn a_key_without_a_needed_part_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.upload();
    for (other, missing) in [(&KEYS.packing, "lwr"), (&KEYS.lwr, "packing")] {
        sandbox.write("server.key", [&KEYS.compute[..], other].concat());
        let line = "run --key server.key --program loan.json upload -o result";
        sandbox.refuses(line, "not-found", &["server.key", missing]);
    }
}

#[test]
fn absent_files_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.refuses("inspect absent", "not-found", &["absent"]);
    sandbox.refuses(&format!("{ENCRYPT} -o absent/upload"), "not-found", &["absent/upload"]);
}

#[test]
fn nothing_of_value_is_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("backup", &KEYS.secret);
    sandbox.write("later.key", later_version(&KEYS.secret));
    sandbox.refuses("keygen --out .", "invalid-value", &["secret.key", "exists"]);
    std::fs::create_dir(sandbox.path("theirs")).unwrap();
    sandbox.write("theirs/public.key", &KEYS.public);
    sandbox.refuses("keygen --out theirs", "invalid-value", &["public.key", "exists"]);
    assert_eq!(sandbox.list("theirs"), ["public.key"]);
    for (output, cause) in [
        ("theirs/public.key", "a key"),
        ("secret.key", "a key"),
        ("backup", "a key"),
        ("later.key", "a key"),
        ("./values.json", "an input"),
        ("loan.json", "an input"),
        (".", "not a regular file"),
    ] {
        sandbox.refuses(&format!("{ENCRYPT} -o {output}"), "invalid-value", &[output, cause]);
    }
    assert_eq!((sandbox.read("secret.key"), sandbox.read("values.json")), (KEYS.secret.clone(), VALUES.into()));

    let upload = sandbox.upload();
    sandbox.write("values.json", "{}");
    sandbox.refuses(&format!("{ENCRYPT} -o upload"), "invalid-value", &["missing"]);
    assert_eq!(sandbox.read("upload"), upload);
}

#[test]
fn wrong_usage_exits_with_2() {
    let sandbox = Sandbox::new();
    let bad_mode = format!("{ENCRYPT} --mode rot13 -o upload");
    for line in
        ["", "frobnicate", "keygen", "keygen --out k --parts all", "bench nothing", "serve --threads 0", &bad_mode]
    {
        assert_eq!(sandbox.command(line).output().unwrap().status.code(), Some(2), "{line}");
    }
}

#[test]
fn a_mode_with_a_public_key_is_wrong_usage() {
    let sandbox = Sandbox::new();
    sandbox.write("public.key", &KEYS.public);
    let line = "encrypt --key public.key --program loan.json --mode lwr values.json -o upload";
    let output = sandbox.command(line).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--mode") && !sandbox.path("upload").exists());
}

#[test]
fn an_unknown_back_end_is_refused() {
    let output = Sandbox::new().command("inspect loan.json").env("FHEATHER_SIMD", "mmx").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("FHEATHER_SIMD"));
}
