//! Holds the source to the layout that docs/architecture.md describes.
//!
//! Each rule is a function that lists its breaches. One test runs it on the real source, and another
//! on small made-up trees, to show that it can fail.

mod circles;
mod parse;
pub mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use self::circles::circles;
use self::tree::{Target, Tree};
use crate::support::{ROOT, is_packaged};

/// The tiers of a folder, from the top down. A part may import from its own tier and from those below.
type Tiers = &'static [&'static [&'static str]];

const ORDER: &[(&str, Tiers)] = &[
    ("", &[&["main.rs"], &["lib.rs"], &["cli"], &["check"], &["system"], &["core"]]),
    (
        "core/",
        &[
            &["api", "parts.rs"],
            &["report"],
            &["study"],
            &["sim"],
            &["strategy"],
            &["model"],
            &["input"],
            &["error.rs"],
        ],
    ),
    (
        "check/",
        &[
            &["project"],
            &["client", "server", "worker", "serve", "act", "lint"],
            &["effects", "stand_in", "store", "mcp"],
            &["job", "tools", "scripted_model"],
            &["protocol", "secrets", "wire", "outcome.rs"],
        ],
    ),
];

/// Imports that the order would allow. A view knows no format, and a format knows no command.
const KEPT_APART: &[(&str, &str)] = &[
    ("core/report/views/", "core/report/formats/"),
    ("core/report/formats/", "core/report/views/"),
    ("core/report/formats/", "core/study/"),
    ("core/report/document/", "core/report/views/"),
    ("core/report/document/", "core/report/formats/"),
    ("core/report/document/", "core/study/"),
];

/// Paths that mean I/O, a process or a clock. The WebAssembly build would let `std::fs` through.
const IO_PATHS: &[&str] = &[
    "std::env",
    "std::fs",
    "std::io::stderr",
    "std::io::stdin",
    "std::io::stdout",
    "std::net",
    "std::os",
    "std::process",
    "std::thread",
    "std::time::Instant",
    "std::time::SystemTime",
    "hyper::client",
    "hyper::server",
    "hyper_util",
    "rusqlite",
    "rustix",
    "tempfile",
    "tokio",
    "tokio_rustls",
    "dbg",
    "eprint",
    "eprintln",
    "print",
    "println",
];
/// The methods of `Path` that look at the disk.
const IO_METHODS: &[&str] =
    &["canonicalize", "exists", "is_dir", "is_file", "metadata", "read_dir", "try_exists"];
/// The folders of this crate that are there to do I/O.
const IO_FOLDERS: &[&str] = &["system/", "check/wire/http/", "check/wire/process/"];

const MOST_FILES_IN_A_FOLDER: usize = 20;

pub static HARNESS: LazyLock<Tree> = LazyLock::new(|| Tree::read(&format!("{ROOT}/harness/src")));
static MOCK_SERVICE: LazyLock<Tree> = LazyLock::new(|| Tree::read(&format!("{ROOT}/mock-service/src")));

/// The source of both crates. A packaged `retrylab` comes without that of the mock service.
fn crates() -> Vec<&'static Tree> {
    if is_packaged() { vec![&HARNESS] } else { vec![&HARNESS, &MOCK_SERVICE] }
}

/// The file or the subfolder of `folder` that `file` is in. A folder's top module is in no tier.
fn part<'a>(file: &'a str, folder: &str) -> Option<&'a str> {
    file.strip_prefix(folder)?.split('/').next().filter(|part| *part != "mod.rs")
}

/// Counted from the top.
fn tier(file: &str, folder: &str, tiers: Tiers) -> Option<usize> {
    let part = part(file, folder)?;
    tiers.iter().position(|tier| tier.contains(&part))
}

fn may_import(from: &str, to: &str) -> bool {
    for (folder, tiers) in ORDER {
        if let (Some(from), Some(to)) = (tier(from, folder, tiers), tier(to, folder, tiers))
            && to < from
        {
            return false;
        }
    }
    !KEPT_APART.iter().any(|(one, other)| from.starts_with(one) && to.starts_with(other))
}

fn breaches_of_order(tree: &Tree) -> BTreeSet<String> {
    let mut breaches = BTreeSet::new();
    for file in tree.files.keys() {
        for (folder, tiers) in ORDER {
            if part(file, folder).is_some() && tier(file, folder, tiers).is_none() {
                breaches.insert(format!("{file} is in no tier: add it to ORDER"));
            }
        }
    }
    for import in tree.imports() {
        let to = match import.target {
            // `crate` and `super` alone, as in `pub(crate)`, import nothing.
            Target::Module("lib.rs") | Target::Outside(_) => continue,
            Target::Module(file) | Target::Item { file, .. } => file,
        };
        if !may_import(import.file, to) {
            breaches.insert(format!("{} imports {to}", import.file));
        }
    }
    breaches
}

