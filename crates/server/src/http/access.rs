//! Authentication and CORS.
//!
//! A server with token keys admits any caller with a valid token, and pages from the listed origins. A server without
//! them admits only this machine, and pages that it serves on loopback.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::Response;
use clap::ValueEnum;
use fheather_core::{Code, Error, KeyId};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::problem::{Denial, Problem};
use crate::allowance::Allowance;
use crate::names::{KeyName, Tenant};
use crate::tokens::{Grant, Issuers, Scope};

pub struct Access {
    issuers: Option<Issuers>,
    origins: Vec<String>,
    requires_proofs: bool,
}

impl Access {
    /// Refuses to open a server without authentication to other machines, or to their pages.
    pub fn new(listen: SocketAddr, issuers: Option<Issuers>, origins: Vec<String>) -> Result<Self, Error> {
        if issuers.is_some() {
            return Ok(Self { issuers, origins, requires_proofs: false });
        }
        let is_far = |origin: &&String| !origin.parse().is_ok_and(|origin| is_loopback_origin(&origin));
        let message = match origins.iter().find(is_far) {
            _ if !listen.ip().is_loopback() => format!("{listen} is not a loopback address"),
            Some(origin) => format!("{origin} is not a loopback origin"),
            None => return Ok(Self { issuers, origins, requires_proofs: false }),
        };
        let remedy = "and the server has no authentication; give --jwt-key or --jwks-url, or keep to 127.0.0.1";
        Err(Error::new(Code::InvalidValue, format!("{message}, {remedy}")))
    }

    /// Refuses to require proofs where every caller counts as the key's owner.
    pub fn requiring_proofs(self, requires_proofs: bool) -> Result<Self, Error> {
        if requires_proofs && self.is_open() {
            let message =
                "--require-proofs tells a key's owner from others by their tokens; give --jwt-key or --jwks-url too";
            return Err(Error::new(Code::InvalidValue, message));
        }
        Ok(Self { requires_proofs, ..self })
    }

    /// Refuses a caller that may bring a ciphertext only with a proof.
    pub fn check_unproven(&self, caller: &Caller) -> Result<(), Problem> {
        if self.requires_proofs && !caller.may_upload_keys() {
            let cause = "this server takes only proven uploads, unless the token has the scope \"keys\"";
            return Err(Problem::new(
                Code::InvalidValue,
                format!("{cause}; encrypt with a context, and store with it"),
            ));
        }
        Ok(())
    }

    pub fn is_open(&self) -> bool {
        self.issuers.is_none()
    }

    /// Fails while no token at all can be verified.
    pub fn readiness(&self) -> Result<(), Problem> {
        match &self.issuers {
            Some(Issuers { secrets: None, hosted: Some(hosted) }) if !hosted.has_keys() => {
                Err(Problem::new(Code::Busy, "no key of the provider of logins is known yet; check --jwks-url"))
            }
            _ => Ok(()),
        }
    }

    /// Identifies the sender of a request by its bearer token. An open server has one tenant, who has every scope.
    pub async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let Some(issuers) = &self.issuers else {
            let scopes = Scope::value_variants().to_vec();
            return Ok(Caller(Grant {
                tenant: Tenant::ANONYMOUS,
                scopes,
                is_default: false,
                key: None,
                allowance: None,
            }));
        };
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Problem::denied(
                Denial::NoToken,
                "this server needs a bearer token; pass one as the option token",
            ));
        };
        issuers.verify(token.trim()).await.map(Caller).map_err(|error| match error.code() {
            Code::Unauthorized => Problem::denied(Denial::InvalidToken, error.to_string()),
            _ => error.into(),
        })
    }

    /// Lets the admitted pages read the responses.
    pub fn cors(&self) -> CorsLayer {
        let is_open = self.is_open();
        let listed = self.origins.clone();
        let admits = move |origin: &HeaderValue, _: &Parts| {
            (is_open && is_loopback_origin(origin)) || listed.iter().any(|listed| listed == "*" || listed == origin)
        };
        CorsLayer::new()
            .allow_origin(AllowOrigin::predicate(admits))
            .allow_methods([Method::GET, Method::PUT, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([header::RETRY_AFTER])
            .max_age(Duration::from_secs(600))
    }
}

/// Who sent a request. A handler learns the tenant only by naming the scopes that it needs.
pub struct Caller(Grant);

impl Caller {
    pub fn tenant(&self, needs: &[Scope]) -> Result<Tenant, Problem> {
        let remedy = match self.0.is_default {
            true => "have the operator add it to --default-scope",
            false => "get one whose scope claim has it as a whole word, with spaces between the words",
        };
        let lacking = |scope| format!("the token lacks the scope \"{scope}\"; {remedy}");
        let lacking = needs.iter().find(|scope| !self.0.scopes.contains(scope)).map(lacking);
        lacking.map_or(Ok(self.0.tenant), |message| Err(Problem::denied(Denial::InsufficientScope, message)))
    }

    pub fn may_upload_keys(&self) -> bool {
        self.0.scopes.contains(&Scope::Keys)
    }

    pub fn key(&self, needs: &[Scope], key_id: &str) -> Result<KeyName, Problem> {
        let key = KeyName { tenant: self.tenant(needs)?, id: key_id.parse()? };
        self.check_key(key.id).map(|()| key)
    }

    pub fn reaches(&self, key_id: KeyId) -> bool {
        self.0.key.is_none_or(|own| own == key_id)
    }

    pub fn check_key(&self, key_id: KeyId) -> Result<(), Problem> {
        let Some(own) = self.0.key.filter(|own| *own != key_id) else { return Ok(()) };
        let message = format!("the token is held to the key {own}; use that key, or get another token");
        Err(Problem::denied(Denial::InsufficientScope, message))
    }

    pub fn allowance(&self) -> Option<Allowance> {
        self.0.allowance
    }
}

/// Guards a server that has no authentication. It checks `Host` against DNS rebinding, and checks `Origin` because a
/// browser posts a form with no CORS preflight.
pub async fn keep_to_loopback(request: Request, next: Next) -> Result<Response, Problem> {
    let headers = request.headers();
    let message = if !headers.get(header::HOST).is_some_and(|host| is_loopback_host(host.as_bytes())) {
        "the Host header is not a loopback name; connect to 127.0.0.1 or localhost"
    } else if !headers.get(header::ORIGIN).is_none_or(is_loopback_origin) {
        "the page's origin is not on loopback; serve it from 127.0.0.1 or localhost"
    } else {
        return Ok(next.run(request).await);
    };
    Err(Problem::new(Code::Unauthorized, message))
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
            assert_eq!(Access::new(address.parse().unwrap(), None, Vec::new()).is_ok(), allowed, "{address}");
        }
    }
}
