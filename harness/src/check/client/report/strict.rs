//! What the reports say when `--strict` turns a warning into a failure.

use crate::core::report::document::{Case, Document, Problem, Tone};

pub(super) fn add_failure(document: &mut Document) {
    document.labelled("Failed", Tone::Bad, "--strict makes each warning above a failure.");
}

/// The one failing case that stands for all of the warnings.
pub(super) fn case(warnings: &[String]) -> Case {
    let mut details = Document::default();
    for warning in warnings {
        details.labelled("Warning", Tone::Warning, warning);
    }
    let why = format!("--strict fails on warnings: {}", warnings.join(" Also, "));
    Case { name: "warnings".to_owned(), problem: Some((Problem::Failure, why)), details }
}
