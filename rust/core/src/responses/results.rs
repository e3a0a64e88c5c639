//! The lines of the result files that the providers' batch APIs write.

use super::object::{Object, error_text};
use super::{Api, Text};
use crate::tape::Value;

/// What a request came to.
#[derive(Debug, Clone)]
pub enum Unwrapped<'t> {
    /// A response of this API.
    Response(Api, Object<'t>),
    /// An error, with its message.
    Failure(Text<'t>),
}

/// What a batch API matches a result and its request by.
pub fn batch_id(line: Value<'_>) -> Option<Value<'_>> {
    let line = Object::of(line)?;
    ["custom_id", "key", "metadata"].into_iter().find_map(|key| line.get(key))
}

/// The response of one of `apis` that `data` is, or that it holds as a line of batch results.
pub fn unwrap_result<'t>(apis: &[Api], data: Value<'t>) -> Option<Unwrapped<'t>> {
    let response = |object: Object<'t>| match Api::among(apis, object.value()?) {
        Some(api) => Some(Unwrapped::Response(api, object)),
        None => object.error().map(Unwrapped::Failure),
    };
    let line = Object::of(data)?;
    if let Some(found) = response(line) {
        return Some(found);
    }
    let (inner, result) = (line.inner("response"), line.inner("result"));
    if apis.contains(&Api::OpenAiChat) && (inner.has("body") || inner.has("status_code")) {
        let (body, status) = (inner.inner("body"), inner.get("status_code").map(error_text));
        let Some(status) = status.filter(|status| **status != *b"200") else {
            return response(body);
        };
        let reason = body.error().unwrap_or_else(|| [b"HTTP status ", &*status].concat().into());
        return Some(Unwrapped::Failure(reason));
    }
    if apis.contains(&Api::Anthropic) {
        match result.word("type") {
            b"succeeded" => return response(result.inner("message")),
            [] => {}
            word => return Some(Unwrapped::Failure(result.error().unwrap_or(word.into()))),
        }
    }
    if !apis.contains(&Api::Gemini) || batch_id(data).or(line.get("request")).is_none() {
        return None;
    }
    match line.get("status").filter(|_| line.is_set("status")) {
        Some(status) => Some(Unwrapped::Failure(error_text(status))),
        None => response(inner),
    }
}
