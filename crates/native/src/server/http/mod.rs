//! The HTTP interface.

mod form;
mod intake;
mod jobs;
mod keys;
pub mod loopback;
mod problem;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{get, put};
use fheather_core::Code;
use tokio::sync::watch;

use self::intake::{Intake, Lingering};
use self::problem::Problem;
use super::Phase;
use super::jobs::Board;
use super::storage::Storage;

const MAX_BODY_BYTES: usize = 128 << 20;

/// What all requests share.
struct Api {
    storage: Storage,
    board: Arc<Board>,
    intake: Intake,
    phase: watch::Receiver<Phase>,
}

pub fn router(storage: Storage, board: Arc<Board>, phase: watch::Receiver<Phase>) -> Router {
    let intake = Intake::new(2 * MAX_BODY_BYTES, Duration::from_secs(60));
    Router::new()
        .route("/v1/keys/{keyId}", get(keys::show))
        .route("/v1/keys/{keyId}/parts/{part}", put(keys::upload))
        .route("/v1/jobs/{jobId}", put(jobs::start).get(jobs::show).delete(jobs::remove))
        .route("/v1/jobs/{jobId}/result", get(jobs::result))
        .fallback(unknown_path)
        .method_not_allowed_fallback(wrong_method)
        .layer(loopback::cors())
        .layer(middleware::from_fn(loopback::admit))
        .layer(middleware::from_fn(log))
        .with_state(Arc::new(Api { storage, board, intake, phase }))
}

async fn unknown_path(uri: Uri) -> Problem {
    Problem::new(
        Code::NotFound,
        format!("nothing is at {}; this fheather server has /v1/keys and /v1/jobs", uri.path()),
    )
}

async fn wrong_method(method: Method, uri: Uri) -> Problem {
    let message = format!("{} does not take {method}; use a method from the Allow header", uri.path());
    Problem::new(Code::InvalidValue, message).with_status(StatusCode::METHOD_NOT_ALLOWED)
}

async fn log(request: Request, next: Next) -> Response {
    let (start, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let mut response = next.run(request.map(|body| Body::new(Lingering(body)))).await;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    tracing::info!(%method, path = ?uri.path(), status = response.status().as_u16(), ms = start.elapsed().as_millis());
    response
}
