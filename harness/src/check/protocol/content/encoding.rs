//! Opens a body that is compressed with gzip or deflate.

use std::io::Read;

use bytes::Bytes;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::Request;
use http::header::CONTENT_ENCODING;

/// The built-in service takes no larger body, whether it is compressed or not.
pub const MAX_OPENED_BYTES: usize = 1 << 20;
/// Each costs up to the limit in work, and a header has room for thousands.
const MAX_CODINGS: usize = 3;

/// The body is over [`MAX_OPENED_BYTES`] once it is opened. No more than that has been read.
#[derive(Debug, PartialEq)]
pub struct OpensTooLarge;

/// The body without its `Content-Encoding`. One that is damaged, or in another coding, stays as it is.
pub fn opened_body(request: &Request<Bytes>) -> Result<Bytes, OpensTooLarge> {
    let headers = request.headers().get_all(CONTENT_ENCODING).iter();
    let codings = headers.flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let mut body = request.body().clone();
    // The header lists them in the order in which they were applied.
    for coding in codings.rev().take(MAX_CODINGS) {
        let opened = match &*coding.trim().to_ascii_lowercase() {
            "identity" | "" => continue,
            "gzip" | "x-gzip" => read_all(MultiGzDecoder::new(&body[..]))?,
            // RFC 9110 means the zlib format by this, and notes that some senders leave out its wrapper.
            "deflate" => match read_all(ZlibDecoder::new(&body[..]))? {
                None => read_all(DeflateDecoder::new(&body[..]))?,
                opened => opened,
            },
            _ => None,
        };
        match opened {
            Some(opened) => body = opened,
            None => break,
        }
    }
    Ok(body)
}

/// `None` if the stream is damaged.
fn read_all(decoder: impl Read) -> Result<Option<Bytes>, OpensTooLarge> {
    let mut opened = Vec::new();
    match decoder.take(MAX_OPENED_BYTES as u64 + 1).read_to_end(&mut opened) {
        Ok(length) if length > MAX_OPENED_BYTES => Err(OpensTooLarge),
        Ok(_) => Ok(Some(opened.into())),
        Err(_) => Ok(None),
    }
}
