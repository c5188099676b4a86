//! The first page of `--help`, with the commands in groups. clap itself puts them all under one heading.

use clap::Command;

/// Each heading, and the commands under it. The rest come last.
const GROUPS: [(&str, &[&str]); 2] = [
    ("Learn", &["scenario", "list", "explore", "lab", "mission", "ui"]),
    (
        "Check your own code",
        &["check-client", "check-server", "check-worker", "lint", "check", "snapshot", "serve", "act"],
    ),
];

pub fn grouped(program: Command) -> Command {
    let is_grouped = |name: &str| GROUPS.iter().any(|(_, names)| names.contains(&name));
    let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
    let others: Vec<&str> = shown.map(Command::get_name).filter(|name| !is_grouped(name)).collect();

    let (header, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let mut list = String::new();
    for (heading, names) in GROUPS.into_iter().chain([("Set up", &others[..])]) {
        list += &format!("\n{header}{heading}:{header:#}\n");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            let about = command.get_about().cloned().unwrap_or_default();
            list += &format!("  {literal}{:<15}{literal:#}{about}\n", command.get_name());
        }
    }
    // The two options only ask about the program, so they go with the last group.
    let template = format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{list}{{options}}{{after-help}}");
    program.help_template(template)
}
