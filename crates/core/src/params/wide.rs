//! The parameters of the wide ring, in which a server expands a packed key.
//!
//! The wide key is T = S(Y²) + Y·S′(Y²) modulo Y^4096 + 1, for the ring key S and a second binary key S′. Twice the
//! degree allows a modulus of 2^104 at the same security, which leaves room for the noise of expansion.

use super::ring::Ring;
use super::sets::RING;
use crate::math::gadget::Gadget;
use crate::math::sampling::Noise;

/// Its noise is in units of 2^−[`MODULUS_BITS`].
pub const WIDE: Ring = Ring { degree: 2 * RING.degree, rank: 1, noise: Noise::Uniform { bound_log: 6 } };
pub const MODULUS_BITS: u32 = 104;

/// The *step key* switches from T(Y^5) to T. It is applied 512 times over to derive the keys of the splitting tree,
/// so it is the most precise.
pub const STEP_GADGET: Gadget = Gadget { base_log: 14, levels: 6 };
pub const STEP_BITS: u32 = 99;

/// The gadget of the tree's automorphisms, and of the *square key*, which encrypts S(Y²)·T.
pub const TREE_GADGET: Gadget = Gadget { base_log: 15, levels: 4 };
pub const SQUARE_BITS: u32 = 72;

/// The *down key* encrypts −X·S′ under S. Its digits are tiny, since its noise is most of an expanded row's.
pub const DOWN_GADGET: Gadget = Gadget { base_log: 2, levels: 23 };

/// A *pack* is one wide ciphertext of 2^`TREE_DEPTH` values, which a binary tree of automorphisms splits.
pub const TREE_DEPTH: u32 = 10;
pub const PACK_VALUES: usize = 1 << TREE_DEPTH;
pub const PACK_BITS: u32 = 56;

/// A precise product cuts its key's words below this many bits, and the product with the upper limb is exact.
pub const UPPER_LIMB_BITS: u32 = 27;
