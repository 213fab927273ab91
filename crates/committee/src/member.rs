//! The runs that a member's operator starts: making the key, decrypting a file, and refreshing the shares.

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fheather_base::error::error;
use fheather_core::joint::Locked;
use fheather_core::{Code, KeyId, Part, PublicKey, Result, Value};
use tokio::runtime::Runtime;

use crate::ceremony::Ceremony;
use crate::decryption::open_digits;
use crate::mpc::{Engine, cheat};
use crate::net::{Mesh, Switchboard, Tap, Terms};
use crate::resharing::reshare;
use crate::state::{Address, Folder, Identity, Line, Name, Record, Seat, Share, digest_of};

/// How long members pause before they meet again, if they disagreed on who was there.
const REGROUP: Duration = Duration::from_millis(500);

/// What a refresh changes, if anything.
#[derive(Default)]
pub struct Change {
    pub members: Option<Vec<Line>>,
    pub corrupt: Option<usize>,
    /// The present committee, for a newcomer.
    pub join: Option<Record>,
}

/// A member that has taken its port, and can do one job.
pub struct Member {
    pub(crate) folder: Folder,
    pub(crate) identity: Identity,
    state: Option<(Record, Share)>,
    listener: Option<TcpListener>,
    pub(crate) runtime: Runtime,
    /// How long it waits for the others to come, and for each round.
    pub timeout: Duration,
    /// The members that it does without.
    pub absent: Vec<Address>,
    pub tap: Option<Tap>,
}

