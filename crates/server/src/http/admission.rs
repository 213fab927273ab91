//! Checks a job, and queues it if there is room.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;

use fheather_core::Code;
use fheather_io::arguments::parse_seed;

use super::access::Caller;
use super::api::Api;
use super::form::{Form, misshapen};
use super::problem::Problem;
use super::values::Handle;
use crate::families::{Choice, Offer};
use crate::jobs::{Failure, Job, Order, State, Terms};
use crate::names::{self, Id, JobName, KeyName, Tenant};
use crate::options;
use crate::tokens::Scope;
use crate::values::ValueId;

/// The most handles of stored values that one job may name.
const MAX_HANDLES: usize = 1 << 16;

/// A tenant may have this many times its limit of unfinished jobs on record, counting the finished jobs whose results
/// have not been collected.
const RECORDS_PER_JOB: usize = 10;

/// Numbers the distinct values that handles name, in the order of their first use.
#[derive(Default)]
struct Distinct {
    places: HashMap<(KeyName, ValueId), usize>,
    wanted: Vec<(KeyName, ValueId, Vec<String>)>,
}

impl Distinct {
    fn place(&mut self, key: KeyName, handle: Handle) -> (usize, String) {
        let at = *self.places.entry((key, handle.id.clone())).or_insert(self.wanted.len());
        if at == self.wanted.len() {
            self.wanted.push((key, handle.id, Vec::new()));
        }
        self.wanted[at].2.push(handle.field.clone());
        (at, handle.field)
    }
}

impl Api {
    /// Whether one more cancellation may be put on record. They have a limit of their own, and hold up no job.
    pub(super) fn may_forestall(&self, tenant: Tenant) -> bool {
        let postings = self.status.board.postings();
        let forestalled = postings.range(JobName::all_of(tenant)).filter(|(_, posting)| posting.job.is_forestalled());
        forestalled.count() < RECORDS_PER_JOB * self.limits.max_jobs.get() as usize
    }

    /// Refuses one more job, of `bytes`, if the queue is full.
    pub(super) fn check_room(&self, tenant: Tenant, bytes: usize) -> Result<(), Problem> {
        let max_jobs = self.limits.max_jobs.get() as usize;
        let postings = self.status.board.postings();
        let own = || postings.range(JobName::all_of(tenant)).map(|(_, posting)| &posting.job);
        let unfinished = || own().filter(|job| !job.has_ended());
        let message = if unfinished().count() >= max_jobs {
            format!("the limit of {max_jobs} unfinished jobs is reached; wait for one to end")
        } else if own().filter(|job| !job.is_forestalled()).count() >= RECORDS_PER_JOB * max_jobs {
            "too many jobs wait to be collected; delete those that have ended".into()
        } else if unfinished().map(|job| job.bytes).sum::<usize>()
            > options::bytes(self.limits.max_storage).saturating_sub(bytes)
        {
            "the unfinished jobs are as large as the limit on storage; wait for one to end".into()
        } else if postings.values().filter(|posting| !posting.job.has_ended()).count()
            >= self.limits.max_queue.get() as usize
        {
            "the server's queue is full; try again shortly".into()
        } else {
            return Ok(());
        };
        Err(Problem::overloaded(message))
    }

    /// Queues the job that a form describes; `request` is the form's digest. Returns the job that then has the name,
    /// which is an earlier one if the request is a retry.
    pub(super) async fn admit(
        &self,
        caller: &Caller,
        name: JobName,
        request: Id,
        offer: Offer,
        mut form: Form,
    ) -> Result<Job, Problem> {
        let reproducible: bool = form.json("reproducible")?;
        if reproducible && form.has("name") {
            // Its bytes would let the caller test guesses of the program's constants.
            let message = "a registered program cannot be run reproducibly; send the program itself, or leave that out";
            return Err(Problem::new(Code::InvalidValue, message));
        }
        let (program, _copy) = self.program(name.tenant, &mut form).await?;
        let mut files: Vec<_> = std::iter::from_fn(|| form.take("input")).collect();
        if !files.is_empty() {
            self.access.check_unproven(caller)?;
        }
        let seed = form.text("seed").map(|text| parse_seed(&text)).transpose()?;
        let seed = seed.or_else(|| (!reproducible).then(names::random_bytes));
        let key_id = form.text("keyId").map(|text| text.parse()).transpose()?;
        let mut terms =
            Terms { inputs: files.len(), keep: form.json("keep")?, seed, key_id, reproducible, ..Terms::default() };
        let handles: BTreeMap<String, Vec<Handle>> = form.json("handles")?;
        if !terms.keep.is_empty() {
            caller.tenant(&[Scope::Store])?;
        }
        if files.is_empty() && handles.is_empty() && key_id.is_none() {
            return Err(misshapen("no input, no handles and no keyId"));
        }
        if handles.values().map(Vec::len).sum::<usize>() > MAX_HANDLES {
            let message = format!("the job has more than {MAX_HANDLES} handles; store larger arrays, or split it");
            return Err(Problem::new(Code::TooLarge, message));
        }

        let mut distinct = Distinct::default();
        for (input, handles) in handles {
            let place = |handle: Handle| Ok(distinct.place(caller.key(&[Scope::Run], &handle.key_id)?, handle));
            terms.handles.insert(input, handles.into_iter().map(place).collect::<Result<_, Problem>>()?);
        }
        terms.labels = distinct.wanted.iter().map(|(_, id, _)| id.label()).collect();
        let room = self.max_body().saturating_sub(files.iter().map(Vec::len).sum());
        let (stored, _memory) = self.load(name.tenant, distinct.wanted, room).await?;
        files.extend(stored);

        let (job, bytes) = self.price_order(caller, name, request, offer, Order { terms, program, files }).await?;
        Ok(self.status.storage.enqueue(name, job, bytes).await?)
    }

    /// Checks an order, and that its key has the parts and the queue the room. Gives its record and its bytes.
    pub(super) async fn price_order(
        &self,
        caller: &Caller,
        name: JobName,
        request: Id,
        offer: Offer,
        order: Order,
    ) -> Result<(Job, Vec<u8>), Problem> {
        let bytes = order.to_bytes();
        let program_bytes = order.program.len();
        let lower = move |rotations| {
            order.lower(NonZeroUsize::MIN, rotations).map(|evaluation| (evaluation.key_id(), evaluation.cost().clone()))
        };
        let (key_id, cost) = self.pricing.price(name.tenant, program_bytes, lower).await?;
        caller.check_key(key_id)?;
        let key = KeyName { tenant: name.tenant, id: key_id };
        let held = self.status.storage.touch_key(key, self.limits.key_expiry.map(options::seconds)).await?;
        let Choice { parts, missing } = self.pricing.choose(offer, &cost, &held, caller.may_upload_keys())?;
        if !missing.is_empty() {
            return Err(Failure::missing_parts(key_id, missing).into());
        }
        let job = Job {
            key_id: Some(key_id),
            request,
            digest: Order::digest(&bytes),
            rotations: cost.rotations,
            gate_weight: cost.weight(&[]) - cost.rotations,
            bytes: bytes.len(),
            parts,
            lost_attempts: 0,
            since: crate::now(),
            brief: false,
            state: State::Queued,
        };
        self.check_room(name.tenant, job.bytes)?;
        Ok((job, bytes))
    }
}
