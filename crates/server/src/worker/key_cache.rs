//! An LRU cache of key parts that have been prepared for evaluation.

use std::sync::{Arc, Mutex};

use fheather_core::{Part, Result, ServerKey};
use tokio::sync::OnceCell;

use crate::lock;
use crate::metrics::METRICS;
use crate::names::{Id, KeyName};

/// An entry of the cache, which is not evicted while a job holds it. Jobs that ask for it at the same time prepare it
/// only once.
pub type Slot = Arc<OnceCell<Option<ServerKey>>>;

struct Entry {
    key: KeyName,
    part: Part,
    stamp: Id,
    slot: Slot,
    /// The most that it may take while it is in use.
    bound: usize,
}

impl Entry {
    /// A part that is in use counts at its bound, since it may be about to be prepared or expanded.
    fn bytes(&self) -> usize {
        let now = self.slot.get().and_then(Option::as_ref).map_or(0, ServerKey::memory_bytes);
        if self.is_idle() { now } else { now.max(self.bound) }
    }

    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.slot) == 1
    }
}

pub struct KeyCache {
    limit: usize,
    oldest_first: Mutex<Vec<Entry>>,
}

impl KeyCache {
    /// An empty cache. It exceeds `limit` bytes only when the parts that are in use do.
    pub fn new(limit: usize) -> Self {
        Self { limit, oldest_first: Mutex::default() }
    }

    pub fn holds(&self, key: KeyName) -> bool {
        lock(&self.oldest_first).iter().any(|entry| entry.key == key)
    }

    /// Returns the part with this stamp from the cache. On a miss, it first evicts other parts to make room for
    /// `bound` bytes, and then awaits `prepare`.
    pub async fn get(
        &self,
        (key, part, stamp): (KeyName, Part, Id),
        bound: usize,
        prepare: impl Future<Output = Result<Option<ServerKey>>>,
    ) -> Result<Slot> {
        let slot = {
            let mut entries = lock(&self.oldest_first);
            let known = entries.iter().position(|entry| (entry.key, entry.part, entry.stamp) == (key, part, stamp));
            let slot = known.map(|at| entries.remove(at).slot).unwrap_or_default();
            entries.push(Entry { key, part, stamp, slot: slot.clone(), bound });
            let mut bytes: usize = entries.iter().map(Entry::bytes).sum();
            entries.retain(|entry| {
                let is_dropped = entry.is_idle() && (bytes > self.limit || entry.bytes() == 0);
                bytes = bytes.saturating_sub(if is_dropped { entry.bytes() } else { 0 });
                !is_dropped
            });
            slot
        };
        slot.get_or_try_init(|| prepare).await?;
        METRICS.key_cache_bytes.set(lock(&self.oldest_first).iter().map(Entry::bytes).sum::<usize>() as i64);
        Ok(slot)
    }
}

#[cfg(test)]
mod tests {
    use fheather_core::SecretKey;

    use super::*;
    use crate::names::Tenant;
    use crate::worker::turns::prepared_bytes;

    #[tokio::test]
    async fn the_least_recently_used_part_is_dropped_unless_it_is_in_use() {
        let secret = SecretKey::generate().unwrap();
        let key = ServerKey::from_bytes(&secret.server_key(&[Part::Lwr]).unwrap().flatten().collect::<Vec<_>>());
        let key = key.unwrap();
        let name = KeyName { tenant: Tenant::ANONYMOUS, id: secret.key_id() };
        let bound = prepared_bytes(Part::Lwr, &[]);
        assert!(key.memory_bytes() <= bound);
        for (hold_b, expected) in [(false, "abcb"), (true, "abca")] {
            let cache = KeyCache::new(2 * bound);
            let mut loaded = String::new();
            let mut held = Vec::new();
            for letter in "abacab".chars() {
                let prepare = async {
                    loaded.push(letter);
                    Ok(Some(key.clone()))
                };
                let slot =
                    cache.get((name, Part::Lwr, Id::of("stamp", &[&[letter as u8]])), bound, prepare).await.unwrap();
                held.extend((hold_b && letter == 'b').then_some(slot));
            }
            assert_eq!(loaded, expected);
        }
    }
}
