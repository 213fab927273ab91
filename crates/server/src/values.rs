//! Stored values. These are uploads and results, which are kept byte for byte until they are deleted.

use std::fmt;
use std::str::FromStr;

use fheather_core::{Code, Error, Kind, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::blocking;
use crate::names::{Id, KeyName};
use crate::storage::{Edit, Storage};

const MAX_NAME_BYTES: usize = 200;

/// How many records are read at once.
pub const CONCURRENCY: usize = 16;

/// The id of a stored value. Its text starts with the value's name, so ids sort by name and can be listed by a name's
/// prefix.
#[derive(Clone, Debug, PartialEq, Eq, Hash, DeserializeFromStr, SerializeDisplay)]
pub struct ValueId {
    pub name: String,
    hash: Id,
}

impl fmt::Display for ValueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", hex::encode(&self.name), self.hash)
    }
}

impl FromStr for ValueId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.split_once('-').and_then(|(name, hash)| {
            let name = String::from_utf8(hex::decode(name).ok()?).ok().filter(|name| check_name(name).is_ok())?;
            Some(Self { name, hash: hash.parse().ok()? })
        });
        parsed.ok_or_else(|| Error::new(Code::InvalidValue, "that is not a value's id; take it from a handle"))
    }
}

pub fn check_name(name: &str) -> Result<()> {
    if name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    let message = format!("a value's name has at most {MAX_NAME_BYTES} bytes of UTF-8; shorten it");
    Err(Error::new(Code::InvalidValue, message).with_field("name"))
}

/// The record of a value.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredValue {
    /// The id of the value's object. It is random, so that a deletion cannot remove the object of a value that was
    /// stored again meanwhile.
    object: Id,
    pub bytes: usize,
    /// The names and types of the fields that are not deleted.
    pub fields: Vec<(String, String)>,
}

impl StoredValue {
    pub fn has(&self, field: &str) -> bool {
        self.fields.iter().any(|(name, _)| name == field)
    }
}

fn path(key: KeyName, last: impl fmt::Display) -> String {
    format!("values/{key}/{last}")
}

/// A file that has been checked, with the record that it will have once it is stored.
pub struct NewValue {
    pub id: ValueId,
    pub record: StoredValue,
    bytes: Vec<u8>,
}

impl NewValue {
    /// If the value is a job's output, that `job` is part of its id. Two jobs may give the same bytes, and each value
    /// must be deletable separately.
    pub async fn check(key: KeyName, name: String, job: Option<Id>, bytes: Vec<u8>) -> Result<Self> {
        blocking(move || {
            let summary = fheather_core::inspect(&bytes)?;
            if !matches!(summary.kind, Kind::Upload | Kind::Result) {
                let message = format!("expected an upload or a result, found a file of kind {}", summary.kind);
                return Err(Error::new(Code::Corrupt, format!("{message}; store only those")));
            }
            if summary.key_id != key.id {
                let message = format!("the value belongs to key {}, not to key {}", summary.key_id, key.id);
                return Err(Error::new(Code::WrongKey, format!("{message}; store it under its own id")));
            }
            let fields = summary.fields.iter().map(|field| (field.name().into(), field.ty().to_string())).collect();
            let job = job.map(|id| id.to_string()).unwrap_or_default();
            let record = StoredValue { object: Id::random(), bytes: bytes.len(), fields };
            Ok(Self {
                id: ValueId { name, hash: Id::of("fheather 1 value", &[job.as_bytes(), &bytes]) },
                record,
                bytes,
            })
        })
        .await
    }
}

impl Storage {
    pub async fn value(&self, key: KeyName, id: &ValueId) -> Result<Option<StoredValue>> {
        self.read(&path(key, id)).await
    }

    /// The value's file, or none if it has just been deleted.
    pub async fn value_bytes(&self, key: KeyName, id: &ValueId, value: &StoredValue) -> Result<Option<Vec<u8>>> {
        let bytes = self.objects.get(&path(key, value.object)).await?;
        if bytes.is_none() && self.value(key, id).await?.is_some_and(|now| now.object == value.object) {
            return Err(Error::new(Code::Internal, format!("the object {} is lost", path(key, value.object))));
        }
        Ok(bytes)
    }

    /// Stores a value. Storing it again restores any deleted fields, and rewrites the same bytes.
    pub async fn store_value(&self, key: KeyName, NewValue { id, record, bytes }: NewValue) -> Result<()> {
        self.objects.put(&path(key, record.object), bytes).await?;
        match self.edit(&path(key, id), |_| Edit::Write(record.clone())).await? {
            (Some(earlier), _) => self.objects.remove(&path(key, earlier.object)).await,
            (None, _) => Ok(()),
        }
    }

    /// Deletes one field, or all of them if none is given. The object is removed with the last field.
    pub async fn delete_value(&self, key: KeyName, id: &ValueId, field: Option<&str>) -> Result<()> {
        let stays = |(name, _): &(String, String)| field.is_some_and(|field| field != name);
        let decide = |value: Option<StoredValue>| match value {
            Some(value) if value.fields.iter().all(stays) => Edit::Leave,
            Some(mut value) if value.fields.iter().any(stays) => {
                value.fields.retain(stays);
                Edit::Write(value)
            }
            _ => Edit::Remove,
        };
        match self.edit(&path(key, id), decide).await? {
            (Some(value), true) if !value.fields.iter().any(stays) => {
                self.objects.remove(&path(key, value.object)).await
            }
            _ => Ok(()),
        }
    }

    /// The ids of the first `limit` values after `after` whose names start with `prefix`.
    pub async fn value_ids(
        &self,
        key: KeyName,
        prefix: &str,
        after: Option<&ValueId>,
        limit: usize,
    ) -> Result<Vec<ValueId>> {
        let folder = path(key, "");
        let after = after.map(|id| path(key, id)).unwrap_or_default();
        let names = self.records.names(&path(key, hex::encode(prefix)), &after, limit).await?;
        names.iter().map(|name| name[folder.len()..].parse()).collect()
    }

    pub async fn delete_values(&self, key: KeyName) -> Result<()> {
        loop {
            let ids = self.value_ids(key, "", None, 1000).await?;
            if ids.is_empty() {
                return Ok(());
            }
            let deletions = stream::iter(ids).map(|id| async move { self.delete_value(key, &id, None).await });
            deletions.buffer_unordered(CONCURRENCY).try_collect::<()>().await?;
        }
    }
}
