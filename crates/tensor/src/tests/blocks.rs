//! Each building block against schoolbook arithmetic, and each step's noise against the analysis.

use super::*;
use crate::circulant::{GadgetKey, RingSecret};
use crate::extraction::{FACTORS, MODULUS, extract, message};
use crate::lwe::{Lwe, switch_modulus};
use crate::ring::{Ring, substitute};
use crate::sampling::ternary;

fn sum(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, u64::wrapping_add)
}

#[test]
fn products_with_a_key_are_exact() {
    for degree in [131, 137, 1439, 1447, 2039] {
        let ring = Ring::new(degree);
        let key = RingSecret::new(&ring, ternary(&seed(3), degree));
        for mask in [randomness(3).uniform(0, degree), vec![1 << 63; degree], vec![!0 >> 9 << 8; degree]] {
            let mut product = vec![0; degree];
            key.add_product(&ring, &mask, &mut product, &mut ring.scratch());
            assert_eq!(product, schoolbook(&key.coefficients, &mask));
        }
    }
}

#[test]
fn keys_masks_and_errors_vanish_at_one() {
    for degree in [131, 1439] {
        let key = ternary(&seed(4), degree);
        assert!([1, -1].iter().all(|value| key.iter().filter(|entry| *entry == value).count() == degree / 3));
        let mut steps = Vec::new();
        for number in 0..200 {
            let error = randomness(4).error(number, degree);
            assert_eq!([sum(error.iter().copied()), sum(randomness(4).mask(number, degree))], [0, 0]);
            steps.extend(error.iter().map(|word| (*word as i64 >> 8) as f64));
        }
        assert_variance("an error", &steps, 4.0);
    }
}

#[test]
fn the_switching_keys_messages_vanish_at_one() {
    let keys = [ternary(&seed(5), 131), ternary(&seed(6), 137)];
    for (tensor, factor) in (0..3).flat_map(|tensor| FACTORS.map(|factor| (tensor, factor))) {
        let message = message(tensor, factor, [&keys[0], &keys[1]]);
        assert!((0..137).all(|y| sum((0..131).map(|x| message(x, y))) == 0));
        assert!((0..137).any(|y| (0..131).any(|x| message(x, y) != 0)));
    }
}

#[test]
fn the_modulus_switch_rounds_to_the_nearest() {
    assert_eq!([0, 1 << 62, 3 << 62, !0].map(|word| switch_modulus(word, 11)), [0, 3, 8, 0]);
    assert_eq!(switch_modulus(1 << 58, MODULUS) * 64 % MODULUS, 1);
}

#[test]
fn the_external_product_adds_exponents_and_a_galois_map_multiplies_them() {
    assert_eq!(substitute(&[10, 11, 12, 13, 14], 2, 1), [12, 10, 13, 11, 14]);
    let ring = Ring::new(131);
    let randomness = randomness(7);
    let key = RingSecret::new(&ring, ternary(&seed(7), 131));
    let scratch = &mut ring.scratch();
    let mut products = Vec::new();
    let mut switches = Vec::new();
    for exponent in 1..131 {
        let clwe = key.encrypt(&ring, |at| u64::from(at == exponent) << 58, (&randomness, 9000 + exponent), scratch);
        let step = exponent % 3;
        let factor = exponent * 7 % 131;
        let gsw = GadgetKey::gsw(&ring, &key, step as i32 - 1, (&randomness, exponent));
        products.extend(errors(&gsw.external_product(&ring, &clwe, scratch), &key.coefficients, exponent + step - 1));
        let galois = GadgetKey::galois(&ring, &key, factor, (&randomness, 200 + exponent));
        switches.extend(errors(&galois.conjugate(&ring, &clwe, factor, scratch), &key.coefficients, exponent * factor));
    }
    // Equation 13: σ² · d · K · B²/12.
    let switch = 4.0 * 131.0 * 7.0 * 65536.0 / 12.0 / 2f64.powi(112);
    assert_variance("a key switch", &switches, switch);
    assert_variance("an external product", &products, 2.0 * switch);
}

/// Follows random phases through a gate, and compares each step with the exponent that plain integers give.
fn check_steps(parameters: Parameters, gates: usize) {
    let (secret, key) = keys(parameters);
    let [p, q] = parameters.degrees;
    let randomness = randomness(8);
    let [mut fresh, mut switched, mut first, mut second, mut combined, mut outputs] = [(); 6].map(|()| Vec::new());
    let phases = randomness.uniform(0, 400);
    let inputs: Vec<_> =
        (1..).zip(&phases).map(|(at, phase)| Lwe::encrypt(&secret.long, *phase, (&randomness, at))).collect();
    for (input, phase) in inputs.iter().zip(&phases) {
        fresh.push(fraction(input.phase(&secret.long).wrapping_sub(*phase)));
        switched.push(fraction(key.switch.switch(input).phase(&secret.short).wrapping_sub(input.phase(&secret.long))));
    }
    for (at, input) in inputs.iter().take(gates).enumerate() {
        let words = key.exponent(input);
        let inner: i64 = words.iter().zip(secret.short.iter()).map(|(word, key)| *word as i64 * i64::from(*key)).sum();
        let exponent = (words[parameters.short] as i64 - inner).rem_euclid((p * q) as i64) as usize;
        let accumulators = key.accumulators(&words, TWO, &|| {});
        first.extend(errors(&accumulators[0], &secret.rings[0], exponent));
        second.extend(errors(&accumulators[1], &secret.rings[1], exponent));
        let both = key.combine(&accumulators, TWO);
        combined.extend(errors(&both, &secret.long, exponent / q * q));
        let value = ((exponent / q) as f64 + 0.5) * 64.0 / p as f64;
        for table in randomness.uniform(1000 + at, 30).iter().map(|word| word ^ word >> 33) {
            let output = extract(&both, q, |sum| table >> sum & 1 == 1);
            outputs.push(fraction(
                output.phase(&secret.long).wrapping_sub((table >> (value.round() as u32 % 64) & 1) << 58),
            ));
        }
    }
    assert_variance("a fresh bit", &fresh, parameters.fresh_variance());
    assert_variance("the switch to the short key", &switched, parameters.switch_variance());
    assert_variance("the inner product modulo p", &first, parameters.exponent_variance(0));
    assert_variance("the inner product modulo q", &second, parameters.exponent_variance(1));
    assert_variance("the tensor, switched and traced", &combined, parameters.combined_variance());
    assert_variance("an output", &outputs, parameters.output_variance(0.5));
}

#[test]
fn each_step_has_its_predicted_noise_on_small_rings() {
    check_steps(SMALL, 40);
    check_steps(Parameters::new(149, 131, 149).unwrap(), 10);
}

#[test]
#[ignore = "takes half a minute and 2 GB"]
fn each_step_has_its_predicted_noise_on_the_papers_rings() {
    check_steps(Parameters::PAPER_82_BITS, 16);
}

#[test]
#[ignore = "takes a quarter of a minute and 2.5 GB"]
fn the_transforms_are_still_exact_on_the_largest_rings() {
    check_steps(Parameters::new(2029, 2039, 60).unwrap(), 4);
}
