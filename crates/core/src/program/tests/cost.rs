//! Rotation counts and scheduling, which do not depend on the clock.

use super::sketch::{Sketch, USUAL};
use crate::cipher::Form;
use crate::program::binding::sources;
use crate::program::integer::Chains;
use crate::program::lower::Plan;
use crate::{Mode, Part};

fn single(op: &'static str, ty: &str) -> Sketch {
    let mut sketch = Sketch::default();
    let args = [(op == "select").then(|| sketch.input("bool")), Some(sketch.input(ty)), Some(sketch.input(ty))];
    sketch.output(op, &args.into_iter().flatten().collect::<Vec<_>>());
    sketch
}

#[test]
fn operations_keep_their_rotation_counts() {
    let expected = [
        ("add", [4, 16, 32]),
        ("mul", [19, 265, 958]),
        ("div", [52, 604, 2236]),
        ("lt", [2, 8, 16]),
        ("eq", [3, 9, 18]),
        ("and", [4, 16, 32]),
        ("shl", [14, 83, 195]),
        ("min", [6, 24, 48]),
        ("select", [4, 16, 32]),
    ];
    assert_eq!(expected.map(|(op, _)| (op, ["u8", "u32", "u64"].map(|ty| rotations(&single(op, ty))))), expected);
}

/// With rippling carries, as when there is other work to fill the batches.
fn rotations(sketch: &Sketch) -> usize {
    sketch.circuit((Form::Upload(Mode::Seeded), Chains::Long)).0.work().widths.iter().sum()
}

#[test]
fn sums_resolve_their_carries_once() {
    let (mut sum, mut dot) = (Sketch::default(), Sketch::default());
    let terms = (0..64).map(|_| sum.input("u32")).collect();
    sum.sum(terms);
    let terms: Vec<usize> = (0..30).map(|_| dot.widened_input("u8", "u32")).collect();
    let weights: Vec<usize> = (0..30).map(|at| dot.constant("u32", (at * 167 + 13) % 256)).collect();
    dot.dot(&terms, &weights);
    assert_eq!([rotations(&sum), rotations(&dot)], [337, 193]);

    // Threads that would idle get the shallower circuit, which has no multi-value bootstrap.
    let program = dot.program();
    let sources: Vec<_> = sources(0, Form::Upload(Mode::Seeded), program.inputs()).collect();
    let (_, cost) = program.lower_for(&Plan::of(&sources), 8).unwrap();
    assert_eq!((cost.rotations, cost.depth), (264, 17));
}

#[test]
fn what_is_known_repeated_or_unused_costs_nothing() {
    let mut sketch = Sketch::default();
    let [x, y] = ["u32"; 2].map(|ty| sketch.input(ty));
    let [zero, four, seven] = [0, 4, 7].map(|n| sketch.constant("u32", n));
    for (op, args) in [
        ("mul", [x, zero]),
        ("sub", [x, x]),
        ("xor", [x, x]),
        ("shl", [x, four]),
        ("div", [x, four]),
        ("div", [seven, four]),
        ("lt", [x, zero]),
    ] {
        sketch.output(op, &args);
    }
    sketch.apply("div", &[x, y]);
    assert_eq!(rotations(&sketch), 0);

    sketch.output("add", &[x, y]);
    sketch.output("add", &[y, x]);
    assert_eq!(rotations(&sketch), 16);

    let mut narrow = Sketch::default();
    let args = ["u8"; 2].map(|ty| narrow.widened_input(ty, "u256"));
    narrow.output("add", &args);
    assert_eq!(rotations(&narrow), 4);

    let mut both = single("min", "u32");
    both.output("max", &[0, 1]);
    assert_eq!(rotations(&both), 24);
}

#[test]
fn chains_are_short_only_where_threads_would_idle_or_batches_stay_part_full() {
    let shape = |op, threads| {
        let program = single(op, "u64").program();
        let sources: Vec<_> = sources(0, Form::Upload(Mode::Seeded), program.inputs()).collect();
        program.lower_for(&Plan::of(&sources), threads).map(|(_, cost)| (cost.rotations, cost.depth)).unwrap()
    };
    assert_eq!([1, 2, 16].map(|threads| shape("add", threads)), [(32, 32), (32, 32), (106, 7)]);
    assert_eq!([1, 2].map(|threads| shape("lt", threads)), [(21, 3); 2]);
}

#[test]
fn ten_times_the_table_takes_ten_times_the_rotations_and_no_more_memory() {
    let [small, large] = [600, 6000].map(|rows| {
        let mut sketch = Sketch::default();
        let limit = sketch.constant("u16", 1000);
        let mut best = limit;
        let mut flags = Vec::new();
        for _ in 0..rows {
            let row = sketch.input_element("u16");
            let flag = sketch.apply("lt", &[row, limit]);
            flags.push(sketch.cast(flag, "u16"));
            best = sketch.apply("max", &[best, row]);
        }
        sketch.sum(flags);
        let mut both = sketch.clone();
        both.outputs.push(best);
        [sketch, both].map(|sketch| {
            let circuit = sketch.circuit(USUAL).0;
            (circuit.work().widths.iter().sum::<usize>(), circuit.rehearse().1)
        })
    });
    for ((few, _), (many, held)) in small.into_iter().zip(large) {
        assert!((9 * few..11 * few).contains(&many) && held < 3000, "{few} and {many} rotations; {held} held");
    }
}

#[test]
fn only_the_blocks_that_are_read_are_transciphered() {
    let mut sketch = Sketch::default();
    let (_, wide) = (sketch.input("u64"), sketch.input("u64"));
    let low = sketch.cast(wide, "u8");
    sketch.outputs.push(low);
    let cost = sketch.program().cost(Mode::Lwr).unwrap();
    assert_eq!((cost.rotations, cost.depth), (2, 1));
    assert!(cost.parts.contains(&Part::Lwr) && !cost.parts.contains(&Part::Compute));
}

#[test]
fn independent_operations_fill_batches() {
    let mut sketch = Sketch::default();
    for _ in 0..8 {
        let args = [sketch.input("u32"), sketch.input("u32")];
        sketch.output("lt", &args);
    }
    let circuit = sketch.circuit(USUAL).0;
    let (rotations, (batches, _)) = (circuit.work().widths.iter().sum::<usize>(), circuit.rehearse());
    assert!(batches <= rotations / 8 + 14, "{rotations} rotations took {batches} batches");
}
