//! Types with their lengths, and the names that they go by.

use std::fmt;
use std::str::FromStr;

use super::Scalar;
use crate::error::{Error, Result, choose, error, quoted};
use crate::limits::{MAX_ARRAY_LENGTH, MAX_DESCRIPTION_BYTES, MAX_FIELDS, MAX_NAME_BYTES, MAX_PLAINTEXT_BYTES};

/// A scalar such as `u32`, or an array of a fixed length such as `u16[64]`. Made with [`str::parse`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    scalar: Scalar,
    length: Option<usize>,
}

impl Type {
    #[doc(hidden)]
    pub fn new(scalar: Scalar, length: Option<usize>) -> Result<Self> {
        match length {
            Some(0) => Err(error!(InvalidValue, "an array needs at least one element")),
            Some(length) if length > MAX_ARRAY_LENGTH => {
                Err(error!(TooLarge, "an array holds at most {MAX_ARRAY_LENGTH} elements; split it"))
            }
            _ => Ok(Self { scalar, length }),
        }
    }

    /// The length of an array; `None` for a scalar.
    pub fn length(self) -> Option<usize> {
        self.length
    }

    /// The bits of one element; 1 for `bool`.
    pub fn bits(self) -> usize {
        self.scalar.bits()
    }

    /// Whether the elements are `bool`.
    pub fn is_bool(self) -> bool {
        self.scalar == Scalar::BOOL
    }

    /// Whether the elements are signed integers.
    pub fn is_signed(self) -> bool {
        self.scalar.is_signed()
    }

    /// The bytes of a whole value; a `bool` takes one.
    pub fn byte_len(self) -> usize {
        if self.scalar == Scalar::DIGIT {
            self.elements().div_ceil(4)
        } else {
            self.elements() * self.scalar.byte_len()
        }
    }

    #[doc(hidden)]
    pub fn scalar(self) -> Scalar {
        self.scalar
    }

    #[doc(hidden)]
    pub fn elements(self) -> usize {
        self.length.unwrap_or(1)
    }

    #[doc(hidden)]
    pub fn digit_count(self) -> usize {
        self.elements() * self.scalar.digit_count()
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((scalar, rest)) = text.split_once('[') else {
            return Self::new(choose("type", &Scalar::ALL, text)?, None);
        };
        let length = rest.strip_suffix(']').filter(|n| !n.is_empty() && n.bytes().all(|c| c.is_ascii_digit()));
        let length =
            length.ok_or_else(|| error!(InvalidValue, "{} is not a type; write an array as u16[64]", quoted(text)))?;
        Self::new(choose("type", &Scalar::ALL, scalar)?, Some(length.parse().unwrap_or(usize::MAX)))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.length {
            Some(length) => write!(f, "{}[{length}]", self.scalar),
            None => self.scalar.fmt(f),
        }
    }
}

/// A name and a type: one input or output. If it has a described type, such as a date or a record, then [`Field::ty`]
/// is an array of its two-bit digits, four to a byte.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    name: String,
    ty: Type,
    description: Option<Box<str>>,
}

impl Field {
    /// Refuses a name that is empty, longer than [`MAX_NAME_BYTES`] or holds a control character.
    pub fn new(name: &str, ty: Type) -> Result<Self> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES || name.chars().any(char::is_control) {
            let shown = quoted(name);
            let rule = format!("use 1 to {MAX_NAME_BYTES} bytes with no control character");
            return Err(error!(InvalidValue, "{shown} cannot name a field; {rule}").with_field(name));
        }
        Ok(Self { name: name.to_owned(), ty, description: None })
    }

    /// A field of a described type. Only those who read its values parse the description.
    #[doc(hidden)]
    pub fn described(name: &str, description: &str, digits: usize) -> Result<Self> {
        if description.chars().any(char::is_control) {
            return Err(error!(InvalidValue, "a type holds no control character").with_field(name));
        }
        let ty = Type::new(Scalar::DIGIT, Some(digits))?;
        Ok(Self { description: Some(description.into()), ..Self::new(name, ty)? })
    }

    #[doc(hidden)]
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// The type as a user writes it.
    #[doc(hidden)]
    pub fn type_text(&self) -> String {
        self.description().map_or_else(|| self.ty.to_string(), str::to_owned)
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Puts this field's name on an error about its value.
    #[doc(hidden)]
    pub fn blame(&self, cause: Error) -> Error {
        Error::new(cause.code(), format!("field {}: {cause}", quoted(&self.name))).with_field(&self.name)
    }
}

/// Checks that fields can stand together in one container or signature.
pub fn check_fields(fields: &[Field]) -> Result<()> {
    if fields.is_empty() {
        return Err(error!(InvalidValue, "there are no fields; give at least one"));
    }
    if fields.len() > MAX_FIELDS {
        return Err(error!(TooLarge, "{} fields pass the limit of {MAX_FIELDS}; use arrays", fields.len()));
    }
    for (at, field) in fields.iter().enumerate() {
        if fields[..at].iter().any(|earlier| earlier.name == field.name) {
            return Err(field.blame(error!(InvalidValue, "the name is used twice; rename one")));
        }
    }
    if fields.iter().filter_map(Field::description).map(str::len).sum::<usize>() > MAX_DESCRIPTION_BYTES {
        return Err(error!(TooLarge, "the types' text passes the limit of {MAX_DESCRIPTION_BYTES} bytes; use arrays"));
    }
    let bytes: u64 = fields.iter().map(|field| field.ty.byte_len() as u64).sum();
    if bytes > MAX_PLAINTEXT_BYTES as u64 {
        return Err(error!(TooLarge, "{bytes} bytes of values pass the limit of {MAX_PLAINTEXT_BYTES}; split them"));
    }
    Ok(())
}

/// The digits of all the fields, which [`check_fields`] keeps below 2^29.
pub fn digit_count(fields: &[Field]) -> usize {
    fields.iter().map(|field| field.ty.digit_count()).sum()
}
