//! What the result of a command comes to as a whole. The command line makes an exit status of it.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Passed,
    Failed,
    /// Nothing failed, but something that should have been tested was not.
    Inconclusive,
}

impl Conclusion {
    /// A failure that was seen stands, whatever else was left untested.
    pub fn of(any_failed: bool, any_untested: bool) -> Self {
        if any_failed {
            Self::Failed
        } else if any_untested {
            Self::Inconclusive
        } else {
            Self::Passed
        }
    }
}
