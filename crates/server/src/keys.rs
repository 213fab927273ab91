//! Stored server keys. A key part may be uploaded in pieces, and is then stored atomically and only once.

use std::collections::BTreeMap;
use std::time::Duration;

use cpu_time::ThreadTime;
use fheather_core::{Code, Error, Kind, Part, Result, ServerKey};
use serde::{Deserialize, Serialize};

use crate::blocking;
use crate::metrics::METRICS;
use crate::names::{Id, KeyName};
use crate::storage::{Edit, Storage};

/// Every piece but the last has at least this many bytes, which bounds the number of pieces in a part.
const LEAST_PIECE_BYTES: usize = 256 << 10;

/// The record of a key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StoredKey {
    /// A random stamp for each part. It distinguishes the part from an earlier one of the same name, which a cache may
    /// still hold.
    parts: BTreeMap<String, Id>,
    /// About when a part last came or a job was last queued, in milliseconds since 1970. A record of schema 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used_at: Option<u64>,
}

impl StoredKey {
    /// Whether it has not been used for this long, as far as the record says.
    fn is_idle(&self, time: Duration) -> bool {
        self.used_at.is_none_or(|at| Duration::from_millis(crate::now().saturating_sub(at)) >= time)
    }

    pub fn stamp(&self, part: Part) -> Option<Id> {
        self.parts.get(&part.to_string()).copied()
    }

    pub fn parts(&self) -> Vec<Part> {
        Part::ALL.iter().copied().filter(|part| self.stamp(*part).is_some()).collect()
    }
}

/// How far a key's time of use may lag, which spares most jobs a write. `expiry` is how long keys may be idle.
fn lag(expiry: Option<Duration>) -> Duration {
    Duration::from_secs(3600).min(expiry.map_or(Duration::MAX, |expiry| expiry / 4))
}

/// Some bytes of a part.
pub struct Piece {
    /// Identifies one generation of the part. Two generations use different randomness, so their pieces must not be
    /// mixed.
    pub upload: Id,
    pub offset: usize,
    pub bytes: Vec<u8>,
}

/// What became of a piece.
pub enum Received {
    Piece,
    WholePart,
    /// The piece does not continue the pieces that are stored, which may have expired.
    OutOfPlace,
}

fn record(key: KeyName) -> String {
    format!("keys/{key}")
}

pub fn object(key: KeyName, part: Part) -> String {
    format!("parts/{key}/{part}")
}

fn pieces(key: KeyName, upload: Id) -> String {
    format!("pieces/{key}/{upload}")
}

/// The names of one upload's pieces sort by their offsets.
fn piece_name(key: KeyName, upload: Id, offset: usize) -> String {
    format!("{}/{offset:010}", pieces(key, upload))
}

impl Storage {
    pub async fn key(&self, key: KeyName) -> Result<StoredKey> {
        Ok(self.read(&record(key)).await?.unwrap_or_default())
    }

    pub async fn discard_pieces(&self, key: KeyName, upload: Id) -> Result<()> {
        self.clear(&pieces(key, upload)).await
    }

    /// Whether a piece of this size is there already, so that it takes no more room.
    pub async fn has_piece(&self, key: KeyName, upload: Id, offset: usize, bytes: usize) -> Result<bool> {
        let (listed, name) = (self.objects.list(&pieces(key, upload)).await?, piece_name(key, upload, offset));
        Ok(listed.iter().any(|piece| piece.name == name && piece.bytes == bytes as u64))
    }

    /// Stores a piece. When the last one arrives, it checks and stores the whole part. Sending a piece again changes
    /// nothing.
    pub async fn receive(&self, key: KeyName, part: Part, Piece { upload, offset, bytes }: Piece) -> Result<Received> {
        let mut earlier = self.objects.list(&pieces(key, upload)).await?;
        let name = piece_name(key, upload, offset);
        earlier.retain(|piece| piece.name < name);
        earlier.sort_by(|a, b| a.name.cmp(&b.name));
        if earlier.iter().map(|piece| piece.bytes).sum::<u64>() != offset as u64 {
            return Ok(Received::OutOfPlace);
        }
        if offset + bytes.len() < part.byte_len() {
            if bytes.len() < LEAST_PIECE_BYTES {
                let message = format!("a piece that is not the last must have {LEAST_PIECE_BYTES} bytes; send more");
                return Err(Error::new(Code::InvalidValue, message));
            }
            return self.objects.put(&name, bytes).await.map(|()| Received::Piece);
        }

        let mut whole = Vec::with_capacity(part.byte_len());
        for piece in earlier {
            let Some(bytes) = self.objects.get(&piece.name).await? else { return Ok(Received::OutOfPlace) };
            whole.extend(bytes);
        }
        whole.extend(bytes);
        let stored = self.store_part(key, part, whole).await;
        // After a failure of the storage, the last piece can be sent again.
        if !stored.as_ref().is_err_and(|error| error.code() == Code::Busy) {
            self.discard_pieces(key, upload).await?;
        }
        stored.map(|()| Received::WholePart)
    }

    /// Checks and stores a part, unless it is there already.
    pub async fn store_part(&self, key: KeyName, part: Part, bytes: Vec<u8>) -> Result<()> {
        let bytes = blocking(move || check(&bytes, key, part).map(|()| bytes)).await?;
        if self.key(key).await?.stamp(part).is_none() {
            self.objects.put(&object(key, part), bytes).await?;
            let add = |stored: Option<StoredKey>| {
                let mut stored = stored.unwrap_or_default();
                stored.parts.entry(part.to_string()).or_insert_with(Id::random);
                stored.used_at = Some(crate::now());
                Edit::Write(stored)
            };
            self.edit(&record(key), add).await?;
        }
        Ok(())
    }

