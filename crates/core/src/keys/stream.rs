//! Makes the server key a chunk at a time, so that no one has to hold it.

use super::{Part, SecretKey};
use crate::container::{Header, KeyId, Kind, Writer};
use crate::error::{Result, error};
use crate::lattice::{Encryptor, GlweSecret, LweSecret, SchemeSwitchKey, TraceKey};
use crate::math::gadget::Gadget;
use crate::math::sampling::Seed;
use crate::params::{KEY_SWITCHING, KeySwitching, PACKING_GADGET, ROTATION_GADGET, circuit};
use crate::simd::Backend;

/// Steps in a chunk: about 100 kB and a millisecond.
const CHUNK_STEPS: usize = 4;

/// Bits of the ring key whose key-switching rows make one step.
const STEP_BITS: usize = 8;

/// The bytes of a `server.key` file, made as they are read.
///
/// Every stream has its own masks and noise. One that was interrupted cannot be resumed: start another.
pub struct ServerKeyStream {
    secrets: Secrets,
    key_id: KeyId,
    byte_len: usize,
    /// Last first, each with its fresh randomness.
    queued: Vec<(Part, Seed)>,
    current: Option<PartInProgress>,
}

struct Secrets {
    ring: GlweSecret,
    small: LweSecret,
    lwr: LweSecret,
    circuit: LweSecret,
}

struct PartInProgress {
    part: Part,
    writer: Writer,
    encryptor: Encryptor,
    step: usize,
}

impl SecretKey {
    /// Starts making the given parts of the server key, each once.
    pub fn server_key(&self, parts: &[Part]) -> Result<ServerKeyStream> {
        ServerKeyStream::new(Backend::chosen()?, self, parts, &Seed::random()?)
    }
}

impl ServerKeyStream {
    pub(crate) fn new(backend: Backend, key: &SecretKey, parts: &[Part], fresh: &Seed) -> Result<Self> {
        if parts.is_empty() {
            return Err(error!(InvalidValue, "the list of key parts is empty; name at least one").with_field("parts"));
        }
        let wanted = Part::ALL.iter().rev().filter(|part| parts.contains(part));
        let queued: Vec<_> = wanted.map(|part| (*part, fresh.derive(&format!("fheather 1 part {part}")))).collect();
        Ok(Self {
            secrets: Secrets {
                ring: key.ring_key(backend),
                small: key.small_key(),
                lwr: key.lwr_key(),
                circuit: key.circuit_key(),
            },
            key_id: key.key_id(),
            byte_len: queued.iter().map(|(part, _)| part.byte_len()).sum(),
            queued,
            current: None,
        })
    }

    /// The size of the whole stream.
    pub fn byte_len(&self) -> usize {
        self.byte_len
    }

    fn start_part(&mut self) -> Option<PartInProgress> {
        // Cloned, and then dropped in place: a move would leave an unwiped copy in the vector.
        let (part, fresh) = self.queued.last()?.clone();
        self.queued.truncate(self.queued.len() - 1);
        let header = Header { kind: Kind::ServerKey, variant: part as u8, key_id: self.key_id, fields: Vec::new() };
        let mut writer = Writer::for_key(&header, part.payload_len());
        let encryptor = Encryptor::new(&fresh, writer.payload());
        Some(PartInProgress { part, writer, encryptor, step: 0 })
    }
}

impl Iterator for ServerKeyStream {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        // The part never moves out, which would leave its noise seed behind, unwiped.
        if self.current.is_none() {
            self.current = self.start_part();
        }
        let current = self.current.as_mut()?;
        if (0..CHUNK_STEPS).all(|_| current.advance(&mut self.secrets)) {
            return Some(current.writer.take());
        }
        let last = current.writer.finish();
        self.current = None;
        Some(last)
    }
}

fn products(key: &LweSecret) -> impl Iterator<Item = i32> {
    key.bits().as_chunks().0.iter().map(|[first, second]| first & second)
}

impl PartInProgress {
    /// Writes the next step, unless the part is complete.
    fn advance(&mut self, secrets: &mut Secrets) -> bool {
        let (step, ring) = (self.step, &mut secrets.ring);
        self.step += 1;
        let (encryptor, out) = (&mut self.encryptor, self.writer.payload());
        match (self.part, step) {
            (Part::Compute, _) => {
                return self.bootstrap_step(step, ring, &secrets.small, &KEY_SWITCHING, ROTATION_GADGET);
            }
            (Part::Lwr, _) => match secrets.lwr.bits().get(step) {
                Some(bit) => encryptor.ggsw(ring, ROTATION_GADGET, *bit, out),
                None => return false,
            },
            (Part::Packing, 0) => TraceKey::write(encryptor, ring, PACKING_GADGET, out),
            (Part::Packing, _) => return false,
            (Part::Circuit, 0) => TraceKey::write(encryptor, ring, circuit::CONVERSION_GADGET, out),
            (Part::Circuit, 1) => SchemeSwitchKey::write(encryptor, ring, circuit::CONVERSION_GADGET, out),
            (Part::Circuit, _) => {
                let (to, gadget) = (&circuit::KEY_SWITCHING, circuit::ROTATION_GADGET);
                return self.bootstrap_step(step - 2, ring, &secrets.circuit, to, gadget);
            }
            (Part::Pairs, _) => match products(&secrets.small).chain(products(&secrets.lwr)).nth(step) {
                Some(product) => encryptor.ggsw(ring, ROTATION_GADGET, product, out),
                None => return false,
            },
            (Part::CircuitPairs, _) => match products(&secrets.circuit).nth(step) {
                Some(product) => encryptor.ggsw(ring, circuit::ROTATION_GADGET, product, out),
                None => return false,
            },
        }
        true
    }

    /// A step of the rotation key of `small`, and then of the key switch to it.
    fn bootstrap_step(
        &mut self,
        step: usize,
        ring: &mut GlweSecret,
        small: &LweSecret,
        to: &KeySwitching,
        gadget: Gadget,
    ) -> bool {
        if let Some(bit) = small.bits().get(step) {
            self.encryptor.ggsw(ring, gadget, *bit, self.writer.payload());
            return true;
        }
        let bits = ring.extracted().bits().chunks(STEP_BITS).nth(step - to.dimension);
        bits.map(|bits| self.encryptor.lwe_switch_rows(bits, small, to, self.writer.payload())).is_some()
    }
}
