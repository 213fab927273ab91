//! The ciphertexts under a bootstrap, over Z_Q[X]/(X^N + 1) for a prime Q: RLWE, RLWE′, RGSW, and the trace
//! conversion from LWE. The sizes are the caller's, and nothing here estimates their security.
//!
//! ```
//! use fheather_fhew::ring::RingKey;
//!
//! let key = RingKey::generate(2048, 50, 10)?;
//! let lwe = key.encrypt(&[5 << 40, 6 << 40])?.extract(1)?;
//! let phase = key.phase(&key.trace_key()?.convert(&lwe)?)?;
//! assert_eq!((phase[0] + (1 << 39)) >> 40, 6);
//! # Ok::<(), fheather_base::Error>(())
//! ```

use std::sync::Arc;

use fheather_base::sampling::Masks;
use fheather_base::{Code, Error, Result};
use zeroize::Zeroizing;

use crate::arithmetic::{Arithmetic, Gadget, Randomness};
use crate::{Distribution, sampling};

/// The ring's arithmetic. Each key has its own instance, so it also identifies the key that a ciphertext is under.
type Ring = Arc<Arithmetic<u64>>;

/// A ternary secret, wiped on drop. Polynomials are their coefficients below Q, lowest first; those left out are 0.
pub struct RingKey {
    ring: Ring,
    coefficients: Zeroizing<Vec<i32>>,
    factors: Zeroizing<Vec<u64>>,
}

/// An encrypted polynomial.
#[derive(Clone)]
pub struct Rlwe(Ring, Vec<u64>);

/// An encrypted residue, under the key's coefficients.
#[derive(Clone)]
pub struct Lwe(Ring, Vec<u64>);

/// An RLWE′ ciphertext: the RLWE encryptions of B^j·m, for each power B^j of the gadget's base.
pub struct GadgetRlwe(Ring, Vec<u64>);

/// An RGSW ciphertext: the RLWE′ encryptions of −key·m and of m, for a small polynomial m.
pub struct Rgsw(Ring, Vec<u64>);

/// The key of the homomorphic trace. For each j from 1 to log N, it holds an RLWE′ encryption of −key(X^(2^j + 1)).
pub struct TraceKey(Ring, Vec<GadgetRlwe>);

fn invalid(message: String) -> Error {
    Error::new(Code::InvalidValue, message)
}

fn same_key(ours: &Ring, theirs: &Ring) -> Result<()> {
    let refusal = || Error::new(Code::WrongKey, "the ciphertext belongs to another ring key; use one key throughout");
    Arc::ptr_eq(ours, theirs).then_some(()).ok_or_else(refusal)
}

fn padded(ring: &Ring, polynomial: &[u64]) -> Result<Zeroizing<Vec<u64>>> {
    let degree = ring.degree;
    let prime = ring.prime();
    if polynomial.len() > degree || polynomial.iter().any(|&value| value >= prime) {
        return Err(invalid(format!("the polynomial is too large; give up to {degree} coefficients below {prime}")));
    }
    let mut padded = Zeroizing::new(vec![0; degree]);
    padded[..polynomial.len()].copy_from_slice(polynomial);
    Ok(padded)
}

fn fresh() -> Result<Randomness> {
    let seed = sampling::fresh_seed()?;
    let masks = Masks::new("fheather 1 fhew ring", &seed.publish("fheather 1 fhew mask seed"));
    Ok(Randomness { masks, noise: seed.derive("fheather 1 fhew ring noise") })
}

/// The gadget product: it decomposes one or two polynomials, and sums their digits' products with `rows`.
fn product(ring: &Ring, polynomials: &[u64], rows: &[u64]) -> Rlwe {
    let mut scratch = ring.scratch();
    let mut out = vec![0; 2 * ring.degree];
    ring.decompose(polynomials, &mut scratch);
    ring.multiply(rows, &mut scratch, &mut out);
    ring.backward(&mut out);
    Rlwe(ring.clone(), out)
}

/// `polynomial(X^power)`, for an odd power.
fn substitute(ring: &Ring, polynomial: &[u64], power: usize) -> Zeroizing<Vec<u64>> {
    let mut out = Zeroizing::new(vec![0; ring.degree]);
    for (at, &value) in polynomial.iter().enumerate() {
        out[at * power % ring.degree] =
            if (at * power) & ring.degree == 0 { value } else { ring.modulus.negate(value) };
    }
    out
}

/// The powers k of the automorphisms X → X^k. Replacing c by c + c(X^k), for each k in turn, gives the trace of c.
fn trace_powers(ring: &Ring) -> impl Iterator<Item = usize> + use<> {
    (1..=ring.degree.ilog2()).rev().map(|level| (1 << level) + 1)
}

impl RingKey {
    /// Draws a key. N is `degree`, a power of two from 32 to 16384; Q is the largest prime of `modulus_bits`, from 20
    /// to 56, that is 1 modulo 2N; and products use digits of `base_bits`.
    pub fn generate(degree: usize, modulus_bits: u32, base_bits: u32) -> Result<Self> {
        let sized = degree.is_power_of_two() && (32..=16384).contains(&degree) && (20..=56).contains(&modulus_bits);
        let gadget = || Gadget { modulus_bits, base_bits, digits: modulus_bits.div_ceil(base_bits) as usize };
        let ring = (sized && (2..modulus_bits).contains(&base_bits)).then(|| Arithmetic::new(degree, gadget()));
        let ring = ring.flatten().ok_or_else(|| {
            invalid(format!(
                "there is no ring of degree {degree} with a {modulus_bits}-bit prime and {base_bits}-bit digits; use a \
                 power of two from 32 to 16384, 20 to 56 bits, and narrower digits of at least 2 bits"
            ))
        })?;
        let coefficients = sampling::secret(&sampling::fresh_seed()?, Distribution::Ternary, degree);
        Ok(Self { factors: ring.key(&coefficients), coefficients, ring: Arc::new(ring) })
    }

