//! Every size that a reader checks before it allocates. Past one, the error is `too-large`.

pub(crate) use fheather_base::limits::{MAX_ARRAY_LENGTH, MAX_DESCRIPTION_BYTES};
pub use fheather_base::limits::{MAX_FIELDS, MAX_FILE_BYTES, MAX_NAME_BYTES};

use crate::error::{Result, error};

/// Bytes in the context of a proof.
const MAX_CONTEXT_BYTES: usize = 1024;
/// Bytes in a program file.
pub const MAX_PROGRAM_BYTES: usize = 64 << 20;
/// Nodes in a program.
pub(crate) const MAX_NODES: usize = 1 << 20;
/// Blind rotations in one evaluation: some hours on one core.
pub const MAX_ROTATIONS: usize = 1_000_000;
/// Tables in a program.
pub(crate) const MAX_TABLES: usize = 256;
/// Bytes of values in all of a program's tables.
pub(crate) const MAX_TABLE_BYTES: usize = 16 << 20;

/// Refuses a proof's context that is too long.
#[doc(hidden)]
pub fn check_context(context: &[u8]) -> Result<()> {
    if context.len() > MAX_CONTEXT_BYTES {
        return Err(error!(TooLarge, "a context has at most {MAX_CONTEXT_BYTES} bytes; give its hash"));
    }
    Ok(())
}
