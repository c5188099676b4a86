//! The judge on recorded observations. Whole checks are tested with the binary.

use std::time::Duration;

use http::Request;
use retrylab_mock_service::CallCounter;

use super::DuplicateCause::*;
use super::ProbeFinding::*;
use super::rules::{self, ObservedKey};
use super::volleys::Volleys;
use super::*;
use crate::check::job::{JobCall, Reader};
use crate::core::model::trace::{Answer, NoAnswer};

fn reply(sent: Sent, status: u16) -> Exchange {
    let nothing = Exchange::without_answer(sent, NoAnswer::Closed, Duration::ZERO);
    Exchange { answer: Answer::status(status), ..nothing }
}

fn story(steps: impl IntoIterator<Item = ProbeStep>) -> Story {
    Story { steps: steps.into_iter().map(|step| (0, step)).collect() }
}

#[test]
fn a_retried_key_is_judged_by_its_effects_before_its_replies() {
    for (first, last, effects, finding) in [
        (502, 201, 1, Passed),
        (502, 201, 2, Duplicate(WroteAgain)),
        (502, 201, 0, RetrySkipped),
        (201, 201, 0, AnsweredTooEarly),
        (502, 409, 1, KeyStuck),
        (502, 502, 1, ErrorRepeated { has_effect: true }),
    ] {
        let seen = ObservedKey {
            first: reply(Sent::First, first),
            last: reply(Sent::Later, last),
            last_says_done: false,
            effects,
            story: Story::default(),
            source: EffectSource::StandIn,
            holds_handlers: true,
            is_webhook: false,
            write_time: Duration::ZERO,
        };
        assert_eq!(rules::recovery(&seen, KeyStuck).unwrap(), finding, "{first} {last} {effects}");
    }
}

#[test]
fn errors_are_forgiven_in_the_first_volley_alone() {
    let finding = |statuses: &[u16]| {
        let volley =
            |status: &u16| story([201, *status].map(|code| ProbeStep::Got(reply(Sent::AtOnce, code))));
        let stories = statuses.iter().map(volley).collect();
        let source = EffectSource::Counter;
        Volleys {
            stories,
            effects: Ok(1),
            was_cut_short: false,
            source,
            holds_handlers: false,
            is_webhook: false,
        }
        .finding()
        .unwrap()
    };
    assert_eq!(finding(&[500, 409, 409]), (Passed, 2));
    assert_eq!(finding(&[409, 500, 409]), (ErrorsUnderLoad, 1));
    assert_eq!(finding(&[201, 201]), (NoOverlap, 1));
}

#[test]
fn a_second_effect_that_comes_late_undoes_a_pass_and_gets_its_cause() {
    use ProbeStep::{Called, Done, Got};
    let write = || Called { call: 0, operation: "POST /charges".to_owned(), is_write: true, key: None };
    let retry = || ProbeStep::Sent(Sent::Again);
    for (between, cause) in [
        (vec![], ResentDownstream),
        (vec![retry()], RacedIntoDuplicates),
        (vec![retry(), Got(reply(Sent::Again, 409)), retry()], LeaseRanOut),
        (vec![Got(reply(Sent::First, 504)), retry()], RanAgainAfterUnknown),
    ] {
        let steps = [
            vec![write(), Done { is_duplicate: false }],
            between,
            vec![write(), Done { is_duplicate: true }],
        ];
        let trial =
            KeyTrial { allowed: 1, effects: Some(2), story: story(steps.concat()), ..KeyTrial::default() };
        let mut probed = Probed::without_story(Probe::HeldEffect, Passed);
        probed.conclude(&[trial], false, None);
        assert_eq!(probed.finding, Duplicate(cause));
    }
}

/// Each list has the POSTs of one trial, as a path and a body. Trial 0 is idle, and `M` is the marker.
fn effects_of_last(posts: &[&[(&str, &str)]]) -> u64 {
    let (mut calls, mut counter, mut trials) =
        (DownstreamCalls::default(), CallCounter::default(), Vec::new());
    for (number, posts) in posts.iter().enumerate() {
        let marker = format!("marker-{number}");
        trials.push(KeyTrial { number, markers: [marker.clone()].into(), ..KeyTrial::default() });
        for (path, body) in *posts {
            let request = Request::post(*path).body(body.replace('M', &marker).into()).unwrap();
            let read = Reader::default().read(&request);
            let seen = JobCall::new(counter.count(read.kind()), read.into(), 0);
            let mut call = DownstreamCall::new(seen, &request, &trials, number);
            call.has_effect = true;
            calls.all.push(call);
        }
    }
    calls.learn();
    calls.effects(posts.len() - 1)
}

#[test]
fn one_effect_is_what_both_plain_requests_write() {
    let (charge, email, ping) = (("/charges", "M"), ("/emails", "M"), ("/charges", "ping"));
    let plain: &[_] = &[charge, email, ping];
    let effects = |probed: &[(&str, &str)]| effects_of_last(&[&[ping], plain, plain, probed]);
    assert_eq!(effects(&[charge, ping, ping, email]), 1);
    assert_eq!(effects(&[charge, email, ("/emails", "M again")]), 2);
    assert_eq!(effects(&[("/charges", "M and M")]), 2);
    assert_eq!(effects(&[email]), 0);
}

#[test]
fn a_duplicate_is_counted_whichever_id_its_path_has() {
    for [first, second, third] in [["/to/ann", "/to/bob", "/to/eve"], ["/shard1", "/shard1", "/shard2"]] {
        let probed = [(first, "M"), (third, "M")];
        assert_eq!(effects_of_last(&[&[], &[(first, "M")], &[(second, "M")], &probed]), 2, "{third}");
    }
}
