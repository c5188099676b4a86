//! Runs a line of shell that a flag gives, such as `--count-cmd`.

use std::io::{Seek, Write};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use super::process::{Printed, Running, Termination};
use crate::core::error::{Error, Result};
use crate::core::input::word::clip;

const SHELL_TIMEOUT: Duration = Duration::from_secs(30);

/// How a line of shell ended, and what it printed.
pub struct ShellRun {
    pub termination: Termination<()>,
    pub printed: Printed,
}

impl ShellRun {
    /// Its stdout if it succeeded, and else a few words on what went wrong.
    pub fn into_stdout(self) -> Result<String, String> {
        match self.termination {
            Termination::Exited(0) => Ok(self.printed.stdout),
            Termination::Killed(()) => Err(format!("did not end within {}s", SHELL_TIMEOUT.as_secs())),
            _ => Err(format!("failed: {}", clip(self.printed.stderr.trim(), 300))),
        }
    }
}

pub async fn run_shell(line: &str, variables: &[(&str, &str)], input: &str) -> Result<ShellRun> {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let mut command = Command::new(shell);
    command.args([flag, line]).envs(variables.iter().copied()).stdin(as_stdin(input)?);
    let mut running = Running::start(command, None)?;
    let termination = running.wait(tokio::time::sleep(SHELL_TIMEOUT)).await;
    Ok(ShellRun { termination, printed: running.kill().await })
}

/// A file without a name serves as the input, so that a command which does not read it blocks nobody.
fn as_stdin(input: &str) -> Result<Stdio> {
    if input.is_empty() {
        return Ok(Stdio::null());
    }
    let written = tempfile::tempfile().and_then(|mut file| {
        file.write_all(input.as_bytes())?;
        file.rewind()?;
        Ok(file.into())
    });
    written.map_err(|cause| Error::new(format!("cannot write a temporary file: {cause}")).inconclusive())
}
