//! Steps, on made-up exchanges: whose they are, which of them count, and how a fault at one is judged.

use std::time::Duration;

use retrylab_mock_service::{MILLISECOND, Micros, SECOND};

use super::DuplicateCause::*;
use super::ProbeFinding::*;
use super::*;
use crate::check::job::digest;
use crate::check::store::StoreExchange;
use crate::core::model::trace::{Answer, NoAnswer};

/// A log, and the stories that its steps go into.
#[derive(Default)]
struct Recording {
    log: StepLog,
    stories: [Story; 4],
    now: Micros,
}

impl Recording {
    /// Each of `lines` is a statement. `@2` after it is the marker of trial 2, and `+` an open transaction.
    fn on(&mut self, connection: u64, lines: &str) {
        for line in lines.split("; ") {
            let (statement, owner) =
                line.trim_end_matches('+').split_once('@').unwrap_or((line.trim_end_matches('+'), ""));
            let exchange = StoreExchange {
                name: Some(statement.to_owned()).filter(|name| name != "?"),
                shape: digest(statement),
                writes: ["insert", "update", "delete"].iter().any(|verb| statement.starts_with(verb))
                    || statement.ends_with("()"),
                in_transaction: line.ends_with('+'),
                owners: owner.parse().into_iter().collect(),
            };
            self.now += MILLISECOND;
            if let Some((trial, steps)) = self.log.add(&("DB".to_owned(), connection), &exchange, self.now) {
                self.stories[trial].steps.extend(steps.into_iter().map(|step| (0, ProbeStep::Ran(step))));
            }
        }
    }

    fn begin(&mut self, trial: usize) {
        self.now += SECOND;
        self.log.take_in_hand(Some(trial), self.now);
    }

    fn idle(&mut self, connection: u64, lines: &str) {
        self.now += SECOND;
        self.log.go_idle();
        self.on(connection, lines);
    }

    /// Two plain runs of `lines`, in which `#` is the trial's number.
    fn twice(lines: &str) -> Self {
        let mut recording = Self::default();
        for trial in PLAIN_TRIALS {
            recording.begin(trial);
            recording.on(1, &lines.replace('#', &trial.to_string()));
        }
        recording
    }

    fn learn(&self) -> CleanSteps {
        let stories = [&self.stories[1], &self.stories[2]];
        CleanSteps::learn(stories, &DownstreamCalls::default(), &self.log.idle_shapes).unwrap()
    }

    fn steps(&self) -> String {
        self.learn().all.iter().map(|step| &*step.name).collect::<Vec<_>>().join("; ")
    }

    fn story(&self, trial: usize) -> String {
        let name = |(_, step): &(Micros, ProbeStep)| {
            if let ProbeStep::Ran(step) = step { step.name.clone() } else { String::new() }
        };
        self.stories[trial].steps.iter().map(name).collect::<Vec<_>>().join("; ")
    }
}

#[test]
fn the_steps_are_what_both_plain_requests_did() {
    let mut recording = Recording::default();
    recording.begin(1);
    recording.on(1, "select from pg_type; begin+; insert into orders@1+; commit");
    recording.begin(2);
    recording.on(1, "begin+; insert into orders@2+; commit");
    assert_eq!(recording.steps(), "begin; insert into orders; commit");
}

#[test]
fn only_a_step_that_has_no_marker_and_is_no_part_of_the_work_may_be_a_warm_up() {
    let flags = |lines: &str| {
        let clean = Recording::twice(lines).learn();
        (0..clean.all.len()).map(|index| clean.may_be_warm_up(index)).collect::<Vec<_>>()
    };
    assert_eq!(
        flags("select version(); show; insert into keys; insert into orders@#; select pay()"),
        [true, true, false, false, false]
    );
    assert_eq!(flags("?; ?@#; ?; ?"), [true, false, false, false]);
    assert_eq!(flags("?; ?"), [false, false]);
}

#[test]
fn a_pollers_statement_is_a_step_only_with_the_marker_or_in_a_transaction_that_has_it() {
    let poll = "begin+; select from outbox+; commit";
    let mut recording = Recording::twice(&format!(
        "{poll}; begin+; select from outbox@#+; delete from outbox+; commit; {poll}"
    ));
    recording.idle(1, poll);
    assert_eq!(recording.steps(), "select from outbox; delete from outbox; commit");
    assert!(recording.learn().all.iter().all(WorkStep::is_marked_statement));
}

