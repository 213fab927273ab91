//! Tokens from a provider of logins, under RS256, ES256 or EdDSA.

use std::sync::Arc;

use clap::ValueEnum;
use clap::builder::NonEmptyStringValueParser;
use fheather_core::Result;
use jsonwebtoken::Header;
use jsonwebtoken::errors::ErrorKind;
use serde_json::Value;
use url::{Host, Url};

use super::grant::{Grant, Scope, common_refusal, refusal, scope_words, validation};
use super::key_set::KeySet;
use super::signatures;

pub const NOT_A_TOKEN: &str =
    "is not a JWT under RS256, ES256 or EdDSA with the claims iss and exp, and every claim well formed";

/// The options of `serve` that name a provider.
#[derive(clap::Args)]
pub struct Logins {
    /// The public keys of a provider whose tokens are accepted
    #[arg(long, env = "FHEATHER_JWKS_URL", value_name = "URL", value_parser = key_set_url, hide_env_values = true)]
    #[arg(requires_all = ["issuer", "audience"])]
    jwks_url: Option<Url>,
    /// What their claim iss must be, letter for letter
    #[arg(long, env = "FHEATHER_ISSUER", value_name = "ISS", requires = "jwks_url")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    issuer: Option<String>,
    /// What their claim aud must include
    #[arg(long, env = "FHEATHER_AUDIENCE", value_name = "AUD", requires = "jwks_url")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    audience: Option<String>,
    /// What one allows if it has none of this server's scopes
    #[arg(long, env = "FHEATHER_DEFAULT_SCOPE", value_name = "A,B", value_delimiter = ',', requires = "jwks_url")]
    default_scope: Vec<Scope>,
    /// The claim that names the tenant, or a JSON Pointer to it [default: sub]
    #[arg(long, env = "FHEATHER_TENANT_CLAIM", value_name = "NAME", requires = "jwks_url")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    tenant_claim: Option<String>,
}

/// Whoever can change the key set on its way can sign in as anyone.
fn key_set_url(text: &str) -> std::result::Result<Url, &'static str> {
    let is_loopback = |url: &Url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    let url =
        Url::parse(text).ok().filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)));
    url.ok_or("expected an https URL, or an http one on loopback")
}

pub struct Hosted {
    keys: Arc<KeySet>,
    issuer: String,
    audience: String,
    default_scopes: Vec<Scope>,
    tenant_claim: String,
}

impl Hosted {
    /// Gives none if the options name no provider.
    pub fn new(options: Logins) -> Result<Option<Self>> {
        let Logins { jwks_url: Some(url), issuer: Some(issuer), audience: Some(audience), .. } = options else {
            return Ok(None);
        };
        signatures::install();
        if options.default_scope.is_empty() {
            tracing::warn!("most providers' tokens have none of this server's scopes; give --default-scope for those");
        }
        let tenant_claim = options.tenant_claim.unwrap_or_else(|| "sub".into());
        Ok(Some(Self {
            keys: KeySet::follow(url)?,
            issuer,
            audience,
            default_scopes: options.default_scope,
            tenant_claim,
        }))
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    pub async fn verify(&self, token: &str, header: &Header) -> Result<Grant> {
        let keys = self.keys.find(header.kid.as_deref()).await?;
        let mut outcomes = keys.iter().map(|key| {
            let mut validation = validation(key.algorithm, &self.audience);
            validation.set_issuer(&[&self.issuer]);
            validation.set_required_spec_claims(&["exp", "iss"]);
            jsonwebtoken::decode::<Value>(token, &key.key, &validation).map_err(jsonwebtoken::errors::Error::into_kind)
        });
        let signed = outcomes.find(|it| !matches!(it, Err(ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm)));
        let claims = match signed {
            Some(Ok(token)) => token.claims,
            None => return Err(refusal("is not signed with a key of this server's provider")),
            Some(Err(ErrorKind::InvalidIssuer)) => {
                return Err(refusal(&format!("is not issued by {:?}, which is this server's --issuer", self.issuer)));
            }
            Some(Err(fault)) => {
                return Err(common_refusal(&fault, &self.audience).unwrap_or_else(|| refusal(NOT_A_TOKEN)));
            }
        };
        // The library lets a token with no audience pass. Cognito's access tokens name their client in its place.
        if claims["aud"].is_null() && claims["client_id"] != *self.audience {
            return Err(refusal(&format!("does not name the audience {:?}", self.audience)));
        }
        let name = &self.tenant_claim;
        let subject = if name.starts_with('/') { claims.pointer(name) } else { claims.get(name) };
        let subject = subject.and_then(Value::as_str).filter(|subject| !subject.is_empty());
        let subject =
            subject.ok_or_else(|| refusal(&format!("has no text in the claim {name:?}, which names its tenant")))?;
        let mut grant = Grant::new(subject, &claims)?;
        if !scope_words(&claims).into_iter().any(is_meant_for_us) {
            (grant.scopes, grant.is_default) = (self.default_scopes.clone(), true);
        }
        Ok(grant)
    }
}

/// A narrow scope that is written in another way, such as `store,run`, `api/store` or `fheather:store`, must not pass for
/// none and so get all the defaults. Another service's `read:messages` must not take them away.
fn is_meant_for_us(word: &str) -> bool {
    word.split([',', '/', '\t', '\n']).any(|piece| Scope::from_str(piece, true).is_ok())
        || word.to_lowercase().contains("fheather")
}
