//! Runs a user's command so that nothing of it outlives the run, and its output cannot fill memory.
//!
//! Each command gets a process group and a tag in its environment, and is killed by both. On Linux, what
//! escapes both is adopted and killed at the end. Only the last part of each stream is kept.
//!
//! For example, `Running::start(user_command(words, values), None)` starts it, `wait` races it against a
//! timeout, and `kill` ends what is left and returns what it printed.

#[cfg(target_os = "linux")]
pub(super) mod orphans;
mod tree;
mod windows_program;

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use retrylab_mock_service::http::lock;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::{JoinSet, spawn_blocking};

use self::tree::{KillOnDrop, ProcessTree, TAG};
use crate::core::error::{Error, Result};
use crate::core::model::random::unpredictable;

const TAIL_BYTES: usize = 64 << 10;
/// A pipe stays open if a process that could not be killed holds it.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(50);

/// A folder for the user's command, which is removed when this is dropped.
pub fn state_dir() -> Result<TempDir> {
    tempfile::tempdir()
        .map_err(|cause| Error::new(format!("cannot make a STATE_DIR: {cause}")).inconclusive())
}

/// Each of `values` is a variable, the placeholder that stands for it in `words`, and its value.
pub fn user_command(words: &[String], values: &[(&str, &str, &str)]) -> Command {
    let fill = |word: &String| {
        values.iter().fold(word.clone(), |word, (_, placeholder, value)| word.replace(placeholder, value))
    };
    let mut words = words.iter().map(fill);
    let mut command = Command::new(windows_program::resolve(words.next().unwrap_or_default()));
    command.args(words).envs(values.iter().map(|(name, _, value)| (name, value))).stdin(Stdio::null());
    // A proxy from the environment could not reach our port.
    let [small, capital] = ["no_proxy", "NO_PROXY"].map(|name| std::env::var(name).unwrap_or_default());
    command.env("no_proxy", with_loopback(&small, &capital)).env("NO_PROXY", with_loopback(&capital, &small));
    command
}

/// Reads the name of a variable that the user's command is to get.
pub fn variable(text: &str) -> Result<String> {
    if text.is_empty() || text.contains('=') {
        Err(Error::new("give the variable's name alone"))
    } else {
        Ok(text.to_owned())
    }
}

/// Programs differ in which spelling of `NO_PROXY` they read, so an empty one gets the list of the `other`.
fn with_loopback(own: &str, other: &str) -> String {
    match if own.trim().is_empty() { other.trim() } else { own.trim() } {
        "" => "127.0.0.1".to_owned(),
        "*" => "*".to_owned(),
        list => format!("{list},127.0.0.1"),
    }
}

/// The CPU time of all the commands that have ended so far. `None` where there is no /proc to tell.
pub fn cpu_of_ended_commands() -> Option<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    // After the program's name, the 14th and 15th fields are the user and the system time of its children.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(13);
    let mut next_time = || Some(TICK * fields.next()?.parse::<u32>().ok()?);
    Some(next_time()? + next_time()?)
}

pub enum Termination<Reason> {
    Exited(i32),
    /// A signal that was not ours ended it.
    Signalled,
    Killed(Reason),
}

/// The last part of what a command printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    /// Whether the text that was looked for came anywhere in stdout.
    pub has_wanted_text: bool,
}

/// A command that has been started. Dropping it kills the command and all that it started.
pub struct Running {
    child: Child,
    tree: KillOnDrop,
    stdout: Arc<Mutex<Tail>>,
    stderr: Arc<Mutex<Tail>>,
    /// The pipes are read all along, so that the command never blocks on a full one.
    readers: JoinSet<()>,
}

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    wanted: Option<String>,
    has_wanted: bool,
    has_lost_its_start: bool,
}

impl Tail {
    /// Without a first line that has lost its start, because the name of a secret may have been there.
    fn as_log(&self) -> String {
        let is_cut = self.has_lost_its_start;
        let start = if is_cut { memchr::memchr(b'\n', &self.bytes).unwrap_or(self.bytes.len()) } else { 0 };
        format!("{}{}", if is_cut { "…" } else { "" }, String::from_utf8_lossy(&self.bytes[start..]))
    }
}

impl Running {
    /// `wanted` is a text to look for in its stdout.
    pub fn start(command: Command, wanted: Option<String>) -> Result<Self> {
        let mut running = Self::spawn(command, wanted)?;
        running.readers.spawn(read(running.child.stdout.take(), Arc::clone(&running.stdout)));
        Ok(running)
    }

