//! `fheather circuit` against plain integers and FIPS 197.

use crate::sandbox::{Sandbox, repository};

const SCHEMES: [&str; 3] = ["tfhe", "fhew-ginx", "fhew-ap"];

/// Of two inputs of four bits: their AND, their XOR, and (a AND NOT a, NOT a AND b, 1, a AND a, a XOR a) on the lowest.
const TRUTH_TABLES: &str = "11 22\n2 4 4\n3 4 4 5\n\n1 1 0 8 INV\n8 4 0 1 2 3 4 5 6 7 9 10 11 12 MAND\n\
    2 1 0 4 13 XOR\n2 1 1 5 14 XOR\n2 1 2 6 15 XOR\n2 1 3 7 16 XOR\n\
    2 1 0 8 17 AND\n2 1 8 4 18 AND\n1 1 1 19 EQ\n2 1 0 0 20 AND\n2 1 0 0 21 XOR\n";

/// A sandbox with the public circuits.
fn published() -> Sandbox {
    let folder = repository().join("../shared/data/bristol");
    let sandbox = Sandbox::new();
    for name in ["adder64.txt", "neg64.txt", "zero_equal.txt", "aes_128.txt"] {
        sandbox.write(name, std::fs::read(folder.join(name)).unwrap());
    }
    sandbox
}

fn check_arithmetic(scheme: &str) {
    let sandbox = published();
    let run = |line: String| sandbox.run(&format!("circuit --scheme {scheme} {line}"));
    let a = 0xfedc_ba98_7654_3210_u64;
    let b = 0x0123_4567_f9ab_cdf5_u64;
    assert_eq!(run(format!("adder64.txt {a:x} {b:#X}")), format!("{:016x}\n", a.wrapping_add(b)));
    assert_eq!(run(format!("neg64.txt {a:x}")), format!("{:016x}\n", a.wrapping_neg()));
    assert_eq!(run("zero_equal.txt 0".into()), "1\n");
    assert_eq!(run("zero_equal.txt 400000000".into()), "0\n");
}

/// A ripple-carry adder of two numbers of `bits` bits, whose sum has one bit more.
fn adder(bits: usize) -> String {
    let mut gates = vec![format!("1 1 0 {} EQ", 2 * bits)];
    let sum = 6 * bits;
    for bit in 0..bits {
        // The next carry is c XOR ((a XOR c) AND (b XOR c)). The last one is the sum's top bit.
        let [a, b, carry] = [bit, bits + bit, 2 * bits + 4 * bit];
        let [x, y, both] = [carry + 1, carry + 2, carry + 3];
        let next = if bit + 1 == bits { sum + bits } else { carry + 4 };
        gates.push(format!("2 1 {a} {carry} {x} XOR"));
        gates.push(format!("2 1 {b} {carry} {y} XOR"));
        gates.push(format!("2 1 {x} {y} {both} AND"));
        gates.push(format!("2 1 {x} {b} {} XOR", sum + bit));
        gates.push(format!("2 1 {both} {carry} {next} XOR"));
    }
    format!("{} {}\n2 {bits} {bits}\n1 {}\n\n{}\n", gates.len(), sum + bits + 1, bits + 1, gates.join("\n"))
}

#[test]
fn a_generated_adder_carries_through_every_bit() {
    let sandbox = Sandbox::new();
    sandbox.write("adder.txt", adder(16));
    for (a, b) in [(0xffff, 1), (0x9e37, 0x79b9)] {
        assert_eq!(sandbox.run(&format!("circuit --threads 3 adder.txt {a:x} {b:x}")), format!("{:05x}\n", a + b));
    }
}

#[test]
fn every_scheme_gives_the_truth_tables() {
    let sandbox = Sandbox::new();
    sandbox.write("gates.txt", format!("\u{feff}{}", TRUTH_TABLES.replace('\n', " \r\n\r\n")));
    for scheme in SCHEMES {
        assert_eq!(sandbox.run(&format!("circuit --scheme {scheme} gates.txt a 9")), "8\n3\n06\n", "{scheme}");
    }
    assert_eq!(sandbox.run("circuit --threads 1 gates.txt 3 5"), "1\n6\n0c\n");
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_data_tfhe_adds_negates_and_tests_for_zero() {
    check_arithmetic("tfhe");
}

#[test]
#[ignore = "takes a minute, and needs ../shared/data"]
fn slow_public_data_fhew_adds_negates_and_tests_for_zero() {
    SCHEMES[1..].iter().for_each(|scheme| check_arithmetic(scheme));
}

#[test]
#[ignore = "takes a minute, and needs ../shared/data"]
fn slow_public_data_aes_gives_the_standards_example() {
    let sandbox = published();
    let line = "circuit --scheme tfhe aes_128.txt 000102030405060708090a0b0c0d0e0f 00112233445566778899aabbccddeeff";
    assert_eq!(sandbox.run(line), "69c4e0d86a7b0430d8cdb78070b4c55a\n");
}

#[test]
fn bad_circuits_and_inputs_are_refused_with_the_line() {
    let sandbox = Sandbox::new();
    sandbox.write("gates.txt", TRUTH_TABLES);
    sandbox.refuses("circuit gates.txt 1f 0", "invalid-value", &["gates.txt: line 2", "input 1 has 5 bits", "takes 4"]);
    sandbox.refuses("circuit gates.txt 1", "invalid-value", &["line 2", "takes 2 inputs"]);
    sandbox.refuses("circuit gates.txt 1 0x", "invalid-value", &["input 2", "hexadecimal"]);
    sandbox.write("odd.txt", TRUTH_TABLES.replace("EQ", "ONE"));
    sandbox.refuses("circuit --scheme fhew-ap odd.txt 1 1", "invalid-program", &["odd.txt: line 13", "ONE"]);
    sandbox.refuses("circuit secret.key 1 1", "invalid-program", &["expected a circuit", "secret-key"]);
    sandbox.refuses("circuit none.txt", "not-found", &["none.txt"]);
}