#[test]
fn a_poll_that_keeps_finding_the_row_is_not_a_step_each_time() {
    let recording = Recording::twice(&["select from orders@#"; 20].join("; "));
    assert_eq!(recording.story(1).split("; ").count(), 3);
    assert_eq!(recording.steps(), "select from orders; select from orders (2)");
}

#[test]
fn a_loop_is_disturbed_in_its_first_turns_and_its_last() {
    let clean = Recording::twice(&["insert into items@#"; 50].join("; ")).learn();
    assert_eq!(clean.all.iter().map(|step| step.id.turn).collect::<Vec<_>>(), [0, 1, 49]);
    assert_eq!(clean.loops, ["insert into items"]);
}

#[test]
fn a_statement_without_a_marker_stays_with_the_job_that_its_connection_is_at_work_on() {
    let mut recording = Recording::default();
    recording.begin(2);
    recording.on(1, "update jobs@1; delete from jobs");
    recording.on(2, "select from limits");
    assert_eq!(
        (recording.story(1), recording.story(2)),
        ("update jobs; delete from jobs".into(), "select from limits".into())
    );
}

#[test]
fn a_pooled_connection_does_not_keep_the_request_that_had_it_before() {
    let mut recording = Recording::default();
    recording.begin(1);
    recording.on(1, "select from keys@1");
    recording.log.take_in_hand(Some(2), recording.now + 1);
    recording.on(1, "select from limits");
    recording.log.take_in_hand(None, recording.now);
    recording.on(1, "begin+; insert into keys@3+; commit");
    assert_eq!(recording.story(2), "select from limits");
    assert_eq!(recording.story(3), "begin; insert into keys; commit");
}

#[test]
fn the_handshake_of_an_unread_protocol_does_not_shift_the_steps_after_the_marker() {
    let mut recording = Recording::twice("?@#; ?; ?");
    assert_eq!(recording.steps(), "exchange 1; exchange 2; exchange 3");
    recording.begin(3);
    recording.on(2, "?; ?; ?@3; ?; ?");
    let ids = recording.stories[3]
        .steps
        .iter()
        .filter_map(|(_, step)| if let ProbeStep::Ran(step) = step { Some(step.id) } else { None });
    assert_eq!(
        ids.skip(2).collect::<Vec<_>>(),
        recording.learn().all.iter().map(|step| step.id).collect::<Vec<_>>()
    );
}

#[test]
fn a_rival_that_waits_for_a_lock_shows_as_a_transaction_without_an_owner() {
    let mut recording = Recording::default();
    recording.begin(1);
    recording.on(1, "begin+");
    recording.log.take_in_hand(None, recording.now);
    assert_eq!(recording.log.unclaimed_transactions(), 0, "the held request is no rival");
    recording.on(2, "begin+");
    assert_eq!(recording.log.unclaimed_transactions(), 1);
    recording.on(2, "insert into keys@1+");
    assert_eq!(recording.log.unclaimed_transactions(), 0);
}

#[test]
fn a_rival_has_got_through_only_with_a_statement_in_the_same_database_during_the_hold() {
    let step = Recording::twice("select from keys@#").learn().all.remove(0);
    let elsewhere = ProbeStep::Ran(WorkStep { database: Some("CACHE".to_owned()), ..step.clone() });
    let (ran, held) = (ProbeStep::Ran(step.clone()), ProbeStep::StepHeld(step.name.clone()));
    for (steps, expected) in [
        ([&held, &ran, &ProbeStep::LetGo], true),
        ([&ran, &held, &ProbeStep::LetGo], false),
        ([&held, &ProbeStep::LetGo, &ran], false),
        ([&held, &elsewhere, &ProbeStep::LetGo], false),
    ] {
        let story = Story { steps: steps.map(|step| (0, step.clone())).into() };
        assert_eq!(story.has_statement_while_held(&step), expected, "{steps:?}");
    }
}

const KNOWN_LEASES: ProbeTerms = ProbeTerms {
    patience: 3 * SECOND,
    knows_leases: true,
    allows_loss: false,
    is_strict: false,
    has_own_queue: false,
};

