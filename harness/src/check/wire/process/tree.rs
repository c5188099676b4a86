//! Finds and kills all that a user's command has started, also what has left its process group.

/// A variable that marks every process of one run.
pub(super) const TAG: &str = "RETRYLAB_PROCESS";

/// Dropping it kills the tree.
pub(super) struct KillOnDrop(pub ProcessTree);

/// A command and all that it started.
#[derive(Clone)]
#[cfg_attr(not(unix), allow(dead_code))]
pub(super) struct ProcessTree {
    leader: Option<u32>,
    tag: String,
    /// When the command started, in the kernel's clock ticks.
    started: u64,
}

#[cfg(not(unix))]
impl ProcessTree {
    pub fn new(leader: Option<u32>, tag: String) -> Self {
        Self { leader, tag, started: 0 }
    }

    pub fn is_alive(&self) -> bool {
        false
    }

    pub fn is_computing(&self) -> bool {
        false
    }

    pub fn ask_to_end(&self) {}
}

#[cfg(target_os = "linux")]
pub(super) use unix::all_processes;

#[cfg(unix)]
mod unix {
    use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

    use super::{KillOnDrop, ProcessTree, TAG};

    /// The part of /proc/PID/stat that tells whose a process is.
    struct ProcessStat {
        has_ended: bool,
        /// It is running, or waits for a CPU or the disk.
        is_computing: bool,
        parent: u32,
        group: u32,
        session: u32,
        started: u64,
    }

    impl ProcessStat {
        fn of(process: &str) -> Option<Self> {
            Self::parse(&std::fs::read(format!("/proc/{process}/stat")).ok()?)
        }

        fn parse(bytes: &[u8]) -> Option<Self> {
            // The program's name comes before this parenthesis, and may hold anything.
            let text = String::from_utf8_lossy(bytes);
            let fields: Vec<&str> = text.rsplit_once(')')?.1.split_whitespace().collect();
            Some(Self {
                has_ended: matches!(*fields.first()?, "Z" | "X"),
                is_computing: matches!(*fields.first()?, "R" | "D"),
                parent: fields.get(1)?.parse().ok()?,
                group: fields.get(2)?.parse().ok()?,
                session: fields.get(3)?.parse().ok()?,
                started: fields.get(19)?.parse().ok()?,
            })
        }
    }

    impl ProcessTree {
        pub fn new(leader: Option<u32>, tag: String) -> Self {
            let started =
                leader.and_then(|id| ProcessStat::of(&id.to_string())).map_or(0, |stat| stat.started);
            Self { leader, tag, started }
        }

        pub fn is_alive(&self) -> bool {
            let Some(ours) = ProcessStat::of("self") else {
                return self.group().is_some_and(|group| test_kill_process_group(group).is_ok());
            };
            all_processes("stat").any(|(process, bytes)| {
                let Some(stat) = ProcessStat::parse(&bytes) else { return false };
                if stat.has_ended || stat.started < self.started {
                    return false;
                }
                // A daemon without its environment could be any run's, so every run waits for it.
                let is_adopted = stat.parent == std::process::id() && stat.session != ours.session;
                Some(stat.group) == self.leader || tag_of(process).map_or(is_adopted, |tag| tag == self.tag)
            })
        }

        /// Whether any thread of its process group has work to do right now.
        pub fn is_computing(&self) -> bool {
            let is_member =
                |bytes: &[u8]| ProcessStat::parse(bytes).is_some_and(|stat| Some(stat.group) == self.leader);
            for (process, _) in all_processes("stat").filter(|(_, bytes)| is_member(bytes)) {
                let threads = std::fs::read_dir(format!("/proc/{}/task", process.as_raw_nonzero()));
                for thread in threads.into_iter().flatten().flatten() {
                    let bytes = std::fs::read(thread.path().join("stat")).unwrap_or_default();
                    if ProcessStat::parse(&bytes).is_some_and(|stat| stat.is_computing) {
                        return true;
                    }
                }
            }
            false
        }

        pub fn ask_to_end(&self) {
            if let Some(group) = self.group() {
                let _ = kill_process_group(group, Signal::TERM);
            }
        }

        fn group(&self) -> Option<Pid> {
            Pid::from_raw(self.leader? as i32)
        }
    }

    impl Drop for KillOnDrop {
        fn drop(&mut self) {
            let tree = &self.0;
            if let Some(group) = tree.group() {
                let _ = kill_process_group(group, Signal::KILL);
            }
            // `timeout`, `setsid` and daemons make groups of their own. Where there is a /proc, the tag finds them.
            for (process, environment) in all_processes("environ") {
                if tag_in(&environment).is_some_and(|tag| tag == tree.tag) {
                    let _ = kill_process(process, Signal::KILL);
                }
            }
        }
    }

    fn tag_of(process: Pid) -> Option<String> {
        tag_in(&std::fs::read(format!("/proc/{}/environ", process.as_raw_nonzero())).ok()?)
    }

    fn tag_in(environment: &[u8]) -> Option<String> {
        let mark = format!("{TAG}=");
        let tag = environment
            .split(|byte| *byte == 0)
            .find_map(|variable| variable.strip_prefix(mark.as_bytes()))?;
        Some(String::from_utf8_lossy(tag).into_owned())
    }

    /// Each process, with the content of one of its files in /proc.
    pub fn all_processes(file: &'static str) -> impl Iterator<Item = (Pid, Vec<u8>)> {
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
            let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            Some((process, std::fs::read(entry.path().join(file)).ok()?))
        })
    }
}
