//! The digits of a value that has no parts, from its usual text.

use std::iter;

use chrono::NaiveDate;
use fheather_core::shape::{Number, Shape, Variant};
use fheather_core::{Field, Result, Value};
use num_bigint::{BigInt, BigUint};
use zeroize::Zeroizing;

/// What is wrong with a value, as a phrase that follows its path.
pub type Fault = String;

/// The two-bit digits of a field, as far as it has been read.
#[derive(Default)]
pub struct Digits(Zeroizing<Vec<u8>>);

impl Digits {
    fn push_bytes(&mut self, bytes: &[u8], count: usize) {
        let digits = bytes.iter().flat_map(|byte| (0..4).map(move |place| byte >> (2 * place) & 3));
        self.0.extend(digits.chain(iter::repeat(0)).take(count));
    }

    /// Appends a word of so many digits.
    pub fn push_word(&mut self, word: u64, digits: usize) {
        self.push_bytes(&word.to_le_bytes(), digits);
    }

    /// Starts a nullable. A null is complete with that.
    pub fn push_presence(&mut self, nullable: &Shape, is_present: bool) {
        self.push_bytes(&[is_present.into()], if is_present { 1 } else { nullable.digits() });
    }

    /// Appends a value of a type that is no nullable, record or array.
    pub fn push(&mut self, shape: &Shape, text: &str) -> std::result::Result<(), Fault> {
        let bytes = Zeroizing::new(match &shape.variant {
            Variant::Fixed(ty) => {
                ty.parse(text).map_err(|cause| format!("does not fit: {cause}"))?.to_le_bytes().to_vec()
            }
            Variant::Number(number) => offset_of(number, text)?.to_bytes_le(),
            Variant::Date(first, last) => {
                let days =
                    date(text).ok_or("is no date that exists, or has a time; write it as 2026-07-01")?.to_epoch_days();
                if !(*first..=*last).contains(&days) {
                    return Err(format!("is out of range: it takes {} to {}", date_text(*first), date_text(*last)));
                }
                days.abs_diff(*first).to_le_bytes().to_vec()
            }
            Variant::Enum(names) => {
                let unknown = || format!("is an unknown name; use one of {}", listed(names.iter().map(String::as_str)));
                names.iter().position(|name| name == text).ok_or_else(unknown)?.to_le_bytes().to_vec()
            }
            Variant::Text(room) if text.len() > *room => {
                return Err(format!("is too long: it takes at most {room} bytes of UTF-8"));
            }
            // No byte of UTF-8 is 255, so adding one leaves 0 to mark the end.
            Variant::Text(_) => text.bytes().map(|byte| byte + 1).collect(),
            Variant::Key => ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref().to_vec(),
            _ => unreachable!("the caller takes other types apart"),
        });
        self.push_bytes(&bytes, shape.digits());
        Ok(())
    }

    /// The value of an input. If that is an open array, `length` elements have been read.
    pub fn finish(self, input: &Field, shape: &Shape, length: usize) -> Result<Value> {
        let field = if shape.open().is_some() { Shape::with_length(input, length)? } else { input.clone() };
        Value::from_digits(field, &mut self.0.iter().copied())
    }
}

/// The first few names, for a message.
pub fn listed<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let more = (names.len() > SHOWN).then(|| "...".to_owned());
    names.take(SHOWN).map(|name| format!("{name:?}")).chain(more).collect::<Vec<_>>().join(", ")
}

fn date(text: &str) -> Option<NaiveDate> {
    NaiveDate::parse_from_str(text, "%F").ok().filter(|date| date_text(date.to_epoch_days()) == text)
}

/// A date as JavaScript's `toISOString` writes it, which gives six digits to a year that does not fit in four.
pub fn date_text(days: i32) -> String {
    use chrono::Datelike;
    let date = NaiveDate::from_epoch_days(days).expect("a type's dates are within the calendar");
    let year =
        if (0..10_000).contains(&date.year()) { format!("{:04}", date.year()) } else { format!("{:+07}", date.year()) };
    format!("{year}-{:02}-{:02}", date.month(), date.day())
}

/// A number of units of the last place, in decimal.
pub fn number_text(units: &BigInt, places: u32) -> String {
    let places = places as usize;
    let digits = format!("{:0width$}", units.magnitude(), width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    [if *units < BigInt::ZERO { "-" } else { "" }, whole, if places > 0 { "." } else { "" }, fraction].concat()
}

/// How far a number such as `-12.5` or `1.25e1` lies above the least of its type, in units of the last place.
fn offset_of(Number { places, min, max, rounds }: &Number, text: &str) -> std::result::Result<BigUint, Fault> {
    /// No number of 256 bits has more digits.
    const LONGEST: i64 = 78;
    let (places, malformed) = (places.unwrap_or(0), "is not a number; write it as 12 or 12.5");
    let out_of_range =
        || format!("is out of range: it takes {} to {}", number_text(min, places), number_text(max, places));
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = Zeroizing::new([whole, fraction].concat());
    let exponent: i32 = exponent.parse().map_err(|_| malformed)?;
    if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(malformed.into());
    }
    let digits = all.trim_start_matches('0');
    // So many of the digits lie before the end of the last place.
    let end = digits.len() as i64 - fraction.len() as i64 + i64::from(exponent) + i64::from(places);
    if end > LONGEST && !digits.is_empty() {
        return Err(out_of_range());
    }
    let width = end.clamp(0, LONGEST) as usize;
    let (kept, dropped) = digits.split_at(width.min(digits.len()));
    if !rounds && dropped.bytes().any(|digit| digit != b'0') {
        return Err(match places {
            0 => "is a fraction; round it, or use a decimal type".into(),
            _ => format!("has more than {places} places; round it, or give its type round: true"),
        });
    }
    let size =
        format!("0{kept:0<width$}").parse::<BigInt>().expect("they are digits") + u8::from(end >= 0 && dropped >= "5");
    let units = if text.starts_with('-') { -size } else { size };
    (&units - min).to_biguint().filter(|_| units <= *max).ok_or_else(out_of_range)
}
