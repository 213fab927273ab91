//! One suite for every back end that this processor has, against schoolbook arithmetic. It stays small enough to run
//! under an emulator.

use crate::bootstrap::{BootstrapKey, KeySwitch, Lookup, PairProducts, Rotation, RotationKey};
use crate::keys::{Part, ServerKeyStream};
use crate::lattice::{Decoder, Encryptor, Glwe, GlweSecret, KeySwitchKey, Lwe, LweSecret};
use crate::math::fft::{Fft, Matrix, Workspace};
use crate::math::gadget::Gadget;
use crate::math::polynomial::schoolbook;
use crate::math::torus::Torus;
use crate::params::sets::SINGLE;
use crate::params::{DIGIT_STEP, KeySwitching, RING, Ring, RotationSet, Step};
use crate::simd::{Backend, dispatch};
use crate::testing::{Random, secret, secret_key};

const KEY_SWITCHING: KeySwitching = SINGLE.switching;
const ROTATION_GADGET: Gadget = SINGLE.rotation.gadgets()[0];

pub fn on_every_backend(check: impl Fn(Backend)) {
    for backend in Backend::available() {
        check(backend);
        println!("checked on {}", backend.name());
    }
}

pub fn distance<W: Torus>(a: &[W], b: &[W]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.minus(*b).fraction().abs()).fold(0.0, f64::max)
}

fn check_product<W: Torus>(degree: usize, rows: usize, columns: usize, digit_bits: u32, tolerance_log: i32) {
    let mut random = Random::new(degree as u64);
    let digits = |words: Vec<u32>| words.iter().map(|word| word.signed_top(32 - digit_bits)).collect::<Vec<_>>();
    let small: Vec<_> = (0..rows).map(|_| digits(random.words(degree))).collect();
    let polys: Vec<Vec<W>> = (0..rows * columns).map(|_| random.words(degree)).collect();
    let start: Vec<W> = random.words(degree);
    let add = |sum: Vec<W>, term: Vec<W>| sum.iter().zip(term).map(|(a, b)| a.plus(b)).collect::<Vec<_>>();
    let column = |c: usize| (0..rows).map(|r| schoolbook(&small[r], &polys[r * columns + c])).fold(start.clone(), add);
    let expected: Vec<_> = (0..columns).map(column).collect();

    on_every_backend(|backend| {
        let (mut matrix, mut workspace) =
            (Matrix::zeroed(&Fft::new(backend, degree), rows, columns), Workspace::default());
        polys.iter().enumerate().for_each(|(at, poly)| matrix.set(at / columns, at % columns, poly, &mut workspace));
        (0..rows).for_each(|row| workspace.load(&matrix, row, |out| out.copy_from_slice(&small[row])));
        workspace.multiply(&matrix);
        for (column, expected) in expected.iter().enumerate() {
            let mut sum = start.clone();
            workspace.add_to(&matrix, column, &mut sum);
            let error = distance(&sum, expected);
            assert!(error <= 2f64.powi(tolerance_log), "degree {degree} on {}: 2^{}", backend.name(), error.log2());
        }
    });
}

#[test]
fn products_match_the_schoolbook() {
    check_product::<u64>(256, 3, 5, 8, -38);
    check_product::<u32>(512, 1, 1, 4, -32);
    check_product::<u64>(1024, 2, 3, 15, -30);
    check_product::<u32>(2048, 2, 2, 23, -22);
    check_product::<u64>(4096, 1, 1, 2, -42);
}

#[test]
fn products_with_the_secret_key_are_exact() {
    let mut random_mask: Vec<u64> = Random::new(1).words(RING.degree);
    random_mask[..5].copy_from_slice(&[0, 1 << 63, u64::MAX, 1 << 31, (1 << 31) - 1]);
    for mask in [random_mask, vec![0x7fff_ffff_8000_0000; RING.degree]] {
        let expected = schoolbook(LweSecret::new(&secret(3), RING.degree).bits(), &mask);
        on_every_backend(|backend| {
            let mut product = vec![0; RING.degree];
            GlweSecret::new(&Fft::new(backend, RING.degree), &RING, &secret(3)).add_product(&mask, &mut product);
            assert_eq!(product, expected);
        });
    }
}

fn check_digits<W: Torus>(gadget: Gadget) {
    let (half, step) = (W::ONE << (W::BITS - 1), gadget.weight::<W>(gadget.levels - 1));
    let mut centres = vec![W::ZERO, half];
    centres.extend((0..gadget.levels).map(|level| gadget.weight::<W>(level) >> 1));
    centres.push(step.plus(step >> 1));
    let mut words: Vec<W> = centres.iter().flat_map(|c| [-1, 0, 1].map(|d| c.plus(W::ONE.times(d)))).collect();
    words.extend(Random::new(2).words::<W>(200));

    // To the nearest step, ties to even, in wide integers.
    let step = u128::from(step.widen());
    let nearest = |word: &W| {
        let (quotient, rest) = (u128::from(word.widen()) / step, u128::from(word.widen()) % step);
        ((quotient + u128::from(2 * rest > step || (2 * rest == step && quotient % 2 == 1))) * step) as u64
    };
    on_every_backend(|backend| {
        let mut sums = vec![W::ZERO; words.len()];
        for level in 0..gadget.levels {
            let (digit, mut digits) = (gadget.digit(level), vec![0; words.len()]);
            dispatch!(backend, _simd => digits.iter_mut().zip(&words).for_each(|(out, word)| *out = digit(*word)));
            assert!(
                digits.iter().all(|digit| (-1 << (gadget.base_log - 1)..1 << (gadget.base_log - 1)).contains(digit))
            );
            sums.iter_mut()
                .zip(digits)
                .for_each(|(sum, digit)| *sum = sum.plus(gadget.weight::<W>(level).times(digit)));
        }
        assert!(sums.iter().map(|sum| sum.widen()).eq(words.iter().map(nearest)));
    });
}

