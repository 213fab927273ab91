//! Reads an array of records from CSV.
//!
//! The header is the first line that names every member, under one of the usual separators. Whether numbers have a
//! decimal point or a comma, and whether dates have the month or the day first, follows from the cells that can be read
//! in only one way. If none decides it, and it matters, the file is refused.

use csv::{ReaderBuilder, StringRecord, Trim};
use fheather_core::shape::{Shape, Variant};
use fheather_core::{Code, Error, Field, Result, Value};

use super::leaf::{Digits, Fault, listed};
use super::spelling::{self, Reading};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many lines of titles may come before the header.
const MAX_TITLES: usize = 50;

/// A way to read numbers or dates.
type Speller = fn(&str, Reading) -> Option<String>;

struct Table<'a> {
    text: &'a str,
    field: &'a Field,
    members: &'a [(String, Shape)],
    separator: u8,
    /// The number of rows up to and with the header, and the number of its cells up to the last that has a name.
    header: (usize, usize),
    /// The column of each member.
    columns: Vec<usize>,
}

/// The text from the start of a row. The reader's position is the end of the row before, which any empty lines follow.
fn from_row<'a>(text: &'a str, row: &StringRecord) -> &'a str {
    let start = row.position().map_or(0, |position| position.byte() as usize);
    text[start..].trim_start_matches(['\r', '\n'])
}

/// The rows that are not empty. A lone `""` is how a file of one column writes a null.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    let records = reader.into_records().map(|row| row.expect("the text is UTF-8, and rows may have any length"));
    records.filter(move |row| {
        row.iter().any(|cell| !cell.is_empty()) || (row.len() == 1 && from_row(text, row).starts_with("\"\""))
    })
}

fn without_null(shape: &Shape) -> &Shape {
    if let Variant::Nullable(inner) = &shape.variant { inner } else { shape }
}

fn is_number(shape: &Shape) -> bool {
    matches!(without_null(shape).variant, Variant::Number(_))
        || matches!(without_null(shape).variant, Variant::Fixed(ty) if ty.bits() > 1)
}

/// Reads the one field, which is an array of records whose members have no parts.
pub fn parse_table(text: &str, fields: &[Field]) -> Result<Vec<Value>> {
    let [field] = fields else {
        let names = listed(fields.iter().map(Field::name));
        return Err(Error::new(
            Code::InvalidValue,
            format!("a CSV file holds one input; choose it with --field from {names}"),
        ));
    };
    let shape = Shape::of(field)?;
    let is_flat = |(_, member): &(String, Shape)| {
        !matches!(without_null(member).variant, Variant::Record(_) | Variant::Array(..))
    };
    let unfit =
        || refusal(field, "a CSV file holds an array of flat records, which this input is not; give it as JSON".into());
    let (Variant::Array(element, length) | Variant::Open(element, length)) = &shape.variant else {
        return Err(unfit());
    };
    let members = match &element.variant {
        Variant::Record(members) if members.iter().all(is_flat) => members,
        _ => return Err(unfit()),
    };
    let table = Table::find(text, field, members)?;
    table.check_quotes()?;
    let count = table.rows().count();
    if count > *length || (count < *length && shape.open().is_none()) {
        let most = if shape.open().is_some() { "at most " } else { "" };
        return Err(refusal(field, format!("the file has {count} rows, and the program takes {most}{length}")));
    }
    table.digits()?.finish(field, &shape, count).map(|value| vec![value])
}

fn refusal(field: &Field, message: String) -> Error {
    Error::new(Code::InvalidValue, message).with_field(field.name())
}

