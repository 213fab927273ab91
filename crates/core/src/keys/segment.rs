//! The segments that key parts are made of. Each kind says here how long it is, how a client writes it, how a server
//! reads it, and how much memory it then takes.

use std::sync::Arc;

use super::secret::{SecretKey, ShortKey};
use crate::bootstrap::{PairProducts, RotationKey};
use crate::lattice::{
    Decoder, Encryptor, GlweSecret, KeySwitchKey, LweSecret, SchemeSwitchKey, Split, TraceKey, gadget_rows_len,
};
use crate::math::fft::Fft;
use crate::math::gadget::Gadget;
use crate::params::{KeySwitching, RING, RotationSet, Step};
use crate::simd::Backend;

/// How many bits of the ring key have their key-switching rows written as one piece.
const PIECE_BITS: usize = 8;

/// A kind of work that an evaluation needs key material for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    Bootstrap,
    Transcipher,
    Pack,
    CircuitBootstrap,
}

/// A run of ciphertexts within a key part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Segment {
    /// A GGSW encryption for each step of a rotation by a short key: of its bit, or of the product of its pair.
    Rotation(ShortKey, RotationSet),
    /// The LWE key switch from the ring key to a short key.
    KeySwitch(ShortKey, KeySwitching),
    /// The keys of the ring's automorphisms, for the given task.
    Trace(Task, Gadget),
    /// The GGSW encryption of minus the ring key.
    SchemeSwitch(Gadget),
}

/// A segment as a server computes with it.
pub enum Prepared {
    Rotation(RotationKey),
    PairProducts(Arc<PairProducts>),
    KeySwitch(KeySwitchKey),
    Trace(TraceKey),
    SchemeSwitch(SchemeSwitchKey),
}

/// The secrets that a client writes segments from.
pub struct Secrets {
    key: SecretKey,
    ring: GlweSecret,
    /// The short key that was used last.
    short: Option<(ShortKey, LweSecret)>,
}

impl Secrets {
    pub fn new(backend: Backend, key: &SecretKey) -> Self {
        Self { key: key.duplicate(), ring: key.ring_key(backend), short: None }
    }

    fn with_short(&mut self, name: ShortKey) -> (&mut GlweSecret, &LweSecret) {
        self.short.take_if(|(held, _)| *held != name);
        (&mut self.ring, &self.short.get_or_insert_with(|| (name, self.key.short_key(name))).1)
    }
}

impl Segment {
    /// The work that it serves.
    pub fn task(self) -> Task {
        match self {
            Self::Rotation(key, _) | Self::KeySwitch(key, _) => match key {
                ShortKey::Small => Task::Bootstrap,
                ShortKey::Lwr => Task::Transcipher,
                ShortKey::Circuit => Task::CircuitBootstrap,
            },
            Self::Trace(task, _) => task,
            Self::SchemeSwitch(_) => Task::CircuitBootstrap,
        }
    }

    /// The bytes that it takes in a part.
    pub fn byte_len(self) -> usize {
        match self {
            Self::Rotation(_, set) => set.steps() * gadget_rows_len(set.ring(), set.ring().rank + 1, set.gadget()),
            Self::KeySwitch(_, to) => RING.dimension() * to.gadget.levels as usize * size_of::<u32>(),
            Self::Trace(_, gadget) => gadget_rows_len(&RING, TraceKey::polynomials(&RING), gadget),
            Self::SchemeSwitch(gadget) => gadget_rows_len(&RING, SchemeSwitchKey::polynomials(&RING), gadget),
        }
    }

    /// The memory that it takes when it is prepared.
    pub fn memory_bytes(self) -> usize {
        let spectra = |rows: usize| rows * (RING.rank + 1) * RING.degree * size_of::<f64>();
        match self {
            Self::Rotation(_, set) => spectra(set.steps() * set.rows()),
            Self::KeySwitch(_, to) => KeySwitchKey::memory_bytes(RING.dimension(), &to),
            Self::Trace(_, gadget) => spectra(TraceKey::polynomials(&RING) * gadget.levels as usize),
            Self::SchemeSwitch(gadget) => spectra(SchemeSwitchKey::polynomials(&RING) * gadget.levels as usize),
        }
    }

    /// How many pieces it is written in, so that a client need neither hold it whole nor block for long.
    pub fn pieces(self) -> usize {
        match self {
            Self::Rotation(_, set) => set.steps(),
            Self::KeySwitch(..) => RING.dimension() / PIECE_BITS,
            Self::Trace(..) | Self::SchemeSwitch(_) => 1,
        }
    }

    /// Appends one piece to `out`. The pieces must be written in order.
    pub fn write(self, piece: usize, secrets: &mut Secrets, encryptor: &mut Encryptor, out: &mut Vec<u8>) {
        match self {
            Self::Rotation(key, set) => {
                let (ring, short) = secrets.with_short(key);
                let bits = &short.bits()[piece * set.step().bits()..][..set.step().bits()];
                encryptor.ggsw(ring, set.gadget(), bits.iter().fold(1, |product, bit| product & bit), out);
            }
            Self::KeySwitch(key, to) => {
                let (ring, short) = secrets.with_short(key);
                encryptor.lwe_switch_rows(
                    &ring.extracted().bits()[piece * PIECE_BITS..][..PIECE_BITS],
                    short,
                    &to,
                    out,
                );
            }
            Self::Trace(_, gadget) => TraceKey::write(encryptor, &mut secrets.ring, gadget, out),
            Self::SchemeSwitch(gadget) => SchemeSwitchKey::write(encryptor, &mut secrets.ring, gadget, out),
        }
    }

    /// Reads and transforms all of it.
    pub fn read(self, decoder: &mut Decoder<'_>, fft: &Arc<Fft>) -> Prepared {
        match self {
            Self::Rotation(_, set) => match set.step() {
                Step::Single => Prepared::Rotation(RotationKey::read(decoder, fft, set)),
                Step::Pair => Prepared::PairProducts(Arc::new(PairProducts::read(decoder, fft, set))),
            },
            Self::KeySwitch(_, to) => {
                let next_row = || decoder.lwe(to.dimension);
                Prepared::KeySwitch(KeySwitchKey::new(fft.backend(), RING.dimension(), &to, next_row))
            }
            Self::Trace(_, gadget) => Prepared::Trace(TraceKey::read(decoder, fft, &RING, gadget, Split::WHOLE)),
            Self::SchemeSwitch(gadget) => {
                Prepared::SchemeSwitch(SchemeSwitchKey::read(decoder, fft, &RING, gadget, Split::WHOLE))
            }
        }
    }
}
