//! Removes abandoned data: results that were never collected, and pieces of unfinished key uploads. It never touches a
//! key or a stored value.

use std::sync::Arc;
use std::time::Duration;

use fheather_core::Result;

use crate::jobs::Board;
use crate::names::JobName;
use crate::storage::{Object, Storage};

/// Sweeps for ever. Any number of processes may do so at once.
pub async fn sweep_regularly(storage: Storage, board: Arc<Board>, lifetime: Duration) {
    loop {
        // A failure has been logged, and the next sweep does the rest.
        let _ = sweep(&storage, &board, lifetime).await;
        tokio::time::sleep((lifetime / 4).min(Duration::from_secs(600))).await;
    }
}

async fn sweep(storage: &Storage, board: &Board, lifetime: Duration) -> Result<()> {
    let ended: Vec<JobName> = {
        let postings = board.postings();
        let expired = postings.iter().filter(|(_, posting)| posting.job.has_ended() && posting.job.age() > lifetime);
        expired.map(|(name, _)| *name).collect()
    };
    for name in ended {
        storage.remove_job(name).await?;
    }

    let is_old = |object: &Object| object.written.elapsed().is_ok_and(|age| age > lifetime);
    for piece in storage.objects.list("pieces").await?.into_iter().filter(is_old) {
        storage.objects.remove(&piece.name).await?;
    }
    // A crash can leave a job's object with no record.
    for object in storage.objects.list("jobs").await?.into_iter().filter(is_old) {
        if let Some(name) = JobName::owning(&object.name)
            && storage.job(name).await?.is_none()
        {
            storage.objects.remove(&object.name).await?;
        }
    }
    Ok(())
}
