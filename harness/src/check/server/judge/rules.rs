//! The first finding of each probe, from its replies and its count. An error says why there is none.

use std::time::Duration;

use super::finding::DuplicateCause::{RanAgainAfterFailure, RanOtherBody, WroteAgain};
use super::finding::ProbeFinding::{self, *};
use super::identity::{is_worded_like, mentions};
use super::probe::EffectSource;
use super::story::{Exchange, Sent, Story};
use crate::core::error::{Error, Result};
use crate::core::model::trace::{Answer, NoAnswer};

/// A handler that is quicker than this may be done before the next request has reached it.
pub(super) const LONG_ENOUGH_TO_OVERLAP: Duration = Duration::from_millis(20);

/// What a probe saw of one key.
pub struct ObservedKey {
    pub first: Exchange,
    /// The reply to the last request, which is the first one if there was no other.
    pub last: Exchange,
    /// That reply [says that the key is done](PlainRepeat::says_done).
    pub last_says_done: bool,
    pub effects: u64,
    pub story: Story,
    pub source: EffectSource,
    /// The stand-in or the relay can hold a handler, which makes an overlap certain.
    pub holds_handlers: bool,
    pub is_webhook: bool,
    /// The quickest that any write was seen to be.
    pub write_time: Duration,
}

/// What a plain repeat of a finished key comes to.
pub struct PlainRepeat {
    pub first: Exchange,
    pub second: Exchange,
    pub trial: usize,
}

impl PlainRepeat {
    /// Whether `reply` is the 409 with which this server answers a key that has finished.
    pub fn says_done(&self, reply: &Exchange, is_webhook: bool) -> bool {
        let (id, known) = (self.first.id.as_deref(), self.second.text());
        // The sender of a webhook reads no ID from the reply, so a receiver need not give one.
        reply.status() == Some(409)
            && self.second.status() == Some(409)
            && (is_webhook || id.is_some_and(|id| mentions(&known, id)))
            && is_worded_like(&reply.text(), &known, id)
    }
}

impl ObservedKey {
    /// The effects of writes that succeeded. If there are none, the count cannot be trusted.
    fn counted(&self) -> Result<u64> {
        if self.effects == 0 { Err(nothing_counted(self.source)) } else { Ok(self.effects) }
    }

    /// Whether `test` holds for the retry that followed the first request at once.
    fn at_once(&self, test: fn(&Exchange) -> bool) -> bool {
        self.story.exchanges().any(|reply| reply.sent == Sent::Again && test(reply))
    }

    fn is_told_done(&self) -> bool {
        self.last.succeeded() || self.last_says_done
    }

    /// Replies show only the writes that were answered.
    fn is_countable(&self) -> bool {
        self.source != EffectSource::ReplyIds
    }
}

pub fn repeat(seen: &ObservedKey) -> Result<ProbeFinding> {
    if seen.counted()? > 1 {
        return Ok(Duplicate(WroteAgain));
    }
    let second = answered(&seen.last)?;
    Ok(if second.succeeded() && (second.id == seen.first.id || seen.is_webhook) {
        Passed
    } else if seen.last_says_done {
        ConflictWhenDone
    } else {
        RepeatNotReplayed
    })
}

/// A form that is sent twice, and edited in between, still has one token. Its first success is a fair answer.
pub fn other_body(seen: &ObservedKey, key_is_form_token: bool) -> Result<ProbeFinding> {
    if seen.counted()? > 1 {
        return Ok(Duplicate(RanOtherBody));
    }
    let second = answered(&seen.last)?;
    let replayed = if key_is_form_token { FormReplayed } else { ReplayedForOtherBody };
    Ok(match second.status() {
        Some(200..=299) => replayed,
        // A 303 to anywhere else may lead to an error page.
        Some(303) if second.location == seen.first.location => replayed,
        Some(422) => Passed,
        _ if second.tool_reply.is_some() => Passed,
        _ => RefusedWithout422,
    })
}

pub fn disconnect(seen: &ObservedKey) -> Result<ProbeFinding> {
    let ObservedKey { first, last, .. } = seen;
    let hung_up = first.answer == Answer::Nothing(NoAnswer::TimedOut);
    Ok(match seen.effects {
        2.. => Duplicate(WroteAgain),
        0 if seen.is_told_done() && seen.is_countable() => RetrySkipped,
        _ if seen.last_says_done => ConflictWhenDone,
        _ if last.answer == Answer::Nothing(NoAnswer::Unreachable) => return Err(server_gone()),
        _ if last.is_undecided() && !seen.at_once(Exchange::succeeded) && !first.succeeded() => KeyStuck,
        _ if !last.succeeded() => RepeatNotReplayed,
        0 => return Err(nothing_counted(seen.source)),
        _ if seen.holds_handlers || (hung_up && seen.at_once(Exchange::is_busy)) => Passed,
        _ if !hung_up || seen.write_time < LONG_ENOUGH_TO_OVERLAP => NoOverlap,
        _ if !seen.is_countable() => FirstWriteUnseen,
        _ => Passed,
    })
}