#[test]
fn digits_are_in_range_and_round_ties_to_even() {
    for gadget in [ROTATION_GADGET, KEY_SWITCHING.gadget, Gadget { base_log: 15, levels: 2 }] {
        check_digits::<u32>(gadget);
        check_digits::<u64>(gadget);
    }
    check_digits::<u64>(Gadget { base_log: 6, levels: 10 });
}

/// A ring's key, and the rotation key of `bits` under it.
fn rotation_key(backend: Backend, ring: &Ring, step: Step, gadget: Gadget, bits: &[i32]) -> (GlweSecret, RotationKey) {
    let fft = Fft::new(backend, ring.degree);
    let mut key = GlweSecret::new(&fft, ring, &secret(3));
    let mut bytes = Vec::new();
    let mut encryptor = Encryptor::new(&secret(4), &mut bytes);
    let products = bits.chunks(2).map(|pair| pair[0] * pair[1]).filter(|_| step == Step::Pair);
    bits.iter().copied().chain(products).for_each(|bit| encryptor.ggsw(&mut key, gadget, bit, &mut bytes));
    let mut decoder = Decoder::new(&bytes);
    let set = RotationSet::single(*ring, bits.len(), gadget).by(step);
    let single = RotationKey::read(&mut decoder, &fft, set.by(Step::Single));
    match step {
        Step::Pair => (key, single.by_pairs(&PairProducts::read(&mut decoder, &fft, set).into()).unwrap()),
        _ => (key, single),
    }
}

fn check_rotation<W: Torus>(ring: &Ring, gadget: Gadget, tolerance_log: i32) {
    let (bits, degree) = ([1, 0, 1, 1], ring.degree as u32);
    let polynomial: Vec<W> = Random::new(3).words(ring.degree);
    let edges = [0, 1, 7, degree - 1, degree, degree + 1, degree + 9, 2 * degree - 1, 77];
    on_every_backend(|backend| {
        let (mut key, rotation_key) = rotation_key(backend, ring, Step::Single, gadget, &bits);
        let start = |at: usize| Rotation {
            accumulator: Glwe::trivial(ring, &polynomial, 0),
            powers: (0..bits.len()).map(|step| edges[(at + step * step) % edges.len()]).collect(),
        };
        // One more than a batch.
        let mut rotations: Vec<_> = (0..edges.len()).map(start).collect();
        rotation_key.rotate(&mut rotations, &mut Workspace::default());
        for Rotation { accumulator, powers } in rotations {
            let mut expected: Vec<u64> = polynomial.iter().map(|word| word.widen()).collect();
            let power: u32 = powers.iter().zip(bits).map(|(power, bit)| power * bit as u32).sum();
            for _ in 0..power / degree {
                expected.iter_mut().for_each(|word| *word = word.negated());
            }
            expected.rotate_right((power % degree) as usize);
            expected[..(power % degree) as usize].iter_mut().for_each(|word| *word = word.negated());
            assert!(distance(&key.phase(&accumulator.convert()), &expected) < 2f64.powi(tolerance_log));
        }
    });
}

#[test]
fn blind_rotation_rotates() {
    check_rotation::<u32>(&RING, ROTATION_GADGET, -15);
    check_rotation::<u64>(&Ring { degree: 512, rank: 2, ..RING }, Gadget { base_log: 12, levels: 3 }, -26);
}

#[test]
fn key_switching_is_a_matrix_product() {
    let (from, mut random) = (24, Random::new(4));
    let rows: Vec<Lwe<u32>> = (0..4 * from).map(|_| Lwe(random.words(KEY_SWITCHING.dimension + 1))).collect();
    let inputs: Vec<Lwe<u32>> = (0..3).map(|_| Lwe(random.words(from + 1))).collect();
    let plainly = |input: &Lwe<u32>| {
        let (mut sum, mut error) = (Lwe::trivial(KEY_SWITCHING.dimension, input.body()), 0);
        for (word, rows) in input.mask().iter().zip(rows.chunks(4)) {
            let mut rest = (f64::from(*word) / 65536.0).round_ties_even() as i64;
            error += i64::from(*word) - rest * 65536;
            for row in rows.iter().rev() {
                let digit = (rest + 8) % 16 - 8;
                sum.add_scaled(row, -digit as i32);
                rest = (rest - digit) / 16;
            }
        }
        sum.add_constant(-(error / 2) as u32);
        sum
    };
    on_every_backend(|backend| {
        let mut next = rows.iter().cloned();
        let key = KeySwitchKey::new(backend, from, &KEY_SWITCHING, || next.next().unwrap());
        assert_eq!(key.switch(&inputs), inputs.iter().map(plainly).collect::<Vec<_>>());
        assert_eq!(key.switch(&[]), []);
    });
}

