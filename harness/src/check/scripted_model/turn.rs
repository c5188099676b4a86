//! Works out the model's next turn from the conversation that it is sent.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::bookmark::Bookmark;
use super::reading::{ErrorSign, gist, sign_in};
use super::script::{ModelScript, ScriptedCall};
use crate::check::protocol::conversation::{Conversation, SpokenModelCall, ToolResult, Utterance};
use crate::check::protocol::models::SMALL_TALK;

const DONE: &str = "Done";
const INTENT_ID: &str = "{intent_id}";
/// Enough to quote from, and to find a whole secret in.
const MAX_CHARS_KEPT: usize = 2_000;

/// The model of one run.
#[derive(Clone, Debug)]
pub struct ScriptedModel {
    script: Arc<ModelScript>,
    intent_id: String,
    /// The gist of each result of the clean run, with the index of its call. `None` during the clean runs.
    usual: Option<HashSet<(usize, u64)>>,
}

/// What the model makes of one request.
#[derive(Clone, Debug)]
pub struct ModelTurn {
    /// The end of each ID in its reply.
    pub id: String,
    pub next: ModelMove,
    /// The latest result in the conversation.
    pub heard: Option<HeardResult>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ModelMove {
    /// `index` is that of the call in the script.
    Ask {
        index: usize,
        call: ScriptedCall,
    },
    Done,
    GiveUp {
        tool: String,
    },
    /// The agent offers no tool at all, as when it has a title or a summary written.
    SmallTalk,
    NotOffered {
        tool: String,
        offered: Vec<String>,
    },
}

#[derive(Clone, Debug)]
pub struct HeardResult {
    pub tool: String,
    /// Its start.
    pub text: String,
    pub taken_as: TakenAs,
    index: usize,
    gist: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TakenAs {
    Success,
    /// A success, though the tool says something else without faults.
    UnusualSuccess,
    Error,
}

impl ScriptedModel {
    /// `clean_turns` are those of the clean run, once that has been made.
    pub fn new(script: &Arc<ModelScript>, intent_id: &str, clean_turns: Option<Vec<&ModelTurn>>) -> Self {
        let usual = clean_turns.map(|turns| {
            turns
                .iter()
                .filter_map(|turn| turn.heard.as_ref())
                .map(|heard| (heard.index, heard.gist))
                .collect()
        });
        Self { script: Arc::clone(script), intent_id: intent_id.to_owned(), usual }
    }

    pub fn turn(&self, conversation: &Conversation) -> ModelTurn {
        let mut place = conversation.continues.as_deref().and_then(Bookmark::in_id).unwrap_or_default();
        let mut heard = None;
        for result in &conversation.results {
            let bookmark = Bookmark::in_id(&result.call_id);
            let asked_at = bookmark.unwrap_or(place);
            // A history may hold calls that this model never asked for, such as examples.
            let is_its_call = |call: &&ScriptedCall| bookmark.is_some() || call.tool == result.tool;
            let Some(call) = self.script.calls.get(asked_at.call).filter(is_its_call) else { continue };
            let latest = heard.insert(self.hear(result, asked_at.call, call));
            place = match latest.taken_as {
                TakenAs::Error => Bookmark { failures: asked_at.failures + 1, ..asked_at },
                TakenAs::Success | TakenAs::UnusualSuccess => {
                    Bookmark { call: asked_at.call + 1, failures: 0 }
                }
            };
        }
        ModelTurn { id: place.new_id(), next: self.next_move(place, &conversation.offered), heard }
    }

    fn hear(&self, result: &ToolResult, index: usize, call: &ScriptedCall) -> HeardResult {
        let gist = gist(&result.text);
        let is_usual = self.usual.as_ref().is_none_or(|usual| usual.contains(&(index, gist)));
        let taken_as = match sign_in(&result.text, &call.arguments) {
            _ if result.is_marked_as_error => TakenAs::Error,
            ErrorSign::Error => TakenAs::Error,
            _ if is_usual => TakenAs::Success,
            ErrorSign::Trouble => TakenAs::Error,
            ErrorSign::None => TakenAs::UnusualSuccess,
        };
        let text = result.text.chars().take(MAX_CHARS_KEPT).collect();
        HeardResult { tool: call.tool.clone(), text, taken_as, index, gist }
    }

    fn next_move(&self, place: Bookmark, offered: &[String]) -> ModelMove {
        let Some(call) = self.script.calls.get(place.call) else { return ModelMove::Done };
        let (tool, is_offered) = (call.tool.clone(), offered.contains(&call.tool));
        // Some agents offer their tools only once, and then ask for the last word.
        if place.failures > self.script.retries || (place.failures > 0 && !is_offered) {
            ModelMove::GiveUp { tool }
        } else if is_offered {
            ModelMove::Ask { index: place.call, call: call.clone() }
        } else if offered.is_empty() {
            ModelMove::SmallTalk
        } else {
            ModelMove::NotOffered { tool, offered: offered.to_vec() }
        }
    }

    /// The body of the reply to `call`, or why it is refused.
    pub fn reply(&self, call: &dyn SpokenModelCall, turn: &ModelTurn) -> Result<String, String> {
        let say = |text: &str| Ok(call.reply(&turn.id, Utterance::Text(text)));
        match &turn.next {
            ModelMove::Ask { call: ScriptedCall { tool, arguments }, .. } => {
                let filled = arguments.to_string().replace(INTENT_ID, &self.intent_id);
                let arguments: &Value = &serde_json::from_str(&filled).unwrap_or_default();
                Ok(call.reply(&turn.id, Utterance::ToolCall { name: tool, arguments }))
            }
            ModelMove::Done => say(DONE),
            ModelMove::GiveUp { tool } => say(&format!("I could not finish, because {tool} failed.")),
            ModelMove::SmallTalk => say(SMALL_TALK),
            ModelMove::NotOffered { tool, offered } => Err(format!(
                "--model-calls asks for {tool}, but the agent offers only: {}.",
                offered.join(", ")
            )),
        }
    }
}

impl ModelTurn {
    /// The result that it takes for an error, if that is what it answers.
    pub fn error(&self) -> Option<&HeardResult> {
        self.heard.as_ref().filter(|heard| heard.taken_as == TakenAs::Error)
    }
}
