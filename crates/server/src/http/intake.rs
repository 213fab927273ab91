//! Limits the memory that the bodies of requests and responses take, and the time that a request's body may take to
//! arrive.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use fheather_core::Code;
use futures_util::StreamExt;
use http_body::{Frame, SizeHint};
use tokio::time::{Instant, timeout, timeout_at};

use super::problem::Problem;
use crate::lock;
use crate::names::Tenant;

/// The slowest rate that a client may keep up. Each byte that arrives moves the deadline on by this much, but never to
/// more than the timeout from now, so a fast start earns no credit for a later stall.
const TIME_PER_BYTE: Duration = Duration::from_millis(1);
/// How long the rest of a refused request's body is read and discarded.
const LINGER: Duration = Duration::from_secs(5);

/// The memory budget for bodies. A tenant may hold at most twice as many bytes as remain free, so a few tenants cannot
/// exhaust it.
pub struct Intake {
    ledger: Arc<Mutex<Ledger>>,
    /// The timeout: how long a body may stall.
    patience: Duration,
}

struct Ledger {
    free: usize,
    held: HashMap<Tenant, usize>,
}

/// A reservation of bytes from the budget, which is released when it is dropped.
pub struct Claim {
    ledger: Arc<Mutex<Ledger>>,
    tenant: Tenant,
    bytes: usize,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut ledger = lock(&self.ledger);
        ledger.free += self.bytes;
        match ledger.held.remove(&self.tenant).unwrap_or(0) - self.bytes {
            0 => None,
            rest => ledger.held.insert(self.tenant, rest),
        };
    }
}

impl Claim {
    fn grow(&mut self, bytes: usize) -> Result<(), Problem> {
        let mut ledger = lock(&self.ledger);
        let held = ledger.held.get(&self.tenant).unwrap_or(&0).saturating_add(bytes);
        let free = ledger.free.checked_sub(bytes).filter(|free| held <= free.saturating_mul(2));
        ledger.free = free.ok_or_else(|| Problem::overloaded("too much is on its way at once; try again shortly"))?;
        ledger.held.insert(self.tenant, held);
        self.bytes += bytes;
        Ok(())
    }

    /// Makes a response's body that keeps the reservation until it has been sent.
    pub fn hold(self, bytes: Vec<u8>) -> Bytes {
        struct Held(Vec<u8>, #[expect(dead_code, reason = "it is only dropped")] Claim);
        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        Bytes::from_owner(Held(bytes, self))
    }
}

impl Intake {
    /// A budget in which a tenant that is alone can hold `share` bytes.
    pub fn new(share: usize, patience: Duration) -> Self {
        let ledger = Ledger { free: share.saturating_add(share / 2), held: HashMap::new() };
        Self { ledger: Arc::new(Mutex::new(ledger)), patience }
    }

    pub fn claim(&self, tenant: Tenant, bytes: usize) -> Result<Claim, Problem> {
        let mut claim = Claim { ledger: self.ledger.clone(), tenant, bytes: 0 };
        claim.grow(bytes).map(|()| claim)
    }

    /// Reads a body of at most `limit` bytes, which `too_large` explains. Memory is claimed as the bytes come, so a
    /// client that states a length and sends nothing holds none.
    pub async fn read(
        &self,
        tenant: Tenant,
        body: Body,
        limit: usize,
        too_large: impl Fn() -> Problem,
    ) -> Result<(Vec<u8>, Claim), Problem> {
        let stated = usize::try_from(body.size_hint().lower()).ok().filter(|stated| *stated <= limit);
        // If the stated length does not fit in the budget now, refuse before the client sends the body.
        drop(self.claim(tenant, stated.ok_or_else(&too_large)?)?);
        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        let mut claim = self.claim(tenant, 0)?;
        let mut deadline = Instant::now() + self.patience;
        let slow = |_| {
            Problem::new(Code::Busy, "the request's body came too slowly; send it again")
                .with_status(StatusCode::REQUEST_TIMEOUT)
        };
        while let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(slow)? {
            let broke = |error| Problem::new(Code::Corrupt, format!("the upload broke off: {error}; send it again"));
            let chunk = chunk.map_err(broke)?;
            if bytes.len() + chunk.len() > limit {
                return Err(too_large());
            }
            claim.grow(chunk.len())?;
            bytes.extend_from_slice(&chunk);
            deadline = (deadline + TIME_PER_BYTE * chunk.len() as u32).min(Instant::now() + self.patience);
        }
        Ok((bytes, claim))
    }
}

/// A request body whose unread remainder is read and discarded when it is dropped. Closing the socket while the client
/// is still sending would reset the connection, and the client would never see the error response.
pub struct Lingering(pub Body);

impl HttpBody for Lingering {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(cx)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if !self.0.is_end_stream() {
            let mut chunks = std::mem::take(&mut self.0).into_data_stream();
            tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = chunks.next().await {} }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_tenant_is_busy_until_its_request_ends_and_leaves_room_for_others() {
        let intake = Intake::new(10_000, Duration::from_secs(1));
        let [ann, bob] = [0; 2].map(|_| Tenant(crate::names::Id::random()));
        let read = |tenant, bytes| intake.read(tenant, vec![7; bytes].into(), 10_000, || unreachable!());
        let first = read(ann, 10_000).await.ok().unwrap();
        assert!(first.0 == [7; 10_000] && read(ann, 1).await.is_err() && read(bob, 3000).await.is_ok());
        drop(first);
        assert!(read(ann, 10_000).await.is_ok() && lock(&intake.ledger).held.is_empty());
    }
}
