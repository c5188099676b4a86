//! Finds a program as the shell of Windows does. Rust tries only `.exe` there, and `npx` is `npx.cmd`.

use std::path::{Path, PathBuf};

/// Those that can be started without naming an interpreter, in the order of the usual `PATHEXT`.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// On any other system, and where no file is found, `program` stays as it is.
pub(super) fn resolve(program: String) -> PathBuf {
    if !cfg!(windows) {
        return program.into();
    }
    let folders: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    find(&program, &folders).unwrap_or(program.into())
}

fn find(program: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let is_a_path = Path::new(program).components().count() > 1;
    let here = [PathBuf::new()];
    for folder in if is_a_path { &here } else { folders } {
        for extension in EXTENSIONS {
            let file = folder.join(format!("{program}.{extension}"));
            if file.is_file() {
                return Some(file);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn npx_is_its_cmd_file_in_the_first_folder_that_has_one() {
        let folders = [tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap()];
        let paths = folders.each_ref().map(|folder| folder.path().to_owned());
        // Node also installs a shell script without an extension, which Windows cannot start.
        for file in [paths[0].join("npx"), paths[0].join("npx.cmd"), paths[1].join("npx.exe")] {
            std::fs::write(file, "").unwrap();
        }
        assert_eq!(super::find("npx", &paths), Some(paths[0].join("npx.cmd")));
        assert_eq!(super::find(paths[1].join("npx").to_str().unwrap(), &[]), Some(paths[1].join("npx.exe")));
        assert_eq!(super::find("node", &paths), None);
    }
}
