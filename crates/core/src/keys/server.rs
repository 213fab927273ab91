//! The server key, transformed for evaluation.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::part::{Part, SeededPart, read_parts};
use super::segment::{Prepared, Segment, Task};
use crate::bootstrap::{BootstrapKey, CircuitKey, RotationKey};
use crate::container::KeyId;
use crate::error::{Result, error};
use crate::expansion::{Expander, PackedKey};
use crate::lattice::{Decoder, TraceKey};
use crate::math::fft::Fft;
use crate::params::RING;
use crate::simd::Backend;

/// Some or all parts of one client's server key, ready for use. Clones share the memory.
#[derive(Clone)]
pub struct ServerKey {
    id: KeyId,
    /// The prepared segments of each part, in the part's order.
    parts: BTreeMap<Part, Arc<[Prepared]>>,
}

fn prepare(backend: Backend, seeded: &SeededPart<'_>) -> Arc<[Prepared]> {
    let fft = Fft::new(backend, RING.degree);
    let mut decoder = Decoder::new(seeded.payload);
    seeded.part.segments().iter().map(|segment| segment.read(&mut decoder, &fft)).collect()
}

/// The last prepared segment of the given kind that serves a task. An evaluation has checked that there is one.
macro_rules! segment {
    ($key:expr, $task:expr, $kind:ident) => {
        $key.serving($task)
            .filter_map(|prepared| if let Prepared::$kind(found) = prepared { Some(found) } else { None })
            .last()
            .expect("an evaluation checks for its parts first")
    };
}

impl ServerKey {
    /// Checks and prepares a `server.key` file, or any one part of it. A compact part is expanded later, by the first
    /// evaluation that needs it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_parts(bytes, Part::ALL)
    }

    /// The same, but spends no time or memory on preparing the parts that are not `wanted`.
    pub fn from_parts(bytes: &[u8], wanted: &[Part]) -> Result<Self> {
        let backend = Backend::chosen()?;
        let (id, seeded) = read_parts(bytes)?;
        let seeded = seeded.iter().filter(|seeded| wanted.contains(&seeded.part));
        Ok(Self { id, parts: seeded.map(|seeded| (seeded.part, prepare(backend, seeded))).collect() })
    }

    /// A key with no parts yet.
    pub fn empty(key_id: KeyId) -> Self {
        Self { id: key_id, parts: BTreeMap::new() }
    }

    /// Adds the parts of `other`, which must belong to the same key.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.id.check("the part", other.id)?;
        self.parts.extend(other.parts);
        Ok(())
    }

    /// The key that it belongs to.
    pub fn key_id(&self) -> KeyId {
        self.id
    }

    /// The parts that it holds.
    pub fn parts(&self) -> Vec<Part> {
        self.parts.keys().copied().collect()
    }

    /// The memory that its parts take now. It grows when an evaluation expands a compact part.
    pub fn memory_bytes(&self) -> usize {
        let is_waiting = |prepared: &Prepared| matches!(prepared, Prepared::Packed(packed) if !packed.is_started());
        self.segments().filter(|(_, prepared)| !is_waiting(prepared)).map(|(segment, _)| segment.memory_bytes()).sum()
    }

    pub(crate) fn require(&self, parts: &[Part]) -> Result<()> {
        let missing: Vec<String> = parts.iter().filter(|p| !self.parts.contains_key(p)).map(Part::to_string).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let missing = missing.join(" and ");
        Err(error!(NotFound, "the server key lacks what this program needs: {missing}; make it with all its parts"))
    }

    pub(crate) fn only(&self, parts: &[Part]) -> Self {
        let mut rest = self.clone();
        rest.parts.retain(|part, _| parts.contains(part));
        rest
    }

    fn segments(&self) -> impl Iterator<Item = (&Segment, &Prepared)> {
        self.parts.iter().flat_map(|(part, prepared)| part.segments().iter().zip(prepared.iter()))
    }

    fn serving(&self, task: Task) -> impl Iterator<Item = &Prepared> {
        self.segments().filter(move |(segment, _)| segment.serves(task)).map(|(_, prepared)| prepared)
    }

    /// The last segment that is a whole rotation key for a task, which is the fastest.
    fn last_rotation(&self, task: Task) -> Option<&Prepared> {
        self.serving(task).filter(|prepared| matches!(prepared, Prepared::Rotation(_) | Prepared::Packed(_))).last()
    }

    /// The packed key that a task rotates by, if it does, and the expander for it.
    pub(super) fn packed(&self, task: Task) -> Option<(&PackedKey, &Expander)> {
        let Prepared::Packed(packed) = self.last_rotation(task)? else { return None };
        Some((packed, segment!(self, task, Expander)))
    }

    /// The fastest rotation key that the parts give for a task. A packed one is expanded here, if it is not yet.
    pub(crate) fn rotation(&self, task: Task) -> RotationKey {
        if let Some((packed, expander)) = self.packed(task) {
            return packed.key(expander).clone();
        }
        let key = segment!(self, task, Rotation);
        let by_pairs = |prepared: &Prepared| match prepared {
            Prepared::PairProducts(products) => key.by_pairs(products),
            _ => None,
        };
        self.serving(task).find_map(by_pairs).unwrap_or_else(|| key.clone())
    }

    pub(crate) fn compute(&self) -> BootstrapKey<'_> {
        let task = Task::Bootstrap;
        BootstrapKey { key_switch: segment!(self, task, KeySwitch), rotation: self.rotation(task) }
    }

    pub(crate) fn lwr(&self) -> RotationKey {
        self.rotation(Task::Transcipher)
    }

    pub(crate) fn packing(&self) -> &TraceKey {
        segment!(self, Task::Pack, Trace)
    }

    pub(crate) fn circuit(&self) -> CircuitKey<'_> {
        let task = Task::CircuitBootstrap;
        CircuitKey {
            key_switch: segment!(self, task, KeySwitch),
            rotation: self.rotation(task),
            trace: segment!(self, task, Trace),
            scheme_switch: segment!(self, task, SchemeSwitch),
        }
    }
}

impl fmt::Debug for ServerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerKey").field("id", &self.id).field("parts", &self.parts()).finish()
    }
}
