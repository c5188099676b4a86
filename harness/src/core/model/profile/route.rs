//! The path of one of a profile's operations, and how an ID is put into it safely.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

const NOT_IN_ID: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const NOT_IN_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'^').add(b'|').add(b'[').add(b']');

/// A path, cut in two where an ID goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    before: Cow<'static, str>,
    after: Cow<'static, str>,
}

impl Route {
    /// The ticket service's search, which takes a subject in place of an ID. It is no part of the profile.
    pub const SEARCH: Self = Self::fixed("/tickets/search?subject=");

    pub const fn fixed(before: &'static str) -> Self {
        Self { before: Cow::Borrowed(before), after: Cow::Borrowed("") }
    }

    pub(super) fn around(before: &str, after: &str) -> Self {
        let encode = |part| utf8_percent_encode(part, NOT_IN_PATH).to_string().into();
        Self { before: encode(before), after: encode(after) }
    }

    /// Whether the route is `prefix` and then nothing but its ID.
    pub fn is(&self, prefix: &str) -> bool {
        self.before == prefix && self.after.is_empty()
    }

    pub fn path(&self, id: &str) -> String {
        // A bare dot segment would lead to another path.
        let unsafe_bytes = if matches!(id, "." | "..") { NON_ALPHANUMERIC } else { NOT_IN_ID };
        format!("{}{}{}", self.before, utf8_percent_encode(id, unsafe_bytes), self.after)
    }
}

pub(super) const PATH_RULE: &str =
    "be a root-relative path without `.` or `..` segments, `%`, `?`, `#`, backslashes or a leading `//`";

pub(super) fn is_plain_path(path: &str) -> bool {
    path.starts_with('/')
        && !path.starts_with("//")
        && !path.contains(['%', '?', '#', '\\'])
        && !path.split('/').any(|segment| segment == "." || segment == "..")
}
