//! What the tests share: running the binary, folders to run it in, and plain HTTP.

mod git;
pub mod http;
pub mod stub;
pub mod waiting;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const BINARY: &str = env!("CARGO_BIN_EXE_retrylab");

/// Whether this is the crate as `cargo package` made it, which keeps the manifest it was given under this name.
pub fn is_packaged() -> bool {
    Path::new(ROOT).join("Cargo.toml.orig").exists()
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Looks in stdout and stderr, whatever their line breaks.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(
            all.split_whitespace().collect::<Vec<_>>().join(" ").contains(words),
            "no {words:?} in:\n{all}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }

    /// Each result of each scenario as "tickets/calls outcome verdict".
    pub fn rows(&self) -> Vec<String> {
        let report = self.json();
        let results = items(&report["scenarios"]).iter().flat_map(|scenario| items(&scenario["results"]));
        results
            .map(|it| {
                format!("{}/{} {} {}", it["tickets"], it["calls"], it["outcome"], it["verdict"])
                    .replace('"', "")
            })
            .collect()
    }
}

/// Prints a line even if the test passes. The test runner would hide what `eprintln!` prints.
pub fn announce(line: &str) {
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

pub fn command(folder: impl AsRef<Path>, line: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.args(shlex::split(line).unwrap()).current_dir(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn finish(mut command: Command, input: &str) -> Ran {
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// Runs `retrylab` with these arguments, from the root of the repository.
pub fn retrylab(line: &str) -> Ran {
    finish(command(ROOT, line), "")
}

/// An empty folder to put files in and run from.
pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The names in one of its folders, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = self.0.path().join(folder).read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn run(&self, line: &str) -> Ran {
        finish(command(&self.0, line), "")
    }
}

/// The stems of the files with this extension in a folder of the repository, sorted.
pub fn stems(folder: &str, extension: &str) -> Vec<String> {
    let names = Path::new(ROOT).join(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut stems: Vec<_> =
        names.filter_map(|name| Some(name.to_str()?.strip_suffix(extension)?.to_owned())).collect();
    stems.sort();
    stems
}

/// Each run by its scenario and strategy, with its steps in order. Only their times are left out.
pub fn stories(report: &Value) -> Vec<(String, Vec<String>)> {
    let mut stories = Vec::new();
    for scenario in items(&report["scenarios"]) {
        for result in items(&scenario["results"]) {
            let step = |step: &Value| format!("{} {} {}", step["actor"], step["kind"], step["text"]);
            let name = format!("{}, {}", scenario["name"], result["strategy"]);
            stories.push((name, items(&result["trace"]).iter().map(step).collect()));
        }
    }
    stories
}