pub fn two_keys(seen: &ObservedKey) -> Result<ProbeFinding> {
    answered(&seen.last)?;
    Ok(match seen.counted()? {
        1 => SecondKeyIgnored,
        2 => Passed,
        _ => Duplicate(WroteAgain),
    })
}

/// A list may show each user only their own items. `theirs_rose` says that the other user's has grown.
pub fn other_user(seen: &ObservedKey, theirs_rose: bool) -> Result<ProbeFinding> {
    let (second, effects) = (answered(&seen.last)?, seen.counted()?);
    // A 303 to anywhere else may lead to a sign-in page.
    let is_refused =
        !second.succeeded() || (second.status() == Some(303) && second.location != seen.first.location);
    Ok(match second.status() {
        _ if second.succeeded() && (effects > 1 || theirs_rose) => Passed,
        Some(401) => return Err(Error::new("the other user got 401").help("check --other-user-header")),
        _ if is_refused => KeysSharedByUsers,
        _ if seen.story.different_ids() > 1 => OtherWriteUnseen,
        _ => ReplayedToOtherUser,
    })
}

pub fn crash_after_write(seen: &ObservedKey) -> Result<ProbeFinding> {
    let has_outcome =
        seen.last_says_done || seen.last.repeats(&seen.first) || seen.at_once(Exchange::succeeded);
    if seen.effects > 1 {
        Ok(Duplicate(RanAgainAfterFailure))
    } else if seen.last.answer == Answer::Nothing(NoAnswer::Unreachable) {
        Err(server_gone())
    } else if seen.last.is_undecided() && !has_outcome {
        Ok(KeyStuck)
    } else if seen.is_countable() {
        Ok(Passed)
    } else {
        Err(needs_a_count("a failed request has no ID, so its write cannot be seen"))
    }
}

pub fn fail_before_write(seen: &ObservedKey) -> Result<ProbeFinding> {
    if seen.is_told_done() && !seen.is_countable() {
        return Err(needs_a_count("a reply cannot show whether the retry really wrote"));
    }
    recovery(seen, KeyStuck)
}

/// For a key that was retried after a fault. `stuck` is the finding if it stays busy.
pub fn recovery(seen: &ObservedKey, stuck: ProbeFinding) -> Result<ProbeFinding> {
    let ObservedKey { first, last, .. } = seen;
    let has_effect = seen.effects > 0;
    Ok(match last.answer {
        _ if seen.effects > 1 => Duplicate(WroteAgain),
        _ if !has_effect && first.succeeded() => AnsweredTooEarly,
        _ if !has_effect && seen.is_told_done() => RetrySkipped,
        _ if last.succeeded() => Passed,
        _ if seen.last_says_done => ConflictWhenDone,
        Answer::Nothing(NoAnswer::TimedOut) => stuck,
        Answer::Nothing(_) => return Err(Error::new("the last retry got no answer")),
        _ if last.repeats(first) => ErrorRepeated { has_effect },
        Answer::Status { code: 429, .. } => return Err(Error::new("the last retry was rate limited")),
        Answer::Status { code, .. } if last.is_busy() || code == 503 => stuck,
        Answer::Status { .. } if first.succeeded() => RepeatNotReplayed,
        Answer::Status { .. } => ErrorRepeated { has_effect },
    })
}

/// Fails if the service gave no verdict on the second request at all.
pub fn answered(second: &Exchange) -> Result<&Exchange> {
    match second.status() {
        None => Err(Error::new("the second request got no answer")),
        Some(429) => Err(Error::new("the second request was rate limited")),
        Some(_) => Ok(second),
    }
}

pub(super) fn nothing_counted(source: EffectSource) -> Error {
    match source {
        EffectSource::ReplyIds => needs_a_count("no reply had the ID of a new item"),
        EffectSource::Counter | EffectSource::StandIn => Error::new("no effect was counted"),
    }
}

fn needs_a_count(problem: &str) -> Error {
    Error::new(problem).help("add --list-url or --count-cmd")
}

fn server_gone() -> Error {
    Error::new("the server took no more connections").help("see whether it has crashed")
}
