use super::{ACCUMULATORS, SHORT, keys};
use crate::{Accumulator, Ciphertext, Distribution, GateKey, SecretKey, Set, paper};

/// The errors of 512 coefficients of each of several accumulators.
fn errors(secret: &SecretKey, key: &GateKey, bootstraps: usize) -> Vec<f64> {
    let rotated = (0..bootstraps).flat_map(|_| key.rotation.rotate(&secret.encrypt(true).unwrap().words, 512));
    let errors = rotated.map(|lwe| secret.error(&Ciphertext { owner: key.owner, words: key.switch.switch(&lwe) }));
    errors.map(|error| f64::from(error.unwrap())).collect()
}

/// Four accumulators give β to 1.6%.
fn deviation(errors: &[f64]) -> f64 {
    (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt()
}

/// Compares the key's noise with the model and with the record.
pub fn check(secret: &SecretKey, key: &GateKey) {
    let set = key.set();
    let accumulator = key.accumulator();
    let measured = deviation(&errors(secret, key, 4));
    let model = set.deviation(accumulator);
    println!(
        "{} {accumulator:?}: measured {measured:.2}, model {model:.2}, {} bytes",
        set.name,
        set.key_bytes(accumulator)
    );
    for expected in [Some(model), set.measured_deviation(accumulator)].into_iter().flatten() {
        assert!((measured / expected - 1.0).abs() < 0.12, "{key:?}: {measured} against {expected}");
    }
}

#[test]
fn the_model_is_just_under_the_papers_bound() {
    // Section 5.1 at STD128, where dr = u = dks = 2 and dg = 4.
    let product = 4.0 * 512.0 * 1024.0 * 128f64.powi(2) / 6.0 * 3.19f64.powi(2);
    let rest = ((2048.0 / 3.0 + 1.0) / 12.0 + 3.19f64.powi(2) * 2048.0) / 256.0 + (1024.0 / 3.0 + 1.0) / 12.0;
    for (accumulator, products) in ACCUMULATORS.into_iter().zip([2.0, 4.0, 4.0]) {
        let ratio = paper::STD128.deviation(accumulator) / (products * product / 4f64.powi(17) + rest).sqrt();
        assert!((0.96..1.0).contains(&ratio), "{ratio}");
    }
}

#[test]
fn failure_is_the_normal_tail() {
    // The margin at STD128 is 128, and a normal variable passes 3 deviations with chance 0.0026998.
    let gate = paper::STD128.failure_log2(128.0 / 3.0 / 2f64.sqrt());
    let majority = paper::STD128.majority_failure_log2(128.0 / 3.0 / 3f64.sqrt());
    assert!([gate, majority].iter().all(|log2| (log2.exp2() - 0.002_699_8).abs() < 1e-7));
}

#[test]
fn the_default_meets_its_targets() {
    let set = Set::DEFAULT;
    assert!(set.security_bits().unwrap() >= 128 && set.key_bytes(Accumulator::Ap) < 1_550_000_000);
    assert_eq!(set.with_secret(Distribution::Binary).security_bits(), None);
    for accumulator in ACCUMULATORS {
        let deviation = set.measured_deviation(accumulator).unwrap().max(set.deviation(accumulator));
        assert!(set.majority_failure_log2(1.1 * deviation) < -128.0);
    }
}

#[test]
fn samples_have_their_distributions() {
    let seed = fheather_base::sampling::Seed::from_bytes(&[1; 32]);
    let moments = [(0.5, 0.5, 0.5), (0.0, 2.0 / 3.0, 2.0 / 3.0), (0.0, 3.19f64.powi(2), 3.0 * 3.19f64.powi(4))];
    let distributions = [Distribution::Binary, Distribution::Ternary, Distribution::Gaussian];
    for (distribution, (mean, second, fourth)) in distributions.into_iter().zip(moments) {
        let samples = crate::sampling::secret(&seed, distribution, 400_000);
        let moment = |power| samples.iter().map(|&sample| f64::from(sample).powi(power)).sum::<f64>() / 400_000.0;
        assert!((moment(1) - mean).abs() < 0.02);
        assert!((moment(2) / second - 1.0).abs() < 0.01 && (moment(4) / fourth - 1.0).abs() < 0.03);
    }
}

#[test]
fn wide_words_follow_the_model() {
    let set = Set { dimension: SHORT.dimension, ..paper::STD128Q_OPT };
    let (secret, key) = keys(set.with_secret(Distribution::Binary), Accumulator::Ginx);
    check(&secret, &key);
}

#[test]
#[ignore = "takes a minute and 2 GB"]
fn the_default_set_follows_the_model_closely_and_in_its_tails() {
    for accumulator in ACCUMULATORS {
        let (secret, key) = keys(Set::DEFAULT, accumulator);
        let errors = errors(&secret, &key, 32);
        let model = Set::DEFAULT.deviation(accumulator);
        let ratio = (deviation(&errors) / model).powi(2);
        println!("{accumulator:?}: {} samples, {ratio:.3} of the model's variance", errors.len());
        assert!((0.85..1.1).contains(&ratio));
        for deviations in [2.0, 3.0, 4.0, 5.0] {
            // Errors are whole numbers, so the margin lies between two of them.
            let margin = (deviations * deviation(&errors)).floor() + 0.5;
            let found = errors.iter().filter(|error| error.abs() > margin).count() as f64;
            let expected = errors.len() as f64 * libm::erfc(margin / deviation(&errors) / 2f64.sqrt());
            println!("  {found} past {deviations} deviations, and {expected:.1} expected");
            assert!(found <= expected + 5.0 * expected.sqrt() + 2.0);
        }
    }
}

fn check_every_set(accumulator: Accumulator) {
    for &set in Set::ALL {
        let (secret, key) = keys(set, accumulator);
        check(&secret, &key);
    }
}

#[test]
#[ignore = "takes minutes"]
fn every_set_has_its_recorded_noise_under_ginx() {
    check_every_set(Accumulator::Ginx);
}

#[test]
#[ignore = "takes minutes"]
fn every_set_has_its_recorded_noise_under_improved_ginx() {
    check_every_set(Accumulator::ImprovedGinx);
}

#[test]
#[ignore = "takes a minute and 2.5 GB"]
fn ap_works_with_its_recorded_noise() {
    for set in [Set::DEFAULT, paper::STD128, paper::STD128_AP, paper::STD128_OPT, paper::STD128_APOPT] {
        let (secret, key) = keys(set, Accumulator::Ap);
        check(&secret, &key);
        super::gates::truth_tables(&secret, &key);
    }
}
