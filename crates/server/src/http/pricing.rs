//! Finds a program's cost by lowering it, and limits how much of the server that lowering can occupy.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use fheather_core::{Code, Cost, Part};
use tokio::sync::Semaphore;

use super::problem::Problem;
use crate::families::{Choice, Offer};
use crate::names::Tenant;
use crate::{blocking, lock};

/// The limits of the quick try. Lowering a program within them takes some hundredths of a second.
const QUICK_ROTATIONS: usize = 20_000;
const QUICK_BYTES: usize = 1 << 20;

/// Lowering the largest program takes seconds and hundreds of megabytes. So each program is first tried within small
/// limits, and those that exceed them wait in a second queue, which lowers one at a time.
pub struct Pricing {
    quick: Line,
    slow: Line,
    max_rotations: usize,
}

/// A queue in which each tenant has at most one request at a time, so that tenants are served round-robin.
struct Line {
    places: Arc<Semaphore>,
    tenants: Mutex<HashMap<Tenant, Arc<Semaphore>>>,
}

impl Line {
    fn new(places: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(places)), tenants: Mutex::default() }
    }

    /// Waits for a place in the queue. Dropping the returned guard gives the place up.
    async fn enter(&self, tenant: Tenant) -> impl Send + use<> {
        let own = {
            let mut tenants = lock(&self.tenants);
            tenants.retain(|_, own| Arc::strong_count(own) > 1);
            tenants.entry(tenant).or_insert_with(|| Arc::new(Semaphore::new(1))).clone()
        };
        (own.acquire_owned().await, self.places.clone().acquire_owned().await)
    }
}

impl Pricing {
    pub fn new(max_rotations: usize) -> Self {
        Self { quick: Line::new(2), slow: Line::new(1), max_rotations }
    }

    /// [`Offer::choose`] under this server's limit.
    pub fn choose(&self, offer: Offer, cost: &Cost, held: &[Part], may_upload: bool) -> Result<Choice, Problem> {
        offer.choose(cost, held, may_upload, self.max_rotations).ok_or_else(|| {
            let limit = self.max_rotations;
            let message = format!(
                "with the expansion of its key the job passes the limit of {limit} rotations; split it, or upload the fast parts"
            );
            Problem::new(Code::TooLarge, message).with_status(StatusCode::UNPROCESSABLE_ENTITY)
        })
    }

    /// Runs `lower` for a program file of `bytes` bytes. Its argument is the number of rotations at which it must give
    /// up.
    pub async fn price<T: Send + 'static>(
        &self,
        tenant: Tenant,
        bytes: usize,
        lower: impl Fn(usize) -> fheather_core::Result<T> + Send + Sync + 'static,
    ) -> Result<T, Problem> {
        let lower = Arc::new(lower);
        let attempt = async |line: &Line, rotations| {
            let place = line.enter(tenant).await;
            let lower = lower.clone();
            blocking(move || (lower(rotations), place).0).await
        };
        let is_too_large =
            |outcome: &fheather_core::Result<T>| outcome.as_ref().is_err_and(|e| e.code() == Code::TooLarge);
        if bytes <= QUICK_BYTES {
            let outcome = attempt(&self.quick, QUICK_ROTATIONS.min(self.max_rotations)).await;
            if !is_too_large(&outcome) {
                return Ok(outcome?);
            }
        }
        attempt(&self.slow, self.max_rotations).await.map_err(|error| match error.code() {
            Code::TooLarge => Problem::from(error).with_status(StatusCode::UNPROCESSABLE_ENTITY),
            _ => error.into(),
        })
    }
}