/// `statuses` are those of the first request and the last retry, and `counts` those of a table and a downstream write.
fn finding(
    fault: StepFault,
    statuses: Option<[u16; 2]>,
    counts: [u64; 2],
    terms: ProbeTerms,
) -> ProbeFinding {
    let reply = |sent, status| Exchange {
        answer: Answer::status(status),
        ..Exchange::without_answer(sent, NoAnswer::Closed, Duration::ZERO)
    };
    let replies = statuses.map(|[first, last]| KeyReplies {
        first: reply(Sent::First, first),
        last: reply(Sent::Later, last),
        last_says_done: false,
    });
    let counts = vec![
        EffectCount { of: CountOf::Table("orders".to_owned()), count: counts[0], usual: 1 },
        EffectCount { of: CountOf::Write("POST /emails".to_owned()), count: counts[1], usual: 1 },
    ];
    let mut probed = Probed::without_story(Probe::KilledAtEachStep, Passed);
    probed
        .steps
        .push(StepResult { replies, ..StepResult::new(Disturbance { step: 0, fault }, Some(0), Passed) });
    let trials = [KeyTrial { allowed: 1, counts, ..KeyTrial::default() }];
    probed.conclude_steps(&StepEvidence {
        trials: &trials,
        calls: &DownstreamCalls::default(),
        ignores_keys: false,
        terms: &terms,
    });
    probed.finding
}

#[test]
fn each_table_and_each_write_is_counted_apart() {
    for (counts, expected) in [
        ([1, 1], Passed),
        ([1, 0], RetrySkipped),
        ([0, 1], RetrySkipped),
        ([1, 2], Duplicate(RanAgainAfterKill)),
        ([2, 0], Duplicate(RanAgainAfterKill)),
    ] {
        assert_eq!(finding(StepFault::Kill, Some([500, 201]), counts, KNOWN_LEASES), expected, "{counts:?}");
    }
}

#[test]
fn a_part_of_the_rows_is_no_effect_and_a_part_too_many_is_a_duplicate() {
    let times = |count| EffectCount { of: CountOf::Counter, count, usual: 3 }.times();
    assert_eq!([0, 2, 3, 4, 6].map(times), [0, 0, 1, 2, 2]);
}

#[test]
fn a_lost_job_fails_after_a_kill_and_warns_after_an_error_unless_loss_is_allowed() {
    let allowing = ProbeTerms { allows_loss: true, ..KNOWN_LEASES };
    assert_eq!(finding(StepFault::KillBefore, None, [1, 0], KNOWN_LEASES), JobLostInKill);
    assert_eq!(finding(StepFault::Cut, None, [0, 0], KNOWN_LEASES), JobDropped);
    assert_eq!(finding(StepFault::Kill, None, [0, 0], allowing), Passed);
    assert!(finding(StepFault::Kill, None, [1, 2], allowing).is_duplicate());
}

#[test]
fn nothing_is_blamed_that_may_be_a_long_lease_until_the_patience_is_given() {
    let unknown = ProbeTerms { knows_leases: false, ..KNOWN_LEASES };
    let (strict, with_queue) =
        (ProbeTerms { is_strict: true, ..unknown }, ProbeTerms { has_own_queue: true, ..unknown });
    for (fault, statuses, counts, terms, grade) in [
        (StepFault::Kill, Some([500, 409]), [0, 0], KNOWN_LEASES, Grade::Fail),
        (StepFault::Kill, Some([500, 409]), [0, 0], unknown, Grade::Inconclusive),
        (StepFault::Kill, None, [0, 0], unknown, Grade::Inconclusive),
        (StepFault::Refuse, None, [0, 0], unknown, Grade::Warn),
        (StepFault::Refuse, None, [0, 0], strict, Grade::Inconclusive),
        (StepFault::Kill, Some([201, 201]), [1, 0], unknown, Grade::Fail),
        (StepFault::Kill, Some([201, 201]), [1, 0], with_queue, Grade::Inconclusive),
        (StepFault::Kill, Some([500, 201]), [2, 1], unknown, Grade::Fail),
    ] {
        assert_eq!(
            finding(fault, statuses, counts, terms).grade(),
            grade,
            "{fault:?} {statuses:?} {counts:?}"
        );
    }
}
