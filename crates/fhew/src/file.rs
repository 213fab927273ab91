//! Keys and ciphertexts as bytes, as `docs/formats.md` specifies them.

use fheather_base::container::Container;
use fheather_base::sampling::{Masks, Seed};
use fheather_base::{Code, Error, Kind, Result};
use zeroize::Zeroizing;

use crate::ciphertext::Owner;
use crate::damage::{corrupt, ensure, residue};
use crate::gate::{ROTATION_MASKS, SWITCH_MASKS, check_fit};
use crate::key_switch::SwitchKey;
use crate::{Accumulator, Ciphertext, Distribution, GateKey, SecretKey, Set, accumulator};

/// The number of RLWE bodies in each container of a gate key.
const PART_ROWS: usize = 4096;
/// An upper bound on the bytes of a container's frame plus the start of a gate key's payload.
const FRAME_BYTES: usize = 128;
const DISTRIBUTIONS: [Distribution; 3] = [Distribution::Binary, Distribution::Ternary, Distribution::Gaussian];
const ACCUMULATORS: [Accumulator; 3] = [Accumulator::Ap, Accumulator::Ginx, Accumulator::ImprovedGinx];

fn write(kind: Kind, owner: Owner, content: &[u8]) -> Result<Vec<u8>> {
    let payload = Zeroizing::new([&[owner.set.secret as u8], content].concat());
    Container { kind, variant: owner.set.number, key_id: owner.id, payload: &payload }.to_bytes()
}

/// The owner and content of the first container, and the bytes after it.
fn read(kind: Kind, bytes: &[u8]) -> Result<(Owner, &[u8], &[u8])> {
    let (Container { variant, key_id, payload, .. }, rest) = Container::read(bytes, kind)?;
    let set = Set::ALL.iter().copied().find(|set| set.number == variant).ok_or_else(|| {
        Error::new(Code::UnsupportedVersion, format!("FHEW parameter set {variant} is unknown; use a later release"))
    })?;
    let (&secret, content) = payload.split_first().ok_or_else(|| corrupt("is empty"))?;
    let &secret = DISTRIBUTIONS.get(usize::from(secret)).ok_or_else(|| corrupt("names an unknown distribution"))?;
    Ok((Owner { set: set.with_secret(secret), id: key_id }, content, rest))
}

impl SecretKey {
    /// The key as a file. The bytes are secret, and wiped on drop.
    pub fn to_bytes(&self) -> Result<Zeroizing<Vec<u8>>> {
        write(Kind::FhewSecretKey, self.owner, self.seed.as_bytes()).map(Zeroizing::new)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (owner, content, rest) = read(Kind::FhewSecretKey, bytes)?;
        let seed =
            content.try_into().ok().filter(|_| rest.is_empty()).ok_or_else(|| corrupt("has the wrong length"))?;
        let key = Self::from_seed(owner.set, Seed::from_bytes(seed));
        ensure(key.owner == owner, "holds another key than it names").map(|()| key)
    }
}

impl Ciphertext {
    /// The ciphertext as a file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let content: Vec<u8> = self.words.iter().flat_map(|&word| (word as u16).to_le_bytes()).collect();
        write(Kind::FhewCiphertext, self.owner, &content)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (owner, content, rest) = read(Kind::FhewCiphertext, bytes)?;
        ensure(rest.is_empty() && content.len() == 2 * (owner.set.dimension + 1), "has the wrong length")?;
        Ok(Self { owner, words: words(content, 2, owner.set.modulus)? })
    }
}

fn words(bytes: &[u8], width: usize, modulus: u32) -> Result<Vec<u32>> {
    bytes.chunks_exact(width).map(|bytes| Ok(residue(bytes, modulus.into())? as u32)).collect()
}

/// The prefix of the content of part `number` of a gate key.
fn heading(accumulator: Accumulator, mask_seed: &[u8; 32], number: usize) -> Vec<u8> {
    [&[accumulator as u8][..], mask_seed, &(number as u32).to_le_bytes()].concat()
}

/// The bytes of bodies in each part: the key switch's, then the rotation's.
fn part_lengths(set: Set, accumulator: Accumulator) -> impl Iterator<Item = usize> {
    let rows = set.rows(accumulator);
    let length = move |first: usize| (rows - first).min(PART_ROWS) * set.degree * set.word_bytes();
    std::iter::once(4 * set.switch_rows()).chain((0..rows).step_by(PART_ROWS).map(length))
}

impl GateKey {
    /// The key as a file. A seed stands for its masks, so it is under half of the key's size in memory.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let set = self.set();
        let accumulator = self.accumulator;
        let size: usize = part_lengths(set, accumulator).map(|length| length + FRAME_BYTES).sum();
        fheather_base::machine::check_memory("the gate key's file", size as u64)?;
        let mut bytes = Vec::with_capacity(size);
        let mut rows = 0..set.rows(accumulator);
        for (number, length) in part_lengths(set, accumulator).enumerate() {
            let mut content = heading(accumulator, &self.mask_seed, number);
            content.reserve(length);
            match number {
                0 => content.extend(self.switch.bodies().flat_map(u32::to_le_bytes)),
                _ => rows.by_ref().take(PART_ROWS).for_each(|row| self.rotation.write_row(row, &mut content)),
            }
            bytes.extend(write(Kind::FhewGateKey, self.owner, &content)?);
        }
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote. It refuses a key that does not fit in the available memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (owner, content, _) = read(Kind::FhewGateKey, bytes)?;
        let &[accumulator, mask_seed @ ..] = content.first_chunk::<33>().ok_or_else(|| corrupt("is cut short"))?;
        let &accumulator =
            ACCUMULATORS.get(usize::from(accumulator)).ok_or_else(|| corrupt("names an unknown accumulator"))?;
        let set = owner.set;
        let mut rest = bytes;
        let mut parts = Vec::new();
        for (number, length) in part_lengths(set, accumulator).enumerate() {
            ensure(!rest.is_empty(), "is cut short")?;
            let (found, content, after) = read(Kind::FhewGateKey, rest)?;
            let bodies = content.strip_prefix(&*heading(accumulator, &mask_seed, number)).filter(|_| found == owner);
            let bodies = bodies.ok_or_else(|| corrupt("has a part that is out of order or from another key"))?;
            ensure(bodies.len() == length, "has the wrong length")?;
            parts.push(bodies);
            rest = after;
        }
        ensure(rest.is_empty(), "has the wrong length")?;
        check_fit(set, accumulator)?;
        let bodies = words(parts[0], 4, 1 << set.switch_bits)?;
        let mut rotation = accumulator::blank(set, accumulator);
        let masks = Masks::new(ROTATION_MASKS, &mask_seed);
        let rows = parts[1..].iter().flat_map(|part| part.chunks_exact(set.degree * set.word_bytes()));
        rows.enumerate().try_for_each(|(number, body)| rotation.read_row(number, &masks, body))?;
        let switch = SwitchKey::from_bodies(set, &Masks::new(SWITCH_MASKS, &mask_seed), &bodies);
        Ok(Self { owner, accumulator, mask_seed, rotation, switch })
    }
}
