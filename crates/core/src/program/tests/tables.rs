//! `lookup` and `at`: on clear digits, by each route, and under encryption.

use num_bigint::BigInt;
use serde_json::json;

use super::encrypted::check;
use super::sketch::{STYLES, Sketch, USUAL, any_value, every_operation, scalar, wrap};
use crate::testing::Random;
use crate::{Code, Mode, Part, Program};

fn random_table(random: &mut Random, from: &str, to: &str) -> Vec<BigInt> {
    random.words::<u64>(1 << scalar(from).bits()).into_iter().map(|word| wrap(&word.into(), scalar(to))).collect()
}

fn table_of(from: &str, f: impl Fn(i64) -> i64) -> Vec<BigInt> {
    (0..1 << scalar(from).bits()).map(|bits| f(bits).into()).collect()
}

#[test]
fn every_entry_of_8_and_16_bit_tables() {
    let mut random = Random::new(1);
    for (from, to) in [("u8", "u8"), ("i8", "i64"), ("u8", "bool"), ("u16", "u16"), ("i16", "i8")] {
        let mut sketch = Sketch::default();
        let x = sketch.input(from);
        let tables =
            [random_table(&mut random, from, to), table_of(from, |x| (x >> 3 & 3) * (x & 1)), table_of(from, |_| 1)];
        for table in tables {
            let value = sketch.lookup(x, to, table);
            sketch.outputs.push(value);
        }
        let circuit = sketch.circuit(USUAL);
        (0..1 << scalar(from).bits())
            .for_each(|bits| sketch.check_clear(&circuit, &[wrap(&bits.into(), scalar(from))]));
    }
}

/// `at` on `len` elements, of which every third is plain.
fn indexed(random: &mut Random, index_type: &str, ty: &str, len: usize) -> Sketch {
    let mut sketch = Sketch::default();
    let mut args = vec![sketch.input(index_type)];
    args.extend(
        (0..len)
            .map(|at| if at % 3 == 2 { sketch.constant(ty, any_value(random, scalar(ty))) } else { sketch.input(ty) }),
    );
    sketch.output("at", &args);
    sketch
}

#[test]
fn every_index_of_arrays_of_many_lengths() {
    let mut random = Random::new(2);
    for len in [1, 2, 3, 4, 5, 8, 9, 31, 33, 256, 300] {
        for (index_type, ty) in [("u8", "u8"), ("u16", "i16"), ("u64", "bool")] {
            let sketch = indexed(&mut random, index_type, ty, len);
            let (circuit, mut inputs) = (sketch.circuit(random.pick(&STYLES)), sketch.any_inputs(&mut random));
            for index in (0..len as i64 + 3).chain([512, 1 << 40, -1]) {
                inputs[0] = wrap(&index.into(), scalar(index_type));
                sketch.check_clear(&circuit, &inputs);
            }
        }
    }
}

fn constants(random: &mut Random, index_type: &str, ty: &str, len: usize) -> Sketch {
    let mut sketch = Sketch::default();
    let mut args = vec![sketch.input(index_type)];
    args.extend((0..len).map(|_| sketch.constant(ty, any_value(random, scalar(ty)))));
    sketch.output("at", &args);
    sketch
}

#[test]
fn a_list_of_constants_is_read_as_a_table() {
    let mut random = Random::new(9);
    for len in [3, 16, 17, 40, 64, 256, 300, 2049] {
        for (index_type, ty) in [("u8", "u8"), ("u16", "i16"), ("u32", "u8"), ("u64", "bool")] {
            let sketch = constants(&mut random, index_type, ty, len);
            let circuit = sketch.circuit(random.pick(&STYLES));
            for index in (0..len as i64 + 3).chain([4095, 4096, 1 << 20, 1 << 40, -1]) {
                sketch.check_clear(&circuit, &[wrap(&index.into(), scalar(index_type))]);
            }
        }
    }
    // A tree over its elements would take 4,999 CMux gates for each of the eight digits.
    let long = constants(&mut random, "u16", "u16", 5000);
    assert_eq!(long.program().cost(Mode::Seeded).unwrap().cmux_gates, 8 * (15 + 11));
    for index in [4321, 5000, 40_000] {
        check(&long, &[index.into()], Mode::Seeded, 2);
    }
}

