//! What the result of `check-client` rests on: all that was taken on trust, and not tested.

use std::collections::BTreeSet;

use retrylab_mock_service::{FaultKind, Micros};

use super::service::ServiceBehind;
use super::wording::Wording;
use crate::check::client::judge::remarks::{JobRemark, Remark};
use crate::check::client::judge::result::{ClientChecked, ClientExplored, Control};
use crate::check::job::trust::{self, Trust};
use crate::core::input::duration::show;
use crate::core::input::word::some_of;

const NOT_STARTED_AGAIN: &str = "The command is not started again for the same action.";

pub(super) fn of_scenarios(checked: &ClientChecked, wording: &Wording) -> Vec<String> {
    // Only the runs without faults were made, so there is no result to rest on anything.
    if checked.stopped {
        return Vec::new();
    }
    let tried = || checked.trials.iter().chain(&checked.warning_trials);
    let trusted = tried().flat_map(|tried| &tried.trial.trusted).chain(&checked.control.trial.trusted);
    let mut sentences = about_calls(trusted, &checked.control, wording);
    sentences.extend(about_timeout(tried().flat_map(|tried| &tried.trial.remarks)));
    if never_gave_up(checked) {
        sentences.push("No call fails for so long that the client gives up on it.".to_owned());
    }
    if let Some((sampled, of)) = &checked.sample {
        sentences.push(format!(
            "All {of} calls are retried like the sample of {} that got faults.",
            sampled.len()
        ));
    }
    let extra = checked.trials.iter().flat_map(|tried| &tried.trial.extra_writes.effects);
    let extra: BTreeSet<String> =
        extra.map(|(operation, _)| wording.invocation.secrets.hide(operation)).collect();
    if !extra.is_empty() {
        sentences.push(format!(
            "What only a fault brings about is a proper answer to it, and not the same work again: {}.",
            some_of(&Vec::from_iter(extra))
        ));
    }
    if checked.warning_trials.iter().any(|tried| checked.objection(tried).is_some()) {
        sentences.push(NOT_STARTED_AGAIN.to_owned());
    } else {
        let rules = tried().flat_map(|tried| &tried.planned.scenario.rules);
        sentences.extend(about_crashes(rules.map(|rule| rule.fault.kind)));
    }
    sentences
}

pub(super) fn of_search(explored: &ClientExplored, wording: &Wording) -> Vec<String> {
    let mut sentences = about_calls(&explored.trusted, &explored.control, wording);
    sentences.extend(about_timeout(&explored.remarks));
    sentences.extend(about_crashes(explored.menu.faults.iter().map(|fault| fault.kind)));
    sentences
}

fn about_calls<'a>(
    trusted: impl IntoIterator<Item = &'a (Trust, String)>,
    control: &Control,
    wording: &Wording,
) -> Vec<String> {
    let is_assumed = |(trust, _): &&(Trust, String)| match wording.service {
        ServiceBehind::HonoursKeys => true,
        ServiceBehind::IgnoresKeys => !matches!(trust, Trust::Key(_)),
        ServiceBehind::UsersOwn => !trust.is_in_the_service(),
    };
    let mut sentences = trust::sentences(trusted.into_iter().filter(is_assumed), "Your real service");
    if wording.service == ServiceBehind::UsersOwn {
        let counter = if wording.invocation.has_flag("--list-url") { "--list-url" } else { "--count-cmd" };
        sentences.push(format!(
            "{counter} shows all that the job writes, and nothing comes after the count has settled."
        ));
    }

    sentences.extend_from_slice(&wording.assumed_by_flags);
    if !control.tools_without_a_write.is_empty() {
        let tools = some_of(&control.tools_without_a_write);
        sentences.push(format!("It does no harm to repeat {tools}, for which the clean run shows no write."));
    }

    if control.remarks.contains(&JobRemark::Needs200) {
        sentences.push("Your real service answers a write with 200, and never with 201.".to_owned());
    }
    if control.lists_what_is_written {
        sentences
            .push("Your real service lists a write as soon as it is stored, as {written} does.".to_owned());
    }

    let alike =
        control.clean.writes.iter().filter(|write| {
            write.expected > 1 && !write.differs_by_ids && !write.samples[0].is_keyed_by_path()
        });
    let alike: BTreeSet<String> = alike.map(|write| write.template.to_string()).collect();
    if !alike.is_empty() {
        sentences.push(format!(
            "Any write to {} is as good as another: nothing steady tells them apart, so only their total was checked.",
            some_of(&Vec::from_iter(alike))
        ));
    }
    sentences.iter().map(|sentence| wording.invocation.secrets.hide(sentence)).collect()
}

/// For how long a call was held, if the command was still waiting then.
pub(super) fn outwaited_hold<'a>(remarks: impl IntoIterator<Item = &'a Remark>) -> Option<Micros> {
    remarks.into_iter().find_map(|remark| match remark {
        Remark::OutwaitedHold(patience) => Some(*patience),
        _ => None,
    })
}

/// Whether the command outlasted a fault that was meant to make it give up.
pub(super) fn never_gave_up(checked: &ClientChecked) -> bool {
    let mut remarks = checked.trials.iter().flat_map(|tried| &tried.trial.remarks);
    remarks.any(|remark| matches!(remark, Remark::StillRetrying(_) | Remark::OutlastedFailures))
}

fn about_timeout<'a>(remarks: impl IntoIterator<Item = &'a Remark>) -> Option<String> {
    let patience = outwaited_hold(remarks)?;
    Some(format!("No call runs into the client's timeout, which is over {}.", show(patience)))
}

fn about_crashes(mut faults: impl Iterator<Item = FaultKind>) -> Option<String> {
    if faults.any(|kind| kind == FaultKind::CrashClient) { None } else { Some(NOT_STARTED_AGAIN.to_owned()) }
}
