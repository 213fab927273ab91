//! A provider's public keys, which are cached and fetched again from the operator's URL alone.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fheather_core::{Code, Error, Result};
use reqwest::{Client, redirect};
use url::Url;

use super::public_keys::{Key, parse};
use crate::lock;

/// How often the set is fetched in any case, so that a key which was withdrawn stops working.
const REFRESH: Duration = Duration::from_secs(300);
/// Tokens of unknown keys cause at most [`BURST`] fetches at once, and then one in this time. While no key is known, the set is
/// fetched as often.
const PAUSE: Duration = Duration::from_secs(10);
const BURST: u32 = 3;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BYTES: usize = 256 << 10;

struct Fetching {
    /// When the last fetch began, if it succeeded.
    fresh_at: Option<Instant>,
    /// When the fetches so far are paid for, at one in each [`PAUSE`].
    paid_at: Instant,
}

pub struct KeySet {
    url: Url,
    client: Client,
    keys: Mutex<Vec<Arc<Key>>>,
    /// Held during a fetch, so that tokens which come together share one.
    fetching: tokio::sync::Mutex<Fetching>,
}

impl KeySet {
    /// Starts to follow the set at a URL.
    pub fn follow(url: Url) -> Result<Arc<Self>> {
        crate::install_tls();
        let client = Client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT);
        // Plain HTTP is allowed only on loopback, which no proxy can reach.
        let client = if url.scheme() == "http" { client.no_proxy() } else { client };
        let unfit = |cause| Error::new(Code::Internal, format!("cannot use TLS: {cause}; install the CA certificates"));
        let fetching = Fetching { fresh_at: None, paid_at: Instant::now() }.into();
        let set = Arc::new(Self { url, client: client.build().map_err(unfit)?, keys: Mutex::default(), fetching });
        let copy = set.clone();
        tokio::spawn(async move {
            loop {
                copy.refresh(&mut *copy.fetching.lock().await).await;
                tokio::time::sleep(if copy.is_empty() { PAUSE } else { REFRESH }).await;
            }
        });
        Ok(set)
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.keys).is_empty()
    }

    async fn fetch(&self) -> std::result::Result<Vec<Arc<Key>>, String> {
        // The URL may hold a password.
        let broken = |cause: reqwest::Error| format!("{:?}", cause.without_url());
        let mut response = self.client.get(self.url.clone()).send().await.map_err(broken)?;
        match response.status() {
            status if status.is_success() => {}
            status if status.is_redirection() => return Err("the answer is a redirect, which is not followed".into()),
            status => return Err(format!("the answer is {status}")),
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            if bytes.len() + chunk.len() > MAX_BYTES {
                return Err(format!("the answer has more than {MAX_BYTES} bytes"));
            }
            bytes.extend(chunk);
        }
        parse(&bytes)
            .map_err(|cause| format!("the answer is no key set: {cause}; a discovery document has its URL in jwks_uri"))
    }

    /// A failure leaves the keys as they were.
    async fn refresh(&self, fetching: &mut Fetching) {
        let start = Instant::now();
        fetching.fresh_at = None;
        match self.fetch().await {
            Ok(keys) => {
                if keys.is_empty() {
                    tracing::warn!("the key set has no key for RS256, ES256 or EdDSA; check --jwks-url");
                }
                (*lock(&self.keys), fetching.fresh_at) = (keys, Some(start));
            }
            Err(cause) => tracing::warn!(cause, "the key set cannot be fetched; check --jwks-url"),
        }
    }

    /// The keys with this id, or all for a token that names none. It fails if there is none and the provider is down.
    pub async fn find(&self, id: Option<&str>) -> Result<Vec<Arc<Key>>> {
        let is_named = |key: &&Arc<Key>| id.is_none() || key.id.is_none() || key.id.as_deref() == id;
        let known = || lock(&self.keys).iter().filter(is_named).cloned().collect::<Vec<_>>();
        let asked_at = Instant::now();
        if !known().is_empty() {
            return Ok(known());
        }
        let mut fetching = self.fetching.lock().await;
        let is_due = known().is_empty() && fetching.fresh_at.is_none_or(|at| at < asked_at);
        if is_due && fetching.paid_at < asked_at + PAUSE * (BURST - 1) {
            fetching.paid_at = fetching.paid_at.max(asked_at) + PAUSE;
            self.refresh(&mut fetching).await;
        }
        let message = "the token's key is unknown, and the provider's key set cannot be fetched; try again later";
        let keys = Some(known()).filter(|keys| !keys.is_empty() || fetching.fresh_at.is_some());
        keys.ok_or_else(|| Error::new(Code::Busy, message))
    }
}
