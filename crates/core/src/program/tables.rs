//! Lowers `lookup`, and `at` over constants, one digit of the result at a time and each by its cheapest route.
//!
//! An output digit that depends on at most 16 values of the argument takes one ordinary bootstrap, which it may share
//! with others. Any other takes one of two routes. For an argument of up to four digits, it can be a tree bootstrap.
//! Otherwise the argument's bits are circuit-bootstrapped, a CMux tree reads the table, and one more bootstrap gives
//! the digit.

use std::collections::{BTreeMap, HashMap};

use super::graph::Table;
use crate::digits::{Builder, CMUX_UNIT, Digit, LargeTable};
use crate::params::DIGIT_VALUES;

/// Tree bootstraps have a fixed cost of two rotations for an argument, and circuit bootstraps take the time of twelve.
/// But a tree's output is noisier and may need refreshing. So trees are used only if at most this many output digits
/// are computed from the argument.
const TREE_DIGITS: usize = 8;

/// A table split into columns, where column j holds digit j of every entry.
struct Columns {
    id: u32,
    /// The distinct columns: the upper digits of a wide type are often all alike.
    columns: Vec<Column>,
    /// The column of each digit of the result.
    of_digit: Vec<usize>,
}

struct Column {
    values: Vec<u8>,
    max: i32,
    /// The places of the argument's digits that it depends on.
    places: Vec<usize>,
}

pub struct Tables<'a> {
    tables: &'a [Table],
    prepared: HashMap<u32, Columns>,
    /// Lists of constants, by their nodes and the number of their index's digits.
    lists: HashMap<(Vec<u32>, usize), Columns>,
}

impl<'a> Tables<'a> {
    pub fn new(tables: &'a [Table]) -> Self {
        Self { tables, prepared: HashMap::new(), lists: HashMap::new() }
    }

    /// `readers` counts the look-ups of this argument in the whole program.
    pub fn lookup(&mut self, builder: &mut Builder, table: u32, argument: &[Digit], readers: usize) -> Vec<Digit> {
        let Table { ty, values } = &self.tables[table as usize];
        let column = |place: usize| {
            values.iter().skip(place / 4).step_by(ty.byte_len()).map(|byte| byte >> (place % 4 * 2) & 3).collect()
        };
        let table = self.prepared.entry(table).or_insert_with(|| Columns::new(builder, ty.digit_count(), column));
        table.read(builder, argument, readers)
    }

    /// The same for the public `elements`, which are the values of `nodes`. The top digit of `index` is 0 or 1.
    pub fn lookup_list(
        &mut self,
        builder: &mut Builder,
        nodes: &[u32],
        elements: &[Vec<Digit>],
        index: &[Digit],
        readers: usize,
    ) -> Vec<Digit> {
        let column = |place: usize| {
            let entry = |at: usize| elements.get(at).map_or(0, |digits| digits[place].low() as u8);
            (0..1 << (2 * index.len() - 1)).map(entry).collect()
        };
        let list = self.lists.entry((nodes.to_vec(), index.len()));
        list.or_insert_with(|| Columns::new(builder, elements[0].len(), column)).read(builder, index, readers)
    }
}

impl Columns {
    fn read(&self, builder: &mut Builder, argument: &[Digit], readers: usize) -> Vec<Digit> {
        let mut digits = self.directly(builder, argument);

        let large: Vec<usize> = (0..digits.len()).filter(|column| digits[*column].is_none()).collect();
        let matters = |place| large.iter().any(|column| self.columns[*column].places.contains(&place));
        let places: Vec<usize> = (0..argument.len()).filter(|at| matters(*at) && argument[*at].span() > 1).collect();
        if (3..=4).contains(&places.len()) && large.len() * readers <= TREE_DIGITS {
            let (low, high) = places.split_at(places.len() - 2);
            let [(column, in_row), (row, of_row)] =
                [low, high].map(|places| pack(builder, argument, places).expect("two digits have at most 16 values"));
            for at in large {
                let entry = |y, x| self.columns[at].values[of_row(y) + in_row(x) - lowest_index(argument)];
                digits[at] = Some(builder.lookup_by_tree(&row, &column, entry));
            }
        } else if !large.is_empty() {
            let selector = |bit: usize| {
                if matters(bit / 2) { builder.selector_of_digit(&argument[bit / 2], bit % 2) } else { Digit::ZERO }
            };
            let selectors: Vec<Digit> = (0..2 * argument.len()).map(selector).collect();
            let outputs = builder.read_table(self.id, &selectors, large.iter().map(|column| *column as u16).collect());
            for (column, output) in large.into_iter().zip(outputs) {
                digits[column] = Some(builder.digit_of_cmux(output, self.columns[column].max));
            }
        }
        self.of_digit.iter().map(|column| digits[*column].clone().expect("one route or the other gave it")).collect()
    }

