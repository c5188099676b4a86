//! The search has to find bugs that were planted on purpose.

use retrylab_mock_service::design::Design;
use retrylab_mock_service::{Progress, SECOND};

use super::simulated::search;
use super::{Bounds, Kinds};
use crate::core::model::harm::Harm;
use crate::core::model::outcome::{Ending, Reason, Verdict};
use crate::core::model::profile::Route;
use crate::core::strategy::{Behaviour, ClientIo, Entry, Fetched, KeySource, Status};
use crate::core::study::meter::NoMeter;
use crate::core::study::scenario::rule;

/// A small client that submits once and asks for the status.
#[derive(Default)]
struct Planted {
    skips_the_read: bool,
    saves_after_sending: bool,
}

impl Behaviour for Planted {
    async fn run<C: ClientIo>(&self, client: &mut C) -> Result<Ending<C::Id>, C::Halt> {
        let entry = match client.recall() {
            Some(entry) => entry,
            None => {
                let entry =
                    Entry { request_id: client.key(KeySource::Fresh), saved_at: 0, submits: 1, ending: None };
                if !self.saves_after_sending {
                    client.save(&entry)?;
                }
                client.submit(&Route::fixed("/tickets"), Some(&entry.request_id), SECOND).await?;
                client.save(&entry)?;
                entry
            }
        };
        let believes = match client.status(&Route::fixed("/requests/"), &entry.request_id, SECOND).await? {
            Fetched::Document(Status { progress: Progress::Succeeded(id), .. }) => {
                self.skips_the_read
                    || matches!(
                        client.read(&Route::fixed("/tickets/"), &id, SECOND).await?,
                        Fetched::Document(_)
                    )
            }
            _ => false,
        };
        Ok(Ending::unproven(if believes { Reason::TrustedReply } else { Reason::NeverConfirmed }, 0))
    }
}

fn shortest(client: &Planted, verdict: Verdict) -> Option<String> {
    let menu = Kinds::parse(&["network", "crash", "service"].map(String::from)).unwrap().menu(SECOND);
    let searched =
        search(client, Design::TRANSACTIONAL, "", &menu, Bounds { faults: 3, schedules: u64::MAX }, &NoMeter)
            .unwrap();
    searched.found.shortest(Harm::Verdict(verdict)).map(|schedule| rule::show_all(&menu.rules(schedule)))
}

#[test]
fn a_client_that_trusts_the_status_is_caught() {
    let client = Planted { skips_the_read: true, ..Planted::default() };
    assert_eq!(shortest(&client, Verdict::FalseSuccess).unwrap(), "submit:1:lose-write");
    assert_eq!(shortest(&Planted::default(), Verdict::FalseSuccess), None);
}

#[test]
fn a_client_that_saves_its_key_after_sending_is_caught() {
    let client = Planted { saves_after_sending: true, ..Planted::default() };
    assert_eq!(shortest(&client, Verdict::Duplicate).unwrap(), "submit:1:crash-client=5m");
    assert_eq!(shortest(&Planted::default(), Verdict::Duplicate), None);
}