    /// Deletes a key's parts and values. If it fails midway, calling it again deletes the rest.
    pub async fn delete_key(&self, key: KeyName) -> Result<()> {
        self.delete_values(key).await?;
        self.edit::<StoredKey>(&record(key), |_| Edit::Remove).await?;
        for folder in ["values", "parts", "pieces"] {
            self.clear(&format!("{folder}/{key}")).await?;
        }
        Ok(())
    }

    /// Records that a job uses the key, and gives the parts that it has.
    pub async fn touch_key(&self, key: KeyName, expiry: Option<Duration>) -> Result<Vec<Part>> {
        let touch = |stored: Option<StoredKey>| match stored.filter(|stored| stored.is_idle(lag(expiry))) {
            Some(stored) => Edit::Write(StoredKey { used_at: Some(crate::now()), ..stored }),
            None => Edit::Leave,
        };
        Ok(self.edit(&record(key), touch).await?.0.unwrap_or_default().parts())
    }

    /// Removes the parts of a key that has been idle for `expiry`, and says whether it did. A key with no time of use is
    /// idle from now.
    pub async fn expire_key(&self, key: KeyName, expiry: Duration) -> Result<bool> {
        let decide = |stored: Option<StoredKey>| match stored {
            Some(stored) if stored.used_at.is_none() => {
                Edit::Write(StoredKey { used_at: Some(crate::now()), ..stored })
            }
            Some(stored) if stored.is_idle(expiry + lag(Some(expiry))) => Edit::Remove,
            _ => Edit::Leave,
        };
        let (Some(StoredKey { used_at: Some(_), .. }), true) = self.edit(&record(key), decide).await? else {
            return Ok(false);
        };
        // A part that comes again just now may lose its object here, and is then asked for once more.
        self.clear(&format!("parts/{key}")).await.map(|()| true)
    }

    /// The file of the part with this stamp. If it is lost or damaged, it is forgotten.
    pub async fn sound_part(&self, key: KeyName, part: Part, stamp: Id) -> Result<Option<Vec<u8>>> {
        let bytes = self.objects.get(&object(key, part)).await?.unwrap_or_default();
        match blocking(move || check(&bytes, key, part).map(|()| bytes)).await {
            Err(cause) if matches!(cause.code(), Code::Internal | Code::UnsupportedVersion) => Err(cause),
            Err(cause) => self.forget_part(key, part, stamp, &cause.to_string()).await.map(|()| None),
            Ok(bytes) => Ok(Some(bytes)),
        }
    }

    /// Reads and prepares a part. If its object is lost or damaged, the part is removed from the key's record, so that
    /// the client is asked to upload it again.
    pub async fn prepare_part(&self, key: KeyName, part: Part, stamp: Id) -> Result<Option<ServerKey>> {
        let bytes = self.objects.get(&object(key, part)).await?.unwrap_or_default();
        let cause = match blocking(move || prepare(&bytes)).await {
            Ok(prepared) if prepared.key_id() == key.id && prepared.parts() == [part] => return Ok(Some(prepared)),
            Err(error) if matches!(error.code(), Code::Internal | Code::UnsupportedVersion) => return Err(error),
            Err(error) => error.to_string(),
            Ok(_) => "it is another part".into(),
        };
        self.forget_part(key, part, stamp, &cause).await.map(|()| None)
    }

    async fn forget_part(&self, key: KeyName, part: Part, stamp: Id, cause: &str) -> Result<()> {
        tracing::warn!(%key, %part, cause, "forgetting a key part that is lost or damaged");
        let forget = |stored: Option<StoredKey>| match stored {
            Some(mut stored) if stored.stamp(part) == Some(stamp) => {
                stored.parts.remove(&part.to_string());
                Edit::Write(stored)
            }
            _ => Edit::Leave,
        };
        self.edit(&record(key), forget).await.map(drop)
    }
}

fn prepare(bytes: &[u8]) -> Result<ServerKey> {
    let start = ThreadTime::now();
    let key = ServerKey::from_bytes(bytes)?;
    METRICS.key_preparations.inc();
    METRICS.key_preparation_cpu_seconds.inc_by(start.elapsed().as_secs_f64());
    Ok(key)
}

pub fn list(parts: &[Part]) -> Vec<String> {
    parts.iter().map(Part::to_string).collect()
}

pub fn check(bytes: &[u8], key: KeyName, part: Part) -> Result<()> {
    let summary = fheather_core::inspect(bytes)?;
    let (code, message) = if summary.kind != Kind::ServerKey {
        let found = summary.kind;
        (Code::Corrupt, format!("expected a server key, found a file of kind {found}; send the key's {part} part"))
    } else if summary.key_id != key.id {
        let found = summary.key_id;
        let wanted = key.id;
        (Code::WrongKey, format!("the part belongs to key {found}, not to key {wanted}; send it under its own id"))
    } else if summary.parts != [part] {
        let found = list(&summary.parts).join(", ");
        (Code::Corrupt, format!("expected the {part} part, found {found}; send each part under its own name"))
    } else {
        return Ok(());
    };
    Err(Error::new(code, message))
}
