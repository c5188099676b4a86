//! The steps of a trace that show a server's design: its claims, its failures and its takeovers.

use retrylab_mock_service::Event;

use super::phrase::fault_line;
use crate::core::input::duration::show;
use crate::core::report::document::{Actor, Line, Tone};

pub(super) fn event_line(event: Event) -> Line {
    let step = |kind, label: &str, text: &str| Line::new(Actor::Service, kind, label, text);
    let failure = |label: &str, text: &str| fault_line(Actor::Service, label, text);
    match event {
        Event::KeyIgnored => step("look-up", "ignores the key", "Ignored the key"),
        Event::KeyNotClaimed => step("look-up", "key is new", "Did not know the key, and did not claim it"),
        Event::Claimed(None) => step("claim", "claims the key", "Claimed the key"),
        Event::Claimed(Some(lease)) => {
            step("claim", "claims the key", &format!("Claimed the key, with a lease of {}", show(lease)))
        }
        Event::Recorded(id) => {
            step("record", &format!("records {id}"), &format!("Recorded {id} under the key"))
        }
        Event::RecordedWithWrite(id) => step(
            "record",
            &format!("records {id}"),
            &format!("Recorded {id} under the key, in the same commit"),
        ),

        Event::ServerCrashed => failure("server crashed", "Crashed, and started again"),
        Event::WriteDied => failure("write died", "Did not write: the work died in the crash"),
        Event::ClaimsRolledBack => {
            step("release", "claim undone", "Rolled back the claim, so the key is new again")
        }
        Event::HandlerFailed => failure("handler failed", "The handler failed"),
        Event::KeyReleased => step("release", "frees the key", "Released the key, so it is new again"),
        Event::ErrorStored => step("record", "records the 500", "Recorded the 500 under the key"),
        Event::ErrorRepeated => step("replay", "replays the 500", "Knew the key and replayed its 500"),
        Event::ClaimLeft => step("claim", "claim stays", "Left the key claimed, with nobody working on it"),
        Event::KeyStuck => step("conflict", "key is busy", "Knew the key: it is still claimed"),

        Event::TookOver => {
            step("takeover", "takes over", "Took the claim over, because its lease had run out")
                .tone(Tone::Warning)
        }
        Event::LookedForTicket(Some(id)) => step(
            "replay",
            &format!("finds {id}"),
            &format!("Looked for a ticket with the key, and replayed {id}"),
        ),
        Event::LookedForTicket(None) => {
            step("look-up", "finds no ticket", "Looked for a ticket with the key, and found none")
        }
        Event::HolderFenced => {
            step("fence", "fences old write", "Fenced off the earlier write, which is still running")
        }
        Event::WriteFenced => {
            step("fence", "fence holds", "Refused the write that was fenced off").tone(Tone::Good)
        }

        other => failure("fault", &format!("{other:?}")),
    }
}
