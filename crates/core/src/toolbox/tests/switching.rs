//! Functional key switching and packing.

use super::*;

/// An encryption whose phase is exactly `phase`, so that all error is the switch's. The shared key's draws would
/// depend on the order of the tests.
pub(super) fn exact(key: &Key, random: &mut Random, phase: u64) -> Lwe {
    let mut words: Vec<u64> = random.words(key.bits.bits().len());
    words.push(key.bits.dot(&words).plus(phase));
    Lwe { tag: key.tag, words: crate::lattice::Lwe(words) }
}

/// A short key to switch from, so that noise can be sampled quickly, and MOSFHET's ring.
fn short_keys() -> (Key, Key) {
    (key(Shape::lwe(64, -30.0).unwrap(), 2), key(MOSFHET_CIRCUIT.shape, 3))
}

fn messages(key: &Key, glwe: &Glwe, bits: u32) -> Vec<u64> {
    key.phases(glwe).unwrap().into_iter().map(|phase| round(phase, bits)).collect()
}

/// The sum of each value times its polynomial, modulo 2^64.
fn combine(values: &[u64], polynomials: &[&[i32]]) -> Vec<u64> {
    let term = |at: usize, z: usize| values[z].wrapping_mul(*polynomials[z].get(at).unwrap_or(&0) as u64);
    (0..2048).map(|at| (0..values.len()).fold(0u64, |sum, z| sum.wrapping_add(term(at, z)))).collect()
}

#[test]
fn the_public_switch_converts_packs_and_combines_every_message() {
    let ((key, switch), mut random) = (&*MOSFHET_SWITCH, Random::new(1));
    let values: Vec<u64> = (0..16).map(|x| x << 60).collect();
    let inputs: Vec<_> = values.iter().map(|phase| exact(key, &mut random, *phase)).collect();
    let mut errors = Vec::new();
    for (x, output) in (0..).zip(switch.convert(&inputs).unwrap()) {
        assert!(messages(key, &output, 4).into_iter().eq((0..2048).map(|at| if at == 0 { x } else { 0 })));
        errors.push(key.phases(&output).unwrap()[0].minus(x << 60).fraction());
    }
    assert_variance("the paper's public switch", &errors, switch.variance(), 0.0);
    for count in [1, 4, 16] {
        let table = messages(key, &switch.pack(&inputs[16 - count..]).unwrap(), 4);
        assert!(table.into_iter().eq((0..2048).map(|at| (16 - count + at * count / 2048) as u64)), "{count}");
    }
    let factors = |z: usize| random.words::<u32>(2048 - 128 * z).iter().map(|word| *word as i32).collect();
    let polynomials: Vec<Vec<i32>> = (0..16).map(factors).collect();
    let polynomials: Vec<&[i32]> = polynomials.iter().map(Vec::as_slice).collect();
    let clear = combine(&values, &polynomials).into_iter().map(|phase| phase >> 60);
    assert!(messages(key, &switch.apply(&inputs, &polynomials).unwrap(), 4).into_iter().eq(clear));
    assert_eq!(switch.key_bytes(), 32 + (256 << 20));
}

#[test]
fn the_public_switch_adds_its_predicted_noise() {
    let ((from, to), mut random) = (short_keys(), Random::new(2));
    let low_noise = key(Shape::glwe(512, 2, -60.0).unwrap(), 4);
    // Led by rounding, by the key's noise, and by the transform's error.
    for (to, decomposition) in [(&to, digits(4, 4)), (&to, digits(16, 2)), (&low_noise, digits(20, 2))] {
        let switch = PublicSwitch::new(&from, to, decomposition, Storage::Expanded).unwrap();
        let inputs: Vec<_> = (0..2048).map(|_| exact(&from, &mut random, 0)).collect();
        let sample = |glwe: Glwe, step| {
            to.phases(&glwe).unwrap().into_iter().step_by(step).map(Torus::fraction).collect::<Vec<_>>()
        };
        let outputs = switch.convert(&inputs[..200]).unwrap();
        let errors: Vec<_> = outputs.into_iter().flat_map(|glwe| sample(glwe, 2048)).collect();
        assert_variance("convert", &errors, switch.variance(), 0.8);
        let degree = to.shape.0.degree;
        // Neighbouring coefficients share their error, so a few of each table stand for it.
        for count in [4, 16, degree] {
            let tables = (0..48).map(|at| switch.pack(&inputs[at * count.min(32) % (2049 - count)..][..count]));
            let tables = tables.take(if count == 2048 { 1 } else { 48 });
            let step = if count == 2048 { 16 } else { degree / 4 };
            let errors: Vec<_> = tables.flat_map(|table| sample(table.unwrap(), step)).collect();
            assert_variance(&format!("pack {count}"), &errors, switch.pack_variance(count), 0.7);
        }
        let factors = vec![12345; degree];
        let sums = inputs[..48].chunks(1).map(|input| switch.apply(input, &[&factors]).unwrap());
        let errors: Vec<_> = sums.flat_map(|sum| sample(sum, degree / 4)).collect();
        assert_variance("apply", &errors, switch.apply_variance(), 0.4);
    }
}

