//! The feature `research`, which a commercial user may have to leave out.

use std::process::Command;

use crate::sandbox::{Sandbox, repository};

/// The crates of TFHE-rs that go into the binary when it is built with `flags`, on this platform.
fn tfhe_crates(flags: &[&str]) -> Vec<String> {
    let mut tree = Command::new(env!("CARGO"));
    tree.args("tree --locked --package fheather-native --edges normal,build --prefix none".split(' ')).args(flags);
    let output = tree.current_dir(repository()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let names = str::from_utf8(&output.stdout).unwrap().lines().filter_map(|line| line.split(' ').next());
    let mut names: Vec<String> = names.filter(|name| name.starts_with("tfhe")).map(String::from).collect();
    names.sort();
    names.dedup();
    names
}

#[test]
fn only_research_code_links_tfhe_fft_and_tfhe_ntt() {
    assert_eq!(tfhe_crates(&[]), ["tfhe-fft", "tfhe-ntt"]);
    assert_eq!(tfhe_crates(&["--no-default-features"]), [""; 0]);
}

#[test]
fn the_feature_decides_whether_the_research_commands_exist() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("--help").contains("Bristol"), cfg!(feature = "research"));
    assert_eq!(sandbox.run("bench --help").contains("fhew-ginx"), cfg!(feature = "research"));
}
