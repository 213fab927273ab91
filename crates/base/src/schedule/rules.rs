//! What the user of a schedule chooses: its queues, and how far it may run ahead.

use std::num::NonZeroUsize;

/// A kind of step. The steps of a batch all come from one queue.
#[derive(Clone, Copy, Debug)]
pub struct Queue {
    /// The most steps in a batch.
    pub batch_size: NonZeroUsize,
    /// Whether the steps are blind rotations, or like them in cost. Only such steps gain from a full batch, and only
    /// they count as progress.
    pub is_heavy: bool,
}

/// The settings of a schedule.
///
/// Steps run out of order to fill batches, and their outputs then wait in memory. The two limits here bound how many
/// outputs are held beyond those that running in order would hold.
#[derive(Clone, Debug)]
pub struct Rules {
    /// When no queue has a full batch, the earliest queue that has a ready step goes first.
    pub queues: Vec<Queue>,
    /// A ready step may always start if it is fewer than this many steps past the frontier. It is at least 1.
    pub window: u32,
    /// If this is given, steps beyond the window may start too, while at most so many outputs past the frontier are
    /// held.
    pub max_held_ahead: Option<usize>,
}
