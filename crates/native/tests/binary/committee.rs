//! Honest committees: their keys, their decryptions and their refreshes.

use std::fs;
use std::sync::{Arc, Mutex};

use fheather_base::sampling::Masks;
use fheather_committee::{Change, read_lines};
use fheather_core::Part;
use serde_json::json;

use crate::committee_rig::{Committee, DEGREE, join, text, values};
use crate::sandbox::repository;

/// The ciphertexts of one part of a server key, read as `docs/formats.md` says.
struct Rows {
    masks: Masks,
    bodies: Vec<u8>,
}

impl Rows {
    fn of(committee: &Committee, part: Part) -> Self {
        let file = committee.sandbox.read("m0/server.key");
        let parts = fheather_core::inspect(&file).unwrap().parts;
        let start: usize = parts.iter().take_while(|other| **other != part).map(|other| other.byte_len()).sum();
        let (seed, bodies) = file[start + 30..start + part.byte_len() - 16].split_first_chunk().unwrap();
        Self { masks: Masks::new("fheather 1 masks", seed), bodies: bodies.to_vec() }
    }

    /// Coefficient `at` of the phase of a GLWE ciphertext, by the schoolbook product.
    fn phases(&self, row: usize, key: &[u64], count: usize) -> Vec<u64> {
        let mut mask = vec![0u64; DEGREE];
        self.masks.fill(row as u64, 0, &mut mask);
        let ones: Vec<usize> = (0..DEGREE).filter(|at| key[*at] == 1).collect();
        let phase = |at: usize| {
            let body =
                self.bodies[6 * (row * DEGREE + at)..][..6].iter().rfold(0, |word, byte| word << 8 | u64::from(*byte));
            ones.iter().fold(body << 16, |sum, one| match at.checked_sub(*one) {
                Some(place) => sum.wrapping_sub(mask[place]),
                None => sum.wrapping_add(mask[at + DEGREE - one]),
            })
        };
        (0..count).map(phase).collect()
    }

    /// The errors of some GLWE ciphertexts, in units of 2^17. Every message is a multiple of 2^24.
    fn noise(&self, rows: impl Iterator<Item = usize>, key: &[u64]) -> Vec<f64> {
        let phases = rows.flat_map(|row| self.phases(row, key, DEGREE));
        phases.map(|phase| ((phase << 40) as i64 >> 40) as f64 / f64::from(1 << 17)).collect()
    }
}

/// Checks the mean, the variance and the bound of noise that is given in units of a client's bound. The tolerances are
/// six deviations of their estimates.
fn check_noise(what: &str, noise: &[f64], variance: f64, bound: f64) {
    let count = noise.len() as f64;
    let [mean, square] = [1, 2].map(|power| noise.iter().map(|error| error.powi(power)).sum::<f64>() / count);
    println!("{what}: {count} samples have {:.4} of the model's variance", square / variance);
    assert!(mean.abs() < 6.0 * (variance / count).sqrt(), "{what}: the mean is {mean}");
    assert!((square / variance - 1.0).abs() < 6.0 / count.sqrt(), "{what}: {square} against {variance}");
    assert!(noise.iter().all(|error| error.abs() <= bound), "{what}");
}

/// The variance of rounding to 48 bits, in those units.
const ROUNDING: f64 = 1.0 / 48.0;

fn key_of(committee: &Committee, members: std::ops::Range<usize>) -> Vec<u64> {
    let (key, is_key) = join(members.flat_map(|member| committee.pieces(member)));
    assert!(is_key && (888..=1160).contains(&key.iter().sum::<u64>()));
    key
}

