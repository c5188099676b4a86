//! The results of a check as test cases, which is how CI systems want them.

use super::Document;

pub struct Suite {
    pub name: String,
    pub cases: Vec<Case>,
    /// What the results rest on, in sentences.
    pub assumes: Vec<String>,
}

impl Suite {
    /// One that assumes nothing.
    pub fn new(name: impl Into<String>, cases: Vec<Case>) -> Self {
        Self { name: name.into(), cases, assumes: Vec::new() }
    }
}

#[derive(Clone)]
pub struct Case {
    pub name: String,
    /// With one line that says why. `None` if the case passed.
    pub problem: Option<(Problem, String)>,
    pub details: Document,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Problem {
    Failure,
    /// The check was inconclusive.
    Error,
    Skipped,
}
