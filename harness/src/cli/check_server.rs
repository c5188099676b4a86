//! `retrylab check-server` probes a user's service for idempotency faults.

use hyper::Method;
use hyper::header::HeaderName;
use retrylab_mock_service::Micros;

use super::exit::Exit;
use super::output::{Format, Output, offer};
use super::progress::TerminalMeter;
use super::service::{Counting, repeatable_flags};
use super::{files, interrupt, positive_duration};
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Word, word};
use crate::live::check::server::{self, MARKER, ServerUnderTest};
use crate::live::http::{Endpoint, parse_headers};
use crate::report::views::server::ServerReport;
use crate::study::server_check::{Probe, Probed, ServerChecked};

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::CHECKS)))]
pub struct Arguments {
    /// Where your service creates something. Real data is written there
    url: String,
    /// A JSON or form body, or @FILE, with {marker} in a value that gets stored
    #[arg(long, value_name = "TEMPLATE")]
    body: String,
    #[command(flatten)]
    counting: Counting,
    /// The header that holds the idempotency key
    #[arg(long, value_name = "NAME", default_value = "Idempotency-Key")]
    key_header: HeaderName,
    /// The credentials of a second user, for the probe other-user; repeatable
    #[arg(long, value_name = "'NAME: VALUE'")]
    other_user_header: Vec<String>,
    /// A body that makes the handler fail after its write, for the probe crash-after-write
    #[arg(long, value_name = "TEMPLATE")]
    crash_body: Option<String>,
    /// POST, PATCH or PUT
    #[arg(long, default_value = "POST", value_parser = method)]
    method: Method,
    /// Run only these probes
    #[arg(long = "probe", value_name = "LIST", value_delimiter = ',', value_parser = Probe::parse)]
    probes: Vec<Probe>,
    /// How long to wait for each reply
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = positive_duration)]
    timeout: Micros,
    /// How long a busy key is given to come free, and a write to be counted
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = positive_duration)]
    patience: Micros,
    /// Allow a host other than this machine
    #[arg(long)]
    allow_remote: bool,
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let url = Endpoint::parse("the URL", &self.url)?.guard(self.allow_remote)?;
        let headers = self.counting.headers()?;
        let other_user = parse_headers("--other-user-header", &self.other_user_header)?;
        if !other_user.is_empty() && other_user.iter().all(|(name, value)| headers.get(name) == Some(value)) {
            return Err(Error::new("--other-user-header is the same as --header")
                .help("give the credentials of a second user"));
        }
        let target = ServerUnderTest {
            body: template("--body", &self.body)?,
            crash_body: self.crash_body.as_ref().map(|text| template("--crash-body", text)).transpose()?,
            headers,
            other_user,
            effects: self.counting.effects(&url, self.allow_remote)?,
            method: self.method,
            key_header: self.key_header,
            timeout: self.timeout,
            patience: self.patience,
            url,
        };
        let probes: Vec<Probe> = Probe::ALL
            .iter()
            .copied()
            .filter(|probe| self.probes.is_empty() || self.probes.contains(probe))
            .collect();
        let hide = |flag: String| match &self.counting.count_cmd {
            Some(line) => flag.replace(line, &target.without_secrets(line)),
            None => flag,
        };
        let report = |probed| ServerReport {
            url: target.url.to_string(),
            flags: repeatable_flags(&["--probe", "--format"], &["--json"]).into_iter().map(hide).collect(),
            checked: ServerChecked { probed, counted: target.effects.is_some() },
        };
        match interrupt::block_on(server::check(&target, &probes, &TerminalMeter::new())) {
            Ok(probed) => {
                let report = report(probed);
                self.output.print(&report)?;
                Ok(report.checked.conclusion().into())
            }
            // A program that reads the report still gets one.
            Err(error) if error.kind == ErrorKind::Inconclusive && self.output.format() != Format::Text => {
                let untested = probes.iter().map(|probe| Probed::untested(*probe, error.to_string()));
                self.output.print(&report(untested.collect()))?;
                Err(error)
            }
            Err(error) => Err(error),
        }
    }
}

fn template(flag: &str, argument: &str) -> Result<String> {
    let text = files::inline_or_file(flag, argument, 1 << 20)?.text;
    if !text.contains(MARKER) {
        let help =
            "put it in a value that gets stored, as in '{\"subject\": \"{marker}\"}' or 'subject={marker}'";
        return Err(Error::new(format!("{flag} has no {MARKER}")).help(help));
    }
    Ok(text.trim_end_matches('\n').to_owned())
}

fn method(text: &str) -> Result<Method> {
    word::pick("method", text, [("POST", Method::POST), ("PATCH", Method::PATCH), ("PUT", Method::PUT)])
}
