//! The interpreter under plans that mix several faults, as the lab's do.

use retrylab_mock_service::delivery::{Delivery, Handled, Handler, Next};
use retrylab_mock_service::{Call, Fate, FaultKind, Key, Limits, Plan, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct OnlyKey;

impl Key for OnlyKey {
    fn hash_code(&self) -> u64 {
        0
    }

    fn stranger() -> Self {
        Self
    }
}

/// Each event of one submit with its time, for a client that does not wait for the end.
fn story(key: Option<OnlyKey>, change: impl FnOnce(&mut Plan)) -> String {
    let mut plan = Plan::HEALTHY;
    change(&mut plan);
    let mut service = Service::new(Limits::default());
    let mut delivery = Delivery::new();
    let (mut now, mut events) = (0, Vec::new());
    loop {
        match delivery.advance(&plan, |event| events.push((now, event))) {
            Next::Wait(span) => now += span,
            Next::Serve | Next::ServeRepeat => {
                let mut handler = Handler::new(Call::Submit(key, ()));
                while let Handled::Wait(span, rest) =
                    handler.advance(&plan, now, &mut service, |event| events.push((now, event)))
                {
                    now += span;
                    handler = rest;
                }
            }
            Next::ServeBoth => unreachable!("no plan here has an overlap"),
            Next::End(_) => break,
        }
    }
    delivery.client_was_gone(&plan, |event| events.push((now, event)));
    let told = events.iter().map(|(at, event)| format!("{at} {event:?}").replace("TicketId", ""));
    told.collect::<Vec<_>>().join(", ")
}

#[test]
fn a_late_request_keeps_its_internal_fault_and_its_write_time() {
    let told = story(None, |plan| {
        plan.transit_time = 20;
        plan.write_time = 3;
        plan.internal = Some(FaultKind::LoseWrite);
    });
    assert_eq!(
        told,
        "0 RequestHeld, 20 RequestReleased, 20 WriteStarted, 23 WriteLost((1)), 23 ReplyTooLate"
    );
}

#[test]
fn a_repeat_follows_the_first_reply_and_takes_its_own_time() {
    let repeated = |plan: &mut Plan| {
        plan.deliveries = 2;
        plan.write_time = 3;
        plan.answer_time = 1;
        plan.fate = Fate::Closed;
    };
    let first = "0 WriteStarted, 3 Wrote((1)), 3 RequestRepeated";
    assert_eq!(
        story(None, repeated),
        format!("{first}, 3 WriteStarted, 6 Wrote((2)), 6 ReplyStopped(Closed)")
    );
    assert_eq!(
        story(Some(OnlyKey), repeated),
        format!("{first}, 3 Replayed((1)), 3 ReplyHeld, 4 ReplyStopped(Closed)")
    );
}

#[test]
fn a_stopped_request_never_reaches_the_server() {
    let told = story(None, |plan| {
        plan.deliveries = 0;
        plan.transit_time = 20;
        plan.fate = Fate::Silent;
    });
    assert_eq!(told, "0 RequestStopped(Silent)");
}
