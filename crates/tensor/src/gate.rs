//! What one bootstrap computes: bits that are functions of a weighted sum of bits (section 5).

use fheather_base::{Code, Error, Result};

use crate::VALUES;

/// Each output is a ciphertext of up to 16 kB.
const MAX_OUTPUTS: usize = 4096;

/// Weights for the inputs, and for each output a table over their weighted sum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gate {
    pub(crate) weights: Vec<u8>,
    /// Bit m of a table is the output for the sum m.
    pub(crate) tables: Vec<u64>,
}

impl Gate {
    /// Output number `output` is `function(sum, output)`. The weights are at least 1, and add up to at most 63.
    pub fn weighted(weights: &[u8], outputs: usize, function: impl Fn(u8, usize) -> bool) -> Result<Self> {
        let refuse = |message: String| Err(Error::new(Code::InvalidValue, message));
        let total: usize = weights.iter().map(|weight| usize::from(*weight)).sum();
        if weights.is_empty() || weights.contains(&0) {
            return refuse("a gate needs at least one input, and no weight of 0; leave such inputs out".into());
        }
        if total >= VALUES {
            return refuse(format!("the weights add up to {total}, which overflows; keep them to {}", VALUES - 1));
        }
        if !(1..=MAX_OUTPUTS).contains(&outputs) {
            return refuse(format!("the gate has {outputs} outputs; give 1 to {MAX_OUTPUTS}"));
        }
        let table = |output| (0..=total as u8).map(|sum| u64::from(function(sum, output)) << sum).sum();
        Ok(Self { weights: weights.to_vec(), tables: (0..outputs).map(table).collect() })
    }

    /// Any `outputs` functions of six bits, lowest first: output number `output` is `function(input, output)`.
    pub fn six_bit(outputs: usize, function: impl Fn(u8, usize) -> bool) -> Result<Self> {
        Self::weighted(&[1, 2, 4, 8, 16, 32], outputs, function)
    }

    /// Whether at least `least` of up to 63 inputs are one.
    pub fn threshold(inputs: usize, least: usize) -> Result<Self> {
        if least > inputs {
            return Err(Error::new(Code::InvalidValue, format!("{inputs} inputs never reach {least}; ask for fewer")));
        }
        Self::counting(inputs, |ones| usize::from(ones) >= least)
    }

    /// Whether an odd number of up to 63 inputs are one.
    pub fn parity(inputs: usize) -> Result<Self> {
        Self::counting(inputs, |ones| ones % 2 == 1)
    }

    fn counting(inputs: usize, function: impl Fn(u8) -> bool) -> Result<Self> {
        let too_many =
            || Error::new(Code::InvalidValue, format!("{inputs} inputs overflow; give at most {}", VALUES - 1));
        Self::weighted([1; VALUES - 1].get(..inputs).ok_or_else(too_many)?, 1, |ones, _| function(ones))
    }
}
