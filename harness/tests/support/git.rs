//! A folder as a git repository of its own.

use std::process::Command;

use super::Folder;

impl Folder {
    /// Runs git with none of this machine's settings.
    pub fn git(&self, line: &str) {
        let mut git = Command::new("git");
        git.current_dir(&self.0)
            .env("GIT_CONFIG_GLOBAL", self.0.path().join("none"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"])
            .args(shlex::split(line).unwrap());
        let output = git.output().expect("these tests need git");
        assert!(output.status.success(), "git {line}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Takes the snapshots that its `retrylab.toml` asks for, and commits them to the branch `main`.
    pub fn committed(self, arguments: &str) -> Self {
        self.run(&format!("snapshot --update {arguments}")).exits(0);
        for line in ["init -b main", "add -A", "commit -m base"] {
            self.git(line);
        }
        self
    }
}
