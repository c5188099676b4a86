//! The values that are known to be secret, and how they are hidden in each kind of text.

use super::names::is_secret_name;
use super::scan::{HIDDEN, hide_in_log_line};
use crate::check::protocol::words_of;
use crate::core::error::Error;
use crate::core::report::document::{Block, Document};

/// A shorter value would also be found inside words that are no secret.
const SHORTEST_SECRET: usize = 6;
/// A shorter word would be found in IDs by chance.
const SHORTEST_HEADER_WORD: usize = 4;
/// How well-known kinds of credential begin.
const VALUE_PREFIXES: [&str; 9] =
    ["sk_", "sk-", "rk_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AKIA", "eyJ"];

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    sure: Vec<String>,
    /// Those, and the words of the headers that retrylab sends. Such a word may also be just `test`.
    possible: Vec<String>,
}

impl Secrets {
    /// Remembers what is secret about a variable or a header.
    pub fn learn(&mut self, name: &str, value: &str) {
        // A variable such as `SECRET_KEY_BASE` has the telling word in the middle.
        let is_telling = |word: &String| ["secret", "password", "token", "credentials"].contains(&&**word);
        let is_secret_variable =
            name == name.to_uppercase() && words_of(name).iter().any(is_telling) && !value.contains("://");
        if is_secret_name(name)
            || is_secret_variable
            || VALUE_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        {
            // A path only says where the secret is.
            if !value.starts_with('/') {
                self.add(value);
            }
        } else if let Some((_, address)) = value.split_once("://")
            && let Some((login, _)) = address.split('/').next().and_then(|host| host.rsplit_once('@'))
        {
            self.add(login.split_once(':').map_or(login, |(_, password)| password));
        }
    }

    fn add(&mut self, value: &str) {
        let value = value.strip_prefix("Bearer ").or(value.strip_prefix("Basic ")).unwrap_or(value);
        if value.len() >= SHORTEST_SECRET {
            add_spellings(&mut self.sure, value);
            add_spellings(&mut self.possible, value);
        }
    }

    /// Remembers each word of a header's value, because a service may echo only a part of it.
    pub(super) fn learn_header_words(&mut self, value: &str) {
        for word in value.split([' ', ';', '=', ',', '"']) {
            if word.len() >= SHORTEST_HEADER_WORD && word != "Bearer" && word != "Basic" {
                add_spellings(&mut self.possible, word);
            }
        }
    }

    /// For a command or a sentence of retrylab's own. It hides only what is sure to be secret.
    pub fn hide(&self, text: &str) -> String {
        replace_all(text, &self.sure)
    }

    /// An error may quote a user's program.
    pub fn hide_in_error(&self, error: Error) -> Error {
        Error { message: self.hide(&error.message), help: error.help.map(|help| self.hide(&help)), ..error }
    }

    /// For what a service answered. It also hides the words of the headers that the service was sent.
    pub fn hide_in_reply(&self, text: &str) -> String {
        replace_all(text, &self.possible)
    }

    /// For what a program printed. It also hides any value that follows a secret's name.
    pub fn hide_in_log(&self, text: &str) -> String {
        self.hide_in_reply(text).lines().map(hide_in_log_line).collect::<Vec<_>>().join("\n")
    }

    pub fn add_stderr(&self, document: &mut Document, stderr: &str) {
        if !stderr.trim().is_empty() {
            document.push(Block::Excerpt("The end of its stderr", self.hide_in_log(stderr)));
        }
    }
}

/// Adds `secret` as it is, as JSON may escape it, and as a URL does.
fn add_spellings(known: &mut Vec<String>, secret: &str) {
    let in_url = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    for spelling in [secret.to_owned(), secret.replace('/', "\\/"), in_url] {
        if spelling != HIDDEN && !known.contains(&spelling) {
            // A longer secret goes first, because a shorter one may be a part of it.
            let index = known.partition_point(|other| other.len() >= spelling.len());
            known.insert(index, spelling);
        }
    }
}

fn replace_all(text: &str, secrets: &[String]) -> String {
    let mut text = text.to_owned();
    for secret in secrets {
        text = text.replace(secret, HIDDEN);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_loses_named_values_and_those_known_from_elsewhere() {
        let mut secrets = Secrets::default();
        secrets.learn("SERVICE_TOKEN", "hush/one");
        secrets.learn("DATABASE_URL", "postgres://me:hush-two@db/x");
        secrets.learn("SECRET_KEY_BASE", "hush-three");
        secrets.learn("PRIMARY_DB_PASSWORD", "hush-four");
        secrets.learn("HOME", "/home/me");
        secrets.learn_header_words("hush");
        for secret in ["hush/one", r"hush\/one", "hush%2Fone", "hush-two", "hush-three", "hush-four"] {
            assert_eq!(secrets.hide_in_log(&format!("{secret} in /home/me")), "REDACTED in /home/me");
        }
        assert_eq!(secrets.hide_in_log("GET /\n> Cookie: a=hush; b=c"), "GET /\n> Cookie: REDACTED");
    }
}