    /// For a command that is spoken to. The caller has to go on reading its stdout.
    pub fn start_with_pipes(mut command: Command) -> Result<(Self, ChildStdin, ChildStdout)> {
        command.stdin(Stdio::piped());
        let mut running = Self::spawn(command, None)?;
        match (running.child.stdin.take(), running.child.stdout.take()) {
            (Some(stdin), Some(stdout)) => Ok((running, stdin, stdout)),
            _ => Err(Error::new("cannot open pipes to the command").inconclusive()),
        }
    }

    fn spawn(mut command: Command, wanted: Option<String>) -> Result<Self> {
        let tag = format!("{:016x}", unpredictable());
        command.env(TAG, &tag).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn().map_err(|cause| {
            let program = command.as_std().get_program().to_string_lossy();
            Error::new(format!("cannot run `{program}`: {cause}"))
                .help("give a program on your PATH, or the path of an executable file")
        })?;
        let tree = KillOnDrop(ProcessTree::new(child.id(), tag));
        let (stdout, stderr) = (Arc::new(Mutex::new(Tail { wanted, ..Tail::default() })), Arc::default());
        let mut readers = JoinSet::new();
        readers.spawn(read(child.stderr.take(), Arc::clone(&stderr)));
        Ok(Self { child, tree, stdout, stderr, readers })
    }

    /// Waits until the command itself ends, or until `stop` is ready.
    pub async fn wait<T>(&mut self, stop: impl Future<Output = T>) -> Termination<T> {
        tokio::select! {
            biased;
            reason = stop => Termination::Killed(reason),
            status = self.child.wait() => match status.map(|status| status.code()) {
                Ok(Some(code)) => Termination::Exited(code),
                Ok(None) | Err(_) => Termination::Signalled,
            },
        }
    }

    /// For a command that has ended. Looking at every process takes long on a busy machine, so it is
    /// done on another thread than the one that answers the calls of other runs.
    pub async fn has_left_a_process(&self) -> bool {
        let tree = self.tree.0.clone();
        spawn_blocking(move || tree.is_alive() || tree.is_alive()).await.unwrap_or(true)
    }

    /// Waits until all that the command started has ended too. Returns the reason if `stop` is ready first.
    pub async fn wait_for_the_rest<T>(&mut self, stop: impl Future<Output = T>) -> Option<T> {
        let all_ended = async {
            while self.is_alive() {
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::select! {
            biased;
            () = all_ended => None,
            reason = stop => Some(reason),
        }
    }

    /// Whether the command, or anything that it started, is still running.
    pub fn is_alive(&mut self) -> bool {
        // A process that starts another and ends can slip through one look, but not through two.
        matches!(self.child.try_wait(), Ok(None)) || self.tree.0.is_alive() || self.tree.0.is_alive()
    }

    /// Waits until the command mostly sleeps, as a program does that has started and now waits for work.
    /// Where there is no /proc to tell, it is taken to do so at once.
    pub async fn until_at_rest(&self) {
        const LOOKS: u32 = 8;
        loop {
            let mut busy_looks = 0;
            for _ in 0..LOOKS {
                let tree = self.tree.0.clone();
                busy_looks += u32::from(spawn_blocking(move || tree.is_computing()).await.unwrap_or(false));
                tokio::time::sleep(POLL).await;
            }
            if busy_looks < LOOKS / 2 {
                return;
            }
        }
    }

    /// Sends SIGTERM, where the system has it.
    pub fn ask_to_end(&self) {
        self.tree.0.ask_to_end();
    }

    pub fn stderr_so_far(&self) -> String {
        lock(&self.stderr).as_log()
    }

    /// Kills whatever is still running.
    pub async fn kill(self) -> Printed {
        let Self { mut child, tree, stdout, stderr, readers } = self;
        let _ = spawn_blocking(move || drop(tree)).await;
        let _ = child.kill().await;
        let _ = tokio::time::timeout(LAST_OUTPUT, readers.join_all()).await;
        let take = |tail: Arc<Mutex<Tail>>| std::mem::take(&mut *lock(&tail));
        let text = |tail: &Tail| String::from_utf8_lossy(&tail.bytes).into_owned();
        let (stdout, stderr) = (take(stdout), take(stderr));
        Printed { stdout: text(&stdout), stderr: stderr.as_log(), has_wanted_text: stdout.has_wanted }
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, tail: Arc<Mutex<Tail>>) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        let tail = &mut *lock(&tail);
        tail.bytes.extend(&buffer[..length]);
        if let Some(wanted) = &tail.wanted {
            let fresh = &tail.bytes[tail.bytes.len().saturating_sub(length + wanted.len())..];
            tail.has_wanted |= memchr::memmem::find(fresh, wanted.as_bytes()).is_some();
        }
        tail.has_lost_its_start |= tail.bytes.len() > TAIL_BYTES;
        tail.bytes.drain(..tail.bytes.len().saturating_sub(TAIL_BYTES));
    }
}
