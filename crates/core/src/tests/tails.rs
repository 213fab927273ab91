//! The noise of every kind of ciphertext, closely and with its tails; and failures, counted where they are frequent.

use crate::bootstrap::{BootstrapKey, KeySwitch, Lookup, PairProducts, RotationKey, gadget_levels, sum_thresholds};
use crate::cipher::{Mode, lwr, public, result, seeded};
use crate::lattice::{Decoder, Encryptor, Glwe, GlweSecret, KeySwitchKey, Lwe, LweSecret};
use crate::math::fft::{Fft, Workspace};
use crate::math::gadget::Gadget;
use crate::math::sampling::Noise;
use crate::math::torus::Torus;
use crate::params::noise;
use crate::params::sets::{SELECTOR_GADGET, SINGLE};
use crate::params::{DIGIT_STEP, KeySwitching, RING, RotationSet, Step, selector_noise};
use crate::testing::{
    CLOSE_SAMPLES, Random, Suite, assert_tails, backend, normal_tail, secret, secret_key, server_key, switched_phase,
};
use crate::tests::noise::{errors, upload};
use crate::tests::selectors::alternating_bits;

/// The ones of the tests' ring key, over those of an average key. Most noise grows in proportion.
fn weight() -> f64 {
    let ones: i32 = secret_key().ring_key(backend()).extracted().bits().iter().sum();
    2.0 * f64::from(ones) / RING.degree as f64
}

#[test]
#[ignore = "takes a minute"]
fn outputs_of_bootstraps() {
    let (mut random, key) = (Random::new(1), secret_key().ring_key(backend()));
    // One threshold is an ordinary output. The low digit is the noisiest table that sums use.
    let functions: [fn(i8) -> i8; 4] = [|x| i8::from(x > 7), |x| x & 3, |x| x >> 2, |x| x & 1];
    for suite in Suite::ALL {
        let server = suite.key();
        let tables = functions.map(|f| (0..16).map(f).collect::<Vec<_>>());
        let mut found = tables.each_ref().map(|_| Vec::new());
        for _ in 0..CLOSE_SAMPLES / 16 {
            let lookup = |x| Lookup::thresholds(random.encryption(key.extracted(), DIGIT_STEP * x), false);
            let outputs = server.compute().bootstrap((0..16).map(lookup).collect(), &mut Workspace::default());
            for (table, found) in tables.iter().zip(&mut found) {
                let error = |(thresholds, entry): (&Vec<_>, &i8)| {
                    let phase = key.extracted().phase(&sum_thresholds(thresholds, false, table));
                    phase.minus(DIGIT_STEP.times((*entry).into())).fraction()
                };
                found.extend(outputs.iter().zip(table).map(error));
            }
        }
        for ((name, table), found) in ["bootstrap", "low digit", "carry", "parity"].iter().zip(tables).zip(found) {
            assert_tails(
                &format!("{name}, {suite}"),
                &found,
                noise::rotation(&suite.digits.rotation).multi_value(&table),
                0.9,
            );
        }
    }
}

#[test]
#[ignore = "takes half a minute"]
fn digits_of_lwr_uploads() {
    let (payload, digits) = upload(Mode::Lwr, CLOSE_SAMPLES * 6 / 8, 1);
    let blocks: Vec<_> = (0..CLOSE_SAMPLES as u32).map(|block| lwr::Block::of_upload(&payload, block)).collect();
    // A block's digits are correlated, so each gives one sample.
    let firsts: Vec<u8> = digits.into_iter().step_by(lwr::BLOCK_DIGITS).collect();
    for suite in Suite::ALL {
        let server = suite.key();
        let outputs =
            blocks.chunks(64).flat_map(|some| lwr::transcipher(&server.lwr(), some, &mut Workspace::default()));
        let errors = errors(outputs.map(|mut digits| digits.swap_remove(0)), &firsts);
        assert_tails(&format!("lwr, {suite}"), &errors, noise::rotation(&suite.lwr).variance, 0.9);
    }
}

