//! A cache of expanded rotation keys on the local disk. Reading one back is several times as quick as expanding it.
//!
//! The folder's files are the only state, so several processes may share it, and any file may be deleted at any time.
//! A file has a checksum, and is not flushed: one that a crash has damaged is found out and expanded again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fheather_core::Expansion;
use tokio::sync::{Mutex, Semaphore};

use crate::blocking;
use crate::metrics::METRICS;
use crate::names::{Id, KeyName};
use crate::storage::Storage;

/// The endings of whole files and of those that are being written. Other files in the folder are left alone.
const WHOLE: &str = ".expanded";
const PARTIAL: &str = ".expanding";

/// A partial file that has stood still for this long was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(120);

/// How many keys may wait to be written. Each holds its memory meanwhile, so a slow disk must not queue them all.
const MAX_WAITING: usize = 4;

pub struct Expanded {
    folder: PathBuf,
    budget: u64,
    /// Jobs that start together under one key would otherwise each read a copy of it.
    reading: Mutex<()>,
    /// One write at a time, so that each sees the others' files when it makes room.
    writing: Mutex<()>,
    waiting: Arc<Semaphore>,
    /// The names of the keys that wait to be written, or are being written.
    unwritten: std::sync::Mutex<Vec<String>>,
}

/// A file of the cache. Its name starts with its tenant.
struct Entry {
    name: String,
    bytes: u64,
    used: SystemTime,
}

impl Entry {
    fn tenant(&self) -> &str {
        self.name.split('-').next().unwrap_or_default()
    }
}

fn prefix(key: KeyName) -> String {
    format!("{}-{}-", key.tenant, key.id)
}

impl Expanded {
    /// The folder is created when it is first written to.
    pub fn new(folder: PathBuf, budget: u64) -> Arc<Self> {
        let waiting = Arc::new(Semaphore::new(MAX_WAITING));
        Arc::new(Self {
            folder,
            budget,
            reading: Mutex::default(),
            writing: Mutex::default(),
            waiting,
            unwritten: Default::default(),
        })
    }

    fn entries(&self) -> Vec<Entry> {
        let entry = |file: fs::DirEntry| {
            let name =
                file.file_name().into_string().ok().filter(|name| name.ends_with(WHOLE) || name.ends_with(PARTIAL))?;
            let facts = file.metadata().ok()?;
            Some(Entry { name, bytes: facts.len(), used: facts.modified().ok()? })
        };
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(entry).collect()
    }

    /// The kinds of expansion that are kept for a key, each of which starts the [name](Expansion::name) of one.
    pub async fn kinds(self: &Arc<Self>, key: KeyName) -> Vec<String> {
        let unwritten = crate::lock(&self.unwritten).clone();
        let cache = self.clone();
        let entries = blocking(move || Ok(cache.entries())).await.unwrap_or_default();
        let names = entries.into_iter().map(|entry| entry.name).filter(|name| name.ends_with(WHOLE)).chain(unwritten);
        let prefix = prefix(key);
        names.filter_map(|name| Some(name.strip_prefix(&prefix)?.split('-').next()?.to_owned())).collect()
    }

    /// Finishes an expansion from its file, if it has one that is sound.
    pub async fn restore(&self, key: KeyName, expansion: &Expansion) {
        if expansion.is_started() {
            return;
        }
        let _reading = self.reading.lock().await;
        let (folder, expansion) = (self.folder.clone(), expansion.clone());
        let read = move || {
            let path = folder.join(prefix(key) + &expansion.name() + WHOLE);
            if let (false, Ok(mut file)) = (expansion.is_started(), File::open(&path)) {
                match expansion.load(&mut file) {
                    Ok(()) => _ = METRICS.expanded_keys_read.inc(),
                    Err(cause) => {
                        tracing::warn!(%key, %cause, "an expanded key on disk is damaged, and is expanded again");
                        let _ = fs::remove_file(path);
                    }
                }
            }
            Ok(())
        };
        let _ = blocking(read).await;
    }

