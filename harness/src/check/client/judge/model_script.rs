//! Whether the stand-in model got through its script in a clean run. Unless it did, no other run means anything.

use std::collections::{BTreeSet, HashSet};

use super::model::{ModelTrouble, ResultDoubt, ToolUse, tool_uses, turns};
use crate::check::job::JobCall;
use crate::check::scripted_model::{ModelMove, ModelScript, ModelTurn};

/// A tool of the script that the model came to and that the agent never offered, and those that it did offer.
pub fn tool_not_offered<'s>(script: &'s ModelScript, calls: &[JobCall]) -> Option<(&'s str, Vec<String>)> {
    let offered: BTreeSet<&String> = turns(calls).flat_map(|turn| &turn.offered).collect();
    let missing = script.calls.iter().position(|call| !offered.contains(&call.tool))?;
    let has_come_to_it = |turn: &ModelTurn| match turn.next {
        ModelMove::Ask { index, .. } => index >= missing,
        ModelMove::Done | ModelMove::SmallTalk => !turn.offered.is_empty(),
        ModelMove::GiveUp { .. } => false,
    };
    if turns(calls).any(has_come_to_it) {
        Some((&script.calls[missing].tool, offered.into_iter().cloned().collect()))
    } else {
        None
    }
}

/// Why `calls` do not show the script played through once.
pub(super) fn trouble(script: &ModelScript, calls: &[JobCall], has_duplicate: bool) -> Option<ModelTrouble> {
    let Some(last_turn) = turns(calls).next_back() else {
        let unspoken = calls.iter().find(|call| call.request.is_for_a_model());
        return Some(ModelTrouble::NeverCalled {
            unspoken: unspoken.map(|call| call.request.operation.to_string()),
        });
    };
    let uses: Vec<ToolUse> = tool_uses(calls).collect();
    if let Some(used) = uses.iter().find(|used| used.calls.is_empty() && used.result.speaks_of_trouble()) {
        return Some(ResultDoubt::NeverRan.about(used.result));
    }
    if let Some(result) = turns(calls).find_map(ModelTurn::error) {
        return Some(ResultDoubt::ErrorWithoutFault.about(result));
    }
    for index in asked_twice_for_a_write(calls) {
        let was_heard = uses.iter().any(|used| used.result.index == index);
        // A job may have a conversation for each of its items, and write each under a key of its own.
        if has_duplicate || !was_heard {
            return Some(ModelTrouble::StartedAgain { tool: script.calls[index].tool.clone(), was_heard });
        }
    }
    let asked: HashSet<usize> = turns(calls).filter_map(ModelTurn::asked_index).collect();
    if let Some(index) = (0..script.calls.len()).find(|index| !asked.contains(index)) {
        let tool = script.calls[index].tool.clone();
        if asked.iter().any(|later| *later > index) {
            return Some(ModelTrouble::PassedOver { tool });
        }
        return Some(ModelTrouble::NeverAsked { tool, offered_none: last_turn.offered.is_empty() });
    }
    // An agent may also write after the model's last word, and that write can be checked.
    let writes_nothing = !calls.iter().any(|call| call.request.is_write());
    if writes_nothing && uses.iter().all(|used| used.calls.is_empty()) {
        return Some(ResultDoubt::NoCallSeen.about(uses.last()?.result));
    }
    None
}

/// The calls of the script that the model asked for more than once, each time with a write to follow.
fn asked_twice_for_a_write(calls: &[JobCall]) -> BTreeSet<usize> {
    let (mut once, mut twice) = (HashSet::new(), BTreeSet::new());
    let mut latest = None;
    for call in calls {
        if let Some(index) = call.request.turn.as_ref().and_then(ModelTurn::asked_index) {
            latest = Some(index);
        } else if call.request.is_write()
            && let Some(index) = latest.take()
            && !once.insert(index)
        {
            twice.insert(index);
        }
    }
    twice
}