/// `pieces` and `bits` are those of the table in `docs/committees.md`.
fn check_small_committee(count: usize, corrupt: usize, pieces: f64, bits: i32) {
    let committee = Committee::small(count, corrupt);
    assert_eq!(committee.decrypt(0..count, "result"), values());
    let key = key_of(&committee, 0..corrupt + 1);
    assert!(!join((0..corrupt).flat_map(|member| committee.pieces(member))).1);
    let (excess, reach) = ((pieces - 1.0) / 4f64.powi(bits), (pieces - 1.0) / 2f64.powi(bits));
    let noise = Rows::of(&committee, Part::Packing).noise(0..22, &key);
    check_noise("packing", &noise, (1.0 + excess) / 3.0 + ROUNDING, 1.25 + reach);
    check_noise("public", &Rows::of(&committee, Part::Public).noise(0..1, &key), 1.0 / 3.0 + ROUNDING, 1.25);
    for file in ["server.key", "public.key", "committee.json"] {
        assert!(committee.sandbox.read(&format!("m0/{file}")) == committee.sandbox.read(&format!("m2/{file}")));
    }
    assert_eq!(
        committee.sandbox.list("m1"),
        ["committee.json", "finished.json", "member.key", "public.key", "server.key", "share.key"]
    );
    #[cfg(unix)]
    for file in ["m1/member.key", "m1/share.key"] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(committee.sandbox.path(file)).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn small_committees_make_keys_with_the_models_noise_and_decrypt() {
    check_small_committee(3, 1, 3.0, 3);
    check_small_committee(5, 2, 10.0, 4);
}

#[test]
#[ignore = "slow"]
fn so_do_large_ones() {
    check_small_committee(7, 3, 35.0, 5);
    check_small_committee(9, 4, 126.0, 6);
    check_small_committee(9, 1, 9.0, 4);
}

#[test]
#[ignore = "slow"]
fn a_whole_key_has_the_models_noise_and_runs_programs_tables_draws_and_proven_inputs() {
    let committee = Committee::new(3);
    committee.agree(0..3, "keygen --members members.txt --corrupt 1");
    let (key, sandbox) = (key_of(&committee, 0..2), &committee.sandbox);
    for part in [Part::Compute, Part::Lwr, Part::Circuit, Part::Pairs, Part::CircuitPairs] {
        let noise = Rows::of(&committee, part).noise((0..900).step_by(15), &key);
        check_noise(&part.to_string(), &noise, (1.0 + 2.0 / 64.0) / 3.0 + ROUNDING, 1.5);
    }
    // The second row of each GGSW ciphertext has its bit of the small key at 2^41, and the key switch follows them.
    let compute = Rows::of(&committee, Part::Compute);
    let bit = |place: usize| (compute.phases(2 * place + 1, &key, 1)[0].wrapping_add(1 << 40) >> 41) as u32;
    let small: Vec<u32> = (0..918).map(bit).collect();
    assert!(small.iter().all(|bit| *bit <= 1) && (368..=550).contains(&small.iter().sum::<u32>()));
    let switch = compute.bodies[2 * 918 * 6 * DEGREE..].as_chunks().0.iter().enumerate().map(|(row, body)| {
        let mut mask = vec![0u32; 918];
        compute.masks.fill((2 * 918 + row) as u64, 0, &mut mask);
        let message = (key[row / 4] as u32) << (28 - 4 * (row % 4));
        let rest = u32::from_le_bytes(*body).wrapping_sub(message);
        f64::from(mask.iter().zip(&small).fold(rest, |sum, (word, bit)| sum.wrapping_sub(word * bit)) as i32) / 8192.0
    });
    check_noise("the key switch", &switch.collect::<Vec<_>>(), 1.0 / 3.0, 1.0);

    let table: Vec<String> = (0..65_536u32).map(|at| (at * 40_503 % 65_536).to_string()).collect();
    let program = json!({
        "format": "fheather-program", "version": 1,
        "inputs": [{ "name": "x", "type": "u16" }],
        "nodes": [
            { "op": "input", "type": "u16", "field": 0, "index": 0 },
            { "op": "mul", "type": "u16", "args": [0, 0] },
            { "op": "lookup", "type": "u16", "args": [0], "table": 0 },
            { "op": "random", "type": "u64", "draw": 0 },
        ],
        "tables": [{ "type": "u16", "values": table }],
        "outputs": [
            { "name": "square", "type": "u16", "nodes": [1] },
            { "name": "entry", "type": "u16", "nodes": [2] },
            { "name": "draw", "type": "u64", "nodes": [3] },
        ],
    });
    sandbox.write("all.json", program.to_string());
    sandbox.write("x.json", r#"{ "x": 54321 }"#);
    sandbox.run("encrypt --key m0/public.key --program all.json --context lot x.json -o proven");
    let draws = [(1, ""), (1, "--reproducible"), (2, "")].map(|(seed, flag)| {
        sandbox.run(&format!(
            "run --key m1/server.key --program all.json --context lot proven -o out --seed {seed:064} {flag}"
        ));
        let found = committee.decrypt(0..3, "out");
        assert_eq!([&found["square"], &found["entry"]], [54_321u64.pow(2) % 65_536, 54_321 * 40_503 % 65_536]);
        found["draw"].clone()
    });
    assert!(draws[0] == draws[1] && draws[0] != draws[2]);
}

#[test]
fn a_tally_in_the_wide_mode_is_decrypted() {
    let committee = Committee::small(3, 1);
    let program = json!({
        "format": "fheather-program", "version": 1,
        "inputs": [{ "name": "a", "type": "u8" }, { "name": "b", "type": "u8" }],
        "nodes": [
            { "op": "input", "type": "u8", "field": 0, "index": 0 }, { "op": "input", "type": "u8", "field": 1, "index": 0 },
            { "op": "as", "type": "u16", "args": [0] }, { "op": "as", "type": "u16", "args": [1] },
            { "op": "add", "type": "u16", "args": [2, 3] },
        ],
        "outputs": [{ "name": "sum", "type": "u16", "nodes": [4] }, { "name": "a", "type": "u8", "nodes": [0] }],
    });
    committee.sandbox.write("sum.json", program.to_string());
    committee.sandbox.write("terms.json", r#"{ "a": 250, "b": 199 }"#);
    committee.sandbox.run("encrypt --key m0/public.key --program sum.json --mode wide terms.json -o terms");
    committee.sandbox.run("run --program sum.json terms -o sum");
    assert_eq!(committee.decrypt(0..3, "sum"), json!({ "sum": 449, "a": 250 }));
}

#[test]
fn of_four_members_one_may_be_down_and_be_replaced() {
    let mut committee = Committee::small(4, 1);
    assert_eq!(committee.decrypt([0, 1, 3], "result"), values());
    let absent = format!("--absent {}", committee.address(0));
    assert_eq!(committee.decrypt(1..4, &format!("result {absent}")), values());

    committee.recruit(1);
    committee.list("next.txt", 1..5);
    let refresh = format!("refresh --members next.txt {absent}");
    committee.sandbox.write("old.json", committee.sandbox.read("m1/committee.json"));
    let lines =
        (1..5).map(|member| (member, format!("{refresh} {}", if member == 4 { "--join old.json" } else { "" })));
    assert!(committee.together(lines).iter().all(|output| text(&output.stdout).contains("epoch 1, shared by 4")));
    assert_eq!(committee.decrypt(1..5, "result"), values());
}

#[test]
fn a_refresh_keeps_the_key_and_makes_old_shares_useless() {
    let mut committee = Committee::small(3, 1);
    let (key, stolen) = (key_of(&committee, 0..2), committee.pieces(0));
    let old_files =
        ["share.key", "member.key", "committee.json"].map(|name| (name, committee.sandbox.read(&format!("m0/{name}"))));
    committee.agree(0..3, "refresh");
    assert_eq!((key_of(&committee, 1..3), committee.decrypt(0..3, "result")), (key.clone(), values()));
    assert!(!join(stolen.into_iter().chain(committee.pieces(1))).1);

    // A thief of the whole old folder is a stranger.
    fs::rename(committee.sandbox.path("m0"), committee.sandbox.path("kept")).unwrap();
    fs::create_dir(committee.sandbox.path("m0")).unwrap();
    old_files.iter().for_each(|(name, bytes)| committee.sandbox.write(&format!("m0/{name}"), bytes));
    let outputs = committee.together((0..3).map(|member| (member, "decrypt result --timeout 2")));
    assert!(outputs.iter().all(|output| !output.status.success() && output.stdout.is_empty()));
    assert!(outputs.iter().any(|output| text(&output.stderr).contains("copy committee.json")));
    committee.sandbox.write("m0/committee.json", committee.sandbox.read("kept/committee.json"));
    committee.sandbox.refuses("committee decrypt --dir m0 result", "wrong-key", &["share.key", "not a share of"]);
    fs::remove_dir_all(committee.sandbox.path("m0")).unwrap();
    fs::rename(committee.sandbox.path("kept"), committee.sandbox.path("m0")).unwrap();

    // One leaves, three come, and two may then cheat. The lines that `init` printed still name those who stay.
    committee.recruit(3);
    committee.list("next.txt", 1..6);
    committee.sandbox.write("old.json", committee.sandbox.read("m1/committee.json"));
    let join_flag = |member| if member >= 3 { "--join old.json" } else { "" };
    let outputs = committee.together(
        (0..6).map(|member| (member, format!("refresh --members next.txt --corrupt 2 {}", join_flag(member)))),
    );
    assert!(outputs.iter().all(|output| text(&output.stdout).contains("epoch 2, shared by 5")), "{outputs:?}");
    assert_eq!((key_of(&committee, 3..6), committee.decrypt(1..6, "result")), (key, values()));
    assert_eq!(committee.sandbox.list("m0"), ["committee.json", "public.key", "server.key"]);
    committee.sandbox.refuses("committee refresh --dir m0", "not-found", &["has left"]);

    // A newcomer's copy of a key is held to the signed record, whatever id it has.
    let mut forged = committee.sandbox.read("m1/public.key");
    committee.sandbox.write("m3/public.key", &forged);
    forged[100] ^= 1;
    committee.sandbox.write("m4/public.key", &forged);
    committee.sandbox.refuses("committee decrypt --dir m3 result --timeout 1", "unreachable", &[]);
    committee.sandbox.refuses("committee decrypt --dir m4 result", "wrong-key", &["public.key", "members signed"]);
    committee.sandbox.refuses("committee serve --dir m4", "wrong-key", &["public.key", "members signed"]);
}

/// A cheat that withholds its signature in two refreshes can complete both records, and hand out the wrong one.
#[test]
fn a_member_that_is_given_the_record_of_an_abandoned_refresh_keeps_its_other_share() {
    let committee = Committee::small(3, 1);
    let (sandbox, files) = (&committee.sandbox, ["share.key", "member.key", "committee.json"]);
    let save = || [0, 1, 2].map(|member| files.map(|name| sandbox.read(&format!("m{member}/{name}"))));
    let restore = |folder: &str, state: &[Vec<u8>]| {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
        files.iter().zip(state).for_each(|(name, bytes)| sandbox.write(&format!("{folder}/{name}"), bytes));
    };
    let old = save();
    let [abandoned, finished] = [(); 2].map(|()| {
        old.iter().enumerate().for_each(|(member, state)| restore(&format!("m{member}"), state));
        committee.agree(0..3, "refresh");
        save()[0].clone()
    });
    restore("m0", &old[0]);
    let promise = |epoch: u32, state: &[Vec<u8>]| {
        let digest: String = state[0][30..46].iter().map(|byte| format!("{byte:02x}")).collect();
        restore(&format!("m0/pending-{epoch:010}-{digest}"), &state[..2]);
    };
    promise(1, &abandoned);
    promise(1, &finished);

    // The second member saw the end of a run, and its record of that outlives the one that is copied in.
    (0..2).for_each(|member| sandbox.write(&format!("m{member}/committee.json"), &abandoned[2]));
    let outputs = committee.together((0..3).map(|member| (member, "decrypt result --timeout 2")));
    assert!(outputs.iter().all(|output| !output.status.success()));
    assert!(text(&outputs[1].stderr).contains("finished.json"));
    (0..2).for_each(|member| sandbox.write(&format!("m{member}/committee.json"), sandbox.read("m1/finished.json")));
    assert_eq!(committee.decrypt(0..3, "result"), values());

    let settled = ["committee.json", "finished.json", "member.key", "public.key", "server.key", "share.key"];
    committee.agree(0..3, "refresh");
    assert_eq!(sandbox.list("m0"), settled);

    // A member that catches up by a copied record keeps no share of an earlier epoch either.
    let next = save()[0].clone();
    restore("m0", &finished);
    for (epoch, state) in [(1, &abandoned), (1, &finished), (2, &next)] {
        promise(epoch, state);
    }
    sandbox.write("m0/committee.json", &next[2]);
    assert_eq!(committee.decrypt(0..3, "result"), values());
    assert_eq!(sandbox.list("m0"), settled);
}

/// Whatever a member is sent or stores, the piece that it lacks is in none of it. Nor is anything sent twice, though the
/// same result is decrypted twice.
#[test]
fn a_members_folder_and_messages_do_not_hold_the_piece_that_it_lacks() {
    let committee = Committee::new(3);
    let lines = read_lines(committee.lines.concat().as_bytes()).unwrap();
    let heard = Arc::new(Mutex::new(Vec::<Vec<u8>>::new()));
    let overhear = |line: &str, run: &(dyn Fn(fheather_committee::Member) + Sync)| {
        let (spy, log) = (lines[0].name, Arc::clone(&heard));
        let tap: fheather_committee::Tap = Arc::new(move |_, to, message| {
            log.lock().unwrap().extend(to.filter(|to| **to == spy).map(|_| message.clone()))
        });
        let child = committee.start(0, line);
        let members = [1, 2].map(|member| committee.tapped(member, Arc::clone(&tap)));
        std::thread::scope(|scope| drop(members.map(|member| scope.spawn(|| run(member)))));
        assert!(child.wait_with_output().unwrap().status.success());
        std::mem::take(&mut *heard.lock().unwrap())
    };
    let keygen = "keygen --members members.txt --corrupt 1 --parts packing";
    let mut seen = overhear(keygen, &|member| assert!(member.keygen(&lines, 1, &[Part::Packing], &|_, _| ()).is_ok()));
    committee.make_result();
    let result = committee.sandbox.read("result");
    let [first, second] =
        [0; 2].map(|_| overhear("decrypt result", &|member| drop(member.decrypt(&result, &|_, _| ()).unwrap())));
    // The first two rounds' hashes name the members and the file.
    assert_eq!(first.iter().filter(|message| second.contains(message)).count(), 4);

    let lacked = |committee: &Committee| {
        let own: Vec<u16> = committee.pieces(0).iter().map(|(set, _)| *set).collect();
        committee.pieces(1).into_iter().find(|(set, _)| !own.contains(set)).unwrap().1
    };
    let mut secrets = lacked(&committee);
    seen.extend(
        [first, second, overhear("refresh", &|member| drop(member.refresh(Change::default()).unwrap()))].concat(),
    );
    secrets.extend(lacked(&committee));
    seen.extend(committee.sandbox.list("m0").iter().map(|name| committee.sandbox.read(&format!("m0/{name}"))));
    // Every message is words of 1 to 16 bytes, so a window of eight at every offset would find one.
    let secrets: std::collections::HashSet<u64> = secrets.into_iter().collect();
    let is_secret = |window: &[u8]| secrets.contains(&u64::from_le_bytes(window.try_into().unwrap()));
    assert!(seen.len() > 150 && !seen.iter().any(|bytes| bytes.windows(8).take(40_000).any(is_secret)));
    assert!(committee.sandbox.read("m1/share.key").windows(8).any(is_secret));
}

#[test]
fn the_frozen_committee_still_decrypts() {
    let (committee, frozen) = (Committee::new(0), repository().join("tests/fixtures/format-2/committee"));
    for member in ["m0", "m1", "m2"] {
        fs::create_dir(committee.sandbox.path(member)).unwrap();
        for file in ["member.key", "share.key"] {
            fs::copy(frozen.join(member).join(file), committee.sandbox.path(&format!("{member}/{file}"))).unwrap();
        }
        fs::copy(frozen.join("committee.json"), committee.sandbox.path(&format!("{member}/committee.json"))).unwrap();
    }
    fs::copy(frozen.join("result.fhe"), committee.sandbox.path("result")).unwrap();
    assert_eq!(committee.decrypt(0..3, "result"), values());
}
