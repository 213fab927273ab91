//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;

use super::access::Caller;
use super::api::Api;
use super::problem::Problem;
use crate::tokens::Scope;

/// Answers while the process lives.
#[utoipa::path(
    get, path = "/healthz", operation_id = "getHealth", security(()), responses((status = OK, body = String)),
)]
pub async fn health() -> &'static str {
    "alive\n"
}

/// Answers 503 while the process is stopping, its storage is out of reach, or it has no key to verify tokens with.
#[utoipa::path(
    get, path = "/readyz", operation_id = "getReadiness", security(()), responses((status = OK, body = String)),
)]
pub async fn readiness(State(api): State<Arc<Api>>) -> Result<&'static str, Problem> {
    api.access.readiness()?;
    api.status.readiness().await
}

/// Gives this process's metrics, for Prometheus.
#[utoipa::path(
    get, path = "/metrics", operation_id = "getMetrics", security(("token" = ["metrics"])),
    responses((status = OK, body = String, content_type = "application/openmetrics-text")),
)]
pub async fn metrics(State(api): State<Arc<Api>>, caller: Caller) -> Result<impl IntoResponse, Problem> {
    caller.tenant(&[Scope::Metrics])?;
    Ok(api.status.metrics())
}
