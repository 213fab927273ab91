//! Functional key switching from LWE to GLWE, public and private (MOSFHET, section 2.1.1).

use std::sync::Arc;

use zeroize::Zeroizing;

use super::ciphertext::Tag;
use super::rows::Rows;
use super::{Decomposition, Glwe, Key, Lwe, Storage};
use crate::error::{Result, error};
use crate::lattice::{self, GadgetRows, Split};
use crate::math::fft::{Fft, Workspace};
use crate::math::gadget::Gadget;
use crate::math::polynomial::add_scaled;
use crate::math::torus::Torus;
use crate::params::{Ring, noise};
use crate::simd::dispatch;

/// Up to this many inputs, packing is faster by one digit at a time than by transforming the key.
const MAX_PACKED_SINGLY: usize = 8;

/// A functional key-switching key. A phase is a linear function Σ c_i · w_i of an LWE ciphertext's words w_i. For each
/// word this holds a gadget encryption of c_i · P, for a polynomial P, so that a switch gives the phase times P.
pub(super) struct FunctionalKey {
    fft: Arc<Fft>,
    ring: Ring,
    gadget: Gadget,
    words: usize,
    pub rows: Rows,
    /// Whether P is the public constant 1, in which case the body needs no row.
    public: bool,
}

impl FunctionalKey {
    /// Makes a key that multiplies phases by the secret `polynomial`, or by 1 if there is none.
    pub fn new(
        from: &Key,
        to: &Key,
        polynomial: Option<&[i32]>,
        decomposition: Decomposition,
        storage: Storage,
    ) -> Result<Self> {
        let mut secret = to.polynomials(&to.shape)?;
        let ring = to.shape.0;
        let gadget = decomposition.gadget;
        let words = from.bits.bits().len() + usize::from(polynomial.is_some());
        let mut message = Zeroizing::new(vec![0; ring.degree]);
        let rows = Rows::new(to, words * decomposition.levels(), storage, |encryptor, out| {
            for factor in from.bits.bits().iter().map(|bit| -bit).chain([1]).take(words) {
                message.iter_mut().zip(polynomial.unwrap_or(&[1])).for_each(|(out, term)| *out = factor * term);
                encryptor.gadget_rows(&mut secret, gadget, &message, out);
            }
        })?;
        Ok(Self { fft: to.shape.fft()?, ring, gadget, words, rows, public: polynomial.is_none() })
    }

    fn row_count(&self) -> usize {
        self.words * self.gadget.levels as usize
    }

    /// The variance that a switch adds to a coefficient at which P has the value `factor`.
    pub fn variance(&self, factor: f64) -> f64 {
        self.row_count() as f64 * noise::digit_square(self.gadget) * noise::key_row(&self.ring)
            + factor * factor * self.words as f64 / 2.0 * noise::rounding(self.gadget.precision())
    }

    /// Switches every input while each row of the key is in cache.
    pub fn switch(&self, inputs: &[&lattice::Lwe<u64>]) -> Vec<lattice::Glwe<u64>> {
        let mut sums = vec![lattice::Glwe::zero(&self.ring); inputs.len()];
        let levels = self.gadget.levels as usize;
        self.rows.visit(0..self.row_count(), |at, row| {
            let digit = self.gadget.digit((at % levels) as u32);
            let digits = inputs.iter().map(|input| digit(input.0[at / levels]));
            for (digit, sum) in digits.zip(&mut sums).filter(|(digit, _)| *digit != 0) {
                for (sum, row) in sum.polynomials_mut().zip(row.polynomials()) {
                    dispatch!(self.fft.backend(), _simd => add_scaled(sum, row, digit));
                }
            }
        });
        if self.public {
            for (input, sum) in inputs.iter().zip(&mut sums) {
                let body = sum.parts_mut().1;
                body[0] = body[0].plus(input.body());
            }
        }
        sums
    }

    /// The public switch of a ciphertext whose words are polynomials. `write(i, out)` adds word i to a zeroed `out`.
    fn switch_polynomials(&self, write: impl Fn(usize, &mut [u64])) -> lattice::Glwe<u64> {
        let levels = self.gadget.levels as usize;
        let workspace = &mut Workspace::default();
        let mut of_word = GadgetRows { gadget: self.gadget, rows: Vec::new() };
        let mut term = lattice::Glwe::zero(&Ring { rank: 1, ..self.ring });
        let mut sum = lattice::Glwe::zero(&self.ring);
        self.rows.visit(0..self.row_count(), |at, row| {
            of_word.rows.push(row.clone());
            if at % levels == levels - 1 {
                term.parts_mut().0.fill(0);
                write(at / levels, term.parts_mut().0);
                of_word.transform(&self.fft, Split::WHOLE, workspace).add_switched(&term, &mut sum, workspace);
                of_word.rows.clear();
            }
        });
        let mut body = vec![0; self.ring.degree];
        write(self.words, &mut body);
        add_scaled(sum.parts_mut().1, &body, 1);
        sum
    }
}

