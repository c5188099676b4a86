//! A step is one exchange with a database, or one downstream write, that is made on behalf of a request or a job.

/// What is the same about a step in every request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StepId {
    pub action: StepAction,
    /// How often the request had done the same before.
    pub turn: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StepAction {
    Statement {
        /// Equal for the same statement to the same database, whatever its values.
        shape: u64,
        /// It, its reply or its transaction holds the marker or the key.
        is_marked: bool,
    },
    /// The index of one of the usual writes to the stand-in.
    Write(usize),
}

#[derive(Clone, Debug)]
pub struct WorkStep {
    pub id: StepId,
    pub name: String,
    /// The variable that names its database. `None` for a downstream write.
    pub database: Option<String>,
    /// Its protocol is not one that retrylab reads, so it has a number for a name.
    pub is_unread: bool,
    pub writes: bool,
    /// A transaction is open after it.
    pub in_transaction: bool,
    /// The plain requests had been answered by then.
    pub is_after_reply: bool,
}

impl WorkStep {
    pub fn is_marked_statement(&self) -> bool {
        matches!(self.id.action, StepAction::Statement { is_marked: true, .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StepFault {
    /// A downstream write is held and never done.
    KillBefore,
    Kill,
    Cut,
    Race,
    Refuse,
}

/// One fault at one step.
#[derive(Clone, Copy, Debug)]
pub struct Disturbance {
    /// Its index among the steps.
    pub step: usize,
    pub fault: StepFault,
}
