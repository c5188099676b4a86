//! What the turns of the stand-in model mean for a run.

use crate::check::job::{CleanRun, JobCall, JobRun};
use crate::check::scripted_model::{HeardResult, ModelMove, ModelTurn, TakenAs};

/// Why the model did not play its part.
#[derive(Clone, Debug, PartialEq)]
pub enum ModelTrouble {
    /// No call came in an API that it speaks. `unspoken` is one that came in another.
    NeverCalled { unspoken: Option<String> },
    /// The agent ended, or offered no tools, before the model could ask for this one.
    NeverAsked { tool: String, offered_none: bool },
    /// It went on to a later call of the script, because this tool was not offered at its turn.
    PassedOver { tool: String },
    /// Without faults, it asked for this tool more than once. If not `was_heard`, it never got a result of it.
    StartedAgain { tool: String, was_heard: bool },
    /// After a fault the agent offered these tools, which it does not offer in the clean runs.
    NewTools(Vec<String>),
    /// `text` is the start of what the tool returned.
    Result { tool: String, text: String, doubt: ResultDoubt },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResultDoubt {
    /// The tool failed although no call did.
    ErrorWithoutFault,
    /// Without faults, the tool made no call, and its result speaks of trouble. It may never have run.
    NeverRan,
    /// Without faults, its result is fine, but no call of it or of any other tool arrived.
    NoCallSeen,
    /// Its calls went well, and the model took its result for an error.
    Misread,
    /// One of its calls failed, and its result reads neither as an error nor as it usually does.
    Unclear,
}

impl ResultDoubt {
    pub(super) fn about(self, result: &HeardResult) -> ModelTrouble {
        ModelTrouble::Result { tool: result.tool.clone(), text: result.text.clone(), doubt: self }
    }
}

/// How the model had a hand in a write that was repeated.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelsPart {
    /// The tool that it asked for again after an error.
    pub asked_again: Option<String>,
    /// The write's key holds the ID of the model's call.
    pub key_is_call_id: bool,
}

pub(super) fn turns(calls: &[JobCall]) -> impl DoubleEndedIterator<Item = &ModelTurn> {
    calls.iter().filter_map(|call| call.request.turn.as_ref())
}

/// One call that the model asked for: the calls that the agent made for it, and what the model was then told.
pub(super) struct ToolUse<'r> {
    pub calls: Vec<&'r JobCall>,
    pub result: &'r HeardResult,
}

pub(super) fn tool_uses(calls: &[JobCall]) -> impl Iterator<Item = ToolUse<'_>> {
    calls.iter().enumerate().filter_map(|(end, call)| {
        let result = call.request.turn.as_ref()?.heard.as_ref()?;
        let last_ask = |is_wanted: &dyn Fn(&ModelTurn) -> bool| {
            let mut earlier = calls[..end].iter().map(|call| call.request.turn.as_ref());
            earlier.rposition(|turn| turn.is_some_and(|it| it.asked_index().is_some() && is_wanted(it)))
        };
        // An agent may give the call an ID of its own.
        let start = last_ask(&|turn| result.call_id.ends_with(&turn.id)).or_else(|| last_ask(&|_| true))?;
        let calls = calls[start..end].iter().filter(|call| call.request.turn.is_none()).collect();
        Some(ToolUse { calls, result })
    })
}

impl ToolUse<'_> {
    /// Its calls that failed, and that no later attempt made good.
    fn failed_calls(&self, clean: &CleanRun) -> Vec<&JobCall> {
        let mut failed: Vec<&JobCall> = Vec::new();
        for call in &self.calls {
            if call.was_confirmed() && call.hung_up_at.is_none() {
                failed.retain(|earlier| clean.kind_of(earlier) != clean.kind_of(call));
            } else if call.was_disturbed || call.request.is_write() {
                failed.push(call);
            }
        }
        failed
    }

    fn names_a_ticket_of(&self, calls: &[&JobCall]) -> bool {
        calls
            .iter()
            .flat_map(|call| &call.tickets)
            .any(|ticket| self.result.text.contains(&ticket.to_string()))
    }
}