#[test]
fn cmux_gates_count_against_the_limit() {
    let program = indexed(&mut Random::new(10), "u16", "u32", 1000).program();
    let cost = program.cost(Mode::Seeded).unwrap();
    let weight = cost.weight(&cost.parts);
    assert!(cost.rotations < 30 && cost.cmux_gates > 11_000 && weight > 2 * cost.rotations, "{cost:?}");
    assert!(cost.weight(&cost.compact_parts) > weight + 300, "expansion counts too");
}

#[test]
fn lowering_picks_the_route_by_cost() {
    let (mut random, cost) = (Random::new(3), |sketch: &Sketch| {
        let cost = sketch.program().cost(Mode::Seeded).unwrap();
        (cost.rotations, cost.parts.contains(&Part::Circuit))
    });
    let looked_up = |from: &str, narrowed_to: Option<u32>, table| {
        let mut sketch = Sketch::default();
        let mut x = sketch.input(from);
        if let Some(mask) = narrowed_to.map(|mask| sketch.constant(from, mask)) {
            x = sketch.apply("and", &[x, mask]);
        }
        let value = sketch.lookup(x, from, table);
        sketch.outputs.push(value);
        cost(&sketch)
    };
    let costs = [
        looked_up("u8", None, random_table(&mut random, "u8", "u8")),
        looked_up("u16", None, random_table(&mut random, "u16", "u16")),
        looked_up("u8", Some(15), random_table(&mut random, "u8", "u8")),
        looked_up("u16", None, table_of("u16", |x| i64::from(x >> 12 == 5))),
        looked_up("u16", Some(0x3f0), random_table(&mut random, "u16", "u16")),
    ];
    // A noisy digit is refreshed before it becomes the upper half of a result's coefficient.
    assert_eq!(costs, [(2 + 4 + 2, false), (16 + 8, true), (2 + 1, false), (1, false), (2 + 8, false)]);
    let mut many = Sketch::default();
    let x = many.input("u8");
    many.outputs = (0..3).map(|_| many.lookup(x, "u8", random_table(&mut random, "u8", "u8"))).collect();
    assert_eq!(cost(&many), (8 + 3 * 4, true));
    assert!(!cost(&indexed(&mut random, "u8", "u8", 4)).1);
    assert_eq!(cost(&indexed(&mut random, "u8", "u32", 256)), (8 + 16, true));
}

#[test]
fn the_digits_of_a_small_table_share_a_rotation() {
    let small = |random: &mut Random, mask: u32, to: &str| {
        let mut sketch = Sketch::default();
        let (x, mask) = (sketch.input("u8"), sketch.constant("u8", mask));
        let index = sketch.apply("and", &[x, mask]);
        let values = [0, 1].map(|_| sketch.lookup(index, to, random_table(random, "u8", to)));
        (sketch, values)
    };
    let mut random = Random::new(7);
    for (mask, to) in [(15, "u8"), (0x3c, "i8"), (0xc3, "u32")] {
        let (mut sketch, [a, b]) = small(&mut random, mask, to);
        sketch.outputs.extend([a, b]);
        every_operation(&mut sketch, a, b);
        for circuit in STYLES.map(|style| sketch.circuit(style)) {
            (0..256).for_each(|x| sketch.check_clear(&circuit, &[x.into()]));
        }
    }

    let (mut sketch, [value, _]) = small(&mut random, 15, "u32");
    sketch.outputs.push(value);
    let rotations = sketch.program().cost(Mode::Seeded).unwrap().rotations;
    assert!(rotations <= 12, "16 digits took {rotations} rotations");
    for x in [0, 6, 15] {
        check(&sketch, &[x.into()], Mode::Seeded, 1);
    }
}

