//! The values that are known to be secret, and how they are hidden in each kind of text.

use std::sync::{Arc, LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::Request;
use retrylab_mock_service::http::lock;
use serde_json::Value;

use super::names::{HIDDEN, is_secret_name};
use super::scan::{hide_in_log_line, hide_tokens};
use super::tokens;
use super::values::Values;
use crate::check::protocol::content::{Members, last_name};
use crate::check::protocol::words_of;
use crate::core::error::Error;
use crate::core::report::document::{Block, Document};
use crate::system::redaction;

/// A shorter value could be a word of retrylab's own.
const SHORTEST_SECRET: usize = 6;
/// A shorter word would be found in IDs by chance.
const SHORTEST_WORD: usize = 4;
/// In a larger body, the members are data and not settings.
const MAX_MEMBERS_SEARCHED: usize = 50;
const NO_SECRETS: [&str; 6] = ["Bearer", "Basic", "true", "false", "null", "none"];

static OF_THIS_PROCESS: LazyLock<Secrets> = LazyLock::new(|| {
    let secrets = Secrets::default();
    for (name, value) in std::env::vars_os() {
        secrets.learn(&name.to_string_lossy(), &value.to_string_lossy());
    }
    redaction::set_redactor(|text| OF_THIS_PROCESS.hide(text));
    secrets
});

/// Its clones share what they learn.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    sure: Arc<Mutex<Values>>,
    /// Short values, and the words of the headers that retrylab sends. Such a word may also be just `test`.
    possible: Arc<Mutex<Values>>,
}

impl Secrets {
    /// Those of the environment, and all that are learnt later. From the first call on, every report
    /// and every line on stderr passes their [`hide`](Self::hide).
    pub fn shared() -> Self {
        OF_THIS_PROCESS.clone()
    }

    /// Remembers what is secret about a variable or a header.
    pub fn learn(&self, name: &str, value: &str) {
        // A variable such as `SECRET_KEY_BASE` has the telling word in the middle.
        let is_telling = |word: &String| ["secret", "password", "token", "credentials"].contains(&&**word);
        let is_secret_variable =
            name == name.to_uppercase() && words_of(name).iter().any(is_telling) && !value.contains("://");
        // A path only says where the secret is. Base64 may start with a slash too.
        let is_a_path = value.starts_with('/') && !value.contains(['+', '=']);
        if (is_secret_name(name) || is_secret_variable || tokens::has_known_prefix(value)) && !is_a_path {
            self.add(value);
        } else if let Some((_, address)) = value.split_once("://") {
            if let Some((login, _)) = address.split('/').next().and_then(|host| host.rsplit_once('@')) {
                self.add(login.split_once(':').map_or(login, |(_, password)| password));
            }
            self.learn_from_target(address);
        } else if is_a_path {
            self.learn_from_target(value);
        }
    }

    /// Remembers the credentials that a program sends, because it may print them too.
    pub fn learn_from_request(&self, request: &Request<Bytes>) {
        for (name, value) in request.headers() {
            self.learn(name.as_str(), value.to_str().unwrap_or_default());
        }
        self.learn_from_target(request.uri().path_and_query().map_or("", |target| target.as_str()));
    }

    pub fn learn_from_members(&self, members: &Members) {
        if members.names().count() > MAX_MEMBERS_SEARCHED {
            return;
        }
        for (_, value) in members.iter().filter(|(name, _)| is_secret_name(last_name(name))) {
            self.add(&String::from_utf8_lossy(value));
        }
    }

