//! Plaintext values, to and from the files that people write. Numbers are parsed from their text, so none passes
//! through floating point. No message repeats a value, which may be secret.

mod csv;
mod json;
mod leaf;
mod print;
mod spelling;

pub use self::csv::parse_table;
pub use json::parse;
pub use print::format;