#[test]
fn every_entry_of_a_tree_feeds_every_operation() {
    let mut random = Random::new(8);
    for (mask, to) in [(0xff, "u8"), (0xfd, "i8"), (0xf3, "u16"), (0xff, "bool")] {
        let mut sketch = Sketch::default();
        let (x, mask) = (sketch.input("u8"), sketch.constant("u8", mask));
        let index = sketch.apply("and", &[x, mask]);
        let a = sketch.lookup(index, to, random_table(&mut random, "u8", to));
        let square = sketch.apply("mul", &[x, x]);
        let b = sketch.lookup(square, to, random_table(&mut random, "u8", to));
        sketch.outputs.extend([a, b]);
        assert!(!sketch.program().cost(Mode::Seeded).unwrap().parts.contains(&Part::Circuit));
        check(&sketch, &sketch.any_inputs(&mut random), Mode::Seeded, 2);
        every_operation(&mut sketch, a, b);
        for circuit in STYLES.map(|style| sketch.circuit(style)) {
            (0..256).for_each(|x| sketch.check_clear(&circuit, &[x.into()]));
        }
    }
}

#[test]
fn a_sign_extended_argument_reads_a_table_and_an_array() {
    let (mut random, mut sketch) = (Random::new(6), Sketch::default());
    let x = sketch.widened_input("i8", "u16");
    let value = sketch.lookup(x, "u8", random_table(&mut random, "u16", "u8"));
    sketch.outputs.push(value);
    let mask = sketch.constant("u16", 0xf0f);
    let mut args = vec![sketch.apply("and", &[x, mask])];
    args.extend((0..4000).map(|at| sketch.constant("u8", at * 7 + at / 256)));
    sketch.output("at", &args);
    let circuit = sketch.circuit(USUAL);
    (-128..128).for_each(|x| sketch.check_clear(&circuit, &[x.into()]));
    check(&sketch, &[(-3).into()], Mode::Seeded, 2);
}

#[test]
fn tables_under_encryption_feed_every_operation() {
    let (mut random, mut sketch) = (Random::new(4), Sketch::default());
    let (narrow, wide, zero) = (sketch.input("i8"), sketch.input("u16"), sketch.constant("u8", 0));
    let difference = sketch.apply("sub", &[narrow, narrow]);
    let [a, b, c, d] = [(narrow, "i8"), (wide, "u16"), (zero, "u8"), (difference, "i8")].map(|(x, from)| {
        let table = random_table(&mut random, from, "u8");
        sketch.lookup(x, "u8", table)
    });
    let again = sketch.lookup(a, "i32", random_table(&mut random, "u8", "i32"));
    sketch.outputs.extend([a, b, c, d, again]);
    every_operation(&mut sketch, a, b);
    check(&sketch, &[(-77).into(), 0xb5e3.into()], Mode::Lwr, 2);
}

#[test]
fn arrays_under_encryption_by_both_routes() {
    let mut random = Random::new(5);
    for (len, index) in [(3, 1), (3, 3), (37, 0), (37, 34), (37, 40), (37, 66)] {
        let sketch = indexed(&mut random, "u8", "i8", len);
        assert_eq!(sketch.program().cost(Mode::Seeded).unwrap().parts.contains(&Part::Circuit), len > 3);
        let mut inputs: Vec<BigInt> =
            (0..sketch.any_inputs(&mut random).len() as i32).map(|at| (100 - 7 * at).into()).collect();
        inputs[0] = index.into();
        check(&sketch, &inputs, Mode::Seeded, 2);
    }
}

#[test]
fn a_table_that_does_not_fit_is_named() {
    let mut sketch = Sketch::default();
    let x = sketch.input("u8");
    let value = sketch.lookup(x, "u8", table_of("u8", |x| x));
    sketch.outputs.push(value);
    for (pointer, replacement, start) in [
        ("/tables/0/values", json!(vec![0; 255]), "table 0: it has 255 values"),
        ("/tables/0/values/7", json!(256), "table 0: at index 7"),
        ("/tables/0/values", json!(vec![0; 65536]), "node 1: table 0 is no table from u8 to u8"),
        ("/tables/0/type", json!("u16"), "node 1: table 0 is no table"),
        ("/nodes/1/table", json!(1), "node 1: table 1 is no table"),
        ("/nodes/1/args", json!([0, 0]), "node 1: a lookup takes one argument"),
    ] {
        let mut file = sketch.json();
        *file.pointer_mut(pointer).unwrap() = replacement;
        let error = Program::from_json(file.to_string().as_bytes()).unwrap_err();
        assert!(error.code() == Code::InvalidProgram && error.to_string().starts_with(start), "{error}");
    }
}
