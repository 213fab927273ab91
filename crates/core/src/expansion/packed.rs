//! A rotation key that came as packs. It is expanded when it is first needed, by any threads, a unit at a time.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::expander::Expander;
use super::keys::{PACK, pack_count};
use super::units::Units;
use super::wide;
use crate::bootstrap::RotationKey;
use crate::lattice::{Decoder, Glwe};
use crate::math::fft::{Fft, Matrix, Workspace};
use crate::params::RotationSet;
use crate::params::wide::{PACK_VALUES, TREE_DEPTH, WIDE};

/// A unit of work is a subtree at this depth: 64 leaves, and about a hundredth of a second. It repeats the splits
/// above it, which costs 6% of the splitting and spares all order among units.
const UNIT_DEPTH: u32 = 4;

pub struct PackedKey {
    fft: Arc<Fft>,
    set: RotationSet,
    /// Rounded to 64 bits, which is far below the rounding of their bodies.
    packs: Vec<Glwe<u64>>,
    units: Units,
    /// The matrix of each step, from the key's first row until it is whole.
    steps: OnceLock<Vec<Mutex<Option<Matrix>>>>,
    key: OnceLock<RotationKey>,
    fingerprint: OnceLock<blake3::Hash>,
}

impl PackedKey {
    pub fn read(decoder: &mut Decoder<'_>, fft: &Arc<Fft>, set: RotationSet) -> Self {
        let read_pack = |_| {
            let mut pack = Glwe::zero(&WIDE);
            for (poly, words) in pack.polynomials_mut().zip(wide::read(decoder, PACK)) {
                poly.iter_mut().zip(words).for_each(|(out, word)| *out = (word.wrapping_add(1 << 63) >> 64) as u64);
            }
            pack
        };
        let packs: Vec<_> = (0..pack_count(&set)).map(read_pack).collect();
        let units = Units::new(packs.len() << UNIT_DEPTH);
        let (steps, key, fingerprint) = Default::default();
        Self { fft: Arc::clone(fft), set, packs, units, steps, key, fingerprint }
    }

    pub fn set(&self) -> &RotationSet {
        &self.set
    }

    pub fn is_expanded(&self) -> bool {
        self.key.get().is_some() || self.units.is_finished()
    }

    /// Whether its matrices take memory yet.
    pub fn is_started(&self) -> bool {
        self.key.get().is_some() || self.steps.get().is_some()
    }

    /// The share of the work that is done, from 0 to 1. Deriving the expander's tree keys counts as a fifth.
    pub fn share_done(&self, expander: &Expander) -> f64 {
        if self.is_expanded() { 1.0 } else { 0.2 * expander.chains.share_done() + 0.8 * self.units.share_done() }
    }

    /// Does one unit of the work. False if the key is expanded, or if all that can be done now is in other hands.
    pub fn advance(&self, expander: &Expander, workspace: &mut Workspace) -> bool {
        if self.is_expanded() {
            return false;
        }
        expander.chains.advance(|level| expander.derive_level(level, workspace))
            || (expander.chains.is_finished() && self.units.advance(|unit| self.expand_unit(expander, unit, workspace)))
    }

    /// Blocks until [`PackedKey::advance`] may find work, or the key is expanded.
    pub fn wait(&self, expander: &Expander) {
        expander.chains.wait();
        self.units.wait();
    }

    /// The expanded key. Whatever is left of the work is done first.
    pub fn key(&self, expander: &Expander) -> &RotationKey {
        while !self.is_expanded() {
            if !self.advance(expander, &mut Workspace::default()) {
                self.wait(expander);
            }
        }
        self.whole()
    }

    fn empty_steps(&self, count: usize) -> Vec<Matrix> {
        RotationKey::empty_steps(&self.fft, &self.set, count)
    }

    fn steps(&self) -> &[Mutex<Option<Matrix>>] {
        self.steps.get_or_init(|| self.empty_steps(self.set.steps()).into_iter().map(Some).map(Mutex::new).collect())
    }

    fn whole(&self) -> &RotationKey {
        self.key.get_or_init(|| {
            let take = |step: &Mutex<Option<Matrix>>| step.lock().unwrap_or_else(PoisonError::into_inner).take();
            RotationKey::from_steps(&self.fft, self.set, self.steps().iter().filter_map(take).collect())
        })
    }

