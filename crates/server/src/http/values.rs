//! `/v1/keys/{keyId}/values`.

use std::collections::HashSet;
use std::sync::Arc;

use axum::Json;
use axum::body::{self, Body};
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use fheather_core::Code;
use fheather_core::limits::check_context;
use fheather_io::json::Object;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::Caller;
use super::api::Api;
use super::intake::Claim;
use super::openapi::{Bytes, KeyPath};
use super::problem::{Path, Problem, Query};
use crate::families::{Family, Offer};
use crate::names::{KeyName, Tenant};
use crate::tokens::Scope;
use crate::values::{self, Arrival, CONCURRENCY, NewValue, StoredValue, ValueId};

/// The limits of one page of a listing. It ends at a number of values or of handles, which bounds its size in bytes.
const PAGE_VALUES: usize = 200;
const PAGE_HANDLES: usize = 1024;
/// A handle counts once more for so many bytes of its type.
const HANDLE_TYPE_BYTES: usize = 512;
const PAGE_BYTES: usize = 2 << 20;

/// Names one field of a stored value.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Handle {
    pub key_id: String,
    #[schema(value_type = String)]
    pub id: ValueId,
    pub field: String,
    pub r#type: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stored {
    name: String,
    /// In milliseconds since 1970. It is absent if version 0.1.0 stored the value.
    #[serde(skip_serializing_if = "Option::is_none")]
    stored_at: Option<u64>,
    #[schema(value_type = HashMap<String, Handle>)]
    fields: Object<String, Handle>,
}