/// The public functional key switch (MOSFHET, algorithm 1): a known linear function from phases to a polynomial.
///
/// ```
/// use fheather_core::toolbox::{Decomposition, Key, PublicSwitch, Shape, Storage};
///
/// let from = Key::generate(Shape::lwe(632, -15.0)?)?;
/// let to = Key::generate(Shape::glwe(2048, 1, -44.0)?)?;
/// let switch = PublicSwitch::new(&from, &to, Decomposition::new(18, 1)?, Storage::Seeded)?;
/// let inputs = [from.encrypt(2 << 60), from.encrypt(3 << 60)];
/// let round = |phase: &u64| phase.wrapping_add(1 << 59) >> 60;
///
/// // 2 · (1 + X) + 3 · (4X + X²)
/// let sum = to.phases(&switch.apply(&inputs, &[&[1, 1], &[0, 4, 1]])?)?;
/// assert!(sum[..4].iter().map(round).eq([2, 14, 3, 0]));
///
/// let table = to.phases(&switch.pack(&inputs)?)?;
/// assert!(table[1022..1026].iter().map(round).eq([2, 2, 3, 3]));
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct PublicSwitch {
    pub(super) from: Tag,
    pub(super) to: Tag,
    key: FunctionalKey,
}

impl PublicSwitch {
    /// Encrypts under `to` a row for each bit of `from` and each level. The two may be the same key.
    pub fn new(from: &Key, to: &Key, decomposition: Decomposition, storage: Storage) -> Result<Self> {
        Ok(Self { from: from.tag, to: to.tag, key: FunctionalKey::new(from, to, None, decomposition, storage)? })
    }

    /// For each input, a ciphertext whose constant coefficient has its phase, and whose others are zero.
    pub fn convert(&self, inputs: &[Lwe]) -> Result<Vec<Glwe>> {
        Ok(self.key.switch(&self.from.open(inputs)?).into_iter().map(|words| Glwe { tag: self.to, words }).collect())
    }

    /// The sum of each input's phase times its polynomial, whose missing coefficients are zero. The function is
    /// applied before the decomposition, so it multiplies the inputs' noise and not the key's.
    pub fn apply(&self, inputs: &[Lwe], polynomials: &[&[i32]]) -> Result<Glwe> {
        check_count(inputs.len(), polynomials.len())?;
        check_lengths(polynomials, self.key.ring.degree)?;
        let inputs = self.from.open(inputs)?;
        let words = self.key.switch_polynomials(|word, sum| {
            for (input, polynomial) in inputs.iter().zip(polynomials) {
                let word = input.0[word];
                sum.iter_mut().zip(*polynomial).for_each(|(sum, factor)| *sum = sum.plus(word.times(*factor)));
            }
        });
        Ok(Glwe { tag: self.to, words })
    }

    /// The packing key switch: of B inputs, number z fills the coefficients from zN/B up to (z + 1)N/B, as in a
    /// bootstrap's table. B is a power of two, at most N.
    pub fn pack(&self, inputs: &[Lwe]) -> Result<Glwe> {
        let count = inputs.len();
        let degree = self.key.ring.degree;
        if !count.is_power_of_two() || count > degree {
            return Err(error!(InvalidValue, "there are {count} inputs to pack; give a power of two, 1 to {degree}"));
        }
        let inputs = self.from.open(inputs)?;
        let width = degree / count;
        if count > MAX_PACKED_SINGLY {
            let words = self.key.switch_polynomials(|word, sum| {
                sum.chunks_mut(width).zip(&inputs).for_each(|(run, input)| run.fill(input.0[word]));
            });
            return Ok(Glwe { tag: self.to, words });
        }
        let mut words = lattice::Glwe::zero(&self.key.ring);
        for (at, constant) in self.key.switch(&inputs).iter().enumerate() {
            words.add_scaled(&constant.rotated(at * width), 1);
        }
        Ok(Glwe { tag: self.to, words: words.spread(width.ilog2()) })
    }

    /// The predicted variance that [`convert`](Self::convert) adds to the constant coefficient, the noisiest.
    pub fn variance(&self) -> f64 {
        self.key.variance(1.0)
    }

    /// The sum of the variances that [`convert`](Self::convert) adds to all coefficients.
    pub(super) fn total_variance(&self) -> f64 {
        self.key.variance(1.0) + (self.key.ring.degree - 1) as f64 * self.key.variance(0.0)
    }

    /// The variance of a switch that goes through the FFT, where the polynomials have runs of `width` equal
    /// coefficients. Such runs put the FFT's error at the low frequencies, where a binary key's spectrum is largest.
    /// The share of that effect was found by measurement.
    fn transformed_variance(&self, width: usize) -> f64 {
        let FunctionalKey { ring, gadget, .. } = &self.key;
        let gain = noise::phase_gain(ring) * (width.min(ring.degree / 2) + 2) as f64 / 3.0;
        self.total_variance() + gain * noise::transform(ring.degree, self.key.row_count(), *gadget)
    }

