//! Automorphisms of GLWE ciphertexts, and what is built on them: the trace, and the packing of LWE ciphertexts.
//!
//! The method is that of Chen et al., *Efficient Homomorphic Conversion Between (Ring) LWE Ciphertexts*.

use std::sync::Arc;

use zeroize::Zeroizing;

use super::{Decoder, Encryptor, GadgetMatrix, Glwe, GlweSecret, Lwe, Split};
use crate::math::fft::{Fft, Workspace};
use crate::math::gadget::Gadget;
use crate::math::polynomial::substitute;
use crate::math::torus::Torus;
use crate::params::Ring;

/// For each level j from 1 to log N, a key switch from S(X^(2^j + 1)) back to S(X).
pub struct TraceKey {
    ring: Ring,
    switches: Vec<GadgetMatrix>,
}

impl TraceKey {
    /// How many gadget encryptions the key has.
    pub const fn polynomials(ring: &Ring) -> usize {
        ring.rank * ring.degree.ilog2() as usize
    }

    pub fn write(encryptor: &mut Encryptor, key: &mut GlweSecret, gadget: Gadget, out: &mut Vec<u8>) {
        let Ring { degree, rank, .. } = *key.ring();
        let mut message = Zeroizing::new(vec![0; degree]);
        for level in 1..=degree.ilog2() {
            for row in 0..rank {
                let secret = &key.extracted().bits()[row * degree..][..degree];
                substitute(secret, (1 << level) + 1, &mut message, |bit, sign| bit * sign);
                encryptor.glwe_switch_key(&message, key, gadget, out);
            }
        }
    }

    pub fn read(decoder: &mut Decoder<'_>, fft: &Arc<Fft>, ring: &Ring, gadget: Gadget, split: Split) -> Self {
        let switches = (0..ring.degree.ilog2()).map(|_| decoder.gadget_matrix(fft, ring, ring.rank, gadget, split));
        Self { ring: *ring, switches: switches.collect() }
    }

    /// Overwrites `out` with the polynomials of `glwe` at X^(2^level + 1), which the key switch of that level takes back
    /// to the key. That map keeps the multiples of X^(2N / 2^level), and negates the odd multiples of X^(N / 2^level).
    fn automorphism(level: u32, glwe: &Glwe<u64>, out: &mut Glwe<u64>) {
        for (poly, out) in glwe.polynomials().zip(out.polynomials_mut()) {
            substitute(poly, (1 << level) + 1, out, |word, sign| word.times(sign));
        }
    }

    /// Keeps the constant coefficient of the phase, and clears the others (Algorithm 3 of the circuit paper). It divides
    /// by N, and then sets c ← c + c(X^(2^j + 1)) for each j from log N down to 1.
    pub fn trace(&self, glwe: Glwe<u64>, workspace: &mut Workspace) -> Glwe<u64> {
        self.partial_trace(glwe, self.ring.degree.ilog2(), workspace)
    }

    /// Keeps the coefficients of the phase at multiples of 2^`steps`, and clears the others.
    fn partial_trace(&self, glwe: Glwe<u64>, steps: u32, workspace: &mut Workspace) -> Glwe<u64> {
        // Dividing first cancels the trace's gain, so the input's noise is not amplified.
        let levels = self.ring.degree.ilog2();
        let mut sum = glwe.divide(steps);
        let mut moved = Glwe::zero(&self.ring);
        for level in (levels - steps + 1..=levels).rev() {
            Self::automorphism(level, &sum, &mut moved);
            self.switches[level as usize - 1].add_switched(&moved, &mut sum, workspace);
        }
        sum
    }

    /// How far apart [`TraceKey::pack`] puts `count` phases.
    pub fn spacing(ring: &Ring, count: usize) -> usize {
        ring.degree / count.next_power_of_two()
    }

    /// One ciphertext that has the phases of 1 to N others at even spacing. The coefficients between are arbitrary:
    /// nobody reads them, and clearing them would take the rest of the trace.
    pub fn pack<W: Torus>(&self, inputs: &[Lwe<W>], workspace: &mut Workspace) -> Glwe<u64> {
        self.pack_class(inputs, inputs.len().next_power_of_two().ilog2(), 0, 1, workspace)
    }

    /// A test polynomial: like [`TraceKey::pack`], but each phase fills all the coefficients up to the next.
    pub fn pack_boxes<W: Torus>(&self, inputs: &[Lwe<W>], workspace: &mut Workspace) -> Glwe<u64> {
        let box_log = Self::spacing(&self.ring, inputs.len()).ilog2();
        self.partial_trace(self.pack(inputs, workspace), box_log, workspace).spread(box_log)
    }

    /// Packs the inputs whose index is `first` modulo `stride`, of which there are at most 2^level. With e and o the
    /// packings of the even and the odd ones, and u = X^(N / 2^level), that is e + u·o + (e − u·o)(X^(2^level + 1)).
    fn pack_class<W: Torus>(
        &self,
        inputs: &[Lwe<W>],
        level: u32,
        first: usize,
        stride: usize,
        workspace: &mut Workspace,
    ) -> Glwe<u64> {
        if level == 0 {
            // Each level doubles the phase. Dividing first cancels that, so the input's noise is not amplified.
            return Glwe::embed(&self.ring, &inputs[first]).divide(stride.ilog2());
        }
        let mut sum = self.pack_class(inputs, level - 1, first, 2 * stride, workspace);
        let mut difference = sum.clone();
        if first + stride < inputs.len() {
            let odd = self.pack_class(inputs, level - 1, first + stride, 2 * stride, workspace);
            let odd = odd.rotated(self.ring.degree >> level);
            sum.add_scaled(&odd, 1);
            difference.add_scaled(&odd, -1);
        }
        let mut moved = Glwe::zero(&self.ring);
        Self::automorphism(level, &difference, &mut moved);
        self.switches[level as usize - 1].add_switched(&moved, &mut sum, workspace);
        sum
    }
}
