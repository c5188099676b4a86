//! Turns `--strategy` arguments into strategies: built-in names, files and folders of files.

use std::path::{Path, PathBuf};

use super::folder::{entries, has_ending, say_skipped};
use super::{MAX_TOML_BYTES, looks_like_path, read, split_list};
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::core::model::server;
use crate::core::strategy::{Catalog, Strategy};
use crate::core::study::scenario::{self, BrokenFile};

#[derive(Default)]
pub struct Selection {
    pub strategies: Vec<Strategy>,
    pub broken: Vec<BrokenFile>,
    pub has_folder: bool,
}

/// What `--strategy` names, or the main three without any. A broken file is an error.
pub fn select_strategies(arguments: &[String], catalog: &Catalog) -> Result<Vec<Strategy>> {
    if arguments.is_empty() {
        return Ok(catalog.main().to_vec());
    }
    Selection::read(arguments, Path::new(""), catalog)?.unbroken()
}

impl Selection {
    /// Paths are relative to `base`. A built-in name goes before a path.
    pub fn read(arguments: &[String], base: &Path, catalog: &Catalog) -> Result<Self> {
        let mut selection = Self::default();
        for argument in arguments {
            for part in split_list(argument, base) {
                selection.add(part, base, catalog)?;
            }
        }
        Ok(selection)
    }

    /// The strategies, or the error of the first broken file.
    pub fn unbroken(self) -> Result<Vec<Strategy>> {
        match self.broken.into_iter().next() {
            Some(broken) => Err(broken.error),
            None => Ok(self.strategies),
        }
    }

    /// Adds what `argument` stands for, unless it is there already.
    pub(super) fn add(&mut self, argument: &str, base: &Path, catalog: &Catalog) -> Result<()> {
        let argument = argument.trim();
        let Err(unknown) = catalog.add(&mut self.strategies, argument) else { return Ok(()) };
        let path = base.join(argument);
        if !argument.is_empty() && path.is_dir() {
            self.add_folder(&path, catalog)?;
        } else if !argument.is_empty() && path.exists() {
            self.add_file(path, catalog);
        } else if looks_like_path(argument) {
            // A path that leads nowhere is a slip in the command, and not a file to grade.
            read(&path, MAX_TOML_BYTES)?;
        } else {
            return Err(unknown);
        }
        self.disambiguate_labels();
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, catalog: &Catalog) -> Result<()> {
        self.has_folder = true;
        let mut found = 0;
        for path in entries(folder)? {
            // Windows Notepad adds `.txt` to the name that a student types.
            if path.is_dir() || !(has_ending(&path, ".toml") || has_ending(&path, ".toml.txt")) {
                say_skipped(&path, "it is not a .toml file");
            } else if read(&path, MAX_TOML_BYTES).is_ok_and(|source| scenario::is_scenario_file(&source)) {
                say_skipped(&path, "it is a scenario, and not a strategy");
            } else if read(&path, MAX_TOML_BYTES).is_ok_and(|source| server::is_design_file(&source)) {
                say_skipped(&path, "it is a server design, and not a strategy");
            } else {
                self.add_file(path, catalog);
                found += 1;
            }
        }
        if found == 0 {
            let error = Error::new(format!("{} holds no strategy file", folder.display()));
            return Err(error.help("strategy files end in .toml, and lie directly in the folder"));
        }
        Ok(())
    }

    fn add_file(&mut self, file: PathBuf, catalog: &Catalog) {
        let good = self.strategies.iter().filter_map(|strategy| strategy.file.as_ref());
        let mut earlier = good.chain(self.broken.iter().map(|broken| &broken.file));
        if earlier.any(|earlier| is_same_file(earlier, &file)) {
            return;
        }
        match read(&file, MAX_TOML_BYTES).and_then(|source| catalog.read(&source)) {
            Ok(strategy) => self.strategies.push(Strategy { file: Some(file), ..strategy }),
            Err(error) => self.broken.push(BrokenFile { file, error }),
        }
    }

    /// Files that declare the same name are shown as `mine (a.toml)`, or with their whole paths if
    /// the files have the same name too.
    fn disambiguate_labels(&mut self) {
        let all = self.strategies.clone();
        for strategy in &mut self.strategies {
            let Some(file) = &strategy.file else { continue };
            let namesakes: Vec<&PathBuf> = all
                .iter()
                .filter(|other| word::same(&other.declared_name, &strategy.declared_name))
                .filter_map(|other| other.file.as_ref())
                .filter(|other| *other != file)
                .collect();
            if namesakes.is_empty() {
                continue;
            }
            let shown = match file.file_name() {
                Some(name) if namesakes.iter().all(|other| other.file_name() != Some(name)) => {
                    Path::new(name)
                }
                _ => file,
            };
            strategy.name = format!("{} ({})", strategy.declared_name, shown.display());
            strategy.label.clone_from(&strategy.name);
        }
    }
}

/// Two names in one folder count as two files even if one links to the other, so each gets its row.
pub(super) fn is_same_file(left: &Path, right: &Path) -> bool {
    left == right
        || (left.file_name() == right.file_name()
            && matches!((left.canonicalize(), right.canonicalize()), (Ok(left), Ok(right)) if left == right))
}
