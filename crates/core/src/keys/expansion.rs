//! The expansion of one packed rotation key, as an evaluation drives it and as a server watches it.

use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use super::segment::Task;
use super::server::ServerKey;
use crate::expansion::{Expander, PackedKey};
use crate::math::fft::Workspace;
use crate::params::{RotationSet, timing};

/// A rotation key that must be expanded before an evaluation can use it. All that share a [`ServerKey`] share the
/// work and its result, and work that is stopped is not lost.
#[derive(Clone)]
pub struct Expansion {
    key: ServerKey,
    task: Task,
}

impl Expansion {
    pub(crate) fn of(key: &ServerKey, task: Task) -> Option<Self> {
        key.packed(task).map(|_| Self { key: key.clone(), task })
    }

    fn parts(&self) -> (&PackedKey, &Expander) {
        self.key.packed(self.task).expect("the key was packed when this was made")
    }

    fn set(&self) -> &RotationSet {
        self.parts().0.set()
    }

    /// Whether the key is ready.
    pub fn is_finished(&self) -> bool {
        self.parts().0.is_expanded()
    }

    /// Whether any of the key has been made.
    pub fn is_started(&self) -> bool {
        self.parts().0.is_started()
    }

    /// The share of the work that is done, from 0 to 1.
    pub fn share_done(&self) -> f64 {
        let (packed, expander) = self.parts();
        packed.share_done(expander)
    }

    /// An estimate of the whole work, in the unit of [`Cost::seconds`](crate::Cost::seconds).
    pub fn seconds(&self) -> f64 {
        timing::expansion(self.set())
    }

    /// Names what [`Expansion::save`] writes: a word for the kind of key, a dash, and 32 hexadecimal digits. Those differ
    /// between keys, between instruction sets, and between releases that lay their spectra out differently.
    pub fn name(&self) -> String {
        format!("{}-{}", self.task.name(), &self.parts().0.fingerprint().to_hex()[..32])
    }

    /// The length of what [`Expansion::save`] writes.
    pub fn saved_len(&self) -> usize {
        self.parts().0.saved_len()
    }

    /// Writes a finished key, with a checksum. That is for a cache, and is no stored format.
    pub fn save(&self, out: &mut dyn Write) -> io::Result<()> {
        self.parts().0.save(out)
    }

    /// Reads what was saved under the same name, in place of expanding. Anything else is an error, and changes nothing.
    pub fn load(&self, from: &mut dyn Read) -> io::Result<()> {
        self.parts().0.load(from)
    }

    /// Does one unit of the work. False if there is none to take now.
    pub(crate) fn advance(&self, workspace: &mut Workspace) -> bool {
        let (packed, expander) = self.parts();
        packed.advance(expander, workspace)
    }

    /// Finishes it on so many threads, unless `proceed` breaks, which is asked after each unit.
    pub(crate) fn run(&self, threads: usize, proceed: &(impl Fn() -> ControlFlow<()> + Sync)) -> ControlFlow<()> {
        let is_stopped = AtomicBool::new(false);
        let work = || {
            let mut workspace = Workspace::default();
            while !self.is_finished() && !is_stopped.load(Ordering::Relaxed) {
                if !self.advance(&mut workspace) {
                    let (packed, expander) = self.parts();
                    packed.wait(expander);
                } else if proceed().is_break() {
                    is_stopped.store(true, Ordering::Relaxed);
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..if self.is_finished() { 1 } else { threads } {
                // If the system has no thread to give, the others do its share.
                drop(std::thread::Builder::new().spawn_scoped(scope, work));
            }
            work();
        });
        if is_stopped.into_inner() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
