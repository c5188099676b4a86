//! `retrylab completions` prints a script that completes commands, flags and built-in names in a shell.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;

use crate::core::error::Result;
use crate::core::model::server::Server;
use crate::core::strategy::Catalog;
use crate::core::study::lab::mission;
use crate::core::study::scenario;
use crate::system::exit::Exit;
use crate::system::output::print;

const EXAMPLES: &str = "\
To load them in every new shell, add one of these to its start-up file:
  eval \"$(retrylab completions bash)\"
  eval \"$(retrylab completions zsh)\"
  retrylab completions fish | source
  retrylab completions powershell | Out-String | Invoke-Expression";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    shell: Shell,
}

impl Arguments {
    pub fn run(self, program: &Command) -> Result<Exit> {
        // These arguments take files too, so their parsers cannot list what is valid. Zsh would
        // offer nothing but the list, and the other shells fall back on files.
        let names = if self.shell == Shell::Zsh { Vec::new() } else { built_in_names()? };
        let with_names =
            |argument: Arg| match names.iter().find(|(ids, _)| ids.contains(&argument.get_id().as_str())) {
                Some((_, names)) => argument.value_parser(PossibleValuesParser::new(names)),
                None => argument,
            };
        let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
        let mut program = Command::new("retrylab")
            .version(env!("CARGO_PKG_VERSION"))
            .subcommands(shown.map(|command| command.clone().mut_args(with_names)));
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "retrylab", &mut script);
        print(&String::from_utf8_lossy(&script))?;
        Ok(Exit::Success)
    }
}

/// The IDs of some arguments, and the names that they take.
type Names = (&'static [&'static str], Vec<String>);

fn built_in_names() -> Result<Vec<Names>> {
    let catalog = Catalog::standard()?;
    Ok(vec![
        (&["scenario", "scenarios"], scenario::built_in(&catalog)?.into_iter().map(|it| it.name).collect()),
        (&["strategies"], catalog.all().iter().map(|it| it.name.clone()).collect()),
        (&["server", "servers"], Server::built_in().into_iter().map(|it| it.name).collect()),
        (&["mission"], mission::built_in()?.into_iter().map(|it| it.name).collect()),
    ])
}
