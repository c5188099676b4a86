//! Numbers the calls that `serve --mcp` gets: those to tools, and no others.

use bytes::Bytes;
use hyper::Request;
use retrylab_mock_service::CallCounter;
use retrylab_mock_service::http::inspect::{Inspected, Inspector, Refusal};

use crate::check::job::Reader;

pub struct ToolInspector(pub Reader);

impl Inspector for ToolInspector {
    fn inspect(&self, request: &Request<Bytes>, counter: &mut CallCounter) -> Option<Inspected> {
        let read = self.0.read(request);
        let tool = read.tool.as_ref().filter(|tool| !tool.is_unknown)?;
        let call = counter.count(read.kind());
        let key = if read.is_write() { read.key_text().map(str::to_owned) } else { None };
        Some(Inspected {
            plan: None,
            call,
            scripted_as: Some(call),
            key,
            is_routine: false,
            tool: Some(tool.name.clone()),
        })
    }

    /// The client's reply says why, and nobody else needs to know.
    fn refused(&self, _: Refusal) {}
}
