//! `/v1/jobs`.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use fheather_core::Code;
use serde::{Deserialize, Serialize};

use super::problem::{Path, Problem, ProblemBody, Query};
use super::{Api, MAX_BODY_BYTES, form};
use crate::server::jobs::{self, Failure, Job, Order, State as Stage};
use crate::server::names::{Id, JobName, KeyName, Tenant};
use crate::server::{Phase, blocking};

/// The longest that a request is kept waiting, which is within what proxies allow.
const MAX_WAIT: Duration = Duration::from_secs(25);

#[derive(Serialize)]
pub struct Status {
    state: &'static str,
    /// Rotations done.
    done: usize,
    total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ProblemBody>,
}

impl From<Job> for Status {
    fn from(job: Job) -> Self {
        let (state, done, error) = match job.state {
            Stage::Queued => ("queued", 0, None),
            Stage::Running { done, .. } => ("running", done.min(job.rotations), None),
            Stage::Done { .. } => ("done", job.rotations, None),
            Stage::Failed { failure } => ("failed", 0, Some(Problem::from(failure).into())),
        };
        Self { state, done, total: job.rotations, error }
    }
}

async fn find(api: &Api, name: JobName) -> Result<Job, Problem> {
    let absent =
        || Problem::new(Code::NotFound, "there is no such job; it was removed or has expired, so start another");
    api.storage.job(name).await?.ok_or_else(absent)
}

/// Starts a job under an id of the client's choosing. A repeat starts nothing.
pub async fn start(
    State(api): State<Arc<Api>>,
    Path(id): Path<Id>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Status>), Problem> {
    let name = JobName { tenant: Tenant::ANONYMOUS, id };
    let too_large = || {
        Problem::new(Code::TooLarge, format!("the request passes the limit of {MAX_BODY_BYTES} bytes; split the job"))
    };
    let (body, _memory) = api.intake.read(body, MAX_BODY_BYTES, too_large).await?;
    let order = form::read(&headers, body).await?;
    let bytes = order.to_bytes();
    let digest = Order::digest(&bytes);
    let job = match api.storage.job(name).await? {
        Some(earlier) => earlier,
        None => {
            let evaluation = blocking(move || order.lower(NonZeroUsize::MIN)).await?;
            let (key_id, cost) = (evaluation.key_id(), evaluation.cost().clone());
            let missing = api.storage.key(KeyName { tenant: name.tenant, id: key_id }).await?.lacking(&cost.parts);
            if !missing.is_empty() {
                return Err(Failure::missing_parts(key_id, missing).into());
            }
            let job = Job {
                key_id: Some(key_id),
                digest,
                rotations: cost.rotations,
                bytes: bytes.len(),
                parts: cost.parts,
                lost_attempts: 0,
                since: jobs::now(),
                state: Stage::Queued,
            };
            api.storage.enqueue(name, job, bytes).await?
        }
    };
    if job.key_id.is_some() && job.digest != digest {
        let message = "another job has this id; draw a new one for each job";
        return Err(Problem::new(Code::InvalidValue, message).with_status(StatusCode::CONFLICT));
    }
    Ok((StatusCode::ACCEPTED, Json(job.into())))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patience {
    /// Milliseconds to wait for the job's end.
    #[serde(default)]
    wait: u32,
}

/// Says how far a job has come, once it has ended or the wait is over.
pub async fn show(
    State(api): State<Arc<Api>>,
    Path(id): Path<Id>,
    Query(Patience { wait }): Query<Patience>,
) -> Result<Json<Status>, Problem> {
    let name = JobName { tenant: Tenant::ANONYMOUS, id };
    let job = find(&api, name).await?;
    if job.has_ended() || wait == 0 {
        return Ok(Json(job.into()));
    }
    let mut phase = api.phase.clone();
    tokio::select! {
        () = api.board.ended(name) => {}
        () = tokio::time::sleep(MAX_WAIT.min(Duration::from_millis(wait.into()))) => {}
        _ = phase.wait_for(|phase| *phase != Phase::Serving) => {}
    }
    Ok(Json(find(&api, name).await?.into()))
}

/// Gives the encrypted result of a job that is done.
pub async fn result(State(api): State<Arc<Api>>, Path(id): Path<Id>) -> Result<Vec<u8>, Problem> {
    let name = JobName { tenant: Tenant::ANONYMOUS, id };
    let claim = match find(&api, name).await?.state {
        Stage::Done { claim } => claim,
        Stage::Failed { failure } => return Err(Problem::from(failure).with_status(StatusCode::CONFLICT)),
        Stage::Queued | Stage::Running { .. } => {
            let message = "the job has not ended; wait for it first";
            return Err(Problem::new(Code::NotFound, message).with_status(StatusCode::CONFLICT));
        }
    };
    let result = api.storage.objects.get(&jobs::result_object(name, claim)).await?;
    result.ok_or_else(|| Problem::new(Code::NotFound, "the job's result is gone; start another"))
}

/// Stops a job if it has not ended, and removes it with its result.
pub async fn remove(State(api): State<Arc<Api>>, Path(id): Path<Id>) -> Result<StatusCode, Problem> {
    let name = JobName { tenant: Tenant::ANONYMOUS, id };
    if !api.storage.remove_job(name).await? {
        api.storage.forestall(name).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}
