//! Holds the project to its design: the six packages that it is built on, and a short top level.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::layers::HARNESS;
use crate::layers::tree::{Target, Tree};
use crate::support::{ROOT, is_packaged};

/// The program is built on these five. The sixth package, `insta`, is for its tests.
const PROGRAM_PACKAGES: [&str; 5] = ["tokio", "hyper", "serde_json", "tabled", "clap"];

const TOP_LEVEL: &[&str] = &["Cargo.toml", "harness", "mock-service", "scenarios", "snapshots", "README.md"];

/// All else that the top level may hold. Each is read from there by a tool, or looked for there by people.
const ALSO_AT_THE_TOP: &[&str] = &[
    ".cargo",
    ".ci",
    ".gitattributes",
    ".github",
    ".gitignore",
    "Cargo.lock",
    "LICENSE",
    "action.yml",
    "docs",
    "examples",
    "pyproject.toml",
    "rustfmt.toml",
];

/// Whether code names something of `package`. A comment or a string does not count.
fn uses(tree: &Tree, package: &str) -> bool {
    let imports = tree.imports();
    imports
        .iter()
        .any(|import| matches!(&import.target, Target::Outside(path) if path.len() > 1 && path[0] == package))
}

/// The names at the top level that git tracks. `None` if this is no checkout, or there is no git.
fn tracked_at_the_top() -> Option<Vec<String>> {
    if !Path::new(ROOT).join(".git").exists() {
        return None;
    }
    let listed = Command::new("git").args(["ls-files", "-z"]).current_dir(ROOT).output().ok()?;
    assert!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
    let files = String::from_utf8(listed.stdout).unwrap();
    let mut names: Vec<String> =
        files.split_terminator('\0').map(|file| file.split('/').next().unwrap().to_owned()).collect();
    names.dedup();
    Some(names)
}

#[test]
fn the_six_packages_are_dependencies_and_the_code_uses_each() {
    let text = fs::read_to_string(format!("{ROOT}/Cargo.toml")).unwrap();
    let manifest = toml::de::DeTable::parse(&text).unwrap().into_inner();
    let has = |table: &str, package: &str| manifest[table].get_ref().get(package).is_some();
    for package in PROGRAM_PACKAGES {
        assert!(has("dependencies", package), "{package} is no dependency");
        assert!(uses(&HARNESS, package), "harness/src does not use {package}");
    }
    assert!(has("dev-dependencies", "insta"), "insta is no dependency");
    assert!(uses(&Tree::read(&format!("{ROOT}/harness/tests")), "insta"), "no test uses insta");
}

#[test]
fn a_package_that_is_only_mentioned_is_not_in_use() {
    let mention =
        "/// See tabled::Table.\nfn f(tabled: u8) -> String { format!(\"tabled::Table {}\", tabled) }";
    assert!(!uses(&Tree::made_up(&[("lib.rs", mention)]), "tabled"));
    assert!(uses(&Tree::made_up(&[("lib.rs", "use tabled::Table;")]), "tabled"));
}

#[test]
fn the_top_level_has_its_six_parts() {
    for name in TOP_LEVEL {
        // The mock service is packaged as a crate of its own.
        let is_packaged_apart = is_packaged() && *name == "mock-service";
        assert!(is_packaged_apart || Path::new(ROOT).join(name).exists(), "{name} is missing");
    }
}

#[test]
fn the_top_level_has_nothing_unlisted() {
    // Only git can tell the project's files from what a build or a person has left beside them.
    let Some(mut names) = tracked_at_the_top() else { return };
    assert!(names.iter().any(|name| name == "Cargo.toml"), "git lists {names:?}");
    names.retain(|name| !TOP_LEVEL.contains(&name.as_str()) && !ALSO_AT_THE_TOP.contains(&name.as_str()));
    assert!(names.is_empty(), "move {names:?} into a folder, or add to ALSO_AT_THE_TOP");
}
