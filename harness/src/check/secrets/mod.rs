//! Tells by its name whether a value is a credential. Reports leave such values out.

pub mod own_flags;
pub mod redact;

use crate::core::input::word::words_of;

/// What stands in place of a secret.
pub const HIDDEN: &str = "REDACTED";
/// A shorter value would also be found inside words that are no secret.
const SHORTEST_SECRET: usize = 6;

/// A name that ends in one of these is a secret's, as `PGPASSWORD` and `access_token` are.
const ENDINGS: [&str; 9] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "credential",
    "credentials",
    "signature",
];
/// These count only as a whole word, so `author` is no secret.
const LAST_WORDS: [&str; 9] =
    ["auth", "authorization", "authentication", "bearer", "cookie", "jwt", "pass", "sig", "pat"];
/// After one of these words, a key or a token is no secret.
const INNOCENT: [&str; 14] = [
    "idempotency",
    "idempotence",
    "dedup",
    "dedupe",
    "deduplication",
    "request",
    "page",
    "next",
    "partition",
    "sort",
    "primary",
    "routing",
    "cache",
    "public",
];
const SECRET_KEYS: [&str; 12] = [
    "api",
    "access",
    "secret",
    "private",
    "subscription",
    "license",
    "auth",
    "signing",
    "functions",
    "master",
    "app",
    "account",
];
/// How well-known kinds of credential begin.
const VALUE_PREFIXES: [&str; 9] =
    ["sk_", "sk-", "rk_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AKIA", "eyJ"];

pub fn is_secret_name(name: &str) -> bool {
    let words = words_of(name);
    let Some(last) = words.last() else { return false };
    let names_a_kind = matches!(&words[..], [.., kind, last] if INNOCENT.contains(&&**kind) && (last == "key" || last == "token"));
    if names_a_kind || words[0] == "no" || words == ["client", "token"] {
        return false;
    }
    if last == "key" && words.len() > 1 {
        // In a header or a variable, nearly every key is a credential. In a body, `project_key` is not.
        let is_header_or_variable =
            name == name.to_uppercase() || (name.contains('-') && !name.starts_with('-'));
        return is_header_or_variable || words.iter().any(|word| SECRET_KEYS.contains(&&**word));
    }
    LAST_WORDS.contains(&&**last) || ENDINGS.iter().any(|ending| last.ends_with(ending))
}

/// Values that are known to be secrets, to be hidden wherever they turn up.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Vec<String>);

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
                self.add(value.strip_prefix("Bearer ").or(value.strip_prefix("Basic ")).unwrap_or(value));
            }
        } else if let Some((_, address)) = value.split_once("://")
            && let Some((login, _)) = address.split('/').next().and_then(|host| host.rsplit_once('@'))
        {
            self.add(login.split_once(':').map_or(login, |(_, password)| password));
        }
    }

    fn add(&mut self, value: &str) {
        if value.len() >= SHORTEST_SECRET && value != HIDDEN && !self.0.iter().any(|known| known == value) {
            // A longer secret goes first, because a shorter one may be a part of it.
            let place = self.0.partition_point(|known| known.len() >= value.len());
            self.0.insert(place, value.to_owned());
        }
    }

    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            text = text.replace(secret, HIDDEN);
        }
        text
    }
}
