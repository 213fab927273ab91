//! Tables of figures beside those of a paper, and the units that the papers use.

use fheather_core::Result;

use crate::figure::Figure;
use crate::rig::{check, time};

/// Figures that are named by row and column.
#[derive(Default)]
pub struct Table {
    pub row: String,
    pub figures: Vec<Figure>,
}

impl Table {
    pub fn put(&mut self, column: &str, value: f64, unit: &'static str) {
        // The name is leaked, since a figure's name must last as long as the process.
        self.figures.push(Figure { name: format!("{}-{column}", self.row).leak(), value, unit });
    }

    /// Adds our measurement, followed by the figure that the paper reports.
    pub fn add(&mut self, column: &str, ours: f64, papers: f64, unit: &'static str) {
        self.put(column, ours, unit);
        self.put(&format!("{column}-paper"), papers, unit);
    }
}

pub fn milliseconds<T>(work: impl FnMut() -> Result<T>) -> Result<f64> {
    Ok(1e3 * time(work)?.0.processor)
}

pub fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

/// Refuses a phase that is not within 1/32 of the one `expected`.
pub fn check_phase(phase: u64, expected: u64) -> Result<()> {
    check(phase.wrapping_sub(expected).wrapping_add(1 << 59) >> 60 == 0)
}
