//! A member's folder, which passes from one state to the next whole or not at all.
//!
//! A run writes the next state into `pending-EPOCH-DIGEST/`, after its record. Writing `committee.json` commits it, and
//! the files are then moved up. A member that finds a record beside that record's pending folder finishes the move. So a
//! member that missed the end of a run catches up when it is given a copy of the record.
//!
//! A member may have promised several states, in runs that it did not see the end of. A cheat can complete the record of
//! each, so a copied record does not show which one the honest members have. Only a run that the member finishes itself
//! does, and until then it keeps all of that epoch. Those of earlier epochs go, since a thief could join them to shares
//! that it took before: whoever signed a record had first agreed with all the others on the one before it.

use std::fs;
use std::path::{Path, PathBuf};

use fheather_base::container::{Frame, Writer};
use fheather_base::error::error;
use fheather_core::joint::DEGREE;
use fheather_core::limits::MAX_FILE_BYTES;
use fheather_core::{Kind, Result};
use fheather_io::draft::{Draft, Readers};
use fheather_io::files::{self, blame, failure, sync_folder_of};
use zeroize::Zeroizing;

use super::identity::Identity;
use super::line::{Address, Line};
use super::record::Record;

const IDENTITY: &str = "member.key";
const SHARE: &str = "share.key";
const RECORD: &str = "committee.json";
/// The record of the last run that the member finished itself. It may have the only honest copy of a cheat's signature,
/// so it must outlive another record that is copied into the folder.
const FINISHED: &str = "finished.json";
pub const TOKEN: &str = "service.token";
const PENDING: &str = "pending-";

/// The pieces of the ring key that a member holds, one after another, modulo 2^64.
pub type Share = Zeroizing<Vec<u64>>;

fn create_private(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(failure("create", path))?;
    sync_folder_of(path);
    Ok(())
}

fn write(path: &Path, readers: Readers, bytes: &[u8]) -> Result<()> {
    let mut draft = Draft::new(path, readers)?;
    draft.write(bytes)?;
    draft.replace()
}

fn entries(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    fs::read_dir(folder).and_then(Iterator::collect).map_err(failure("read", folder))
}

/// Makes a member in a folder that holds no key. For one that has been made, it only gives the line again.
pub fn init(path: &Path, address: Address, bind: Address) -> Result<Line> {
    let folder = Folder(path.to_owned());
    if let Ok(made) = folder.identity()
        && (&made.line.address, &made.bind) == (&address, &bind)
    {
        return Ok(made.line);
    }
    let mut kept = [IDENTITY, SHARE, RECORD, "public.key", "server.key"].into_iter().map(|name| path.join(name));
    if let Some(taken) = kept.find(|path| path.symlink_metadata().is_ok()) {
        let taken = taken.display();
        return Err(error!(
            InvalidValue,
            "{taken}: already exists, and is never overwritten; give --dir another folder"
        ));
    }
    create_private(path)?;
    let identity = Identity::generate(address, bind)?;
    write(&path.join(IDENTITY), Readers::Owner, &identity.to_bytes())?;
    Ok(identity.line)
}

pub struct Folder(pub PathBuf);

impl Folder {
    fn read<T>(&self, name: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let path = self.0.join(name);
        parse(&Zeroizing::new(files::read(&path, MAX_FILE_BYTES)?)).map_err(blame(path.display()))
    }

    pub fn identity(&self) -> Result<Identity> {
        let path = self.0.display();
        match [IDENTITY, RECORD].map(|name| self.0.join(name).exists()) {
            [true, _] => self.read(IDENTITY, Identity::from_bytes),
            [false, true] => Err(error!(NotFound, "{path}: its member has left; make a new one in another folder")),
            [false, false] => Err(error!(NotFound, "{path}: no member is here; run `fheather committee init`")),
        }
    }

    /// The record and the share, if the member has them. It first completes a commit that was cut short.
    pub fn settle(&self) -> Result<Option<(Record, Share)>> {
        if !self.0.join(RECORD).exists() && !self.0.join(SHARE).exists() {
            return Ok(None);
        }
        let record = self.read(RECORD, Record::from_bytes)?;
        let pending = self.pending_path(&record);
        if pending.is_dir() {
            let epoch_start = self.0.join(pending_prefix(&record));
            self.remove_pending(|path| *path < epoch_start)?;
            let (is_only, link) = (self.all_pending()?.len() == 1, self.0.join(".link"));
            for entry in entries(&pending)? {
                let target = self.0.join(entry.file_name());
                let _ = fs::remove_file(&link);
                let moved = match is_only {
                    true => fs::rename(entry.path(), &target),
                    false => fs::hard_link(entry.path(), &link).and_then(|()| fs::rename(&link, &target)),
                };
                moved.map_err(failure("write", &target))?;
            }
            // Renaming one name of a file over another of its names leaves both.
            let _ = fs::remove_file(&link);
            sync_folder_of(&self.0.join(SHARE));
            if is_only {
                self.remove_pending(|_| true)?;
            }
        }
        let Some(seat) = record.seat_of(&self.identity()?.line.name) else {
            let path = self.0.display();
            return Err(error!(
                Unauthorized,
                "{path}: this member is not in committee.json; if it has left, delete the folder"
            ));
        };
        let share = self.read(SHARE, |bytes| read_share(bytes, &record, seat))?;
        Ok(Some((record, share)))
    }

