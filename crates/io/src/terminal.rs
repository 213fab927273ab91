//! Standard output, and progress on standard error.

use std::io::{self, ErrorKind, Write};

use fheather_core::{Code, Error, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Prints a line. A closed pipe is not an error, since a reader such as `head` has had all that it wanted.
pub fn print(line: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(line.as_ref()).and_then(|()| out.write_all(b"\n")).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(Code::Internal, format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// A bar that is drawn only when standard error is a terminal, and cleared when dropped.
pub fn progress(label: &'static str, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left").expect("a valid template");
    ProgressBar::new(total as u64).with_style(style).with_message(label).with_finish(ProgressFinish::AndClear)
}

/// A progress bar, as a callback that takes the number of steps done and their total.
pub fn steps(label: &'static str) -> impl Fn(usize, usize) + Sync {
    let bar = progress(label, 1);
    move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }
}
