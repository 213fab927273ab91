//! The server's keys for expansion, and the three operations that they give: splitting, forming a row, switching down.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::keys::{SQUARE_ROW, STEP_ROW};
use super::product::{ExactKey, PreciseKey};
use super::units::Units;
use super::wide::{self, WideGlwe};
use crate::lattice::{Decoder, Glwe};
use crate::math::fft::{Fft, Workspace};
use crate::math::polynomial::{substitute, zip_rotated};
use crate::math::torus::Torus;
use crate::params::wide::{DOWN_GADGET, STEP_GADGET, TREE_DEPTH, TREE_GADGET, WIDE};
use crate::params::{RING, Row};
use crate::simd::{Backend, dispatch};

pub struct Expander {
    backend: Backend,
    step: ExactKey,
    square: PreciseKey,
    down: PreciseKey,
    /// One unit for each level of the tree keys' gadget.
    pub(super) chains: Units,
    /// For each level, its row of each tree key. They are dropped once they are transformed.
    rows: Mutex<Vec<Vec<WideGlwe>>>,
    /// Key j switches from T(Y^(5^(2^j))) to T.
    tree: OnceLock<Vec<PreciseKey>>,
}

impl Expander {
    /// The memory that it takes once its tree keys are derived.
    pub const MEMORY_BYTES: usize = size_of::<f64>()
        * (WIDE.degree * (8 * STEP_GADGET.levels + 4 * TREE_GADGET.levels * (TREE_DEPTH + 1)) as usize
            + RING.degree * 4 * DOWN_GADGET.levels as usize);

    pub fn read(decoder: &mut Decoder<'_>, backend: Backend) -> Self {
        let fft = Fft::new(backend, WIDE.degree);
        let step = ExactKey::new(&fft, (0..STEP_GADGET.levels).map(|_| wide::read(decoder, STEP_ROW)));
        let square =
            PreciseKey::new(&fft, TREE_GADGET, (0..TREE_GADGET.levels).map(|_| wide::read(decoder, SQUARE_ROW)));
        let widen = |row: Glwe<u64>| {
            <[&[u64]; 2]>::from(row.parts()).map(|poly| poly.iter().map(|word| u128::from(*word) << 64).collect())
        };
        let down_rows = decoder.gadget_rows(&RING, 1, DOWN_GADGET).rows.into_iter().map(widen);
        let down = PreciseKey::new(&Fft::new(backend, RING.degree), DOWN_GADGET, down_rows);
        let levels = TREE_GADGET.levels as usize;
        Self {
            backend,
            step,
            square,
            down,
            chains: Units::new(levels),
            rows: Mutex::new(vec![Vec::new(); levels]),
            tree: OnceLock::new(),
        }
    }

    /// Derives one level's row of every tree key.
    ///
    /// For the level's weight w, the ciphertext (w, 0) has the phase −w·T. After k turns of Y → Y^5 and the step key,
    /// its phase is −w·T(Y^(5^k)), which is that row of the key switch from T(Y^(5^k)).
    pub(super) fn derive_level(&self, level: usize, workspace: &mut Workspace) {
        let mut glwe: WideGlwe = [vec![0; WIDE.degree], vec![0; WIDE.degree]];
        glwe[0][0] = 1 << (128 - TREE_GADGET.base_log * (level as u32 + 1));
        let mut moved = glwe.clone();
        let mut rows = Vec::new();
        for turn in 1..=1u32 << (TREE_DEPTH - 1) {
            for (poly, moved) in glwe.iter().zip(&mut moved) {
                substitute(poly, 5, moved, |word, sign| if sign < 0 { word.wrapping_neg() } else { word });
            }
            glwe[0].fill(0);
            std::mem::swap(&mut glwe[1], &mut moved[1]);
            self.step.add_product(&moved[0], &mut glwe, workspace);
            rows.extend(turn.is_power_of_two().then(|| glwe.clone()));
        }
        self.rows.lock().unwrap_or_else(PoisonError::into_inner)[level] = rows;
    }

