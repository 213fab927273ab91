//! This process's copy of all job records, which the storage keeps up to date. It may lag, so it decides nothing for
//! good: each change to a job is made on the record itself.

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
    /// Told when a job comes, goes or changes state, but not of progress.
    changed: watch::Sender<()>,
}

impl Board {
    /// Reads the records, and follows them from then on.
    pub async fn follow(storage: Storage) -> Result<Arc<Self>> {
        let board = Arc::new(Self { postings: Mutex::default(), changed: watch::Sender::new(()) });
        let (mut changes, copy) = (board.reload(&storage).await?, board.clone());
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
        let (mut changes, mut was_seen) = (self.changes(), false);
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
