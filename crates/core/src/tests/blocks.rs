//! Block keys, their key switch and their rotations, on every back end and against schoolbook arithmetic.

use super::backends::{distance, on_every_backend};
use crate::bootstrap::{Rotation, RotationKey};
use crate::lattice::{Decoder, Encryptor, Glwe, GlweSecret, GlweSwitchKey, LweSecret};
use crate::math::fft::{Fft, Workspace};
use crate::math::polynomial::schoolbook;
use crate::math::torus::Torus;
use crate::params::{RING, RotationSet, Step, noise, sets};
use crate::testing::{Random, secret};

#[test]
fn block_keys_have_five_equally_likely_cases_and_are_never_light() {
    let mut counts = [0usize; 5];
    for seed in 0..=255 {
        let key = LweSecret::of_blocks(&secret(seed), 1024);
        assert!(key.bits().iter().sum::<i32>() >= 192);
        for block in key.bits().chunks(4) {
            assert!(block.iter().all(|bit| (0..=1).contains(bit)) && block.iter().sum::<i32>() <= 1);
            counts[block.iter().position(|bit| *bit == 1).unwrap_or(4)] += 1;
        }
    }
    // Each of 65,536 blocks has a chance of 1/5, which gives a deviation of 102. Redrawing takes 90 off the empty ones.
    assert!(counts.iter().all(|count| count.abs_diff(13_107) < 450), "{counts:?}");
    // Of keys of four blocks, one in six is drawn again.
    assert!((0..=255).all(|seed| LweSecret::of_blocks(&secret(seed), 16).bits().iter().sum::<i32>() >= 3));
}

#[test]
fn balanced_digits_sum_to_the_word_and_have_no_mean() {
    let gadget = sets::COMPACT.switching.gadget;
    // Every value of the 16 bits that count, with each value of the bit that breaks the last tie.
    let words: Vec<u32> = (0..1 << 17).map(|at| ((at >> 1) << 16) + ((at % 2) << 14)).collect();
    let mut rests: Vec<u32> = words.iter().map(|word| gadget.round(*word)).collect();
    let (mut sums, mut digits) = (vec![0u32; words.len()], vec![0; words.len()]);
    let mut squares = 0.0;
    for level in (0..gadget.levels).rev() {
        gadget.take_balanced(&mut rests, &mut digits);
        assert!(digits.iter().all(|digit| digit.abs() <= 2) && digits.iter().sum::<i32>() == 0, "level {level}");
        squares += f64::from(digits.iter().map(|digit| digit * digit).sum::<i32>()) / f64::from(8 << 17);
        sums.iter_mut()
            .zip(&digits)
            .for_each(|(sum, digit)| *sum = sum.plus(gadget.weight::<u32>(level).times(*digit)));
    }
    assert!(sums.iter().zip(&words).all(|(sum, word)| *sum == word & 0xffff_0000));
    assert!((squares / noise::balanced_square(gadget) - 1.0).abs() < 0.02, "{squares}");
}

#[test]
fn the_glwe_switch_keeps_the_phase_and_gives_the_same_words_on_all_backends() {
    let from = LweSecret::new(&secret(3), RING.degree);
    for set in [sets::COMPACT, sets::CIRCUIT_COMPACT] {
        let key = LweSecret::of_blocks(&secret(4), set.switching.dimension);
        let phases: Vec<u32> = Random::new(1).words(4);
        let outputs = std::cell::RefCell::new(Vec::new());
        on_every_backend(|backend| {
            let mut bytes = Vec::new();
            GlweSwitchKey::write(
                &mut Encryptor::new(&secret(5), &mut bytes),
                backend,
                &from,
                &key,
                &set.switching,
                &mut bytes,
            );
            let switch = GlweSwitchKey::read(&mut Decoder::new(&bytes), backend, RING.degree, set.switching);
            let mut random = Random::new(2);
            let switched: Vec<_> = phases
                .iter()
                .map(|phase| switch.switch(&random.encryption(&from, *phase), &mut Workspace::default()))
                .collect();
            let found: Vec<u32> = switched.iter().map(|lwe| key.phase(lwe)).collect();
            assert!(distance(&found, &phases) < 5.0 * noise::switch_to_short_key(&set).sqrt());
            outputs.borrow_mut().push(switched);
        });
        assert!(outputs.into_inner().windows(2).all(|pair| pair[0] == pair[1]));
    }
}

