//! The circuit bootstrap: from an encrypted bit to a selector for CMux.
//!
//! This is section 4.1 of *Patching and Extending the WWL+ Circuit Bootstrapping Method to FFT Domains*, which the
//! code calls the circuit paper. One blind rotation gives LWE(m · w_j) for each weight w_j of the selector's gadget.
//! The trace makes each a GLWE ciphertext, and the scheme switch adds the rows GLWE(−S · m · w_j).

use super::rotation::{Rotation, RotationKey};
use super::switch::KeySwitch;
use crate::lattice::{Ggsw, Glwe, Lwe, SchemeSwitchKey, TraceKey};
use crate::math::fft::Workspace;
use crate::math::gadget::Gadget;
use crate::math::torus::Torus;
use crate::params::sets::SELECTOR_GADGET;

pub struct CircuitKey<'a> {
    pub key_switch: &'a KeySwitch,
    pub rotation: RotationKey,
    pub trace: &'a TraceKey,
    pub scheme_switch: &'a SchemeSwitchKey,
}

impl CircuitKey<'_> {
    /// For each input, a GGSW encryption of whether its phase is in the upper half of the torus.
    pub fn bootstrap(&self, inputs: &[Lwe<u32>], workspace: &mut Workspace) -> Vec<Ggsw> {
        let small = self.key_switch.switch(inputs, workspace);
        let bits = gadget_levels::<u32>(&self.rotation, SELECTOR_GADGET, &small, workspace);
        bits.iter().map(|levels| self.selector(levels, workspace)).collect()
    }

    /// The selector of a bit, from encryptions of that bit times each of the gadget's weights.
    pub fn selector(&self, levels: &[Lwe<u32>], workspace: &mut Workspace) -> Ggsw {
        let ring = self.rotation.set().ring();
        let levels = levels.iter().map(|level| self.trace.trace(Glwe::embed(ring, level), workspace)).collect();
        self.scheme_switch.apply(levels, SELECTOR_GADGET, workspace)
    }
}

/// For each input under the small key, encryptions of its top bit times each of the gadget's weights.
///
/// One rotation serves all levels (many-LUT): their tables are interleaved, and the rotation moves in whole groups.
pub fn gadget_levels<W: Torus>(
    key: &RotationKey,
    gadget: Gadget,
    inputs: &[Lwe<u32>],
    workspace: &mut Workspace,
) -> Vec<Vec<Lwe<W>>> {
    let ring = key.set().ring();
    let group = gadget.levels.next_power_of_two();
    let half = |level: u32| if level < gadget.levels { gadget.weight::<W>(level) >> 1 } else { W::ZERO };
    let polynomial: Vec<W> = (0..ring.degree as u32).map(|at| half(at % group).negated()).collect();
    let start = |input| {
        let (powers, body_power) = key.switch_modulus(input, group.ilog2());
        Rotation { accumulator: Glwe::trivial(ring, &polynomial, body_power), powers }
    };
    let mut rotations: Vec<_> = inputs.iter().map(start).collect();
    key.rotate(&mut rotations, workspace);

    let extract = |rotation: &Rotation<W>, level: u32| {
        let mut bit = rotation.accumulator.extract(level as usize);
        bit.add_constant(half(level));
        bit
    };
    rotations.iter().map(|rotation| (0..gadget.levels).map(|level| extract(rotation, level)).collect()).collect()
}
