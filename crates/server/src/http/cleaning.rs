//! Verifies a proven upload, and has a worker clean it while its request waits.

use std::time::Duration;

use fheather_core::{Code, Mode, Part};

use super::access::Caller;
use super::api::Api;
use super::problem::Problem;
use crate::families::Offer;
use crate::jobs::{self, Failure, Order, State, Terms};
use crate::names::{Id, JobName, KeyName};
use crate::storage::Storage;
use crate::{Phase, blocking, values};

/// How often the job's record is read, in case the board has missed its end.
const POLL: Duration = Duration::from_secs(2);

/// Removes a job when it is dropped, so that a client which leaves stops the work.
struct Errand(Storage, JobName);

impl Drop for Errand {
    fn drop(&mut self) {
        let (storage, name) = (self.0.clone(), self.1);
        // A job that is not removed expires.
        tokio::spawn(async move { storage.remove_job(name).await });
    }
}

impl Api {
    /// The cleaned value of a proven upload. Nothing is written before its proof has passed.
    pub(super) async fn clean(
        &self,
        caller: &Caller,
        key: KeyName,
        offer: Offer,
        upload: Vec<u8>,
        context: Vec<u8>,
    ) -> Result<Vec<u8>, Problem> {
        let (mode, upload) =
            blocking(move || values::summarise(key, &upload).map(|found| (found.mode, upload))).await?;
        if mode != Some(Mode::Proven) {
            let message = "the file has no proof; encrypt it with the public key and this context";
            return Err(Problem::new(Code::InvalidValue, message));
        }
        let storage = &self.status.storage;
        let lacking = || Failure::missing_parts(key.id, vec![Part::Public]);
        let stamp = storage.key(key).await?.stamp(Part::Public).ok_or_else(lacking)?;
        let public = storage.sound_part(key, Part::Public, stamp).await?.ok_or_else(lacking)?;
        let terms = Terms { inputs: 1, context: Some(context), ..Terms::default() };
        let name = JobName { tenant: key.tenant, id: Id::random() };
        let order = Order { terms, program: public, files: vec![upload] };
        let (job, order) = self.price_order(caller, name, name.id, offer, order).await?;
        let _errand = Errand(storage.clone(), name);
        storage.enqueue(name, job, order).await?;
        self.outcome(name).await
    }

    async fn outcome(&self, name: JobName) -> Result<Vec<u8>, Problem> {
        let storage = &self.status.storage;
        let lost = || Problem::new(Code::Busy, "the upload's cleaning was stopped; store it again");
        let mut phase = self.status.phase.clone();
        loop {
            tokio::select! {
                () = self.status.board.ended(name) => {}
                () = tokio::time::sleep(POLL) => {}
                _ = phase.wait_for(|phase| *phase == Phase::Stopping) => return Err(lost()),
            }
            match storage.job(name).await?.ok_or_else(lost)?.state {
                State::Done { claim } => {
                    return storage.objects.get(&jobs::result_object(name, claim)).await?.ok_or_else(lost);
                }
                State::Failed { failure } => return Err(failure.into()),
                State::Queued | State::Running { .. } => {}
            }
        }
    }
}
