//! A member that cheats, or is killed, at each step. Member 2 runs in this process, and the honest ones are processes.

use std::process::{Child, Output};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use fheather_committee::{Change, Member, Tap, read_lines};
use fheather_core::Part;

use crate::committee_rig::{Committee, SMALL, text, values};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Job {
    Keygen,
    Decrypt,
    Refresh,
}

impl Job {
    fn line(self) -> String {
        match self {
            Self::Keygen => format!("keygen --members members.txt --corrupt 1 {SMALL}"),
            Self::Decrypt => "decrypt result".into(),
            Self::Refresh => "refresh".into(),
        }
    }

    fn start_honest(self, committee: &Committee) -> [Child; 2] {
        [0, 1].map(|member| committee.start(member, &format!("{} --timeout 20", self.line())))
    }

    /// Whether member 2 comes to the end.
    fn run(self, committee: &Committee, member: Member) -> bool {
        let lines = read_lines(committee.lines.concat().as_bytes()).unwrap();
        match self {
            Self::Keygen => member.keygen(&lines, 1, &[Part::Packing], &|_, _| ()).is_ok(),
            Self::Decrypt => member.decrypt(&committee.sandbox.read("result"), &|_, _| ()).is_ok(),
            Self::Refresh => member.refresh(Change::default()).is_ok(),
        }
    }

    fn with_tap(self, committee: &Committee, tap: Tap) -> [Output; 2] {
        let honest = self.start_honest(committee);
        self.run(committee, committee.tapped(2, tap));
        honest.map(|child| child.wait_with_output().unwrap())
    }

    /// The number of the last round, from an honest run.
    fn last_round(self, committee: &Committee) -> usize {
        let last = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&last);
        let outputs = self.with_tap(committee, Arc::new(move |round, _, _| counter.store(round, Ordering::Relaxed)));
        assert!(outputs.iter().all(|output| output.status.success()));
        last.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Lie {
    /// The same wrong broadcast to all, which the cheat itself goes on with. In a product, only the check finds it.
    ToAll,
    /// To one member, in the first byte: of a piece, a product or a hash.
    Start,
    /// To one member, in the last byte, which in an opening is of the hash that vouches for other pieces.
    End,
    Cut,
    Oversized,
}

/// Gives what the honest members printed, or `None` if the round has no such message.
fn cheat(committee: &Committee, job: Job, round: usize, lie: Lie) -> Option<[Output; 2]> {
    let has_lied = Arc::new(AtomicBool::new(false));
    let told = Arc::clone(&has_lied);
    let tap: Tap = Arc::new(move |now, to, message| {
        let is_due = now == round && to.is_none() == (lie == Lie::ToAll) && !message.is_empty();
        if is_due && !told.swap(true, Ordering::Relaxed) {
            match lie {
                Lie::ToAll | Lie::Start => message[0] ^= 1,
                Lie::End => *message.last_mut().unwrap() ^= 1,
                Lie::Cut => message.truncate(message.len() - 1),
                Lie::Oversized => message.resize(1 << 24, 0),
            }
        }
        // A run in which there was nothing to change is ended, so that it leaves the folders as they were.
        if now > round && !told.load(Ordering::Relaxed) {
            message.push(0);
        }
    });
    let outputs = job.with_tap(committee, tap);
    has_lied.load(Ordering::Relaxed).then_some(outputs)
}

fn errors_of(outputs: &[Output]) -> String {
    outputs.iter().map(|output| text(&output.stderr)).collect()
}

/// Lies in each of the rounds, and gives all that the honest members said of it.
fn check_aborts(committee: &Committee, job: Job, rounds: impl Iterator<Item = usize>) -> String {
    let mut errors = String::new();
    for (round, lie) in rounds.flat_map(|round| [Lie::ToAll, Lie::Start, Lie::End].map(|lie| (round, lie))) {
        let before = [0, 1].map(|member| committee.record(member));
        let Some(outputs) = cheat(committee, job, round, lie) else { continue };
        let said = errors_of(&outputs);
        assert!(said.contains("error[corrupt]: the run was aborted"), "{job:?} {round} {lie:?}: {said}");
        // A member that was told no lie in the last round has the right values.
        for output in outputs.iter().filter(|output| output.status.success() || !output.stdout.is_empty()) {
            assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap(), values());
        }
        assert_eq!([0, 1].map(|member| committee.record(member)), before);
        errors += &said;
    }
    errors
}

