//! Holds the source against the layers that docs/architecture.md gives.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::support::ROOT;

/// Names that mean I/O. The WebAssembly build catches the crates, but `std::fs` builds there too.
const IO_MODULES: &[&str] = &["fs", "net", "process", "env", "thread", "os"];
const IO_WORDS: &[&str] = &[
    "stdin",
    "stdout",
    "print",
    "println",
    "eprint",
    "eprintln",
    "dbg",
    "SystemTime",
    "canonicalize",
    "exists",
    "try_exists",
    "is_dir",
    "is_file",
    "read_dir",
    "metadata",
];

/// The layers from the top down, as the first table under "## Layers" lists them.
fn documented_layers() -> Vec<String> {
    let page = fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Layers\n")).unwrap();
    let first_cells = section.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    first_cells.map(|name| name.trim_end_matches('/').trim_end_matches(".rs").to_owned()).collect()
}

struct Module {
    /// As in `["report", "views", "lab"]`.
    path: Vec<String>,
    text: String,
}

impl Module {
    fn new(path: &str, text: &str) -> Self {
        Self { path: path.split("::").map(str::to_owned).collect(), text: text.to_owned() }
    }

    /// Every path that its code names, outside comments and strings. Those within the crate start with `crate`.
    fn names(&self) -> Vec<Vec<String>> {
        let mut names = Vec::new();
        collect_names(self.text.parse().unwrap(), &self.path, &[], &mut names);
        names
    }
}

/// `prefix` is the path in front of the braces, inside a grouped `use`.
fn collect_names(code: TokenStream, module: &[String], prefix: &[String], names: &mut Vec<Vec<String>>) {
    let mut path: Vec<String> = Vec::new();
    let mut colons = 0;
    for token in code {
        let goes_on = colons == 2;
        match &token {
            TokenTree::Punct(mark) if mark.as_char() == ':' => {
                colons += 1;
                continue;
            }
            TokenTree::Ident(word) => {
                let is_module_name = path == ["mod"];
                if !goes_on && !is_module_name {
                    path = prefix.to_vec();
                }
                path.push(word.to_string());
                names.push(resolve(&path, module));
            }
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace && goes_on => {
                collect_names(group.stream(), module, &path, names);
            }
            TokenTree::Group(group) if path.len() == 2 && path[0] == "mod" => {
                collect_names(group.stream(), &[module, &path[1..]].concat(), &[], names);
                path.clear();
            }
            TokenTree::Group(group) => collect_names(group.stream(), module, &[], names),
            TokenTree::Punct(_) | TokenTree::Literal(_) => path.clear(),
        }
        colons = 0;
    }
}

fn resolve(path: &[String], module: &[String]) -> Vec<String> {
    let path = path.strip_prefix(&["self".to_owned()]).unwrap_or(path);
    let levels_up = path.iter().take_while(|segment| *segment == "super").count();
    if levels_up == 0 {
        return path.to_vec();
    }
    [&["crate".to_owned()], &module[..module.len().saturating_sub(levels_up)], &path[levels_up..]].concat()
}

/// Every module in a layer, which leaves out `main.rs` and `lib.rs`.
fn modules() -> Vec<Module> {
    let mut modules = Vec::new();
    read_modules(&Path::new(ROOT).join("harness/src"), &[], &mut modules);
    modules.retain(|module| !module.path.is_empty() && module.path != ["main"] && module.path != ["lib"]);
    modules
}

fn read_modules(folder: &Path, parent: &[String], modules: &mut Vec<Module>) {
    for entry in folder.read_dir().unwrap() {
        let file = entry.unwrap().path();
        let stem = file.file_stem().unwrap().to_string_lossy().into_owned();
        let path = if stem == "mod" || stem == "core" { parent.to_vec() } else { [parent, &[stem]].concat() };
        if file.is_dir() {
            read_modules(&file, &path, modules);
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            modules.push(Module { path, text: fs::read_to_string(file).unwrap() });
        }
    }
}