/// Whether the last start of the agent was told that some work could not be done. A later success does not undo
/// that, because it may be that of another task.
pub(super) fn has_given_up(run: &JobRun) -> bool {
    let restarts = run.calls.last().map_or(0, |call| call.restarts_before);
    let delivered = run.calls.iter().filter(|call| call.restarts_before == restarts && call.was_confirmed());
    let mut turns = delivered.filter_map(|call| call.request.turn.as_ref());
    turns.any(|turn| matches!(turn.next, ModelMove::GiveUp { .. }))
}

/// A call that gives a model's provider tools to run, if more of those reached it than in the clean run.
/// Any of them may be the repeat of any other, since a fallback goes to another model or provider.
pub(super) fn repeated_remote_tools(clean: &CleanRun, run: &JobRun) -> Option<String> {
    // The turn after a tool's error is one more than the clean run has, and repeats nothing.
    let answers_an_error =
        |call: &JobCall| call.request.turn.as_ref().is_some_and(|turn| turn.error().is_some());
    let counts =
        |call: &&JobCall| call.request.has_remote_tools() && !call.was_stopped && !answers_an_error(call);
    let usual = clean.calls.iter().filter(|call| call.request.has_remote_tools()).count();
    Some(clean.name_of(&run.calls.iter().filter(counts).nth(usual)?.request, None))
}

/// A conversation that only a fault brings about may be there to repair it, and the script has no call for that.
pub(super) fn unscripted_conversation(clean: &CleanRun, run: &JobRun) -> Option<ModelTrouble> {
    let is_new = |tool: &String| !clean.model_turns.iter().flatten().any(|turn| turn.offered.contains(tool));
    let turn =
        turns(&run.calls).find(|turn| turn.asked_index().is_none() && turn.offered.iter().any(is_new))?;
    Some(ModelTrouble::NewTools(turn.offered.iter().filter(|tool| is_new(tool)).cloned().collect()))
}

/// A real model might have read such a result as an error, and asked again.
pub(super) fn unclear_result(clean: &CleanRun, run: &JobRun) -> Option<ModelTrouble> {
    let is_unclear = |used: &ToolUse| {
        let failed = used.failed_calls(clean);
        // A tool that names what the failed call wrote has looked it up.
        used.result.taken_as == TakenAs::LikelySuccess
            && !failed.is_empty()
            && !used.names_a_ticket_of(&failed)
    };
    Some(ResultDoubt::Unclear.about(tool_uses(&run.calls).find(is_unclear)?.result))
}

/// A real model would hardly have asked again after such a result, so a duplicate from that is not the agent's.
pub(super) fn misread_result(clean: &CleanRun, run: &JobRun) -> Option<ModelTrouble> {
    let is_misread = |used: &ToolUse| {
        // A tool that has recovered may tell of its first error beside what it wrote.
        let is_in_doubt = used.result.taken_as == TakenAs::LikelyError
            || (used.result.is_error() && used.names_a_ticket_of(&used.calls));
        is_in_doubt && !used.calls.is_empty() && used.failed_calls(clean).is_empty()
    };
    Some(ResultDoubt::Misread.about(tool_uses(&run.calls).find(is_misread)?.result))
}

/// The tools of the script for which the agent made no write, and which were therefore not tested.
pub fn tools_without_a_write(calls: &[JobCall]) -> Vec<String> {
    let (writing, others): (Vec<ToolUse>, Vec<ToolUse>) =
        tool_uses(calls).partition(|used| used.calls.iter().any(|call| call.request.is_write()));
    let mut tools: Vec<String> = others.iter().map(|used| used.result.tool.clone()).collect();
    tools.retain(|tool| writing.iter().all(|used| used.result.tool != *tool));
    tools.sort();
    tools.dedup();
    tools
}

/// `attempts` are those at one write.
pub(super) fn part_in(run: &JobRun, attempts: &[&JobCall]) -> Option<ModelsPart> {
    let position = |wanted: &JobCall| run.calls.iter().position(|call| call.id == wanted.id);
    let between = run.calls.get(position(attempts.first()?)?..position(attempts.last()?)?)?;
    let asking_again = turns(between).filter(|turn| turn.asked_index().is_some());
    let asked_again = asking_again.filter_map(ModelTurn::error).next_back().map(|error| error.tool.clone());
    let key = attempts.first()?.request.key_text().unwrap_or_default();
    let key_is_call_id = turns(&run.calls).any(|turn| key.contains(&turn.id));
    if asked_again.is_some() || key_is_call_id {
        Some(ModelsPart { asked_again, key_is_call_id })
    } else {
        None
    }
}
