//! The ways in which spreadsheets and people spell numbers, dates and other cells, each turned into the usual text.

use chrono::{Datelike, NaiveDate};

/// Of two ways to read a cell. A whole file keeps to one.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// 1,234.5, and 12/31/2026.
    English,
    /// 1.234,5, and 31/12/2026.
    Continental,
}

/// A number with its sign, in brackets if it is negative, with a currency sign and with its thousands apart.
pub fn number(cell: &str, reading: Reading) -> Option<String> {
    let (mark, apart) = if reading == Reading::English { ('.', ',') } else { (',', '.') };
    let is_ornament = |c: char| c.is_whitespace() || "$€£¥₹".contains(c);
    let cell = cell.trim_matches(is_ornament);
    let bracketed = cell.strip_prefix('(').and_then(|cell| cell.strip_suffix(')'));
    let negative = bracketed.or_else(|| cell.strip_prefix(['-', '−'])).or_else(|| cell.strip_suffix('-'));
    let unsigned = negative.or_else(|| cell.strip_prefix('+')).unwrap_or(cell).trim_matches(is_ornament);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, ""));
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    let groups: Vec<&str> = whole.split(|c: char| c == apart || c.is_whitespace() || "'’".contains(c)).collect();
    // In India the groups above the last have two digits.
    let is_grouped = match &groups[..] {
        [first, middle @ .., last] => {
            let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
            leads && middle.iter().all(|group| (2..=3).contains(&group.len())) && last.len() == 3
        }
        _ => true,
    };
    let whole = groups.concat();
    let is_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let has_exponent = mantissa.len() < unsigned.len();
    let is_number = is_grouped && is_digits && whole.len() + fraction.len() > 0;
    (is_number && (!has_exponent || exponent.parse::<i32>().is_ok())).then(|| {
        let fraction = fraction.trim_end_matches('0');
        let [sign, point, e] = [(negative.is_some(), "-"), (!fraction.is_empty(), "."), (has_exponent, "e")]
            .map(|(is, text)| if is { text } else { "" });
        [sign, if whole.is_empty() { "0" } else { &whole }, point, fraction, e, exponent].concat()
    })
}

/// A date with a year of four digits, and perhaps a time of midnight.
pub fn date(cell: &str, reading: Reading) -> Option<String> {
    const MIDNIGHTS: [&str; 8] =
        ["T00:00:00.000Z", "T00:00:00Z", "T00:00:00+00:00", "T00:00:00", " 00:00:00", " 0:00:00", " 00:00", " 0:00"];
    const PLAIN: [&str; 7] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"];
    let cell = MIDNIGHTS.iter().find_map(|time| cell.strip_suffix(time)).unwrap_or(cell);
    let ordered: &[&str] =
        if reading == Reading::English { &["%m/%d/%Y", "%m-%d-%Y"] } else { &["%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y"] };
    let formats = PLAIN.iter().chain(ordered).chain((cell.len() == 8).then_some(&"%Y%m%d"));
    let mut dates = formats.filter_map(|format| NaiveDate::parse_from_str(cell, format).ok());
    dates.find(|date| cell.contains(&format!("{:04}", date.year()))).map(|date| date.format("%F").to_string())
}

pub fn boolean(cell: &str) -> Option<&'static str> {
    match cell.to_lowercase().as_str() {
        "true" | "yes" | "y" | "1" => Some("true"),
        "false" | "no" | "n" | "0" => Some("false"),
        _ => None,
    }
}

/// Whether a cell that is not text says that it has no value.
pub fn is_null(cell: &str) -> bool {
    ["", "null", "na", "n/a", "#n/a", "none", "\\n"].contains(&cell.to_lowercase().as_str())
}

/// The place of the name that is spelt as `cell` is, or else of the only one that differs from it just in its letter
/// case, spaces, hyphens and underscores.
pub fn find_name<'a>(names: impl Iterator<Item = &'a str> + Clone, cell: &str) -> Option<usize> {
    let mut alike = names.clone().enumerate().filter(|(_, name)| is_alike(name, cell)).map(|(at, _)| at);
    names.clone().position(|name| name == cell).or_else(|| alike.next().filter(|_| alike.next().is_none()))
}

fn is_alike(a: &str, b: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| !c.is_whitespace() && !"_-".contains(*c)).flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}
