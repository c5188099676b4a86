//! `--save`: writes counterexamples into a folder, and never replaces a file that a person has edited.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::replace::Staged;
use crate::core::error::{Error, Result};
use crate::core::study::scenario::{self, Scenario};

/// Only a file that still starts with this is ever replaced.
const HEADER: &str = "# Saved by retrylab. Remove this line to keep a later search from replacing the file.";

pub struct Saver {
    folder: PathBuf,
    written: Vec<PathBuf>,
}

impl Saver {
    pub fn new(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .map_err(|cause| Error::new(format!("cannot create {}: {cause}", folder.display())))?;
        Ok(Self { folder: folder.to_owned(), written: Vec::new() })
    }

    /// Saves under the scenario's name, or a numbered one if that is taken, and returns the path.
    pub fn save(&mut self, scenario: &Scenario) -> Result<PathBuf> {
        let plain = |letter: char| if letter.is_ascii_alphanumeric() || letter == '_' { letter } else { '-' };
        let stem: String = scenario.name.to_lowercase().chars().map(plain).collect();
        let stem = stem.trim_start_matches('-');
        let mut path = self.folder.join(format!("{stem}.toml"));
        let mut number = 1;
        while !self.may_write(&path) {
            number += 1;
            path = self.folder.join(format!("{stem}-{number}.toml"));
        }
        let text = scenario::to_toml(scenario, |file| self.reference(file));
        Staged::new(&path, &format!("{HEADER}\n{text}"))?.replace()?;
        self.written.push(path.clone());
        Ok(path)
    }

    fn may_write(&self, path: &PathBuf) -> bool {
        if self.written.contains(path) {
            return false;
        }
        !path.exists() || fs::read_to_string(path).is_ok_and(|text| text.starts_with(HEADER))
    }

    /// Another file is named by a relative path, so that the saved file works in another checkout.
    fn reference(&self, file: &Path) -> String {
        let (Ok(file), Ok(folder)) = (file.canonicalize(), self.folder.canonicalize()) else {
            return file.display().to_string();
        };
        let shared =
            file.components().zip(folder.components()).take_while(|(left, right)| left == right).count();
        let up = folder.components().skip(shared).map(|_| Component::ParentDir);
        let path: PathBuf = up.chain(file.components().skip(shared)).collect();
        path.display().to_string().replace(std::path::MAIN_SEPARATOR, "/")
    }
}