impl Member {
    pub fn open(path: &Path, timeout: Duration) -> Result<Self> {
        let folder = Folder(path.to_owned());
        let listener = Some(Switchboard::bind(&folder.identity()?.bind)?);
        let state = folder.settle()?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|cause| error!(Internal, "cannot start a thread: {cause}"))?;
        Ok(Self {
            identity: folder.identity()?,
            folder,
            state,
            listener,
            runtime,
            timeout,
            absent: Vec::new(),
            tap: None,
        })
    }

    pub(crate) fn take_state(&mut self) -> Result<(Record, Share)> {
        let path = self.folder.0.display();
        self.state.take().ok_or_else(|| {
            error!(NotFound, "{path}: this member has no share; run `committee keygen`, or `committee refresh --join`")
        })
    }

    pub(crate) fn switchboard(&mut self, seats: &[Seat], terms: Terms) -> Result<Arc<Switchboard>> {
        let _inside = self.runtime.enter();
        Switchboard::open(self.listener.take().expect("a member does one job"), &self.identity, seats, terms)
    }

    /// The seats that are not absent, which must be a quorum.
    fn present(&self, record: &Record) -> Result<Vec<Seat>> {
        let is_other = |address: &Address| {
            record.members.iter().any(|seat| seat.address == *address && seat.name != self.identity.line.name)
        };
        if let Some(stray) = self.absent.iter().find(|address| !is_other(address)) {
            return Err(error!(
                InvalidValue,
                "{stray} is not another member; give --absent an address in committee.json"
            ));
        }
        let present: Vec<Seat> =
            record.members.iter().filter(|seat| !self.absent.contains(&seat.address)).cloned().collect();
        if present.len() < record.quorum() {
            let (quorum, all) = (record.quorum(), record.members.len());
            return Err(error!(
                InvalidValue,
                "{quorum} of the {all} members must take part; give --absent fewer of them"
            ));
        }
        Ok(present)
    }

    /// Meets the `seats`, or at least `least` of them, who all agree on who is there. That takes one round.
    fn meet(&mut self, seats: &[Seat], least: usize, terms: Terms) -> Result<Mesh> {
        let board = self.switchboard(seats, terms)?;
        let (own, deadline) = (self.identity.line.name, Instant::now() + self.timeout);
        let wanted: Vec<Name> = seats.iter().map(|seat| seat.name).collect();
        loop {
            let mut mesh = self.runtime.block_on(board.meet(&terms.job, &wanted, least - 1, deadline, self.timeout))?;
            mesh.tap = self.tap.clone();
            let peers: Vec<Name> = mesh.peers().copied().collect();
            let mut there = [&peers[..], &[own]].concat();
            there.sort_unstable();
            let failure = match mesh.dissenter(&peers, &digest_of("fheather 1 committee attendance", there)) {
                Ok(None) => return Ok(mesh),
                Ok(Some(address)) => {
                    error!(Unreachable, "{address} reaches other members than this one; check the network")
                }
                Err(failure) => failure,
            };
            if failure.code() != Code::Unreachable || Instant::now() > deadline {
                return Err(failure);
            }
            drop(mesh);
            std::thread::sleep(REGROUP);
        }
    }

    fn check_listed(&self, record: &Record) -> Result<()> {
        let line = &self.identity.line;
        if record.members.iter().any(|seat| (&seat.address, seat.name) == (&line.address, line.name)) {
            return Ok(());
        }
        Err(error!(InvalidValue, "the list of members lacks this member; add its line: {line}"))
    }

    /// The last round of a run that makes shares. A member that leaves has no signature to give.
    fn conclude(&self, mesh: &mut Mesh, mut record: Record, signature: Option<[u8; 64]>) -> Result<Record> {
        let peers: Vec<Name> = mesh.peers().copied().collect();
        let own = signature.unwrap_or([0; 64]).to_vec();
        let doubt = |failure: fheather_core::Error| {
            error!(
                Unreachable,
                "{failure}. But if any member has finished, copy its finished.json here as committee.json instead"
            )
        };
        let theirs = mesh.broadcast(&peers, &mut own.clone()).map_err(doubt)?;
        for (name, signature) in peers.iter().zip(&theirs).chain([(&self.identity.line.name, &own)]) {
            if let Some(seat) = record.seat_of(name) {
                record.members[seat].signature.copy_from_slice(signature);
            }
        }
        if record.unsigned().is_some() {
            return Err(doubt(cheat("the members signed different records")));
        }
        if signature.is_some() { self.folder.commit(&record) } else { self.folder.leave(&record) }?;
        Ok(record)
    }

    /// Makes a key with all the `members`. `parts` are classic ones, and `progress` counts their bytes.
    pub fn keygen(
        mut self,
        members: &[Line],
        corrupt: usize,
        parts: &[Part],
        progress: &dyn Fn(usize, usize),
    ) -> Result<KeyId> {
        if let Some((record, _)) = &self.state {
            let (path, id) = (self.folder.0.display(), &record.key_id);
            return Err(error!(
                InvalidValue,
                "{path}: this member shares the key {id} already; make a new member for a new key"
            ));
        }
        if let Some(part) = parts.iter().find(|part| !part.is_classic()) {
            return Err(error!(InvalidValue, "a committee makes only the classic parts; leave {part} out"));
        }
        let mut record = Record::planned(members, corrupt)?;
        self.check_listed(&record)?;
        let parts: Vec<Part> =
            Part::ALL.iter().copied().filter(|part| *part == Part::Public || parts.contains(part)).collect();
        let job = digest_of("fheather 1 committee keygen", parts.iter().map(Part::to_string));
        let mut mesh = self.meet(&record.members, record.members.len(), Terms { members: record.digest(), job })?;

        let mut engine = Engine::start(&mut mesh, &record, &self.identity.line.name, &job)?;
        let mut ceremony = Ceremony::start(&mut engine)?;
        record.key_id = ceremony.key_id().to_string();
        let mut pending = self.folder.begin(&record)?;
        let (mut server, mut public) = (pending.draft("server.key")?, pending.draft("public.key")?);
        let (mut done, total, mut public_part) = (0, parts.iter().map(|part| part.byte_len()).sum(), Vec::new());
        for part in parts {
            ceremony.make(part, &mut |bytes| {
                done += bytes.len();
                progress(done, total);
                public_part.extend(bytes.iter().filter(|_| part == Part::Public));
                server.write(bytes)
            })?;
        }
        public.write(&PublicKey::from_server_key(&public_part)?.to_bytes())?;
        [server, public].into_iter().try_for_each(fheather_io::draft::Draft::replace)?;
        pending.vouch(&mut record)?;
        let signature = pending.promise(&record, &self.identity, &ceremony.share())?;
        drop(ceremony);
        drop(engine);
        self.conclude(&mut mesh, record, Some(signature))?.id()
    }

    /// The values of a result, once a quorum has asked for the same bytes. `progress` counts digits.
    pub fn decrypt(mut self, result: &[u8], progress: &dyn Fn(usize, usize)) -> Result<Vec<Value>> {
        let (record, share) = self.take_state()?;
        self.folder.check_keys(&record)?;
        let locked = Locked::read(result)?;
        record.id()?.check("the result", locked.key_id())?;
        let job = digest_of("fheather 1 committee decrypt", [result]);
        let mut mesh = self.meet(&self.present(&record)?, record.quorum(), Terms { members: record.digest(), job })?;
        let mut engine = Engine::start(&mut mesh, &record, &self.identity.line.name, &job)?;
        let all = locked.digits(None)?;
        locked
            .values(open_digits(&mut engine, &share, locked.windows(all.clone()), all.len(), progress)?.iter().copied())
    }

    /// The present committee, and the unsigned record of the next, whose members still have their present channels.
    fn plan(&mut self, change: Change) -> Result<(Record, Option<Share>, Record)> {
        let (old, share) = match change.join {
            Some(old) if self.state.is_none() && old.seat_of(&self.identity.line.name).is_none() => (old, None),
            Some(_) => {
                return Err(error!(InvalidValue, "--join is for a new member, and this is not one; leave it out"));
            }
            None => self.take_state().map(|(record, share)| (record, Some(share)))?,
        };
        let line = |seat: &Seat| Line { address: seat.address.clone(), name: seat.name };
        let lines = change.members.unwrap_or_else(|| old.members.iter().map(line).collect());
        let mut new = Record::planned(&lines, change.corrupt.unwrap_or(old.corrupt))?;
        (new.key_id, new.epoch) = (old.key_id.clone(), old.epoch.saturating_add(1));
        (new.public_key, new.server_key) = (old.public_key, old.server_key);
        let present = self.present(&old)?;
        for seat in &mut new.members {
            if let Some(stayer) = present.iter().find(|other| other.name == seat.name) {
                seat.channel = stayer.channel;
            } else if old.seat_of(&seat.name).is_some() {
                let address = &seat.address;
                return Err(error!(
                    InvalidValue,
                    "{address} is absent, so it cannot stay; give --members a list without it"
                ));
            }
        }
        if share.is_none() || new.seat_of(&self.identity.line.name).is_some() {
            self.check_listed(&new)?;
        }
        Ok((old, share, new))
    }

    /// Replaces every share and every channel key, and gives the new record.
    pub fn refresh(mut self, change: Change) -> Result<Record> {
        let (old, share, mut new) = self.plan(change)?;
        let own = self.identity.line.name;
        let mut seats = self.present(&old)?;
        seats.extend(new.members.iter().filter(|seat| old.seat_of(&seat.name).is_none()).cloned());
        let members = digest_of("fheather 1 committee change", [old.digest(), new.digest()]);
        let job = digest_of("fheather 1 committee refresh", seats.iter().map(|seat| seat.name));
        let mut mesh = self.meet(&seats, seats.len(), Terms { members, job })?;

        let new_share = reshare(&mut mesh, &own, [&old, &new], share.as_ref())?;
        let (peers, renewed): (Vec<Name>, _) = (mesh.peers().copied().collect(), self.identity.renewed()?);
        let channel = renewed.channel().to_vec();
        let channels = mesh.broadcast(&peers, &mut channel.clone())?;
        for (name, channel) in peers.iter().zip(&channels).chain([(&own, &channel)]) {
            if let Some(seat) = new.seat_of(name) {
                new.members[seat].channel.copy_from_slice(channel);
            }
        }
        let promise = || self.folder.begin(&new)?.promise(&new, &renewed, &new_share);
        let signature = new.seat_of(&own).map(|_| promise()).transpose()?;
        self.conclude(&mut mesh, new, signature)
    }
}
