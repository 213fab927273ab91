//! What the claims of a token mean, whoever signed it.

use clap::ValueEnum;
use fheather_core::{Code, Error, KeyId, Result};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, Validation};
use serde_json::Value;

use crate::allowance::Allowance;
use crate::names::{Id, Tenant};

/// The clock skew that is tolerated between the token's issuer and this server, in seconds.
const LEEWAY: u64 = 2;

pub const KEY_CLAIM: &str = "fheather_key";
pub const BYTES_CLAIM: &str = "fheather_bytes";

/// What a token allows.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Scope {
    /// Upload key parts
    Keys,
    /// Store values
    Store,
    /// Run programs, on stored values too
    Run,
    /// List and fetch stored values
    Read,
    /// Delete stored values and, together with `keys`, keys
    Delete,
    /// Read the whole server's metrics
    Metrics,
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.to_possible_value().expect("no scope is hidden").get_name())
    }
}

/// What a sound token gives its bearer.
pub struct Grant {
    pub tenant: Tenant,
    pub scopes: Vec<Scope>,
    /// Whether those are the server's defaults, and not the token's own.
    pub is_default: bool,
    /// The only key that it may touch, if it is held to one.
    pub key: Option<KeyId>,
    pub allowance: Option<Allowance>,
}

impl Grant {
    /// Reads the claims of a token whose signature and times have been checked. Scopes of other services are ignored.
    pub fn new(subject: &str, claims: &Value) -> Result<Self> {
        let tenant = Tenant(Id::of("fheather 1 tenant", &[subject.as_bytes()]));
        let scopes = scope_words(claims).into_iter().filter_map(|word| Scope::from_str(word, false).ok()).collect();
        // A limit that cannot be read must not pass for none.
        let not_a_key = || refusal(&format!("has a claim {KEY_CLAIM} that is not a key's id"));
        let key = claims.get(KEY_CLAIM).map(|id| id.as_str().and_then(|id| id.parse().ok()).ok_or_else(not_a_key));
        let allowance = claims.get(BYTES_CLAIM).map(|bytes| {
            let bytes =
                bytes.as_u64().ok_or_else(|| refusal(&format!("has a claim {BYTES_CLAIM} that is not a count")))?;
            // An ECDSA signature can be changed without its key, so a token is known by its claims.
            let id = Id::of("fheather 1 allowance", &[claims.to_string().as_bytes()]);
            Ok(Allowance { tenant, id, bytes, expires: claims["exp"].as_f64().unwrap_or_default() as u64 })
        });
        Ok(Self { tenant, scopes, is_default: false, key: key.transpose()?, allowance: allowance.transpose()? })
    }
}

pub fn scope_words(claims: &Value) -> Vec<&str> {
    match &claims["scope"] {
        Value::Array(words) => words.iter().filter_map(Value::as_str).collect(),
        words => words.as_str().unwrap_or_default().split(' ').collect(),
    }
}

pub fn validation(algorithm: Algorithm, audience: &str) -> Validation {
    let mut validation = Validation::new(algorithm);
    (validation.leeway, validation.validate_nbf) = (LEEWAY, true);
    validation.set_audience(&[audience]);
    validation
}

pub fn refusal(cause: &str) -> Error {
    Error::new(Code::Unauthorized, format!("the token {cause}; get another"))
}

/// The refusal for a fault that any kind of token can have.
pub fn common_refusal(fault: &ErrorKind, audience: &str) -> Option<Error> {
    match fault {
        ErrorKind::ExpiredSignature => Some(refusal("has expired")),
        ErrorKind::ImmatureSignature => Some(refusal("is not valid yet")),
        ErrorKind::InvalidAudience => Some(refusal(&format!("is for an audience other than {audience:?}"))),
        _ => None,
    }
}
