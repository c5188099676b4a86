//! What a client claims, and how the claim holds up against the tickets really written.

use retrylab_mock_service::Micros;

use crate::core::input::words;

words! {
    /// What the client claims.
    Outcome "outcome" {
        Verified = "verified",
        Reported = "reported",
        Failed = "failed",
        Pending = "pending",
        Unknown = "unknown",
        NeedsApproval = "needs-approval",
    }
}

impl Outcome {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Verified | Self::Reported)
    }
}

words! {
    /// The claim held against the tickets.
    Verdict "verdict" {
        Ok = "ok",
        Duplicate = "duplicate",
        FalseSuccess = "false-success",
        FalseFailure = "false-failure",
        CleanFailure = "clean-failure",
        Unresolved = "unresolved",
        /// Only a user's command can get this: it stored a write with a damaged body.
        WrongWrite = "wrong-write",
    }
}

/// The result of one run. `tickets` comes from the service, never from the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    pub tickets: u64,
    pub calls: u64,
    pub outcome: Outcome,
    /// `None` for a strategy, whose job is always one ticket.
    pub job: Option<JobEffects>,
}

/// How the writes of a user's command differ from those of its run without faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobEffects {
    pub extra: u32,
    pub missing: u32,
    pub has_wrong_write: bool,
}

impl Tally {
    pub fn duplicates(&self) -> u64 {
        self.job.map_or(self.tickets.saturating_sub(1), |job| job.extra.into())
    }

    /// Whether something that should have been written was not.
    pub fn is_undone(&self) -> bool {
        self.job.map_or(self.tickets == 0, |job| job.missing > 0)
    }

    pub fn verdict(&self) -> Verdict {
        if self.duplicates() > 0 {
            return Verdict::Duplicate;
        }
        match (self.is_undone(), self.outcome) {
            (true, Outcome::Verified | Outcome::Reported) => Verdict::FalseSuccess,
            _ if self.job.is_some_and(|job| job.has_wrong_write) => Verdict::WrongWrite,
            (false, Outcome::Verified | Outcome::Reported) => Verdict::Ok,
            (false, Outcome::Failed) => Verdict::FalseFailure,
            (true, Outcome::Failed) => Verdict::CleanFailure,
            (_, Outcome::Pending | Outcome::Unknown | Outcome::NeedsApproval) => Verdict::Unresolved,
        }
    }
}

/// Why a strategy stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    TrustedReply,
    TrustedStatus,
    FoundBySearch,
    SearchFailed,
    FinalError,
    UnansweredAndNotRetried,
    LastAttemptFailed,
    LastAttemptUnanswered,
    ErrorsProveNothing,
    SilenceTakenAsFailure,
    NotApproved,
    OutOfBudget,
    EvidenceMatched,
    StatusFailed,
    StillPending,
    NeverConfirmed,
    AskedToComeBack,
    WindowClosed,
    ClockWentBack,
    TooManyRestarts,
}

impl Reason {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::EvidenceMatched => Outcome::Verified,
            Self::TrustedReply | Self::TrustedStatus | Self::FoundBySearch => Outcome::Reported,
            Self::FinalError | Self::LastAttemptFailed | Self::SilenceTakenAsFailure | Self::StatusFailed => {
                Outcome::Failed
            }
            Self::StillPending => Outcome::Pending,
            Self::NotApproved => Outcome::NeedsApproval,
            Self::UnansweredAndNotRetried
            | Self::LastAttemptUnanswered
            | Self::ErrorsProveNothing
            | Self::OutOfBudget
            | Self::SearchFailed
            | Self::NeverConfirmed
            | Self::AskedToComeBack
            | Self::WindowClosed
            | Self::ClockWentBack
            | Self::TooManyRestarts => Outcome::Unknown,
        }
    }

    /// The `reason` of a receipt, and the last words of a trace.
    pub fn text(self) -> &'static str {
        match self {
            Self::TrustedReply => "the reply was taken on trust",
            Self::TrustedStatus => "the status was taken on trust",
            Self::FoundBySearch => "a ticket with its subject was taken for its own",
            Self::SearchFailed => "the search failed, so it did not retry",
            Self::FinalError => "this error is not one to retry",
            Self::UnansweredAndNotRetried => "an unanswered call is not retried",
            Self::LastAttemptFailed => "the last attempt got an error",
            Self::LastAttemptUnanswered => "the last attempt got no answer",
            Self::ErrorsProveNothing => "an error does not prove that nothing was written",
            Self::SilenceTakenAsFailure => "no answer was taken as a failure",
            Self::NotApproved => "a person has to decide",
            Self::OutOfBudget => "the retry budget is used up",
            Self::EvidenceMatched => "the resource matches the request",
            Self::StatusFailed => "the service says that it failed",
            Self::AskedToComeBack => "the service asks for a later check",
            Self::StillPending => "still pending at the last check",
            Self::NeverConfirmed => "no check confirmed the result",
            Self::WindowClosed => "the retention window has passed",
            Self::ClockWentBack => "the clock has gone back",
            Self::TooManyRestarts => "the client keeps crashing",
        }
    }
}

/// How a strategy ended.
#[derive(Clone, Debug)]
pub struct Ending<Id> {
    pub reason: Reason,
    pub at: Micros,
    pub proof: Option<Proof<Id>>,
}

/// The resource that was read back and found to match.
#[derive(Clone, Debug)]
pub struct Proof<Id> {
    pub resource_id: Id,
    pub matched: Matched,
}

/// What was compared and found to match. Traces and receipts claim no more than this.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Matched {
    pub resource_id: bool,
    pub request_id: bool,
    /// The index of the resource's state among the success values.
    pub state: Option<usize>,
    /// How many of the bindings, from the first.
    pub inputs: usize,
}

impl<Id> Ending<Id> {
    pub fn proven(proof: Proof<Id>, at: Micros) -> Self {
        Self { reason: Reason::EvidenceMatched, at, proof: Some(proof) }
    }

    pub fn unproven(reason: Reason, at: Micros) -> Self {
        Self { reason, at, proof: None }
    }

    pub fn outcome(&self) -> Outcome {
        self.reason.outcome()
    }
}
