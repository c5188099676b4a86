//! `--intercept` and `--model-calls`, on programs that need only Python. Real SDKs are in `.ci/run unchanged`.
//!
//! Every host is under `.invalid` or a test's own server on loopback, so nothing can leave the machine.

mod intercept;
mod model;

use std::process::Command;

use crate::answers::python::python_or_skip;
use crate::support::{Folder, ROOT, Ran, command, finish};

/// The command that checks one of the programs in `programs.py`, with these words after `--`.
fn prepare(folder: &Folder, check: &str, program: &str) -> Option<Command> {
    let programs = format!("{} '{ROOT}/harness/tests/check/unchanged/programs.py'", python_or_skip()?);
    let mut check = command(&folder.0, &format!("{check} -- {programs} {program}"));
    // The machine's own proxy must not be asked for a host that is let through.
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        check.env_remove(name);
    }
    Some(check)
}

fn run(check: &str, program: &str) -> Option<Ran> {
    let folder = Folder::new();
    Some(finish(prepare(&folder, check, program)?, ""))
}
