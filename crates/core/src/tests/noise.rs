//! Each formula of the noise model against measurement, at the default parameters.

use crate::bootstrap::{KeySwitch, Lookup, Rotation, RotationKey, best_rounding, sum_thresholds};
use crate::cipher::{Form, Mode, lwr, public, result, seeded};
use crate::lattice::{Glwe, Lwe, LweSecret};
use crate::math::fft::{Fft, Matrix, Workspace};
use crate::math::polynomial::schoolbook;
use crate::math::torus::Torus;
use crate::params::sets::{PACKING_GADGET, PAIRS, SINGLE};
use crate::params::{DIGIT_STEP, RING, noise};
use crate::simd::Backend;
use crate::testing::{Random, Suite, assert_variance, backend, field, secret, secret_key, server_key, switched_phase};
use crate::types::Value;

#[test]
fn the_transform() {
    let mut random = Random::new(1);
    for (backend, degree) in Backend::available().into_iter().flat_map(|b| [(b, 512), (b, 2048)]) {
        let (mut matrix, mut workspace) = (Matrix::zeroed(&Fft::new(backend, degree), 1, 1), Workspace::default());
        let mut errors = Vec::new();
        for _ in 0..4 {
            let small: Vec<i32> =
                random.words::<u32>(degree).into_iter().map(SINGLE.rotation.gadgets()[0].digit(0)).collect();
            let poly: Vec<u64> = random.words(degree);
            let mut error: Vec<u64> = schoolbook(&small, &poly).iter().map(|word| word.negated()).collect();
            matrix.set(0, 0, &poly, &mut workspace);
            workspace.load(&matrix, 0, |out| out.copy_from_slice(&small));
            workspace.multiply(&matrix);
            workspace.add_to(&matrix, 0, &mut error);
            errors.extend(error.iter().map(|word| word.fraction()));
        }
        let what = format!("transform of {degree} on {}", backend.name());
        assert_variance(&what, &errors, noise::transform(degree, 1, SINGLE.rotation.gadgets()[0]), 0.6);
    }
}

/// Neighbouring coefficients of one rotation are correlated, so many rotations are needed, and not many coefficients.
fn rotation_errors(key: &RotationKey, small: &LweSecret, count: usize) -> Vec<f64> {
    let (mut random, mut ring_key) = (Random::new(2), secret_key().ring_key(backend()));
    let polynomial: Vec<u32> = random.words(RING.degree);
    let inputs: Vec<_> = (0..count).map(|_| random.encryption(small, 0)).collect();
    let start = |input| {
        let (powers, body) = key.switch_modulus(input, 0);
        Rotation { accumulator: Glwe::trivial(&RING, &polynomial, body), powers }
    };
    let mut rotations: Vec<_> = inputs.iter().map(start).collect();
    key.rotate(&mut rotations, &mut Workspace::default());
    let errors = rotations.iter().zip(&inputs).flat_map(|(rotation, input)| {
        let power = switched_phase(key, small, input, 0).negated() >> 20;
        let (phase, expected) =
            (ring_key.phase(&rotation.accumulator.convert()), Glwe::trivial(&RING, &polynomial, power as usize));
        (0..RING.degree)
            .step_by(128)
            .map(|at| phase[at].minus(expected.parts().1[at].widen()).fraction())
            .collect::<Vec<_>>()
    });
    errors.collect()
}

#[test]
fn a_blind_rotation() {
    for suite in Suite::ALL {
        let key = suite.key();
        for (rotation, short) in [(key.compute().rotation, suite.small_key()), (key.lwr(), secret_key().lwr_key())] {
            let what = format!("{} bits, {suite}", short.bits().len());
            assert_variance(
                &what,
                &rotation_errors(&rotation, &short, 192),
                noise::rotation(rotation.set()).variance,
                0.85,
            );
        }
    }
}

