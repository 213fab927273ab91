//! Value types, named fields and clear values.

mod field;
mod scalar;
mod value;

pub use field::{Field, Type, check_fields, digit_count};
pub use scalar::Scalar;
pub use value::{Value, fields_of};
