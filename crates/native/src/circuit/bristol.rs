//! Reads a circuit in Bristol Fashion, basic or extended.

use fheather_core::{Code, Error, Result};

pub const MAX_FILE_BYTES: usize = 128 << 20;
const MAX_WIRES: usize = 1 << 22;
const MAX_GATES: usize = 1 << 22;
const MAX_LINE_NUMBERS: usize = 1 << 20;

/// A gate's operands are earlier gates, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// A bit of the inputs, counted through all of them.
    Input(usize),
    Constant(bool),
    /// Its operand is never another `Not`.
    Not(usize),
    Xor(usize, usize),
    And(usize, usize),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Circuit {
    /// The width of each input.
    pub inputs: Vec<usize>,
    pub gates: Vec<Gate>,
    /// The gates that give each output's bits, lowest first.
    pub outputs: Vec<Vec<usize>>,
}

/// A line that is not blank, and its number.
#[derive(Clone, Copy)]
struct Line<'a>(usize, &'a str);

impl Line<'_> {
    fn refuse(self, code: Code, cause: impl std::fmt::Display) -> Error {
        Error::new(code, format!("line {}: {cause}", self.0))
    }

    fn invalid(self, cause: impl std::fmt::Display) -> Error {
        self.refuse(Code::InvalidProgram, cause)
    }

    fn numbers(self) -> Result<Vec<usize>> {
        let number = |word: &str| match word.parse() {
            Ok(number) => Ok(number),
            Err(_) if word.bytes().all(|byte| byte.is_ascii_digit()) => {
                Err(self.refuse(Code::TooLarge, format!("a number passes the limit of {MAX_WIRES}; split the circuit")))
            }
            Err(_) => Err(self.invalid(format!("expected a number, found {}; give Bristol Fashion", shown(word)))),
        };
        if self.1.split_whitespace().nth(MAX_LINE_NUMBERS).is_some() {
            return Err(self.refuse(Code::TooLarge, format!("it has over {MAX_LINE_NUMBERS} numbers; split its gate")));
        }
        self.1.split_whitespace().map(number).collect()
    }

    /// A count, and then as many widths, which together fit in `wires`.
    fn widths(self, what: &str, wires: usize) -> Result<Vec<usize>> {
        let mut widths = self.numbers()?;
        let count = widths.remove(0);
        if count != widths.len() || widths.contains(&0) {
            return Err(self.invalid(format!(
                "expected {count} {what} widths above 0; the older Bristol Format must be converted to Bristol Fashion"
            )));
        }
        if widths.iter().fold(0usize, |sum, width| sum.saturating_add(*width)) > wires {
            return Err(self.invalid(format!("the {what}s take more than the header's {wires} wires; correct one")));
        }
        Ok(widths)
    }
}

fn shown(word: &str) -> String {
    format!("{:?}", word.chars().take(40).collect::<String>())
}

struct Wiring {
    gates: Vec<Gate>,
    /// The gate that last set each wire.
    wires: Vec<Option<usize>>,
}

impl Wiring {
    fn wire(&mut self, line: Line<'_>, wire: usize) -> Result<&mut Option<usize>> {
        let count = self.wires.len();
        let beyond = || line.invalid(format!("wire {wire} is not among the header's {count}; correct one of them"));
        self.wires.get_mut(wire).ok_or_else(beyond)
    }

    fn read(&mut self, line: Line<'_>, wire: usize) -> Result<usize> {
        let unset = || line.invalid(format!("wire {wire} is used before it is set; put its gate first"));
        self.wire(line, wire)?.ok_or_else(unset)
    }

    fn push(&mut self, gate: Gate) -> usize {
        self.gates.push(gate);
        self.gates.len() - 1
    }

    fn add(&mut self, line: Line<'_>) -> Result<()> {
        let (numbers, name) = line.1.rsplit_once(char::is_whitespace).unwrap_or(("", line.1));
        if !["XOR", "AND", "INV", "NOT", "EQ", "EQW", "MAND"].contains(&name) {
            return Err(line.invalid(format!("{} is not a gate; use XOR, AND, INV, EQ, EQW or MAND", shown(name))));
        }
        let numbers = Line(line.0, numbers).numbers()?;
        let miscounted = || line.invalid(format!("the counts and wires do not fit {name}; correct them"));
        let [ins, outs, wires @ ..] = &numbers[..] else { return Err(miscounted()) };
        let (ins, outs) =
            wires.split_at_checked(*ins).filter(|(_, rest)| rest.len() == *outs).ok_or_else(miscounted)?;
        if self.gates.len() + outs.len() > MAX_GATES {
            return Err(
                line.refuse(Code::TooLarge, format!("the gates and inputs pass the limit of {MAX_GATES}; split them"))
            );
        }
        let mut results = Vec::new();
        match (name, ins, outs.len()) {
            ("EQ", [value @ (0 | 1)], 1) => results.push(self.push(Gate::Constant(*value == 1))),
            ("EQ", [value], 1) => return Err(line.invalid(format!("EQ assigns {value}; give 0 or 1, or use EQW"))),
            ("EQW", [wire], 1) => results.push(self.read(line, *wire)?),
            ("INV" | "NOT", [wire], 1) => {
                let operand = self.read(line, *wire)?;
                results.push(if let Gate::Not(twice) = self.gates[operand] {
                    twice
                } else {
                    self.push(Gate::Not(operand))
                });
            }
            ("XOR", [a, b], 1) => {
                let gate = Gate::Xor(self.read(line, *a)?, self.read(line, *b)?);
                results.push(self.push(gate));
            }
            // All the left operands come first, and then all the right ones.
            ("AND", _, count @ 1) | ("MAND", _, count @ 1..) if ins.len() == 2 * count => {
                for (a, b) in ins.iter().zip(&ins[count..]) {
                    let gate = Gate::And(self.read(line, *a)?, self.read(line, *b)?);
                    results.push(self.push(gate));
                }
            }
            _ => return Err(miscounted()),
        }
        for (wire, gate) in outs.iter().zip(results) {
            *self.wire(line, *wire)? = Some(gate);
        }
        Ok(())
    }
}

