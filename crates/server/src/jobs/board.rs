//! The board is this process's cache of all job records, which it keeps up to date by watching the storage. It may lag,
//! so no final decision rests on it: every change to a job is a compare-and-swap on the stored record.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use fheather_core::Result;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::sync::watch;

use super::Job;
use crate::lock;
use crate::names::JobName;
use crate::storage::{Change, Storage};

/// A job's record, and when this process first saw that revision.
#[derive(Clone)]
pub struct Posting {
    pub job: Job,
    pub revision: u64,
    pub seen: Instant,
}

pub struct Board {
    postings: Mutex<BTreeMap<JobName, Posting>>,
    /// Notified when a job is added, is removed or changes state, but not when it only makes progress.
    changed: watch::Sender<()>,
}

impl Board {
    /// Loads all job records, and then follows the changes to them in the background.
    pub async fn follow(storage: Storage) -> Result<Arc<Self>> {
        let board = Arc::new(Self { postings: Mutex::default(), changed: watch::Sender::new(()) });
        let mut changes = board.reload(&storage).await?;
        let copy = board.clone();
        tokio::spawn(async move {
            loop {
                while let Some(change) = changes.next().await {
                    copy.apply(&mut copy.postings(), change);
                }
                changes = loop {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    if let Ok(changes) = copy.reload(&storage).await {
                        break changes;
                    }
                };
            }
        });
        Ok(board)
    }

    async fn reload(&self, storage: &Storage) -> Result<BoxStream<'static, Change>> {
        let (present, changes) = storage.records.watch("jobs").await?;
        let mut postings = self.postings();
        postings.clear();
        present.into_iter().for_each(|change| self.apply(&mut postings, change));
        self.changed.send_replace(());
        Ok(changes)
    }

    fn apply(&self, postings: &mut BTreeMap<JobName, Posting>, (record, entry): Change) {
        let Some(name) = JobName::owning(&record) else { return };
        let posting = entry.and_then(|entry| {
            let job = entry.parse(&record).inspect_err(|error| tracing::error!("{error}")).ok()?;
            Some(Posting { job, revision: entry.revision, seen: Instant::now() })
        });
        let state = |posting: &Posting| std::mem::discriminant(&posting.job.state);
        if posting.as_ref().map(state) != postings.get(&name).map(state) {
            self.changed.send_replace(());
        }
        match posting {
            Some(posting) => postings.insert(name, posting),
            None => postings.remove(&name),
        };
    }

    pub fn postings(&self) -> MutexGuard<'_, BTreeMap<JobName, Posting>> {
        lock(&self.postings)
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Waits until a job has ended or is removed.
    pub async fn ended(&self, name: JobName) {
        let mut changes = self.changes();
        let mut was_seen = false;
        loop {
            match self.postings().get(&name) {
                Some(posting) if posting.job.has_ended() => return,
                None if was_seen => return,
                posting => was_seen = posting.is_some(),
            }
            let _ = changes.changed().await;
        }
    }
}
