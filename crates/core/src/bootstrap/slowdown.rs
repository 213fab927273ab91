//! How this processor compares with the one of the time model.

use std::sync::OnceLock;
use std::time::Instant;

use super::rotation::{Rotation, RotationKey};
use crate::lattice::Glwe;
use crate::math::fft::{Fft, Workspace};
use crate::params::sets::COMPACT;
use crate::params::{BATCH, RING, RotationSet, timing};
use crate::simd::Backend;

/// The factor from the time model's seconds to this processor's. The first call times a few steps of a batch of
/// rotations, which takes some milliseconds.
pub fn slowdown() -> f64 {
    static SLOWDOWN: OnceLock<f64> = OnceLock::new();
    *SLOWDOWN.get_or_init(|| Backend::chosen().map_or(1.0, measure))
}

fn measure(backend: Backend) -> f64 {
    const STEPS: usize = 8;
    const TRIES: usize = 6;
    let like = COMPACT.rotation;
    let set = RotationSet::new(RING, STEPS * like.step().bits(), like.step(), like.digits(), like.origin());
    let fft = Fft::new(backend, RING.degree);
    // The time does not depend on the values, so the key and the accumulators are zero.
    let key = RotationKey::from_steps(&fft, set, RotationKey::empty_steps(&fft, &set, STEPS).into());
    let start = |_| Rotation::<u32> { accumulator: Glwe::zero(&RING), powers: vec![1; set.ggsws()] };
    let mut rotations: [_; BATCH] = std::array::from_fn(start);
    let workspace = &mut Workspace::default();
    let time = |_| {
        let start = Instant::now();
        key.rotate(&mut rotations, workspace);
        start.elapsed().as_secs_f64()
    };
    (0..TRIES).map(time).fold(f64::INFINITY, f64::min) / (BATCH as f64 * timing::rotation(&set))
}
