//! What a benchmark is, and the figures that it reports.

use fheather_core::Result;
use serde::Serialize;

use crate::rig::Rig;

/// One measured quantity.
#[derive(Serialize)]
pub struct Figure {
    #[serde(skip)]
    pub name: &'static str,
    pub value: f64,
    pub unit: &'static str,
}

/// A benchmark: its name on the command line, its line of help, and the function that measures it.
pub struct Benchmark {
    pub name: &'static str,
    pub about: &'static str,
    pub measure: fn(&Rig) -> Result<Vec<Figure>>,
}