#[test]
fn seeded_rows_give_the_very_ciphertexts_that_expanded_ones_do() {
    let [expanded, seeded] = [Storage::Expanded, Storage::Seeded].map(|storage| {
        let (from, to) = short_keys();
        let switch = PublicSwitch::new(&from, &to, digits(4, 8), storage).unwrap();
        let inputs: Vec<_> = (0..16).map(|x| from.encrypt(x << 60)).collect();
        let outputs = [switch.convert(&inputs[5..6]).unwrap().remove(0), switch.pack(&inputs).unwrap()];
        assert_eq!(messages(&to, &outputs[0], 4)[..2], [5, 0]);
        let write = |encryptor: &mut crate::lattice::Encryptor, out: &mut Vec<u8>| {
            encryptor.gadget_rows(&mut to.polynomials(&to.shape).unwrap(), digits(4, 8).gadget, &[1; 2048], out);
        };
        let mut rows = Vec::new();
        rows::Rows::new(&to, 8, storage, write).unwrap().visit(3..5, |at, row| rows.push((at, row.extract(0))));
        (outputs.map(|glwe| glwe.words.extract(7)), rows, switch.key_bytes())
    });
    assert!(expanded == seeded);
}

#[test]
fn the_private_switch_applies_its_function_to_every_pair() {
    let (from, to, mut random) = (key(MOSFHET_CIRCUIT.small, 2), key(MOSFHET_CIRCUIT.shape, 3), Random::new(3));
    let long: Vec<i32> = (0..2048).map(|at| 3 - at % 7).collect();
    let polynomials: [&[i32]; 2] = [&long, &[-3, 0, 2]];
    let switch = PrivateSwitch::new(&from, &to, &polynomials, MOSFHET_CIRCUIT.private_switch, Storage::Expanded);
    let switch = switch.unwrap();
    for values in (0..16).map(|pair| [(pair % 4) << 62, (pair / 4) << 62]) {
        let output = switch.switch(&values.map(|phase| exact(&from, &mut random, phase))).unwrap();
        let error = |(phase, clear): (u64, u64)| phase.minus(clear).fraction().abs();
        let errors = to.phases(&output).unwrap().into_iter().zip(combine(&values, &polynomials)).map(error);
        assert!(errors.fold(0.0, f64::max) < 6.0 * switch.variance().sqrt());
    }
    assert_eq!(switch.key_bytes(), 2 * (32 + 633 * 8 * 2048 * 8));
}

#[test]
fn the_private_switch_adds_its_predicted_noise() {
    let ((from, to), mut random) = (short_keys(), Random::new(4));
    for decomposition in [digits(8, 2), digits(16, 2)] {
        let switch = PrivateSwitch::new(&from, &to, &[&[5, 1], &[-5]], decomposition, Storage::Seeded).unwrap();
        let error = |_| {
            let output = switch.switch(&[0, 0].map(|phase| exact(&from, &mut random, phase))).unwrap();
            to.phases(&output).unwrap()[0].fraction()
        };
        assert_variance("private switch", &(0..150).map(error).collect::<Vec<_>>(), switch.variance(), 0.8);
    }
}

#[test]
fn bad_sizes_and_foreign_ciphertexts_are_not_switched() {
    let ((from, to), one) = (short_keys(), digits(16, 1));
    let huge = key(Shape::glwe(32768, 1, -62.0).unwrap(), 4);
    for storage in [Storage::Expanded, Storage::Seeded] {
        refused(PublicSwitch::new(&huge, &huge, one, storage), Code::TooLarge, "limit");
        refused(PrivateSwitch::new(&to, &to, &[&[1][..]; 200], one, storage), Code::TooLarge, "limit");
    }
    invalid(PublicSwitch::new(&to, &from, one, Storage::Seeded), "Shape::glwe");
    let private = |polynomials: &[&[i32]]| PrivateSwitch::new(&from, &to, polynomials, one, Storage::Seeded);
    invalid(private(&[]), "no polynomials");
    invalid(private(&[&[0; 2049]]), "2049 coefficients");
    invalid(private(&[&[i32::MIN]]), "-2^31");
    invalid(private(&[&[1]]).unwrap().switch(&[]), "0 inputs");
    foreign(private(&[&[1]]).unwrap().switch(&[to.encrypt(0)]));

    let public = PublicSwitch::new(&from, &to, one, Storage::Seeded).unwrap();
    for count in [0, 3, 4096] {
        invalid(public.pack(&vec![from.encrypt(0); count]), &format!("{count} inputs"));
    }
    invalid(public.apply(&[from.encrypt(0)], &[]), "0 polynomials");
    invalid(public.apply(&[from.encrypt(0)], &[&[0; 2049]]), "2049 coefficients");
    foreign(public.convert(&[to.encrypt(0)]));
    foreign(public.pack(&[to.encrypt(0)]));
    foreign(public.apply(&[to.encrypt(0)], &[&[1]]));
}

#[test]
fn a_switch_by_rows_takes_a_key_of_any_length() {
    let (from, to) = (key(Shape::lwe(13, -25.0).unwrap(), 1), key(Shape::lwe(7, -25.0).unwrap(), 2));
    let switch = KeySwitch::by_rows(&from, &to, digits(5, 3)).unwrap();
    let outputs = switch.switch(&(0..16).map(|value| from.encrypt(value << 60)).collect::<Vec<_>>()).unwrap();
    assert!(outputs.iter().map(|output| top_bits(&to, output, 4)).eq(0..16));
}
