//! One of the counts that are kept apart: a table, the user's own count, or a downstream operation.

#[derive(Clone, Debug, PartialEq)]
pub enum CountOf {
    Table(String),
    /// `--list-url` or `--count-cmd`.
    Counter,
    /// An operation of the stand-in.
    Write(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct EffectCount {
    pub of: CountOf,
    pub count: u64,
    /// What one plain request comes to. It is never 0.
    pub usual: u64,
}

impl EffectCount {
    /// How many times the work of one request was done. A part of it is none, and a part too much is one more.
    pub fn times(&self) -> u64 {
        if self.count < self.usual { 0 } else { self.count.div_ceil(self.usual) }
    }

    pub fn name(&self) -> &str {
        match &self.of {
            CountOf::Table(name) | CountOf::Write(name) => name,
            CountOf::Counter => "the count",
        }
    }

    pub fn is_downstream(&self) -> bool {
        matches!(self.of, CountOf::Write(_))
    }
}

/// The effects of a request whose parts were done these many times. A duplicate in any part counts,
/// and short of that, the request has had its effect only when every part has.
pub fn effects_of(parts: impl IntoIterator<Item = u64>) -> u64 {
    let parts: Vec<u64> = parts.into_iter().collect();
    match parts.iter().copied().max() {
        Some(most @ 2..) => most,
        _ => parts.into_iter().min().unwrap_or(0),
    }
}