#[test]
fn each_case_of_a_step_rotates_by_its_own_power_on_all_backends() {
    let polynomial: Vec<u32> = Random::new(3).words(RING.degree);
    let blocks = [[0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]].concat();
    let pairs = [0, 0, 1, 0, 0, 1, 1, 1];
    let nine_rows = sets::CIRCUIT_COMPACT.rotation;
    for (like, step) in [
        (sets::FAST.rotation, Step::Block),
        (sets::CIRCUIT_FAST.rotation, Step::Block),
        (nine_rows, Step::Block),
        (sets::LWR_FAST, Step::PairCases),
        (nine_rows, Step::PairCases),
    ] {
        let bits = if step == Step::Block { &blocks[..] } else { &pairs };
        let set = RotationSet::new(RING, bits.len(), step, like.digits(), sets::FAST.rotation.origin());
        let start = |vector: u32| Rotation {
            accumulator: Glwe::trivial(&RING, &polynomial, 0),
            powers: (0..set.ggsws() as u32).map(|at| (at * at * 419 + vector * 2047) % 4096).collect(),
        };
        // Step i is in case i, of which the first has no power.
        let expected = [0, 1, 2].map(|vector| {
            let power: u32 = (1..set.steps()).map(|at| start(vector).powers[at * step.cases() + at - 1]).sum();
            let mut monomial = vec![0; RING.degree];
            monomial[power as usize % RING.degree] = if power % 4096 < 2048 { 1 } else { -1 };
            schoolbook(&monomial, &polynomial).into_iter().map(Torus::widen).collect::<Vec<_>>()
        });
        on_every_backend(|backend| {
            let fft = Fft::new(backend, RING.degree);
            let mut key = GlweSecret::new(&fft, &RING, &secret(3));
            let mut bytes = Vec::new();
            let mut encryptor = Encryptor::new(&secret(4), &mut bytes);
            (0..set.ggsws())
                .for_each(|at| encryptor.ggsw_by(&mut key, set.gadgets(), step.encrypted_bit(bits, at), &mut bytes));
            let mut rotations = [0, 1, 2].map(start);
            RotationKey::read(&mut Decoder::new(&bytes), &fft, set).rotate(&mut rotations, &mut Workspace::default());
            for (rotation, expected) in rotations.iter().zip(&expected) {
                assert!(distance(&key.phase(&rotation.accumulator.convert()), expected) < 2f64.powi(-14));
            }
        });
    }
}

#[test]
fn two_threads_give_the_words_that_one_does_on_all_backends() {
    let bytes: Vec<u8> = Random::new(5).words::<u64>(1 << 18).into_iter().flat_map(u64::to_le_bytes).collect();
    let polynomial: Vec<u32> = Random::new(6).words(RING.degree);
    for like in [sets::COMPACT.rotation, sets::FAST.rotation, sets::LWR_FAST, sets::SINGLE.rotation] {
        let set = RotationSet::new(RING, 5 * like.step().bits(), like.step(), like.digits(), like.origin());
        on_every_backend(|backend| {
            let key = RotationKey::read(&mut Decoder::new(&bytes), &Fft::new(backend, RING.degree), set);
            let rotated = |has_spare_thread| {
                let powers = (0..(5 * set.step().cases()) as u32).map(|at| (at * at * 419 + 7) % 4096).collect();
                let mut lone = [Rotation { accumulator: Glwe::trivial(&RING, &polynomial, 0), powers }];
                let mut workspace = Workspace::default();
                workspace.has_spare_thread = has_spare_thread;
                key.rotate(&mut lone, &mut workspace);
                lone[0].accumulator.polynomials().flatten().copied().collect::<Vec<u32>>()
            };
            // A thread that is kept waiting goes on alone, so each try may part at another step.
            let expected = rotated(false);
            assert!((0..8).all(|_| rotated(true) == expected));
        });
    }
}
