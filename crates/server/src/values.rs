//! Stored values. These are uploads and results, which are kept byte for byte until they are deleted.
//!
//! Each has a record under its id, except one that replaced others. That is in its name's *slot*, which is the record
//! whose id has a hash of zero. The slot also lists the values that it replaced, which hides them until they have been
//! removed. So one compare-and-swap on the slot replaces everything of that name.

use std::fmt;
use std::str::FromStr;

use fheather_core::{Code, Error, Kind, Mode, Result, Summary};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::blocking;
use crate::names::{Id, KeyName};
use crate::storage::{Edit, Storage};

const MAX_NAME_BYTES: usize = 200;

/// The most values that one replacement removes.
const MAX_REPLACED: usize = 1000;

/// How many records are read at once.
pub const CONCURRENCY: usize = 16;

/// The id of a stored value. Its text starts with the value's name, so ids sort by name and can be listed by a name's
/// prefix.
#[derive(Clone, Debug, PartialEq, Eq, Hash, DeserializeFromStr, SerializeDisplay)]
pub struct ValueId {
    pub name: String,
    hash: Id,
}

impl ValueId {
    fn with_hash(&self, hash: Id) -> Self {
        Self { name: self.name.clone(), hash }
    }

    /// What a message calls it.
    pub fn label(&self) -> String {
        if self.name.is_empty() {
            format!("the stored value {self}")
        } else {
            format!("the stored value {:?}", self.name)
        }
    }

    fn slot(&self) -> Self {
        self.with_hash(Id::ZERO)
    }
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
    /// In milliseconds since 1970. A record of schema 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored_at: Option<u64>,
    /// The job whose output it is, if that kept it. A record of schema 1 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kept_by: Option<Id>,
    /// In a slot, the hash of the value's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    hash: Option<Id>,
    /// In a slot, the hash and the object of each value that it replaced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replaced: Vec<(Id, Id)>,
}

impl StoredValue {
    pub fn has(&self, field: &str) -> bool {
        self.fields.iter().any(|(name, _)| name == field)
    }

    /// The name of its object.
    pub fn object(&self, key: KeyName) -> String {
        path(key, self.object)
    }

    pub fn arrival(&self) -> Arrival {
        if self.hash.is_some() { Arrival::Replacing } else { self.kept_by.map_or(Arrival::Added, Arrival::KeptBy) }
    }

    /// Whether these are the bytes that were stored, for the record under `id`. In schema 1 only their size is sure.
    pub fn is_of(&self, id: &ValueId, bytes: &[u8]) -> bool {
        bytes.len() == self.bytes
            && (self.stored_at.is_none() || self.arrival().hash(bytes) == self.hash.unwrap_or(id.hash))
    }

    /// The objects of the values that it replaced, whose records may be left over.
    pub fn hidden_objects(&self, key: KeyName) -> impl Iterator<Item = String> {
        self.replaced.iter().map(move |(_, object)| path(key, object))
    }

    fn hides(&self, other: &Self) -> bool {
        self.replaced.iter().any(|(_, object)| *object == other.object)
    }
}

fn path(key: KeyName, last: impl fmt::Display) -> String {
    format!("values/{key}/{last}")
}

/// How a value comes to be stored. It is part of the value's id.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    Added,
    /// In place of all that has its name.
    Replacing,
    /// As the output of a job. Two jobs may give the same bytes, and each value must be deletable separately.
    KeptBy(Id),
}

impl Arrival {
    /// The hash in the id of a value that arrives so.
    fn hash(self, bytes: &[u8]) -> Id {
        let origin = match self {
            Self::Added => String::new(),
            Self::Replacing => "replace".into(),
            Self::KeptBy(job) => job.to_string(),
        };
        Id::of("fheather 1 value", &[origin.as_bytes(), bytes])
    }
}

/// Checks that a file is an upload or a result under the key.
pub fn summarise(key: KeyName, bytes: &[u8]) -> Result<Summary> {
    let summary = fheather_core::inspect(bytes)?;
    if !matches!(summary.kind, Kind::Upload | Kind::Result) {
        let message = format!("expected an upload or a result, found a file of kind {}", summary.kind);
        return Err(Error::new(Code::Corrupt, format!("{message}; store only those")));
    }
    if summary.key_id != key.id {
        let message = format!("the value belongs to key {}, not to key {}", summary.key_id, key.id);
        return Err(Error::new(Code::WrongKey, format!("{message}; store it under its own id")));
    }
    Ok(summary)
}

/// A file that has been checked, with the record that it will have once it is stored.
pub struct NewValue {
    pub id: ValueId,
    pub record: StoredValue,
    bytes: Vec<u8>,
}

impl NewValue {
    pub fn replaces(&self) -> bool {
        self.record.hash.is_some()
    }

    pub async fn check(key: KeyName, name: String, arrival: Arrival, bytes: Vec<u8>) -> Result<Self> {
        blocking(move || {
            let summary = summarise(key, &bytes)?;
            if summary.mode == Some(Mode::Proven) {
                let message =
                    "the upload has a proof, which must be verified; store it with the context that it was made for";
                return Err(Error::new(Code::InvalidValue, message));
            }
            let fields = summary.fields.iter().map(|field| (field.name().into(), field.type_text())).collect();
            let hash = arrival.hash(&bytes);
            let record = StoredValue {
                object: Id::random(),
                bytes: bytes.len(),
                fields,
                stored_at: Some(crate::now()),
                kept_by: if let Arrival::KeptBy(job) = arrival { Some(job) } else { None },
                hash: (arrival == Arrival::Replacing).then_some(hash),
                replaced: Vec::new(),
            };
            Ok(Self { id: ValueId { name, hash }, record, bytes })
        })
        .await
    }
}

