//! `retrylab act` makes one real request with the Agentic client, and prints its receipt.

use std::path::{Path, PathBuf};

use serde_json::value::RawValue;

use super::client;
use super::request::{Location, MAX_INPUT_BYTES, Mode, Request};
use super::terminal::Terminal;
use crate::check::secrets::Invocation;
use crate::check::wire::http::{Endpoint, parse_headers};
use crate::core::error::{Error, Result};
use crate::core::model::profile::{MAX_OPENAPI_BYTES, MAX_PROFILE_BYTES};
use crate::core::report::formats::diagnostic;
use crate::system::ci_log::{Spelling, disarm};
use crate::system::exit::Exit;
use crate::system::output::{Format, Output, offer, print, say};
use crate::system::{files, runtime};

#[derive(clap::Args)]
#[command(mut_arg("format", |format| offer(&[Format::Json])(format.default_value("json"))))]
pub struct Arguments {
    /// The service's agentic.json
    #[arg(long, value_name = "FILE|URL", required_unless_present = "adapter")]
    profile: Option<String>,
    /// Its OpenAPI document [default: fetched from the profile's origin]
    #[arg(long, value_name = "FILE")]
    openapi: Option<PathBuf>,
    /// Which of the profile's actions to run [default: the first]
    #[arg(long, value_name = "ID")]
    action: Option<String>,
    /// The body of the submit: a JSON object
    #[arg(long, value_name = "JSON|@FILE", required_unless_present = "adapter")]
    input: Option<String>,
    /// Names this action for good. Run again with the same ID to resume, never to repeat
    #[arg(long, value_name = "ID", required_unless_present = "adapter", allow_hyphen_values = true)]
    request_id: Option<String>,
    /// The SQLite file that remembers what was sent
    #[arg(long, value_name = "FILE", default_value = "retrylab-ledger.sqlite3")]
    ledger: PathBuf,
    /// Credentials, sent to the profile's origin only; repeatable
    #[arg(long = "header", short = 'H', value_name = "'NAME: VALUE'")]
    headers: Vec<String>,
    /// Show each step on stderr, and not only when the outcome is unknown
    #[arg(long)]
    trace: bool,
    /// Read the job from stdin, as the Agentic project's compatibility runner gives it
    #[arg(long, conflicts_with_all = ["profile", "openapi", "action", "input", "request_id", "ledger"])]
    adapter: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(serde::Deserialize)]
struct AdapterJob {
    profile: Box<RawValue>,
    openapi: Box<RawValue>,
    request_id: String,
    input: Box<RawValue>,
    ledger_path: PathBuf,
    test_crash_after_submit: Option<bool>,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        Invocation::learn_secrets();
        let request = if self.adapter { self.adapter_request()? } else { self.request()? };
        let mut terminal = Terminal::new(self.trace);
        let Some(receipt) = runtime::block_on(client::act(request, &mut terminal))? else {
            return Ok(Exit::TestCrash);
        };
        if receipt["outcome"] == "unknown" {
            terminal.explain();
        }
        let text = if self.adapter { format!("{receipt}\n") } else { format!("{receipt:#}\n") };
        // The status has to say what became of the action, or its caller may do it again under a new ID.
        if let Err(error) = print(&disarm(&text, Spelling::Json)) {
            let outcome = receipt["outcome"].as_str().unwrap_or_default();
            let error = error.help(format!(
                "the outcome is `{outcome}`. Run again with the same request ID to get the receipt; nothing is sent twice"
            ));
            // The adapter's status is 0 for every outcome, so it says nothing without the receipt.
            if self.adapter {
                return Err(error);
            }
            say(&diagnostic::render_warning(&error));
        }
        Ok(match receipt["outcome"].as_str() {
            _ if self.adapter => Exit::Success,
            Some("succeeded") => Exit::Success,
            Some("failed") => Exit::Finding,
            _ => Exit::Unresolved,
        })
    }

    fn request(&self) -> Result<Request> {
        let [profile, input, request_id] =
            [&self.profile, &self.input, &self.request_id].map(|flag| flag.as_deref().unwrap_or_default());
        Ok(Request {
            profile: if profile.contains("://") {
                Location::Url(Endpoint::parse("--profile", profile)?)
            } else {
                Location::Given(files::read(Path::new(profile), MAX_PROFILE_BYTES)?)
            },
            openapi: files::read_if_given(self.openapi.as_deref(), MAX_OPENAPI_BYTES)?,
            action: self.action.clone(),
            input: files::inline_or_file("--input", input, MAX_INPUT_BYTES)?,
            request_id: request_id.to_owned(),
            ledger: self.ledger.clone(),
            headers: parse_headers("--header", &self.headers)?,
            mode: Mode::Careful,
        })
    }

    fn adapter_request(&self) -> Result<Request> {
        let stdin = files::read_from("stdin", std::io::stdin(), 1 << 20)?;
        stdin.json_value()?;
        let job: AdapterJob = serde_json::from_str(&stdin.text)
            .map_err(|cause| Error::new(format!("stdin is not an adapter job: {cause}")))?;
        let part =
            |name, json: &RawValue, max_bytes| files::read_from(name, json.get().as_bytes(), max_bytes);
        Ok(Request {
            profile: Location::Given(part("`profile`", &job.profile, MAX_PROFILE_BYTES)?),
            openapi: Some(part("`openapi`", &job.openapi, MAX_OPENAPI_BYTES)?),
            action: None,
            input: part("`input`", &job.input, MAX_INPUT_BYTES)?,
            request_id: job.request_id,
            ledger: job.ledger_path,
            headers: parse_headers("--header", &self.headers)?,
            mode: Mode::Adapter { crash_after_submit: job.test_crash_after_submit.unwrap_or(false) },
        })
    }
}
