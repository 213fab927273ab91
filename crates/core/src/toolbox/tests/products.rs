//! The precise product, the tensor product and LWE multiplication.

use super::switching::exact;
use super::*;
use crate::math::fft::{Matrix, Workspace};
use crate::math::polynomial::schoolbook;
use crate::params::noise;

fn signed(random: &mut Random, degree: usize, bits: u32) -> Vec<i64> {
    random.words::<u64>(degree).iter().map(|word| *word as i64 >> (64 - bits)).collect()
}

fn wide_schoolbook(a: &[i64], b: &[i64]) -> Vec<i128> {
    let mut product = vec![0i128; a.len()];
    for (i, j) in (0..a.len()).flat_map(|i| (0..a.len()).map(move |j| (i, j))) {
        let (term, sum) = (i128::from(a[i]) * i128::from(b[j]), &mut product[(i + j) & (a.len() - 1)]);
        *sum = sum.wrapping_add(if i + j < a.len() { term } else { -term });
    }
    product
}

#[test]
fn the_precise_product_is_within_its_bound_of_the_schoolbook_one() {
    let mut random = Random::new(1);
    for degree in [64, 2048] {
        let fft = PreciseFft::new(degree).unwrap();
        let uniform = [1, 20, 45, 64].map(|bits| [bits; 2].map(|bits| signed(&mut random, degree, bits)));
        let edges = [[i64::MIN, i64::MIN], [i64::MAX, i64::MIN], [i64::MAX, -1], [0, 1]];
        for [a, b] in uniform.into_iter().chain(edges.map(|pair| pair.map(|word| vec![word; degree]))) {
            let norm = |poly: &[i64]| poly.iter().map(|word| (*word as f64).powi(2)).sum::<f64>().sqrt();
            let products = fft.multiply(&a, &b).unwrap().into_iter().zip(wide_schoolbook(&a, &b));
            let worst = products.map(|(ours, exact)| ours.wrapping_sub(exact).unsigned_abs()).max().unwrap() as f64;
            let share = (worst / norm(&a) / norm(&b)).log2();
            assert!(worst <= norm(&a) * norm(&b) * 2f64.powi(-100), "degree {degree}: 2^{share}");
        }
    }
}

#[test]
fn our_transform_agrees_with_tfhe_fft() {
    let (mut random, workspace) = (Random::new(2), &mut Workspace::default());
    for degree in [256, 2048, 32768] {
        let (small, poly) = (signed(&mut random, degree, 23), random.words::<u64>(degree));
        let mut matrix = Matrix::zeroed(&Shape::glwe(degree, 1, -50.0).unwrap().fft().unwrap(), 1, 1);
        matrix.set(0, 0, &poly, workspace);
        workspace.load(&matrix, 0, |out| out.iter_mut().zip(&small).for_each(|(out, digit)| *out = *digit as i32));
        workspace.multiply(&matrix);
        let mut ours = vec![0u64; degree];
        workspace.add_to(&matrix, 0, &mut ours);
        let wide: Vec<i64> = poly.iter().map(|word| *word as i64).collect();
        let theirs = PreciseFft::new(degree).unwrap().multiply(&small, &wide).unwrap();
        let errors: Vec<_> =
            ours.iter().zip(theirs).map(|(ours, theirs)| ours.minus(theirs as u64).fraction()).collect();
        assert_variance("our transform", &errors, noise::transform(degree, 1, digits(23, 1).gadget), 0.5);
    }
}

/// Multiplies random polynomials, which between them hold every message, and returns the predicted variance.
fn check_tensor(what: &str, shape: Shape, relinearisation: Decomposition, product: Product, floor: f64) -> f64 {
    let (key, mut random, degree) = (key(shape, 5), Random::new(5), shape.0.degree);
    let (multiplier, mut errors) = (Multiplier::new(&key, relinearisation, product).unwrap(), Vec::new());
    for _ in 0..100 {
        let [a, b] =
            [0; 2].map(|_| random.words::<u64>(degree).iter().map(|word| word >> 56 << 56).collect::<Vec<_>>());
        let [x, y] = [&a, &b].map(|phases| key.encrypt_polynomial(phases).unwrap());
        let clear = schoolbook(&a.iter().map(|phase| (phase >> 56) as i32).collect::<Vec<_>>(), &b);
        let phases = key.phases(&multiplier.tensor(&x, &y, 8).unwrap()).unwrap();
        assert!(phases.iter().zip(&clear).all(|(phase, clear)| round(*phase, 8) == clear >> 56), "{what}");
        // The key's ones make the coefficients' errors far from independent, so one stands for them.
        errors.push(phases[9].minus(clear[9]).fraction());
    }
    let variance = multiplier.tensor_variance(8, [shape.0.noise.variance(); 2]);
    assert_variance(what, &errors, variance, floor);
    variance
}