impl Circuit {
    /// Also gives the number of the line that lists the inputs.
    pub fn read(text: &str) -> Result<(Self, usize)> {
        let mut lines =
            (1..).zip(text.lines()).map(|(at, line)| Line(at, line.trim())).filter(|line| !line.1.is_empty());
        let (Some(sizes), Some(inputs_line), Some(outputs_line)) = (lines.next(), lines.next(), lines.next()) else {
            let end = Line(text.lines().count().max(1), "");
            return Err(end.invalid("the file ends inside its header; give Bristol Fashion, with LF or CRLF line ends"));
        };
        let [gate_count, wire_count] = sizes.numbers()?[..] else {
            return Err(sizes.invalid("expected the numbers of gates and of wires; give Bristol Fashion"));
        };
        if gate_count > MAX_GATES || wire_count > MAX_WIRES {
            let cause = format!("the limits are {MAX_GATES} gates and {MAX_WIRES} wires; split the circuit");
            return Err(sizes.refuse(Code::TooLarge, cause));
        }
        let inputs = inputs_line.widths("input", wire_count)?;
        let widths = outputs_line.widths("output", wire_count)?;

        if widths.is_empty() {
            return Err(outputs_line.invalid("the circuit has no output; give it one"));
        }

        let bits = inputs.iter().sum();
        let wires = (0..wire_count).map(|wire| (wire < bits).then_some(wire)).collect();
        let mut wiring = Wiring { gates: (0..bits).map(Gate::Input).collect(), wires };
        let mut found = 0;
        for line in lines {
            if found == gate_count {
                return Err(line.invalid(format!("this is one more than the header's {gate_count} gates; correct it")));
            }
            wiring.add(line)?;
            found += 1;
        }
        if found < gate_count {
            return Err(
                sizes.invalid(format!("the header has {gate_count} gates, and the file {found}; is it cut short?"))
            );
        }

        let mut last_wires = wire_count - widths.iter().sum::<usize>()..wire_count;
        let output = |wire: usize| {
            wiring.wires[wire]
                .ok_or_else(|| outputs_line.invalid(format!("output wire {wire} is never set; add its gate")))
        };
        let outputs = widths.iter().map(|width| last_wires.by_ref().take(*width).map(output).collect());
        let outputs = outputs.collect::<Result<_>>()?;
        Ok((Self { inputs, gates: wiring.gates, outputs }, inputs_line.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVERY_GATE: &str =
        "6 11\n2 2 2\n1 2\n\n4 2 0 2 1 3 4 5 MAND\n1 1 1 6 EQ\n1 1 4 7 INV\n1 1 7 8 INV\n2 1 8 6 9 XOR\n1 1 5 10 EQW\n";

    #[test]
    fn every_gate_is_read_however_the_file_is_spaced() {
        let (circuit, _) = Circuit::read(EVERY_GATE).unwrap();
        let gates = [Gate::And(0, 1), Gate::And(2, 3), Gate::Constant(true), Gate::Not(4), Gate::Xor(4, 6)];
        assert_eq!((&circuit.gates[4..], &circuit.outputs), (&gates[..], &vec![vec![8, 5]]));
        for (old, new) in [("\n", "\r\n"), ("\n", " \n\n\t"), (" ", "  "), (" ", "\t")] {
            assert_eq!(Circuit::read(&EVERY_GATE.replace(old, new)).unwrap().0, circuit);
        }
    }

    #[test]
    fn faults_are_refused_with_their_line() {
        for (old, new, message) in [
            ("XOR", "NAND", "line 9: \"NAND\" is not a gate"),
            ("2 1 8 6", "2 1 10 6", "line 9: wire 10 is used before"),
            ("2 1 8 6", "2 1 11 6", "line 9: wire 11 is not among"),
            ("2 1 8 6", "3 1 8 6", "line 9: the counts"),
            ("2 1 8 6", "2 1 8 -6", "line 9: expected a number"),
            ("2 1 8 6 9 ", "", "line 9: the counts"),
            ("4 2 0 2 1 3 4 5 MAND", "4 2 0 2 1 3 4 5 AND", "line 5: the counts"),
            ("1 1 1 6 EQ", "1 1 2 6 EQ", "line 6: EQ assigns 2"),
            ("6 11", "7 11", "line 1: the header has 7 gates"),
            ("6 11", "5 11", "line 10: this is one more"),
            ("6 11", "6 12", "line 3: output wire 11 is never set"),
            ("6 11", "6", "line 1: expected the numbers"),
            ("6 11", "6 1099511627776", "line 1: the limits"),
            ("6 11", "6 99999999999999999999999", "line 1: a number passes"),
            ("2 2 2\n", "32 32 33\n", "line 2: expected 32 input widths"),
            ("2 2 2\n", "2 2 18446744073709551615\n", "line 2: the inputs take more"),
            ("\n1 2\n", "\n0\n", "line 3: the circuit has no output"),
            (EVERY_GATE, "", "line 1: the file ends"),
        ] {
            let error = Circuit::read(&EVERY_GATE.replace(old, new)).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
