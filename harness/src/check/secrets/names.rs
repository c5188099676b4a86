//! Tells by its name whether a value is a credential.

use crate::check::protocol::keys;
use crate::check::protocol::words_of;

/// What stands in place of a secret.
pub const HIDDEN: &str = "REDACTED";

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
const INNOCENT: [&str; 9] =
    ["request", "page", "next", "partition", "sort", "primary", "routing", "cache", "public"];
/// A flag such as `--project-key` names a thing, and one such as `--new-key` is a switch.
const INNOCENT_IN_FLAGS: [&str; 10] =
    ["project", "object", "issue", "group", "with", "without", "new", "same", "fresh", "stable"];
const SECRET_KEYS: [&str; 15] = [
    "stripe",
    "encryption",
    "admin",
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
/// How the parameters of a query begin that say who is calling.
const CREDENTIAL_PARAMETERS: [&str; 4] = ["access_token", "signature", "x-amz-", "oauth_"];

pub fn is_secret_name(name: &str) -> bool {
    let words = words_of(name);
    let Some(last) = words.last() else { return false };
    // Only the last two words count, because `DEDUP_DB_PASSWORD` and `VAULT_CLIENT_TOKEN` are secrets.
    let is_innocent =
        matches!(&words[..], [.., kind, _] if INNOCENT.contains(&&**kind) || keys::speaks_of_keys(kind));
    if (is_innocent && (last == "key" || last == "token")) || words[0] == "no" || keys::is_key_member(name) {
        return false;
    }
    // `PWD` is the working folder, and not a password.
    if (last == "pwd" && name != "PWD") || words == ["secret", "key", "base"] {
        return true;
    }
    if last == "keys" {
        return words.iter().any(|word| SECRET_KEYS.contains(&&**word));
    }
    if last == "key" && words.len() > 1 {
        // In a header, a variable or a flag, nearly every key is a credential. In a body, `project_key` is not.
        let is_setting = if name.starts_with('-') {
            !INNOCENT_IN_FLAGS.contains(&&*words[words.len() - 2])
        } else {
            name == name.to_uppercase() || name.contains('-')
        };
        return is_setting || words.iter().any(|word| SECRET_KEYS.contains(&&**word));
    }
    LAST_WORDS.contains(&&**last) || ENDINGS.iter().any(|ending| last.ends_with(ending))
}

/// Whether a member of a request, such as `?signature` or `/access_token`, is refreshed between
/// attempts and is no part of the write.
///
/// It is narrower than [`is_secret_name`] on purpose. A `password` or a card's `token` is secret, and
/// two requests that differ in it are still two different writes.
pub fn is_credential_member(member: &str) -> bool {
    match member.strip_prefix('?') {
        Some(name) => CREDENTIAL_PARAMETERS.iter().any(|start| name.to_lowercase().starts_with(start)),
        None => member == "/access_token",
    }
}
