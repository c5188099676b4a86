//! What is worth telling about a job, though it changes no verdict.

use std::collections::{HashMap, HashSet};

use retrylab_mock_service::{CallId, Event, MILLISECOND, Micros};

use super::count::attempts;
use super::own::MOST_FAILURES;
use super::setup::{Setup, Starts};
use crate::check::job::operation::JobOperation;
use crate::check::job::{CallRole, CleanCall, CleanRun, CommandEnd, JobCall, JobRun, LeftBehind, Replies};
use crate::check::protocol::Harmless;
use crate::check::protocol::content::Difference;
use crate::core::model::trace::Step;

/// Timers are not exact, and a retry this much too early has not ignored anything.
const TIMER_SLACK: Micros = 50 * MILLISECOND;

/// About one run.
#[derive(Clone, Debug, PartialEq)]
pub enum Remark {
    IgnoredRetryAfter(Micros),
    OutwaitedHold(Micros),
    /// In `keeps-failing`, it had not given up after this long, and was stopped.
    StillRetrying(Micros),
    /// In `keeps-failing`, it made more attempts than get the fault.
    OutlastedFailures,
    /// A retry of this write was not the same request.
    BodyDiffers(String, Vec<Difference>),
    /// A process that the command left behind made calls.
    CallsAfterExit,
    /// This POST was sent again without its first key, and `--submit` keeps it from being counted.
    UncountedRepeat(String),
}

impl Remark {
    /// The others only say what a run did not get to test.
    pub fn is_warning(&self) -> bool {
        !matches!(self, Self::OutwaitedHold(_) | Self::StillRetrying(_) | Self::OutlastedFailures)
    }

    /// Whether one sentence will do for both. A body changes to other values in each run.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::BodyDiffers(_, ours), Self::BodyDiffers(_, theirs)) => ours
                .iter()
                .map(|difference| &difference.member)
                .eq(theirs.iter().map(|difference| &difference.member)),
            _ => self == other,
        }
    }
}

/// About the job as a whole. Each has the write that it is about.
#[derive(Clone, Debug, PartialEq)]
pub enum JobRemark {
    /// The key is the same under two `INTENT_ID`s.
    ConstantKey(String),
    SharedKey(String, String),
    /// A tool gets its key under `_meta`, where most servers do not look.
    KeyInMeta(String),
    /// The job works only if its writes get 200 in place of 201.
    Needs200,
}

/// `patience` is the longest that the gateway holds a call.
pub(super) fn about_run(clean: &CleanRun, run: &JobRun, setup: &Setup, patience: Micros) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let time_of = |is_wanted: &dyn Fn(&Step) -> bool| {
        run.trace.iter().find(|(_, step)| is_wanted(step)).map(|(at, _)| *at)
    };
    for (at, step) in &run.trace {
        match *step {
            Step::Answered { call, retry_after: Some(wait), .. } => {
                let retry = retry_of(call, &run.calls);
                let sent = time_of(&|step| matches!(step, Step::Sent { call, .. } if Some(*call) == retry));
                if sent.is_some_and(|sent| sent + TIMER_SLACK < at + wait) {
                    remarks.push(Remark::IgnoredRetryAfter(wait));
                }
            }
            // That hold waits for the other copy, and not for a timeout.
            Step::Unseen(_, Event::RequestHeld) if setup.starts == Starts::TwoAtOnce => {}
            Step::Unseen(held, Event::RequestHeld | Event::WriteStarted | Event::ReplyHeld) => {
                let answered = time_of(&|step| matches!(step, Step::Answered { call, .. } if *call == held));
                if answered.is_some_and(|answered| answered >= at + patience) {
                    remarks.push(Remark::OutwaitedHold(patience));
                }
            }
            _ => {}
        }
    }
    remarks.dedup();
    if let CommandEnd::StillRetrying(waited) = run.end {
        remarks.push(Remark::StillRetrying(waited));
    } else if setup.keeps_failing && run.script.fired() >= MOST_FAILURES {
        remarks.push(Remark::OutlastedFailures);
    }
    remarks.extend(first_changed_body(clean, run));
    remarks.extend(uncounted_repeat(clean, run));
    if let LeftBehind::Ended { calls: 1.. } = run.left_behind {
        remarks.push(Remark::CallsAfterExit);
    }
    remarks
}