/// The I/O that is named in the core, or in a folder that judges.
fn forbidden_io(tree: &Tree) -> BTreeSet<String> {
    let must_be_pure = |file: &str| file.starts_with("core/") || file.contains("/judge/");
    let mut breaches = BTreeSet::new();
    for import in tree.imports().into_iter().filter(|import| must_be_pure(import.file)) {
        match import.target {
            Target::Outside(path) => {
                let path = path.join("::");
                if IO_PATHS.iter().any(|io| path == *io || path.starts_with(&format!("{io}::"))) {
                    breaches.insert(format!("{} uses {path}", import.file));
                }
            }
            Target::Item { file, .. } if IO_FOLDERS.iter().any(|folder| file.starts_with(folder)) => {
                breaches.insert(format!("{} uses {file}", import.file));
            }
            Target::Item { .. } | Target::Module(_) => {}
        }
    }
    for module in tree.modules.values().filter(|module| must_be_pure(&module.file)) {
        for method in IO_METHODS.iter().filter(|method| module.members.contains(**method)) {
            breaches.insert(format!("{} calls {method}", module.file));
        }
    }
    breaches
}

fn crowded_folders(tree: &Tree) -> BTreeSet<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for file in tree.files.keys() {
        let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
        *counts.entry(folder).or_default() += 1;
    }
    counts.retain(|_, count| *count > MOST_FILES_IN_A_FOLDER);
    counts.iter().map(|(folder, count)| format!("{folder}/ has {count} source files")).collect()
}

#[track_caller]
fn assert_none(breaches: BTreeSet<String>) {
    assert!(breaches.is_empty(), "against docs/architecture.md:\n{}", Vec::from_iter(breaches).join("\n"));
}

#[test]
fn imports_point_down() {
    assert_none(breaches_of_order(&HARNESS));
}

#[test]
fn the_core_and_the_judges_do_no_io() {
    assert!(HARNESS.files.keys().any(|file| file.contains("/judge/")), "no folder is called judge");
    assert_none(forbidden_io(&HARNESS));
}

#[test]
fn no_imports_run_in_a_circle() {
    let mut found = BTreeSet::new();
    for tree in crates() {
        for circle in circles(tree) {
            found.insert(format!("a circle in src/{}\n  {}", circle.folder, circle.edges.join("\n  ")));
        }
    }
    assert_none(found);
}

#[test]
fn no_folder_has_more_than_twenty_source_files() {
    for tree in crates() {
        assert_none(crowded_folders(tree));
    }
}

#[test]
fn no_name_stands_for_two_types() {
    let mut homes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for module in HARNESS.modules.values() {
        for name in &module.types {
            homes.entry(name).or_default().push(&module.file);
        }
    }
    // Each subcommand has its own `Arguments`, which are never imported by that name alone.
    assert!(homes.remove("Arguments").unwrap().len() > 1);
    homes.retain(|_, files| files.len() > 1);
    assert_none(
        homes.iter().map(|(name, files)| format!("{name} is a type in {}", files.join(" and "))).collect(),
    );
}

#[test]
fn each_file_opens_by_saying_what_it_is_for() {
    for tree in crates() {
        for (file, text) in tree.files.iter().filter(|(file, _)| *file != "main.rs") {
            assert!(text.starts_with("//! "), "{file} has no header");
        }
    }
}

/// A made-up tree with a part in most tiers, and one more file.
fn tree_with(file: &str, code: &str) -> Tree {
    Tree::made_up(&[
        ("lib.rs", "pub use self::cli::main;"),
        ("cli/mod.rs", "pub fn main() {}"),
        ("check/client/mod.rs", ""),
        ("check/job/mod.rs", ""),
        ("check/wire/mod.rs", "pub use process::Child;"),
        ("check/wire/process/mod.rs", "pub struct Child;"),
        ("system/output.rs", ""),
        ("core/report/formats/text.rs", ""),
        ("core/report/views/phrase.rs", ""),
        ("core/study/lab.rs", ""),
        ("core/model/trace.rs", ""),
        (file, code),
    ])
}

