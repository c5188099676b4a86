//! Writes scenarios as files that `scenario` reads back.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::{Scenario, rule};
use crate::error::{Error, Result};
use crate::strategy::Strategy;

/// Only a file that still starts with this is ever replaced.
const HEADER: &str =
    "# Saved by retrylab. Remove this line to keep a later search from replacing the file.\n";

pub struct Saver {
    folder: PathBuf,
    stems: Vec<String>,
}

impl Saver {
    pub fn new(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .map_err(|cause| Error::new(format!("cannot create {}: {cause}", folder.display())))?;
        Ok(Self { folder: folder.to_owned(), stems: Vec::new() })
    }

    /// Saves under the scenario's name, or a numbered one if that is taken, and returns the path.
    pub fn save(&mut self, scenario: &Scenario) -> Result<PathBuf> {
        let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '_' { letter } else { '-' };
        let base: String = scenario.name.to_lowercase().chars().map(plain).collect();
        let base = base.trim_start_matches('-');
        let path_of = |stem: &str| self.folder.join(format!("{stem}.toml"));
        let is_free = |stem: &String| {
            let is_ours =
                || fs::read_to_string(path_of(stem)).is_ok_and(|text| text.starts_with(HEADER.trim_end()));
            !self.stems.contains(stem) && (!path_of(stem).exists() || is_ours())
        };
        let mut stems =
            std::iter::once(base.to_owned()).chain((2..).map(|number: u64| format!("{base}-{number}")));
        let stem = stems.find(is_free).unwrap_or_default();
        let path = path_of(&stem);
        let written = fs::write(&path, HEADER.to_owned() + &to_toml(scenario, &self.folder));
        written.map_err(|cause| Error::new(format!("cannot write {}: {cause}", path.display())))?;
        self.stems.push(stem);
        Ok(path)
    }
}

/// Strategy files are referred to from `folder`.
pub fn to_toml(scenario: &Scenario, folder: &Path) -> String {
    let mut text = format!("format = 1\ntitle = {}\n", quoted(&scenario.title));
    for (key, prose) in [("story", &scenario.story), ("lesson", &scenario.lesson)] {
        text.extend(prose.iter().map(|prose| format!("{key} = {}\n", quoted(prose))));
    }
    if !scenario.strategies.is_empty() {
        let names: Vec<String> =
            scenario.strategies.iter().map(|strategy| quoted(&reference(strategy, folder))).collect();
        text += &format!("strategies = [{}]\n", names.join(", "));
    }
    text.extend(scenario.rules.iter().map(rule::to_toml));
    for expect in &scenario.expectations {
        let is_bare =
            expect.strategy.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        text += &format!(
            "\n[expect.{}]\n",
            if is_bare { expect.strategy.clone() } else { quoted(&expect.strategy) }
        );
        text.extend(expect.fields().map(|(field, value)| format!("{field} = {value}\n")));
    }
    text
}

/// JSON's escapes are TOML's too, but JSON leaves DEL as it is.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

/// A relative path, so that the saved file still works in another checkout.
fn reference(strategy: &Strategy, folder: &Path) -> String {
    let real =
        strategy.file.as_ref().and_then(|file| file.canonicalize().ok()).zip(folder.canonicalize().ok());
    let Some((file, folder)) = real else { return strategy.argument() };
    let shared = file.components().zip(folder.components()).take_while(|(left, right)| left == right).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = up.chain(file.components().skip(shared)).collect();
    path.display().to_string().replace(std::path::MAIN_SEPARATOR, "/")
}
