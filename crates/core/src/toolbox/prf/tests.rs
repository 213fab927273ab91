//! The clear functions against the paper's formulas, and the encrypted ones against both.

use super::PrfKind::*;
use super::*;
use crate::Code;
use crate::testing::{Random, assert_variance, secret};
use crate::toolbox::below_128_bits::*;
use crate::toolbox::{Decomposition, Lwe, Shape};

const KINDS: [PrfKind; 6] = [Floor, Nearest, Padded(1), Padded(2), DepthTwo, DepthThree];

/// Not secure, and quick enough to try every inner product.
const TOY: PrfSet = PrfSet {
    shape: Shape::known(256, 1, -50.0),
    secret: Shape::known(1, 16, -25.0),
    bits: 4,
    rotation: Decomposition::known(15, 2),
    key_switch: Some(Decomposition::known(4, 5)),
};

/// As the paper prints them, in real numbers, which are exact here.
fn formula(set: &PrfSet, kind: PrfKind, product: u32) -> u32 {
    let (x, n, p) = (f64::from(product), set.shape.0.degree as f64, 2f64.powi(set.bits as i32));
    let sign = if x < n { 1.0 } else { -1.0 };
    let value = match kind {
        Floor => sign * (p / n * (x % n)).floor(),
        Nearest => sign * (p / n * (x % n)).round(),
        Padded(padding) => {
            let usable = p / 2f64.powi(padding as i32);
            sign * ((usable / (2.0 * n) * (x % n)).floor() + 0.5) + (usable - 1.0) / 2.0
        }
        DepthTwo => (p / (2.0 * n) * x).round(),
        DepthThree => (p / (2.0 * n) * x).floor(),
    };
    value.rem_euclid(p) as u32
}

fn modulus(set: &PrfSet) -> u32 {
    2 * set.shape.0.degree as u32
}

struct Parties {
    prf: Prf,
    secret: Key,
    key: Key,
    evaluator: PrfEvaluator,
}

impl Parties {
    fn new(set: &PrfSet, kind: PrfKind) -> Result<Self> {
        let (secret, key) = (Key::from_seed(set.secret, secret(1)), Key::from_seed(set.shape, secret(2)));
        let prf = Prf::new(set, kind)?;
        Ok(Self { evaluator: PrfEvaluator::new(&prf, &secret, &key)?, prf, secret, key })
    }

    /// Checks the outputs' values, and gives their errors.
    fn expect(&self, outputs: Result<Vec<Lwe>>, values: &[u32]) -> Vec<f64> {
        let (key, shift) = (if self.prf.kind == DepthThree { &self.secret } else { &self.key }, 64 - self.prf.set.bits);
        let phases: Vec<_> = outputs.unwrap().iter().map(|output| key.phase(output).unwrap()).collect();
        let found: Vec<_> = phases.iter().map(|phase| (phase.plus(1 << (shift - 1)) >> shift) as u32).collect();
        assert_eq!(found, values, "{:?}", self.prf);
        phases.iter().zip(values).map(|(phase, value)| phase.minus(u64::from(*value) << shift).fraction()).collect()
    }

    /// Evaluates at random vectors that have the given inner products, and at hashed ones.
    fn agree(&self, products: &[u32]) {
        let (Prf { set, kind }, bits, mut random) = (self.prf, self.secret.bits.bits(), Random::new(1));
        let (modulus, one) = (modulus(&set), bits.iter().position(|bit| *bit == 1).unwrap());
        let aim = |product: &u32| {
            let mut vector: Vec<_> = random.words::<u32>(bits.len()).iter().map(|word| word % modulus).collect();
            let sum: u32 = vector.iter().zip(bits).map(|(entry, bit)| entry * *bit as u32).sum();
            vector[one] = (vector[one] + product + modulus - sum % modulus) % modulus;
            vector
        };
        let vectors: Vec<_> = products.iter().map(aim).collect();
        let values: Vec<_> = products.iter().map(|product| formula(&set, kind, *product)).collect();
        assert_eq!(vectors.iter().map(|vector| self.prf.at(&self.secret, vector)).collect::<Vec<_>>(), values);
        let mut errors = self.expect(self.evaluator.at(&vectors), &values);
        let hashed: Vec<_> = (3..12).map(|slot| self.prf.value(&self.secret, b"input", slot).unwrap()).collect();
        errors.extend(self.expect(self.evaluator.evaluate(b"input", 3..12), &hashed));
        // A toy key is too short to have the average weight that the model assumes.
        if set != TOY {
            assert_variance(&format!("{kind:?}"), &errors, self.evaluator.variance(), 0.5);
        }
    }
}

/// Both sides of each change of value, of each change of sign, and of each edge of appendix C's f_2.
fn agree_on_edges(set: &PrfSet, kind: PrfKind) {
    let modulus = modulus(set);
    let before = |x: u32| (x + modulus - 1) % modulus;
    let period = if kind == DepthThree { modulus >> set.bits >> 2 } else { modulus / 2 };
    let edges = (0..modulus).filter(|x| x % period == 0 || formula(set, kind, *x) != formula(set, kind, before(*x)));
    Parties::new(set, kind).unwrap().agree(&edges.flat_map(|x| [before(x), x]).collect::<Vec<_>>());
}

