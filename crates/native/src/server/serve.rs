//! `fheather serve`.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use axum::serve::ListenerExt;
use fheather_core::{Code, Error, Result};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::timeout;

use super::jobs::Board;
use super::signals::Signals;
use super::storage::Storage;
use super::worker::Worker;
use super::{Phase, expiry, http};
use crate::commands::all_threads;
use crate::terminal;

/// Memory for prepared keys.
const KEY_CACHE_BYTES: usize = 1 << 30;
/// How long jobs and requests in hand get to finish, after a signal to stop.
const GRACE: Duration = Duration::from_secs(10);

/// The arguments of `serve`.
#[derive(clap::Args)]
pub struct Serve {
    /// A loopback address; port 0 takes any free port
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8420", value_parser = parse_address)]
    listen: SocketAddr,
    /// The folder that keeps keys and jobs
    #[arg(long, value_name = "DIR", default_value = "fheather-data")]
    data: PathBuf,
    /// How many threads compute, over all requests
    #[arg(long, value_name = "N", default_value_t = all_threads())]
    threads: NonZeroUsize,
}

fn parse_address(text: &str) -> std::result::Result<SocketAddr, &'static str> {
    let address = match text.strip_prefix("localhost:") {
        Some(port) => port.parse().ok().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into()),
        None => text.parse().ok(),
    };
    address.ok_or("expected an address and a port, such as 127.0.0.1:8420 or [::1]:8420")
}

impl Serve {
    /// Serves until SIGINT or SIGTERM.
    pub fn execute(self) -> Result<()> {
        http::loopback::check_listen_address(self.listen)?;
        tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).log_internal_errors(false).init();
        // Two threads move bytes; all computing is on others.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.map_err(cannot_serve)?;
        let outcome = runtime.block_on(self.serve());
        runtime.shutdown_background();
        outcome
    }

    async fn serve(self) -> Result<()> {
        let listener = TcpListener::bind(self.listen).await.map_err(|error| {
            let code = if error.kind() == io::ErrorKind::AddrInUse { Code::Busy } else { Code::InvalidValue };
            Error::new(code, format!("cannot listen on {}: {error}; give --listen another port", self.listen))
        })?;
        let (storage, (phase, mut phases)) = (Storage::embedded(&self.data)?, watch::channel(Phase::Serving));
        let board = Board::follow(storage.clone()).await?;
        let worker = Worker::new(storage.clone(), board.clone(), self.threads, KEY_CACHE_BYTES, phases.clone())?;
        let worker = tokio::spawn(worker.run(true));
        tokio::spawn(expiry::sweep_regularly(storage.clone(), board.clone(), Duration::from_secs(86_400)));
        let mut signals = Signals::new().map_err(cannot_serve)?;
        tracing::info!(data = ?self.data, threads = self.threads, backend = fheather_core::backend()?, "ready");
        terminal::print(format!("listening on http://{}", listener.local_addr().map_err(cannot_serve)?))?;

        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server = axum::serve(listener, http::router(storage, board, phases.clone()))
            .with_graceful_shutdown(async move { drop(phases.wait_for(|phase| *phase != Phase::Serving).await) });
        let mut ended = std::pin::pin!(async { drop(tokio::join!(server.into_future(), worker)) });
        let deadline = async {
            signals.next().await;
            tracing::info!("stopping once the work in hand is done; signal again to stop now");
            phase.send_replace(Phase::Draining);
            let _ = timeout(GRACE, signals.next()).await;
            phase.send_replace(Phase::Stopping);
        };
        tokio::select! {
            () = &mut ended => {}
            () = deadline => drop(timeout(Duration::from_secs(2), ended).await),
        }
        Ok(())
    }
}

fn cannot_serve(error: io::Error) -> Error {
    Error::new(Code::Internal, format!("cannot run the server: {error}"))
}
