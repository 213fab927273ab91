//! How much each tenant has stored. Each process counts for itself, so no counter can drift: it lists the tenant's
//! objects now and then, and in between adds what it writes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fheather_core::{Code, Error, Result};

use crate::lock;
use crate::names::Tenant;
use crate::storage::Storage;

/// What an object counts for at least, as on a disk. It bounds their number.
const BLOCK_BYTES: u64 = 4096;
/// How long a listing serves.
const FRESH: Duration = Duration::from_secs(300);

pub struct Quota {
    limit: u64,
    counts: Mutex<HashMap<Tenant, Arc<Mutex<Count>>>>,
}

/// `charged` and `written` only grow. They differ by the writes that are under way.
#[derive(Default)]
struct Count {
    charged: u64,
    written: u64,
    /// The last listing: its bytes, `written` when it began, and when it ended.
    listing: Option<(u64, u64, Instant)>,
}

impl Count {
    fn used(&self) -> Option<u64> {
        let (listed, written, _) = self.listing.filter(|(.., at)| at.elapsed() < FRESH)?;
        Some(listed + self.charged - written)
    }
}

/// To be held until the write is over, since a listing may not show it before.
pub struct Charge(Arc<Mutex<Count>>, u64);

impl Drop for Charge {
    fn drop(&mut self) {
        lock(&self.0).written += self.1;
    }
}

impl Quota {
    pub fn new(limit: u64) -> Self {
        Self { limit, counts: Mutex::default() }
    }

    /// Counts `bytes` more, or refuses them.
    pub async fn charge(&self, storage: &Storage, tenant: Tenant, bytes: usize) -> Result<Charge> {
        let (bytes, shared) = (BLOCK_BYTES.max(bytes as u64), lock(&self.counts).entry(tenant).or_default().clone());
        let add = |count: &mut Count| {
            count.used().filter(|used| used + bytes <= self.limit)?;
            count.charged += bytes;
            Some(Charge(shared.clone(), bytes))
        };
        if let Some(charge) = add(&mut lock(&shared)) {
            return Ok(charge);
        }
        // Deletions are not counted, so nothing is refused without a new listing.
        let (written, mut listed) = (lock(&shared).written, 0);
        for folder in ["parts", "pieces", "values"] {
            let objects = storage.objects.list(&format!("{folder}/{tenant}")).await?;
            listed += objects.iter().map(|object| object.bytes.max(BLOCK_BYTES)).sum::<u64>();
        }
        lock(&self.counts).retain(|_, count| Arc::strong_count(count) > 1 || lock(count).used().is_some());
        let mut count = lock(&shared);
        count.listing = Some((listed, written, Instant::now()));
        add(&mut count).ok_or_else(|| {
            let message = format!("this would pass the limit of {} stored bytes; delete values or keys", self.limit);
            Error::new(Code::TooLarge, message)
        })
    }
}
