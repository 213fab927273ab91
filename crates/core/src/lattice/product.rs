//! The gadget product, and the external product that is built on it.
//!
//! A gadget encryption (GLev) of m has a row GLWE(m · w_j) for each weight w_j of the gadget. For a public polynomial p
//! with the digits p_j, the gadget product Σ p_j · GLWE(m · w_j) encrypts p · m. A GGSW ciphertext of m holds gadget
//! encryptions of each −S_i · m and of m, and the external product GGSW(m) ⊡ c sums their gadget products with the
//! polynomials of c, which multiplies the phase of c by m.

use std::sync::Arc;

use super::ciphertext::Glwe;
use super::split::Split;
use crate::math::fft::{Batch, Fft, Matrix, Workspace};
use crate::math::gadget::Gadget;
use crate::math::polynomial::{add_scaled, zip_rotated};
use crate::math::torus::Torus;

/// Gadget encryptions of a few polynomials, as coefficients: the form between a key's seeded bytes and its spectra.
pub struct GadgetRows {
    pub gadget: Gadget,
    /// For each polynomial in turn, a row for each level.
    pub rows: Vec<Glwe<u64>>,
}

impl GadgetRows {
    pub fn transform(&self, fft: &Arc<Fft>, split: Split, workspace: &mut Workspace) -> GadgetMatrix {
        GadgetMatrix::new(fft, self.gadget, split, &self.rows, workspace)
    }
}

/// Gadget encryptions of a few secret polynomials, transformed. It multiplies them by any public ones.
pub struct GadgetMatrix {
    gadget: Gadget,
    split: Split,
    /// A column for each limb of each polynomial of the rows.
    matrix: Matrix,
}

impl GadgetMatrix {
    fn new(fft: &Arc<Fft>, gadget: Gadget, split: Split, rows: &[Glwe<u64>], workspace: &mut Workspace) -> Self {
        assert!(rows.len().is_multiple_of(gadget.levels as usize), "each polynomial has a row for each level");
        let limbs = split.limbs();
        let mut matrix = Matrix::zeroed(fft, rows.len(), rows[0].polynomials().len() * limbs);
        for (at, row) in rows.iter().enumerate() {
            for (column, poly) in row.polynomials().enumerate() {
                if limbs == 1 {
                    matrix.set(at, column, poly, workspace);
                    continue;
                }
                for limb in 0..limbs {
                    let words: Vec<u64> = poly.iter().map(|word| split.limb(*word, limb)).collect();
                    matrix.set(at, column * limbs + limb, &words, workspace);
                }
            }
        }
        Self { gadget, split, matrix }
    }

    fn row(&self, polynomial: usize, level: u32) -> usize {
        polynomial * self.gadget.levels as usize + level as usize
    }

    /// Loads the digits of the factor of each secret polynomial.
    fn load<'a, W: Torus>(&self, factors: impl ExactSizeIterator<Item = &'a [W]>, workspace: &mut Workspace) {
        assert_eq!(self.row(factors.len(), 0), self.matrix.rows(), "each secret polynomial has a factor");
        for (polynomial, poly) in factors.enumerate() {
            assert_eq!(poly.len(), self.matrix.degree(), "the factor is of the key's ring");
            for level in 0..self.gadget.levels {
                let digit = self.gadget.digit::<W>(level);
                workspace.load(
                    &self.matrix,
                    self.row(polynomial, level),
                    #[inline(always)]
                    |digits| digits.iter_mut().zip(poly).for_each(|(out, word)| *out = digit(*word)),
                );
            }
        }
    }

    /// GLWE key switching, where the secret polynomials are minus those of the old key. Adds the result to `sum`.
    pub fn add_switched<W: Torus>(&self, glwe: &Glwe<W>, sum: &mut Glwe<W>, workspace: &mut Workspace) {
        let (mask, body) = glwe.parts();
        self.load(mask.chunks_exact(body.len()), workspace);
        self.add_product(sum, workspace);
        add_scaled(sum.parts_mut().1, body, 1);
    }

    fn add_product<W: Torus>(&self, sum: &mut Glwe<W>, workspace: &mut Workspace) {
        workspace.multiply(&self.matrix);
        let limbs = self.split.limbs();
        assert_eq!(sum.polynomials().len() * limbs, self.matrix.columns(), "the sum is of the key's ring");
        for (column, poly) in sum.polynomials_mut().enumerate() {
            workspace.add_to(&self.matrix, column * limbs, poly);
            for limb in 1..limbs {
                let mut product = vec![0u64; poly.len()];
                workspace.add_to(&self.matrix, column * limbs + limb, &mut product);
                poly.iter_mut()
                    .zip(product)
                    .for_each(|(sum, word)| *sum = sum.plus(W::narrow(self.split.exact(word, limb))));
            }
        }
    }
}

/// An encrypted multiplier, most often a bit.
pub struct Ggsw(pub GadgetMatrix);

impl Ggsw {
    /// From encryptions of its value times each level's weight and −S_i, for each i in turn, and last times 1.
    pub fn from_rows(fft: &Arc<Fft>, gadget: Gadget, rows: &[Glwe<u64>], workspace: &mut Workspace) -> Self {
        Self(GadgetMatrix::new(fft, gadget, Split::WHOLE, rows, workspace))
    }

    /// Adds the external product `self ⊡ glwe` to `sum`.
    pub fn add_external_product<W: Torus>(&self, glwe: &Glwe<W>, sum: &mut Glwe<W>, workspace: &mut Workspace) {
        self.0.load(glwe.polynomials(), workspace);
        self.0.add_product(sum, workspace);
    }

    /// CMux: `one` if the encrypted bit is one, and otherwise `zero`.
    pub fn select<W: Torus>(&self, mut zero: Glwe<W>, mut one: Glwe<W>, workspace: &mut Workspace) -> Glwe<W> {
        one.add_scaled(&zero, -1);
        self.add_external_product(&one, &mut zero, workspace);
        zero
    }

    /// Multiplies `glwe` by X^power if the encrypted bit is one. That is the CMux
    /// `glwe += self ⊡ (X^power · glwe − glwe)`.
    pub fn rotate_if<W: Torus>(&self, glwe: &mut Glwe<W>, power: usize, workspace: &mut Workspace) {
        self.load_rotated(glwe, power, 0, &mut Batch::new(workspace, self.matrix(), 1));
        self.0.add_product(glwe, workspace);
    }

    /// Loads the digits of (X^power − 1) · `glwe` as vector number `vector` of a batch.
    pub fn load_rotated<W: Torus>(&self, glwe: &Glwe<W>, power: usize, vector: usize, batch: &mut Batch<'_>) {
        let gadget = self.0.gadget;
        for (polynomial, poly) in glwe.polynomials().enumerate() {
            for level in 0..gadget.levels {
                let digit = gadget.digit::<W>(level);
                batch.load(
                    vector,
                    self.0.row(polynomial, level),
                    #[inline(always)]
                    |digits| zip_rotated(poly, power, digits, |moved, own| digit(moved.minus(own))),
                );
            }
        }
    }

    pub fn matrix(&self) -> &Matrix {
        &self.0.matrix
    }
}
