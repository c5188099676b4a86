use crate::support::{retrylab, stems};

pub fn assert_snapshot(folder: &str, name: &str, content: &str) {
    let path = format!("../../{folder}");
    insta::with_settings!({ snapshot_path => path, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, content);
    });
}

/// With step numbers, one new step would change every line after it.
pub fn without_step_numbers(text: &str) -> String {
    let is_header =
        |line: &str| ["Tickets", "False  "].iter().any(|word| line.trim_start().starts_with(word));
    let line = |line: &str| match line.as_bytes() {
        [b' ', b' ', b'0'..=b'9', b'0'..=b'9', b' ', b' ', ..] => format!("{}\n", &line[4..]),
        _ if line.starts_with(&" ".repeat(21)) && !is_header(line) => {
            format!("{}\n", &line[4..])
        }
        _ => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

#[test]
fn each_scenario_tells_its_recorded_story() {
    for name in stems("scenarios", ".toml") {
        let story = retrylab(&format!("scenario {name} --strategy all")).stdout;
        assert_snapshot("snapshots", &name, &without_step_numbers(&story));
    }
}

#[test]
fn scenarios_and_snapshots_come_in_pairs() {
    assert_eq!(stems("snapshots", ".snap"), stems("scenarios", ".toml"));
}