    fn tree_key(&self, number: u32) -> &PreciseKey {
        let transform = || {
            let fft = Fft::new(self.backend, WIDE.degree);
            let levels = std::mem::take(&mut *self.rows.lock().unwrap_or_else(PoisonError::into_inner));
            let key =
                |number| PreciseKey::new(&fft, TREE_GADGET, levels.iter().map(|rows| WideGlwe::clone(&rows[number])));
            (0..TREE_DEPTH as usize).map(key).collect()
        };
        &self.tree.get_or_init(transform)[number as usize]
    }

    /// Splits a node at `depth` of the tree, whose values lie at the multiples of X^(2^depth), where X = Y².
    ///
    /// The automorphism Y → Y^(5^(2^(9 − depth))) keeps the even multiples and negates the odd ones. With c′ for the
    /// node's image, the children are c + c′ and (c − c′)·X^(−2^depth): twice the even values, and twice the odd ones.
    pub(super) fn split(&self, mut node: Glwe<u64>, depth: u32, workspace: &mut Workspace) -> [Glwe<u64>; 2] {
        let number = TREE_DEPTH - 1 - depth;
        let exponent = (0..number).fold(5, |power, _| power * power % (2 * WIDE.degree));
        let (mut image, mut odd) = (Glwe::zero(&WIDE), Glwe::zero(&WIDE));
        let signed = |word: u64, sign: i32| word.times(sign);
        substitute(node.parts().0, exponent, odd.parts_mut().0, signed);
        substitute(node.parts().1, exponent, image.parts_mut().1, signed);
        self.tree_key(number).add_product(odd.parts().0, &mut image, workspace);
        for ((sum, difference), odd) in node.polynomials_mut().zip(image.polynomials_mut()).zip(odd.polynomials_mut()) {
            dispatch!(self.backend, _simd => {
                sum.iter_mut().zip(difference.iter_mut()).for_each(|(c, image)| (*c, *image) = (c.plus(*image), c.minus(*image)));
                zip_rotated(difference, 2 * WIDE.degree - (2 << depth), odd, |moved, _| moved);
            });
        }
        [node, odd]
    }

    /// A row of a GGSW ciphertext of m, from a `leaf` (a, b) that encrypts m times the row's finest weight.
    ///
    /// The body's term is a multiple of the leaf. The mask's term has the phase −S·(b − a·T): it is the gadget product
    /// of a with the square key, with b added to its mask. The even coefficients of a wide phase are
    /// b_even − a_even·S − X·a_odd·S′, so the gadget product of a_odd with the down key leaves a ciphertext under S.
    pub(super) fn row(&self, leaf: &Glwe<u64>, row: Row, workspace: &mut Workspace) -> Glwe<u64> {
        let mut wide = Glwe::zero(&WIDE);
        if let Some(bits) = row.body_bits {
            dispatch!(self.backend, _simd => wide.add_scaled(leaf, 1 << (row.finest_bits() - bits)));
        }
        if row.mask_bits.is_some() {
            self.square.add_product(leaf.parts().0, &mut wide, workspace);
            let evens = wide.parts_mut().0.as_chunks_mut::<2>().0.iter_mut().zip(leaf.parts().1.as_chunks::<2>().0);
            evens.for_each(|(mask, body)| mask[0] = mask[0].plus(body[0]));
        }
        let mut narrow = Glwe::zero(&RING);
        for (poly, wide) in narrow.polynomials_mut().zip(wide.polynomials()) {
            poly.iter_mut().zip(wide.as_chunks::<2>().0).for_each(|(word, pair)| *word = pair[0]);
        }
        let odds = wide.parts().0.as_chunks::<2>().0.iter().map(|pair| pair[1]);
        self.down.add_balanced_product(odds, &mut narrow, workspace);
        narrow
    }
}
