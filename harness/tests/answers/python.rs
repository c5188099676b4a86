//! Finds the Python that runs the buggy and fixed programs.

use std::process::Command;

use crate::support::announce;

/// The start of a command line that runs a Python program, or `None` if the test has to be skipped.
///
/// A contributor without Python is told of the skip. Where `CI` is set, the test fails instead.
pub fn python_or_skip() -> Option<String> {
    // The `python3` on PATH may be a version manager's script, which is slow to start.
    let ask = "import sys; assert sys.version_info >= (3, 8); print(sys.executable)";
    if let Ok(answer) = Command::new("python3").args(["-c", ask]).output()
        && answer.status.success()
    {
        let program = String::from_utf8(answer.stdout).unwrap();
        // These flags keep the user's packages and settings out, and write no bytecode.
        return Some(format!("{} -I -S -B", shlex::try_quote(program.trim()).unwrap()));
    }
    let problem = "python3, version 3.8 or later, is not on PATH";
    assert!(std::env::var_os("CI").is_none(), "{problem}, and no test may be skipped in CI");
    let thread = std::thread::current();
    announce(&format!("SKIPPED {}: {problem}", thread.name().unwrap_or("a test")));
    None
}
