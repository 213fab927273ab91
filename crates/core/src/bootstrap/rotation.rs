//! The batched blind rotation, through which all heavy work passes.
//!
//! It multiplies an accumulator by X^⟨a, s⟩, for public powers a and an encrypted binary key s, a step at a time.
//!
//! - A single step is the CMux ACC ← ACC + GGSW(s) ⊡ (X^a − 1)·ACC.
//! - A step of several bits decomposes the accumulator once, and sets ACC ← ACC + Σ (X^a_c − 1)·(GGSW(i_c) ⊡ ACC), where
//!   i_c is one if the bits are in case c. This is MOSFHET's unfolding, done in the transform's domain. A pair of bits
//!   has three cases, and a block of four bits has four, since at most one of them is set.
//! - The classic key of pairs has no i_c. It uses the identity
//!   X^(a·s + b·t) = 1 + (X^a − 1)·s + (X^b − 1)·t + (X^a − 1)(X^b − 1)·s·t, so all that the key of single steps lacks
//!   is GGSW(s·t).

use std::sync::Arc;

use super::decomposition::load_digits;
use super::halves::{Link, in_halves};
use super::modulus_switch::switch_modulus;
use crate::lattice::{Decoder, Ggsw, Glwe, Lwe};
use crate::math::fft::{Batch, Cases, Fft, Matrix, Monomials, Operand, Workspace};
use crate::math::torus::Torus;
use crate::params::{BATCH, RotationSet, Step};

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
    elements: Elements,
}

#[derive(Clone)]
enum Elements {
    /// A GGSW encryption of each bit.
    Bits(Arc<[Ggsw]>),
    Pairs(Arc<[Ggsw]>, Arc<PairProducts>),
    /// The interleaved GGSW ciphertexts of each step.
    Cases(Arc<[Matrix]>, Arc<Monomials>),
}

/// What turns a key of single steps into one of pairs: a GGSW encryption of the product of bits 2i and 2i + 1.
pub struct PairProducts {
    set: RotationSet,
    products: Vec<Ggsw>,
    monomials: Monomials,
}

fn read_ggsws(decoder: &mut Decoder<'_>, fft: &Arc<Fft>, set: &RotationSet) -> Vec<Ggsw> {
    (0..set.steps()).map(|_| decoder.ggsw(fft, set.ring(), set.gadgets()[0])).collect()
}

impl PairProducts {
    pub fn read(decoder: &mut Decoder<'_>, fft: &Arc<Fft>, set: RotationSet) -> Self {
        assert_eq!(set.step(), Step::Pair);
        Self { set, products: read_ggsws(decoder, fft, &set), monomials: Monomials::new(fft) }
    }
}

impl RotationKey {
    /// Reads a key of fresh ciphertexts. That of classic pairs is read as a key of single steps and its products.
    pub fn read(decoder: &mut Decoder<'_>, fft: &Arc<Fft>, set: RotationSet) -> Self {
        if set.step() == Step::Single {
            return Self { set, elements: Elements::Bits(read_ggsws(decoder, fft, &set).into()) };
        }
        let ring = set.ring();
        let mut workspace = Workspace::default();
        let mut steps = Self::empty_steps(fft, &set, set.steps());
        for matrix in &mut steps {
            for row in 0..set.step().cases() * set.row_count() {
                for (column, poly) in decoder.glwe(ring, ring.degree, ring.body_bits()).polynomials().enumerate() {
                    matrix.set(row, column, poly, &mut workspace);
                }
            }
        }
        Self::from_steps(fft, set, steps.into())
    }

    /// The matrices of `count` steps of a key that has a GGSW ciphertext for each case, to be filled with their rows.
    pub fn empty_steps(fft: &Arc<Fft>, set: &RotationSet, count: usize) -> Vec<Matrix> {
        assert!(matches!(set.step(), Step::PairCases | Step::Block), "the key has a ciphertext for each case");
        Matrix::of_cases(fft, set.step().cases(), set.row_count(), count)
    }

    pub fn from_steps(fft: &Fft, set: RotationSet, steps: Arc<[Matrix]>) -> Self {
        assert_eq!(steps.len(), set.steps(), "each step has a matrix");
        Self { set, elements: Elements::Cases(steps, Arc::new(Monomials::new(fft))) }
    }

