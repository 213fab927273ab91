//! The parts of a server key. A key file has one container for each part, end to end.
//!
//! A part is a name and a list of segments. Its size, its writer, its reader, its memory and the programs that need it
//! all follow from that list.

use std::fmt;
use std::str::FromStr;

use super::secret::ShortKey;
use super::segment::{Segment, Task};
use crate::container::{BARE_FRAME_BYTES, Frame, KeyId, Kind};
use crate::error::{Error, Result, choose, error};
use crate::math::sampling::SEED_BYTES;
use crate::params::sets;

/// A part of the server key. Each is made and uploaded when a program first needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Part {
    /// Bootstraps digits: nearly every operation needs it.
    Compute = 1,
    /// Transciphers uploads in `lwr` mode.
    Lwr = 2,
    /// Packs results: every evaluation needs it.
    Packing = 3,
    /// Bootstraps bits into selectors: for large tables, `at` on long arrays, and AES.
    Circuit = 4,
    /// Optional. It makes the work of `Compute` and `Lwr` faster, by two key bits a step.
    Pairs = 5,
    /// Optional. It makes the work of `Circuit` faster in the same way.
    CircuitPairs = 6,
}

struct Description {
    name: &'static str,
    is_optional: bool,
    segments: &'static [Segment],
}

impl Part {
    /// Every part, in the order in which a key file holds them.
    pub const ALL: &[Self] = &[Self::Compute, Self::Lwr, Self::Packing, Self::Circuit, Self::Pairs, Self::CircuitPairs];

    fn description(self) -> &'static Description {
        use Segment::{KeySwitch, Rotation, SchemeSwitch, Trace};
        use ShortKey::{Circuit, Lwr, Small};
        match self {
            Self::Compute => &Description {
                name: "compute",
                is_optional: false,
                segments: &[Rotation(Small, sets::SINGLE.rotation), KeySwitch(Small, sets::SINGLE.switching)],
            },
            Self::Lwr => &Description { name: "lwr", is_optional: false, segments: &[Rotation(Lwr, sets::LWR_SINGLE)] },
            Self::Packing => &Description {
                name: "packing",
                is_optional: false,
                segments: &[Trace(Task::Pack, sets::PACKING_GADGET)],
            },
            Self::Circuit => &Description {
                name: "circuit",
                is_optional: false,
                segments: &[
                    Trace(Task::CircuitBootstrap, sets::CONVERSION_GADGET),
                    SchemeSwitch(sets::CONVERSION_GADGET),
                    Rotation(Circuit, sets::CIRCUIT_SINGLE.rotation),
                    KeySwitch(Circuit, sets::CIRCUIT_SINGLE.switching),
                ],
            },
            Self::Pairs => &Description {
                name: "pairs",
                is_optional: true,
                segments: &[Rotation(Small, sets::PAIRS.rotation), Rotation(Lwr, sets::LWR_PAIRS)],
            },
            Self::CircuitPairs => &Description {
                name: "circuit-pairs",
                is_optional: true,
                segments: &[Rotation(Circuit, sets::CIRCUIT_PAIRS.rotation)],
            },
        }
    }

    /// The exact size of the part's container.
    pub fn byte_len(self) -> usize {
        BARE_FRAME_BYTES + self.payload_len()
    }

    /// Whether it only makes other parts' work faster.
    pub fn is_optional(self) -> bool {
        self.description().is_optional
    }

    /// The memory that it takes when it is prepared.
    #[doc(hidden)]
    pub fn memory_bytes(self) -> usize {
        self.segments().iter().map(|segment| segment.memory_bytes()).sum()
    }

    pub(crate) fn serves(self, task: Task) -> bool {
        self.segments().iter().any(|segment| segment.task() == task)
    }

    pub(super) fn segments(self) -> &'static [Segment] {
        self.description().segments
    }

    pub(super) fn payload_len(self) -> usize {
        SEED_BYTES + self.segments().iter().map(|segment| segment.byte_len()).sum::<usize>()
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.description().name)
    }
}

impl FromStr for Part {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose("key part", Self::ALL, text)
    }
}

/// A part whose container has been checked.
pub struct SeededPart<'a> {
    pub part: Part,
    /// The seed of its masks, and then the bodies of its segments.
    pub payload: &'a [u8],
}

/// Checks a server key file, and finds its parts.
pub fn read_parts(mut bytes: &[u8]) -> Result<(KeyId, Vec<SeededPart<'_>>)> {
    let mut key_id = None;
    let mut parts = Vec::<SeededPart<'_>>::new();
    loop {
        let (frame, rest) = Frame::read_first(bytes, &[Kind::ServerKey])?;
        let part = frame.variant(Part::ALL, |part| part as u8)?;
        frame.expect_len(part.payload_len())?;
        let key_id = *key_id.get_or_insert(frame.header.key_id);
        key_id.check(&format!("the {part} part"), frame.header.key_id)?;
        if parts.iter().any(|earlier| earlier.part == part) {
            return Err(error!(Corrupt, "the server key holds its {part} part twice; make it again"));
        }
        parts.push(SeededPart { part, payload: frame.payload });
        if rest.is_empty() {
            return Ok((key_id, parts));
        }
        bytes = rest;
    }
}
