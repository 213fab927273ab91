//! Reads the workspace's source, for the tests that hold its public surface and the direction of its imports.

mod imports;
mod modules;
mod surface;

pub use imports::{circles, imports};
pub use surface::surface;
