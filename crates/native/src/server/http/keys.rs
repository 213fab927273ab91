//! `/v1/keys`.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use fheather_core::{Code, Part};
use serde::{Deserialize, Serialize};

use super::Api;
use super::problem::{Path, Problem, Query};
use crate::server::keys::{self, Piece, Received};
use crate::server::names::{Id, KeyName, Tenant};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Key {
    key_id: String,
    parts: Vec<String>,
}

/// Lists the parts that the server has of a key.
pub async fn show(State(api): State<Arc<Api>>, Path(key_id): Path<String>) -> Result<Json<Key>, Problem> {
    let key = KeyName { tenant: Tenant::ANONYMOUS, id: key_id.parse()? };
    let parts = keys::list(&api.storage.key(key).await?.parts());
    Ok(Json(Key { key_id: key.id.to_string(), parts }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    /// A random id for this making of the part, if it is sent in pieces.
    upload: Option<Id>,
    /// Where the piece starts.
    #[serde(default)]
    offset: u32,
}

/// Stores one part of a key, or a piece of one.
pub async fn upload(
    State(api): State<Arc<Api>>,
    Path((key_id, part)): Path<(String, String)>,
    Query(Place { upload, offset }): Query<Place>,
    body: Body,
) -> Result<StatusCode, Problem> {
    let (key, part, offset) =
        (KeyName { tenant: Tenant::ANONYMOUS, id: key_id.parse()? }, part.parse::<Part>()?, offset as usize);
    let too_large = || {
        let message = format!("the body passes the {} bytes of the {part} part; send that part alone", part.byte_len());
        Problem::new(Code::TooLarge, message)
    };
    let (bytes, _memory) = api.intake.read(body, part.byte_len().saturating_sub(offset), too_large).await?;
    let Some(upload) = upload else {
        if offset > 0 {
            return Err(Problem::new(Code::InvalidValue, "a piece has no upload; give all of a part's pieces one id"));
        }
        api.storage.store_part(key, part, bytes).await?;
        return Ok(StatusCode::NO_CONTENT);
    };
    let _earlier_pieces = api.intake.claim(if offset + bytes.len() == part.byte_len() { offset } else { 0 })?;
    match api.storage.receive(key, part, Piece { upload, offset, bytes }).await? {
        Received::Piece => Ok(StatusCode::ACCEPTED),
        Received::WholePart => Ok(StatusCode::NO_CONTENT),
        Received::OutOfPlace => {
            let message = format!("the server lacks the {offset} bytes before this piece; upload the part anew");
            Err(Problem::new(Code::NotFound, message).with_status(StatusCode::CONFLICT))
        }
    }
}
