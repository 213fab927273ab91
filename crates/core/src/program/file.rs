//! Reads and checks a program file. `docs/formats.md` specifies it.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde::de::value::{self, StrDeserializer};
use serde_json::value::RawValue;

use super::graph::{Node, Op, Program, Source, Table};
use crate::container::Frame;
use crate::error::{Code, Error, Result, choose, error, quoted};
use crate::limits::{MAX_FIELDS, MAX_NODES, MAX_PROGRAM_BYTES, MAX_TABLE_BYTES, MAX_TABLES};
use crate::types::{Field, Scalar, check_fields};

const FORMAT: &str = "fheather-program";
const VERSION: u64 = 1;

#[derive(Deserialize)]
struct Label {
    format: Option<String>,
    version: Option<u64>,
}

/// The file's JSON. It is parsed twice: first with list items that take no memory, so that the lists' lengths can be
/// checked before anything is allocated.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File<Input, Item, Output> {
    #[serde(rename = "format")]
    _format: IgnoredAny,
    #[serde(rename = "version")]
    _version: IgnoredAny,
    inputs: Vec<Input>,
    nodes: Vec<Item>,
    outputs: Vec<Output>,
    #[serde(default = "Vec::new")]
    tables: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InputEntry {
    name: String,
    r#type: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OutputEntry {
    name: String,
    r#type: String,
    nodes: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NodeEntry<'a> {
    op: String,
    r#type: String,
    args: Option<Vec<u32>>,
    field: Option<u32>,
    index: Option<u32>,
    table: Option<u32>,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    draw: Option<u32>,
    #[serde(borrow)]
    max: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TableEntry<Item> {
    r#type: String,
    values: Vec<Item>,
}

impl Program {
    /// Reads a program file, which `JSON.stringify` makes of a program in JavaScript.
    pub fn from_json(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_PROGRAM_BYTES {
            let len = bytes.len();
            return Err(error!(
                TooLarge,
                "the program has {len} bytes, past the limit of {MAX_PROGRAM_BYTES}; split it"
            ));
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if let Ok((frame, _)) = Frame::read_first(bytes, &[]) {
            let found = frame.header.kind.in_words();
            return Err(error!(InvalidProgram, "expected a program, found {found}; pass the right file"));
        }
        check_label(parse(bytes)?)?;
        let counts: File<IgnoredAny, IgnoredAny, IgnoredAny> = parse(bytes)?;
        if counts.nodes.len() > MAX_NODES {
            let count = counts.nodes.len();
            return Err(error!(
                TooLarge,
                "node {MAX_NODES} of {count} is past the limit of {MAX_NODES}; split the program"
            ));
        }
        if counts.inputs.len().max(counts.outputs.len()) > MAX_FIELDS {
            return Err(error!(TooLarge, "a program has at most {MAX_FIELDS} inputs, and as many outputs; use arrays"));
        }
        if counts.tables.len() > MAX_TABLES {
            return Err(error!(TooLarge, "a program has at most {MAX_TABLES} tables; split it"));
        }

        let file: File<InputEntry, &RawValue, OutputEntry> = parse(bytes)?;
        let inputs = match &file.inputs[..] {
            [] => Vec::new(),
            entries => signature("inputs", entries.iter().map(|entry| (&entry.name, &entry.r#type)))?,
        };
        let outputs = signature("outputs", file.outputs.iter().map(|entry| (&entry.name, &entry.r#type)))?;
        let tables = read_tables(&file.tables)?;
        let mut nodes = Vec::with_capacity(file.nodes.len());
        for entry in file.nodes {
            let node = read_node(entry, &inputs, &tables, &nodes);
            nodes.push(node.map_err(|cause| error!(InvalidProgram, "node {}: {cause}", nodes.len()))?);
        }
        check_draws(&nodes)?;
        for (field, entry) in outputs.iter().zip(&file.outputs) {
            check_output(field, &entry.nodes, &nodes).map_err(|cause| field.blame(cause))?;
        }
        Ok(Self {
            inputs,
            nodes,
            outputs,
            tables,
            results: file.outputs.into_iter().flat_map(|entry| entry.nodes).collect(),
        })
    }
}

fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|cause| {
        error!(
            InvalidProgram,
            "the program file cannot be read: {}; write it with JSON.stringify(program)",
            brief(&cause)
        )
    })
}

/// Shortens the parser's error message, which may quote any amount of the file.
fn brief(cause: &serde_json::Error) -> String {
    cause.to_string().chars().filter(|c| !c.is_control()).take(200).collect()
}

fn check_label(label: Label) -> Result<()> {
    match (label.format.as_deref(), label.version) {
        (Some(FORMAT), Some(VERSION)) => Ok(()),
        (Some(FORMAT), Some(found)) => Err(error!(
            UnsupportedVersion,
            "expected program version {VERSION}, found version {found}; upgrade fheather"
        )),
        _ => Err(error!(InvalidProgram, "expected a program, found other JSON; write it with JSON.stringify(program)")),
    }
}

fn signature<'a>(side: &str, entries: impl Iterator<Item = (&'a String, &'a String)>) -> Result<Vec<Field>> {
    let field = |(name, ty): (&String, &String)| Field::new(name, ty.parse().map_err(|e: Error| e.with_field(name))?);
    let fields =
        entries.map(field).collect::<Result<Vec<_>>>().and_then(|fields| check_fields(&fields).map(|()| fields));
    fields.map_err(|cause| {
        let error = Error::new(in_program(&cause), format!("among the program's {side}: {cause}"));
        cause.field().map_or(error.clone(), |name| error.with_field(name))
    })
}

fn read_entry<'a, T: Deserialize<'a>>(entry: &'a RawValue) -> Result<T> {
    serde_json::from_str(entry.get()).map_err(|cause| error!(InvalidProgram, "{}", brief(&cause)))
}

fn read_constant(ty: Scalar, value: &RawValue) -> Result<ethnum::U256> {
    ty.parse(value.get().trim_matches('"'))
}

fn read_tables(entries: &[&RawValue]) -> Result<Vec<Table>> {
    let mut room = MAX_TABLE_BYTES;
    let mut read = |entry| {
        let TableEntry::<IgnoredAny> { r#type, values } = read_entry(entry)?;
        let ty = choose("type", &Scalar::ALL, &r#type)?;
        let count = values.len();
        if ![1 << 8, 1 << 16].contains(&count) {
            return Err(error!(
                InvalidProgram,
                "it has {count} values; give 256 or 65536, one for each value looked up"
            ));
        }
        let too_large = || error!(TooLarge, "the tables pass the limit of {MAX_TABLE_BYTES} bytes; narrow their types");
        room = room.checked_sub(count * ty.byte_len()).ok_or_else(too_large)?;
        let mut values = Vec::with_capacity(count * ty.byte_len());
        for (at, value) in read_entry::<TableEntry<&RawValue>>(entry)?.values.into_iter().enumerate() {
            let bits = read_constant(ty, value).map_err(|cause| error!(InvalidProgram, "at index {at}, {cause}"))?;
            values.extend(&bits.to_le_bytes()[..ty.byte_len()]);
        }
        Ok(Table { ty, values })
    };
    let named = |at, cause: Error| Error::new(in_program(&cause), format!("table {at}: {cause}"));
    entries.iter().enumerate().map(|(at, entry)| read(entry).map_err(|cause| named(at, cause))).collect()
}

/// The code for an error within a program file, where an invalid value makes the whole program invalid.
fn in_program(cause: &Error) -> Code {
    if cause.code() == Code::TooLarge { Code::TooLarge } else { Code::InvalidProgram }
}

fn read_node(entry: &RawValue, inputs: &[Field], tables: &[Table], earlier: &[Node]) -> Result<Node> {
    let NodeEntry { op, r#type, args, field, index, table, value, draw, max } = read_entry(entry)?;
    let ty = choose("type", &Scalar::ALL, &r#type)?;
    if table.is_some() != (op == "lookup") {
        return Err(error!(InvalidProgram, "a lookup takes a table, and nothing else does"));
    }
    if draw.is_some() != (op == "random") || (max.is_some() && draw.is_none()) {
        return Err(error!(InvalidProgram, "a random value takes a draw and perhaps a max, and nothing else does"));
    }
    let source = match (op.as_str(), args, field, index, value) {
        ("lookup", Some(args), None, None, None) if args.len() == 1 => {
            let table = table.unwrap_or_default();
            let from = type_of(args[0], earlier)?;
            let fits = |table: &Table| table.ty == ty && table.entries().ilog2() as usize == from.bits();
            if !tables.get(table as usize).is_some_and(fits) {
                return Err(error!(
                    InvalidProgram,
                    "table {table} is no table from {from} to {ty}; check its type and size"
                ));
            }
            Source::Lookup { table, arg: args[0] }
        }
        ("lookup", ..) => return Err(error!(InvalidProgram, "a lookup takes one argument and a table, and no more")),
        ("random", None, None, None, None) => {
            let all = ethnum::U256::MAX >> (256 - ty.bits() as u32);
            let max = max.map(|max| read_constant(ty, max)).transpose()?;
            if ty.is_signed() && max.is_some_and(|max| max > all >> 1) {
                return Err(error!(InvalidProgram, "a random value's max is negative; it starts from 0"));
            }
            Source::Random { draw: draw.unwrap_or_default(), max: max.unwrap_or(all) }
        }
        ("random", ..) => return Err(error!(InvalidProgram, "a random value takes a draw and a max, and no more")),
        ("input", None, Some(field), Some(index), None) => {
            let declared = inputs.get(field as usize).map(Field::ty);
            if !declared.is_some_and(|declared| declared.scalar() == ty && (index as usize) < declared.elements()) {
                return Err(error!(InvalidProgram, "input {field} has no {ty} at index {index}; check the inputs"));
            }
            Source::Input { field, index }
        }
        ("input", ..) => return Err(error!(InvalidProgram, "an input takes a field and an index, and no more")),
        ("constant", None, None, None, Some(value)) => Source::Constant(read_constant(ty, value)?),
        ("constant", ..) => return Err(error!(InvalidProgram, "a constant takes a value, and no more")),
        (name, args, field, index, value) => {
            let op = Op::deserialize(StrDeserializer::<value::Error>::new(name))
                .map_err(|_| error!(InvalidProgram, "{} is no operation; fix it or upgrade fheather", quoted(name)))?;
            let (Some(args), None, None, None) = (args, field, index, value) else {
                return Err(error!(InvalidProgram, "{op} takes args, and no more"));
            };
            check_args(op, &args, ty, earlier)?;
            Source::Apply(op, args)
        }
    };
    Ok(Node { ty, source })
}

fn type_of(arg: u32, earlier: &[Node]) -> Result<Scalar> {
    let node = earlier.get(arg as usize).map(|node| node.ty);
    node.ok_or_else(|| error!(InvalidProgram, "it reads node {arg}, but a node may read only earlier ones"))
}

fn check_args(op: Op, args: &[u32], ty: Scalar, earlier: &[Node]) -> Result<()> {
    const SHOWN: usize = 8;
    let types = args.iter().map(|arg| type_of(*arg, earlier)).collect::<Result<Vec<_>>>()?;
    op.check(&types, ty).map_err(|rule| {
        let found = types.iter().take(SHOWN).map(Scalar::to_string).collect::<Vec<_>>().join(", ");
        error!(InvalidProgram, "{op} takes {rule}, but here it is a {ty} of ({found}); convert with .as()")
    })
}

fn check_draws(nodes: &[Node]) -> Result<()> {
    let mut seen = HashSet::new();
    match nodes.iter().position(|node| matches!(node.source, Source::Random { draw, .. } if !seen.insert(draw))) {
        Some(at) => Err(error!(InvalidProgram, "node {at}: an earlier node has its draw; give each its own number")),
        None => Ok(()),
    }
}

fn check_output(field: &Field, listed: &[u32], nodes: &[Node]) -> Result<()> {
    let ty = field.ty();
    if listed.len() != ty.elements() {
        return Err(error!(InvalidProgram, "a {ty} needs {} nodes, but {} are listed", ty.elements(), listed.len()));
    }
    match listed.iter().find(|at| nodes.get(**at as usize).is_none_or(|node| node.ty != ty.scalar())) {
        Some(at) => Err(error!(InvalidProgram, "node {at} is missing or is no {}; fix the output", ty.scalar())),
        None => Ok(()),
    }
}