impl Stored {
    fn new(key: KeyName, id: &ValueId, value: StoredValue) -> Self {
        let handle = |(field, r#type): (String, String)| {
            (field.clone(), Handle { key_id: key.id.to_string(), id: id.clone(), field, r#type })
        };
        let fields = Object(value.fields.into_iter().map(handle).collect());
        Self { name: id.name.clone(), stored_at: value.stored_at, fields }
    }
}

impl Api {
    pub(super) async fn store(
        self: Arc<Self>,
        caller: &Caller,
        key: KeyName,
        new: NewValue,
    ) -> Result<Json<Stored>, Problem> {
        let earlier = self.status.storage.value(key, &new.id).await?;
        // A repeat of a replacement takes no more room.
        let allowance = caller.allowance().filter(|_| earlier.is_none());
        if let Some(earlier) = earlier.filter(|earlier| earlier.fields == new.record.fields && !new.replaces())
            && self.status.storage.is_intact(key, &earlier, &new).await?
        {
            return Ok(Json(Stored::new(key, &new.id, earlier)));
        }
        let stored = Stored::new(key, &new.id, new.record.clone());
        let bytes = new.record.bytes;
        let charge = self.quota.charge(&self.status.storage, key.tenant, bytes).await?;
        // This runs as a separate task. Otherwise a client that disconnected between the two writes would leave an
        // object with no record.
        let writing = tokio::spawn(async move {
            let storage = &self.status.storage;
            (storage.within(allowance, bytes, storage.store_value(key, new)).await, charge).0
        });
        writing.await.map_err(|panic| Problem::new(Code::Internal, panic.to_string()))??;
        Ok(Json(stored))
    }

    /// Reads the files of stored values, which must still have the given fields, and reserves their memory.
    pub(super) async fn load(
        &self,
        tenant: Tenant,
        wanted: Vec<(KeyName, ValueId, Vec<String>)>,
        limit: usize,
    ) -> Result<(Vec<Vec<u8>>, Claim), Problem> {
        let storage = &self.status.storage;
        let gone = || {
            Problem::new(
                Code::NotFound,
                "there is no such stored value; it was deleted, or stored under a token with another subject",
            )
        };
        let records = stream::iter(wanted).map(|(key, id, fields)| async move {
            let value = storage.value(key, &id).await?.filter(|value| fields.iter().all(|field| value.has(field)));
            Ok::<_, Problem>((key, id, value.ok_or_else(gone)?))
        });
        let records: Vec<_> = records.buffered(CONCURRENCY).try_collect().await?;
        let bytes = records.iter().map(|(.., value)| value.bytes).sum();
        if bytes > limit {
            return Err(self.too_large());
        }
        let memory = self.intake.claim(tenant, bytes)?;
        let files = stream::iter(records)
            .map(|(key, id, value)| async move { storage.value_bytes(key, &id, &value).await?.ok_or_else(gone) });
        Ok((files.buffered(CONCURRENCY).try_collect().await?, memory))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Naming {
    /// A label of at most 200 bytes, which need not be unique.
    #[serde(default)]
    name: String,
    /// Removes all that has the name, in the same step. It also needs the scope `delete`.
    #[serde(default)]
    replace: bool,
    /// The context of a proven upload, in hex digits. The proof must hold for it.
    #[param(pattern = "^([0-9a-fA-F]{2})*$")]
    context: Option<String>,
    /// The family of the parts to ask for, if cleaning lacks some: by default, `classic`.
    #[serde(default)]
    #[param(inline)]
    family: Family,
}

/// Stores an upload or a result as it is. The same bytes under the same name are stored once.
///
/// With a context, it verifies a proven upload and stores its cleaned value. A 409 with `missingParts` asks for those
/// parts of the key first.
#[utoipa::path(
    post, path = "/v1/keys/{keyId}/values", operation_id = "storeValue", security(("token" = ["store"])),
    params(KeyPath, Naming), request_body(content = Bytes, content_type = "application/octet-stream"),
    responses((status = OK, body = Stored)),
)]
pub async fn store(
    State(api): State<Arc<Api>>,
    caller: Caller,
    Path(key_id): Path<String>,
    Query(Naming { name, replace, context, family }): Query<Naming>,
    body: Body,
) -> Result<Json<Stored>, Problem> {
    let key = caller.key(if replace { &[Scope::Store, Scope::Delete] } else { &[Scope::Store] }, &key_id)?;
    values::check_name(&name)?;
    if replace && name.is_empty() {
        return Err(Problem::new(Code::InvalidValue, "replace needs a name; give the one to replace"));
    }
    let arrival = if replace { Arrival::Replacing } else { Arrival::Added };
    let not_hex = |_| Problem::new(Code::InvalidValue, "the context is not in hex; give two digits for each byte");
    let context = context.map(hex::decode).transpose().map_err(not_hex)?;
    match &context {
        None => api.access.check_unproven(&caller)?,
        Some(context) => check_context(context)?,
    }
    let (mut bytes, _memory) = api.read_body(key.tenant, body).await?;
    if let Some(context) = context {
        bytes = api.clean(&caller, key, Offer::of(family), bytes, context).await?;
    }
    api.store(&caller, key, NewValue::check(key, name, arrival, bytes).await?).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// How the names start.
    #[serde(default)]
    prefix: String,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    after: Option<ValueId>,
}

#[derive(Serialize, ToSchema)]
pub struct Page {
    values: Vec<Stored>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    next: Option<ValueId>,
}

/// Lists stored values in the order of their names.
#[utoipa::path(
    get, path = "/v1/keys/{keyId}/values", operation_id = "listValues", security(("token" = ["read"])),
    params(KeyPath, Listing), responses((status = OK, body = Page)),
)]
pub async fn list(
    State(api): State<Arc<Api>>,
    caller: Caller,
    Path(key_id): Path<String>,
    Query(Listing { prefix, after }): Query<Listing>,
) -> Result<impl IntoResponse, Problem> {
    let key = caller.key(&[Scope::Read], &key_id)?;
    let storage = &api.status.storage;
    let ids = storage.value_ids(key, &prefix, after.as_ref(), PAGE_VALUES).await?;
    let mut next = ids.get(PAGE_VALUES - 1).cloned();
    let memory = api.intake.claim(key.tenant, PAGE_BYTES)?;
    let read = |id| async move { storage.value_or_successor(key, &id).await.map(|found| (id, found)) };
    let mut records = stream::iter(ids).map(read).buffered(CONCURRENCY);
    let mut values = Vec::new();
    let mut handles = 0;
    let mut listed = HashSet::new();
    while let Some((id, found)) = records.try_next().await? {
        // A slot comes first among the records of its name, so an earlier page has passed it.
        let is_passed = |found: &ValueId| *found != id && after.as_ref().is_some_and(|after| after.name == id.name);
        if let Some((found, value)) = found.filter(|(found, _)| !is_passed(found) && listed.insert(found.clone())) {
            handles += value.fields.iter().map(|(_, ty)| 1 + ty.len() / HANDLE_TYPE_BYTES).sum::<usize>();
            values.push(Stored::new(key, &found, value));
        }
        if handles >= PAGE_HANDLES {
            next = Some(id);
            break;
        }
    }
    let page = serde_json::to_vec(&Page { values, next }).expect("a page is plain data");
    Ok(([(header::CONTENT_TYPE, "application/json")], memory.hold(page)))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Which {
    /// One of the value's fields.
    field: Option<String>,
}

/// Gives a stored value's whole file, if it still has the field.
#[utoipa::path(
    get, path = "/v1/keys/{keyId}/values/{id}", operation_id = "readValue", security(("token" = ["read"])),
    params(KeyPath, ("id" = String, Path), Which),
    responses((status = OK, body = Bytes, content_type = "application/octet-stream")),
)]
pub async fn read(
    State(api): State<Arc<Api>>,
    caller: Caller,
    Path((key_id, id)): Path<(String, ValueId)>,
    Query(Which { field }): Query<Which>,
) -> Result<body::Bytes, Problem> {
    let key = caller.key(&[Scope::Read], &key_id)?;
    // The size limit does not apply, since the value may have been stored when the limit was higher.
    let (mut files, memory) = api.load(key.tenant, vec![(key, id, Vec::from_iter(field))], usize::MAX).await?;
    Ok(memory.hold(files.remove(0)))
}

/// Deletes a field of a stored value, or with none named all of it. The bytes go with the last field.
#[utoipa::path(
    delete, path = "/v1/keys/{keyId}/values/{id}", operation_id = "deleteValue", security(("token" = ["delete"])),
    params(KeyPath, ("id" = String, Path), Which), responses((status = NO_CONTENT, description = "It is gone")),
)]
pub async fn remove(
    State(api): State<Arc<Api>>,
    caller: Caller,
    Path((key_id, id)): Path<(String, ValueId)>,
    Query(Which { field }): Query<Which>,
) -> Result<StatusCode, Problem> {
    api.status.storage.delete_value(caller.key(&[Scope::Delete], &key_id)?, &id, field.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}
