//! Why a command could not do its job, with the part of the file at fault and the likely fix.

use std::fmt;
use std::ops::Range;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Error {
    pub message: String,
    pub help: Option<String>,
    pub location: Option<Box<SourceLocation>>,
    pub kind: ErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    BadInput,
    /// The input was fine, but the machine or the user's program did not do its part.
    Inconclusive,
    Interrupted,
}

/// The part of a file that is at fault.
#[derive(Debug)]
pub struct SourceLocation {
    pub file: String,
    pub text: String,
    pub span: Range<usize>,
}

impl SourceLocation {
    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.text[..self.span.start].matches('\n').count() + 1
    }
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, location: None, kind: ErrorKind::BadInput }
    }

    /// Adds the likely fix.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn inconclusive(self) -> Self {
        Self { kind: ErrorKind::Inconclusive, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.help {
            Some(help) => write!(out, "{}; {help}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
