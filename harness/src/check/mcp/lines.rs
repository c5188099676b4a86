//! Reads the messages of stdio, which are one to a line, within a bound.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::check::protocol::mcp::MAX_MESSAGE_BYTES;

pub(super) enum NextLine {
    Text(Vec<u8>),
    TooLong,
    End,
}

pub(super) async fn next_line(reader: &mut BufReader<impl AsyncRead + Unpin>) -> NextLine {
    loop {
        let mut line = Vec::new();
        match reader.take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => return NextLine::End,
            Ok(length) if length > MAX_MESSAGE_BYTES => return NextLine::TooLong,
            Ok(_) if line.trim_ascii().is_empty() => {}
            Ok(_) => return NextLine::Text(line),
        }
    }
}
