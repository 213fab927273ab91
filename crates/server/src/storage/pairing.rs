//! Ties a NATS bucket of records to one S3 store of objects. If either were used with a different partner, records
//! would name objects that do not exist, and the expiry sweep would remove objects that belong to other records.

use fheather_core::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::nats::BUCKET;
use super::{Edit, SCHEMA_VERSION, Storage, check_version};
use crate::names::Id;

/// The name of the record, and of the object that repeats its id.
const NAME: &str = "schema";

/// The only member that the record is sure to have in a later release.
#[derive(Deserialize)]
struct Version {
    version: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Schema {
    version: u32,
    id: Id,
    /// Whether the object has been written.
    is_paired: bool,
}

/// Pairs two new stores, or checks a pair. Processes may do so at once, and may crash at any point.
pub async fn check(storage: &Storage, objects_url: &str) -> Result<()> {
    let refusal = |cause: &str| {
        let remedy = "give the --nats and --objects that were used together, or restore both from one backup";
        let message = format!("the NATS bucket {BUCKET} and {objects_url} do not belong together: {cause}; {remedy}");
        Err(Error::new(Code::InvalidValue, message))
    };
    // The object is written after the record, so it is read before.
    let is_used = storage.objects.get(NAME).await?.is_some();
    match storage.read(NAME).await? {
        Some(Version { version }) => check_version(format!("the NATS bucket {BUCKET}"), version)?,
        None if is_used => return refusal("the bucket is new and the objects are not"),
        None => {}
    }
    let new = Schema { version: SCHEMA_VERSION, id: Id::random(), is_paired: false };
    let create = |earlier: Option<Schema>| earlier.map_or_else(|| Edit::Write(new.clone()), |_| Edit::Leave);
    let schema = storage.edit(NAME, create).await?.0.unwrap_or(new);
    let id = schema.id.to_string().into_bytes();
    match storage.objects.get(NAME).await? {
        Some(found) if found == id => {}
        Some(_) => return refusal("the objects are another bucket's"),
        None if schema.is_paired => return refusal("the bucket's objects are not there"),
        None => storage.objects.put(NAME, id).await?,
    }
    if !schema.is_paired || schema.version < SCHEMA_VERSION {
        storage.edit(NAME, |_| Edit::Write(Schema { version: SCHEMA_VERSION, is_paired: true, ..schema })).await?;
    }
    Ok(())
}
