//! What the result of `check-server` rests on: all that was taken on trust, and not tested.

use crate::check::job::trust;
use crate::check::secrets::Invocation;
use crate::check::server::judge::{EffectSource, ServerChecked};
use crate::core::input::word::some_of;

pub(super) fn sentences(checked: &ServerChecked, invocation: &Invocation) -> Vec<String> {
    // No probe was sent, so there is no result to rest on anything.
    if checked.probed.iter().all(|probed| probed.story.steps.is_empty()) {
        return Vec::new();
    }
    let mut sentences = trust::sentences(&checked.trusted, "Your real downstream service");
    if let [first, others @ ..] = &checked.writes[..]
        && !others.is_empty()
    {
        sentences.push(format!("A fault in {} is handled as well as one in {first}.", some_of(others)));
    }
    match checked.source {
        EffectSource::ReplyIds => sentences.push("Replies with the same ID stand for one effect.".to_owned()),
        EffectSource::Counter => {
            let counter = if invocation.has_flag("--list-url") { "--list-url" } else { "--count-cmd" };
            sentences.push(format!("{counter} shows every effect of a request, within --patience."));
        }
        EffectSource::StandIn => {
            sentences.push(
                "The server has no effect but its calls to DOWNSTREAM_URL. Its own store is not counted."
                    .to_owned(),
            );
            sentences.push("All instances of the server share one store of keys.".to_owned());
        }
    }
    if !checked.probed.iter().any(|probed| probed.probe.needs_command()) {
        sentences.push(
            "The server does not die during a request or lose its keys, and what it calls does not fail."
                .to_owned(),
        );
    }
    sentences.iter().map(|sentence| invocation.secrets.hide(sentence)).collect()
}