#[test]
#[ignore = "takes half a minute"]
fn digits_of_other_uploads_and_of_results() {
    let (payload, digits) = upload(Mode::Seeded, CLOSE_SAMPLES, 1);
    let found = errors((0..digits.len()).map(|index| seeded::load(&payload, index)), &digits);
    assert_tails("seeded", &found, seeded::variance(), 1.0);

    // The digits of one ciphertext share their mask's rounding, so each ciphertext gives one sample.
    let (payload, digits) = upload(Mode::Public, CLOSE_SAMPLES * RING.degree / 4, 1);
    let firsts: Vec<u8> = digits.into_iter().step_by(RING.degree).collect();
    let found = errors((0..CLOSE_SAMPLES).map(|at| public::load(&payload, at * RING.degree)), &firsts);
    assert_tails("public", &found, public::variances().0 + public::variances().1, 0.9);

    let (mut random, key) = (Random::new(2), secret_key().ring_key(backend()));
    let found = (0..16 * CLOSE_SAMPLES).map(|_| {
        let pairs = vec![random.encryption(key.extracted(), 0); 2];
        let payload = result::encode(server_key().packing(), pairs, &mut Workspace::default());
        key.extracted().phase(&result::load(&payload, 1)).minus(DIGIT_STEP / 2).fraction()
    });
    assert_tails("result", &found.collect::<Vec<_>>(), weight() * noise::result(0.0), 0.95);
}

#[test]
#[ignore = "takes a minute"]
fn phases_that_rotations_reach() {
    let (mut random, ring_key) = (Random::new(3), secret_key().ring_key(backend()));
    // A rotation reaches only whole steps. Uniform phases keep its errors from lying on that grid.
    let phases: Vec<u32> = random.words(16 * CLOSE_SAMPLES);
    let inputs: Vec<_> = phases.iter().map(|phase| random.encryption(ring_key.extracted(), *phase)).collect();
    let errors = |reached: &dyn Fn(&[Lwe<u32>]) -> Vec<u32>| -> Vec<_> {
        inputs
            .chunks(8)
            .flat_map(reached)
            .zip(&phases)
            .map(|(reached, phase)| reached.minus(*phase).fraction())
            .collect()
    };
    for suite in Suite::ALL {
        let server = suite.key();
        let (compute, small_key) = (server.compute(), suite.small_key());
        let middle = |lwe: &Lwe<u32>| switched_phase(&compute.rotation, &small_key, lwe, 0).plus(1 << 19);
        let found = errors(&|some| compute.switch_key(some, &mut Workspace::default()).iter().map(middle).collect());
        assert_tails(&format!("before a rotation, {suite}"), &found, noise::before_rotation(&suite.digits, 0.0), 0.98);

        let (circuit, circuit_key) = (server.circuit(), suite.circuit_key());
        let middle = |lwe: &Lwe<u32>| switched_phase(&circuit.rotation, &circuit_key, lwe, 2).plus(2 << 20);
        let found =
            errors(&|some| circuit.key_switch.switch(some, &mut Workspace::default()).iter().map(middle).collect());
        let variance = selector_noise::before_rotation(&suite.circuit);
        assert_tails(&format!("before a selector, {suite}"), &found, variance, 0.95);
    }
}