    /// The prime modulus Q.
    pub fn modulus(&self) -> u64 {
        self.ring.prime()
    }

    /// Encrypts `message` with no scaling. The caller must scale it, so that the noise does not reach its bits.
    pub fn encrypt(&self, message: &[u64]) -> Result<Rlwe> {
        // The first row of an RLWE′ ciphertext has weight 1.
        let mut row = self.rows(message, 1, Arithmetic::encrypt_rows)?;
        self.ring.recover(&mut row);
        Ok(Rlwe(self.ring.clone(), row))
    }

    /// Encrypts `message` for products with public polynomials.
    pub fn encrypt_gadget(&self, message: &[u64]) -> Result<GadgetRlwe> {
        Ok(GadgetRlwe(self.ring.clone(), self.rows(message, self.ring.gadget.digits, Arithmetic::encrypt_rows)?))
    }

    /// Encrypts `message` for products with ciphertexts, whose noise it multiplies too.
    pub fn encrypt_rgsw(&self, message: &[u64]) -> Result<Rgsw> {
        Ok(Rgsw(self.ring.clone(), self.rows(message, 2 * self.ring.gadget.digits, Arithmetic::encrypt_rgsw)?))
    }

    fn rows(
        &self,
        message: &[u64],
        count: usize,
        encrypt: impl Fn(&Arithmetic<u64>, &[u64], &[u64], &Randomness, u64, &mut [u64]),
    ) -> Result<Vec<u64>> {
        let mut message = padded(&self.ring, message)?;
        let mut rows = vec![0; 2 * count * self.ring.degree];
        self.ring.forward(&mut message);
        encrypt(&self.ring, &self.factors, &message, &fresh()?, 0, &mut rows);
        Ok(rows)
    }

    /// Makes the public key that converts LWE to RLWE.
    pub fn trace_key(&self) -> Result<TraceKey> {
        let negated = self.coefficients.iter().map(|&value| self.ring.modulus.signed(-value));
        let negated = Zeroizing::new(negated.collect::<Vec<u64>>());
        let keys = trace_powers(&self.ring).map(|power| self.encrypt_gadget(&substitute(&self.ring, &negated, power)));
        Ok(TraceKey(self.ring.clone(), keys.collect::<Result<_>>()?))
    }

    /// The message plus its noise. The noise reveals the key: keep it secret.
    pub fn phase(&self, ciphertext: &Rlwe) -> Result<Vec<u64>> {
        same_key(&self.ring, &ciphertext.0)?;
        let ring = &self.ring;
        let (mask, body) = ciphertext.1.split_at(self.ring.degree);
        let mut mask = mask.to_vec();
        let mut phase = vec![0; ring.degree];
        ring.forward(&mut mask);
        ring.scale(&mut mask, ring.modulus.negate(ring.inverse_degree()));
        ring.add_product(&mut phase, &mask, &self.factors);
        ring.backward(&mut phase);
        ring.add(&mut phase, body);
        Ok(phase)
    }
}

impl Rlwe {
    /// Extracts coefficient number `at` as an LWE ciphertext. This adds no noise.
    pub fn extract(&self, at: usize) -> Result<Lwe> {
        if at >= self.0.degree {
            return Err(invalid(format!("there is no coefficient {at}; ask for one below {}", self.0.degree)));
        }
        Ok(Lwe(self.0.clone(), self.0.extract(&self.1, at)))
    }
}

impl GadgetRlwe {
    /// The paper's ⊙: the product with any public polynomial. Its noise has variance d·N·B²·σ²/12.
    pub fn multiply(&self, polynomial: &[u64]) -> Result<Rlwe> {
        Ok(product(&self.0, &padded(&self.0, polynomial)?, &self.1))
    }
}

impl Rgsw {
    /// The paper's ⋄: the product with a ciphertext. It adds noise of variance d·N·B²·σ²/6.
    pub fn multiply(&self, ciphertext: &Rlwe) -> Result<Rlwe> {
        same_key(&self.0, &ciphertext.0)?;
        Ok(product(&self.0, &ciphertext.1, &self.1))
    }
}

impl TraceKey {
    /// Converts `lwe` to an RLWE encryption of the constant polynomial with the same phase. The trace multiplies by N,
    /// so the input is first divided by N modulo Q, and its noise does not grow. The conversion adds to the constant at
    /// most (N² − 1)/3 times the variance of one ⊙.
    pub fn convert(&self, lwe: &Lwe) -> Result<Rlwe> {
        same_key(&self.0, &lwe.0)?;
        let ring = &self.0;
        let degree = self.0.degree;
        let mut sum = substitute(ring, &lwe.1[..degree], 2 * degree - 1).to_vec();
        sum.push(lwe.1[degree]);
        sum.resize(2 * degree, 0);
        ring.scale(&mut sum, ring.inverse_degree());
        for (power, key) in trace_powers(ring).zip(&self.1) {
            let mut image = key.multiply(&substitute(ring, &sum[..degree], power))?.1;
            ring.add(&mut image[degree..], &substitute(ring, &sum[degree..], power));
            ring.add(&mut sum, &image);
        }
        Ok(Rlwe(ring.clone(), sum))
    }
}
