//! The placeholders that a probe fills in the URL, the body and the headers.

use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::model::random::unpredictable;

pub const MARKER: &str = "{marker}";
pub const KEY: &str = "{key}";

const MARKER_START: &str = "rl";
const MARKER_DIGITS: usize = 16;

/// A word that no other request has.
pub fn new_marker() -> String {
    format!("{MARKER_START}{:0MARKER_DIGITS$x}", unpredictable())
}

/// Whether any marker is in there, also one of another check.
pub fn holds_a_marker(bytes: &[u8]) -> bool {
    memchr::memmem::find_iter(bytes, MARKER_START).any(|start| {
        let digits = bytes[start + MARKER_START.len()..].iter().take_while(|byte| byte.is_ascii_hexdigit());
        digits.take(MARKER_DIGITS + 1).count() == MARKER_DIGITS
    })
}

pub fn fill(template: &str, marker: &str, key: &str) -> String {
    template.replace(MARKER, marker).replace(KEY, key)
}

pub fn has_placeholder(text: &str) -> bool {
    text.contains(MARKER) || text.contains(KEY)
}

/// A misspelt `{key}` would be sent as it stands, and every request would then have the same key.
pub fn refuse_unknown_words(what: &str, template: &str) -> Result<()> {
    // In GraphQL, `{id}` selects a field.
    let is_graph_ql = template.contains("mutation") && template.contains("query");
    for after_brace in template.split('{').skip(1) {
        let Some((name, _)) = after_brace.split_once('}') else { continue };
        let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
        let written = format!("{{{name}}}");
        if !is_word || written == MARKER || written == KEY {
            continue;
        }
        let is_near = ["marker", "key"]
            .iter()
            .any(|known| strsim::damerau_levenshtein(&name.to_lowercase(), known) <= 1);
        if is_near || !is_graph_ql {
            let error =
                Error::new(format!("{what} has the unknown placeholder `{}`", word::clip(&written, 40)));
            return Err(error.help(format!(
                "use {MARKER} or {KEY}. To send the braces as they are, put a space inside them"
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_word_in_braces_is_a_placeholder() {
        for (template, is_fine) in [
            (r#"{"id": "evt_{key}", "a": {"b": "{marker}"}, "c": {}, "d": "{ id }", "e": "x{2}"}"#, true),
            (r#"{"query": "mutation{add(note:\"{marker}\"){id}}"}"#, true),
            (r#"{"query": "mutation{add(note:\"{marker}\", k:\"{kye}\"){id}}"}"#, false),
            (r#"{"id": "{event_id}"}"#, false),
            ("a={Key}", false),
        ] {
            assert_eq!(super::refuse_unknown_words("it", template).is_ok(), is_fine, "{template}");
        }
    }
}
