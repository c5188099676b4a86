//! What `snapshot --base` says before and after the changes: which of them fail the pull request.

use std::collections::BTreeSet;

use super::changes::{change_label, some_of};
use crate::core::input::word;
use crate::core::report::document::{Document, Tone};
use crate::core::report::views::phrase::count;
use crate::core::study::Conclusion;
use crate::core::study::snapshot::{BaseReview, Change, Regression, without_call};

/// A reader who sees only the first lines has to learn the worst.
pub(super) fn add_opening(document: &mut Document, base: &BaseReview) {
    let failures = base.failures();
    for (harm, runs) in by_harm(&failures) {
        let text = format!(
            "{harm} is new since {} in {}: {}.",
            base.name,
            count(runs.len() as u64, "run"),
            some_of(&runs)
        );
        document.labelled("Failed", Tone::Bad, text);
    }
    for (_, runs) in by_harm(&base.untested()) {
        let text =
            format!("{} tested these runs, and this checkout does not: {}.", base.name, some_of(&runs));
        document.labelled("Inconclusive", Tone::Warning, text);
    }
    let accepted: Vec<_> = base.regressions.iter().filter(|found| found.is_accepted).collect();
    for (harm, runs) in by_harm(&accepted) {
        document.labelled(
            "Accepted",
            Tone::Warning,
            format!("{harm} is new since {}: {}.", base.name, some_of(&runs)),
        );
    }
    for (harm, runs) in by_harm(&base.new_findings.iter().collect::<Vec<_>>()) {
        let number = count(runs.len() as u64, "run");
        let text = format!("{harm} in {number} that {} does not have: {}.", base.name, some_of(&runs));
        document.labelled("Not compared", Tone::Warning, text);
    }
    if !base.dropped.is_empty() {
        let runs: Vec<String> = base.dropped.iter().map(|change| change_label(change)).collect();
        let number = count(runs.len() as u64, "run");
        let text = format!("{} has {number} that this checkout leaves out: {}.", base.name, some_of(&runs));
        document.labelled("Not compared", Tone::Warning, text);
    }
}

/// A program's clean run says how many writes are right, so one that always writes twice has no duplicate.
pub(super) fn add_more_writes(document: &mut Document, base: &BaseReview, changes: &[Change]) {
    let checks: BTreeSet<&String> = changes.iter().filter_map(|change| change.check.as_ref()).collect();
    for check in checks {
        let own = || changes.iter().filter(|change| change.check.as_ref() == Some(check));
        let before = own().filter_map(|change| change.old_run.as_ref()?.writes_if_ok()).max();
        let after = own().filter_map(|change| change.new_run.as_ref()?.writes_if_ok()).max();
        if let (Some(before), Some(after)) = (before, after)
            && after > before
        {
            let text = format!(
                "{check} makes {after} writes without any fault, and {before} in {}. They are taken to be intended.",
                base.name
            );
            document.labelled("More writes", Tone::Warning, text);
        }
    }
}

pub(super) fn add_closing(document: &mut Document, base: &BaseReview, has_changes: bool) {
    if base.is_empty {
        document
            .note(format!("{} has no snapshots in this folder, so no run was compared with it.", base.name));
    }
    for (check, entry) in &base.unused {
        let (table, scenario, verdict) = (table(*check), &entry.scenario, entry.verdict);
        document.note(format!(
            "{table} accepts {verdict} in {scenario}, which no longer occurs. Remove that entry."
        ));
    }
    add_how_to_accept(document, &[base.failures(), base.untested()].concat());
    if base.conclusion() == Conclusion::Passed {
        let text = match has_changes {
            _ if base.is_empty => "the working files are up to date.".to_owned(),
            false => format!("every run behaves as in {}.", base.name),
            true if base.regressions.is_empty() => {
                format!("no run of {} has gained a verdict that fails.", base.name)
            }
            true => format!("each verdict that fails and is new since {} is accepted.", base.name),
        };
        document.labelled("Passed", Tone::Good, text);
    }
}

fn by_harm(regressions: &[&Regression]) -> Vec<(&'static str, Vec<String>)> {
    let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
    for found in regressions {
        match groups.iter_mut().find(|(harm, _)| *harm == found.harm) {
            Some((_, runs)) => runs.push(change_label(found.change)),
            None => groups.push((found.harm, vec![change_label(found.change)])),
        }
    }
    groups
}

fn add_how_to_accept(document: &mut Document, failures: &[&Regression]) {
    let Some(first) = failures.first() else { return };
    let scenario = word::clip(without_call(&first.change.scenario), 80);
    let entry = format!("accept = {{ {scenario:?} = \"{}\" }}", first.harm);
    let table = table(first.change.check.as_deref());
    document.note(format!(
        "if that is intended, list each such scenario under {table} in retrylab.toml, as in {entry}."
    ));
}

fn table(check: Option<&str>) -> String {
    match check {
        Some(check) => format!("[check.{check}]"),
        None => "[snapshot]".to_owned(),
    }
}
