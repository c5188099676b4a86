//! Picks the format of a report, and does all the writing to stdout and stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use clap::{Arg, Args};

use super::ci_log::{Spelling, disarm};
use super::redaction;
use crate::core::error::{Error, Result};
use crate::core::input::{Word, word, words};
use crate::core::report::Report;
use crate::core::report::document::Document;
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
        let (content, spelling) = match self.format() {
            Format::Text => {
                let mut document = redacted(report.document());
                if io::stdout().is_terminal() {
                    document.repeat_table();
                }
                print_styled(&text::render(&document))?;
                return Ok(());
            }
            Format::Json if redaction::is_on() => {
                let mut members = serde_json::to_value(report.json()).map_err(cannot_write)?;
                redaction::json(&mut members);
                (json::render(members).map_err(cannot_write)?, Spelling::Json)
            }
            Format::Json => (json::render(report.json()).map_err(cannot_write)?, Spelling::Json),
            Format::Markdown => (markdown::render(&redacted(report.document())), Spelling::Text),
            Format::Csv => (csv::render(&report.records()).map_err(cannot_write)?, Spelling::Text),
            Format::Html => {
                let mut sections = report.sections();
                sections.iter_mut().for_each(redaction::section);
                (html::file(&sections, report.caveat()), Spelling::Xml)
            }
            Format::Junit => {
                let mut suites = report.suites();
                suites.iter_mut().for_each(redaction::suite);
                (junit::render(&suites).map_err(cannot_write)?, Spelling::Xml)
            }
        };
        print(&disarm(&content, spelling))?;
        Ok(())
    }
}

fn redacted(mut document: Document) -> Document {
    redaction::document(&mut document);
    document
}

/// Prints `content` exactly as it is. Returns false if the reader has gone, which is no error: `| head` does that.
pub fn print(content: &str) -> Result<bool> {
    write(io::stdout().lock(), content)
}

/// Like [`print()`], for text that a person reads. Its colours are left out unless a terminal wants them.
pub fn print_styled(content: &str) -> Result<bool> {
    let colour = colour(&io::stdout());
    write(AutoStream::new(io::stdout().lock(), colour), &for_a_log(content, colour))
}

/// Writes to stderr. If that fails, there is nobody left to tell.
pub fn say(content: &str) {
    let mut content = content.to_owned();
    redaction::text(&mut content);
    let colour = colour(&io::stderr());
    let _ = write(AutoStream::new(io::stderr().lock(), colour), &for_a_log(&content, colour));
}

/// Wrapping could split a secret, so a document is redacted before it is rendered.
pub fn say_document(document: &Document) {
    say(&text::render(&redacted(document.clone())));
}

fn colour(stream: &(impl IsTerminal + anstream::stream::RawStream)) -> ColorChoice {
    if IsTerminal::is_terminal(stream) { AutoStream::choice(stream) } else { ColorChoice::Never }
}

/// The colours go first, because one of them may stand in front of a `::`.
fn for_a_log(content: &str, colour: ColorChoice) -> String {
    if colour == ColorChoice::Never {
        disarm(&anstream::adapter::strip_str(content).to_string(), Spelling::Text)
    } else {
        disarm(content, Spelling::Text)
    }
}

fn write(mut stream: impl Write, content: &str) -> Result<bool> {
    match stream.write_all(content.as_bytes()).and_then(|()| stream.flush()) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(cannot_write(cause)),
    }
}

/// The input is not to blame for a full disk.
fn cannot_write(cause: impl Display) -> Error {
    Error::new(format!("cannot write the report: {cause}")).inconclusive()
}
