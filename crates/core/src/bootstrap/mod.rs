//! Blind rotation, and the bootstraps that are built on it.

mod circuit;
mod decomposition;
mod halves;
mod modulus_switch;
mod programmable;
mod rotation;
mod slowdown;
mod switch;
mod vertical;

pub use circuit::{CircuitKey, gadget_levels};
#[cfg(test)]
pub use modulus_switch::best_rounding;
pub use modulus_switch::switch_modulus;
pub use programmable::{BootstrapKey, Lookup, Table, sum_thresholds};
pub use rotation::{PairProducts, Rotation, RotationKey};
pub use slowdown::slowdown;
pub use switch::KeySwitch;
pub use vertical::{cmux_tree, vertical_packing};
