//! The scheduler on plain integers, against running the same steps in order.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Batch, Queue, Rules, Runner, Schedule};

type Steps = Vec<(Option<usize>, Vec<u32>)>;

/// Queue 0 is light, and queues 1 and 2 are heavy.
fn rules(batch_size: usize) -> Rules {
    let queue = |is_heavy| Queue { batch_size: NonZeroUsize::new(batch_size).unwrap(), is_heavy };
    Rules { queues: [false, true, true].map(queue).into(), window: 16, max_held_ahead: Some(32) }
}

fn independent(queues: &[usize]) -> Steps {
    queues.iter().map(|queue| (Some(*queue), Vec::new())).collect()
}

/// After ten inputs, each step reads two of the 50 before it, which a multiplicative hash picks.
fn tangle() -> Steps {
    let pick = |step: u32, salt: u32| step - 1 - ((2 * step + salt).wrapping_mul(0x9e37_79b9) >> 16) % step.min(50);
    let sources = |step| if step < 10 { Vec::new() } else { vec![pick(step, 0), pick(step, 1)] };
    (0..900).map(|step| (Some(step as usize % 3), sources(step))).collect()
}

fn mix(step: u32, sources: impl Iterator<Item = u64>) -> u64 {
    sources.fold(step.into(), |sum, source| sum.wrapping_mul(31).wrapping_add(source))
}

fn execute(steps: &Steps, batch: &Batch<u64>) -> Vec<u64> {
    let output = |step: &u32| mix(*step, steps[*step as usize].1.iter().map(|source| *batch.sources[source]));
    batch.steps.iter().map(output).collect()
}

/// The batches that one thread takes, and the most outputs that are held at once.
fn rehearse(rules: Rules, steps: Steps) -> (Vec<Vec<u32>>, usize) {
    let mut schedule = Schedule::new(rules, steps);
    let token = Arc::new(());
    let mut batches = Vec::new();
    let mut peak = 0;
    while let Some(batch) = schedule.next_batch(1) {
        schedule.finish(&batch, std::iter::repeat_with(|| token.clone()));
        peak = peak.max(Arc::strong_count(&token) - 1);
        batches.push(batch.steps);
    }
    assert!(schedule.is_finished());
    assert_eq!(Arc::strong_count(&token), 1);
    (batches, peak)
}

#[test]
fn threads_that_are_stopped_and_resumed_give_the_outputs_of_running_in_order() {
    let steps = tangle();
    let mut expected = Vec::new();
    for (step, (_, sources)) in (0..).zip(&steps) {
        expected.push(mix(step, sources.iter().map(|source| expected[*source as usize])));
    }
    for (threads, batch_size) in [(1, 1), (1, 8), (3, 5), (16, 2)] {
        let mut schedule = Schedule::new(rules(batch_size), steps.clone());
        (850..900).for_each(|step| schedule.keep(step));
        let runner = Runner::new(schedule);
        let reported = AtomicUsize::new(0);
        for limit in [100, usize::MAX] {
            assert!(!runner.read(Schedule::is_finished));
            let progress = |done| {
                assert!(reported.swap(done, Ordering::Relaxed) <= done);
                if done < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            runner.run(threads, |batch, (): &mut ()| Ok::<_, ()>(execute(&steps, batch)), progress).unwrap();
        }
        assert_eq!(reported.into_inner(), 600);
        for step in 0..900 {
            let held = runner.read(|schedule| schedule.output(step).copied());
            assert_eq!(held, (step >= 850).then_some(expected[step as usize]));
        }
    }
}

#[test]
fn full_batches_and_light_steps_go_oldest_first_and_partial_batches_by_queue() {
    let (batches, _) = rehearse(rules(3), independent(&[1, 2, 2, 2, 0, 2]));
    assert_eq!(batches, [vec![1, 2, 3], vec![4], vec![0], vec![5]]);
    let (batches, _) = rehearse(rules(5), independent(&[2, 1, 2, 2, 0, 2]));
    assert_eq!(batches, [vec![4], vec![1], vec![0, 2, 3, 5]]);
}

#[test]
fn a_step_without_a_queue_is_neither_run_nor_waited_for() {
    let steps = vec![(None, vec![]), (Some(1), vec![0]), (None, vec![1])];
    assert_eq!(rehearse(rules(2), steps), (vec![vec![1]], 0));
}

#[test]
fn running_ahead_is_bounded() {
    // A chain, of which each link also reads a step that is ready from the start, and so could run far ahead.
    let link = |at: u32| [(Some(1), vec![]), (Some(2), (2 * at).checked_sub(1).into_iter().chain([2 * at]).collect())];
    let peak = |rules| rehearse(rules, (0..500).flat_map(link).collect()).1;
    assert!(peak(Rules { max_held_ahead: Some(1000), ..rules(4) }) >= 500);
    assert!((32..=32 + 4 + 16).contains(&peak(rules(4))));
    assert!(peak(Rules { max_held_ahead: None, ..rules(4) }) <= 16);
}

#[test]
fn a_heavy_batch_is_filled_from_other_schedules_and_shared_between_idle_threads() {
    let parts = |queue: usize, idle: usize| {
        let [own, other] =
            [3, 9].map(|count| Runner::<()>::new(Schedule::new(rules(8), independent(&vec![queue; count]))));
        own.start_with(&[&other], idle).unwrap().iter().map(|part| part.steps.len()).collect::<Vec<_>>()
    };
    assert_eq!(parts(1, 1), [3, 5]);
    assert_eq!(parts(1, 3), [3, 1]);
    assert_eq!(parts(0, 1), [3]);
}

#[test]
fn an_error_or_a_panic_stops_the_threads_that_wait_for_its_batch() {
    let run = |fail: fn() -> Result<Vec<u64>, &'static str>| {
        let steps = tangle();
        let execute = |batch: &Batch<u64>, (): &mut ()| {
            if batch.steps.contains(&400) { fail() } else { Ok(execute(&steps, batch)) }
        };
        let runner = Runner::new(Schedule::new(rules(4), steps.clone()));
        catch_unwind(AssertUnwindSafe(|| runner.run(4, execute, |_| ControlFlow::Continue(()))))
    };
    assert_eq!(run(|| Err("failed")).unwrap(), Err("failed"));
    assert_eq!(run(|| panic!("panicked")).unwrap_err().downcast_ref(), Some(&"panicked"));
}

#[test]
fn a_batch_has_a_spare_thread_only_if_no_other_step_could_use_it() {
    for (queues, idle, expected) in
        [(&[1][..], 1, false), (&[1], 2, true), (&[1, 1], 2, false), (&[1, 2], 3, false), (&[1, 1], 4, true)]
    {
        let schedule = || Schedule::<u64>::new(rules(8), independent(queues));
        let shared = Runner::new(schedule()).start_with(&[], idle).unwrap().remove(0);
        for batch in [schedule().next_batch(idle).unwrap(), shared] {
            assert_eq!((batch.steps.len(), batch.has_spare_thread), (1, expected), "{queues:?} on {idle} threads");
        }
    }
}
