//! Each step of the circuit bootstrap against its noise formula, at the real parameters.

use crate::bootstrap::gadget_levels;
use crate::lattice::{Glwe, Lwe};
use crate::math::fft::Workspace;
use crate::math::polynomial::schoolbook;
use crate::math::torus::Torus;
use crate::params::sets::SELECTOR_GADGET;
use crate::params::{RING, selector_noise};
use crate::testing::{Random, Suite, assert_variance, backend, secret_key, server_key, switched_phase};

/// Encryptions of 0, 1, 0, 1, … in the middle of their halves of the torus.
pub fn alternating_bits(random: &mut Random, count: u32) -> Vec<Lwe<u32>> {
    let key = secret_key().ring_key(backend());
    (0..count).map(|at| random.encryption(key.extracted(), (at % 2) << 31 | 1 << 30)).collect()
}

#[test]
fn noise_before_the_rotation() {
    for suite in Suite::ALL {
        let (key, short_key) = (suite.key(), suite.circuit_key());
        let mut random = Random::new(1);
        let switch = |_| key.circuit().key_switch.switch(&alternating_bits(&mut random, 8), &mut Workspace::default());
        // The middle of a group of four coefficients, less the phase, modulo one half.
        let middle = |small| switched_phase(&key.circuit().rotation, &short_key, &small, 2).plus(2 << 20);
        let errors: Vec<f64> =
            (0..300).flat_map(switch).map(|small| middle(small).minus(1 << 30).times(2).fraction() / 2.0).collect();
        let variance = selector_noise::before_rotation(&suite.circuit);
        assert_variance(&format!("before a circuit bootstrap, {suite}"), &errors, variance, 0.95);
    }
}

#[test]
fn noise_of_the_gadget_levels() {
    let ring_key = secret_key().ring_key(backend());
    for suite in Suite::ALL {
        let key = suite.key();
        let small =
            key.circuit().key_switch.switch(&alternating_bits(&mut Random::new(2), 192), &mut Workspace::default());
        let bits = gadget_levels::<u32>(&key.circuit().rotation, SELECTOR_GADGET, &small, &mut Workspace::default());
        // The levels of one rotation are correlated, so each rotation gives one sample.
        let error = |(at, levels): (usize, &Vec<Lwe<u32>>)| {
            let expected = SELECTOR_GADGET.weight::<u32>(at as u32 % 3).times(at as i32 % 2);
            ring_key.extracted().phase(&levels[at % 3]).minus(expected).fraction()
        };
        let errors: Vec<f64> = bits.iter().enumerate().map(error).collect();
        assert_variance(&format!("gadget levels, {suite}"), &errors, selector_noise::level(&suite.circuit), 0.8);
    }
}

#[test]
fn noise_of_the_trace_and_the_scheme_switch() {
    let (key, mut ring_key) = (server_key().circuit(), secret_key().ring_key(backend()));
    let (mut random, mut workspace) = (Random::new(3), Workspace::default());
    let negated_key: Vec<i32> = ring_key.extracted().bits().iter().map(|bit| -bit).collect();
    let (mut trace_errors, mut switch_errors) = (Vec::new(), Vec::new());
    for phase in random.words::<u32>(200) {
        let traced =
            key.trace.trace(Glwe::embed(&RING, &random.encryption(ring_key.extracted(), phase)), &mut workspace);
        let mut found = ring_key.phase(&traced);
        let row = ring_key.phase(&key.scheme_switch.rows(vec![traced], &mut workspace)[0]);
        let expected = schoolbook(&negated_key, &found);
        switch_errors
            .extend(row.iter().zip(expected).step_by(512).map(|(row, expected)| row.minus(expected).fraction()));
        found[0] = found[0].minus(phase.widen());
        trace_errors.push(found.iter().map(|error| error.fraction().powi(2)).sum::<f64>().sqrt());
    }
    assert_variance("trace, all coefficients", &trace_errors, selector_noise::trace(), 0.4);
    assert_variance("scheme switch", &switch_errors, selector_noise::scheme_switch(), 0.8);
}

#[test]
fn noise_of_a_cmux() {
    Suite::ALL.iter().for_each(|suite| measure_cmux(suite, 192));
}

fn measure_cmux(suite: &Suite, samples: usize) {
    let (mut random, mut ring_key, mut workspace) =
        (Random::new(4), secret_key().ring_key(backend()), Workspace::default());
    let mut errors = Vec::new();
    for _ in 0..samples / 8 {
        for (at, selector) in
            suite.key().circuit().bootstrap(&alternating_bits(&mut random, 8), &mut workspace).iter().enumerate()
        {
            let phases: Vec<u32> = random.words(2);
            let [zero, one] =
                [0, 1].map(|leaf| Glwe::<u32>::embed(&RING, &random.encryption(ring_key.extracted(), phases[leaf])));
            // Coefficient 0 is the noisiest, and the one that most tables read.
            let chosen = ring_key.phase(&selector.select(zero, one, &mut workspace).convert());
            errors.push(chosen[0].minus(phases[at % 2].widen()).fraction());
        }
    }
    assert_variance(&format!("CMux, {suite}"), &errors, selector_noise::cmux(&suite.circuit, 1).variance(), 0.6);
}