#[test]
#[ignore = "takes two minutes"]
fn selectors_and_what_they_choose() {
    let (mut random, mut key, mut workspace) = (Random::new(4), secret_key().ring_key(backend()), Workspace::default());
    for suite in Suite::ALL {
        let server = suite.key();
        let (circuit, mut level_errors, mut choice_errors) = (server.circuit(), Vec::new(), Vec::new());
        for _ in 0..CLOSE_SAMPLES / 8 {
            let small = circuit.key_switch.switch(&alternating_bits(&mut random, 8), &mut workspace);
            for (at, levels) in
                (0..).zip(gadget_levels::<u32>(&circuit.rotation, SELECTOR_GADGET, &small, &mut workspace))
            {
                let expected = SELECTOR_GADGET.weight::<u32>(0).times(at % 2);
                level_errors.push(key.extracted().phase(&levels[0]).minus(expected).fraction());
                let [zero, one] =
                    [0, 1].map(|leaf| Glwe::<u32>::embed(&RING, &random.encryption(key.extracted(), leaf << 31)));
                let chosen = circuit.selector(&levels, &mut workspace).select(zero, one, &mut workspace);
                choice_errors.push(key.phase(&chosen.convert())[0].minus((at as u64) << 63).fraction());
            }
        }
        let level = weight() * selector_noise::level(&suite.circuit);
        assert_tails(&format!("a selector's level, {suite}"), &level_errors, level, 0.85);
        // Its errors are not normal, so its tails are held to the bound that the failure probability uses.
        let model = selector_noise::cmux(&suite.circuit, 1).at(weight());
        crate::testing::assert_variance(&format!("CMux, {suite}"), &choice_errors, model.variance(), 0.6);
        for margin in [3.0, 4.0, 5.0].map(|deviations| deviations * model.variance().sqrt()) {
            let (count, bound) =
                (choice_errors.iter().filter(|e| e.abs() > margin).count(), model.failure_log2(margin, 0.0));
            println!("  {count} beyond 2^{:.1}, of at most {:.1}", margin.log2(), CLOSE_SAMPLES as f64 * bound.exp2());
            assert!(count as f64 <= CLOSE_SAMPLES as f64 * bound.exp2() + 1.0);
        }
    }
}

#[test]
fn a_noisy_set_fails_as_often_as_predicted() {
    const BOOTSTRAPS: usize = 4000;
    let fft = Fft::new(backend(), RING.degree);
    let (mut key, small) = (GlweSecret::new(&fft, &RING, &secret(3)), LweSecret::new(&secret(4), 16));
    let (products, table) =
        (small.bits().chunks(2).map(|pair| pair[0] * pair[1]), std::array::from_fn(|x| 2 * x as i8));
    for (seed, bound_log, gadget) in
        [(5, 49, Gadget { base_log: 4, levels: 4 }), (6, 48, Gadget { base_log: 5, levels: 3 })]
    {
        let (set, mut bytes) =
            (KeySwitching { dimension: 16, noise: Noise::Uniform { bound_log }, gadget }, Vec::new());
        let mut encryptor = Encryptor::new(&secret(seed), &mut bytes);
        let bits = small.bits().iter().copied().chain(products.clone());
        bits.for_each(|bit| encryptor.ggsw(&mut key, SINGLE.rotation.gadgets()[0], bit, &mut bytes));
        encryptor.lwe_switch_rows(key.extracted().bits(), &small, &set, &mut bytes);
        let mut decoder = Decoder::new(&bytes);
        let rotation_set = RotationSet::single(RING, 16, SINGLE.rotation.gadgets()[0]);
        let single = RotationKey::read(&mut decoder, &fft, rotation_set);
        let pairs =
            single.by_pairs(&PairProducts::read(&mut decoder, &fft, rotation_set.by(Step::Pair)).into()).unwrap();
        let key_switch =
            &KeySwitch::Lwe(KeySwitchKey::new(backend(), RING.degree, &set, || decoder.lwe(set.dimension)));
        let mut random = Random::new(seed.into());

        for rotation in [single, pairs] {
            let rotation_set = *rotation.set();
            let phases = || (0..BOOTSTRAPS as u32).map(|at| DIGIT_STEP * (1 + at % 14));
            let lookup =
                |phase| Lookup { input: random.encryption(key.extracted(), phase), table: &table, outputs: &[(0, 0)] };
            let outputs = BootstrapKey { key_switch, rotation }
                .bootstrap(phases().map(lookup).collect(), &mut Workspace::default());
            let errors =
                outputs.iter().zip(phases()).map(|(output, phase)| key.extracted().phase(&output[0]).minus(phase));
            let failures = errors.filter(|error| error.fraction().abs() > 1.0 / 64.0).count() as f64;
            let variance = noise::key_switch(RING.degree, &set) + noise::modulus_switch(&rotation_set, 12);
            let predicted = BOOTSTRAPS as f64 * normal_tail(1.0 / 64.0 / variance.sqrt());
            println!("{:?}: {failures} failures, and {predicted:.0} predicted", rotation_set.step());
            assert!(predicted > 50.0 && (failures - predicted).abs() < 3.0 * predicted.sqrt());
        }
    }
}