    /// Writes a finished expansion in the background, or marks its file as just used. A failure costs only time.
    pub fn keep(self: &Arc<Self>, storage: &Storage, key: KeyName, expansion: &Expansion) {
        if !expansion.is_finished() || expansion.saved_len() as u64 > self.budget {
            return;
        }
        let name = prefix(key) + &expansion.name();
        let mut unwritten = crate::lock(&self.unwritten);
        let Some(place) = self.waiting.clone().try_acquire_owned().ok().filter(|_| !unwritten.contains(&name)) else {
            return;
        };
        unwritten.push(name.clone());
        let (cache, storage, expansion) = (self.clone(), storage.clone(), expansion.clone());
        tokio::spawn(async move {
            let _writing = cache.writing.lock().await;
            let (writer, file) = (cache.clone(), name.clone());
            // A key is deleted before its files are, so either this sees that, or the removal waits for this file.
            let is_deleted = storage.key(key).await.is_ok_and(|record| record.parts().is_empty());
            if !is_deleted && let Ok(Err(cause)) = blocking(move || Ok(writer.write(&file, &expansion))).await {
                tracing::warn!(%key, %cause, "cannot keep an expanded key on disk; check --expanded and its free space");
            }
            crate::lock(&cache.unwritten).retain(|other| *other != name);
            drop(place);
        });
    }

    fn write(&self, name: &str, expansion: &Expansion) -> io::Result<()> {
        let path = self.folder.join(format!("{name}{WHOLE}"));
        if let Ok(file) = File::options().append(true).open(&path) {
            return file.set_modified(SystemTime::now());
        }
        fs::create_dir_all(&self.folder)?;
        let (bytes, entries) = (expansion.saved_len() as u64, self.entries());
        // The folder may share its disk with stored values, which must never be refused for the sake of a cache.
        let held: u64 = entries.iter().map(|entry| entry.bytes).sum();
        let limit = self.budget.min((fs4::available_space(&self.folder)? + held) / 2);
        let room = limit.checked_sub(bytes);
        for entry in evictions(entries, room.unwrap_or(limit), SystemTime::now()) {
            let _ = fs::remove_file(self.folder.join(entry.name));
        }
        if room.is_none() {
            return Ok(());
        }
        let partial = self.folder.join(format!("{name}-{}{PARTIAL}", Id::random()));
        let written = File::create(&partial).and_then(|mut file| expansion.save(&mut file).and_then(|()| file.flush()));
        written.and_then(|()| fs::rename(&partial, path)).inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    /// Removes a key's files, once those that wait to be written are there.
    pub async fn remove(self: &Arc<Self>, key: KeyName) {
        let _writing = self.writing.lock().await;
        let cache = self.clone();
        let remove = move || {
            let own = cache.entries().into_iter().filter(|entry| entry.name.starts_with(&prefix(key)));
            own.for_each(|entry| drop(fs::remove_file(cache.folder.join(entry.name))));
            Ok(())
        };
        let _ = blocking(remove).await;
    }
}

/// The files to remove so that at most `room` bytes stay: those that were abandoned, and then each time the least
/// recently used file of the tenant that holds most. One tenant's new keys thus push out its own old ones first.
fn evictions(entries: Vec<Entry>, room: u64, now: SystemTime) -> Vec<Entry> {
    let is_abandoned = |entry: &Entry| entry.name.ends_with(PARTIAL) && entry.used + ABANDONED < now;
    let (mut evicted, mut kept): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_abandoned);
    while kept.iter().map(|entry| entry.bytes).sum::<u64>() > room {
        let mut held = HashMap::<&str, u64>::new();
        kept.iter().for_each(|entry| *held.entry(entry.tenant()).or_default() += entry.bytes);
        let rank = |at: &usize| (held[kept[*at].tenant()], std::cmp::Reverse(kept[*at].used));
        let victim = (0..kept.len()).max_by_key(rank).expect("bytes are held by some file");
        evicted.push(kept.swap_remove(victim));
    }
    evicted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tenant_that_holds_most_loses_its_oldest_files_first() {
        let now = SystemTime::now();
        let evicted = |room| {
            let ages = [
                ("ann-1.expanded", 900),
                ("bob-1.expanded", 30),
                ("bob-2.expanded", 20),
                ("bob-3.expanded", 10),
                ("cid-1.expanding", 500),
                ("dan-1.expanding", 1),
            ];
            let entries =
                ages.map(|(name, age)| Entry { name: name.into(), bytes: 100, used: now - Duration::from_secs(age) });
            evictions(entries.into(), room, now).into_iter().map(|entry| entry.name[..5].to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(evicted(500), ["cid-1"]);
        assert_eq!(evicted(300), ["cid-1", "bob-1", "bob-2"]);
        assert_eq!(evicted(200), ["cid-1", "bob-1", "bob-2", "ann-1"]);
        assert_eq!(evicted(0).len(), 6);
    }
}
