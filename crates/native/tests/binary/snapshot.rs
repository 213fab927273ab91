//! Compares a public surface with its snapshot in `tests/surface`.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

/// Each line is one promise. With `UPDATE_SURFACE` set, new lines are added to the snapshot, unless one was lost.
pub fn check(name: &str, lines: impl IntoIterator<Item = String>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/surface").join(name);
    let now: BTreeSet<String> = lines.into_iter().collect();
    let promised: BTreeSet<String> = fs::read_to_string(&path).unwrap().lines().map(String::from).collect();
    let (lost, added) = (Vec::from_iter(promised.difference(&now)), Vec::from_iter(now.difference(&promised)));
    assert!(lost.is_empty(), "{name}: lost, which is a break: {lost:#?}\nadded: {added:#?}");
    if env::var_os("UPDATE_SURFACE").is_some() {
        fs::write(&path, now.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    } else {
        assert!(added.is_empty(), "{name}: added: {added:#?}\nif these are to be kept for ever, run `make surface`");
    }
}
