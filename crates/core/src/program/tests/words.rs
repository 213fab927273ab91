//! Words of every width, of which described types are made, lowered and run on clear digits.

use num_bigint::BigInt;

use super::sketch::{STYLES, Sketch, USUAL, binary_ops};
use crate::testing::Random;

#[test]
fn random_programs_on_words_agree_with_big_integers() {
    let mut random = Random::new(21);
    for round in 0..300 {
        let sketch = Sketch::random(&mut random, &["bool", "d1", "d2", "d3", "d4", "d5", "d7", "d13", "u8", "i16"], 10);
        let circuit = sketch.circuit(STYLES[round % STYLES.len()]);
        for _ in 0..6 {
            sketch.check_clear(&circuit, &sketch.any_inputs(&mut random));
        }
    }
}

#[test]
fn every_operation_on_a_word_and_a_narrower_one() {
    for (wide, narrow) in [("d1", "d1"), ("d3", "d1"), ("d3", "d2"), ("d3", "d3")] {
        let mut sketch = Sketch::default();
        let (a, b) = (sketch.input(wide), sketch.widened_input(narrow, wide));
        binary_ops(wide).into_iter().for_each(|op| sketch.output(op, &[a, b]));
        let circuit = sketch.circuit(USUAL);
        let values = |ty: &str| 0..1 << (2 * ty[1..].parse::<u32>().unwrap());
        for (a, b) in values(wide).flat_map(|a| values(narrow).map(move |b| (a, b))) {
            sketch.check_clear(&circuit, &[a.into(), b.into()]);
        }
    }
}

#[test]
fn a_word_is_divided_by_each_power_of_two() {
    let mut random = Random::new(22);
    for digits in [1, 2, 3, 5, 11, 40, 127] {
        let (ty, mut sketch) = (format!("d{digits}"), Sketch::default());
        let word = sketch.input(&ty);
        for bits in 0..2 * digits {
            let power = sketch.constant(&ty, BigInt::from(1) << bits);
            sketch.output("div", &[word, power]);
        }
        let circuit = sketch.circuit(USUAL);
        (0..4).for_each(|_| sketch.check_clear(&circuit, &sketch.any_inputs(&mut random)));
    }
}
