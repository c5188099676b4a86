//! The parameters of an API request.

use crate::error::Result;
use crate::input::word;

pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(text: &str) -> Self {
        Self(form_urlencoded::parse(text.as_bytes()).into_owned().collect())
    }

    pub fn allow(&self, known: &[&str]) -> Result<()> {
        self.0
            .iter()
            .find(|(name, _)| !known.contains(&&**name))
            .map_or(Ok(()), |(name, _)| Err(word::unknown("parameter", name, known)))
    }

    pub fn all<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| &**value)
    }

    pub fn get<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).last()
    }

    pub fn list<'a>(&'a self, name: &'a str, default: &'a str) -> Vec<String> {
        self.get(name).unwrap_or(default).split(',').map(str::to_owned).collect()
    }
}
