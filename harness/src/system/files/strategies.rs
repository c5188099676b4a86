//! Turns `--strategy` arguments into strategies: built-in names, files and folders of files.

use std::path::{Path, PathBuf};

use super::folder::{entries, files_under, has_ending, say_skipped};
use super::{MAX_TOML_BYTES, looks_like_path, read, split_list};
use crate::core::error::{Error, Result};
use crate::core::input::{Source, word};
use crate::core::model::server;
use crate::core::strategy::{Catalog, Strategy};
use crate::core::study::scenario::{self, BrokenFile};

/// macOS adds it to each archive that it makes.
const MAC_ARCHIVE_FOLDER: &str = "__MACOSX";

#[derive(Default)]
pub struct Selection {
    pub strategies: Vec<Strategy>,
    pub broken: Vec<BrokenFile>,
    pub has_folder: bool,
    /// A folder inside a folder is one student's.
    enters_subfolders: bool,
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
        Self::default().with_all(arguments, base, catalog)
    }

    /// For grading, where a course platform hands out a folder for each student.
    pub fn read_with_subfolders(arguments: &[String], catalog: &Catalog) -> Result<Self> {
        Self { enters_subfolders: true, ..Self::default() }.with_all(arguments, Path::new(""), catalog)
    }

    pub(super) fn starting_with(strategies: Vec<Strategy>) -> Self {
        Self { strategies, ..Self::default() }
    }

    fn with_all(mut self, arguments: &[String], base: &Path, catalog: &Catalog) -> Result<Self> {
        for argument in arguments {
            for part in split_list(argument, base) {
                self.add(part, base, catalog)?;
            }
        }
        Ok(self)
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
        let (mut files, mut empty_handed) = (Vec::new(), Vec::new());
        let mut has_student_folders = false;
        for path in entries(folder)? {
            if !path.is_dir() || !self.enters_subfolders {
                match why_no_strategy(&path) {
                    Some(why) => say_skipped(&path, why),
                    None => files.push(path),
                }
                continue;
            }
            let inside = files_under(&path)?;
            let handed_in: Vec<PathBuf> = inside.iter().filter(|file| is_handed_in(file)).cloned().collect();
            has_student_folders |= !handed_in.is_empty();
            if !handed_in.is_empty() {
                files.extend(handed_in);
            } else if inside
                .iter()
                .any(|file| read(file, MAX_TOML_BYTES).is_ok_and(|it| scenario::is_scenario_file(&it)))
            {
                say_skipped(&path, "it holds scenarios, and no strategy");
            } else if !path.ends_with(MAC_ARCHIVE_FOLDER) {
                empty_handed.push(path);
            }
        }
        if files.is_empty() {
            let error = Error::new(format!("{} holds no strategy file", folder.display()));
            return Err(error.help("strategy files end in .toml"));
        }
        for file in files {
            self.add_file(file, catalog);
        }
        // A student who has handed in the wrong thing still needs a row.
        for folder in empty_handed {
            if has_student_folders {
                let error = Error::new("the folder holds no strategy file")
                    .help("a strategy file ends in .toml, and has a `name`");
                self.broken.push(BrokenFile { file: folder, error });
            } else {
                say_skipped(&folder, "it holds no strategy file");
            }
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

fn why_no_strategy(path: &Path) -> Option<&'static str> {
    // Windows Notepad adds `.txt` to the name that a student types.
    if path.is_dir() || !(has_ending(path, ".toml") || has_ending(path, ".toml.txt")) {
        return Some("it is not a .toml file");
    }
    match read(path, MAX_TOML_BYTES) {
        Ok(source) if scenario::is_scenario_file(&source) => Some("it is a scenario, and not a strategy"),
        Ok(source) if server::is_design_file(&source) => Some("it is a server design, and not a strategy"),
        _ => None,
    }
}

/// A student's folder may hold a whole project. So only a file with a `name` counts there, or one that is broken.
fn is_handed_in(path: &Path) -> bool {
    let is_other_toml = |source: Source| source.toml().is_ok() && !scenario::is_strategy_file(&source);
    why_no_strategy(path).is_none() && !read(path, MAX_TOML_BYTES).is_ok_and(is_other_toml)
}

/// Two names in one folder count as two files even if one links to the other, so each gets its row.
pub(super) fn is_same_file(left: &Path, right: &Path) -> bool {
    left == right
        || (left.file_name() == right.file_name()
            && matches!((left.canonicalize(), right.canonicalize()), (Ok(left), Ok(right)) if left == right))
}
