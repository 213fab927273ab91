//! Oversized input to each reader of the command line, under caps on memory and processor time.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::process::Command;

use fheather_core::limits::{MAX_FIELDS, MAX_FILE_BYTES, MAX_PROGRAM_BYTES};

use crate::sandbox::{BINARY, KEYS, LOAN, Sandbox};

const READ_VALUES: &str = "encrypt --key secret.key --program loan.json bad -o out";
const READ_PROGRAM: &str = "encrypt --key secret.key --program bad values.json -o out";

/// A process that passes either cap is killed, and so gives no refusal.
#[track_caller]
fn refuses(sandbox: &Sandbox, line: &str, code: &str, words: &[&str]) {
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -v 262144 && ulimit -t 30 && exec "$@""#, "sh", BINARY]);
    command.args(line.split(' ')).current_dir(sandbox.path("."));
    sandbox.refuses_command(command, code, words);
}

#[test]
fn a_huge_file_is_refused_unread() {
    let sandbox = Sandbox::new();
    sandbox.upload();
    let aes = format!("aes-upload --program loan.json --counter {:032} -o out --wrapped-key", 0);
    for (limit, line) in [
        (MAX_FILE_BYTES, "inspect bad"),
        (MAX_FILE_BYTES, "decrypt --key bad upload"),
        (MAX_FILE_BYTES, "decrypt --key secret.key bad"),
        (MAX_FILE_BYTES, "encrypt --key bad --program loan.json values.json -o out"),
        (MAX_FILE_BYTES, READ_VALUES),
        (MAX_PROGRAM_BYTES, READ_PROGRAM),
        (MAX_PROGRAM_BYTES, "run --key secret.key --program bad upload -o out"),
        (MAX_FILE_BYTES, "run --key bad --program loan.json upload -o out"),
        (MAX_FILE_BYTES, "run --key secret.key --program loan.json bad -o out"),
        (MAX_FILE_BYTES, &format!("{aes} bad upload")),
        (MAX_FILE_BYTES, &format!("{aes} upload bad")),
        (4096, "wrap-aes-key --key secret.key bad -o out"),
        (4096, "token --jwt-key bad --subject ann --scope run"),
        #[cfg(feature = "research")]
        (128 << 20, "circuit bad"),
    ] {
        for length in [limit as u64 + 1, 1 << 36] {
            File::create(sandbox.path("bad")).unwrap().set_len(length).unwrap();
            refuses(&sandbox, line, "too-large", &["bad", &limit.to_string()]);
        }
    }
}

#[test]
fn a_file_that_states_no_size_is_read_up_to_the_limit() {
    let sandbox = Sandbox::new();
    refuses(&sandbox, "wrap-aes-key --key secret.key /dev/zero -o out", "too-large", &["4096"]);
    let piped = r#"(printf '%100000s' ''; cat values.json) | "$0" encrypt --key secret.key --program loan.json "$@""#;
    let mut command = Command::new("sh");
    command.args(["-c", piped, BINARY, "/dev/stdin", "-o", "upload"]).current_dir(sandbox.path("."));
    assert!(command.status().unwrap().success());
    assert_eq!(sandbox.json("decrypt --key secret.key upload")["debt"], 9000);
}

/// The container with `lie` at `offset`, and a checksum that fits.
fn with_lie(container: &[u8], offset: usize, lie: &[u8]) -> Vec<u8> {
    let mut bytes = container[..container.len() - 16].to_vec();
    bytes[offset..][..lie.len()].copy_from_slice(lie);
    [&bytes[..], &blake3::hash(&bytes).as_bytes()[..16]].concat()
}

#[test]
fn a_length_that_lies_is_not_believed() {
    let sandbox = Sandbox::new();
    let upload = sandbox.upload();
    // The count of fields is at 24, and then come "income" and "debt".
    let array = 26 + 1 + "income".len() + 1;
    let payload = 26 + 2 * 6 + "incomedebt".len();
    for (offset, lie, code) in [
        (24, &[0xff; 2][..], "too-large"),
        (array, &[0xff; 4], "too-large"),
        (array, &(1u32 << 23).to_le_bytes(), "corrupt"),
        (payload, &[0xff; 4], "too-large"),
        (payload, &(255u32 << 20).to_le_bytes(), "corrupt"),
    ] {
        sandbox.write("bad", with_lie(&upload, offset, lie));
        for line in ["inspect bad", "decrypt --key secret.key bad", "run --key bad --program loan.json bad -o out"] {
            refuses(&sandbox, line, code, &["bad"]);
        }
    }
    for (key, line) in [
        (&KEYS.secret, "decrypt --key bad upload"),
        (&KEYS.public, "encrypt --key bad --program loan.json values.json -o out"),
        (&KEYS.packing, "run --key bad --program loan.json upload -o out"),
    ] {
        sandbox.write("bad", with_lie(key, 26, &(255u32 << 20).to_le_bytes()));
        refuses(&sandbox, line, "corrupt", &["bad"]);
    }
}

#[test]
fn oversized_programs_and_values_are_refused() {
    let sandbox = Sandbox::new();
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    let with = |list: &str, items: &str| LOAN.replacen(&format!("\"{list}\": ["), &format!("\"{list}\": [{items}"), 1);
    for (program, code, word) in [
        (with("nodes", &"0,".repeat(1 << 20)), "too-large", "1048576"),
        (with("inputs", &"0,".repeat(MAX_FIELDS)), "too-large", "1024"),
        (with("nodes", &format!("{deep},")), "invalid-program", "node 0"),
        (with("inputs", r#"{ "name": "x", "type": "u256[16777216]" },"#), "too-large", "limit"),
        (deep.clone(), "invalid-program", "cannot be read"),
    ] {
        sandbox.write("bad", program);
        refuses(&sandbox, READ_PROGRAM, code, &["bad", word]);
    }
    for (values, word) in [
        (format!(r#"{{ "debt": 1, "income": {deep} }}"#), "income"),
        (format!(r#"{{ "debt": 1, "income": {} }}"#, "9".repeat(1 << 20)), "income"),
        (format!(r#"{{ "debt": 1, "income": "0x{}" }}"#, "f".repeat(1 << 20)), "income"),
        (r#"{ "debt": 1, "income": 1e2000000000 }"#.into(), "income"),
        (format!(r#"{{ {} "income": 1 }}"#, r#""debt": 1,"#.repeat(100_000)), "twice"),
    ] {
        sandbox.write("bad", values);
        refuses(&sandbox, READ_VALUES, "invalid-value", &["bad", word]);
    }
}

#[test]
#[cfg(feature = "research")]
fn an_oversized_circuit_is_refused() {
    let sandbox = Sandbox::new();
    for (circuit, code, line) in [
        ("1099511627776 3\n1 2\n1 1\n", "too-large", "line 1"),
        ("1 1099511627776\n1 2\n1 1\n", "too-large", "line 1"),
        ("4194304 3\n1 2\n1 1\n", "invalid-program", "line 1"),
        ("1 3\n1099511627776 2\n1 1\n", "invalid-program", "line 2"),
        ("1 3\n1 2\n1 1099511627776\n", "invalid-program", "line 3"),
        ("1 3\n1 2\n1 1\n2199023255552 1099511627776 0 1 2 MAND\n", "invalid-program", "line 4"),
    ] {
        sandbox.write("bad", circuit);
        refuses(&sandbox, "circuit bad 0", code, &["bad", line]);
    }
}
