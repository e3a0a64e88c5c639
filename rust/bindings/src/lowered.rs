//! A provider's reply was written to a lowered schema, and is mapped back before validation.

use pyo3::intern;
use pyo3::prelude::*;

use crate::options::Request;
use crate::result::ParseResult;
use crate::schema;

/// What `read` finds in `reply`, in the shape of the caller's schema. None if it has that already.
pub fn restored(
    reply: &Bound<'_, PyAny>,
    request: &Request,
    read: impl FnOnce(Request) -> PyResult<Vec<ParseResult>>,
) -> PyResult<Option<Vec<Py<ParseResult>>>> {
    let py = reply.py();
    let origin = reply.getattr_opt(intern!(py, "_origin"))?.filter(|origin| !origin.is_none());
    let (Some(origin), Some(schema)) = (origin, &request.schema) else { return Ok(None) };
    let text = reply.getattr(intern!(py, "text"))?;
    let way_back = origin.call_method1(intern!(py, "way_back"), (text, schema))?;
    if way_back.is_none() {
        return Ok(None);
    }
    let sent = schema::resolve(&way_back.getattr(intern!(py, "sent"))?)?;
    let readings = read(Request { schema: Some(sent.unbind()), ..*request })?;
    way_back.call_method1(intern!(py, "restore"), (readings,))?.extract()
}
