//! Cuts a stream of server-sent events into the data of each.

#[derive(Default)]
pub struct EventStream {
    /// The start of a line that has not ended yet.
    line: Vec<u8>,
    data: Vec<u8>,
}

impl EventStream {
    /// Takes the next bytes in, and returns the data of each event that they complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            if !piece.ends_with(b"\n") {
                continue;
            }
            let line = std::mem::take(&mut self.line);
            if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend(data);
            } else if line.trim_ascii().is_empty() {
                let data = std::mem::take(&mut self.data);
                // A server may open its stream with an event that has only an ID.
                if !data.trim_ascii().is_empty() {
                    events.push(data);
                }
            }
        }
        events
    }

    pub fn held_bytes(&self) -> usize {
        self.line.len() + self.data.len()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn events_are_the_same_wherever_the_stream_is_cut() {
        let stream = b": hello\r\n\r\nid: 1\ndata:\n\nevent: message\r\ndata: [1,\r\ndata: 2]\r\n\r\ndata:3\n\ndata: 4";
        for size in 1..stream.len() {
            let mut events = super::EventStream::default();
            let data = stream.chunks(size).flat_map(|chunk| events.push(chunk));
            let parsed: Vec<serde_json::Value> =
                data.map(|data| serde_json::from_slice(&data).unwrap()).collect();
            assert_eq!(serde_json::json!(parsed).to_string(), "[[1,2],3]");
        }
    }
}
