//! Runs a user's command so that nothing of it outlives the run, and its output cannot fill memory.

use std::collections::VecDeque;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::error::{Error, Result};
use crate::model::random::unpredictable;

const TAIL_BYTES: usize = 64 << 10;
/// A pipe stays open if a process that could not be killed holds it.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
/// Marks every process of one run, also those that leave its group.
const TAG: &str = "RETRYLAB_PROCESS";

pub(super) enum Termination<Reason> {
    Exited(i32),
    /// A signal that was not ours ended it.
    Signalled,
    Killed(Reason),
}

pub(super) struct Ended<Reason> {
    pub termination: Termination<Reason>,
    /// The last part of each.
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` to its end, or kills it when `stop` is ready. Dropping the future kills it too.
pub(super) async fn run<T>(mut command: Command, stop: impl Future<Output = T>) -> Result<Ended<T>> {
    let tag = format!("{:016x}", unpredictable());
    command
        .env(TAG, &tag)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command.spawn().map_err(|cause| {
        let program = command.as_std().get_program().to_string_lossy();
        Error::new(format!("cannot run `{program}`: {cause}"))
            .help("give a program on your PATH, or the path of an executable file")
    })?;
    let tree = ProcessTree { leader: child.id(), tag };
    let (mut stdout, mut stderr) = (VecDeque::new(), VecDeque::new());
    let termination = {
        let pipes = futures_util::future::join(
            tail(child.stdout.take(), &mut stdout),
            tail(child.stderr.take(), &mut stderr),
        );
        let mut pipes = std::pin::pin!(futures_util::future::maybe_done(pipes));
        // The pipes are read all along, so that the command never blocks on a full one. Their end
        // does not mean that the command has ended.
        let keep_reading = async {
            pipes.as_mut().await;
            std::future::pending().await
        };
        let termination = tokio::select! {
            biased;
            reason = stop => Termination::Killed(reason),
            status = child.wait() => match status.map(|status| status.code()) {
                Ok(Some(code)) => Termination::Exited(code),
                Ok(None) | Err(_) => Termination::Signalled,
            },
            never = keep_reading => never,
        };
        drop(tree);
        let _ = child.kill().await;
        let _ = tokio::time::timeout(LAST_OUTPUT, pipes).await;
        termination
    };
    let text = |bytes: VecDeque<u8>| String::from_utf8_lossy(&Vec::from(bytes)).into_owned();
    Ok(Ended { termination, stdout: text(stdout), stderr: text(stderr) })
}

async fn tail(pipe: Option<impl AsyncRead + Unpin>, kept: &mut VecDeque<u8>) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        kept.extend(&buffer[..length]);
        kept.drain(..kept.len().saturating_sub(TAIL_BYTES));
    }
}

/// A command and all that it started. Dropping it kills them.
#[cfg_attr(not(unix), allow(dead_code))]
struct ProcessTree {
    leader: Option<u32>,
    tag: String,
}

#[cfg(unix)]
impl Drop for ProcessTree {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process, kill_process_group};
        if let Some(group) = self.leader.and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
        // `timeout`, `setsid` and daemons make groups of their own. Where there is a /proc, the tag finds them.
        let mark = format!("{TAG}={}", self.tag);
        for (process, environment) in all_processes("environ") {
            if environment.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes()) {
                let _ = kill_process(process, Signal::KILL);
            }
        }
    }
}

/// Each process, with the content of one of its files in /proc.
#[cfg(unix)]
pub(super) fn all_processes(file: &'static str) -> impl Iterator<Item = (rustix::process::Pid, Vec<u8>)> {
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let process = rustix::process::Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        Some((process, std::fs::read(entry.path().join(file)).ok()?))
    })
}
