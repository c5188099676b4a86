//! Picks the calls that `serve` numbers, with the reader that the checks use.

use bytes::Bytes;
use hyper::Request;
use retrylab_mock_service::http::inspect::{Content, Inspected, Inspector, Refusal, is_cheap_to_parse};
use retrylab_mock_service::{CallCounter, CallKind};

use crate::check::job::{JobRequest, Reader};
use crate::check::protocol::content::Syntax;
use crate::check::protocol::mcp;

/// Numbers the writes, the status calls and the reads of tickets. With `--mcp`, it numbers the calls to tools.
pub struct ServedCalls(pub Reader);

impl Inspector for ServedCalls {
    fn inspect(&self, request: &Request<Bytes>, counter: &mut CallCounter) -> Option<Inspected> {
        if self.0.tools.is_some() {
            self.tool_call(request, counter)
        } else {
            self.http_call(request, counter)
        }
    }

    /// The client's reply says why, and nobody else needs to know.
    fn refused(&self, _: Refusal) {}
}

impl ServedCalls {
    fn tool_call(&self, request: &Request<Bytes>, counter: &mut CallCounter) -> Option<Inspected> {
        let read = self.0.read(request);
        let tool = read.tool.as_ref().filter(|tool| !tool.is_unknown)?;
        let key = if read.is_write() { read.key_text().map(str::to_owned) } else { None };
        Some(Inspected { tool: Some(tool.name.clone()), ..Inspected::new(counter.count(read.kind()), key) })
    }

    fn http_call(&self, request: &Request<Bytes>, counter: &mut CallCounter) -> Option<Inspected> {
        if mcp::is_housekeeping(request) {
            return None;
        }
        let read = if is_cheap_to_parse(request.body()) {
            self.0.read(request)
        } else {
            // A server stays up for long, so no one body may cost it much memory.
            self.0.read(&request.clone().map(|_| Bytes::new()))
        };
        let kind = read.kind();
        if kind == CallKind::Read && !read.reads_a_ticket() {
            return None;
        }
        let key = self.key(&read, request);
        let error_body = read.protocol.error_body();
        let content = if matches!(read.content.syntax, Syntax::Json | Syntax::Form | Syntax::Multipart) {
            Some(Content { fingerprint: read.fingerprint, subject: read.subject })
        } else {
            None
        };
        Some(Inspected { content, error_body, ..Inspected::new(counter.count(kind), key) })
    }

    /// The ticket service keeps nothing by its path. So the same PUT again is known by a key that is
    /// made for it, unless `--submit` says that it is a write like any other.
    fn key(&self, read: &JobRequest, request: &Request<Bytes>) -> Option<String> {
        let text = read.key_text()?;
        if !read.is_keyed_by_path() {
            return Some(text.to_owned());
        }
        match self.0.keys.find_in_headers(request.headers()) {
            Some(in_header) => Some(in_header.text),
            None if self.0.submits.is_empty() => Some(format!("{text}#{:08x}", read.fingerprint as u32)),
            None => None,
        }
    }
}
