//! Sends interim replies, such as 103 Early Hints, which hyper's server has no way to send.
//! The socket also keeps the start of each request, because hyper does not say which one it could not parse.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, ready};

use hyper::{HeaderMap, StatusCode};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::lock;
use super::refusal::MAX_LINE_BYTES;

struct Socket {
    stream: TcpStream,
    /// The part of an interim reply that the system did not take at once. It goes before anything else.
    unsent: Vec<u8>,
    /// hyper has written a part of a reply, and nothing may come between that and the rest.
    is_mid_reply: bool,
    /// The first bytes that were read after the reply before them.
    request_start: Vec<u8>,
    /// A reply has been written since, so the next bytes start another request.
    has_replied: bool,
    /// hyper has had its turn to pass on what came before the end of the stream.
    is_drained: bool,
}

/// A client's connection, as hyper reads and writes it.
pub(super) struct SharedSocket(Arc<Mutex<Socket>>);

/// Writes interim replies to a client, for as long as it is connected.
#[derive(Clone)]
pub struct InterimSender(Weak<Mutex<Socket>>);

impl SharedSocket {
    pub fn new(stream: TcpStream) -> (Self, InterimSender) {
        let socket = Arc::new(Mutex::new(Socket {
            stream,
            unsent: Vec::new(),
            is_mid_reply: false,
            request_start: Vec::new(),
            has_replied: false,
            is_drained: false,
        }));
        let sender = InterimSender(Arc::downgrade(&socket));
        (Self(socket), sender)
    }

    pub fn request_start(&self) -> Vec<u8> {
        lock(&self.0).request_start.clone()
    }
}

impl InterimSender {
    pub(super) fn to_nobody() -> Self {
        Self(Weak::new())
    }

    /// An interim reply is only a hint, so one for a client that is not reading is dropped.
    pub fn send(&self, status: StatusCode, headers: &HeaderMap) {
        let Some(socket) = self.0.upgrade() else { return };
        let mut socket = lock(&socket);
        if socket.is_mid_reply || !socket.unsent.is_empty() {
            return;
        }
        let mut head = format!("HTTP/1.1 {status}\r\n").into_bytes();
        for (name, value) in headers {
            head.extend([name.as_ref(), b": ".as_slice(), value.as_bytes(), b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        let sent = socket.stream.try_write(&head).unwrap_or(0);
        socket.unsent = head.split_off(sent);
    }
}

impl AsyncRead for SharedSocket {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Socket { stream, request_start, has_replied, is_drained, .. } = &mut *lock(&self.0);
        let filled_before = buffer.filled().len();
        ready!(Pin::new(stream).poll_read(context, buffer))?;
        let bytes = &buffer.filled()[filled_before..];
        // hyper drops a whole request unseen if it finds the end right behind it. A real service would act on it.
        if bytes.is_empty() && !std::mem::replace(is_drained, true) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        if !bytes.is_empty() && std::mem::take(has_replied) {
            request_start.clear();
        }
        request_start.extend_from_slice(&bytes[..bytes.len().min(MAX_LINE_BYTES - request_start.len())]);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for SharedSocket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Socket { stream, unsent, is_mid_reply, has_replied, .. } = &mut *lock(&self.0);
        *is_mid_reply = true;
        *has_replied = true;
        while !unsent.is_empty() {
            let sent = ready!(Pin::new(&mut *stream).poll_write(context, unsent))?;
            unsent.drain(..sent);
        }
        Pin::new(stream).poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// hyper flushes once it has written all that it holds. A TCP socket has nothing to flush itself.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        lock(&self.0).is_mid_reply = false;
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut lock(&self.0).stream).poll_shutdown(context)
    }
}
