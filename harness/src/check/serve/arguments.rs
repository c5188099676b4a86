//! `retrylab serve` keeps a faulty service up, and shows each call as it happens.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Duration;

use hyper::HeaderMap;
use retrylab_mock_service::Rule;

use super::faulty_service::{FaultyService, FaultyServiceOptions};
use super::flags::ServiceFlags;
use super::report::ServeReport;
use crate::check::mcp::flags::{McpFlags, complain};
use crate::check::mcp::{RelayEnd, SavedCalls, relay};
use crate::check::secrets::Invocation;
use crate::check::wire::http::Endpoint;
use crate::check::wire::live_trace::{Printer, TraceOutput};
use crate::core::error::{Error, Result};
use crate::core::input::{printable, word};
use crate::core::model::server::Server;
use crate::core::report::Report;
use crate::core::strategy::Catalog;
use crate::core::study::scenario::rule;
use crate::system::exit::Exit;
use crate::system::listen::{Address, LOOPBACK};
use crate::system::output::{Format, Output, offer, print, say, say_document};
use crate::system::{files, runtime};

const LAST_OUTPUT: Duration = Duration::from_secs(3);
/// Messages may be piped in, and then their replies are due after stdin has ended.
const STDIO_LINGER: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(mut_arg("format", offer(&[Format::Text, Format::Json])))]
pub struct Arguments {
    /// The name or file of the scenario whose faults to apply [default: none]
    scenario: Option<String>,
    /// A fault such as submit:every:lose-response; repeatable
    #[arg(long = "fault", value_name = "ON:CALL:FAULT", value_parser = rule::parse)]
    faults: Vec<Rule>,
    /// A design's name or file [default: the scenario's first, or transactional]
    #[arg(long, value_name = "DESIGN", conflicts_with = "upstream")]
    server: Option<String>,
    #[command(flatten)]
    mcp: McpFlags,
    /// With --mcp, speak over stdin and stdout, as an editor expects. The trace goes to stderr
    #[arg(long, requires = "mcp")]
    stdio: bool,
    /// Add the live trace to this file, in place of showing it
    #[arg(long, value_name = "FILE", conflicts_with = "quiet")]
    trace_file: Option<PathBuf>,
    /// Show no live trace
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    address: Address,
    #[command(flatten)]
    service: ServiceFlags,
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        Invocation::learn_secrets();
        let scenarios =
            files::select_scenarios(self.scenario.as_slice(), &self.faults, &Catalog::standard()?, &[])?;
        if scenarios.len() > 1 {
            return Err(Error::new("a server has one scenario").help("name one; `retrylab list` shows them"));
        }
        if let Some(scenario) = scenarios.first().filter(|scenario| !scenario.conduct.is_usual()) {
            let (name, conduct) =
                (printable(&scenario.name), word::list(scenario.conduct.peculiarities(), "and"));
            say(&format!(
                "{name} also has {conduct}. That is up to your client: a server has only the faults.\n"
            ));
        }
        let rules = scenarios.first().map_or(&[][..], |scenario| &scenario.rules);
        let server = match files::select_one_server(self.server.as_ref(), "serve")? {
            Some(server) => server,
            None => {
                scenarios.first().and_then(|scenario| scenario.servers.first()).cloned().unwrap_or_default()
            }
        };
        let mut options = self.service.options(&scenarios, self.mcp.mcp)?;
        options.api.design = Some(server.design);
        options.reader.tools = self.mcp.tools(options.upstream.as_ref(), HeaderMap::new())?;

        let printer = self.printer()?;
        let mut exit = Exit::Success;
        let report = runtime::block_on(async {
            let stop = runtime::signal();
            let address = if self.stdio { LOOPBACK } else { self.address.socket() };
            let service =
                FaultyService::start(address, rules, &options, printer.as_ref().map(Printer::observer))
                    .await?;
            let what = format!(
                "Serving {} with {}.",
                printable(&backend_name(&options, &server)),
                fault_names(rules)
            );
            if self.stdio {
                say(&format!("{what}\n"));
                let url = Endpoint::parse("the server's address", &service.url)?;
                service
                    .serve_until(async {
                        tokio::select! {
                            biased;
                            () = stop => {}
                            end = over_stdio(&service, &url, rules, printer.as_ref()) => exit = end,
                        }
                    })
                    .await;
            } else {
                print(&format!("{}\n", service.url))?;
                say(&format!("{what} Ctrl-C stops it and shows the counts.\n"));
                service.serve_until(stop).await;
            }
            Ok(ServeReport {
                server: if options.upstream.is_some() { None } else { Some(server.name.clone()) },
                tickets: service.tickets_written(),
                calls: service.gateway.calls(),
                faults_fired: service.gateway.script().fired(),
            })
        })?;
        // If nobody reads stdout, the last writes block for ever, and by now no signal would end them.
        std::thread::spawn(|| {
            std::thread::sleep(LAST_OUTPUT);
            std::process::exit(Exit::Interrupted as i32);
        });
        if let Some(printer) = printer {
            printer.finish();
        }
        if self.stdio {
            say_document(&report.document());
        } else {
            self.output.print(&report)?;
        }
        Ok(exit)
    }

    fn printer(&self) -> Result<Option<Printer>> {
        let output = match &self.trace_file {
            Some(path) => TraceOutput::append_to(path)?,
            None if self.quiet => return Ok(None),
            None if self.stdio => TraceOutput::Stderr,
            None if self.output.format() == Format::Text => TraceOutput::Stdout,
            None => return Ok(None),
        };
        Ok(Some(Printer::start(output)))
    }
}

fn backend_name(options: &FaultyServiceOptions, server: &Server) -> String {
    let built_in = if options.reader.tools.is_some() { "MCP tools" } else { "the ticket service" };
    match &options.upstream {
        Some(upstream) => upstream.to_string(),
        None if server.is_default() => built_in.to_owned(),
        None => format!("{built_in} ({})", server.name),
    }
}

fn fault_names(rules: &[Rule]) -> String {
    if rules.is_empty() { "no faults".to_owned() } else { rule::show_all(rules) }
}

/// Serves one client over stdio, going on from the calls that an earlier process has saved.
async fn over_stdio(
    service: &FaultyService,
    url: &Endpoint,
    rules: &[Rule],
    printer: Option<&Printer>,
) -> Exit {
    let mut identity = DefaultHasher::new();
    (std::env::args_os().collect::<Vec<_>>(), std::env::current_dir().ok(), std::env::var_os("HOME"))
        .hash(&mut identity);
    let mut saved = SavedCalls::open(identity.finish());
    if saved.count() > 0 {
        say("Going on where the last process ended, with its tickets and its call numbers.\n");
        printer.inspect(|printer| printer.mute(true));
        service.catch_up(&saved, url).await;
        printer.inspect(|printer| printer.mute(false));
    }

    // This is how many faults had fired when the latest call came, so it tells whether that call met one.
    let mut fired_before_last = None;
    let on_message = |message: &serde_json::Value| {
        let calls = saved.count();
        // Without a fault, nothing makes the server exit.
        if !rules.is_empty() {
            saved.add(message);
        }
        if saved.count() > calls {
            fired_before_last = Some(service.gateway.script().fired());
        }
    };
    if relay(url, STDIO_LINGER, on_message, &complain).await == RelayEnd::Exited {
        return Exit::Finding;
    }
    // A client that leaves after a call that went well has finished, so the next start begins anew.
    if fired_before_last == Some(service.gateway.script().fired()) {
        saved.forget();
    }
    Exit::Success
}
