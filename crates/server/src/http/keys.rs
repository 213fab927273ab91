//! `/v1/keys`.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use fheather_core::{Code, Part};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::Caller;
use super::api::Api;
use super::openapi::{Bytes, KeyPath, PartPath};
use super::problem::{Path, Problem, Query};
use crate::keys::{self, Piece, Received};
use crate::names::Id;
use crate::tokens::Scope;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Key {
    key_id: String,
    parts: Vec<String>,
    /// Every part that this server takes.
    known_parts: Vec<String>,
}

/// Lists the parts that the server has of a key.
#[utoipa::path(
    get, path = "/v1/keys/{keyId}", operation_id = "getKey", params(KeyPath), responses((status = OK, body = Key)),
)]
pub async fn show(
    State(api): State<Arc<Api>>,
    caller: Caller,
    Path(key_id): Path<String>,
) -> Result<Json<Key>, Problem> {
    let key = caller.key(&[], &key_id)?;
    let parts = keys::list(&api.status.storage.key(key).await?.parts());
    Ok(Json(Key { key_id: key.id.to_string(), parts, known_parts: keys::list(Part::ALL) }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Place {
    /// A random id for this making of the part, if it is sent in pieces.
    #[param(value_type = Option<String>, pattern = "^[0-9a-fA-F]{32}$")]
    upload: Option<Id>,
    /// Where the piece starts.
    #[serde(default)]
    #[param(value_type = u64, maximum = 4294967295u32)]
    offset: u32,
}

/// Stores one part of a key, or a piece of one.
#[utoipa::path(
    put, path = "/v1/keys/{keyId}/parts/{part}", operation_id = "putKeyPart", security(("token" = ["keys"])),
    params(KeyPath, PartPath, Place),
    request_body(content = Option<Bytes>, content_type = "application/octet-stream"),
    responses(
        (status = ACCEPTED, description = "The piece is kept"),
        (status = NO_CONTENT, description = "The part is there"),
    ),
)]
pub async fn upload(
    State(api): State<Arc<Api>>,
    caller: Caller,
    Path((key_id, part)): Path<(String, String)>,
    Query(Place { upload, offset }): Query<Place>,
    body: Body,
) -> Result<StatusCode, Problem> {
    let key = caller.key(&[Scope::Keys], &key_id)?;
    let part = part.parse::<Part>()?;
    let offset = offset as usize;
    let too_large = || {
        let message = format!("the body passes the {} bytes of the {part} part; send that part alone", part.byte_len());
        Problem::new(Code::TooLarge, message)
    };
    let (bytes, _memory) = api.intake.read(key.tenant, body, part.byte_len().saturating_sub(offset), too_large).await?;
    let (storage, length) = (&api.status.storage, bytes.len());
    // A part that is sent again takes the place of one that is damaged.
    let is_there = match storage.key(key).await?.stamp(part) {
        Some(stamp) => {
            let _stored = api.intake.claim(key.tenant, part.byte_len() - length)?;
            storage.sound_part(key, part, stamp).await?.is_some()
        }
        None => false,
    };
    let (_writing, allowance) = match (is_there, upload) {
        (false, _) => (Some(api.quota.charge(storage, key.tenant, length).await?), caller.allowance()),
        (true, None) => (None, None),
        (true, Some(upload)) => {
            storage.discard_pieces(key, upload).await?;
            return Ok(StatusCode::NO_CONTENT);
        }
    };
    let Some(upload) = upload else {
        if offset > 0 {
            return Err(Problem::new(Code::InvalidValue, "a piece has no upload; give all of a part's pieces one id"));
        }
        storage.within(allowance, length, storage.store_part(key, part, bytes)).await?;
        return Ok(StatusCode::NO_CONTENT);
    };
    let is_repeat = allowance.is_some() && storage.has_piece(key, upload, offset, length).await?;
    let allowance = allowance.filter(|_| !is_repeat);
    let _earlier_pieces =
        api.intake.claim(key.tenant, if offset + bytes.len() == part.byte_len() { offset } else { 0 })?;
    match storage.within(allowance, length, storage.receive(key, part, Piece { upload, offset, bytes })).await? {
        Received::Piece => Ok(StatusCode::ACCEPTED),
        Received::WholePart => Ok(StatusCode::NO_CONTENT),
        Received::OutOfPlace => {
            let message = format!("the server lacks the {offset} bytes before this piece; upload the part anew");
            Err(Problem::new(Code::NotFound, message).with_status(StatusCode::CONFLICT))
        }
    }
}

/// Deletes a key, with its values and its jobs.
#[utoipa::path(
    delete, path = "/v1/keys/{keyId}", operation_id = "deleteKey", security(("token" = ["keys", "delete"])),
    params(KeyPath), responses((status = NO_CONTENT, description = "It is gone")),
)]
pub async fn remove(
    State(api): State<Arc<Api>>,
    caller: Caller,
    Path(key_id): Path<String>,
) -> Result<StatusCode, Problem> {
    let key = caller.key(&[Scope::Keys, Scope::Delete], &key_id)?;
    let storage = &api.status.storage;
    storage.remove_jobs(key).await?;
    storage.delete_key(key).await?;
    api.status.expanded.remove(key).await;
    Ok(StatusCode::NO_CONTENT)
}
