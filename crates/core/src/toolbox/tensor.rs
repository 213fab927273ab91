//! The tensor product with relinearisation, and the multiplication of LWE ciphertexts (MOSFHET, section 3.4).

use std::sync::Arc;

use super::ciphertext::Tag;
use super::{Decomposition, Glwe, Key, Lwe, PreciseFft, PublicSwitch};
use crate::error::{Result, error};
use crate::lattice::{self, Decoder, GadgetMatrix};
use crate::math::fft::{Fft, Matrix, Workspace};
use crate::math::gadget::Gadget;
use crate::math::polynomial::add_scaled;
use crate::params::{Ring, noise};

const MAX_BITS: u32 = 32;

/// How the polynomials of two ciphertexts are multiplied (MOSFHET, section 3.4).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// By the usual transform, in double precision.
    Fast,
    /// By [`PreciseFft`], for inputs with so little noise that the usual transform's error would be the larger.
    Precise,
}

/// Multiplies two ciphertexts, as BFV does (MOSFHET, algorithms 10 and 11). It holds the relinearisation key.
///
/// ```
/// use fheather_core::toolbox::{Decomposition, Key, Multiplier, Product, PublicSwitch, Shape, Storage};
///
/// let key = Key::generate(Shape::glwe(2048, 1, -44.0)?)?;
/// let multiplier = Multiplier::new(&key, Decomposition::new(9, 4)?, Product::Fast)?;
/// let round = |phase: &u64| phase.wrapping_add(1 << 59) >> 60;
///
/// // (3 + X)(2 + 5X) modulo 16
/// let [a, b] = [[3 << 60, 1 << 60], [2 << 60, 5 << 60]].map(|phases| key.encrypt_polynomial(&phases));
/// assert!(key.phases(&multiplier.tensor(&a?, &b?, 4)?)?[..4].iter().map(round).eq([6, 1, 5, 0]));
///
/// let switch = PublicSwitch::new(&key, &key, Decomposition::new(12, 2)?, Storage::Expanded)?;
/// let product = multiplier.multiply(&switch, &key.encrypt(3 << 60), &key.encrypt(7 << 60), 4)?;
/// assert_eq!(round(&key.phase(&product)?), 3 * 7 % 16);
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct Multiplier {
    tag: Tag,
    ring: Ring,
    fft: Arc<Fft>,
    precise: Option<PreciseFft>,
    /// A gadget encryption of S_i · S_j for each j ≤ i.
    relinearisation: GadgetMatrix,
    relinearisation_variance: f64,
    bytes: usize,
}

/// How many pairs j ≤ i have i below `rank`.
fn pairs(rank: usize) -> usize {
    rank * (rank + 1) / 2
}

/// The squared norm of S_i · S_j, whose coefficients run from −N/4 to N/4.
fn quadratic_gain(ring: &Ring) -> f64 {
    let degree = ring.degree as f64;
    degree * (degree * degree / 48.0 + degree)
}

impl Multiplier {
    /// Makes the relinearisation key, for a key of any rank. It uses the split FFT if the decomposition has a split.
    pub fn new(key: &Key, relinearisation: Decomposition, product: Product) -> Result<Self> {
        let mut secret = key.polynomials(&key.shape)?;
        let ring = key.shape.0;
        let gadget = relinearisation.gadget;
        let Ring { degree, rank, .. } = ring;
        let fft = key.shape.fft()?;
        let relinearisation_variance = relinearisation.check_switch(pairs(rank), &key.shape, 1)?
            + pairs(rank) as f64 * quadratic_gain(&ring) * noise::rounding(gadget.precision());
        let bytes = key.seeded(|encryptor, out| {
            for (i, bits) in key.bits.bits().chunks(degree).enumerate() {
                for j in 0..=i {
                    let message = secret.times_polynomial(j, bits);
                    encryptor.gadget_rows(&mut secret, gadget, &message, out);
                }
            }
        });
        let matrix = Decoder::new(&bytes).gadget_matrix(&fft, &ring, pairs(rank), gadget, relinearisation.split());
        let precise = (product == Product::Precise).then(|| PreciseFft::new(degree)).transpose()?;
        Ok(Self {
            tag: key.tag,
            ring,
            fft,
            precise,
            relinearisation: matrix,
            relinearisation_variance,
            bytes: bytes.len(),
        })
    }

    /// The product modulo X^N + 1 and 2^`bits` of two polynomials whose phases are multiples of 2^−`bits`
    /// (MOSFHET, algorithm 10).
    pub fn tensor(&self, a: &Glwe, b: &Glwe, bits: u32) -> Result<Glwe> {
        self.tag.check(a.tag).and(self.tag.check(b.tag)).and(check_bits(bits))?;
        let rank = self.ring.rank;
        let workspace = &mut Workspace::default();
        // (B − ΣA_i·S_i)(B' − ΣA'_j·S_j) has a constant term and linear ones, as a phase has, and quadratic ones.
        let mut words = lattice::Glwe::zero(&self.ring);
        let mut quadratic = lattice::Glwe::zero(&Ring { rank: pairs(rank), ..self.ring });
        self.products(&a.words, &b.words, bits, workspace, |i, j, product| {
            let (low, high) = (i.min(j), i.max(j));
            let (sum, at) = if high == rank { (&mut words, low) } else { (&mut quadratic, pairs(high) + low) };
            add_scaled(sum.polynomials_mut().nth(at).expect("a polynomial for each term"), product, 1);
        });
        self.relinearisation.add_switched(&quadratic, &mut words, workspace);
        Ok(Glwe { tag: self.tag, words })
    }

