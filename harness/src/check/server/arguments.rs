//! `retrylab check-server` probes a user's server for idempotency faults.

use std::path::Path;

use hyper::header::HeaderName;
use hyper::{HeaderMap, Method};

use super::flags::ProbeFlags;
use super::judge::Probe;
use super::probing::{Probing, RUN_OPTIONS};
use super::run::{ChosenProbes, RequestTemplate, ServerUnderTest, ToolUnderTest};
use crate::check::mcp::McpServer;
use crate::check::outcome::CheckOutcome;
use crate::check::secrets::{Invocation, Secrets};
use crate::check::stand_in::flags::DownstreamFlags;
use crate::check::wire::http::{Endpoint, parse_headers};
use crate::check::wire::state_dir;
use crate::check::wire::template::{self, KEY, MARKER};
use crate::core::error::{Error, Result};
use crate::core::input::{Word, word};
use crate::core::study::snapshot::Accepted;
use crate::system::exit::Exit;
use crate::system::files;
use crate::system::flags::whole;
use crate::system::output::{Format, Output, offer};

const EXAMPLES: &str = "\
Examples:
  retrylab check-server http://127.0.0.1:3000/orders --body 'note={marker}' \\
    --list-url http://127.0.0.1:3000/orders
  retrylab check-server /orders --body 'note={marker}' -- python3 app.py
  retrylab check-server /orders --body 'note={marker}' \\
    --database DATABASE_URL --table orders -- python3 app.py";

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::TRACES)), after_help = EXAMPLES)]
pub struct Arguments {
    /// Where your server creates something; real data is written there. With CMD, only the path
    #[arg(value_name = "URL|PATH", required_unless_present = "mcp")]
    url: Option<String>,
    /// A JSON or form body, or @FILE, with {marker} in a value that gets stored. {key} in it, in the URL or in a header puts the key there. Optional if the URL has {marker}
    #[arg(long, value_name = "TEMPLATE", conflicts_with = "mcp")]
    body: Option<String>,
    /// Probe a tool of an MCP server, at the URL or started by CMD over stdio
    #[arg(long, requires_all = ["tool", "args"], conflicts_with_all = ["key_header", "quote_key", "webhook", "sign_cmd", "method", "databases", "url_variables", "intercept"])]
    mcp: bool,
    /// That tool
    #[arg(long, value_name = "NAME", requires = "mcp")]
    tool: Option<String>,
    /// Its arguments as JSON, or @FILE, with {marker} and {key}
    #[arg(long, value_name = "TEMPLATE", requires = "mcp")]
    args: Option<String>,
    #[command(flatten)]
    probing: ProbeFlags,
    /// The header that holds the idempotency key [default: Idempotency-Key, unless {key} is used]
    #[arg(long, value_name = "NAME")]
    key_header: Option<HeaderName>,
    /// Put the key in quotes where it is in a header, as the IETF draft does
    #[arg(long)]
    quote_key: bool,
    /// The server receives webhooks, so skip other-body and other-user
    #[arg(long)]
    webhook: bool,
    /// A shell command that gets the body on stdin, and prints headers to add
    #[arg(long, value_name = "CMD")]
    sign_cmd: Option<String>,
    /// The credentials of a second user, for the probe other-user; repeatable
    #[arg(long, value_name = "'NAME: VALUE'")]
    other_user_header: Vec<String>,
    /// A body that makes the handler fail after its write, for the probe crash-after-write
    #[arg(long, value_name = "TEMPLATE")]
    crash_body: Option<String>,
    /// A body that makes the handler fail once before its write, for the probe fail-before-write
    #[arg(long, value_name = "TEMPLATE")]
    fail_body: Option<String>,
    /// POST, PATCH or PUT
    #[arg(long, default_value = "POST", value_parser = method)]
    method: Method,
    /// How many volleys of ten the probe concurrent sends [default: up to 40, and 1 to another machine]
    #[arg(long, value_name = "N", value_parser = whole(1..=500))]
    rounds: Option<u64>,
    #[command(flatten)]
    output: Output,
    /// Your server, for retrylab to start and kill. It gets PORT, DOWNSTREAM_URL and STATE_DIR, which also replace {port}, {downstream_url} and {state_dir}
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
    #[command(flatten)]
    downstream: DownstreamFlags,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        self.probe(Invocation::current(RUN_OPTIONS))?.print(&self.output)
    }

    /// Runs it as a check of `retrylab.toml`. `words` are those that it was parsed from.
    pub(in crate::check) fn outcome(&self, words: &[String], accepted: &[Accepted]) -> Result<CheckOutcome> {
        self.probe(Invocation::of(words, RUN_OPTIONS))?.outcome(accepted)
    }

    fn probe(&self, invocation: Invocation) -> Result<Probing> {
        // The folder outlives the check, so that it is removed only when no process can write to it.
        let state_dir = if self.command.is_empty() { None } else { Some(state_dir()?) };
        let target = self.target(state_dir.as_ref().map(|folder| folder.path()), &invocation.secrets)?;
        Probing::run(target, &self.selection()?, invocation)
    }

    fn target(&self, state_dir: Option<&Path>, secrets: &Secrets) -> Result<ServerUnderTest> {
        let request = self.request()?;
        let target = match state_dir.filter(|_| self.has_stand_in()) {
            Some(state_dir) => {
                let command = (&self.command[..], state_dir);
                self.probing.started_target(command, Some(&request.url), &self.downstream.calls, secrets)?
            }
            None => self.probing.running_target(&request.url, secrets)?,
        };
        let server = match state_dir {
            Some(folder) => McpServer::Stdio(self.command.clone(), folder.display().to_string()),
            None => McpServer::Http(request.url.clone(), request.headers.clone()),
        };
        let start_timeout = self.probing.start_timeout();
        let tool = self.tool.clone().map(|name| ToolUnderTest { name, server, start_timeout });
        Ok(ServerUnderTest { request, tool, rounds: self.rounds.map(|rounds| rounds as u32), ..target })
    }

    fn request(&self) -> Result<RequestTemplate> {
        let url = self.endpoint()?;
        let (headers, other_user) = (self.probing.counting.headers()?, self.other_user()?);
        let header_texts: Vec<String> =
            headers.values().map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect();
        template::refuse_unknown_words("the URL", &url.target())?;
        for text in &header_texts {
            template::refuse_unknown_words("a --header", text)?;
        }
        let url_has_marker = url.target().contains(MARKER) && !self.mcp;
        let body = match (&self.args, &self.body) {
            (Some(arguments), _) => self.template("--args", arguments, url_has_marker)?,
            (None, Some(body)) => self.template("--body", body, url_has_marker)?,
            (None, None) if url_has_marker => String::new(),
            (None, None) => {
                let help = "add --body '{\"note\": \"{marker}\"}', or put it in the URL, as in '/orders/{marker}/pay'";
                return Err(Error::new(format!("the request has no {MARKER}")).help(help));
            }
        };
        let has_own_key = body.contains(KEY)
            || url.target().contains(KEY)
            || header_texts.iter().any(|text| text.contains(KEY));
        let further_body = |flag: &str, argument: &Option<String>| -> Result<Option<String>> {
            let Some(argument) = argument else { return Ok(None) };
            let text = self.template(flag, argument, url_has_marker)?;
            if body.contains(KEY) && !text.contains(KEY) {
                return Err(Error::new(format!("{flag} has no {KEY}")).help("put it where --body has it"));
            }
            Ok(Some(text))
        };
        let usual_header = if has_own_key { None } else { Some(HeaderName::from_static("idempotency-key")) };
        Ok(RequestTemplate {
            crash_body: further_body("--crash-body", &self.crash_body)?,
            fail_body: further_body("--fail-body", &self.fail_body)?,
            key_header: self.key_header.clone().or(usual_header),
            method: self.method.clone(),
            quotes_key: self.quote_key,
            is_webhook: self.webhook,
            sign_command: self.sign_cmd.clone(),
            url,
            body,
            headers,
            other_user,
        })
    }

    fn has_stand_in(&self) -> bool {
        !self.command.is_empty() && !self.mcp
    }

    fn endpoint(&self) -> Result<Endpoint> {
        let url = match (&self.url, self.command.is_empty()) {
            // A stdio server has no address. This one only says that it is on this machine.
            (None, false) if self.other_user_header.is_empty() => {
                return Endpoint::parse("the URL", "http://127.0.0.1");
            }
            (None, false) => {
                return Err(Error::new("a stdio server has one user").help("leave out --other-user-header"));
            }
            (Some(url), has_no_command) if has_no_command || !self.mcp => url,
            _ => {
                return Err(
                    Error::new("--mcp takes one server").help("give its URL, or its command after --")
                );
            }
        };
        match (url.starts_with('/'), self.command.is_empty()) {
            (false, true) => Endpoint::parse("the URL", url)?.guard(self.probing.allow_remote),
            (true, false) => Endpoint::parse("the path", &format!("http://127.0.0.1{url}")),
            (true, true) => Err(Error::new("a path needs the command that starts your server")
                .help("add it after --, or give the whole URL of a server that is running")),
            (false, false) => Err(Error::new("with a command, retrylab picks the server's address")
                .help("give only the path, as in /orders")),
        }
    }

    fn other_user(&self) -> Result<HeaderMap> {
        let (headers, other_user) = (
            self.probing.counting.headers()?,
            parse_headers("--other-user-header", &self.other_user_header)?,
        );
        if !other_user.is_empty() && other_user.iter().all(|(name, value)| headers.get(name) == Some(value)) {
            return Err(Error::new("--other-user-header is the same as --header")
                .help("give the credentials of a second user"));
        }
        Ok(other_user)
    }

    fn template(&self, flag: &str, argument: &str, url_has_marker: bool) -> Result<String> {
        let text = files::inline_or_file(flag, argument, 1 << 20)?.text;
        template::refuse_unknown_words(flag, &text)?;
        // The stand-in counts without a marker, so there a key is enough to make each body a new one.
        let can_do_without = url_has_marker || (self.has_stand_in() && text.contains(KEY));
        if self.mcp
            && !serde_json::from_str::<serde_json::Value>(&text).is_ok_and(|arguments| arguments.is_object())
        {
            return Err(Error::new(format!("{flag} is not a JSON object"))
                .help(r#"write it as in '{"subject": "{marker}", "idempotency_key": "{key}"}'"#));
        }
        if !text.contains(MARKER) && !can_do_without {
            let help = "put it in a value that gets stored, as in '{\"subject\": \"{marker}\"}' or 'subject={marker}'";
            return Err(Error::new(format!("{flag} has no {MARKER}")).help(help));
        }
        Ok(text.trim_end_matches('\n').to_owned())
    }

    fn selection(&self) -> Result<ChosenProbes> {
        let named = &self.probing.probes;
        let can_run = |probe: Probe| !probe.needs_command() || self.has_stand_in();
        if let Some(probe) = named.iter().find(|probe| !can_run(**probe)) {
            let error = Error::new(format!("the probe {probe} needs retrylab to start your server"));
            return Err(error.help("give a path, and the command of an HTTP server after --"));
        }
        let is_wanted = |probe: &Probe| match probe {
            _ if !named.is_empty() => named.contains(probe),
            Probe::FailBeforeWrite => self.fail_body.is_some(),
            // A server meets that fault in `downstream-error`.
            Probe::RefusedAtEachStep => false,
            _ => can_run(*probe),
        };
        let probes = Probe::ALL.iter().copied().filter(is_wanted).collect();
        Ok(ChosenProbes { probes, is_default: named.is_empty() })
    }
}

fn method(text: &str) -> Result<Method> {
    word::pick("method", text, [("POST", Method::POST), ("PATCH", Method::PATCH), ("PUT", Method::PUT)])
}
