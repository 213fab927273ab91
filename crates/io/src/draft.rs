//! Writes a file whole or not at all.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use fheather_core::{Code, Error, Result};
use tempfile::{NamedTempFile, PersistError};

use crate::files::{failure, folder_of, sync_folder_of};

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
        self.finish("create", |file, path| file.persist_noclobber(path))
    }

    /// Gives the file its name, in place of any file that has it.
    pub fn replace(self) -> Result<()> {
        self.finish("write", |file, path| file.persist(path))
    }

    fn finish(
        self,
        verb: &'static str,
        rename: fn(NamedTempFile, &Path) -> std::result::Result<File, PersistError>,
    ) -> Result<()> {
        let failed = failure(verb, &self.path);
        self.file.as_file().sync_all().map_err(&failed)?;
        rename(self.file, &self.path).map_err(|refusal| failed(refusal.error))?;
        sync_folder_of(&self.path);
        Ok(())
    }
}
