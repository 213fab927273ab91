//! The programs that benchmarks evaluate, each with an input and its answer by plain arithmetic.

use fheather_core::{Mode, Program, Result, Value};
use serde_json::json;

/// A program with one output, values for its inputs, and the output's bytes.
pub struct Job {
    pub program: Program,
    pub inputs: Vec<Value>,
    pub expected: Vec<u8>,
    pub mode: Mode,
}

/// A program file and its inputs, under construction. A node is known by its index.
#[derive(Default)]
struct Sketch {
    fields: Vec<serde_json::Value>,
    values: Vec<Vec<u8>>,
    tables: Vec<serde_json::Value>,
    nodes: Vec<serde_json::Value>,
}

/// The values' bytes as elements of type `ty`, which wraps them to its width.
fn encode(ty: &str, values: impl IntoIterator<Item = u64>) -> Result<Vec<u8>> {
    let width = ty.parse::<fheather_core::Type>()?.byte_len();
    Ok(values.into_iter().flat_map(|value| value.to_le_bytes().into_iter().take(width)).collect())
}

/// Numbers spread over all of `bits` bits.
fn samples(count: usize, bits: u32) -> Vec<u64> {
    (1..=count as u64).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)).collect()
}

/// SplitMix64's output function, for tables with no pattern that lowering could use.
fn scramble(index: u64) -> u64 {
    let mixed = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

impl Sketch {
    fn push(&mut self, node: serde_json::Value) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn input(&mut self, ty: &str, values: &[u64]) -> Result<Vec<usize>> {
        let field = self.fields.len();
        let length = values.len();
        self.fields.push(json!({ "name": format!("x{field}"), "type": format!("{ty}[{length}]") }));
        self.values.push(encode(ty, values.iter().copied())?);
        let element = |index| self.push(json!({ "op": "input", "type": ty, "field": field, "index": index }));
        Ok((0..length).map(element).collect())
    }

    fn constant(&mut self, ty: &str, value: u64) -> usize {
        self.push(json!({ "op": "constant", "type": ty, "value": value.to_string() }))
    }

    fn apply(&mut self, op: &str, ty: &str, args: &[usize]) -> usize {
        self.push(json!({ "op": op, "type": ty, "args": args }))
    }

    fn sum(&mut self, ty: &str, terms: &[usize]) -> usize {
        terms[1..].iter().fold(terms[0], |total, &term| self.apply("add", ty, &[total, term]))
    }

    /// The job's upload is seeded, and so costs no rotation to read.
    fn finish(self, ty: &str, outputs: &[usize], expected: impl IntoIterator<Item = u64>) -> Result<Job> {
        let file = json!({
            "format": "fheather-program",
            "version": 1,
            "inputs": self.fields,
            "tables": self.tables,
            "nodes": self.nodes,
            "outputs": [{ "name": "y", "type": format!("{ty}[{}]", outputs.len()), "nodes": outputs }],
        });
        let program = Program::from_json(file.to_string().as_bytes())?;
        let fields = program.inputs().iter().cloned();
        let inputs = fields.zip(&self.values).map(|(field, bytes)| Value::from_bytes(field, bytes));
        let inputs = inputs.collect::<Result<_>>()?;
        Ok(Job { program, inputs, expected: encode(ty, expected)?, mode: Mode::Seeded })
    }
}

impl Job {
    /// Returns `length` bytes as they came, so that reading the upload and packing the result are all the work.
    pub fn identity(length: usize, mode: Mode) -> Result<Self> {
        let mut sketch = Sketch::default();
        let bytes = samples(length, 8);
        let nodes = sketch.input("u8", &bytes)?;
        Ok(Self { mode, ..sketch.finish("u8", &nodes, bytes)? })
    }

    /// Applies `op`, which `plain` does in the clear, to `count` independent pairs of unsigned integers.
    pub fn pairs(op: &str, bits: u32, count: usize, plain: fn(u64, u64) -> u64) -> Result<Self> {
        let mut sketch = Sketch::default();
        let ty = format!("u{bits}");
        let left = samples(count, bits);
        // Operands of many sizes, none zero, and at least one equal to its partner.
        let right: Vec<u64> = (0..count).map(|index| (left[index / 2] >> (index % 8 * 3)).max(1)).collect();
        let (xs, ys) = (sketch.input(&ty, &left)?, sketch.input(&ty, &right)?);
        let result = if matches!(op, "lt" | "eq") { "bool" } else { &ty };
        let outputs: Vec<_> = xs.into_iter().zip(ys).map(|(x, y)| sketch.apply(op, result, &[x, y])).collect();
        sketch.finish(result, &outputs, left.into_iter().zip(right).map(|(x, y)| plain(x, y)))
    }

    /// Adds `count` independent pairs.
    pub fn additions(bits: u32, count: usize) -> Result<Self> {
        Self::pairs("add", bits, count, u64::wrapping_add)
    }

    /// Chooses within `count` pairs of `u32`, each by its own encrypted condition.
    pub fn selections(count: usize) -> Result<Self> {
        let mut sketch = Sketch::default();
        let conditions = samples(count, 1);
        let values = samples(2 * count, 32);
        let (flags, xs) = (sketch.input("bool", &conditions)?, sketch.input("u32", &values)?);
        let select = |(flag, pair): (usize, &[usize])| sketch.apply("select", "u32", &[flag, pair[0], pair[1]]);
        let outputs: Vec<_> = flags.into_iter().zip(xs.chunks(2)).map(select).collect();
        let chosen = conditions.iter().zip(values.chunks(2)).map(|(&condition, pair)| pair[1 - condition as usize]);
        sketch.finish("u32", &outputs, chosen)
    }

    /// Sums `length` values of `u32`.
    pub fn sum(length: usize) -> Result<Self> {
        let mut sketch = Sketch::default();
        let values = samples(length, 32);
        let terms = sketch.input("u32", &values)?;
        let total = sketch.sum("u32", &terms);
        sketch.finish("u32", &[total], [values.iter().sum()])
    }

    /// Weighs `length` values of `u8` by plain bytes, into a `u32`.
    pub fn dot(length: usize) -> Result<Self> {
        let mut sketch = Sketch::default();
        let values = samples(length, 8);
        // The cost depends on the weights, so the peer in `benches` has the same ones.
        let weights = (0..).map(|index: u64| (index * 167 + 13) % 256);
        let mut terms = Vec::new();
        for (x, weight) in sketch.input("u8", &values)?.into_iter().zip(weights.clone()) {
            let factors = [sketch.apply("as", "u32", &[x]), sketch.constant("u32", weight)];
            terms.push(sketch.apply("mul", "u32", &factors));
        }
        let total = sketch.sum("u32", &terms);
        sketch.finish("u32", &[total], [values.iter().zip(weights).map(|(value, weight)| value * weight).sum()])
    }

    /// Looks up `count` unsigned values of `from` bits in one random table, whose entries have `to` bits.
    pub fn lookups(from: u32, to: u32, count: usize) -> Result<Self> {
        Self::table(from, to, samples(count, from), |index| scramble(index) >> (64 - to))
    }

    /// Looks up `values` of `from` bits in the table of `entry`, which has `to` bits.
    pub fn table(from: u32, to: u32, values: Vec<u64>, entry: impl Fn(u64) -> u64) -> Result<Self> {
        let mut sketch = Sketch::default();
        let ty = if to == 1 { "bool".into() } else { format!("u{to}") };
        let written = |index| if to == 1 { json!(entry(index) == 1) } else { json!(entry(index)) };
        sketch.tables.push(json!({ "type": ty, "values": (0..1 << from).map(written).collect::<Vec<_>>() }));
        let xs = sketch.input(&format!("u{from}"), &values)?;
        let lookup = |x| sketch.push(json!({ "op": "lookup", "type": ty, "args": [x], "table": 0 }));
        let outputs: Vec<_> = xs.into_iter().map(lookup).collect();
        sketch.finish(&ty, &outputs, values.into_iter().map(entry))
    }

    /// Reads one of `length` values of `u16`, which are encrypted or constants, at an encrypted index.
    pub fn indexed(length: usize, is_encrypted: bool) -> Result<Self> {
        let mut sketch = Sketch::default();
        let values: Vec<u64> = (0..length as u64).map(|index| scramble(index) >> 48).collect();
        let index = 2 * length / 3;
        let mut args = sketch.input("u16", &[index as u64])?;
        if is_encrypted {
            args.extend(sketch.input("u16", &values)?);
        } else {
            args.extend(values.iter().map(|value| sketch.constant("u16", *value)));
        }
        let chosen = sketch.apply("at", "u16", &args);
        sketch.finish("u16", &[chosen], [values[index]])
    }

    /// The README's loan: whether three times a debt is below an income, from an `lwr` upload.
    pub fn loan() -> Result<Self> {
        let (income, debt) = (52_000, 9_000);
        let mut sketch = Sketch::default();
        let inputs = sketch.input("u32", &[income, debt])?;
        let three = sketch.constant("u32", 3);
        let tripled = sketch.apply("mul", "u32", &[inputs[1], three]);
        let approved = sketch.apply("lt", "bool", &[tripled, inputs[0]]);
        Ok(Self { mode: Mode::Lwr, ..sketch.finish("bool", &[approved], [u64::from(3 * debt < income)])? })
    }

    /// Draws one `u64`.
    pub fn random_u64() -> Result<Self> {
        let mut sketch = Sketch::default();
        let value = sketch.push(json!({ "op": "random", "type": "u64", "draw": 0 }));
        sketch.finish("u64", &[value], [])
    }

    /// Deals `count` numbers below `deck`, as `shuffle` does in JavaScript. One below 6 is a die.
    pub fn deal(deck: usize, count: usize) -> Result<Self> {
        let mut sketch = Sketch::default();
        let mut ranks = Vec::new();
        let mut cards = Vec::new();
        for draw in 0..count {
            let rank = sketch.push(json!({ "op": "random", "type": "u8", "draw": draw, "max": deck - 1 - draw }));
            cards.push(ranks.iter().rfold(rank, |place, earlier| {
                let passes = sketch.apply("ge", "bool", &[place, *earlier]);
                let step = sketch.apply("as", "u8", &[passes]);
                sketch.apply("add", "u8", &[place, step])
            }));
            ranks.push(rank);
        }
        sketch.finish("u8", &cards, [])
    }

    /// Counts the rows of a table of `u8` that pass a threshold.
    pub fn count_above(rows: usize) -> Result<Self> {
        const THRESHOLD: u64 = 100;
        let mut sketch = Sketch::default();
        let values = samples(rows, 8);
        let threshold = sketch.constant("u8", THRESHOLD);
        let mut terms = Vec::new();
        for row in sketch.input("u8", &values)? {
            let above = sketch.apply("gt", "bool", &[row, threshold]);
            terms.push(sketch.apply("as", "u16", &[above]));
        }
        let total = sketch.sum("u16", &terms);
        sketch.finish("u16", &[total], [values.iter().map(|&value| u64::from(value > THRESHOLD)).sum()])
    }
}
