//! What retrylab itself was started with, less the secrets.

use super::{HIDDEN, Secrets, is_secret_name};
use crate::check::wire::template::has_placeholder;

/// The credentials that the user's command inherits, and may print.
pub fn secrets_in_environment() -> Secrets {
    let mut secrets = Secrets::default();
    for (name, value) in std::env::vars_os() {
        secrets.learn(&name.to_string_lossy(), &value.to_string_lossy());
    }
    secrets
}

/// retrylab's own headers are mostly there for credentials, so only these are repeated with their values.
const PLAIN_HEADERS: [&str; 6] =
    ["accept", "accept-encoding", "accept-language", "content-type", "host", "user-agent"];

/// The flags of this invocation without the `dropped` options and `switches`, and without the
/// values of headers that may be secret.
pub fn repeatable_flags(dropped: &[&str], switches: &[&str]) -> Vec<String> {
    let mut words = std::env::args_os()
        .skip(2)
        .map(|word| word.to_string_lossy().into_owned())
        .take_while(|word| word != "--");
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        // A flag's value is either attached to it, or the next word.
        let (flag, attached) = match (word.strip_prefix("-H"), word.split_once('=')) {
            (Some(""), _) => ("--header", None),
            (Some(value), _) => ("--header", Some(value)),
            (None, Some((flag, value))) => (flag, Some(value)),
            (None, None) => (word.as_str(), None),
        };
        let is_header = flag.ends_with("header") && !flag.ends_with("key-header");
        if is_header || dropped.contains(&flag) {
            let value = match attached {
                Some(value) => value.to_owned(),
                None => words.next().unwrap_or_default(),
            };
            if is_header {
                let name = value.split(':').next().unwrap_or_default();
                let is_plain = PLAIN_HEADERS.contains(&&*name.trim().to_lowercase())
                    || name.to_lowercase().ends_with("-version")
                    || name.to_lowercase().ends_with("-event")
                    || (has_placeholder(&value) && !is_secret_name(name));
                kept.extend([
                    flag.to_owned(),
                    if is_plain { value.clone() } else { format!("{name}: {HIDDEN}") },
                ]);
            }
        } else if !switches.contains(&flag) {
            kept.push(word);
        }
    }
    kept
}
