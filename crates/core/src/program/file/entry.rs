//! The JSON of a program file, read as JavaScript's `JSON.parse` would have it: a member that is not needed is ignored,
//! the last of two with one name counts, and `1.0` is the number 1.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ethnum::U256;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::error::{Result, error};
use crate::types::Scalar;

/// One object, whose members are parsed when they are asked for.
pub struct Entry<'a>(BTreeMap<Cow<'a, str>, &'a RawValue>);

/// Shortens the parser's error message, which may quote any amount of the file.
pub fn brief(cause: &serde_json::Error) -> String {
    cause.to_string().chars().filter(|c| !c.is_control()).take(200).collect()
}

impl<'a> Entry<'a> {
    pub fn from_bytes(bytes: &'a [u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(bytes).map(Self)
    }

    pub fn read(json: &'a RawValue) -> Result<Self> {
        Self::from_bytes(json.get().as_bytes()).map_err(|_| error!(InvalidProgram, "it must be an object"))
    }

    /// A member that is null is absent.
    pub fn raw(&self, name: &str) -> Option<&'a RawValue> {
        self.0.get(name).copied().filter(|json| json.get() != "null")
    }

    fn member<T: Deserialize<'a>>(&self, name: &str, kind: &str) -> Result<T> {
        let parsed = self.raw(name).and_then(|json| serde_json::from_str(json.get()).ok());
        parsed.ok_or_else(|| error!(InvalidProgram, "it needs \"{name}\", which is {kind}"))
    }

    pub fn text(&self, name: &str) -> Result<String> {
        self.member(name, "a string")
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        self.member(name, "a number")
    }

    pub fn index(&self, name: &str) -> Result<u32> {
        self.number(name).and_then(|number| index(name, number))
    }

    pub fn indices(&self, name: &str) -> Result<Vec<u32>> {
        self.member::<Vec<f64>>(name, "a list of numbers")?.into_iter().map(|number| index(name, number)).collect()
    }

    /// The length of a list. Counting takes no memory, so it can be checked before the list is held.
    pub fn count(&self, name: &str) -> Result<usize> {
        self.member::<Vec<IgnoredAny>>(name, "a list").map(|list| list.len())
    }

    pub fn list(&self, name: &str) -> Result<Vec<&'a RawValue>> {
        self.member(name, "a list")
    }
}

fn index(name: &str, number: f64) -> Result<u32> {
    let whole = Some(number as u32).filter(|whole| f64::from(*whole) == number);
    whole.ok_or_else(|| error!(InvalidProgram, "\"{name}\" holds {number}; it takes whole numbers from 0"))
}

/// The bits of a constant of type `ty`.
pub fn constant(ty: Scalar, json: &RawValue) -> Result<U256> {
    const MAX_SAFE_INTEGER: f64 = ((1u64 << 53) - 1) as f64;
    let text = json.get();
    match text.parse::<f64>() {
        Ok(number) if number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER => {
            ty.parse(&(number as i64).to_string())
        }
        _ if text.contains('\\') => ty.parse(&serde_json::from_str::<String>(text).unwrap_or_default()),
        _ => ty.parse(text.trim_matches('"')),
    }
}