#[test]
fn clear_functions_follow_the_formulas_at_every_inner_product_and_are_uniform() {
    for base in [PRF_1_1, PRF_2_2, PRF_2_2_256, PRF_2_2_1024] {
        for set in (1..base.shape.0.degree.ilog2()).map(|bits| PrfSet { bits, ..base }) {
            for (kind, prf) in KINDS.into_iter().filter_map(|kind| Some((kind, Prf::new(&set, kind).ok()?))) {
                let mut counts = vec![0; 1 << (set.bits - if let Padded(padding) = kind { padding } else { 0 })];
                for product in 0..modulus(&set) {
                    assert_eq!(prf.round(product), formula(&set, kind, product), "{prf:?} at {product}");
                    counts[prf.round(product) as usize] += 1;
                }
                assert!(counts.iter().all(|count| *count == counts[0]), "{prf:?}");
            }
        }
    }
}

#[test]
fn every_kind_agrees_at_every_inner_product_of_a_toy_set() {
    for kind in KINDS {
        Parties::new(&TOY, kind).unwrap().agree(&(0..modulus(&TOY)).collect::<Vec<_>>());
    }
}

#[test]
fn depth_one_agrees_on_every_edge_at_the_sets_of_table_1() {
    for set in [PRF_1_1, PRF_2_2] {
        [Floor, Nearest, Padded(1)].into_iter().for_each(|kind| agree_on_edges(&set, kind));
    }
}

#[test]
fn depth_one_agrees_on_every_edge_at_the_sets_of_table_2() {
    [PRF_2_2_256, PRF_2_2_512, PRF_2_2_1024].iter().for_each(|set| agree_on_edges(set, Floor));
}

#[test]
fn depths_two_and_three_agree_on_every_edge() {
    agree_on_edges(&PRF_DEPTH_2, DepthTwo);
    agree_on_edges(&PRF_DEPTH_3, DepthThree);
}

#[test]
fn transciphering_gives_back_every_value() {
    for (set, kind) in [(PRF_2_2, Floor), (TOY, Nearest), (TOY, DepthTwo), (TOY, DepthThree)] {
        let (parties, message) = (Parties::new(&set, kind).unwrap(), (0..1 << set.bits).collect::<Vec<_>>());
        let [upload, again] = [(); 2].map(|()| parties.prf.encrypt(&parties.secret, &message).unwrap());
        assert!(upload.values != message && upload.values != again.values);
        assert_eq!(parties.prf.decrypt(&parties.secret, &upload).unwrap(), message);
        parties.expect(parties.evaluator.transcipher(&upload), &message);
    }
}

#[test]
fn values_depend_on_key_input_and_slot_and_are_no_pad() {
    let prf = Prf::new(&PRF_2_2, Floor).unwrap();
    let [key, other] = [1, 2].map(|seed| Key::from_seed(PRF_2_2.secret, secret(seed)));
    let stream = |key, input: &[u8]| (0..640).map(|slot| prf.value(key, input, slot).unwrap()).collect::<Vec<_>>();
    let pad = prf.encrypt(&key, &[0; 640]).unwrap();
    let values = stream(&key, &pad.nonce);
    assert!((0..32).all(|value| values.contains(&value)));
    for unrelated in [stream(&other, &pad.nonce), stream(&key, b""), pad.values] {
        // Twenty agree by chance.
        assert!(values.iter().zip(unrelated).filter(|(x, y)| *x == y).count() < 45);
    }
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    fn invalid<T>(result: Result<T>, words: &str) {
        let error = result.err().expect(words);
        assert!(error.code() == Code::InvalidValue && error.to_string().contains(words), "{error}");
    }
    for (bits, kind, words) in [
        (0, Floor, "1 to 7"),
        (8, Floor, "1 to 7"),
        (u32::MAX, DepthTwo, "1 to 7"),
        (7, Nearest, "1 to 6"),
        (4, Padded(0), "padding"),
        (4, Padded(4), "padding"),
    ] {
        invalid(Prf::new(&PrfSet { bits, ..TOY }, kind), words);
    }
    invalid(Prf::new(&PrfSet { shape: TOY.secret, ..TOY }, Floor), "Shape::glwe");
    invalid(Parties::new(&PRF_1_1, DepthTwo), "key_switch");
    invalid(Parties::new(&PrfSet { rotation: Decomposition::known(4, 1), ..TOY }, Floor), "too noisy");
    invalid(Parties::new(&PrfSet { bits: 5, ..PRF_DEPTH_2 }, DepthTwo), "too noisy");
    invalid(Parties::new(&PrfSet { bits: 3, ..PRF_DEPTH_3 }, DepthThree), "too noisy");

    let Parties { prf, secret, key, evaluator } = Parties::new(&TOY, Floor).unwrap();
    invalid(prf.value(&key, b"", 0), "set's secret");
    invalid(prf.encrypt(&key, &[0]), "set's secret");
    invalid(PrfEvaluator::new(&prf, &key, &key), "set's secret");
    invalid(PrfEvaluator::new(&prf, &secret, &secret), "set's shape");
    invalid(prf.encrypt(&secret, &[1, 16]), "more than 4 bits");
    invalid(evaluator.transcipher(&PrfCiphertext { nonce: [0; 32], values: vec![16] }), "more than 4 bits");
    invalid(Prf::new(&TOY, Padded(1)).unwrap().encrypt(&secret, &[0]), "padded");
    assert_eq!(evaluator.evaluate(b"", 0..u32::MAX).err().unwrap().code(), Code::TooLarge);
    assert!(evaluator.evaluate(b"", 5..5).unwrap().is_empty());
}
