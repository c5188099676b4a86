//! Embeds the files of `scenarios/`, so that adding a scenario or a mission takes no code.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=scenarios");
    embed("scenarios", "scenarios.rs")?;
    embed("scenarios/missions", "missions.rs")
}

/// Writes a slice of `(stem, bytes)` for the TOML files of `folder`, in name order.
fn embed(folder: &str, output: &str) -> io::Result<()> {
    let directory = |name| env::var_os(name).map(PathBuf::from).ok_or_else(|| io::Error::other(name));
    let entries = fs::read_dir(directory("CARGO_MANIFEST_DIR")?.join(folder))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<PathBuf>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    // Cargo keeps the output when a checkout is moved, so it must not hold the checkout's path.
    let row = |path: &Path| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let file = format!("/{folder}/{stem}.toml");
        format!("({stem:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {file:?}))),\n")
    };
    let rows: String = paths.iter().map(|path| row(path)).collect();
    fs::write(directory("OUT_DIR")?.join(output), format!("&[\n{rows}]"))
}
