//! Keeps the server, which has no authentication, to this machine and to pages served from it.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::Response;
use fheather_core::{Code, Error};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::problem::Problem;

/// Refuses an address that other machines could reach.
pub fn check_listen_address(address: SocketAddr) -> Result<(), Error> {
    if address.ip().is_loopback() {
        return Ok(());
    }
    let message = format!(
        "{address} is not a loopback address, and the server has no authentication; listen on 127.0.0.1 or [::1]"
    );
    Err(Error::new(Code::InvalidValue, message))
}

/// Checks `Host`, against DNS rebinding, and `Origin`: a browser posts a form without asking CORS first.
pub async fn admit(request: Request, next: Next) -> Result<Response, Problem> {
    let headers = request.headers();
    if !headers.get(header::HOST).is_some_and(|host| is_loopback_host(host.as_bytes())) {
        return Err(Problem::new(
            Code::Unauthorized,
            "the Host header is not a loopback name; connect to 127.0.0.1 or localhost",
        ));
    }
    if !headers.get(header::ORIGIN).is_none_or(is_loopback_origin) {
        return Err(Problem::new(
            Code::Unauthorized,
            "the page's origin is not on loopback; serve it from 127.0.0.1 or localhost",
        ));
    }
    Ok(next.run(request).await)
}

/// Lets pages on loopback read the responses.
pub fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(|origin, _| is_loopback_origin(origin)))
        .allow_methods([Method::GET, Method::PUT, Method::POST, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([header::RETRY_AFTER])
        .max_age(Duration::from_secs(600))
}

fn is_loopback_origin(origin: &HeaderValue) -> bool {
    let origin = origin.as_bytes();
    origin.strip_prefix(b"http://").or_else(|| origin.strip_prefix(b"https://")).is_some_and(is_loopback_host)
}

/// Names under `localhost` are loopback too (RFC 6761, section 6.3).
fn is_loopback_host(host_and_port: &[u8]) -> bool {
    let Ok(authority) = Authority::try_from(host_and_port) else { return false };
    let host = authority.host().to_ascii_lowercase();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_origins_pass() {
        let passes = |origin| is_loopback_origin(&HeaderValue::from_static(origin));
        for origin in ["http://localhost:5173", "https://app.LOCALHOST", "http://127.0.0.1", "http://[::1]:3000"] {
            assert!(passes(origin), "{origin}");
        }
        for origin in ["null", "file://", "http://localhost.example", "http://127.0.0.1.example", "http://notlocalhost"]
        {
            assert!(!passes(origin), "{origin}");
        }
    }

    #[test]
    fn only_loopback_addresses_are_listened_on() {
        for (address, allowed) in [("127.0.0.1:0", true), ("[::1]:1", true), ("0.0.0.0:1", false), ("[::]:1", false)] {
            assert_eq!(check_listen_address(address.parse().unwrap()).is_ok(), allowed, "{address}");
        }
    }
}
