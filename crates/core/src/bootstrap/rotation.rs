//! The batched blind rotation, through which all heavy work passes.
//!
//! It multiplies an accumulator by X^⟨a, s⟩, for public powers a and an encrypted binary key s, a step at a time.
//!
//! - A single step is the CMux ACC ← ACC + GGSW(s) ⊡ (X^a − 1)·ACC.
//! - A step by pairs is MOSFHET's unfolding, done in the transform's domain. It uses the identity
//!   X^(a·s + b·t) = 1 + (X^a − 1)·s + (X^b − 1)·t + (X^a − 1)(X^b − 1)·s·t, so all that the key of single steps lacks
//!   is GGSW(s·t). It takes half the transforms, and has about three times the noise.

use std::sync::Arc;

use super::modulus_switch::switch_modulus;
use crate::lattice::{Decoder, Ggsw, Glwe, Lwe};
use crate::math::fft::{Fft, Monomials, Workspace};
use crate::math::torus::Torus;
use crate::params::{RotationSet, Step};

/// How many accumulators pass one element of the key while it is in cache. More would push each other out.
pub const BATCH: usize = 8;

/// An accumulator, and the powers of X that it is to be multiplied by.
pub struct Rotation<W: Torus> {
    pub accumulator: Glwe<W>,
    /// One for each case of each step, below 2N.
    pub powers: Vec<u32>,
}

/// A binary key, encrypted for blind rotations, with its parameters. Clones share the memory.
#[derive(Clone)]
pub struct RotationKey {
    set: RotationSet,
    /// A GGSW encryption of each bit.
    bits: Arc<[Ggsw]>,
    pairs: Option<Arc<PairProducts>>,
}

/// What turns a key of single steps into one of pairs: a GGSW encryption of the product of bits 2i and 2i + 1.
pub struct PairProducts {
    set: RotationSet,
    products: Vec<Ggsw>,
    monomials: Monomials,
}

fn read_ggsws(decoder: &mut Decoder<'_>, fft: &Arc<Fft>, set: &RotationSet) -> Vec<Ggsw> {
    (0..set.steps()).map(|_| decoder.ggsw(fft, set.ring(), set.gadget())).collect()
}

impl PairProducts {
    pub fn read(decoder: &mut Decoder<'_>, fft: &Arc<Fft>, set: RotationSet) -> Self {
        assert_eq!(set.step(), Step::Pair);
        Self { set, products: read_ggsws(decoder, fft, &set), monomials: Monomials::new(fft) }
    }
}

impl RotationKey {
    /// Reads a key of single steps.
    pub fn read(decoder: &mut Decoder<'_>, fft: &Arc<Fft>, set: RotationSet) -> Self {
        assert_eq!(set.step(), Step::Single);
        Self { set, bits: read_ggsws(decoder, fft, &set).into(), pairs: None }
    }

    /// This key of single steps, taken by pairs.
    pub fn by_pairs(&self, pairs: &Arc<PairProducts>) -> Self {
        assert_eq!(self.set.by(Step::Pair), pairs.set, "the products are of this key's bits");
        Self { set: pairs.set, bits: Arc::clone(&self.bits), pairs: Some(Arc::clone(pairs)) }
    }

    pub fn set(&self) -> &RotationSet {
        &self.set
    }

    /// The [modulus switch](switch_modulus) for this key.
    pub fn switch_modulus(&self, lwe: &Lwe<u32>, group_log: u32) -> (Vec<u32>, usize) {
        assert_eq!(lwe.mask().len(), self.set.dimension(), "the ciphertext is under this key");
        switch_modulus(lwe, self.set.step(), self.set.ring().degree, group_log)
    }

    /// Multiplies each accumulator by the powers of the cases that the key's bits are in.
    pub fn rotate<W: Torus>(&self, rotations: &mut [Rotation<W>], workspace: &mut Workspace) {
        let (steps, cases) = (self.set.steps(), self.set.step().cases());
        assert!(rotations.iter().all(|rotation| rotation.powers.len() == steps * cases), "each case has a power");
        for batch in rotations.chunks_mut(BATCH) {
            let shares = batch.len();
            for step in 0..steps {
                let next = (step + 1) % steps;
                for (share, Rotation { accumulator, powers }) in batch.iter_mut().enumerate() {
                    let Some(pairs) = &self.pairs else {
                        let upcoming = self.bits[next].upcoming(share, shares);
                        self.bits[step].rotate_if(accumulator, powers[step] as usize, upcoming, workspace);
                        continue;
                    };
                    let pair = |step: usize| [&self.bits[2 * step], &self.bits[2 * step + 1], &pairs.products[step]];
                    let powers = powers.as_chunks().0[step].map(|power| power as usize);
                    let upcoming = pair(next).map(|bit| bit.upcoming(share, shares));
                    Ggsw::rotate_by_pair(pair(step), accumulator, (powers, &pairs.monomials), upcoming, workspace);
                }
            }
        }
    }
}
