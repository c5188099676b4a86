//! What the turns of the stand-in model mean for a run.

use crate::check::job::{JobCall, JobRun};
use crate::check::scripted_model::{HeardResult, ModelMove, ModelScript, ModelTurn, TakenAs};

/// Why the model did not play its part.
#[derive(Clone, Debug, PartialEq)]
pub enum ModelTrouble {
    /// No call came in an API that it speaks. `unspoken` is one that came in another.
    NeverCalled { unspoken: Option<String> },
    /// The agent ended, or offered no tools, before the model could ask for this one.
    NeverAsked { tool: String, offered_none: bool },
    /// A tool failed although no call did. It has the tool, and its result.
    ErrorWithoutFault(String, String),
    /// A call of this tool failed, and its result reads neither as an error nor as it usually does.
    UnclearResult(String, String),
}

/// How the model had a hand in a write that was repeated.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelsPart {
    /// The tool that it asked for again after an error.
    pub asked_again: Option<String>,
    /// The write's key holds the ID of the model's call.
    pub key_is_call_id: bool,
}

fn turns(calls: &[JobCall]) -> impl DoubleEndedIterator<Item = &ModelTurn> + Clone {
    calls.iter().filter_map(|call| call.request.turn.as_ref())
}

/// Whether the last start of the agent was told that the work could not be done, and never that it was.
pub(super) fn has_given_up(run: &JobRun) -> bool {
    let restarts = run.calls.last().map_or(0, |call| call.restarts_before);
    let delivered = run.calls.iter().filter(|call| call.restarts_before == restarts && call.was_confirmed());
    let mut moves = delivered.filter_map(|call| Some(&call.request.turn.as_ref()?.next));
    moves.clone().any(|next| matches!(next, ModelMove::GiveUp { .. }))
        && !moves.any(|next| *next == ModelMove::Done)
}

/// Why a clean run does not show the script played through.
pub(super) fn trouble_without_faults(script: &ModelScript, run: &JobRun) -> Option<ModelTrouble> {
    if let Some(HeardResult { tool, text, .. }) = turns(&run.calls).find_map(ModelTurn::error) {
        return Some(ModelTrouble::ErrorWithoutFault(tool.clone(), text.clone()));
    }
    if turns(&run.calls).next().is_none() {
        let unspoken = run.calls.iter().find(|call| call.request.is_for_a_model());
        return Some(ModelTrouble::NeverCalled {
            unspoken: unspoken.map(|call| call.request.operation.to_string()),
        });
    }
    let asked_so_far = |turn: &ModelTurn| match turn.next {
        ModelMove::Ask { index, .. } => index + 1,
        ModelMove::Done => script.calls.len(),
        _ => 0,
    };
    let next = script.calls.get(turns(&run.calls).map(asked_so_far).max()?)?;
    let offered_none = turns(&run.calls).next_back()?.next == ModelMove::SmallTalk;
    Some(ModelTrouble::NeverAsked { tool: next.tool.clone(), offered_none })
}

/// A real model might have read such a result as an error, and asked again.
pub(super) fn unclear_result(run: &JobRun) -> Option<ModelTrouble> {
    run.calls.windows(2).find_map(|pair| {
        let (before, heard) = (&pair[0], pair[1].request.turn.as_ref()?.heard.as_ref()?);
        let has_failed = before.was_disturbed && (!before.was_confirmed() || before.hung_up_at.is_some());
        if has_failed && before.request.turn.is_none() && heard.taken_as == TakenAs::UnusualSuccess {
            Some(ModelTrouble::UnclearResult(heard.tool.clone(), heard.text.clone()))
        } else {
            None
        }
    })
}

/// `attempts` are those at one write.
pub(super) fn part_in(run: &JobRun, attempts: &[&JobCall]) -> Option<ModelsPart> {
    let position = |wanted: &JobCall| run.calls.iter().position(|call| call.id == wanted.id);
    let between = run.calls.get(position(attempts.first()?)?..position(attempts.last()?)?)?;
    let asking_again = turns(between).filter(|turn| matches!(turn.next, ModelMove::Ask { .. }));
    let asked_again = asking_again.filter_map(ModelTurn::error).next_back().map(|error| error.tool.clone());
    let key = attempts.first()?.request.key_text().unwrap_or_default();
    let key_is_call_id = turns(&run.calls).any(|turn| key.contains(&turn.id));
    if asked_again.is_some() || key_is_call_id {
        Some(ModelsPart { asked_again, key_is_call_id })
    } else {
        None
    }
}