    fn new(builder: &mut Builder, count: usize, column: impl Fn(usize) -> Vec<u8>) -> Self {
        let mut columns = Vec::<Column>::new();
        let mut of_digit = Vec::new();
        for values in (0..count).map(column) {
            of_digit.push(columns.iter().position(|column| column.values == values).unwrap_or_else(|| {
                columns.push(Column::new(values));
                columns.len() - 1
            }));
        }
        let scaled = |column: &Column| column.values.iter().map(|value| value * CMUX_UNIT as u8).collect();
        let scaled: LargeTable = columns.iter().map(scaled).collect();
        Self { id: builder.add_large_table(scaled), columns, of_digit }
    }

    /// Computes each column that an ordinary bootstrap can give. Columns that depend on the same digits of the argument
    /// may share a rotation.
    fn directly(&self, builder: &mut Builder, argument: &[Digit]) -> Vec<Option<Digit>> {
        let mut alike = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        for (at, column) in self.columns.iter().enumerate() {
            let varying = column.places.iter().copied().filter(|place| argument[*place].span() > 1);
            alike.entry(varying.collect()).or_default().push(at);
        }
        let mut digits = vec![None; self.columns.len()];
        for (places, columns) in alike {
            let Some((packed, index)) = pack(builder, argument, &places) else { continue };
            let entry = |which: usize, value: i32| i32::from(self.columns[columns[which]].values[index(value)]);
            let found = builder.lookup_together(&packed, columns.len(), entry).unwrap_or_else(|| {
                (0..columns.len()).map(|which| builder.lookup(&packed, |value| entry(which, value))).collect()
            });
            columns.iter().zip(found).for_each(|(column, digit)| digits[*column] = Some(digit));
        }
        digits
    }
}

impl Column {
    fn new(values: Vec<u8>) -> Self {
        let matters = |place: &usize| (0..values.len()).any(|at| values[at] != values[at & !(3 << (2 * place))]);
        let places = (0..values.len().ilog2().div_ceil(2) as usize).filter(matters).collect();
        Self { max: values.iter().max().map_or(0, |max| i32::from(*max)), places, values }
    }
}

/// Packs the argument's digits at `places` into one digit, in mixed radix, if their spans multiply to at most 16. Also
/// returns a map from that digit's value to the table's index. The argument's other digits must be public, or have no
/// effect on the entry.
fn pack(builder: &mut Builder, argument: &[Digit], places: &[usize]) -> Option<(Digit, impl Fn(i32) -> usize + use<>)> {
    let mut terms = Vec::new();
    let mut count = 1;
    for digit in places.iter().map(|place| &argument[*place]) {
        terms.push((count, digit));
        count *= digit.span();
    }
    if count > DIGIT_VALUES as i32 {
        return None;
    }
    let lowest: i32 = terms.iter().map(|(factor, digit)| factor * digit.low()).sum();
    let index = |number: i32| {
        let offsets = terms.iter().map(|(factor, digit)| (number / factor % digit.span()) as usize);
        lowest_index(argument) + offsets.zip(places).map(|(offset, place)| offset << (2 * place)).sum::<usize>()
    };
    let indices: Vec<usize> = (0..count).map(index).collect();
    Some((builder.sum(&terms), move |value: i32| indices[(value - lowest) as usize]))
}

fn lowest_index(argument: &[Digit]) -> usize {
    argument.iter().enumerate().map(|(place, digit)| (digit.low() as usize) << (2 * place)).sum()
}
