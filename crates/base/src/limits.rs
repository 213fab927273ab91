//! The sizes that the readers of values and containers check before they allocate. Past one, the error is `too-large`.

/// Bytes in an upload, a result or a server key.
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// Bytes of plaintext in an upload, or among a program's inputs or outputs.
pub(crate) const MAX_PLAINTEXT_BYTES: usize = 64 << 20;
/// Fields in an upload, or among a program's inputs or outputs.
pub const MAX_FIELDS: usize = 1024;
/// Bytes in a field's name.
pub const MAX_NAME_BYTES: usize = 64;
/// Elements in an array, and digits in a field of a described type.
pub const MAX_ARRAY_LENGTH: usize = 1 << 24;
/// Bytes in the text of all described types of an upload, or among a program's inputs or outputs.
pub const MAX_DESCRIPTION_BYTES: usize = u16::MAX as usize;
