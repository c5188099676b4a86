//! Runs a line of shell that a flag gives, such as `--count-cmd`.

use std::io::{Seek, Write};
use std::process::Stdio;
use std::time::Duration;

use retrylab_mock_service::Micros;
use tokio::process::Command;

use super::process::{Printed, Running, Termination};
use crate::core::error::{Error, Result};
use crate::core::input::duration;
use crate::core::input::word::clip;

/// How a line of shell ended, and what it printed.
pub struct ShellRun {
    /// A kill comes with the time limit that was passed.
    pub termination: Termination<Micros>,
    pub printed: Printed,
}

impl ShellRun {
    /// Its stdout if it succeeded, and else a few words on what went wrong. `redact` takes the secrets out of its stderr.
    pub fn into_stdout(self, redact: impl Fn(&str) -> String) -> Result<String, String> {
        match self.termination {
            Termination::Exited(0) => Ok(self.printed.stdout),
            Termination::Killed(timeout) => {
                Err(format!("did not end within the --timeout of {}", duration::show(timeout)))
            }
            _ => Err(format!("failed: {}", clip(&redact(self.printed.stderr.trim()), 300))),
        }
    }
}

pub async fn run_shell(
    line: &str,
    variables: &[(&str, &str)],
    input: &str,
    timeout: Micros,
) -> Result<ShellRun> {
    let mut command = shell(line);
    command.envs(variables.iter().copied()).stdin(as_stdin(input)?);
    let mut running = Running::start(command, None)?;
    let time_is_up = async {
        tokio::time::sleep(Duration::from_micros(timeout)).await;
        timeout
    };
    let termination = running.wait(time_is_up).await;
    Ok(ShellRun { termination, printed: running.kill().await })
}

#[cfg(not(windows))]
fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

/// `cmd` does not read the backslashes with which Rust would escape the quotes in an argument.
#[cfg(windows)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.raw_arg(format!("/S /C \"{line}\""));
    command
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
