//! Why a command could not do its job, and the ways that a command can end.

use std::fmt;
use std::ops::Range;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The exit status of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Finding = 1,
    BadInput = 2,
    Inconclusive = 3,
    /// `act` does not know yet: `EX_TEMPFAIL` of sysexits.h.
    Unresolved = 75,
    /// The adapter protocol's crash on request.
    TestCrash = 86,
    Interrupted = 130,
}

impl Exit {
    /// A finding outranks an inconclusive result.
    pub fn of(finding: bool, inconclusive: bool) -> Self {
        match (finding, inconclusive) {
            (true, _) => Self::Finding,
            (false, true) => Self::Inconclusive,
            (false, false) => Self::Success,
        }
    }
}

#[derive(Debug)]
pub struct Error {
    pub message: String,
    pub help: Option<String>,
    pub place: Option<Box<Place>>,
    pub exit: Exit,
}

/// The part of a file that is at fault.
#[derive(Debug)]
pub struct Place {
    pub file: String,
    pub text: String,
    pub span: Range<usize>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, place: None, exit: Exit::BadInput }
    }

    /// Adds the likely fix.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The input was fine, but the machine or the user's target did not do its part.
    pub fn inconclusive(self) -> Self {
        Self { exit: Exit::Inconclusive, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(out, "; {help}"))
    }
}

impl std::error::Error for Error {}
