//! `/v1/programs` and `/v1/costs`.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use fheather_core::{Code, Field, Mode};
use fheather_io::files::blame;
use fheather_io::json;
use serde::Serialize;
use utoipa::ToSchema;

use super::access::Caller;
use super::api::Api;
use super::form::{Form, misshapen};
use super::intake::Claim;
use super::problem::{Path, Problem};
use crate::keys;
use crate::names::Tenant;
use crate::tokens::Scope;

impl Api {
    /// The file of the program that a form contains or names, with a reservation for the memory of its copy.
    pub(super) fn program(&self, tenant: Tenant, form: &mut Form) -> Result<(Vec<u8>, Claim), Problem> {
        match (form.take("program"), form.text("name")) {
            (Some(_), None) if self.only_registered => {
                let message = "this server runs only its registered programs; get one with server.program(name)";
                Err(Problem::new(Code::Unauthorized, message))
            }
            (Some(file), None) => Ok((file, self.intake.claim(tenant, 0)?)),
            (None, Some(name)) => {
                let file = &self.registry.get(&name)?.file;
                self.intake.claim(tenant, file.len()).map(|memory| (file.clone(), memory))
            }
            (Some(_), Some(_)) => Err(misshapen("both a program and a name")),
            (None, None) => Err(misshapen("no program and no name")),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct NamedType {
    name: String,
    r#type: String,
}

#[derive(Serialize, ToSchema)]
pub struct Signature {
    name: String,
    inputs: Vec<NamedType>,
    outputs: Vec<NamedType>,
}

/// Gives the signature of a registered program, and nothing of its body.
#[utoipa::path(
    get, path = "/v1/programs/{name}", operation_id = "getProgram", security(("token" = ["run"])),
    params(("name" = String, Path)), responses((status = OK, body = Signature)),
)]
pub async fn show(
    State(api): State<Arc<Api>>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Signature>, Problem> {
    caller.tenant(&[Scope::Run])?;
    let program = api.registry.get(&name)?;
    let named = |field: &Field| NamedType { name: field.name().into(), r#type: field.ty().to_string() };
    let [inputs, outputs] = [&program.inputs, &program.outputs].map(|fields| fields.iter().map(named).collect());
    Ok(Json(Signature { name, inputs, outputs }))
}

/// It has `program` or `name`.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes")]
struct CostForm {
    /// A program file.
    #[schema(format = Binary)]
    program: Option<String>,
    /// A registered program.
    name: Option<String>,
    /// The mode of its inputs: by default, `lwr`.
    #[schema(pattern = "^(lwr|seeded|aes)$")]
    mode: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    rotations: usize,
    /// The key parts that it needs.
    parts: Vec<String>,
    /// Further parts, which make it faster.
    optional_parts: Vec<String>,
}

/// Says what a program would take, with all its inputs in one upload.
#[utoipa::path(
    post, path = "/v1/costs", operation_id = "getCost", security(("token" = ["run"])),
    request_body(content = CostForm, content_type = "multipart/form-data"), responses((status = OK, body = Cost)),
)]
pub async fn cost(
    State(api): State<Arc<Api>>,
    caller: Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Cost>, Problem> {
    let tenant = caller.tenant(&[Scope::Run])?;
    let (body, _memory) = api.read_body(tenant, body).await?;
    let mut form = Form::read(&headers, body, &["program", "name", "mode"]).await?;
    let mode: Mode = form.text("mode").map(|mode| mode.parse()).transpose()?.unwrap_or_default();
    let (file, _copy) = api.program(tenant, &mut form)?;
    let bytes = file.len();
    let lower = move |rotations| json::program(&file).map_err(blame("the program"))?.cost_within(mode, rotations);
    let cost = api.pricing.price(tenant, bytes, lower).await?;
    Ok(Json(Cost {
        rotations: cost.rotations,
        parts: keys::list(&cost.parts),
        optional_parts: keys::list(&cost.optional_parts),
    }))
}
