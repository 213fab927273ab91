//! How much each tenant has stored. Each process counts for itself, so no counter can drift: it lists the tenant's
//! objects now and then, and in between adds what it writes.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fheather_core::{Code, Error, Result};

use super::lock;
use super::names::Tenant;
use super::storage::Storage;

/// What an object counts for at least, as on a disk. It bounds their number.
const BLOCK_BYTES: u64 = 4096;
/// How long a listing serves.
const FRESH: Duration = Duration::from_secs(300);

pub struct Quota {
    limit: u64,
    counts: Mutex<HashMap<Tenant, (u64, Instant)>>,
}

impl Quota {
    pub fn new(limit: u64) -> Self {
        Self { limit, counts: Mutex::default() }
    }

    /// Counts `bytes` more, or refuses them.
    pub async fn charge(&self, storage: &Storage, tenant: Tenant, bytes: usize) -> Result<()> {
        let add = |(used, _): &mut (u64, Instant)| {
            let after = *used + BLOCK_BYTES.max(bytes as u64);
            (after <= self.limit).then(|| *used = after)
        };
        if lock(&self.counts).get_mut(&tenant).filter(|(_, at)| at.elapsed() < FRESH).and_then(add).is_some() {
            return Ok(());
        }
        // Deletions are not counted, so nothing is refused without a new listing.
        let mut used = 0;
        for folder in ["parts", "pieces", "values"] {
            let objects = storage.objects.list(&format!("{folder}/{tenant}")).await?;
            used += objects.iter().map(|object| object.bytes.max(BLOCK_BYTES)).sum::<u64>();
        }
        let mut counts = lock(&self.counts);
        counts.retain(|_, (_, at)| at.elapsed() < FRESH);
        add(counts.entry(tenant).insert_entry((used, Instant::now())).into_mut()).ok_or_else(|| {
            let message = format!("this would pass the limit of {} stored bytes; delete values or keys", self.limit);
            Error::new(Code::TooLarge, message)
        })
    }
}
