//! The source of one crate, and what each of its files imports.
//!
//! A name is followed through `use` lines to the file that defines it, so a re-export hides nothing.

use std::collections::BTreeMap;
use std::fs;

use super::parse::{Module, Path, read_module};

/// How many `use` lines a name is followed through. It ends the search among lines that name each other.
const MOST_HOPS: usize = 8;

pub struct Tree {
    /// The text of each file, by a name such as `core/sim/world.rs`.
    pub files: BTreeMap<String, String>,
    pub modules: BTreeMap<Path, Module>,
}

/// A path that a file names.
pub struct Import<'a> {
    pub file: &'a str,
    pub target: Target<'a>,
    pub is_re_export: bool,
    pub is_in_tests: bool,
}

pub enum Target<'a> {
    /// A module of this crate as a whole, by its file.
    Module(&'a str),
    /// A type, a function or the like, which this file defines.
    Item { file: &'a str, name: String },
    /// Something of another crate, or a local name.
    Outside(Path),
}

impl Tree {
    pub fn read(folder: &str) -> Self {
        let mut files = BTreeMap::new();
        read_files(folder, "", &mut files);
        Self::new(files)
    }

    pub fn made_up(files: &[(&str, &str)]) -> Self {
        Self::new(files.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect())
    }

    fn new(files: BTreeMap<String, String>) -> Self {
        let mut modules = BTreeMap::new();
        for (file, text) in &files {
            let mut path: Path = file.trim_end_matches(".rs").split('/').map(str::to_owned).collect();
            if file == "lib.rs" || file.ends_with("/mod.rs") {
                path.pop();
            }
            // A made-up tree need not spell out the top module of each folder.
            for depth in 0..path.len() {
                let file = [&path[..depth], &["mod.rs".to_owned()]].concat().join("/");
                modules.entry(path[..depth].to_vec()).or_insert(Module { file, ..Module::default() });
            }
            read_module(file, path, text.parse().unwrap(), &mut modules);
        }
        Self { files, modules }
    }

    pub fn imports(&self) -> Vec<Import<'_>> {
        let mut imports = Vec::new();
        for (home, module) in &self.modules {
            let is_in_tests = home.iter().any(|name| name == "tests");
            for (paths, is_re_export) in [(&module.paths, false), (&module.re_exports, true)] {
                for path in paths {
                    let target = self.resolve(home, path, 0);
                    imports.push(Import { file: &module.file, target, is_re_export, is_in_tests });
                }
            }
        }
        imports
    }

    /// What `path` stands for where it is written in the module `home`.
    fn resolve(&self, home: &[String], path: &[String], hops: usize) -> Target<'_> {
        let mut at = home.to_vec();
        for (index, name) in path.iter().enumerate() {
            let module = &self.modules[&at];
            let rest = &path[index + 1..];
            let child = [&at[..], &path[index..=index]].concat();
            // A function may be re-exported under the name of its module. Then only the module has members.
            let is_child =
                self.modules.contains_key(&child) && !(rest.is_empty() && module.aliases.contains_key(name));
            match name.as_str() {
                "crate" => at.clear(),
                "self" => {}
                "super" => at.truncate(at.len().saturating_sub(1)),
                _ if is_child => at = child,
                _ => {
                    if let Some(source) = self.source_of(&at, name, hops) {
                        return self.resolve(&at, &[&source, rest].concat(), hops + 1);
                    }
                    if index == 0 {
                        return Target::Outside(path.to_vec());
                    }
                    return Target::Item { file: &module.file, name: name.clone() };
                }
            }
        }
        Target::Module(&self.modules[&at].file)
    }

    /// The path from which a `use` line of the module `home` brings `name` in.
    fn source_of(&self, home: &[String], name: &str, hops: usize) -> Option<Path> {
        let module = &self.modules[home];
        if hops >= MOST_HOPS {
            return None;
        }
        if let Some(path) = module.aliases.get(name) {
            return Some(path.clone());
        }
        if module.items.contains(name) {
            return None;
        }
        for glob in module.globs.iter().filter(|glob| glob[0] != name) {
            let path = [&glob[..], &[name.to_owned()]].concat();
            if let Target::Item { file, name: found } = self.resolve(home, &path, hops + 1)
                && found == name
                && self.modules.values().any(|other| other.file == file && other.items.contains(name))
            {
                return Some(path);
            }
        }
        None
    }
}

fn read_files(root: &str, folder: &str, files: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(format!("{root}/{folder}")).unwrap() {
        let entry = entry.unwrap();
        let name = format!("{folder}{}", entry.file_name().to_string_lossy());
        if entry.path().is_dir() {
            read_files(root, &format!("{name}/"), files);
        } else if name.ends_with(".rs") {
            files.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
}