/// What `module` names that its layer may not.
fn breaches(module: &Module, layers: &[String]) -> Vec<String> {
    let height = |layer: &str| layers.iter().rev().position(|known| known == layer);
    let own: Vec<&str> = module.path.iter().map(String::as_str).collect();
    let may_do_io = height(own[0]) >= height("system");
    let mut breaches = Vec::new();
    for name in module.names() {
        let name: Vec<&str> = name.iter().map(String::as_str).filter(|part| *part != "core").collect();
        let is_breach = match (&own[..], &name[..]) {
            (["report", "views" | "document", ..], ["crate", "report", "formats"]) => true,
            (["report", "formats" | "document", ..], ["crate", "report", "views"]) => true,
            (["report", "formats" | "document", ..], ["crate", "study"]) => true,
            // A name at the top of the crate that is no layer, such as `crate::main`, is above them all.
            (_, ["crate", layer]) => height(layer).is_none() || height(layer) > height(own[0]),
            _ if may_do_io => false,
            (_, ["std", part]) => IO_MODULES.contains(part),
            (_, ["std", "time", "Instant"] | ["std", "io", "stderr"]) => true,
            (_, [.., word]) => IO_WORDS.contains(word),
            (_, []) => false,
        };
        if is_breach {
            breaches.push(format!("{} names {}", own.join("::"), name.join("::")));
        }
    }
    breaches
}

#[test]
fn the_docs_list_the_folders_that_there_are() {
    let mut folders: Vec<String> = modules().into_iter().map(|module| module.path[0].clone()).collect();
    folders.sort();
    folders.dedup();
    let mut documented = documented_layers();
    documented.sort();
    assert_eq!(folders, documented);
}

#[test]
fn imports_point_down_and_the_core_does_no_io() {
    let layers = documented_layers();
    let breaches: Vec<String> = modules().iter().flat_map(|module| breaches(module, &layers)).collect();
    assert!(breaches.is_empty(), "against docs/architecture.md:\n{}", breaches.join("\n"));
}

#[test]
fn a_breach_is_found_however_it_is_written() {
    let layers = documented_layers();
    for (module, code) in [
        ("sim::world", "use crate::report::Report;"),
        ("sim::world", "use crate::{model::trace, study::{lab, lint}};"),
        ("sim::world", "use super::super::study;"),
        ("sim", "fn f() { vec![super::check::run()]; }"),
        ("sim", "fn f(x: crate::study::Conclusion) {}"),
        ("sim", "mod tests { use super::super::cli; }"),
        ("model", "fn f() { crate::main(); }"),
        ("report::views::lab", "use crate::report::formats::text;"),
        ("report::formats::text", "use super::super::{views::phrase, document};"),
        ("report::document", "use super::views::narrate;"),
        ("study::lab", "use std::{fmt, fs::File};"),
        ("study::lab", "fn f(path: &Path) -> bool { path.is_file() }"),
        ("api", "fn f() { println!(); }"),
        ("strategy", "use std::time::Instant;"),
    ] {
        assert!(!breaches(&Module::new(module, code), &layers).is_empty(), "{module}: {code}");
    }
    for (module, code) in [
        ("study::lab", "use crate::{sim, strategy::Strategy}; use super::meter;"),
        ("sim", "/// See crate::report.\nconst HELP: &str = \"std::fs\";"),
        ("sim::world", "mod tests { use super::super::agenda; }"),
        ("check::ledger", "use std::fs;"),
    ] {
        assert_eq!(breaches(&Module::new(module, code), &layers), [""; 0]);
    }
}

#[test]
fn no_name_stands_for_two_types() {
    let mut homes: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for module in modules() {
        let names = module.names();
        for pair in names.windows(2) {
            if ["struct", "enum", "trait"].contains(&pair[0].concat().as_str()) {
                homes.entry(pair[1].concat()).or_default().push(module.path.join("::"));
            }
        }
    }
    // Each subcommand has its own `Arguments`, which are never imported by that name alone.
    assert!(homes.remove("Arguments").unwrap().len() > 1);
    homes.retain(|_, modules| modules.len() > 1);
    assert!(homes.is_empty(), "{homes:#?}");
}

#[test]
fn each_module_opens_by_saying_what_it_is_for() {
    for module in modules() {
        assert!(module.text.starts_with("//! "), "{} has no header", module.path.join("::"));
    }
}
