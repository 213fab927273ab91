//! Writes files atomically, and never over a key or an input.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use fheather_core::limits::MAX_FILE_BYTES;
use fheather_core::{Code, Error, Kind, Result};
use fheather_io::files::{failure, folder_of, read, sync_folder_of};
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

/// Who may read a new file.
#[derive(Clone, Copy)]
pub enum Readers {
    /// Mode 0600.
    Owner,
    /// Whoever the umask admits.
    Anyone,
}

/// A temporary file, which gets its final name only once it is complete and on disk. Dropping it removes it.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
}

impl Draft {
    /// Starts a file beside `path`, since a rename is atomic only within one file system.
    pub fn new(path: &Path, readers: Readers) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".fheather-");
        let mode = match readers {
            Readers::Owner => 0o600,
            Readers::Anyone => 0o666,
        };
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        if !folder_of(path).is_dir() {
            let message = format!("{}: its folder does not exist; make that first", path.display());
            return Err(Error::new(Code::NotFound, message));
        }
        // Report only the kind of error, since the full error names the temporary file.
        let file =
            builder.tempfile_in(folder_of(path)).map_err(|error| failure("create", path)(error.kind().into()))?;
        Ok(Self { file, path: path.to_owned() })
    }

    /// Appends bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.as_file_mut().write_all(bytes).map_err(failure("write", &self.path))
    }

    /// Gives the file its name, and fails if that is taken.
    pub fn create(self) -> Result<()> {
        let failed = failure("create", &self.path);
        self.file.as_file().sync_all().map_err(&failed)?;
        self.file.persist_noclobber(&self.path).map_err(|refusal| failed(refusal.error))?;
        sync_folder_of(&self.path);
        Ok(())
    }

    fn replace(self) -> Result<()> {
        let failed = failure("write", &self.path);
        self.file.as_file().sync_all().map_err(&failed)?;
        self.file.persist(&self.path).map_err(|refusal| failed(refusal.error))?;
        sync_folder_of(&self.path);
        Ok(())
    }
}

/// A path that is safe to write an upload or a result to.
pub struct Output(PathBuf);

impl Output {
    /// Refuses, before any work is done, a path that cannot be written or would replace a key or one of `inputs`.
    pub fn check<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let refuse = |cause: &str| {
            Err(Error::new(Code::InvalidValue, format!("{}: {cause}; give -o another path", path.display())))
        };
        let mut target = path.to_owned();
        if let Ok(existing) = fs::metadata(path) {
            if !existing.is_file() {
                return refuse("not a regular file");
            }
            if holds_key(path) {
                return refuse("the output would replace a key");
            }
            if inputs.into_iter().any(|input| input.is_file() && same_file::is_same_file(input, path).unwrap_or(false))
            {
                return refuse("the output would replace an input");
            }
            // A symbolic link keeps pointing at the file that it names.
            target = fs::canonicalize(path).map_err(failure("write", path))?;
        }
        Draft::new(&target, Readers::Anyone)?;
        Ok(Self(target))
    }

    /// Writes the file in one step.
    pub fn write(self, bytes: &[u8]) -> Result<()> {
        let mut draft = Draft::new(&self.0, Readers::Anyone)?;
        draft.write(bytes)?;
        draft.replace()
    }
}

/// Whether a file is a key. This is judged by its contents, or by its name if this version cannot read it.
fn holds_key(path: &Path) -> bool {
    match read(path, MAX_FILE_BYTES).and_then(|bytes| fheather_core::inspect(&Zeroizing::new(bytes))) {
        Ok(summary) => !matches!(summary.kind, Kind::Upload | Kind::Result | Kind::FhewCiphertext),
        Err(_) => path.extension().is_some_and(|extension| extension == "key"),
    }
}
