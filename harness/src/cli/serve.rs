//! `retrylab serve` keeps a faulty service up, and shows each call as it happens.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use retrylab_mock_service::http::Observer;
use retrylab_mock_service::{Micros, Rule};

use super::exit::Exit;
use super::live_trace::LiveTrace;
use super::output::{Format, Output, offer, print, print_styled, say};
use super::service::{Address, ServiceFlags};
use super::{files, interrupt};
use crate::error::{Error, Result};
use crate::input::printable;
use crate::live::http::{FaultyService, observed_step};
use crate::live::{http, serve};
use crate::model::trace::Step;
use crate::report::views::serve::ServeReport;
use crate::strategy::Catalog;
use crate::study::scenario::rule;

/// Steps beyond this many are skipped, so that a slow terminal never holds up a request.
const TRACE_BACKLOG: usize = 2_048;
const LAST_OUTPUT: Duration = Duration::from_secs(3);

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
        let scenarios =
            files::select_scenarios(self.scenario.as_slice(), &self.faults, &Catalog::standard()?, &[])?;
        if scenarios.len() > 1 {
            return Err(Error::new("a server has one scenario").help("name one; `retrylab list` shows them"));
        }
        let rules = scenarios.first().map_or(&[][..], |scenario| &scenario.rules);
        let server = match files::select_one_server(self.server.as_ref(), "serve")? {
            Some(server) => server,
            None => {
                scenarios.first().and_then(|scenario| scenario.servers.first()).cloned().unwrap_or_default()
            }
        };
        let mut options = self.service.options(&scenarios)?;
        options.api.design = Some(server.design);
        let printer =
            if self.quiet || self.output.format() != Format::Text { None } else { Some(Printer::start()) };
        let report = http::block_on(async {
            let stop = interrupt::signal();
            let service = FaultyService::start(
                self.address.socket(),
                rules,
                &options,
                printer.as_ref().map(Printer::observer),
            )
            .await?;
            print(&format!("{}\n", service.origin))?;
            let faults = if rules.is_empty() { "no faults".to_owned() } else { rule::show_all(rules) };
            let backend = match &options.upstream {
                Some(upstream) => upstream.to_string(),
                None if server.is_default() => "the ticket service".to_owned(),
                None => format!("the ticket service ({})", server.name),
            };
            say(&format!(
                "Serving {} with {faults}. Ctrl-C stops it and shows the counts.\n",
                printable(&backend)
            ));
            serve::until(&service, stop).await;
            let gateway = &service.gateway;
            Ok(ServeReport {
                server: if options.upstream.is_some() { None } else { Some(server.name.clone()) },
                tickets: service.tickets_written(),
                calls: gateway.calls(),
                faults_fired: gateway.script().fired(),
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
        self.output.print(&report)?;
        Ok(Exit::Success)
    }
}

/// Prints the live trace from a thread of its own. `None` on the channel ends it.
struct Printer {
    steps: SyncSender<Option<(Micros, Step)>>,
    skipped: Arc<AtomicU64>,
    thread: JoinHandle<()>,
}

impl Printer {
    fn start() -> Self {
        let (steps, backlog) = sync_channel(TRACE_BACKLOG);
        let skipped = Arc::new(AtomicU64::new(0));
        let missed = Arc::clone(&skipped);
        let thread = std::thread::spawn(move || {
            let mut trace = LiveTrace::new();
            while let Ok(Some((at, step))) = backlog.recv() {
                let gap = match missed.swap(0, Ordering::Relaxed) {
                    0 => String::new(),
                    steps => format!("({steps} steps came too fast to show)\n"),
                };
                let _ = print_styled(&(gap + &trace.line(at, &step)));
            }
        });
        Self { steps, skipped, thread }
    }

    fn observer(&self) -> Observer {
        let (steps, skipped) = (self.steps.clone(), Arc::clone(&self.skipped));
        Box::new(move |at, call, observation| {
            if let Some(step) = observed_step(call, observation)
                && steps.try_send(Some((at, step))).is_err()
            {
                skipped.fetch_add(1, Ordering::Relaxed);
            }
        })
    }

    fn finish(self) {
        let _ = self.steps.send(None);
        let _ = self.thread.join();
    }
}
