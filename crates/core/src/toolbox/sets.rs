//! Parameter sets for circuit bootstrapping, and for the LWR paper's functions.

use super::{Decomposition, Shape, Storage};

/// The ways to a circuit bootstrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// The baseline (section 2.3): one rotation for each level, then private functional key switching.
    Classic,
    /// One rotation for all levels, then private functional key switching (MOSFHET, algorithm 16 with many-LUT).
    ClassicManyLut,
    /// The paper's (section 4.1): one rotation for all levels, then the trace and scheme switching.
    Patched,
}

/// The parameters of all routes. To try others, start from one of [`below_128_bits`] with `..`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CircuitSet {
    /// The shape of the key that inputs and outputs are under.
    pub shape: Shape,
    /// The shape of the key that drives the rotations.
    pub small: Shape,
    /// The decomposition of the switch to the small key.
    pub key_switch: Decomposition,
    /// Whether that switch is [by GLWE](super::KeySwitch::by_glwe), not [by rows](super::KeySwitch::by_rows).
    pub switch_by_glwe: bool,
    /// The decomposition of the bootstrapping key.
    pub rotation: Decomposition,
    /// The decomposition of the GGSW ciphertexts that come out.
    pub selector: Decomposition,
    /// Classic routes: the decomposition of the private functional key switch.
    pub private_switch: Decomposition,
    /// Classic routes: how that switch's keys are held.
    pub private_storage: Storage,
    /// Patched route: the decomposition of the refreshing key, if inputs may be too noisy for many-LUT (section 4.2).
    pub refreshing: Option<Decomposition>,
    /// Patched route: the decomposition of the trace's automorphism keys.
    pub automorphisms: Decomposition,
    /// Patched route: `wide`, `up` and `down` of the
    /// [high-precision conversion](super::GlweConversion::by_dimension_switching), if it is used.
    pub high_precision: Option<(Shape, Decomposition, Decomposition)>,
    /// Patched route: the decomposition of the scheme switch.
    pub scheme_switch: Decomposition,
}

/// The parameters of a [`Prf`](super::Prf). To try others, start from one of [`below_128_bits`] with `..`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrfSet {
    /// The shape of the key that the function's key is encrypted under. With its degree N, the LWR modulus is 2N.
    pub shape: Shape,
    /// The shape of the function's key. Its deviation is used only by the key switch.
    pub secret: Shape,
    /// log2 of the plaintext modulus p, padding included.
    pub bits: u32,
    /// The decomposition of the evaluation key.
    pub rotation: Decomposition,
    /// Depths 2 and 3: the decomposition of the switch back to the function's key.
    pub key_switch: Option<Decomposition>,
}

/// The papers' sets. **They give less than 128 bits of security**, and are here to reproduce the papers' figures.
///
/// The circuit paper's give 124 to 125 bits, and MOSFHET's 118. In the LWR paper's, LWR itself holds at 128 bits for
/// [`PrfKind::Floor`](super::PrfKind::Floor), but the keys that encrypt the function's key have too little noise.
///
/// Deviations are those of the `tfhe` crate 0.5.3, from which the papers take their sets, and for AES's small key that
/// of the authors' implementation. Splits are those of the circuit paper's table 7.
pub mod below_128_bits {
    use super::{CircuitSet, Decomposition, PrfSet, Shape, Storage};
    use crate::toolbox::BootstrapSet;

    const RING_DEVIATION: f64 = -51.5949;

    /// Table 3, first row: four bits.
    pub const WOPBS_2_2: CircuitSet = CircuitSet {
        shape: Shape::known(2048, 1, RING_DEVIATION),
        small: Shape::known(1, 769, -17.8228),
        key_switch: Decomposition::known(6, 2),
        switch_by_glwe: false,
        rotation: Decomposition::known(15, 2),
        selector: Decomposition::known(5, 3),
        private_switch: Decomposition::known(15, 2),
        private_storage: Storage::Expanded,
        refreshing: Some(Decomposition::known(23, 1)),
        automorphisms: Decomposition::known(7, 7).known_split(37),
        high_precision: None,
        scheme_switch: Decomposition::known(8, 6),
    };

    /// Table 3, second row: six bits.
    pub const WOPBS_3_3: CircuitSet = CircuitSet {
        small: Shape::known(1, 873, -20.5689),
        key_switch: Decomposition::known(10, 1),
        rotation: Decomposition::known(9, 4),
        selector: Decomposition::known(6, 3),
        private_switch: Decomposition::known(9, 4),
        automorphisms: Decomposition::known(6, 10).known_split(36),
        high_precision: Some((
            Shape::known(2048, 2, -62.0),
            Decomposition::known(15, 3).known_split(44),
            Decomposition::known(5, 10).known_split(35),
        )),
        scheme_switch: Decomposition::known(6, 9),
        ..WOPBS_2_2
    };

