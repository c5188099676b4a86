//! Takes a database's URL apart, and leaves its text as it is.
//!
//! A general parser would put the URL into its normal form, and would take a part of a password with a raw
//! `/` for the host.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use crate::check::secrets::{Secrets, is_secret_name};

#[derive(Clone)]
pub struct DatabaseUrl {
    text: String,
    /// In lower case, and without `jdbc:`.
    pub scheme: String,
    pub is_jdbc: bool,
    /// What comes before the `@`, as it is written.
    login: String,
    host_and_port: Range<usize>,
    /// Without its first slash, and decoded.
    pub path: String,
    /// The names are in lower case, and the values as they are written.
    parameters: Vec<(String, String)>,
}

pub enum UrlFlaw {
    NoUrl,
    /// An `@` comes after the place where the host seems to end.
    UnclearHost,
}

impl DatabaseUrl {
    /// Also teaches the process's secrets its password, even if it is refused.
    pub fn parse(text: &str) -> Result<Self, UrlFlaw> {
        let (written_scheme, rest) = text.split_once("://").ok_or(UrlFlaw::NoUrl)?;
        let scheme = written_scheme.to_ascii_lowercase();
        let is_jdbc = scheme.starts_with("jdbc:");
        let scheme = scheme.trim_start_matches("jdbc:").to_owned();
        if scheme.is_empty() || !scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c)) {
            return Err(UrlFlaw::NoUrl);
        }
        // SQL Server's settings follow the port, each after a semicolon.
        let (query_start, separator) =
            if scheme == "sqlserver" && !rest.contains('?') { (';', ';') } else { ('?', '&') };
        let (before_query, query) = rest.split_once(query_start).unwrap_or((rest, ""));
        let (authority, path) =
            before_query.split_at(before_query.find(['/', '#']).unwrap_or(before_query.len()));
        let (login, host_and_port) = authority.rsplit_once('@').unwrap_or(("", authority));
        let parameters = query.split(separator).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let end = written_scheme.len() + "://".len() + authority.len();
        let url = Self {
            text: text.to_owned(),
            scheme,
            is_jdbc,
            login: login.to_owned(),
            host_and_port: end - host_and_port.len()..end,
            path: decoded(path.split('#').next().unwrap_or_default().trim_start_matches('/')),
            parameters: parameters
                .map(|(name, value)| (decoded(name).to_lowercase(), value.to_owned()))
                .collect(),
        };
        url.teach_passwords();
        let may_hold_an_at = |name: &str| is_secret_name(name) || name == "user" || name.ends_with("name");
        let has_a_stray_at = |(name, value): &(String, String)| {
            name.contains('@') || value.contains('@') && !may_hold_an_at(name)
        };
        if path.contains('@') || url.parameters.iter().any(has_a_stray_at) {
            let login = rest.rsplit_once('@').unwrap_or_default().0;
            teach_password(login.split_once(':').unwrap_or_default().1);
            return Err(UrlFlaw::UnclearHost);
        }
        Ok(url)
    }

    fn teach_passwords(&self) {
        teach_password(self.login.split_once(':').unwrap_or_default().1);
        for (_, value) in self.parameters.iter().filter(|(name, _)| is_secret_name(name)) {
            teach_password(value);
            teach_password(&value.replace('+', " "));
        }
    }

    pub fn host_and_port(&self) -> &str {
        &self.text[self.host_and_port.clone()]
    }

    pub fn with_host_and_port(&self, other: &str) -> String {
        let mut text = self.text.clone();
        text.replace_range(self.host_and_port.clone(), other);
        text
    }

    /// The last one of that name, unless it is empty.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let (_, value) = self.parameters.iter().rfind(|(other, _)| other == name)?;
        // To libpq a plus is a plus, but JDBC reads a space, and so must anyone who finds it between options.
        let value = if self.is_jdbc || name == "options" { value.replace('+', " ") } else { value.clone() };
        unless_empty(&value)
    }

    pub fn user(&self) -> Option<String> {
        self.parameter("user").or_else(|| unless_empty(self.login.split(':').next()?))
    }

    pub fn password(&self) -> Option<String> {
        self.parameter("password").or_else(|| unless_empty(self.login.split_once(':')?.1))
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn unless_empty(written: &str) -> Option<String> {
    if written.is_empty() { None } else { Some(decoded(written)) }
}

fn teach_password(written: &str) {
    for password in [written, &decoded(written)] {
        // With a slash at its start it would be taken for the path of a file.
        Secrets::shared().learn("password", password.trim_start_matches('/'));
    }
}