    fn pending_path(&self, record: &Record) -> PathBuf {
        self.0.join(pending_name(record))
    }

    fn all_pending(&self) -> Result<Vec<PathBuf>> {
        let is_pending = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(PENDING);
        Ok(entries(&self.0)?.into_iter().filter(is_pending).map(|entry| entry.path()).collect())
    }

    fn remove_pending(&self, is_obsolete: impl Fn(&PathBuf) -> bool) -> Result<()> {
        let mut obsolete = self.all_pending()?.into_iter().filter(is_obsolete);
        obsolete.try_for_each(|path| fs::remove_dir_all(&path).map_err(failure("remove", &path)))
    }

    /// Refuses a `public.key` or `server.key` that the ceremony did not make. A newcomer has them from another member.
    pub fn check_keys(&self, record: &Record) -> Result<()> {
        for (name, signed) in [("public.key", &record.public_key), ("server.key", &record.server_key)] {
            let path = self.0.join(name);
            if path.exists() && sha256_of(&path)? != *signed {
                let path = path.display();
                return Err(error!(
                    WrongKey,
                    "{path}: it is not the file that the members signed; copy it from another"
                ));
            }
        }
        Ok(())
    }

    /// Starts the state that goes with a record.
    pub fn begin(&self, record: &Record) -> Result<Pending> {
        let path = self.pending_path(record);
        create_private(&path)?;
        Ok(Pending { path, is_promised: false })
    }

    /// Takes on the state of a record that all its members have signed.
    pub fn commit(&self, record: &Record) -> Result<()> {
        for name in [FINISHED, RECORD] {
            write(&self.0.join(name), Readers::Anyone, record.to_json().as_bytes())?;
        }
        self.remove_pending(|path| *path != self.pending_path(record))?;
        self.settle().map(drop)
    }

    /// Removes the secrets of a member that the committee of `record` does without.
    pub fn leave(&self, record: &Record) -> Result<()> {
        write(&self.0.join(RECORD), Readers::Anyone, record.to_json().as_bytes())?;
        for path in
            [SHARE, IDENTITY, TOKEN, FINISHED].map(|name| self.0.join(name)).into_iter().filter(|path| path.exists())
        {
            fs::remove_file(&path).map_err(failure("remove", &path))?;
        }
        self.remove_pending(|_| true)
    }
}

/// The names of pending states sort by their epochs.
fn pending_prefix(record: &Record) -> String {
    format!("{PENDING}{:010}-", record.epoch)
}

fn pending_name(record: &Record) -> String {
    format!("{}{}", pending_prefix(record), hex::encode(&record.digest()[..16]))
}

fn sha256_of(path: &Path) -> Result<[u8; 32]> {
    let hash = ring::digest::digest(&ring::digest::SHA256, &fs::read(path).map_err(failure("read", path))?);
    Ok(hash.as_ref().try_into().expect("SHA-256 has 32 bytes"))
}

fn read_share(bytes: &[u8], record: &Record, seat: usize) -> Result<Share> {
    let frame = Frame::read(bytes, &[Kind::KeyShare])?;
    frame.variant(&[()], |()| 0)?;
    let Some(words) = frame.payload.strip_prefix(&record.digest()) else {
        return Err(error!(
            WrongKey,
            "it is not a share of the committee in committee.json; put {FINISHED} in its place if that is the \
             latest record, or restore both files from one backup, or have a refresh replace this member"
        ));
    };
    frame.expect_len(32 + 8 * DEGREE * record.held_by(seat).count())?;
    Ok(Zeroizing::new(words.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()))
}

/// The next state of a folder. It is removed on drop, unless the member has promised to keep it.
pub struct Pending {
    path: PathBuf,
    is_promised: bool,
}

impl Pending {
    /// Starts one of its public files.
    pub fn draft(&self, name: &str) -> Result<Draft> {
        Draft::new(&self.path.join(name), Readers::Anyone)
    }

    /// Enters the hashes of the finished public files into the record, and takes the name that the record then has.
    pub fn vouch(&mut self, record: &mut Record) -> Result<()> {
        record.public_key = sha256_of(&self.path.join("public.key"))?;
        record.server_key = sha256_of(&self.path.join("server.key"))?;
        let path = self.path.with_file_name(pending_name(record));
        fs::rename(&self.path, &path).map_err(failure("write", &path))?;
        sync_folder_of(&path);
        self.path = path;
        Ok(())
    }

    /// Writes its secrets, and gives the signature that tells the others so.
    pub fn promise(mut self, record: &Record, identity: &Identity, share: &Share) -> Result<[u8; 64]> {
        let mut payload = Zeroizing::new(Vec::with_capacity(32 + 8 * share.len()));
        payload.extend(record.digest());
        payload.extend(share.iter().flat_map(|word| word.to_le_bytes()));
        let file = Zeroizing::new(Writer::small_key(Kind::KeyShare, record.id()?, &payload));
        write(&self.path.join(SHARE), Readers::Owner, &file)?;
        write(&self.path.join(IDENTITY), Readers::Owner, &identity.to_bytes())?;
        self.is_promised = true;
        Ok(identity.sign(&record.digest()))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if !self.is_promised {
            // What cannot be removed now holds no secret, and goes at the next commit.
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}
