//! Finds imports that run in a circle.
//!
//! Each folder is looked at alone. Its files and its subfolders are the nodes, and an import from
//! anywhere inside one to anywhere inside another is an edge. A circle of files across folders shows
//! as a circle in the folder that holds them all.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::{Target, Tree};

/// For each node, the nodes that it imports from, and the names that it takes from each.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, BTreeSet<String>>>;

pub struct Circle {
    /// As in `core/sim/`. It is empty for the top of the crate.
    pub folder: String,
    /// Each import that is part of it, as in `a.rs -> b/ (Name)`.
    pub edges: Vec<String>,
}

pub fn circles(tree: &Tree) -> Vec<Circle> {
    let mut circles = Vec::new();
    for (folder, graph) in graphs(tree) {
        let mut edges = Vec::new();
        for (from, targets) in &graph {
            for (to, names) in targets {
                if reaches(&graph, to, from) {
                    let names: Vec<&str> = names.iter().map(String::as_str).collect();
                    edges.push(format!("{from} -> {to} ({})", names.join(", ")));
                }
            }
        }
        if !edges.is_empty() {
            circles.push(Circle { folder: folder.to_owned(), edges });
        }
    }
    circles
}

/// The graph of each folder.
fn graphs(tree: &Tree) -> BTreeMap<&str, Graph<'_>> {
    let mut graphs: BTreeMap<&str, Graph<'_>> = BTreeMap::new();
    for import in tree.imports() {
        // A re-export only passes a name on, and the edge starts at whoever uses that name.
        // Nothing imports a test, so a test may go in by the front door of its own folder.
        if import.is_re_export || import.is_in_tests {
            continue;
        }
        if let Target::Item { file, name } = import.target
            && file != import.file
        {
            let folder = common_folder(import.file, file);
            let targets = graphs.entry(folder).or_default().entry(node(import.file, folder)).or_default();
            targets.entry(node(file, folder)).or_default().insert(name);
        }
    }
    graphs
}

fn common_folder<'a>(file: &'a str, other: &str) -> &'a str {
    let mut folders = file.rmatch_indices('/').map(|(index, _)| &file[..=index]);
    folders.find(|folder| other.starts_with(folder)).unwrap_or("")
}

/// The file or the subfolder of `folder` that `file` is in.
fn node<'a>(file: &'a str, folder: &str) -> &'a str {
    file[folder.len()..].split_inclusive('/').next().unwrap()
}

fn reaches(graph: &Graph<'_>, start: &str, goal: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut waiting = vec![start];
    while let Some(node) = waiting.pop() {
        if seen.insert(node)
            && let Some(targets) = graph.get(node)
        {
            waiting.extend(targets.keys());
        }
    }
    seen.contains(goal)
}