    /// The matrices that [`RotationKey::from_steps`] took.
    pub fn steps(&self) -> &[Matrix] {
        let Elements::Cases(steps, _) = &self.elements else { unreachable!("the key was made from steps") };
        steps
    }

    /// This key of single steps, taken by pairs. `None` if the products are of another key.
    pub fn by_pairs(&self, pairs: &Arc<PairProducts>) -> Option<Self> {
        let Elements::Bits(bits) = &self.elements else { return None };
        let elements = Elements::Pairs(Arc::clone(bits), Arc::clone(pairs));
        (self.set == pairs.set.by(Step::Single)).then_some(Self { set: pairs.set, elements })
    }

    fn operand(&self, step: usize) -> Operand<'_> {
        match &self.elements {
            Elements::Bits(bits) => Operand::Plain(bits[step].matrix()),
            Elements::Pairs(bits, pairs) => {
                let matrices = [&bits[2 * step], &bits[2 * step + 1], &pairs.products[step]].map(Ggsw::matrix);
                Operand::Cases(Cases::Pair(matrices), &pairs.monomials)
            }
            Elements::Cases(steps, monomials) => Operand::Cases(Cases::Interleaved(&steps[step]), monomials),
        }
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
        let mut start = 0;
        if let (true, 1, [lone]) = (workspace.has_spare_thread, self.set.ring().rank, &mut *rotations) {
            let (powers, mut copy) = (&lone.powers, lone.accumulator.clone());
            start = in_halves(
                |link| self.rotate_half(&mut lone.accumulator, powers, link, workspace),
                |link| self.rotate_half(&mut copy, powers, link, &mut Workspace::default()),
            );
        }
        for batch in rotations.chunks_mut(BATCH) {
            self.rotate_from(start, batch, workspace);
        }
    }

    fn rotate_from<W: Torus>(&self, start: usize, rotations: &mut [Rotation<W>], workspace: &mut Workspace) {
        let batch = &mut Batch::new(workspace, self.operand(0).shape(), rotations.len());
        let (mut accumulators, all_powers): (Vec<_>, Vec<_>) =
            rotations.iter_mut().map(|Rotation { accumulator, powers }| (accumulator, &powers[..])).unzip();
        let mut powers = all_powers.clone();
        let steps = self.set.steps();
        // Each turn ends one step of an accumulator and starts its next, while it is in cache.
        for step in start..=steps {
            for (vector, accumulator) in accumulators.iter_mut().enumerate() {
                if step > start {
                    end_step(accumulator, vector, batch);
                }
                if step < steps {
                    powers[vector] = self.start_step(step, accumulator, all_powers[vector], vector, batch);
                }
            }
            if step < steps {
                batch.multiply(self.operand(step), &powers, self.operand((step + 1) % steps));
            }
        }
    }

    /// Does one thread's half of each step, for as long as the other keeps up. It gives the number of steps done.
    fn rotate_half<W: Torus>(
        &self,
        accumulator: &mut Glwe<W>,
        powers: &[u32],
        link: Link<'_>,
        workspace: &mut Workspace,
    ) -> usize {
        let batch = &mut Batch::half(workspace, self.operand(0).shape(), link.half);
        let steps = self.set.steps();
        for step in 0..steps {
            let own = self.start_step(step, accumulator, powers, 0, batch);
            batch.multiply(self.operand(step), &[own], self.operand((step + 1) % steps));
            if !batch.exchange(|own, other| link.swap(step, own, other)) {
                return step;
            }
            end_step(accumulator, 0, batch);
        }
        steps
    }

    /// Loads an accumulator's digits, and gives those of its `powers` that belong to the step.
    fn start_step<'a, W: Torus>(
        &self,
        step: usize,
        accumulator: &Glwe<W>,
        powers: &'a [u32],
        vector: usize,
        batch: &mut Batch<'_>,
    ) -> &'a [u32] {
        let cases = self.set.step().cases();
        let own = &powers[step * cases..][..cases];
        match &self.elements {
            Elements::Bits(bits) => bits[step].load_rotated(accumulator, own[0] as usize, vector, batch),
            _ => load_digits(self.set.digits(), accumulator, vector, batch),
        }
        own
    }
}

fn end_step<W: Torus>(accumulator: &mut Glwe<W>, vector: usize, batch: &mut Batch<'_>) {
    for (column, poly) in accumulator.polynomials_mut().enumerate() {
        batch.add_to(vector, column, poly);
    }
}
