//! Turns `--server` arguments into servers: built-in names and design files.

use std::path::Path;

use super::strategies::is_same_file;
use super::{MAX_TOML_BYTES, looks_like_path, read, split_list};
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::model::server::{self, Server};

/// Empty if no server is named.
pub fn select_servers(arguments: &[String]) -> Result<Vec<Server>> {
    let mut servers = Vec::new();
    for argument in arguments {
        for part in split_list(argument, Path::new("")) {
            add(&mut servers, part, Path::new(""))?;
        }
    }
    Ok(servers)
}

/// For a command that has a single service.
pub fn select_one_server(argument: Option<&String>, command: &str) -> Result<Option<Server>> {
    let mut servers = select_servers(argument.map(std::slice::from_ref).unwrap_or_default())?;
    if servers.len() > 1 {
        let error = Error::new(format!("`{command}` takes one server"));
        return Err(error.help("`scenario` and `explore` compare several"));
    }
    Ok(servers.pop())
}

/// Adds what `argument` stands for, unless it is there already. A built-in name goes before a path,
/// which is relative to `base`.
pub(super) fn add(servers: &mut Vec<Server>, argument: &str, base: &Path) -> Result<()> {
    let argument = argument.trim();
    let path = base.join(argument);
    let found = match Server::named(argument) {
        Err(_) if !argument.is_empty() && path.is_dir() => {
            return Err(Error::new(format!("{} is a folder", path.display()))
                .help("name each design file, with commas between"));
        }
        Err(_) if path.is_file() || looks_like_path(argument) => {
            vec![Server { file: Some(path.clone()), ..server::read(&read(&path, MAX_TOML_BYTES)?)? }]
        }
        built_in => built_in?,
    };
    for server in found {
        let Some(earlier) = servers.iter().find(|earlier| word::same(&earlier.name, &server.name)) else {
            servers.push(server);
            continue;
        };
        if earlier.file.as_ref().is_some_and(|file| !is_same_file(file, &path)) {
            let (first, second) = (earlier.argument(), server.argument());
            let error = Error::new(format!("{first} and {second} are both named `{}`", server.name));
            return Err(error.help("results go by that name, so change `name` in one of them"));
        }
    }
    Ok(())
}
