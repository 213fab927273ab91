//! The table of a tree bootstrap, and the test polynomial that its first level gives for its second.

use crate::bootstrap::sum_thresholds;
use crate::lattice::{Glwe, Lwe, TraceKey};
use crate::math::fft::Workspace;
use crate::params::{DIGIT_VALUES, RING};

/// Up to 16 rows of up to 16 entries, each from 0 to 3.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rows {
    pub(super) width: usize,
    pub(super) entries: Vec<i8>,
}

impl Rows {
    /// Bit 0 or 1 of each entry, row by row.
    pub(super) fn plane(&self, bit: usize) -> impl Iterator<Item = Vec<i8>> {
        self.entries.chunks(self.width).map(move |row| row.iter().map(|entry| entry >> bit & 1).collect())
    }

    /// Packs the test polynomial, whose entry i is f(i, x). The plain thresholds of x give the entries' low bits, and
    /// the doubled ones their high bits. A bit that is constant within each row needs no thresholds.
    pub(super) fn pack(&self, thresholds: [&[Lwe<u32>]; 2], key: &TraceKey, workspace: &mut Workspace) -> Glwe<u32> {
        let mut entries = vec![Lwe::trivial(RING.dimension(), 0); DIGIT_VALUES];
        for (bit, thresholds) in thresholds.into_iter().enumerate() {
            for (entry, row) in entries.iter_mut().zip(self.plane(bit)) {
                entry.add_scaled(&sum_thresholds(thresholds, bit == 1, &row), 1);
            }
        }
        key.pack_boxes(&entries, workspace).convert()
    }
}
