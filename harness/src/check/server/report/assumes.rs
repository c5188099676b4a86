//! What the result of `check-server` or `check-worker` rests on: all that was taken on trust, and not tested.

use super::story::amount;
use crate::check::job::trust;
use crate::check::secrets::Invocation;
use crate::check::server::judge::{CountOf, EffectSource, Probe, ProbeFinding, ServerChecked};
use crate::core::input::duration;
use crate::core::input::word::{list, some_of};

pub(super) fn sentences(
    checked: &ServerChecked,
    invocation: &Invocation,
    of_flags: &[String],
) -> Vec<String> {
    // No probe was sent, so there is no result to rest on anything.
    if checked.probed.iter().all(|probed| probed.story.steps.is_empty()) {
        return Vec::new();
    }
    let mut sentences = trust::sentences(&checked.trusted, "Your real downstream service");
    let program = if checked.is_worker { "worker" } else { "server" };
    let has_run_steps = checked.probed.iter().any(|probed| !probed.steps.is_empty());
    if let [first, others @ ..] = &checked.writes[..]
        && !others.is_empty()
        && !has_run_steps
    {
        sentences.push(format!("A fault in {} is handled as well as one in {first}.", some_of(others)));
    }
    sentences.extend(about_counts(checked, invocation, program));
    sentences.extend_from_slice(of_flags);
    if checked.is_started {
        sentences.extend(about_steps(checked, program));
    }
    if !checked
        .probed
        .iter()
        .any(|probed| probed.probe.needs_command() && !matches!(probed.finding, ProbeFinding::NotRun(_)))
    {
        sentences.push(
            "The server does not die during a request or lose its keys, and what it calls does not fail."
                .to_owned(),
        );
    }
    sentences.iter().map(|sentence| invocation.secrets.hide(sentence)).collect()
}

fn about_counts(checked: &ServerChecked, invocation: &Invocation, program: &str) -> Vec<String> {
    let patience = duration::show(checked.terms.patience);
    let counter = if invocation.has_flag("--list-url") { "--list-url" } else { "--count-cmd" };
    if checked.source == EffectSource::ReplyIds {
        return vec!["Replies with the same ID stand for one effect.".to_owned()];
    }
    if !checked.is_started {
        return vec![format!("{counter} shows every effect of a request, within {patience}.")];
    }
    let (mut counted, mut sentences) = (Vec::new(), Vec::new());
    for tally in &checked.counted {
        counted.push(match &tally.of {
            CountOf::Table(table) => format!("its rows of {table}"),
            CountOf::Counter | CountOf::Write(_) => format!("what {counter} shows"),
        });
        if tally.usual > 1 {
            sentences.push(format!("One effect is meant to be {}.", amount(tally)));
        }
    }
    if counted.is_empty() || !checked.writes.is_empty() {
        let way = if invocation.has_flag("--intercept") { "through the proxy" } else { "to DOWNSTREAM_URL" };
        counted.push(format!("its calls {way}"));
    }
    let uncounted = match checked.source {
        EffectSource::StandIn if !checked.databases.is_empty() => " No row was counted: add --table.",
        _ => "",
    };
    sentences.insert(
        0,
        format!(
            "The {program} has no effect but {}, and none later than {patience}.{uncounted}",
            list(counted, "and")
        ),
    );
    sentences
}

fn about_steps(checked: &ServerChecked, program: &str) -> Vec<String> {
    let mut sentences = Vec::new();
    if checked.databases.is_empty() {
        sentences.push(format!("The {program}'s own database was not seen, and a fault between its statements does no harm. Test that with --database."));
    }
    if !checked.steps.loops.is_empty() {
        let loops: Vec<String> = checked.steps.loops.iter().map(|name| format!("`{name}`")).collect();
        sentences.push(format!(
            "A fault in any turn of {} is handled like one in those that were disturbed.",
            some_of(&loops)
        ));
    }
    if checked.probed.iter().any(|probed| probed.probe == Probe::RacedAtEachStep && !probed.steps.is_empty())
    {
        sentences.push(format!(
            "No lease is longer than {}, which is how long a step was held.",
            duration::show(checked.terms.patience)
        ));
    }
    if checked.terms.allows_loss {
        sentences.push("A job may be lost, as --allow-loss says.".to_owned());
    }
    if !checked.is_worker {
        sentences.push(
            "All instances of the server share one store of keys, and no lock of theirs is in memory alone."
                .to_owned(),
        );
    }
    sentences
}
