//! Our own `snapshots/`, which hold what `retrylab snapshot` writes and are reviewed with insta.

use std::panic::catch_unwind;

use crate::support::{Folder, retrylab, stems};

pub fn assert_snapshot(folder: &str, name: &str, content: &str) {
    let path = format!("../../{folder}");
    insta::with_settings!({ snapshot_path => path, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, content);
    });
}

#[test]
fn each_scenario_tells_its_recorded_story() {
    let folder = Folder::new();
    folder.run("snapshot --strategy all --update").exits(0);
    let mut changed = Vec::new();
    for name in stems("scenarios", ".toml").into_iter().chain(["_summary".to_owned()]) {
        let text = folder.read(&format!("snapshots/{name}.snap"));
        // insta panics at a difference. The loop goes on, so that one run shows them all.
        if catch_unwind(|| assert_snapshot("snapshots", &name, &text)).is_err() {
            changed.push(name);
        }
    }
    // The command's own report comes last, because it says what matters most. It also finds a
    // snapshot that is left over.
    let report = retrylab("snapshot --strategy all");
    assert!(
        changed.is_empty() && report.code == 0,
        "{changed:?} differ\n\n{}{}",
        report.stdout,
        report.stderr
    );
}

#[test]
fn scenarios_and_snapshots_come_in_pairs() {
    let mut snapshots = stems("snapshots", ".snap");
    snapshots.retain(|name| name != "_summary");
    assert_eq!(snapshots, stems("scenarios", ".toml"));
}