#[test]
fn a_lie_at_any_step_of_a_decryption_aborts_it() {
    let committee = Committee::small(3, 1);
    let errors = check_aborts(&committee, Job::Decrypt, 1..=Job::Decrypt.last_round(&committee));
    for cause in
        ["another ciphertext", "streams differ", "products differ", "copies of a piece differ", "a product is wrong"]
    {
        assert!(errors.contains(cause), "{cause}");
    }
    for lie in [Lie::Cut, Lie::Oversized] {
        let said = errors_of(&cheat(&committee, Job::Decrypt, 4, lie).unwrap());
        assert!(said.contains(&format!("{} sent a message of", committee.address(2))), "{said}");
    }
    assert_eq!(committee.decrypt(0..3, "result"), values());
}

/// Gives the record of a member that finished to those that did not, and checks that all then hold the key.
fn catch_up(committee: &Committee, job: Job) {
    let newest = (0..3).filter_map(|member| committee.record(member)).max_by_key(|record| record["epoch"].as_u64());
    match newest {
        Some(record) => {
            (0..3).for_each(|member| committee.sandbox.write(&format!("m{member}/committee.json"), record.to_string()))
        }
        None => drop(committee.agree(0..3, &job.line())),
    }
    if job == Job::Keygen {
        // Any command completes a commit.
        committee.agree(0..3, "refresh");
        committee.make_result();
    }
    assert_eq!(committee.decrypt(0..3, "result"), values());
}

fn check_last_round(committee: &Committee, job: Job, last: usize) {
    let outputs = cheat(committee, job, last, Lie::Start).unwrap();
    assert_eq!(outputs.iter().filter(|output| output.status.success()).count(), 1);
    assert!(errors_of(&outputs).contains("copy its finished.json"));
    catch_up(committee, job);
}

#[test]
fn a_lie_at_any_step_of_a_refresh_leaves_the_key_whole() {
    let committee = Committee::small(3, 1);
    let last = Job::Refresh.last_round(&committee);
    check_aborts(&committee, Job::Refresh, 1..last - 1);
    // A false channel key shows when the signatures do not hold.
    let outputs = cheat(&committee, Job::Refresh, last - 1, Lie::Start).unwrap();
    assert!(outputs.iter().all(|output| text(&output.stderr).contains("signed different records")));
    check_last_round(&committee, Job::Refresh, last);
}

#[test]
fn a_lie_at_any_step_of_a_ceremony_leaves_no_key() {
    let (last, committee) = (Job::Keygen.last_round(&Committee::new(3)), Committee::new(3));
    // The rounds between repeat those of the first batch of ciphertexts.
    check_aborts(&committee, Job::Keygen, 1..=20);
    assert_eq!(committee.sandbox.list("m0"), ["member.key"]);
    check_aborts(&committee, Job::Keygen, last - 1..last);
    check_last_round(&committee, Job::Keygen, last);
}

#[test]
fn a_member_that_is_killed_has_the_old_state_or_the_new() {
    for job in [Job::Keygen, Job::Decrypt, Job::Refresh] {
        let fresh = || if job == Job::Keygen { Committee::new(3) } else { Committee::small(3, 1) };
        let last = job.last_round(&fresh());
        for round in [3, last * 3 / 4, last] {
            let committee = fresh();
            let [victim, other] = job.start_honest(&committee);
            let victim = Arc::new(Mutex::new(victim));
            let target = Arc::clone(&victim);
            let tap: Tap = Arc::new(move |now, _, _| {
                if now == round {
                    target.lock().unwrap().kill().unwrap();
                }
            });
            let has_ended = job.run(&committee, committee.tapped(2, tap));
            victim.lock().unwrap().wait().unwrap();
            let other = other.wait_with_output().unwrap();
            assert!(round == last || (!has_ended && text(&other.stderr).contains("left the run")), "{job:?} {round}");
            catch_up(&committee, job);
        }
    }
}