    /// `target` is a path with its query.
    fn learn_from_target(&self, target: &str) {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        for span in tokens::in_path(path, false) {
            self.add(&path[span]);
        }
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            if is_secret_name(&name) {
                self.add(&value);
            }
        }
    }

    /// Remembers a secret, and those parts of it that may be printed alone.
    pub(super) fn add(&self, value: &str) {
        let value = value.trim();
        let (scheme, credentials) = value.split_once(' ').unwrap_or_default();
        match &*scheme.to_lowercase() {
            "basic" => {
                self.add_whole(credentials);
                let login = BASE64_STANDARD.decode(credentials).unwrap_or_default();
                match String::from_utf8_lossy(&login).split_once(':') {
                    // Stripe takes its key as the user's name.
                    Some((user, "")) => self.add_whole(user),
                    Some((_, password)) => self.add_whole(password),
                    None => {}
                }
            }
            "bearer" | "token" | "bot" | "apikey" => self.add_whole(credentials),
            // A private key has several lines, and an excerpt may have only some of them.
            _ => value.lines().for_each(|line| self.add_whole(line.trim())),
        }
        // The value may be a list of keys or of cookies, or a login.
        for part in value.split([',', ';', ':', '=']).map(str::trim).filter(|part| part.len() < value.len()) {
            if part.len() >= 2 * SHORTEST_SECRET {
                lock(&self.possible).add(part);
            }
        }
    }

    fn add_whole(&self, value: &str) {
        if value.len() >= SHORTEST_SECRET {
            lock(&self.sure).add(value);
        }
        self.add_possible(value);
    }

    fn add_possible(&self, word: &str) {
        if word.len() >= SHORTEST_WORD && !NO_SECRETS.contains(&word) {
            lock(&self.possible).add(word);
        }
    }

    /// Remembers a text that may be secret, and each word of it, because a service may echo only a part.
    pub(super) fn learn_words(&self, value: &str) {
        for word in value.split([' ', ';', '=', '"', '\'']) {
            self.add_possible(word);
            word.split(',').for_each(|part| self.add_possible(part));
        }
    }

    /// For a command or a sentence of retrylab's own. It hides only what is sure to be secret.
    pub fn hide(&self, text: &str) -> String {
        hide_tokens(&lock(&self.sure).hide(text))
    }

    /// For an error that becomes a part of a report.
    pub fn hide_in_error(&self, error: Error) -> Error {
        Error { message: self.hide(&error.message), help: error.help.map(|help| self.hide(&help)), ..error }
    }

    /// For what a service answered. It goes by values alone, with the words of the headers that the service was sent.
    pub fn hide_in_reply(&self, text: &str) -> String {
        lock(&self.possible).hide(text)
    }

    /// For what a program printed. It also hides any value that follows a secret's name.
    pub fn hide_in_log(&self, text: &str) -> String {
        self.hide_in_reply(text).lines().map(hide_in_log_line).collect::<Vec<_>>().join("\n")
    }

    /// For JSON from a program, such as its receipt.
    pub fn hide_in_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.hide_in_log(text).into(),
            Value::Array(items) => items.iter().map(|item| self.hide_in_json(item)).collect(),
            Value::Object(members) => {
                let mut shown = serde_json::Map::new();
                for (name, member) in members {
                    let is_secret = is_secret_name(name) && !member.is_null() && !member.is_boolean();
                    shown.insert(
                        self.hide(name),
                        if is_secret { HIDDEN.into() } else { self.hide_in_json(member) },
                    );
                }
                shown.into()
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
        }
    }

    /// For the body of a reply, which may or may not be JSON.
    pub fn hide_in_body(&self, body: &str) -> String {
        match serde_json::from_str(body).map(|json| (self.hide_in_json(&json), json)) {
            Ok((shown, json)) if shown != json => shown.to_string(),
            Ok(_) => self.hide_in_reply(body),
            Err(_) => self.hide_in_log(body),
        }
    }

    pub fn add_stderr(&self, document: &mut Document, stderr: &str) {
        if !stderr.trim().is_empty() {
            document.push(Block::Excerpt("The end of its stderr", self.hide_in_log(stderr)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_loses_named_values_and_those_known_from_elsewhere() {
        let secrets = Secrets::default();
        secrets.learn("SERVICE_TOKEN", "hush/one");
        secrets.learn("DATABASE_URL", "postgres://me:hush-two@db/x");
        secrets.learn("SECRET_KEY_BASE", "hush-three");
        secrets.learn("PRIMARY_DB_PASSWORD", "hush-four");
        secrets.learn("HOME", "/home/me");
        secrets.learn_words("hush");
        for secret in ["hush/one", r"hush\/one", "hush%2Fone", "hush-two", "hush-three", "hush-four"] {
            assert_eq!(secrets.hide_in_log(&format!("{secret} in /home/me")), "REDACTED in /home/me");
        }
        assert_eq!(secrets.hide_in_log("Authorization=Bearer abc d"), "Authorization=REDACTED d");
        assert_eq!(secrets.hide_in_log("GET /\n> Cookie: a=hush; b=c"), "GET /\n> Cookie: REDACTED");
    }

    #[test]
    fn a_log_loses_the_whole_of_a_value_with_a_comma_or_of_letters_only() {
        for line in [
            "password=@ for me",
            "run --stripe-key @ now",
            "sent Bearer @ once",
            "?token=@&a=1",
            "{'token': '@",
        ] {
            for secret in ["ab,cd(e)", "abcdefghijkl", "$2b$10$abc"] {
                assert_eq!(
                    Secrets::default().hide_in_log(&line.replace('@', secret)),
                    line.replace('@', HIDDEN)
                );
            }
        }
    }

    #[test]
    fn the_password_inside_a_basic_header_is_known_too() {
        let secrets = Secrets::default();
        secrets.learn("authorization", &format!("Basic {}", BASE64_STANDARD.encode("me:hush-one")));
        assert_eq!(secrets.hide("me with hush-one"), "me with REDACTED");
    }
}