#[test]
fn an_import_that_points_up_is_found_however_it_is_written() {
    for (file, code) in [
        ("core/api/new.rs", "use crate::check::job::Request;"),
        ("core/api/new.rs", "use crate::system::output as out;"),
        ("core/model/new.rs", "fn f() { crate::main(); }"),
        ("core/sim/new.rs", "use crate::core::{model::trace, study::{self, lab}};"),
        ("core/sim/new.rs", "use super::super::study::*;"),
        ("core/sim/new.rs", "use crate::core; fn f(x: core::study::Conclusion) {}"),
        ("core/sim/mod.rs", "fn f() { vec![super::report::run()]; }"),
        ("core/sim/mod.rs", "pub use crate::core::study::lab::Settings;"),
        ("core/sim/mod.rs", "mod tests { use super::super::super::cli; }"),
        ("core/report/views/new.rs", "use crate::core::report::formats::text;"),
        ("core/report/formats/new.rs", "use super::super::views::phrase;"),
        ("system/new.rs", "use crate::check::wire::Child;"),
        ("check/job/new.rs", "use crate::check::client::Trial;"),
        ("check/wire/new.rs", "use crate::check::job::Request;"),
        ("check/unlisted/mod.rs", ""),
    ] {
        assert!(!breaches_of_order(&tree_with(file, code)).is_empty(), "{file}: {code}");
    }
    for (file, code) in [
        ("core/study/new.rs", "use crate::core::model::trace::Run; use super::lab;"),
        ("core/sim/new.rs", "/// See crate::cli.\npub(crate) const HELP: &str = \"crate::cli\";"),
        ("check/serve/new.rs", "use crate::check::{client, job::Request}; use crate::system::output;"),
    ] {
        assert_eq!(breaches_of_order(&tree_with(file, code)), BTreeSet::new());
    }
}

#[test]
fn io_is_found_in_the_core_and_in_a_judge_and_allowed_elsewhere() {
    for code in [
        "use std::{fmt, fs::File};",
        "use std::time; fn f() { time::Instant::now(); }",
        "fn f(path: &Path) -> bool { path.is_file() }",
        "fn f() { println!(); }",
        "async fn f() { tokio::net::TcpStream::connect(address).await; }",
        "use std::process::Command as Program;",
        "use crate::check::wire::Child;",
    ] {
        assert!(!forbidden_io(&tree_with("core/study/new.rs", code)).is_empty(), "{code}");
        assert!(!forbidden_io(&tree_with("check/client/judge/new.rs", code)).is_empty(), "{code}");
        assert_eq!(forbidden_io(&tree_with("check/client/run/new.rs", code)), BTreeSet::new());
    }
    let harmless = "use std::time::Duration; const HELP: &str = \"std::fs\"; // println!()";
    assert_eq!(forbidden_io(&tree_with("core/study/new.rs", harmless)), BTreeSet::new());
}

fn edges_in_circles(files: &[(&str, &str)]) -> Vec<String> {
    circles(&Tree::made_up(files)).into_iter().flat_map(|circle| circle.edges).collect()
}

#[test]
fn a_circle_of_files_is_found_without_the_files_that_only_lead_to_it() {
    let edges = edges_in_circles(&[
        ("a.rs", "use crate::b::B;"),
        ("b.rs", "use super::c; fn f() { c::run(); }"),
        ("c.rs", "fn f(a: &'static crate::a::A) {}"),
        ("d.rs", "use crate::a::A;"),
    ]);
    assert_eq!(edges, ["a.rs -> b.rs (B)", "b.rs -> c.rs (run)", "c.rs -> a.rs (A)"]);
}

#[test]
fn a_circle_cannot_hide_behind_a_re_export() {
    for top in ["pub use a::A; pub use self::b::B;", "pub use a::*; pub use b::*;", "use {a::A, b::B};"] {
        let edges = edges_in_circles(&[
            ("x/mod.rs", top),
            ("x/a.rs", "use super::B; pub struct A;"),
            ("x/b.rs", "use crate::x::A as Other; pub struct B;"),
        ]);
        assert_eq!(edges, ["a.rs -> b.rs (B)", "b.rs -> a.rs (A)"], "{top}");
    }
}

#[test]
fn two_folders_are_in_a_circle_even_if_no_two_files_are() {
    let edges = edges_in_circles(&[
        ("x/a.rs", "use crate::y::c::C;"),
        ("x/b.rs", ""),
        ("y/c.rs", ""),
        ("y/d.rs", "use crate::x::b::B;"),
    ]);
    assert_eq!(edges, ["x/ -> y/ (C)", "y/ -> x/ (B)"]);
}

#[test]
fn a_file_and_its_top_module_are_in_a_circle_if_each_uses_the_other() {
    let child = ("x/a.rs", "use super::Top; pub fn run() {}");
    let edges = edges_in_circles(&[("x/mod.rs", "pub use a::run; pub struct Top; fn f() { run() }"), child]);
    assert_eq!(edges, ["a.rs -> mod.rs (Top)", "mod.rs -> a.rs (run)"]);
    assert_eq!(edges_in_circles(&[("x/mod.rs", "pub use a::run; pub struct Top;"), child]), [""; 0]);
}

#[test]
fn a_folder_is_crowded_from_its_twenty_first_file() {
    let names: Vec<String> = (0..21).map(|number| format!("x/file{number}.rs")).collect();
    let files: Vec<(&str, &str)> = names.iter().map(|name| (name.as_str(), "")).collect();
    assert_eq!(crowded_folders(&Tree::made_up(&files[..20])), BTreeSet::new());
    assert_eq!(Vec::from_iter(crowded_folders(&Tree::made_up(&files))), ["x/ has 21 source files"]);
}
