//! AES under an encrypted key, as the paper evaluates it (section 4.3 and appendix E).

use super::{CircuitBootstrapper, Key, Lwe, vertical_packing};
use crate::cipher::aes::rounds::{self, BLOCK_BYTES, Bytes};
use crate::error::{Result, error};
use crate::lattice;

/// Eight encrypted bits, lowest first.
type Byte = [Lwe; 8];

/// The encrypted bits of AES's round keys.
///
/// ```no_run
/// use fheather_core::toolbox::{AesKey, CircuitBootstrapper, Key, Route, below_128_bits::AES_II};
///
/// let key = Key::generate(AES_II.shape)?;
/// let bootstrapper = CircuitBootstrapper::new(&key, &AES_II, Route::Patched)?;
///
/// // 1280 circuit bootstraps. The block starts with 0x66, whose lowest bit is zero.
/// let bits = AesKey::new(&key, &[0; 16])?.encrypt_block(&bootstrapper, [0; 16])?;
/// assert_eq!(key.phase(&bits[0])?.wrapping_add(1 << 62) >> 63, 0);
/// # Ok::<(), fheather_core::Error>(())
/// ```
pub struct AesKey(pub(super) Vec<Byte>);

impl AesKey {
    /// Expands a key of 16, 24 or 32 bytes, and encrypts each bit.
    pub fn new(key: &Key, raw: &[u8]) -> Result<Self> {
        if ![16, 24, 32].contains(&raw.len()) {
            return Err(error!(InvalidValue, "the AES key has {} bytes; give 16, 24 or 32", raw.len()));
        }
        Ok(Self(rounds::expand_key(raw).iter().map(|byte| phases(*byte).map(|phase| key.encrypt(phase))).collect()))
    }

    /// The 128 encrypted bits of AES of a public block: byte by byte, and lowest bit first.
    pub fn encrypt_block(&self, bootstrapper: &CircuitBootstrapper, block: [u8; BLOCK_BYTES]) -> Result<Vec<Lwe>> {
        let Lwe { tag, words } = &self.0[0][0];
        bootstrapper.key_switch().from.check(*tag)?;
        let public = |phase| Lwe { tag: *tag, words: lattice::Lwe::trivial(words.mask().len(), phase) };
        let tables = std::array::from_fn(|bit| std::array::from_fn(|byte| phases(rounds::sbox(byte as u8))[bit]));
        let block = block.map(|byte| phases(byte).map(public));
        Ok(rounds::encrypt_block(&mut Encrypted { bootstrapper, tables }, &block, &self.0).concat())
    }
}

fn phases(byte: u8) -> [u64; 8] {
    std::array::from_fn(|bit| u64::from(byte >> bit) << 63)
}

/// Bytes that are all under the bootstrapper's key.
struct Encrypted<'a> {
    bootstrapper: &'a CircuitBootstrapper,
    /// One table for each output bit of the S-box.
    tables: [[u64; 256]; 8],
}

impl Bytes for Encrypted<'_> {
    type Byte = Byte;

    fn xor(&mut self, a: &Byte, b: &Byte) -> Byte {
        let mut sum = a.clone();
        sum.iter_mut().zip(b).for_each(|(sum, term)| sum.words.add_scaled(&term.words, 1));
        sum
    }

    fn double(&mut self, a: &Byte) -> Byte {
        // x^8 = x^4 + x^3 + x + 1
        let mut doubled = a.clone();
        doubled.rotate_right(1);
        for bit in [1, 3, 4] {
            doubled[bit].words.add_scaled(&a[7].words, 1);
        }
        doubled
    }

    fn substitute(&mut self, a: &Byte) -> Byte {
        let tables = self.tables.each_ref().map(|table| &table[..]);
        let bits = self.bootstrapper.bootstrap(a).and_then(|selectors| vertical_packing(&selectors, &tables));
        let bits = bits.expect("the key was checked");
        std::array::from_fn(|bit| bits[bit].clone())
    }
}