/// The next call that is the same write, or the same operation.
fn retry_of(call: CallId, calls: &[JobCall]) -> Option<CallId> {
    let mut from_there = calls.iter().skip_while(|earlier| earlier.id != call);
    let first = from_there.next()?;
    let is_same = |later: &&JobCall| match first.write {
        Some(_) => {
            later.request.fingerprint == first.request.fingerprint
                || (later.write == first.write && later.request.key == first.request.key)
        }
        None => later.request.operation == first.request.operation,
    };
    from_there.find(is_same).map(|retry| retry.id)
}

fn first_changed_body(clean: &CleanRun, run: &JobRun) -> Option<Remark> {
    for (write, attempts) in attempts(clean, run).into_iter().enumerate() {
        for pair in attempts.windows(2) {
            let (before, retry) = (&pair[0].request, &pair[1].request);
            // Of a write that is expected several times, only a request with the same key is sure to be a retry.
            let is_retry =
                clean.writes[write].expected == 1 || (before.key.is_some() && before.key == retry.key);
            let differences = retry.content.differences_from(&before.content);
            if is_retry && !differences.is_empty() && (pair[0].was_disturbed || !before.is_keyed_by_path()) {
                return Some(Remark::BodyDiffers(clean.label(write), differences));
            }
        }
    }
    None
}

fn uncounted_repeat(clean: &CleanRun, run: &JobRun) -> Option<Remark> {
    let is_left_out = |role| role == CallRole::Harmless(Harmless::LeftOut);
    let mut usual: HashMap<&JobOperation, usize> = HashMap::new();
    for call in clean.calls.iter().filter(|call| is_left_out(call.request.role)) {
        *usual.entry(&call.template).or_default() += 1;
    }
    let (mut keys, mut sent) = (HashSet::new(), HashMap::new());
    for call in run.calls.iter().filter(|call| is_left_out(call.request.role)) {
        let template = clean.template(&call.request.operation);
        let allowed = usual.get(&template).copied().unwrap_or(1);
        let is_new = call.request.key_text().is_none_or(|key| keys.insert((template.clone(), key)));
        let times: &mut usize = sent.entry(template).or_default();
        *times += usize::from(is_new);
        if *times > allowed {
            return Some(Remark::UncountedRepeat(clean.name_of(&call.request, None)));
        }
    }
    None
}

/// `first` is the earlier of the two clean runs, unless there was only one.
pub fn about_job(clean: &CleanRun, first: Option<&JobRun>, replies: &Replies) -> Vec<JobRemark> {
    let mut remarks = Vec::new();
    // No host sees the keys of another.
    let mut owners: HashMap<(&Option<String>, &str), usize> = HashMap::new();
    for (write, key) in keyed_writes(clean) {
        let owner = *owners.entry((&clean.writes[write].operation.host, key)).or_insert(write);
        if owner != write {
            remarks.push(JobRemark::SharedKey(clean.label(owner), clean.label(write)));
            break;
        }
    }

    let has_key_in_meta = |call: &&CleanCall| {
        call.request.tool.is_some() && call.request.key.as_ref().is_some_and(|key| key.location.is_in_meta())
    };
    if let Some(write) = clean.calls.iter().find(has_key_in_meta).and_then(|call| call.write) {
        remarks.push(JobRemark::KeyInMeta(clean.label(write)));
    }

    let earlier: HashSet<&str> =
        first.iter().flat_map(|run| &run.calls).filter_map(|call| call.request.key_text()).collect();
    if let Some((write, _)) = keyed_writes(clean).find(|(_, key)| earlier.contains(key)) {
        remarks.push(JobRemark::ConstantKey(clean.label(write)));
    }
    if replies.ignores_keys {
        remarks.retain(|remark| {
            !matches!(remark, JobRemark::ConstantKey(_) | JobRemark::SharedKey(..) | JobRemark::KeyInMeta(_))
        });
    }
    if replies.avoids_201 {
        remarks.push(JobRemark::Needs200);
    }
    remarks
}

fn keyed_writes(clean: &CleanRun) -> impl Iterator<Item = (usize, &str)> {
    let calls = clean.calls.iter().filter(|call| !call.request.is_keyed_by_path());
    calls.filter_map(|call| Some((call.write?, call.request.key_text()?)))
}
