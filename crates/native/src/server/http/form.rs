//! The form that orders a job.

use std::convert::Infallible;

use axum::http::{HeaderMap, StatusCode, header};
use fheather_core::Code;
use fheather_core::limits::MAX_FIELDS;
use futures_util::stream;

use super::problem::Problem;
use crate::server::jobs::Order;

fn misshapen(cause: &str) -> Problem {
    Problem::new(Code::InvalidValue, format!("the form has {cause}; send one \"program\" and one or more \"input\""))
}

pub async fn read(headers: &HeaderMap, body: Vec<u8>) -> Result<Order, Problem> {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let boundary = multer::parse_boundary(content_type).map_err(|_| {
        Problem::new(Code::InvalidValue, "the body is not a form; send multipart/form-data, with its boundary")
            .with_status(StatusCode::UNSUPPORTED_MEDIA_TYPE)
    })?;
    let broken = |_| Problem::new(Code::Corrupt, "the form is cut short or malformed; send it again");
    let mut form = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let (mut program, mut inputs) = (None, Vec::new());
    while let Some(entry) = form.next_field().await.map_err(broken)? {
        let name: String = entry.name().unwrap_or_default().chars().take(80).collect();
        let bytes = entry.bytes().await.map_err(broken)?.to_vec();
        match name.as_str() {
            "program" if program.is_some() => return Err(misshapen("two programs")),
            "program" => program = Some(bytes),
            "input" if inputs.len() == MAX_FIELDS => {
                let message = format!("the form has more than {MAX_FIELDS} inputs; send only what the program reads");
                return Err(Problem::new(Code::TooLarge, message));
            }
            "input" => inputs.push(bytes),
            other => return Err(misshapen(&format!("the unknown entry {other:?}"))),
        }
    }
    if inputs.is_empty() {
        return Err(misshapen("no input"));
    }
    Ok(Order { program: program.ok_or_else(|| misshapen("no program"))?, inputs })
}
