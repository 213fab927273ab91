//! A table of two digits of up to 16 values each, by the tree-based bootstrap of Guimarães, Borin and Aranha.
//!
//! To compute f(y, x), a multi-value bootstrap of x gives f(i, x) for every row i. These are packed into an encrypted
//! test polynomial, and a rotation by y picks f(y, x) from it. The two bits of the entries come from a rotation each,
//! which keeps their noise below 21 times a bootstrap's variance for any table. All tables of the same x share those
//! two rotations.

use super::builder::{Builder, Deviation};
use super::digit::{Digit, Wire};
use super::gate::Gate;
use super::rows::Rows;
use crate::params::{DIGIT_VALUES, noise};

impl Rows {
    /// The output's noise. Its own part is that of the rotation. Its shared part is that of the noisiest row, since
    /// other trees may be built on the same thresholds.
    pub(super) fn deviation(&self) -> Deviation {
        let rows = self.plane(0).zip(self.plane(1));
        let variances = rows.map(|(low, high)| noise::multi_value(&low) + noise::multi_value(&high));
        Deviation { own: noise::TREE_ROTATION.sqrt(), shared: variances.fold(0.0, f64::max).sqrt() }
    }
}

impl Builder {
    /// Applies any function with values from 0 to 3 to two digits, which have up to 16 values each and are within the
    /// noise budget. The output's noise grows with the span of `column`.
    pub fn lookup_by_tree(&mut self, row: &Digit, column: &Digit, f: impl Fn(i32, i32) -> u8) -> Digit {
        let [row, column] = [row, column].map(Digit::normal);
        let fits = |unit: &Digit| unit.span() as usize <= DIGIT_VALUES && self.is_within_budget(unit);
        assert!(fits(&row.unit) && fits(&column.unit), "lowering keeps within range and noise");
        let pairs = (0..=row.unit.max).flat_map(|y| (0..=column.unit.max).map(move |x| (y, x)));
        let entries = pairs.map(|(y, x)| f(row.base + row.scale * y, column.base + column.scale * x) as i8);
        let rows = Rows { width: column.unit.span() as usize, entries: entries.collect() };
        let (min, max) = rows.entries.iter().fold((3, 0), |(min, max), entry| (min.min(*entry), max.max(*entry)));
        assert!(min >= 0 && max <= 3, "an entry has two bits");
        if min == max {
            return Digit::known(min.into());
        }

        let mut operands = vec![row.unit];
        for bit in 0..2 {
            operands.push(if rows.plane(bit).all(|row| row.iter().all(|entry| *entry == row[0])) {
                Digit::ZERO
            } else {
                let gate = Gate::Thresholds { input: column.unit.clone(), doubled: bit == 1 };
                Digit::wire(Wire { gate: self.fixed(gate, Deviation::FRESH), slot: 0 }, 0, 1 << bit)
            });
        }
        let deviation = rows.deviation();
        let gate = self.fixed(Gate::Tree { operands, rows }, deviation);
        Digit::wire(Wire { gate, slot: 0 }, min.into(), max.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bootstrap::Lookup;
    use crate::lattice::Glwe;
    use crate::math::fft::Workspace;
    use crate::math::torus::Torus;
    use crate::params::{DIGIT_STEP, RING};
    use crate::testing::{
        CLOSE_SAMPLES, Random, Suite, assert_tails, assert_variance, backend, secret_key, server_key,
    };

    #[test]
    fn no_row_is_too_noisy() {
        let row = |bits: u32| (0..DIGIT_VALUES).map(|at| (bits >> at & 1) as i8).collect::<Vec<_>>();
        let noisiest = (0..1 << 15).map(|bits| noise::multi_value(&row(bits))).fold(0.0, f64::max);
        assert!(2.0 * noisiest < 21.0, "{noisiest}");
    }

    #[test]
    fn packing_adds_little_to_any_coefficient() {
        let mut random = Random::new(1);
        let mut key = secret_key().ring_key(backend());
        let mut errors = Vec::new();
        for _ in 0..100 {
            let phases: Vec<u32> = random.words(DIGIT_VALUES);
            let inputs: Vec<_> = phases.iter().map(|phase| random.encryption(key.extracted(), *phase)).collect();
            let packed: Glwe<u32> = server_key().packing().pack_boxes(&inputs, &mut Workspace::default()).convert();
            let found = key.phase(&packed.convert());
            let error = |(at, found): (usize, &u64)| found.minus(phases[at * DIGIT_VALUES / RING.degree].widen());
            errors.extend(found.iter().enumerate().map(error).map(Torus::fraction));
        }
        let column = |at: usize| errors[at..].iter().step_by(RING.degree).copied().collect::<Vec<f64>>();
        let square = |column: &Vec<f64>| column.iter().map(|error| error * error).sum::<f64>();
        let noisiest = (0..RING.degree).map(column).max_by(|a, b| square(a).total_cmp(&square(b))).unwrap();
        assert_variance("boxes", &noisiest, (noise::TREE_ROTATION - 1.0) * noise::bootstrap_output(), 0.0);
    }

    /// Errors, and the bound on their variance.
    fn measure(suite: &Suite, samples: usize) -> (Vec<f64>, f64) {
        let mut random = Random::new(2);
        let key = secret_key().ring_key(backend());
        let mut workspace = Workspace::default();
        // Both bits change at every step of every row, which is about as noisy as a table gets.
        let entry = |row: usize, column: usize| ((row & 3) ^ (3 * (column & 1))) as i8;
        let rows = Rows { width: 16, entries: (0..256).map(|at| entry(at / 16, at % 16)).collect() };
        let server = suite.key();
        let compute = server.compute();
        let mut errors = Vec::new();
        for batch in 0..samples / 8 {
            let places: Vec<_> = (8 * batch..8 * batch + 8).map(|at| (at % 16, (at + at / 16) % 16)).collect();
            let mut encrypt = |value: usize| random.encryption(key.extracted(), DIGIT_STEP * value as u32);
            let [plain, doubled] = [false, true].map(|doubled| {
                let lookups = places.iter().map(|(_, column)| Lookup::thresholds(encrypt(*column), doubled));
                compute.bootstrap(lookups.collect(), &mut workspace)
            });
            let lookups = (0..8).map(|at| {
                let lookup = Lookup { input: encrypt(places[at].0), table: &[0; 16], outputs: &[(0, 0)] };
                (lookup, Some(rows.pack([&plain[at], &doubled[at]], server_key().packing(), &mut workspace)))
            });
            let outputs = compute.bootstrap_encrypted(lookups.collect(), &mut workspace);
            errors.extend(outputs.iter().zip(places).map(|(output, (row, column))| {
                key.extracted().phase(&output[0]).minus(DIGIT_STEP.times(entry(row, column).into())).fraction()
            }));
        }
        let Deviation { own, shared } = rows.deviation();
        // A suite's noise unit may be set by its transciphering, which plays no part here.
        let low_digit: Vec<i8> = (0..16).map(|x| x & 3).collect();
        let unit = noise::rotation(&suite.digits.rotation).multi_value(&low_digit) / noise::multi_value(&low_digit);
        assert!(unit <= 1.001 * suite.unit());
        (errors, (own * own + shared * shared) * unit)
    }

    #[test]
    fn a_tree_has_the_predicted_noise() {
        let (errors, variance) = measure(&Suite::PAIRS, 128);
        assert_variance("tree", &errors, variance, 0.8);
    }

    #[test]
    #[ignore = "takes three minutes"]
    fn a_tree_has_the_predicted_noise_closely() {
        for suite in Suite::ALL {
            let (errors, variance) = measure(suite, CLOSE_SAMPLES);
            assert_tails(&format!("tree, {suite}"), &errors, variance, 0.85);
        }
    }
}
