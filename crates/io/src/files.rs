//! Reads files within a limit, and explains what goes wrong with one.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use fheather_core::limits::{MAX_FILE_BYTES, MAX_PROGRAM_BYTES};
use fheather_core::{Code, Error, Program, Result, SecretKey};
use zeroize::Zeroizing;

use crate::json;

/// Prefixes an error's message with the name of the file or argument that caused it.
pub fn blame(culprit: impl std::fmt::Display) -> impl Fn(Error) -> Error {
    move |error| {
        let named = Error::new(error.code(), format!("{culprit}: {error}"));
        match error.field() {
            Some(field) => named.with_field(field),
            None => named,
        }
    }
}

/// Explains why `path` could not be read, written or created.
pub fn failure(verb: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let (code, remedy) = match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => (Code::NotFound, "check the path"),
            ErrorKind::IsADirectory => (Code::InvalidValue, "name a file inside it"),
            ErrorKind::AlreadyExists => (Code::InvalidValue, "choose another path"),
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                (Code::Unauthorized, "check the permissions")
            }
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => (Code::Internal, "free some space and try again"),
            _ => (Code::Internal, "check the path and the disk"),
        };
        Error::new(code, format!("{}: cannot {verb} it: {error}; {remedy}", path.display()))
    }
}

/// Reads a file of at most `limit` bytes. A pipe states no size, so the limit also holds while reading.
pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let failed = failure("read", path);
    let too_large = || {
        let name = path.display();
        Error::new(
            Code::TooLarge,
            format!(
                "{name}: larger than the limit of {limit} bytes; check that it is the right file, or split the job"
            ),
        )
    };
    let file = File::open(path).map_err(&failed)?;
    let stated = file.metadata().map_err(&failed)?.len();
    if stated > limit as u64 {
        return Err(too_large());
    }
    // The bytes may be secret, and a vector that grew by itself would leave copies behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity((stated as usize + 1).max(4096)));
    loop {
        let room = bytes.capacity() - bytes.len();
        let count = (&file).take(room as u64).read_to_end(&mut bytes).map_err(&failed)?;
        if bytes.len() > limit {
            return Err(too_large());
        }
        if count < room {
            return Ok(std::mem::take(&mut *bytes));
        }
        let mut larger = Vec::with_capacity((8 * bytes.len()).min(limit + 1));
        larger.extend_from_slice(&bytes);
        bytes = Zeroizing::new(larger);
    }
}

/// Reads and checks `secret.key`.
pub fn read_secret_key(path: &Path) -> Result<SecretKey> {
    SecretKey::from_bytes(&Zeroizing::new(read(path, MAX_FILE_BYTES)?)).map_err(blame(path.display()))
}

/// Reads and checks a program file.
pub fn read_program(path: &Path) -> Result<Program> {
    json::program(&read(path, MAX_PROGRAM_BYTES)?).map_err(blame(path.display()))
}

/// Flushes the folder that holds `path`, so that a new file's name survives a power cut. Some systems cannot do so.
pub fn sync_folder_of(path: &Path) {
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
