//! The OpenAPI document: what it says of the whole server, and the shapes that several routes share.
#![expect(dead_code, reason = "these types only describe")]

use fheather_core::Part;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Object, OpenApi as Document, Ref, ResponseBuilder, Type};
use utoipa::{IntoParams, OpenApi, ToSchema};

use super::problem::ProblemBody;
use crate::keys;

/// A file in fheather's container format.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct Bytes(Vec<u8>);

#[derive(IntoParams)]
#[into_params(parameter_in = Path, rename_all = "camelCase")]
pub struct KeyPath {
    #[param(pattern = "^[0-9a-fA-F]{32}$")]
    key_id: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path, rename_all = "camelCase")]
pub struct JobPath {
    /// Random, and drawn by the client.
    #[param(pattern = "^[0-9a-fA-F]{32}$")]
    job_id: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
pub struct PartPath {
    #[param(schema_with = part_name)]
    part: String,
}

fn part_name() -> Object {
    let pattern = format!("^({})$", keys::list(Part::ALL).join("|"));
    Object::builder().schema_type(Type::String).pattern(Some(pattern)).build()
}

#[derive(OpenApi)]
#[openapi(
    info(title = "fheather", description = "Computes on encrypted data. Every request is safe to repeat."),
    components(schemas(ProblemBody, Bytes)),
    security(("token" = [])),
)]
pub struct Outline;

/// Adds the token, and the errors that any route may give.
pub fn complete(mut document: Document) -> String {
    let token = Http::builder().scheme(HttpAuthScheme::Bearer).bearer_format("JWT").build();
    document.components.get_or_insert_default().add_security_scheme("token", SecurityScheme::Http(token));
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem = ResponseBuilder::new().description("An error").content("application/problem+json", problem).build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.put, &mut path.post, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.extend(["4XX", "5XX"].map(|status| (status.into(), problem.clone().into())));
        }
    }
    document.to_pretty_json().expect("the document is plain data")
}
