//! The public surface of the libraries, and the direction of every crate's imports.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use fheather_checks::{imports, surface};

#[test]
fn the_libraries_keep_their_surface() {
    for name in ["core", "fhew", "tensor"] {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/surface/rust-{name}.txt"));
        let found = surface(name);
        if env::var_os("UPDATE_SURFACE").is_some() {
            fs::write(&file, found.iter().flat_map(|line| [line, "\n"]).collect::<String>()).unwrap();
        }
        let kept: BTreeSet<String> = fs::read_to_string(&file).unwrap().lines().map(String::from).collect();
        let (lost, new): (Vec<_>, Vec<_>) = (kept.difference(&found).collect(), found.difference(&kept).collect());
        assert!(lost.is_empty(), "users of {name} may depend on these, which are gone or changed: {lost:#?}");
        assert!(new.is_empty(), "if these are to be kept for ever, run `make surface`: {new:#?}");
    }
}

#[test]
fn the_layers_of_the_core_import_only_those_below_them() {
    let layers = "limits simd math params lattice bootstrap keys cipher digits program inspect toolbox";
    let (layers, imports): (Vec<&str>, _) = (layers.split(' ').collect(), imports("core"));
    assert_eq!(imports.len(), layers.len());
    assert!(imports["bootstrap"].contains("lattice"));
    for (at, layer) in layers.iter().enumerate() {
        let upward: Vec<_> = imports[*layer].iter().filter(|other| !layers[..at].contains(&other.as_str())).collect();
        assert!(upward.is_empty(), "{layer} imports {upward:?}");
    }
}

#[test]
fn the_modules_of_the_other_crates_form_no_circle() {
    for name in ["base", "fhew", "native", "tensor", "wasm"] {
        let mut left = imports(name);
        assert!(left.len() > 1);
        while let Some(free) = left.keys().find(|module| left[*module].iter().all(|other| !left.contains_key(other))) {
            left.remove(&free.clone());
        }
        assert!(left.is_empty(), "{name} has a circle among {left:#?}");
    }
}
