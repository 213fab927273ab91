//! What selectors are for: choosing among many ciphertexts, and reading a large table.

use crate::lattice::{Ggsw, Glwe, Lwe};
use crate::math::fft::Workspace;
use crate::math::torus::Torus;
use crate::params::Ring;

/// The leaf whose number the selectors spell, lowest bit first, or zero if that is `count` or more.
pub fn cmux_tree<W: Torus>(
    ring: &Ring,
    selectors: &[&Ggsw],
    count: usize,
    leaf: &dyn Fn(usize) -> Glwe<W>,
    workspace: &mut Workspace,
) -> Glwe<W> {
    if count == 0 {
        return Glwe::zero(ring);
    }
    let Some((top, below)) = selectors.split_last() else { return leaf(0) };
    let half = 1 << below.len();
    let low = cmux_tree(ring, below, count.min(half), leaf, workspace);
    let high = cmux_tree(ring, below, count.saturating_sub(half), &|at| leaf(half + at), workspace);
    top.select(low, high, workspace)
}

/// `entry(column, index)` for each of `columns`, at the index that the selectors spell, lowest bit first.
///
/// This is vertical packing. A polynomial holds up to N entries; a tree over the high bits picks the polynomial, and
/// a blind rotation by the low bits brings the entry to its start. Short columns share a polynomial.
pub fn vertical_packing<W: Torus>(
    ring: &Ring,
    selectors: &[&Ggsw],
    columns: usize,
    entry: impl Fn(usize, usize) -> W,
    workspace: &mut Workspace,
) -> Vec<Lwe<W>> {
    let (low, high) = selectors.split_at(selectors.len().min(ring.degree.ilog2() as usize));
    let run = 1 << low.len();
    let mut outputs = Vec::with_capacity(columns);
    for first in (0..columns).step_by(ring.degree / run) {
        let shared = (ring.degree / run).min(columns - first);
        let leaf = |leaf: usize| {
            let mut glwe = Glwe::zero(ring);
            for (at, coefficient) in glwe.parts_mut().1[..shared * run].iter_mut().enumerate() {
                *coefficient = entry(first + (at >> low.len()), leaf * run + (at & (run - 1)));
            }
            glwe
        };
        let mut chosen = cmux_tree(ring, high, 1 << high.len(), &leaf, workspace);
        for (bit, selector) in low.iter().enumerate() {
            selector.rotate_if(&mut chosen, 2 * ring.degree - (1 << bit), workspace);
        }
        outputs.extend((0..shared).map(|column| chosen.extract(column * run)));
    }
    outputs
}
