//! The programmable bootstrap of a digit: key switch, modulus switch, blind rotation, sample extraction.
//!
//! The test polynomial v has the table's entry x in its coefficients from x·N/16 on. For an input with the phase φ, the
//! rotation gives X^(−2N·φ) · v, whose constant coefficient is the entry that φ lies in.

use super::modulus_switch::best_rounding;
use super::rotation::{Rotation, RotationKey};
use super::switch::KeySwitch;
use crate::lattice::{Glwe, Lwe};
use crate::math::fft::Workspace;
use crate::math::torus::Torus;
use crate::params::{DIGIT_STEP, DIGIT_VALUES, RING, Step};

/// How many coefficients of the test polynomial hold each entry.
const ENTRY_WIDTH: usize = RING.degree / DIGIT_VALUES;

/// What a rotation gives for the values 0 to 15, in multiples of half a [`DIGIT_STEP`]. For the values 16 to 31 it
/// gives their negations.
pub type Table = [i8; DIGIT_VALUES];

/// One rotation, and the digits to take from it.
pub struct Lookup<'a> {
    pub input: Lwe<u32>,
    pub table: &'a Table,
    /// Each `(start, offset)` gives `table[input + start] + offset`, in half steps. Several starts serve several
    /// small tables that lie side by side; interleaving them would halve the margin.
    pub outputs: &'a [(u8, i8)],
}

impl Lookup<'static> {
    /// The rotation of a multi-value bootstrap (Carpov, Izabachène and Mollimard), which serves any number of tables.
    /// Its outputs say whether the input, which is below 16, is at least 1, at least 2, and so on: as 0 or 1, or as 0
    /// or 2 if `doubled`.
    pub fn thresholds(input: Lwe<u32>, doubled: bool) -> Self {
        const fn outputs(one: i8) -> [(u8, i8); DIGIT_VALUES - 1] {
            let mut outputs = [(0, one); DIGIT_VALUES - 1];
            let mut at = 0;
            while at < outputs.len() {
                outputs[at].0 = (outputs.len() - at) as u8;
                at += 1;
            }
            outputs
        }
        if doubled {
            Self { input, table: &[-2; DIGIT_VALUES], outputs: &const { outputs(2) } }
        } else {
            Self { input, table: &[-1; DIGIT_VALUES], outputs: &const { outputs(1) } }
        }
    }
}

/// A table's entry, in steps, from the outputs of [`Lookup::thresholds`]; twice the entry if they are `doubled`. Its
/// noise is [`crate::params::noise::multi_value`] either way.
pub fn sum_thresholds(thresholds: &[Lwe<u32>], doubled: bool, table: &[i8]) -> Lwe<u32> {
    let mut entry = Lwe::trivial(RING.dimension(), DIGIT_STEP.times(i32::from(table[0]) << u8::from(doubled)));
    // A constant table needs no thresholds, so none may be given.
    for (at, pair) in table.windows(2).enumerate().filter(|(_, pair)| pair[0] != pair[1]) {
        entry.add_scaled(&thresholds[at], i32::from(pair[1]) - i32::from(pair[0]));
    }
    entry
}

pub struct BootstrapKey<'a> {
    pub key_switch: &'a KeySwitch,
    pub rotation: RotationKey,
}

impl BootstrapKey<'_> {
    /// The inputs under the short key, ready for the modulus switch.
    pub fn switch_key(&self, inputs: &[Lwe<u32>], workspace: &mut Workspace) -> Vec<Lwe<u32>> {
        let switched = self.key_switch.switch(inputs, workspace);
        match (self.rotation.set().step(), self.key_switch) {
            (Step::Pair, KeySwitch::Lwe(key)) => switched.into_iter().map(|small| best_rounding(small, key)).collect(),
            _ => switched,
        }
    }

    /// For look-ups whose tables are all clear.
    #[cfg(test)]
    pub fn bootstrap(&self, lookups: Vec<Lookup<'_>>, workspace: &mut Workspace) -> Vec<Vec<Lwe<u32>>> {
        self.bootstrap_encrypted(lookups.into_iter().map(|lookup| (lookup, None)).collect(), workspace)
    }

    /// The outputs of each look-up, with fresh noise. An encrypted test polynomial may be added to a look-up's table,
    /// and its noise stays in the outputs.
    pub fn bootstrap_encrypted(
        &self,
        lookups: Vec<(Lookup<'_>, Option<Glwe<u32>>)>,
        workspace: &mut Workspace,
    ) -> Vec<Vec<Lwe<u32>>> {
        let half_steps = |count: i8| (DIGIT_STEP / 2).times(count.into());
        let (inputs, tables): (Vec<_>, Vec<_>) =
            lookups.into_iter().map(|(l, encrypted)| (l.input, (l.table, encrypted, l.outputs))).unzip();
        let start = |(mut small, (table, encrypted, _)): (Lwe<u32>, &(&Table, Option<Glwe<u32>>, _))| {
            // A value then lies in the middle of its entry's coefficients.
            small.add_constant(half_steps(1));
            let (powers, body_power) = self.rotation.switch_modulus(&small, 0);
            let polynomial: Vec<u32> = table.iter().flat_map(|entry| [half_steps(*entry); ENTRY_WIDTH]).collect();
            let mut accumulator = Glwe::trivial(self.rotation.set().ring(), &polynomial, body_power);
            if let Some(encrypted) = encrypted {
                accumulator.add_scaled(&encrypted.rotated(body_power), 1);
            }
            Rotation { accumulator, powers }
        };
        let mut rotations: Vec<_> = self.switch_key(&inputs, workspace).into_iter().zip(&tables).map(start).collect();
        self.rotation.rotate(&mut rotations, workspace);

        let extract = |rotation: &Rotation<u32>, (start, offset): (u8, i8)| {
            let mut digit = rotation.accumulator.extract(usize::from(start) * ENTRY_WIDTH);
            digit.add_constant(half_steps(offset));
            digit
        };
        let outputs = rotations.iter().zip(&tables);
        outputs
            .map(|(rotation, (_, _, outputs))| outputs.iter().map(|output| extract(rotation, *output)).collect())
            .collect()
    }
}
