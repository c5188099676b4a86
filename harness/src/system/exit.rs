//! The exit statuses, and which result gets which. Users' CI depends on these numbers.

use crate::core::error::ErrorKind;
use crate::core::study::Conclusion;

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

impl From<Conclusion> for Exit {
    fn from(conclusion: Conclusion) -> Self {
        match conclusion {
            Conclusion::Passed => Self::Success,
            Conclusion::Failed => Self::Finding,
            Conclusion::Inconclusive => Self::Inconclusive,
        }
    }
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::BadInput => Self::BadInput,
            ErrorKind::Inconclusive => Self::Inconclusive,
            ErrorKind::Interrupted => Self::Interrupted,
        }
    }
}