impl Storage {
    pub async fn value(&self, key: KeyName, id: &ValueId) -> Result<Option<StoredValue>> {
        Ok(self.value_or_successor(key, id).await?.filter(|(found, _)| found == id).map(|(_, value)| value))
    }

    /// The value with this id if it is still there, and otherwise the one in its name's slot.
    pub async fn value_or_successor(&self, key: KeyName, id: &ValueId) -> Result<Option<(ValueId, StoredValue)>> {
        // The slot is read last, so that a replacement between the two reads leaves one of them to be found.
        let own: Option<StoredValue> = if *id == id.slot() { None } else { self.read(&path(key, id)).await? };
        let slot: Option<StoredValue> = self.read(&path(key, id.slot())).await?;
        Ok(match own.filter(|own| slot.as_ref().is_none_or(|slot| !slot.hides(own))) {
            Some(own) => Some((id.clone(), own)),
            None => slot.and_then(|slot| Some((id.with_hash(slot.hash?), slot))),
        })
    }

    /// The value's file, or none if it has just been deleted.
    pub async fn value_bytes(&self, key: KeyName, id: &ValueId, value: &StoredValue) -> Result<Option<Vec<u8>>> {
        let bytes = self.objects.get(&path(key, value.object)).await?;
        if bytes.is_none() && self.value(key, id).await?.is_some_and(|now| now.object == value.object) {
            let message = format!("the object {} is lost; `fheather check` gives the remedy", path(key, value.object));
            return Err(Error::new(Code::Internal, message));
        }
        Ok(bytes)
    }

    /// Whether the object of `stored` is there, and has the bytes of `new`.
    pub async fn is_intact(&self, key: KeyName, stored: &StoredValue, new: &NewValue) -> Result<bool> {
        Ok(self.objects.get(&stored.object(key)).await?.is_some_and(|bytes| bytes == new.bytes))
    }

    /// Stores a value. Storing it again restores any deleted fields, and rewrites the same bytes.
    pub async fn store_value(&self, key: KeyName, NewValue { id, mut record, bytes }: NewValue) -> Result<()> {
        let place = if record.hash.is_some() { id.slot() } else { id };
        if record.hash.is_some() {
            record.replaced = self.namesakes(key, &place).await?;
        }
        self.objects.put(&path(key, record.object), bytes).await?;
        if let (Some(earlier), _) = self.edit(&path(key, &place), |_| Edit::Write(record.clone())).await? {
            self.objects.remove(&path(key, earlier.object)).await?;
        }
        self.remove_replaced(key, &place, &record).await
    }

    /// The hash and the object of each value that has the slot's name, and a record of its own.
    async fn namesakes(&self, key: KeyName, slot: &ValueId) -> Result<Vec<(Id, Id)>> {
        let start = path(key, format!("{}-", hex::encode(&slot.name)));
        let names = self.records.names(&start, &path(key, slot), MAX_REPLACED + 1).await?;
        if names.len() > MAX_REPLACED {
            let message = format!("more than {MAX_REPLACED} values have that name; delete them before replacing it");
            return Err(Error::new(Code::TooLarge, message));
        }
        let mut found = Vec::new();
        for name in names {
            let (hash, value) = (name[start.len()..].parse()?, self.read::<StoredValue>(&name).await?);
            found.extend(value.map(|value| (hash, value.object)));
        }
        Ok(found)
    }

    async fn remove_replaced(&self, key: KeyName, id: &ValueId, slot: &StoredValue) -> Result<()> {
        for (hash, object) in &slot.replaced {
            let decide = |value: Option<StoredValue>| match value {
                Some(value) if value.object == *object => Edit::Remove,
                _ => Edit::Leave,
            };
            self.edit(&path(key, id.with_hash(*hash)), decide).await?;
            self.objects.remove(&path(key, object)).await?;
        }
        Ok(())
    }

    /// Deletes one field, or all of them if none is given. The object is removed with the last field.
    pub async fn delete_value(&self, key: KeyName, id: &ValueId, field: Option<&str>) -> Result<()> {
        let slot: Option<StoredValue> = self.read(&path(key, id.slot())).await?;
        let slot = slot.filter(|slot| slot.hash == Some(id.hash) || *id == id.slot());
        if let Some(slot) = &slot {
            // After a crash some may be left, and they must not come back when the slot goes.
            self.remove_replaced(key, id, slot).await?;
        }
        let (place, hash) = slot.map_or((id.clone(), None), |slot| (id.slot(), slot.hash));
        let stays = |(name, _): &(String, String)| field.is_some_and(|field| field != name);
        let decide = |value: Option<StoredValue>| match value {
            Some(value) if value.hash != hash || value.fields.iter().all(stays) => Edit::Leave,
            Some(mut value) if value.fields.iter().any(stays) => {
                value.fields.retain(stays);
                Edit::Write(value)
            }
            _ => Edit::Remove,
        };
        match self.edit(&path(key, place), decide).await? {
            (Some(value), true) if !value.fields.iter().any(stays) => {
                self.objects.remove(&path(key, value.object)).await
            }
            _ => Ok(()),
        }
    }

    /// The ids of the first `limit` records after `after` whose names start with `prefix`. Some may be slots.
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
