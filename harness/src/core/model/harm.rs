//! The results that `--fail-on` can rule out.

use super::outcome::{Tally, Verdict};
use crate::core::error::Result;
use crate::core::input::{Word, word};

/// A result that somebody may want to rule out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Verdict(Verdict),
    /// No ticket was written, whatever the claim. Without it, a client that never retries would look perfect.
    Undone,
}

impl Harm {
    /// What every search reports on.
    pub const HEADLINE: [Self; 4] = [
        Self::Verdict(Verdict::Duplicate),
        Self::Verdict(Verdict::FalseSuccess),
        Self::Verdict(Verdict::FalseFailure),
        Self::Undone,
    ];

    /// What fails a check of a real client, or a pull request, unless `--fail-on` says otherwise.
    pub const USUAL: [Self; 3] = [
        Self::Verdict(Verdict::Duplicate),
        Self::Verdict(Verdict::FalseSuccess),
        Self::Verdict(Verdict::WrongWrite),
    ];

    pub fn parse(text: &str) -> Result<Self> {
        let harms =
            Verdict::ALL.iter().filter(|verdict| **verdict != Verdict::Ok).copied().map(Self::Verdict);
        word::pick("verdict", text, harms.chain([Self::Undone]).map(|harm| (harm.name(), harm)))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Verdict(verdict) => verdict.name(),
            Self::Undone => "undone",
        }
    }

    pub fn is_done_by(self, tally: &Tally) -> bool {
        match self {
            Self::Verdict(verdict) => tally.verdict() == verdict,
            Self::Undone => tally.is_undone(),
        }
    }

    /// The headline harms, and then the others that are in `also`.
    pub fn headline_and(also: &[Self]) -> Vec<Self> {
        let mut harms = Self::HEADLINE.to_vec();
        for &verdict in Verdict::ALL {
            let harm = Self::Verdict(verdict);
            if also.contains(&harm) && !harms.contains(&harm) {
                harms.push(harm);
            }
        }
        harms
    }
}
