//! The GLWE ciphertexts of a large key, held whole or as a seed and bodies (MOSFHET, section 3.11).

use std::ops::Range;

use super::{Key, Shape};
use crate::error::Result;
use crate::lattice::{Decoder, Encryptor, Glwe};
use crate::math::bits::packed_len;
use crate::params::Ring;

/// How an evaluation key is held in memory (MOSFHET, section 3.11). The example of
/// [`PublicSwitch`](super::PublicSwitch) uses a seeded key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Masks and bodies, ready for use.
    Expanded,
    /// Bodies alone. Each mask is drawn from a seed whenever it is used, by ChaCha12: the paper's Xoroshiro is faster,
    /// but its masks are linear in the seed, and LWE with such masks has no security argument.
    Seeded,
}

impl Storage {
    /// Refuses a key of `rows` ciphertexts of `shape` that is too large to hold in this way.
    pub(super) fn check(self, shape: &Shape, rows: usize) -> Result<()> {
        shape.check_rows(if self == Self::Seeded { rows / (shape.0.rank + 1) } else { rows })
    }
}

pub(super) struct Rows {
    ring: Ring,
    held: Held,
    /// With a seed for the masks.
    pub bytes: usize,
}

enum Held {
    Expanded(Vec<Glwe<u64>>),
    Seeded(Vec<u8>),
}

impl Rows {
    /// The `count` ciphertexts that `write` makes under `key`.
    pub fn new(
        key: &Key,
        count: usize,
        storage: Storage,
        write: impl FnOnce(&mut Encryptor, &mut Vec<u8>),
    ) -> Result<Self> {
        let ring = key.shape.0;
        storage.check(&key.shape, count)?;
        let seeded = key.seeded(|encryptor, out| {
            // Growing by doubling could take twice the memory.
            out.reserve_exact(count * packed_len(ring.degree, ring.body_bits()));
            write(encryptor, out);
        });
        let bytes = seeded.len();
        let held = match storage {
            Storage::Seeded => Held::Seeded(seeded),
            Storage::Expanded => {
                let mut decoder = Decoder::new(&seeded);
                Held::Expanded((0..count).map(|_| decoder.glwe(&ring, ring.degree, ring.body_bits())).collect())
            }
        };
        Ok(Self { ring, held, bytes })
    }

    /// Calls `visit` with each row of the range and its number.
    pub fn visit(&self, range: Range<usize>, mut visit: impl FnMut(usize, &Glwe<u64>)) {
        let ring = &self.ring;
        match &self.held {
            Held::Expanded(rows) => range.for_each(|at| visit(at, &rows[at])),
            Held::Seeded(bytes) => {
                let mut decoder = Decoder::new(bytes);
                decoder.skip(range.start, packed_len(ring.degree, ring.body_bits()));
                let mut row = Glwe::zero(ring);
                for at in range {
                    let (mask, body) = row.parts_mut();
                    decoder.read(mask, body, ring.body_bits());
                    visit(at, &row);
                }
            }
        }
    }
}
