//! Clear values.

use std::fmt;

use ethnum::U256;
use zeroize::Zeroizing;

use super::{Field, check_fields};
use crate::error::{Error, Result, error};

/// The clear value of a field. It is wiped on drop, and `Debug` shows only the field.
#[derive(Clone, PartialEq, Eq)]
pub struct Value {
    field: Field,
    bytes: Zeroizing<Vec<u8>>,
}

impl Value {
    /// From the elements in order, each little-endian in two's complement; a `bool` is one byte, 0 or 1.
    pub fn from_bytes(field: Field, bytes: &[u8]) -> Result<Self> {
        let ty = field.ty();
        let given = bytes.len();
        if given != ty.byte_len() {
            return Err(field.blame(error!(InvalidValue, "a {ty} takes {} bytes, but {given} came", ty.byte_len())));
        }
        if ty.is_bool() && bytes.iter().fold(0, |seen, byte| seen | byte) > 1 {
            return Err(field.blame(error!(InvalidValue, "the byte of a bool must be 0 or 1")));
        }
        Ok(Self { field, bytes: Zeroizing::new(bytes.to_vec()) })
    }

    /// From one text for each element: decimal or `0x` with an optional `-`, or `true` or `false`.
    pub fn parse(field: Field, elements: &[impl AsRef<str>]) -> Result<Self> {
        let ty = field.ty();
        let given = elements.len();
        if given != ty.elements() {
            return Err(field.blame(error!(InvalidValue, "a {ty} takes {} values, but {given} came", ty.elements())));
        }
        let mut bytes = Zeroizing::new(Vec::with_capacity(given * ty.scalar().byte_len()));
        for (index, text) in elements.iter().enumerate() {
            let bits = ty.scalar().parse(text.as_ref()).map_err(|cause| match ty.length() {
                Some(_) => field.blame(Error::new(cause.code(), format!("at index {index}, {cause}"))),
                None => field.blame(cause),
            })?;
            bytes.extend_from_slice(&bits.to_le_bytes()[..ty.scalar().byte_len()]);
        }
        if field.description().is_some() {
            return Self::from_digits(field, &mut bytes.iter().copied());
        }
        Ok(Self { field, bytes })
    }

    /// The name and the type.
    pub fn field(&self) -> &Field {
        &self.field
    }

    /// The bytes that [`Value::from_bytes`] takes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Each element in decimal, or as `true` or `false`.
    pub fn to_strings(&self) -> Vec<String> {
        if self.field.description().is_some() {
            return self.digits().map(|digit| digit.to_string()).collect();
        }
        let scalar = self.field.ty().scalar();
        let bits = |element: &[u8]| element.iter().rfold(U256::ZERO, |bits, byte| bits << 8 | U256::from(*byte));
        self.bytes.chunks(scalar.byte_len()).map(|element| scalar.format(bits(element))).collect()
    }

    /// The two-bit digits of all elements, in order.
    #[doc(hidden)]
    pub fn digits(&self) -> impl Iterator<Item = u8> {
        let per_byte = digits_per_byte(&self.field);
        (0..self.field.ty().digit_count()).map(move |at| self.bytes[at / per_byte] >> (at % per_byte * 2) & 3)
    }

    /// Takes the field's digits from `digits`. One that its type cannot hold was not made by encryption or evaluation.
    #[doc(hidden)]
    pub fn from_digits(field: Field, digits: &mut impl Iterator<Item = u8>) -> Result<Self> {
        let mut bytes = Zeroizing::new(vec![0; field.ty().byte_len()]);
        let per_byte = digits_per_byte(&field);
        let mut seen = 0;
        for (at, digit) in (0..field.ty().digit_count()).zip(digits) {
            bytes[at / per_byte] |= digit << (at % per_byte * 2);
            seen |= digit;
        }
        if seen > if field.ty().is_bool() { 1 } else { 3 } {
            return Err(field.blame(error!(Corrupt, "the ciphertext holds no {}; make it again", field.ty())));
        }
        Ok(Self { field, bytes })
    }
}

/// The fields of values that can stand together in one upload.
pub fn fields_of(values: &[Value]) -> Result<Vec<Field>> {
    let fields: Vec<Field> = values.iter().map(|value| value.field.clone()).collect();
    check_fields(&fields).map(|()| fields)
}

fn digits_per_byte(field: &Field) -> usize {
    if field.ty().is_bool() { 1 } else { 4 }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Value").field("field", &self.field).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Code;

    fn field(name: &str, ty: &str) -> Field {
        Field::new(name, ty.parse().unwrap()).unwrap()
    }

    #[test]
    fn the_ends_of_each_range_are_taken_and_their_neighbours_refused() {
        for scalar in &crate::types::Scalar::ALL[1..] {
            let modulus = num_bigint::BigInt::from(1) << scalar.bits();
            let lowest: num_bigint::BigInt = if scalar.is_signed() { -&modulus / 2 } else { 0.into() };
            let highest: num_bigint::BigInt = &lowest + &modulus - 1;
            let parse = |n: &num_bigint::BigInt| Value::parse(field("x", &scalar.to_string()), &[n.to_string()]);
            for end in [&lowest, &highest] {
                assert_eq!(parse(end).unwrap().to_strings(), [end.to_string()]);
            }
            for outside in [&lowest - 1, &highest + 1] {
                let error = parse(&outside).unwrap_err();
                assert_eq!((error.code(), error.field()), (Code::InvalidValue, Some("x")));
            }
        }
    }

    #[test]
    fn text_that_is_no_integer_is_refused() {
        for text in ["", "-", "0x", "1.5", "NaN", "+1", "--1", "1e3", " 1", "0x-1", "true"] {
            assert_eq!(Value::parse(field("x", "i32"), &[text]).unwrap_err().code(), Code::InvalidValue, "{text}");
        }
        assert_eq!(Value::parse(field("x", "i16[2]"), &["-0x2", "0xFF"]).unwrap().as_bytes(), [254, 255, 255, 0]);
    }

    #[test]
    fn malformed_types_and_names_are_refused() {
        for text in ["u7", "u8[0]", "u8[]", "u8[-1]", "u8[+1]", "u8[2", "u8[2][2]", "i256", ""] {
            assert_eq!(text.parse::<crate::types::Type>().unwrap_err().code(), Code::InvalidValue, "{text}");
        }
        assert_eq!("u8[99999999999999999999999]".parse::<crate::types::Type>().unwrap_err().code(), Code::TooLarge);
        for name in ["", "a\nb", &"x".repeat(65)] {
            assert!(Field::new(name, "u8".parse().unwrap()).is_err());
        }
    }
}
