//! The public surface of the libraries, and the direction of every crate's imports.

#[path = "../../native/tests/binary/snapshot.rs"]
mod snapshot;

use fheather_checks::{imports, surface};

#[test]
fn the_libraries_keep_their_surface() {
    for name in ["core", "fhew", "tensor"] {
        snapshot::check(&format!("rust-{name}.txt"), surface(name));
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