    /// An upper bound on the variance that [`apply`](Self::apply) adds to each coefficient. Polynomials whose
    /// coefficients are all alike come nearest to it.
    pub fn apply_variance(&self) -> f64 {
        self.transformed_variance(self.key.ring.degree)
    }

    /// The predicted variance that [`pack`](Self::pack) adds to each coefficient, given `count` inputs.
    pub fn pack_variance(&self, count: usize) -> f64 {
        let width = self.key.ring.degree / count.max(1);
        if count > MAX_PACKED_SINGLY { self.transformed_variance(width) } else { self.total_variance() }
    }

    /// The size of the key with a seed for its masks.
    pub fn key_bytes(&self) -> usize {
        self.key.rows.bytes
    }
}

/// The private functional key switch (MOSFHET, algorithm 2): the linear function is encrypted in the key.
///
/// ```
/// use fheather_core::toolbox::{Decomposition, Key, PrivateSwitch, Shape, Storage};
///
/// let from = Key::generate(Shape::lwe(632, -15.0)?)?;
/// let to = Key::generate(Shape::glwe(2048, 1, -44.0)?)?;
/// let secrets: [&[i32]; 2] = [&[1, 1], &[0, 4, 1]];
/// let switch = PrivateSwitch::new(&from, &to, &secrets, Decomposition::new(18, 1)?, Storage::Expanded)?;
///
/// // 2 · (1 + X) + 3 · (4X + X²)
/// let sum = to.phases(&switch.switch(&[from.encrypt(2 << 60), from.encrypt(3 << 60)])?)?;
/// assert!(sum[..4].iter().map(|phase| phase.wrapping_add(1 << 59) >> 60).eq([2, 14, 3, 0]));
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct PrivateSwitch {
    from: Tag,
    to: Tag,
    keys: Vec<FunctionalKey>,
    variance: f64,
}

impl PrivateSwitch {
    /// Makes a key for the function Σ phase_i · polynomial_i. A polynomial's missing coefficients are zero.
    pub fn new(
        from: &Key,
        to: &Key,
        polynomials: &[&[i32]],
        decomposition: Decomposition,
        storage: Storage,
    ) -> Result<Self> {
        to.shape.fft()?;
        check_lengths(polynomials, to.shape.0.degree)?;
        if polynomials.is_empty() {
            return Err(error!(InvalidValue, "there are no polynomials; give one for each input"));
        }
        let largest = polynomials.iter().copied().flatten().map(|term| term.unsigned_abs()).max().unwrap_or(0);
        if largest > i32::MAX as u32 {
            return Err(error!(InvalidValue, "a coefficient is -2^31, which cannot be negated; use a smaller one"));
        }
        let rows = (from.bits.bits().len() + 1) * decomposition.levels();
        storage.check(&to.shape, rows.saturating_mul(polynomials.len()))?;
        let keys = polynomials.iter().map(|secret| FunctionalKey::new(from, to, Some(secret), decomposition, storage));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let variance = keys.iter().map(|key| key.variance(largest.into())).sum();
        Ok(Self { from: from.tag, to: to.tag, keys, variance })
    }

    /// Applies the function to one input for each polynomial.
    pub fn switch(&self, inputs: &[Lwe]) -> Result<Glwe> {
        check_count(inputs.len(), self.keys.len())?;
        let mut words = lattice::Glwe::zero(&self.keys[0].ring);
        for (key, input) in self.keys.iter().zip(self.from.open(inputs)?) {
            words.add_scaled(&key.switch(&[input])[0], 1);
        }
        Ok(Glwe { tag: self.to, words })
    }

    /// An upper bound on the variance that is added to any coefficient. It follows from the size of the polynomials'
    /// largest coefficient, which is therefore not hidden.
    pub fn variance(&self) -> f64 {
        self.variance
    }

    /// The size of the key with a seed for its masks.
    pub fn key_bytes(&self) -> usize {
        self.keys.iter().map(|key| key.rows.bytes).sum()
    }
}

fn check_count(inputs: usize, polynomials: usize) -> Result<()> {
    if inputs != polynomials {
        return Err(error!(
            InvalidValue,
            "there are {inputs} inputs and {polynomials} polynomials; give as many of each"
        ));
    }
    Ok(())
}

fn check_lengths(polynomials: &[&[i32]], degree: usize) -> Result<()> {
    match polynomials.iter().find(|polynomial| polynomial.len() > degree) {
        Some(long) => Err(error!(InvalidValue, "a polynomial has {} coefficients; give at most {degree}", long.len())),
        None => Ok(()),
    }
}
