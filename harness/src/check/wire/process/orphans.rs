//! Catches the processes that have slipped out of both their group and their tag.

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, waitpid};

use super::tree::all_processes;

/// Each round reaches one generation further down.
const MAX_ROUNDS: usize = 100;

/// While it lives, this process adopts its orphaned descendants. Dropping it kills them.
pub struct Orphans {
    /// A shell that became this process may have left children of its own, such as the user's server.
    inherited: Vec<Pid>,
}

impl Orphans {
    pub fn adopt() -> Self {
        let _ = set_child_subreaper(Some(getpid()));
        Self { inherited: children().collect() }
    }
}

impl Drop for Orphans {
    fn drop(&mut self) {
        for _ in 0..MAX_ROUNDS {
            let strays = children().filter(|child| !self.inherited.contains(child));
            let killed: Vec<Pid> =
                strays.filter(|&child| kill_process(child, Signal::KILL).is_ok()).collect();
            if killed.is_empty() {
                return;
            }
            for child in killed {
                let _ = waitpid(Some(child), WaitOptions::empty());
            }
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
    let mark = format!("\nPPid:\t{}\n", std::process::id());
    all_processes("status")
        .filter(move |(_, status)| String::from_utf8_lossy(status).contains(&mark))
        .map(|(child, _)| child)
}