fn multi_value_tables(suite: &Suite, rotations: usize) {
    let (mut random, key) = (Random::new(6), secret_key().ring_key(backend()));
    let values = || (0..rotations).map(|at| at % 16);
    let lookups =
        values().map(|x| Lookup::thresholds(random.encryption(key.extracted(), DIGIT_STEP * x as u32), false));
    let thresholds = suite.key().compute().bootstrap(lookups.collect(), &mut Workspace::default());
    // Were the coefficients independent, the model would give 39, 3, 15 and 15, and not 27, 4, 40 and 10.
    let functions: [fn(i8) -> i8; 4] = [|x| x & 3, |x| x >> 2, |x| x, |x| x & 1];
    for (name, f) in ["low digit", "carry", "identity", "parity"].into_iter().zip(functions) {
        let table: Vec<i8> = (0..16).map(f).collect();
        let expected: Vec<u8> = values().map(|x| table[x] as u8).collect();
        let errors = errors(thresholds.iter().map(|thresholds| sum_thresholds(thresholds, false, &table)), &expected);
        let variance = noise::rotation(&suite.digits.rotation).multi_value(&table);
        assert_variance(&format!("{name}, {suite}"), &errors, variance, 0.85);
        // Under single steps the two are equal, up to the rounding of doubles.
        assert!(variance / (noise::multi_value(&table) * suite.unit()) < 1.0 + 1e-12);
    }
}

#[test]
fn a_multi_value_bootstrap() {
    Suite::ALL.iter().for_each(|suite| multi_value_tables(suite, 256));
}

#[test]
fn the_key_switch_and_the_centred_modulus_switch() {
    let ring_key = secret_key().ring_key(backend());
    for suite in Suite::ALL {
        let (key, small_key) = (suite.key(), suite.small_key());
        let compute = key.compute();
        let mut random = Random::new(3);
        let (mut switched, mut rounded) = (Vec::new(), Vec::new());
        for _ in 0..500 {
            let phases: Vec<u32> = random.words(8);
            let inputs: Vec<_> = phases.iter().map(|phase| random.encryption(ring_key.extracted(), *phase)).collect();
            let [plain, ready] = [
                compute.key_switch.switch(&inputs, &mut Workspace::default()),
                compute.switch_key(&inputs, &mut Workspace::default()),
            ];
            for ((plain, ready), phase) in plain.iter().zip(&ready).zip(phases) {
                switched.push(small_key.phase(plain).minus(phase).fraction());
                let middle = switched_phase(&compute.rotation, &small_key, ready, 0).plus(1 << 19);
                rounded.push(middle.minus(phase).fraction());
            }
        }
        let variance = noise::switch_to_short_key(&suite.digits);
        assert_variance(&format!("key switch, {suite}"), &switched, variance, 1.0);
        let variance = noise::before_rotation(&suite.digits, 0.0);
        assert_variance(&format!("before a rotation, {suite}"), &rounded, variance, 1.0);
        let mean = rounded.iter().sum::<f64>() / rounded.len() as f64;
        assert!(mean.abs() < 0.3 / 4096.0, "a bias of {} steps", mean * 4096.0);
    }
}

#[test]
fn the_modulus_switch_by_pairs_is_finer_by_a_tenth() {
    let (key, small_key) = (Suite::PAIRS.key(), Suite::PAIRS.small_key());
    let compute = key.compute();
    let KeySwitch::Lwe(key_switch) = compute.key_switch else { panic!("pairs are classic") };
    let mut random = Random::new(7);
    let error = |_| {
        let best = best_rounding(random.encryption(&small_key, 0), key_switch);
        switched_phase(&compute.rotation, &small_key, &best, 0).plus(1 << 19).fraction()
    };
    // So many samples that the test's slack is 1.5%.
    let errors: Vec<f64> = (0..150_000).map(error).collect();
    let variance = noise::before_rotation(&PAIRS, 0.0) - noise::key_switch(RING.dimension(), &PAIRS.switching);
    assert_variance("by pairs", &errors, variance, 1.0);
}

#[test]
fn both_margins_of_a_bootstrap_are_one_sixty_fourth() {
    // With no mask there is no noise, so the edge of a value's box shows exactly.
    let table = std::array::from_fn(|value| 2 * value as i8);
    let (centre, margin) = (5 * DIGIT_STEP, DIGIT_STEP / 2);
    let phases = [centre - margin - 1, centre - margin, centre + margin - 1, centre + margin];
    let lookup = |phase| Lookup { input: Lwe::trivial(RING.dimension(), phase), table: &table, outputs: &[(0, 0)] };
    for suite in Suite::ALL {
        let outputs = suite.key().compute().bootstrap(phases.map(lookup).into(), &mut Workspace::default());
        assert_eq!(outputs.iter().map(|output| output[0].body() / DIGIT_STEP).collect::<Vec<_>>(), [4, 5, 5, 6]);
    }
}

