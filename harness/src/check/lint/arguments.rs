//! `retrylab lint` checks agent tool definitions, in files or on an MCP server.

use std::path::{Path, PathBuf};

use retrylab_mock_service::Micros;

use super::findings::{Linted, read_classes};
use super::report::LintReport;
use crate::check::mcp::flags::say_problems;
use crate::check::mcp::{McpClient, McpServer};
use crate::check::secrets::Invocation;
use crate::check::tools::bounded::Keep;
use crate::check::tools::read::{self, MAX_BYTES, ToolList};
use crate::check::wire::http::{Endpoint, parse_headers};
use crate::check::wire::{interrupt, state_dir};
use crate::core::error::{Error, Result};
use crate::core::report::formats::diagnostic;
use crate::system::exit::Exit;
use crate::system::files;
use crate::system::flags::positive_duration;
use crate::system::output::{Format, Output, offer, say};

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::CHECKS)))]
pub struct Arguments {
    /// Tool definitions as JSON or JSON Lines; `-` is stdin. With --mcp, the server's URL
    #[arg(value_name = "FILE", required_unless_present = "mcp")]
    files: Vec<PathBuf>,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// A TOML or JSON file that gives tools their classes, as in get_order = "read-only"
    #[arg(long, value_name = "FILE")]
    classes: Option<PathBuf>,
    /// Read the tools of an MCP server, at a URL or started by CMD
    #[arg(long)]
    mcp: bool,
    /// A header for that server, such as its credentials; repeatable
    #[arg(long = "header", short = 'H', value_name = "'NAME: VALUE'", requires = "mcp")]
    headers: Vec<String>,
    /// How long to wait for each of its replies
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = positive_duration)]
    timeout: Micros,
    #[command(flatten)]
    output: Output,
    /// With --mcp, the command that starts a stdio server
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let classes = match files::read_if_given(self.classes.as_deref(), MAX_BYTES)? {
            Some(source) => read_classes(&source)?,
            None => Vec::new(),
        };
        let (lists, has_broken_file) =
            if self.mcp { (vec![self.list_of_server()?], false) } else { self.lists_in_files()? };
        if lists.iter().all(|list| list.definitions.is_empty()) {
            return lists.first().map_or(Ok(Exit::BadInput), |list| Err(list.no_tools()));
        }
        let files: Vec<Linted> = lists.into_iter().map(|list| Linted::new(list, &classes)).collect();
        let is_known =
            |name: &String| files.iter().flat_map(|file| &file.tools).any(|tool| tool.name == *name);
        let unused_classes =
            classes.into_iter().map(|(name, _)| name).filter(|name| !is_known(name)).collect();
        let report = LintReport { files, unused_classes, strict: self.strict };
        self.output.print(&report)?;
        Ok(if has_broken_file { Exit::BadInput } else { report.conclusion().into() })
    }

    /// One bad file does not keep the others from being checked. Also returns whether there was one.
    fn lists_in_files(&self) -> Result<(Vec<ToolList>, bool)> {
        let mut lists = Vec::new();
        // Without --mcp, what comes after `--` is more files.
        let paths: Vec<&Path> =
            self.files.iter().map(PathBuf::as_path).chain(self.command.iter().map(Path::new)).collect();
        for path in &paths {
            match read_list(path) {
                Ok(list) => lists.push(list),
                Err(error) => say(&diagnostic::render(&error)),
            }
        }
        let has_broken_file = lists.len() < paths.len();
        Ok((lists, has_broken_file))
    }

    fn list_of_server(&self) -> Result<ToolList> {
        let secrets = Invocation::current(&[]).secrets;
        let folder = state_dir()?;
        let (server, name) = match (&self.files[..], &self.command[..]) {
            ([url], []) => {
                let url = Endpoint::parse("the URL", &url.to_string_lossy())?;
                (McpServer::Http(url.clone(), parse_headers("--header", &self.headers)?), url.to_string())
            }
            ([], [_, ..]) => (
                McpServer::Stdio(self.command.clone(), folder.path().display().to_string()),
                "the server".to_owned(),
            ),
            _ => {
                return Err(
                    Error::new("--mcp takes one server").help("give its URL, or its command after --")
                );
            }
        };
        interrupt::block_on(async {
            let client = McpClient::new(&server, self.timeout)?;
            let listed = match client.shake_hands().await {
                Ok(()) => client.list_tools(&name).await,
                Err(error) => Err(error),
            };
            say_problems(&client, listed.is_err(), &secrets);
            client.close().await;
            listed.map_err(|error| secrets.hide_in_error(error))
        })
    }
}

fn read_list(path: &Path) -> Result<ToolList> {
    if path == Path::new("-") {
        read::read(&files::read_from("stdin", std::io::stdin(), MAX_BYTES)?, Keep::Structure)
    } else {
        read::read(&files::read(path, MAX_BYTES)?, Keep::Structure)
    }
}
