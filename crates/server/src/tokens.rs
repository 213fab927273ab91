//! Bearer tokens: JSON Web Tokens under HS256, which the application's backend mints.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use fheather_core::{Code, Error, Result};
use fheather_io::{files, terminal};
use jsonwebtoken::crypto::{CryptoProvider, JwtSigner, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use ring::hmac;
use serde::Deserialize;
use zeroize::Zeroizing;

use crate::names::{Id, Tenant};

/// The shortest key. RFC 7518 (section 3.2) requires a key at least as long as the hash.
const LEAST_KEY_BYTES: usize = 32;
/// The clock skew that is tolerated between the token's issuer and this server, in seconds.
const LEEWAY: u64 = 2;
const AUDIENCE: &str = "fheather";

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

/// The claims that this server reads. The library checks the registered ones, such as the expiry.
#[derive(Deserialize)]
struct Claims {
    sub: String,
    #[serde(default)]
    scope: String,
}

/// The keys that tokens may be signed with. There can be several, so that an operator can rotate them.
pub struct TokenKeys(Vec<DecodingKey>);

impl TokenKeys {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut keys = Vec::new();
        for path in paths {
            // A backend may or may not drop the line break that ends the file.
            let bytes = read_key(path)?;
            for secret in [bytes.trim_ascii(), &bytes] {
                keys.push(DecodingKey::from_secret(secret).map_err(unfit)?);
            }
        }
        Ok(Self(keys))
    }

    /// The token's tenant and scopes. Scopes of other services are ignored.
    pub fn verify(&self, token: &str) -> Result<(Tenant, Vec<Scope>)> {
        let mut validation = Validation::new(Algorithm::HS256);
        (validation.leeway, validation.validate_nbf) = (LEEWAY, true);
        validation.set_audience(&[AUDIENCE]);
        let mut outcomes = self.0.iter().map(|key| jsonwebtoken::decode::<Claims>(token, key, &validation));
        let signed = outcomes.find(|outcome| !matches!(outcome, Err(e) if *e.kind() == ErrorKind::InvalidSignature));
        let cause = match signed.map(|outcome| outcome.map_err(jsonwebtoken::errors::Error::into_kind)) {
            Some(Ok(token)) if !token.claims.sub.is_empty() => {
                let scopes = token.claims.scope.split(' ').filter_map(|word| Scope::from_str(word, false).ok());
                return Ok((Tenant(Id::of("fheather 1 tenant", &[token.claims.sub.as_bytes()])), scopes.collect()));
            }
            None => "is not signed with this server's key",
            Some(Err(ErrorKind::ExpiredSignature)) => "has expired",
            Some(Err(ErrorKind::ImmatureSignature)) => "is not valid yet",
            Some(Err(ErrorKind::InvalidAudience)) => "is for an audience other than \"fheather\"",
            Some(_) => "is not a JWT under HS256 with the claims sub, exp and a scope of words between spaces",
        };
        Err(Error::new(Code::Unauthorized, format!("the token {cause}; get another")))
    }
}

fn unfit(error: jsonwebtoken::errors::Error) -> Error {
    Error::new(Code::InvalidValue, format!("the key cannot sign tokens: {error}; make another"))
}

fn read_key(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    // This fails only if a provider has been installed already.
    let _ = PROVIDER.install_default();
    // The usual message quotes the path. If a secret was given in place of the path, that would put it in the log.
    if !path.exists() {
        let message = "--jwt-key names no file that can be found; put the secret in a file, and give that file's path";
        return Err(Error::new(Code::NotFound, message));
    }
    let bytes = Zeroizing::new(files::read(path, 4096)?);
    // A public key must not serve as an HMAC secret, since anyone who has it could sign tokens.
    let cause = if bytes.windows(10).any(|window| window == b"-----BEGIN") {
        "it is a PEM file, and tokens are signed with a shared secret"
    } else if bytes.trim_ascii().len() < LEAST_KEY_BYTES {
        "the key has fewer than 32 bytes"
    } else {
        return Ok(bytes);
    };
    Err(Error::new(Code::InvalidValue, format!("{}: {cause}; make one with: openssl rand -hex 32", path.display())))
}

/// The arguments of `token`.
#[derive(clap::Args)]
pub struct Token {
    /// The file with the secret that signs tokens
    #[arg(long, value_name = "FILE", env = "FHEATHER_JWT_KEY", hide_env_values = true)]
    jwt_key: PathBuf,
    /// The tenant, whose keys, values and jobs no other can reach
    #[arg(long, value_name = "S", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    subject: String,
    /// What the token allows
    #[arg(long, value_name = "A,B", value_delimiter = ',', required = true)]
    scope: Vec<Scope>,
    /// Seconds until it expires
    #[arg(long, value_name = "SECONDS", default_value_t = 3600)]
    lifetime: u32,
}

impl Token {
    /// Prints a token.
    pub fn execute(self) -> Result<()> {
        let key = EncodingKey::from_secret(read_key(&self.jwt_key)?.trim_ascii()).map_err(unfit)?;
        let scope = self.scope.iter().map(Scope::to_string).collect::<Vec<_>>().join(" ");
        let exp = jsonwebtoken::get_current_timestamp() + u64::from(self.lifetime);
        let claims = serde_json::json!({ "sub": self.subject, "aud": AUDIENCE, "scope": scope, "exp": exp });
        let token = jsonwebtoken::encode(&Header::default(), &claims, &key);
        terminal::print(token.map_err(unfit)?)
    }
}

/// HS256 from `ring`, which TLS needs anyway. The library's own providers would bring RSA and three curves along.
static PROVIDER: CryptoProvider = CryptoProvider {
    signer_factory: |_, key| Ok(Box::new(Hs256(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes())))),
    verifier_factory: |_, key| Ok(Box::new(Hs256(hmac::Key::new(hmac::HMAC_SHA256, key.try_get_as_bytes()?)))),
    key_utils: KeyUtils::new_unimplemented(),
};

struct Hs256(hmac::Key);

impl signature::Signer<Vec<u8>> for Hs256 {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Vec<u8>> {
        Ok(hmac::sign(&self.0, message).as_ref().to_vec())
    }
}

impl signature::Verifier<Vec<u8>> for Hs256 {
    fn verify(&self, message: &[u8], tag: &Vec<u8>) -> signature::Result<()> {
        hmac::verify(&self.0, message, tag).map_err(|_| signature::Error::new())
    }
}

impl JwtSigner for Hs256 {
    fn algorithm(&self) -> Algorithm {
        Algorithm::HS256
    }
}

impl JwtVerifier for Hs256 {
    fn algorithm(&self) -> Algorithm {
        Algorithm::HS256
    }
}