    /// Calls `visit` with 2^`bits` times the product of each polynomial of `a` with each of `b`, taken over the reals.
    fn products(
        &self,
        a: &lattice::Glwe<u64>,
        b: &lattice::Glwe<u64>,
        bits: u32,
        workspace: &mut Workspace,
        mut visit: impl FnMut(usize, usize, &[u64]),
    ) {
        let mut product = vec![0u64; self.ring.degree];
        let count = self.ring.rank + 1;
        if let Some(fft) = &self.precise {
            let forward = |poly: &[u64]| fft.forward(poly.iter().map(|word| *word as i64));
            let [a, b] = [a, b].map(|glwe| glwe.polynomials().map(forward).collect::<Vec<_>>());
            for (i, j) in (0..count).flat_map(|i| (0..count).map(move |j| (i, j))) {
                let rounded = |wide: i128| (wide.wrapping_add(1 << (63 - bits)) >> (64 - bits)) as u64;
                product.iter_mut().zip(fft.product(&a[i], &b[j])).for_each(|(word, wide)| *word = rounded(wide));
                visit(i, j, &product);
            }
            return;
        }
        let mut matrix = Matrix::zeroed(&self.fft, 1, count);
        b.polynomials().enumerate().for_each(|(j, poly)| matrix.set(0, j, poly, workspace));
        for (i, poly) in a.polynomials().enumerate() {
            workspace.load_fractions(&matrix, poly, 2f64.powi(bits as i32));
            workspace.multiply(&matrix);
            for j in 0..count {
                product.fill(0);
                workspace.add_to(&matrix, j, &mut product);
                visit(i, j, &product);
            }
        }
    }

    /// The product modulo 2^`bits` of two phases that are multiples of 2^−`bits` (MOSFHET, algorithm 11). `switch`
    /// leads from the inputs' key to this one, which the product is under.
    pub fn multiply(&self, switch: &PublicSwitch, a: &Lwe, b: &Lwe, bits: u32) -> Result<Lwe> {
        if switch.to != self.tag {
            return Err(error!(WrongKey, "the switch leads to another key; make it to the multiplier's"));
        }
        check_bits(bits)?;
        let constants = switch.convert(&[a.clone(), b.clone()])?;
        Ok(Lwe { tag: self.tag, words: self.tensor(&constants[0], &constants[1], bits)?.words.extract(0) })
    }

    /// The predicted variance of each coefficient of a [`tensor`](Self::tensor) product, given that of each
    /// coefficient of the two factors. All their errors are taken as independent, which those of a square are not.
    pub fn tensor_variance(&self, bits: u32, variances: [f64; 2]) -> f64 {
        self.variance(bits, self.ring.degree as f64 * (variances[0] + variances[1]))
    }

    /// The predicted variance of the output of [`multiply`](Self::multiply), given those of two independent inputs.
    /// The error is a sum of a few products of normal values, so its tails are heavier than a normal's.
    pub fn lwe_variance(&self, switch: &PublicSwitch, bits: u32, variances: [f64; 2]) -> f64 {
        self.variance(bits, variances[0] + variances[1] + 2.0 * switch.total_variance())
    }

    /// `total` is the sum of the variances of all coefficients of both factors.
    fn variance(&self, bits: u32, total: f64) -> f64 {
        let ring = &self.ring;
        let scale = Gadget { base_log: bits.min(MAX_BITS), levels: 1 };
        // Each error is multiplied by 2^bits times the other factor's phase over the reals, which includes the integer
        // part that reduction modulo 1 would drop.
        let inputs = 4f64.powi(scale.base_log as i32) * noise::phase_gain(ring) / 12.0 * total;
        let transform = if self.precise.is_some() { 0.0 } else { noise::transform(ring.degree, 1, scale) };
        let gain = 1.0 + ring.dimension() as f64 + (ring.rank * ring.rank) as f64 * quadratic_gain(ring);
        inputs + gain * (transform + noise::rounding(64)) + self.relinearisation_variance
    }

    /// The size of the relinearisation key with a seed for its masks.
    pub fn key_bytes(&self) -> usize {
        self.bytes
    }
}

fn check_bits(bits: u32) -> Result<()> {
    if !(1..=MAX_BITS).contains(&bits) {
        return Err(error!(InvalidValue, "the messages have {bits} bits; give them 1 to {MAX_BITS}"));
    }
    Ok(())
}
