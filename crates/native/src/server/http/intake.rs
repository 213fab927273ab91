//! Keeps the bodies of requests and responses within a budget of memory, and reads requests within one of time.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use fheather_core::Code;
use futures_util::StreamExt;
use http_body::{Frame, SizeHint};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use super::problem::Problem;

/// The slowest that a body may come, on average, in bytes a second.
const LEAST_RATE: u64 = 1000;
/// How long a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

pub struct Intake {
    kibibytes: Arc<Semaphore>,
    /// How long a body may stall.
    patience: Duration,
}

/// A claim on the budget, given back when dropped.
pub struct Claim(OwnedSemaphorePermit);

fn busy() -> Problem {
    Problem::overloaded("the server is moving too much at once; try again shortly")
}

impl Claim {
    /// A response's body, which holds the claim until it is sent.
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
    pub fn new(bytes: usize, patience: Duration) -> Self {
        Self { kibibytes: Arc::new(Semaphore::new(bytes.div_ceil(1024))), patience }
    }

    pub fn claim(&self, bytes: usize) -> Result<Claim, Problem> {
        let kibibytes = u32::try_from(bytes.div_ceil(1024)).unwrap_or(u32::MAX);
        self.kibibytes.clone().try_acquire_many_owned(kibibytes).map(Claim).map_err(|_| busy())
    }

    /// Reads a body of at most `limit` bytes, which `too_large` explains. Memory is claimed as the bytes come, so a
    /// client that states a length and sends nothing holds none.
    pub async fn read(
        &self,
        body: Body,
        limit: usize,
        too_large: impl Fn() -> Problem,
    ) -> Result<(Vec<u8>, Claim), Problem> {
        let stated = body.size_hint().lower();
        if stated > limit as u64 {
            return Err(too_large());
        }
        if stated > 1024 * self.kibibytes.available_permits() as u64 {
            return Err(busy());
        }
        let mut chunks = body.into_data_stream();
        let (start, mut bytes, mut claim) = (Instant::now(), Vec::new(), self.claim(0)?);
        loop {
            let earned = start + Duration::from_secs(bytes.len() as u64 / LEAST_RATE);
            let next = timeout_at(earned.min(Instant::now()) + self.patience, chunks.next()).await.map_err(|_| {
                Problem::new(Code::Busy, "the request's body came too slowly; send it again")
                    .with_status(StatusCode::REQUEST_TIMEOUT)
            })?;
            let Some(chunk) = next else { return Ok((bytes, claim)) };
            let broke = |error| Problem::new(Code::Corrupt, format!("the upload broke off: {error}; send it again"));
            let chunk = chunk.map_err(broke)?;
            let length = bytes.len() + chunk.len();
            if length > limit {
                return Err(too_large());
            }
            claim.0.merge(self.claim(length.saturating_sub(1024 * claim.0.num_permits()))?.0);
            bytes.extend_from_slice(&chunk);
        }
    }
}

/// A body whose unread rest is read and thrown away when it is dropped. Closing on a client that is still sending
/// would reset the connection, and lose the refusal.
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
    async fn a_full_server_is_busy_until_a_request_ends() {
        let intake = Intake::new(10_000, Duration::from_secs(1));
        let read = || intake.read(vec![7; 6000].into(), 6000, || unreachable!());
        let first = read().await.ok().unwrap();
        assert!(first.0 == [7; 6000] && read().await.is_err());
        drop(first);
        assert!(read().await.is_ok());
    }
}
