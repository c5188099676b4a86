//! What a user meets straight after installing: the help and the completions.

use crate::support::retrylab;

#[test]
fn the_help_has_every_command_in_a_group_and_fits_a_screen() {
    let help = retrylab("--help").exits(0).stdout;
    let place = |words: &str| help.find(words).unwrap_or_else(|| panic!("no {words} in {help}"));
    let order = [
        "Learn:",
        "\n  scenario ",
        "\n  ui ",
        "Check your own code:",
        "\n  check-client ",
        "\n  act ",
        "\n  completions ",
    ];
    assert!(order.map(place).is_sorted(), "{help}");
    assert!(help.lines().count() <= 30 && help.lines().all(|line| line.len() <= 80), "{help}");
    assert_eq!(retrylab("").exits(2).stderr, help);
}

#[test]
fn each_shell_gets_the_commands_and_none_that_is_hidden() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script =
            retrylab(&format!("completions {shell}")).exits(0).says("check-server").says("fail-on").stdout;
        assert!(!script.contains("mcp-relay"), "{shell}");
    }
    retrylab("completions dos").exits(2).says("bash");
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_names() {
    let script = retrylab("completions bash").stdout;
    for (line, expected) in [
        ("check-c", "check-client"),
        ("lab --retry-b", "--retry-budget"),
        ("scenario response-", "response-lost"),
        ("explore --server fenc", "fenced-lease"),
        ("mission sto", "storm"),
    ] {
        let ask = format!(
            "COMP_WORDS=(retrylab {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _retrylab retrylab \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD-1]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        let mut bash = std::process::Command::new("bash");
        let pipe = std::process::Stdio::piped;
        bash.stdin(pipe()).stdout(pipe()).stderr(pipe());
        assert_eq!(
            crate::support::finish(bash, &format!("{script}\n{ask}")).stdout.trim(),
            expected,
            "{line}"
        );
    }
}