    /// Table 3, third row: eight bits.
    pub const WOPBS_4_4: CircuitSet = CircuitSet {
        small: Shape::known(1, 953, -22.6814),
        key_switch: Decomposition::known(11, 1),
        selector: Decomposition::known(4, 6),
        ..WOPBS_3_3
    };

    /// Table 6, Set-I.
    pub const AES_I: CircuitSet = CircuitSet {
        small: Shape::known(1, 768, -17.12),
        key_switch: Decomposition::known(4, 3),
        switch_by_glwe: true,
        refreshing: None,
        ..WOPBS_2_2
    };

    /// Table 6, Set-II.
    pub const AES_II: CircuitSet = CircuitSet {
        shape: Shape::known(1024, 2, RING_DEVIATION),
        automorphisms: Decomposition::known(7, 7).known_split(36),
        ..AES_I
    };

    /// Table 6, Set-III.
    pub const AES_III: CircuitSet = CircuitSet {
        shape: Shape::known(512, 4, RING_DEVIATION),
        automorphisms: Decomposition::known(7, 7).known_split(35),
        ..AES_I
    };

    /// MOSFHET's table 2, which gives 118 bits by today's estimate. The LWE key switch has base 2^2 in place of 2^4,
    /// because ours multiplies rows by digits, where MOSFHET stores each multiple. The paper has no patched route, so
    /// that route's decompositions are ours.
    pub const MOSFHET_CIRCUIT: CircuitSet = CircuitSet {
        shape: Shape::known(2048, 1, -44.0),
        small: Shape::known(1, 632, -15.0),
        key_switch: Decomposition::known(2, 8),
        switch_by_glwe: false,
        rotation: Decomposition::known(9, 4),
        selector: Decomposition::known(9, 4),
        private_switch: Decomposition::known(4, 8),
        private_storage: Storage::Expanded,
        refreshing: None,
        automorphisms: Decomposition::known(3, 14),
        high_precision: None,
        scheme_switch: Decomposition::known(4, 11),
    };

    /// The same, for functional bootstraps.
    pub const MOSFHET: BootstrapSet = {
        let CircuitSet { shape, small, key_switch, rotation, .. } = MOSFHET_CIRCUIT;
        BootstrapSet::known(shape, small, key_switch, rotation)
    };

    /// The shape of an LWR key. Nothing is encrypted under it, so it is given the largest deviation.
    const fn lwr(dimension: usize) -> Shape {
        Shape::known(1, dimension, -8.0)
    }

    /// The LWR paper's table 1, `MESSAGE_1_CARRY_1`: three bits.
    pub const PRF_1_1: PrfSet = PrfSet {
        shape: Shape::known(512, 3, -38.0755),
        secret: lwr(409),
        bits: 3,
        rotation: Decomposition::known(18, 1),
        key_switch: None,
    };

    /// The LWR paper's table 1, `MESSAGE_2_CARRY_2`: five bits.
    pub const PRF_2_2: PrfSet = PrfSet {
        shape: Shape::known(2048, 1, RING_DEVIATION),
        secret: lwr(445),
        bits: 5,
        rotation: Decomposition::known(23, 1),
        key_switch: None,
    };

    /// The LWR paper's table 2, Opt-2-2-256.
    pub const PRF_2_2_256: PrfSet = PrfSet { shape: Shape::known(256, 8, RING_DEVIATION), secret: lwr(980), ..PRF_2_2 };

    /// The LWR paper's table 2, Opt-2-2-512.
    pub const PRF_2_2_512: PrfSet = PrfSet { shape: Shape::known(512, 4, RING_DEVIATION), secret: lwr(455), ..PRF_2_2 };

    /// The LWR paper's table 2, Opt-2-2-1024.
    pub const PRF_2_2_1024: PrfSet = PrfSet { shape: Shape::known(1024, 2, RING_DEVIATION), ..PRF_2_2_512 };

    /// Four bits at depth 2. The LWR paper gives no set; this is all of `MESSAGE_2_CARRY_2`, with its small key as the
    /// function's.
    pub const PRF_DEPTH_2: PrfSet = PrfSet {
        secret: Shape::known(1, 742, -17.1099),
        bits: 4,
        key_switch: Some(Decomposition::known(3, 5)),
        ..PRF_2_2
    };

    /// Two bits at depth 3, which needs four times the margin.
    pub const PRF_DEPTH_3: PrfSet = PrfSet { bits: 2, ..PRF_DEPTH_2 };
}
