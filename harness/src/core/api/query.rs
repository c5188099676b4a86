//! The parameters of a question, as a URL gives them. Where one is repeated, the last counts.

use crate::core::error::Result;
use crate::core::input::word;
use crate::core::model::server::Server;

pub(super) struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(text: &str) -> Self {
        Self(form_urlencoded::parse(text.as_bytes()).into_owned().collect())
    }

    /// Refuses any parameter that is not among `known`.
    pub fn allow(&self, known: &[&str]) -> Result<()> {
        for (name, _) in &self.0 {
            if !known.contains(&name.as_str()) {
                return Err(word::unknown("parameter", name, known));
            }
        }
        Ok(())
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

    /// The designs that `server` names, each once. It is empty without that parameter.
    pub fn servers(&self) -> Result<Vec<Server>> {
        let mut servers = Vec::new();
        for name in self.get("server").iter().flat_map(|names| names.split(',')) {
            for server in Server::named(name)? {
                if !servers.contains(&server) {
                    servers.push(server);
                }
            }
        }
        Ok(servers)
    }
}