#[test]
fn a_bootstrap_on_the_real_ring_looks_up_every_value() {
    let short = KeySwitching { dimension: 32, ..KEY_SWITCHING };
    let small = LweSecret::new(&secret(6), short.dimension);
    let table: [i8; 16] = std::array::from_fn(|value| 2 * (value * value % 13) as i8);
    // Every case of a pair comes up.
    let bits = small.bits();
    assert_eq!(bits.chunks(2).collect::<std::collections::BTreeSet<_>>().len(), 4);
    on_every_backend(|backend| {
        let [(ring_key, single), (_, pairs)] =
            [Step::Single, Step::Pair].map(|step| rotation_key(backend, &RING, step, ROTATION_GADGET, bits));
        let (key, mut bytes) = (ring_key.extracted(), Vec::new());
        let mut encryptor = Encryptor::new(&secret(7), &mut bytes);
        encryptor.lwe_switch_rows(key.bits(), &small, &short, &mut bytes);
        let mut decoder = Decoder::new(&bytes);
        let key_switch =
            &KeySwitch::Lwe(KeySwitchKey::new(backend, RING.degree, &short, || decoder.lwe(short.dimension)));

        let mut random = Random::new(5);
        for rotation in [single, pairs] {
            let lookup =
                |value| Lookup { input: random.encryption(key, DIGIT_STEP * value), table: &table, outputs: &[(0, 0)] };
            let bootstrap_key = BootstrapKey { key_switch, rotation };
            let outputs = bootstrap_key.bootstrap((0..32).map(lookup).collect(), &mut Workspace::default());
            for (value, output) in outputs.iter().enumerate() {
                let expected = DIGIT_STEP.times(i32::from(table[value % 16] / 2) * if value < 16 { 1 } else { -1 });
                assert!(distance(&[key.phase(&output[0])], &[expected]) < 1e-4, "value {value}");
            }
        }
    });
}

#[test]
fn a_step_by_pairs_rotates_by_the_power_of_its_case() {
    let polynomial: Vec<u32> = Random::new(3).words(RING.degree);
    on_every_backend(|backend| {
        for gadget in [ROTATION_GADGET, Gadget { base_log: 15, levels: 2 }] {
            for case in 0..4 {
                let (mut key, pairs) = rotation_key(backend, &RING, Step::Pair, gadget, &[case & 1, case >> 1]);
                for powers in [[4095, 1, 2048], [777, 64, 0]] {
                    let mut rotation =
                        [Rotation { accumulator: Glwe::trivial(&RING, &polynomial, 0), powers: powers.into() }];
                    pairs.rotate(&mut rotation, &mut Workspace::default());
                    let power = if case == 0 { 0 } else { powers[case as usize - 1] };
                    let expected = Glwe::trivial(&RING, &polynomial, power as usize).convert();
                    assert!(
                        distance(&key.phase(&rotation[0].accumulator.convert()), expected.parts().1) < 2f64.powi(-15)
                    );
                }
            }
        }
    });
}

#[test]
fn operands_of_different_rings_are_never_cut_to_fit() {
    let half = Ring { degree: RING.degree / 2, ..RING };
    let key = LweSecret::new(&secret(3), RING.degree);
    let attempts: [&(dyn Fn() + std::panic::RefUnwindSafe); 6] = [
        &|| Lwe::trivial(8, 0u32).add_scaled(&Lwe::trivial(4, 0), 1),
        &|| Glwe::<u32>::zero(&RING).add_scaled(&Glwe::zero(&Ring { rank: 3, ..half }), 1),
        &|| _ = key.dot(&[0u32; 1024]),
        &|| _ = Glwe::<u32>::embed(&half, &Lwe::trivial(RING.degree, 0u32)),
        &|| _ = Glwe::trivial(&RING, &[0u32; 1024], 0),
        &|| {
            Matrix::zeroed(&Fft::new(crate::testing::backend(), 1024), 1, 1).set(
                0,
                0,
                &[0u32; 2048],
                &mut Workspace::default(),
            )
        },
    ];
    assert!(attempts.into_iter().all(|attempt| std::panic::catch_unwind(attempt).is_err()));
}

#[test]
fn the_same_randomness_gives_the_same_key_bytes() {
    on_every_backend(|backend| {
        let chunk = ServerKeyStream::new(backend, &secret_key(), &[Part::Compute], &secret(2)).unwrap().next().unwrap();
        assert_eq!(&blake3::hash(&chunk).to_hex()[..32], "6a81f83d8abb4ee62ecb0f0cac11c37d");
    });
}