pub fn upload(mode: Mode, bytes: usize, seed: u8) -> (Vec<u8>, Vec<u8>) {
    let plain: Vec<u8> = Random::new(4).words::<u32>(bytes).iter().map(|word| *word as u8).collect();
    let value = [Value::from_bytes(field("x", &format!("u8[{bytes}]")), &plain).unwrap()];
    let upload = secret_key().encrypt_with(backend(), &value, mode, &secret(seed)).unwrap();
    (Form::read(&upload).unwrap().1.payload.to_vec(), value[0].digits().collect())
}

pub fn errors(ciphertexts: impl Iterator<Item = Lwe<u32>>, digits: &[u8]) -> Vec<f64> {
    let key = secret_key().ring_key(backend());
    let error =
        |(lwe, digit): (Lwe<u32>, &u8)| key.extracted().phase(&lwe).minus(DIGIT_STEP * u32::from(*digit)).fraction();
    ciphertexts.zip(digits).map(error).collect()
}

#[test]
fn the_digits_of_a_seeded_upload() {
    let (payload, digits) = upload(Mode::Seeded, 1100, 8);
    let errors = errors((0..digits.len()).map(|index| seeded::load(&payload, index)), &digits);
    assert_variance("seeded", &errors, seeded::variance(), 1.0);
}

#[test]
fn the_digits_of_an_lwr_upload() {
    let (payload, digits) = upload(Mode::Lwr, 100, 8);
    let blocks: Vec<_> =
        (0..digits.len().div_ceil(3)).map(|block| lwr::Block::of_upload(&payload[..], block as u32)).collect();
    let outputs = lwr::transcipher(&Suite::SINGLE.key().lwr(), &blocks, &mut Workspace::default());
    let errors = errors(outputs.into_iter().flatten(), &digits);
    assert_variance("lwr", &errors, noise::rotation(&Suite::SINGLE.lwr).variance, 0.8);
}

#[test]
fn the_digits_of_a_public_upload() {
    // The digits of one upload share their mask's rounding, so these are many short uploads.
    let of_upload = |seed| {
        let (payload, digits) = upload(Mode::Public, 4, seed);
        errors((0..digits.len()).map(|index| public::load(&payload, index)), &digits)
    };
    let errors: Vec<f64> = (0..250).flat_map(of_upload).collect();
    let (own, shared) = public::variances();
    assert_variance("public", &errors, own + shared, 0.9);
}

#[test]
fn packing_and_the_rounding_of_a_result() {
    let (mut random, mut key, mut workspace) = (Random::new(5), secret_key().ring_key(backend()), Workspace::default());
    // The model is a bound: just divided, a mask has a small top digit, so the first level adds less than the others.
    for (count, rounds) in [(2, 600), (23, 60), (2048, 1)] {
        let mut errors = Vec::new();
        for _ in 0..rounds {
            let phases: Vec<u32> = random.words(count);
            let inputs: Vec<_> = phases.iter().map(|phase| random.encryption(key.extracted(), *phase)).collect();
            let packed = key.phase(&server_key().packing().pack(&inputs, &mut workspace));
            let found = packed.iter().step_by(RING.degree / count.next_power_of_two());
            errors.extend(found.zip(phases).map(|(found, phase)| found.minus(phase.widen()).fraction()));
        }
        assert_variance(&format!("packing {count}"), &errors, noise::packing(&RING, PACKING_GADGET, count), 0.6);
    }

    // The coefficients of one result share their mask's rounding, so these are many short results.
    let errors = (0..1500).map(|_| {
        let payload =
            result::encode(server_key().packing(), vec![random.encryption(key.extracted(), 0); 2], &mut workspace);
        key.extracted().phase(&result::load(&payload, 1)).minus(DIGIT_STEP / 2).fraction()
    });
    assert_variance("result", &errors.collect::<Vec<_>>(), noise::result(0.0), 0.95);
}
