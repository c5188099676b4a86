//! All that a strategy can see or do.
//!
//! Each method does its work and then writes it into the trace. A strategy has no other way to add
//! a step, so a trace shows what was done, in the order that it was done, and not what was meant.

use retrylab_mock_service::{Micros, Progress};

use super::fleet::{Fleet, Passage};
use super::io::{ClientIo, Entry, Fetched};
use super::{Approval, KeyScope, KeySource};
use crate::core::model::outcome::Proof;
use crate::core::model::profile::{Action, Route};
use crate::core::model::trace::{Answer, Before, NoAnswer, Pause, Step};

pub struct Client<'a, Io> {
    io: &'a mut Io,
    fleet: &'a Fleet,
}

impl<'a, Io: ClientIo> Client<'a, Io> {
    pub fn new(io: &'a mut Io, fleet: &'a Fleet) -> Self {
        Self { io, fleet }
    }

    /// Asks for a ticket to be written.
    pub async fn submit(
        &mut self,
        route: &Route,
        key: Option<&Io::Id>,
        timeout: Micros,
    ) -> Result<Answer, Io::Halt> {
        // To a strategy, an open breaker is a service that says "unavailable" at once.
        let Some(passage) = self.pass_breaker() else { return Ok(Answer::status(503)) };
        let answer = self.io.submit(route, key, timeout).await?;
        self.record_in_breaker(passage, answer);
        self.note_answer(answer, timeout);
        Ok(answer)
    }

    /// Asks what became of the submit that had this key. `None` if the reply does not say.
    pub async fn status(
        &mut self,
        action: &Action,
        key: &Io::Id,
    ) -> Result<Option<Progress<Io::Id>>, Io::Halt> {
        let timeout = action.recovery.timeout;
        let Some(passage) = self.pass_breaker() else { return Ok(None) };
        let fetched = self.io.status(&action.status, key, timeout).await?;
        self.record_in_breaker(passage, fetched.answer());
        match fetched {
            Fetched::Document(status) if status.request_id == *key => {
                self.io.note(|| Step::GotStatus(status.progress.clone().map(|id| id.to_string())));
                return Ok(Some(status.progress));
            }
            Fetched::Document(_) => self.io.note(|| Step::GotForeignStatus),
            Fetched::Other(answer) => self.note_answer(answer, timeout),
        }
        Ok(None)
    }

    /// Reads a ticket, and compares it with the request that had this key. `None` unless it matches.
    pub async fn read_back(
        &mut self,
        action: &Action,
        resource_id: Io::Id,
        key: &Io::Id,
    ) -> Result<Option<Proof<Io::Id>>, Io::Halt> {
        let timeout = action.recovery.timeout;
        let Some(passage) = self.pass_breaker() else { return Ok(None) };
        let fetched = self.io.read(&action.verify, &resource_id, timeout).await?;
        self.record_in_breaker(passage, fetched.answer());
        let resource = match fetched {
            Fetched::Document(resource) => resource,
            Fetched::Other(answer) => {
                self.note_answer(answer, timeout);
                return Ok(None);
            }
        };
        match action.evidence.check(&resource, &resource_id, key) {
            Ok(matched) => {
                self.io.note(|| Step::GotMatch(matched));
                Ok(Some(Proof { resource_id, matched }))
            }
            Err(mismatch) => {
                self.io.note(|| Step::GotMismatch(mismatch.owned()));
                Ok(None)
            }
        }
    }

    /// Asks whether a ticket has the subject that it is about to submit. `None` if the reply does not say.
    pub async fn search(&mut self, timeout: Micros) -> Result<Option<bool>, Io::Halt> {
        let Some(passage) = self.pass_breaker() else { return Ok(None) };
        let fetched = self.io.search(timeout).await?;
        self.record_in_breaker(passage, fetched.answer());
        match fetched {
            Fetched::Document(found) => {
                self.io.note(|| Step::GotSearchResult(found.as_ref().map(ToString::to_string)));
                Ok(Some(found.is_some()))
            }
            Fetched::Other(answer) => {
                self.note_answer(answer, timeout);
                Ok(None)
            }
        }
    }

    /// The idempotency key for an attempt. `held` is the key that the client has already, if any.
    /// A strategy whose scope is `None` asks for no key.
    pub fn key(&mut self, scope: KeyScope, attempt: u16, held: Option<Io::Id>) -> Io::Id {
        match (scope, held) {
            (KeyScope::PerCall, Some(held)) => held,
            (KeyScope::Numbered, _) => self.io.key(KeySource::Numbered(attempt)),
            (KeyScope::Intent, _) => self.io.key(KeySource::Intent),
            (KeyScope::Content, _) => self.io.key(KeySource::Content),
            _ => self.io.key(KeySource::Fresh),
        }
    }

    /// The ledger's entry for this action, which outlives a crash.
    pub fn recall(&mut self) -> Option<Entry<Io::Id>> {
        let entry = self.io.recall()?;
        self.io.note(|| Step::Resumed { request_id: entry.request_id.to_string() });
        Some(entry)
    }

    pub fn save(&mut self, entry: &Entry<Io::Id>) -> Result<(), Io::Halt> {
        let before = self.io.recall();
        self.io.save(entry)?;
        // The trace shows what is new in the ledger. An ending has a step of its own.
        if before.as_ref().is_none_or(|before| before.request_id != entry.request_id) {
            self.io.note(|| Step::Saved { request_id: entry.request_id.to_string() });
        } else if before.is_some_and(|before| before.submits != entry.submits) {
            self.io.note(|| Step::Counted { submits: entry.submits });
        }
        Ok(())
    }

    pub fn wait(&mut self, span: Micros, before: Before) -> impl Future<Output = ()> {
        self.io.note(|| Step::Waited(span, before));
        self.io.sleep(span)
    }

    /// Asks a person whether the strategy with this name may retry.
    pub fn ask(&mut self, approval: Approval, name: &str, pause: Pause) -> bool {
        let approved = approval.decide(name, pause);
        self.io.note(|| Step::Paused { pause, approved });
        approved
    }

    /// Takes a token from the retry budget, if there is one. Returns false if it is used up.
    pub fn may_retry(&mut self) -> bool {
        self.fleet.may_retry()
    }

    pub fn now(&self) -> Micros {
        self.io.now()
    }

    /// How long the service has asked to be left alone before the next check.
    pub fn asked_delay(&self) -> Micros {
        self.io.asked_delay().unwrap_or(0)
    }

    /// A number between 0 and 1 for jitter.
    pub fn random(&self) -> f64 {
        self.io.random()
    }

    /// `None` if the fleet's breaker is open, and the call is not to be made.
    fn pass_breaker(&self) -> Option<Passage> {
        let Some(breaker) = &self.fleet.breaker else { return Some(Passage::Free) };
        breaker.passage(self.now())
    }

    fn record_in_breaker(&self, passage: Passage, answer: Answer) {
        if let Some(breaker) = &self.fleet.breaker {
            breaker.record(passage, answer, self.now());
        }
    }

    fn note_answer(&mut self, answer: Answer, timeout: Micros) {
        self.io.note(|| match answer {
            Answer::Nothing(NoAnswer::TimedOut) => Step::TimedOut(timeout),
            _ => Step::Got(answer),
        });
    }
}