impl<'a> Table<'a> {
    fn find(text: &'a str, field: &'a Field, members: &'a [(String, Shape)]) -> Result<Self> {
        let names = || members.iter().map(|(name, _)| name.as_str());
        let candidate = |separator: u8, (at, row): (usize, StringRecord)| {
            let named: Vec<_> = row.iter().map(|cell| spelling::find_name(names(), cell)).collect();
            let columns = (0..members.len()).filter_map(|member| named.iter().position(|name| *name == Some(member)));
            let width = row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count();
            let table = Self { text, field, members, separator, header: (at + 1, width), columns: columns.collect() };
            (table, named, row)
        };
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            rows(text, separator).take(MAX_TITLES).enumerate().map(move |row| candidate(separator, row))
        });
        let best = candidates.min_by_key(|(table, ..)| (members.len() - table.columns.len(), table.header.0));
        let Some((table, named, row)) = best.filter(|(table, ..)| !table.columns.is_empty()) else {
            return Err(refusal(field, format!("no line is a header; add one that names {}", listed(names()))));
        };
        for (member, name) in names().enumerate() {
            match named.iter().filter(|found| **found == Some(member)).count() {
                0 => return Err(table.at(&row, &format!("the header has no column {name:?}; add or rename one"))),
                1 => {}
                _ => return Err(table.at(&row, &format!("the header has the column {name:?} twice; keep one"))),
            }
        }
        Ok(table)
    }

    fn rows(&self) -> impl Iterator<Item = StringRecord> {
        rows(self.text, self.separator).skip(self.header.0)
    }

    /// A refusal that names the line on which a row starts.
    fn at(&self, row: &StringRecord, cause: &str) -> Error {
        let start = self.text.len() - from_row(self.text, row).len();
        let line = 1 + self.text[..start].replace("\r\n", "\n").matches(['\r', '\n']).count();
        refusal(self.field, format!("line {line}: {cause}"))
    }

    /// The reader ends a quoted cell at any quote or at the file's end, so one stray quote would swallow rows. A cell of
    /// several lines must therefore stand in the file as it would be written, with its closing quote.
    fn check_quotes(&self) -> Result<()> {
        for row in rows(self.text, self.separator) {
            let is_closed = |cell: &str| {
                let rest = from_row(self.text, &row).split_once(&cell.replace('"', "\"\""));
                rest.is_some_and(|(_, rest)| rest.trim_start().starts_with('"'))
            };
            if !row.iter().filter(|cell| cell.contains(['\r', '\n'])).all(is_closed) {
                return Err(self.at(&row, "a cell opens a quote and does not close it; close or remove the quote"));
            }
        }
        Ok(())
    }

    /// How the cells of the members that are `wanted` are to be read. `is_english` says whether a cell that can be read
    /// in both ways goes by custom.
    fn reading(
        &self,
        wanted: fn(&Shape) -> bool,
        spell: Speller,
        is_english: impl Fn(&str) -> bool,
        doubt: &str,
    ) -> Result<Reading> {
        let mut first_doubt = None;
        for row in self.rows() {
            for ((name, _), column) in self.members.iter().zip(&self.columns).filter(|((_, shape), _)| wanted(shape)) {
                let cell = row.get(*column).unwrap_or_default();
                match [Reading::English, Reading::Continental].map(|reading| spell(cell, reading)) {
                    [Some(_), None] => return Ok(Reading::English),
                    [None, Some(_)] => return Ok(Reading::Continental),
                    [a, b] if a != b && !is_english(cell) => {
                        first_doubt.get_or_insert_with(|| self.at(&row, &format!("the cell of {name:?} {doubt}")));
                    }
                    _ => {}
                }
            }
        }
        first_doubt.map_or(Ok(Reading::English), Err)
    }

    fn digits(&self) -> Result<Digits> {
        let numbers = self.reading(
            is_number,
            spelling::number,
            |cell| self.separator == b',' && !cell.contains(','),
            "may have a decimal mark or a thousands separator, and no other cell says which; save numbers without that separator and with another count of places than three",
        )?;
        let dates = self.reading(
            |shape| matches!(without_null(shape).variant, Variant::Date(..)),
            spelling::date,
            |_| false,
            "may have the day or the month first, and no other cell says which; save dates as 2026-07-01",
        )?;
        let mut digits = Digits::default();
        for (index, row) in self.rows().enumerate() {
            let is_long = row.iter().skip(self.header.1).any(|cell| !cell.is_empty());
            if is_long || self.columns.iter().any(|column| *column >= row.len()) {
                let (found, wanted) = (row.len(), self.header.1);
                let remedy =
                    if is_long { "put quotes around a cell that holds the separator" } else { "complete or remove it" };
                return Err(self.at(&row, &format!("the row has {found} cells and the header has {wanted}; {remedy}")));
            }
            for ((name, shape), column) in self.members.iter().zip(&self.columns) {
                push_cell(shape, &row[*column], [numbers, dates], &mut digits)
                    .map_err(|fault| self.at(&row, &format!("{}[{index}].{name} {fault}", self.field.name())))?;
            }
        }
        Ok(digits)
    }
}

fn push_cell(
    shape: &Shape,
    cell: &str,
    [numbers, dates]: [Reading; 2],
    digits: &mut Digits,
) -> std::result::Result<(), Fault> {
    let leaf = without_null(shape);
    let name = match &leaf.variant {
        Variant::Enum(names) => spelling::find_name(names.iter().map(String::as_str), cell).map(|at| &names[at]),
        _ => None,
    };
    let is_text = matches!(leaf.variant, Variant::Text(_) | Variant::Key);
    if matches!(shape.variant, Variant::Nullable(_)) {
        let is_null = if is_text { cell.is_empty() } else { name.is_none() && spelling::is_null(cell) };
        digits.push_presence(shape, !is_null);
        if is_null {
            return Ok(());
        }
    }
    let text = match &leaf.variant {
        Variant::Text(_) => cell.to_owned(),
        _ if cell.is_empty() => return Err("is empty, but its type is not nullable; fill it in, or remove the row".into()),
        _ if is_number(leaf) => spelling::number(cell, numbers).ok_or(match numbers {
            Reading::English => "is not a number with a decimal point, as the file's numbers are; write it as 12.5",
            Reading::Continental => "is not a number with a decimal comma, as the file's numbers are; write it as 12,5",
        })?,
        Variant::Fixed(_) => spelling::boolean(cell).ok_or("is not a bool; write true or false")?.to_owned(),
        Variant::Date(..) => spelling::date(cell, dates).ok_or(
            "is no date that exists, with a year of four digits, no time of day, and the order of the file's other dates; write it as 2026-07-01",
        )?,
        _ => name.map_or(cell, String::as_str).to_owned(),
    };
    digits.push(leaf, &text)
}
