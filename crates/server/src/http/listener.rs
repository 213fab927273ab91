//! Accepts connections, and drops those that stall.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio_io_timeout::TimeoutStream;

use crate::Phase;

/// The most open connections. Each buffers up to [`BUFFER_BYTES`], so this bounds their memory. Further ones wait in
/// the system's backlog.
const MAX_CONNECTIONS: usize = 4096;
const BUFFER_BYTES: usize = 64 << 10;

/// Serves until the process stops and the requests in flight are answered. A connection is closed if, for the time
/// `patience`, it sends no complete request head or reads none of a response.
pub async fn serve(listener: TcpListener, router: Router, patience: Duration, mut phase: watch::Receiver<Phase>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER_BYTES);
    let mut stopping = pin!(async { drop(phase.wait_for(|phase| *phase == Phase::Stopping).await) });
    loop {
        let (place, accepted) = tokio::select! {
            next = async { (places.clone().acquire_owned().await, listener.accept().await) } => next,
            () = &mut stopping => break,
        };
        match accepted {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                let mut stream = TimeoutStream::new(stream);
                stream.set_write_timeout(Some(patience));
                let service = TowerToHyperService::new(router.clone());
                let connection = connections.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), service));
                tokio::spawn(async move { drop((connection.await, place)) });
            }
            // Most likely the process has no file descriptor left, until some connection ends.
            Err(cause) => {
                tracing::error!(%cause, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    connections.shutdown().await;
}
