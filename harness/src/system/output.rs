//! Picks the format of a report, and does all the writing to stdout and stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use clap::{Arg, Args};

use crate::core::error::{Error, Result};
use crate::core::input::{Word, word, words};
use crate::core::report::Report;
use crate::core::report::formats::{csv, html, json, junit, markdown, text};

words! {
    Format "format" {
        Text = "text",
        Json = "json",
        Markdown = "markdown",
        Junit = "junit",
        Csv = "csv",
        Html = "html",
    }
}

impl Format {
    /// The formats of a command whose results are traces.
    pub const TRACES: &[Self] = &[Self::Text, Self::Json, Self::Markdown, Self::Junit, Self::Html];
    /// The formats of a command that checks something.
    pub const CHECKS: &[Self] = &[Self::Text, Self::Json, Self::Markdown, Self::Junit];
}

#[derive(Args)]
pub struct Output {
    #[arg(long, default_value = "text", value_parser = Format::parse)]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

/// Limits `--format` to those that a command has. Use it with `mut_arg`.
pub fn offer(formats: &'static [Format]) -> impl FnOnce(Arg) -> Arg {
    move |argument| {
        let parse = move |text: &str| {
            word::pick(Format::WHAT, text, formats.iter().map(|format| (format.name(), *format)))
        };
        argument.value_parser(parse).help(word::list(formats, "or"))
    }
}

impl Output {
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    pub fn print(&self, report: &impl Report) -> Result<()> {
        let content = match self.format() {
            Format::Text => {
                let mut document = report.document();
                if io::stdout().is_terminal() {
                    document.repeat_table();
                }
                print_styled(&text::render(&document))?;
                return Ok(());
            }
            Format::Json => json::render(report.json()).map_err(cannot_write)?,
            Format::Markdown => markdown::render(&report.document()),
            Format::Csv => csv::render(&report.records()).map_err(cannot_write)?,
            Format::Html => html::file(&report.sections(), report.caveat()),
            Format::Junit => junit::render(&report.suites()).map_err(cannot_write)?,
        };
        print(&content)?;
        Ok(())
    }
}

/// Returns false if the reader has gone, which is no error: `| head` does that.
pub fn print(content: &str) -> Result<bool> {
    write(io::stdout().lock(), content)
}

/// Like [`print()`], with the colours left out unless a terminal wants them.
pub fn print_styled(content: &str) -> Result<bool> {
    write(AutoStream::new(io::stdout().lock(), colour(&io::stdout())), content)
}

/// Writes to stderr. If that fails, there is nobody left to tell.
pub fn say(content: &str) {
    let _ = write(AutoStream::new(io::stderr().lock(), colour(&io::stderr())), content);
}

fn colour(stream: &impl IsTerminal) -> ColorChoice {
    if stream.is_terminal() { ColorChoice::Auto } else { ColorChoice::Never }
}

fn write(mut stream: impl Write, content: &str) -> Result<bool> {
    match stream.write_all(content.as_bytes()).and_then(|()| stream.flush()) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(cannot_write(cause)),
    }
}

fn cannot_write(cause: impl Display) -> Error {
    Error::new(format!("cannot write the report: {cause}"))
}