    /// A leaf's number is its path from the root, lowest bit first.
    fn expand_unit(&self, expander: &Expander, unit: usize, workspace: &mut Workspace) {
        let (pack, path) = (unit >> UNIT_DEPTH, unit % (1 << UNIT_DEPTH));
        let mut node = self.packs[pack].clone();
        for depth in 0..UNIT_DEPTH {
            let [even, odd] = expander.split(node, depth, workspace);
            node = if path >> depth & 1 == 0 { even } else { odd };
        }
        let weights = self.set.packed_weights();
        let mut nodes = vec![(node, UNIT_DEPTH, pack * PACK_VALUES + path)];
        while let Some((node, depth, value)) = nodes.pop() {
            if value >= self.set.ggsws() * weights.len() {
                continue;
            }
            if depth == TREE_DEPTH {
                self.set_rows(expander, &node, value / weights.len(), weights[value % weights.len()], workspace);
                continue;
            }
            let [even, odd] = expander.split(node, depth, workspace);
            nodes.extend([(odd, depth + 1, value + (1 << depth)), (even, depth + 1, value)]);
        }
    }

    /// Makes the rows of one GGSW ciphertext whose finest weight is 2^−`bits`.
    fn set_rows(&self, expander: &Expander, leaf: &Glwe<u64>, ggsw: usize, bits: u32, workspace: &mut Workspace) {
        // The key may have been loaded since this unit began, and must not then be allocated again.
        if self.key.get().is_some() {
            return;
        }
        let cases = self.set.step().cases();
        for (at, row) in self.set.rows().enumerate().filter(|(_, row)| row.finest_bits() == bits) {
            let glwe = expander.row(leaf, row, workspace);
            let mut step = self.steps()[ggsw / cases].lock().unwrap_or_else(PoisonError::into_inner);
            let matrix = step.as_mut().expect("the key is whole only after its last unit");
            for (column, poly) in glwe.polynomials().enumerate() {
                matrix.set(ggsw % cases * self.set.row_count() + at, column, poly, workspace);
            }
        }
    }

    /// A hash that names the saved form of this key. It covers the packs, and all that the order of points depends on.
    pub fn fingerprint(&self) -> blake3::Hash {
        *self.fingerprint.get_or_init(|| self.hash_packs())
    }

    fn hash_packs(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new_derive_key("fheather 1 expanded key");
        // The layout of spectra is no stored format. A fixed matrix shows it, so that any change to it changes the name.
        let mut sample = self.empty_steps(1).remove(0);
        let poly: Vec<u64> = self.packs[0].parts().0[..sample.degree()].to_vec();
        sample.set(self.set.row_count() + 1, 0, &poly, &mut Workspace::default());
        let words = self.packs.iter().flat_map(|pack| pack.polynomials().flatten().copied());
        let bytes: Vec<u8> =
            words.chain(sample.points().iter().map(|point| point.to_bits())).flat_map(u64::to_le_bytes).collect();
        hasher.update(&bytes).finalize()
    }

    /// The length of what [`PackedKey::save`] writes.
    pub fn saved_len(&self) -> usize {
        self.set.ggsws() * self.set.row_count() * 2 * self.set.ring().degree * size_of::<f64>() + blake3::OUT_LEN
    }

    /// Writes the spectra of an expanded key, and then their hash under the key's fingerprint.
    pub fn save(&self, out: &mut dyn Write) -> io::Result<()> {
        if !self.is_expanded() {
            return Err(io::Error::other("the key is not expanded yet"));
        }
        let mut hasher = blake3::Hasher::new_keyed(self.fingerprint().as_bytes());
        let mut bytes = Vec::new();
        for step in self.whole().steps() {
            bytes.resize(step.points().len(), [0; 8]);
            bytes.iter_mut().zip(step.points()).for_each(|(bytes, point)| *bytes = point.to_le_bytes());
            hasher.update(bytes.as_flattened());
            out.write_all(bytes.as_flattened())?;
        }
        out.write_all(hasher.finalize().as_bytes())
    }

    /// Takes what [`PackedKey::save`] wrote in place of expanding. Anything else is refused, and changes nothing.
    pub fn load(&self, from: &mut dyn Read) -> io::Result<()> {
        let mut hasher = blake3::Hasher::new_keyed(self.fingerprint().as_bytes());
        let mut bytes = Vec::new();
        let mut steps = self.empty_steps(self.set.steps());
        for step in &mut steps {
            bytes.resize(step.points().len(), [0; 8]);
            from.read_exact(bytes.as_flattened_mut())?;
            hasher.update(bytes.as_flattened());
            step.points_mut().iter_mut().zip(&bytes).for_each(|(point, bytes)| *point = f64::from_le_bytes(*bytes));
        }
        let mut hash = [0; blake3::OUT_LEN];
        from.read_exact(&mut hash)?;
        if hasher.finalize() != hash {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "the saved key is damaged, or is another's"));
        }
        // An expansion that has begun keeps its own matrices, so that its other threads find them.
        if !self.is_started() {
            self.key.get_or_init(|| RotationKey::from_steps(&self.fft, self.set, steps.into()));
        }
        Ok(())
    }
}