#[test]
fn the_tensor_product_multiplies_polynomials_with_its_predicted_noise() {
    let shape = MOSFHET_CIRCUIT.shape;
    check_tensor("the paper's gadget", shape, MOSFHET_CIRCUIT.rotation, Product::Fast, 0.7);
    check_tensor("led by the inputs", shape, digits(9, 5), Product::Precise, 0.7);
    for product in [Product::Fast, Product::Precise] {
        check_tensor("rank 3", Shape::glwe(256, 3, -44.0).unwrap(), digits(9, 5), product, 0.7);
    }
}

#[test]
fn the_precise_tensor_product_has_less_noise_where_the_fft_error_dominates() {
    let (shape, fine) = (Shape::glwe(1024, 1, -60.0).unwrap(), digits(6, 10).split_16());
    let fast = check_tensor("fast", shape, fine, Product::Fast, 0.5);
    assert!(check_tensor("precise", shape, fine, Product::Precise, 0.7) < fast / 1e6);
}

#[test]
fn lwe_ciphertexts_multiply_over_their_whole_space() {
    let ((key, switch), mut random) = (&*MOSFHET_SWITCH, Random::new(6));
    let multipliers = [Product::Fast, Product::Precise].map(|product| Multiplier::new(key, digits(9, 4), product));
    for (product, multiplier) in multipliers.iter().flatten().enumerate() {
        for (x, y) in (0..16).map(|pair| (pair % 4, pair / 4)) {
            let [a, b] = [x, y].map(|value| exact(key, &mut random, value << 62));
            let output = multiplier.multiply(switch, &a, &b, 2).unwrap();
            let error = key.phase(&output).unwrap().minus((x * y) << 62).fraction();
            assert!(error.abs() < 7.0 * multiplier.lwe_variance(switch, 2, [0.0; 2]).sqrt(), "{product}: {x} · {y}");
        }
    }
    assert!(multipliers.iter().all(|multiplier| multiplier.as_ref().unwrap().key_bytes() == 32 + 4 * 2048 * 8));
}

#[test]
fn lwe_multiplication_has_its_predicted_noise() {
    let to = key(MOSFHET_CIRCUIT.shape, 7);
    let multiplier = Multiplier::new(&to, digits(9, 4), Product::Fast).unwrap();
    for (what, deviation, decomposition) in
        [("noisy inputs", -22.0, digits(8, 4)), ("a noisy switch", -40.0, digits(16, 2))]
    {
        let from = key(Shape::lwe(32, deviation).unwrap(), 8);
        let switch = PublicSwitch::new(&from, &to, decomposition, Storage::Expanded).unwrap();
        let error = |pair: u64| {
            let (x, y) = (pair % 16, pair / 16);
            let output = multiplier.multiply(&switch, &from.encrypt(x << 60), &from.encrypt(y << 60), 4).unwrap();
            assert_eq!(top_bits(&to, &output, 4), x * y % 16);
            to.phase(&output).unwrap().minus((x * y) << 60).fraction()
        };
        let variance = multiplier.lwe_variance(&switch, 4, [from.shape.0.noise.variance(); 2]);
        assert_variance(what, &(0..256).map(error).collect::<Vec<_>>(), variance, 0.7);
    }
}

#[test]
fn bad_sizes_and_foreign_ciphertexts_are_not_multiplied() {
    for degree in [0, 32, 100, 1 << 16] {
        invalid(PreciseFft::new(degree), "power of two");
    }
    invalid(PreciseFft::new(64).unwrap().multiply(&[0; 64], &[0; 63]), "63 coefficients");

    let [own, other] = [1, 2].map(|seed| key(Shape::glwe(256, 1, -44.0).unwrap(), seed));
    let [flat, wide] = [Shape::lwe(16, -20.0), Shape::glwe(256, 128, -44.0)].map(|shape| key(shape.unwrap(), 3));
    invalid(Multiplier::new(&flat, digits(9, 4), Product::Fast), "Shape::glwe");
    refused(Multiplier::new(&wide, digits(9, 4), Product::Fast), Code::TooLarge, "limit");
    let multiplier = Multiplier::new(&own, digits(9, 4), Product::Precise).unwrap();
    let [ours, theirs] = [&own, &other].map(|key| key.encrypt_polynomial(&[]).unwrap());
    let [to_own, to_other] =
        [&own, &other].map(|to| PublicSwitch::new(&flat, to, digits(16, 1), Storage::Seeded).unwrap());
    let zero = flat.encrypt(0);
    for bits in [0, 33, u32::MAX] {
        invalid(multiplier.tensor(&ours, &ours, bits), "1 to 32");
        invalid(multiplier.multiply(&to_own, &zero, &zero, bits), "1 to 32");
    }
    foreign(multiplier.tensor(&ours, &theirs, 4));
    foreign(multiplier.tensor(&theirs, &ours, 4));
    foreign(multiplier.multiply(&to_other, &zero, &zero, 4));
    foreign(multiplier.multiply(&to_own, &zero, &own.encrypt(0), 4));
}
