//! Works out the model's next turn from the conversation that it is sent.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::bookmark::Bookmark;
use super::gist::Gist;
use super::reading::{ErrorSign, sign_in};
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
    /// The results of each call of the script, each as the two clean runs had it. `None` during those runs.
    usual: Option<HashMap<usize, Vec<[HeardResult; 2]>>>,
}

/// What the model makes of one request.
#[derive(Clone, Debug)]
pub struct ModelTurn {
    /// The end of each ID in its reply.
    pub id: String,
    pub next: ModelMove,
    /// The latest result in the conversation.
    pub heard: Option<HeardResult>,
    /// The tools that the request names.
    pub offered: Vec<String>,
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
        /// It would have asked again, but the agent no longer offers the tool.
        is_withdrawn: bool,
    },
    /// The agent offers no tool of the script, as when it has a title written or an answer graded.
    SmallTalk,
}

#[derive(Clone, Debug)]
pub struct HeardResult {
    pub tool: String,
    pub call_id: String,
    /// Its start.
    pub text: String,
    pub taken_as: TakenAs,
    /// That of its call in the script.
    pub index: usize,
    sign: ErrorSign,
    gist: Gist,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TakenAs {
    /// It is what the tool says without faults.
    Success,
    /// It is not, but nothing in it speaks of an error.
    LikelySuccess,
    /// It has only a word that errors often have.
    LikelyError,
    Error,
}

impl HeardResult {
    pub fn is_error(&self) -> bool {
        matches!(self.taken_as, TakenAs::LikelyError | TakenAs::Error)
    }

    /// Whether it has a word that errors often have, whatever it was taken as.
    pub fn speaks_of_trouble(&self) -> bool {
        self.sign >= ErrorSign::Trouble
    }
}

impl ScriptedModel {
    /// `clean_turns` are those of each clean run, once they have been made.
    pub fn new(
        script: &Arc<ModelScript>,
        intent_id: &str,
        clean_turns: Option<&[Vec<ModelTurn>; 2]>,
    ) -> Self {
        let usual = clean_turns.map(|[first, second]| {
            let mut usual: HashMap<usize, Vec<_>> = HashMap::new();
            for (number, turn) in second.iter().enumerate() {
                let Some(heard) = &turn.heard else { continue };
                let before = first.get(number).and_then(|turn| turn.heard.as_ref());
                let before = before.filter(|before| before.index == heard.index).unwrap_or(heard);
                usual.entry(heard.index).or_default().push([before.clone(), heard.clone()]);
            }
            usual
        });
        Self { script: Arc::clone(script), intent_id: intent_id.to_owned(), usual }
    }

    pub fn turn(&self, conversation: &Conversation) -> ModelTurn {
        let mut place = conversation.continues.as_deref().and_then(Bookmark::in_id).unwrap_or_default();
        let mut heard = None;
        for result in &conversation.results {
            // A history may hold calls that this model never asked for, such as examples.
            let by_its_tool = || {
                let next = self.skip_to(place, |tool| tool == result.tool || conversation.offers(tool))?;
                if self.script.calls[next.call].tool == result.tool { Some(next) } else { None }
            };
            let Some(asked_at) = Bookmark::in_id(&result.call_id).or_else(by_its_tool) else { continue };
            let Some(call) = self.script.calls.get(asked_at.call) else { continue };
            let latest = heard.insert(self.hear(result, asked_at.call, call));
            place = if latest.is_error() {
                Bookmark { failures: asked_at.failures + 1, ..asked_at }
            } else {
                Bookmark { call: asked_at.call + 1, failures: 0 }
            };
        }
        let next = self.next_move(place, conversation);
        match next {
            ModelMove::Ask { index, .. } => place.call = index,
            // An agent that goes on from this reply has told the model to try again.
            ModelMove::GiveUp { .. } => place.failures = 0,
            ModelMove::Done | ModelMove::SmallTalk => {}
        }
        ModelTurn { id: place.new_id(), next, heard, offered: conversation.offered.clone() }
    }

    /// The first call from `place` on whose tool `is_wanted`.
    fn skip_to(&self, place: Bookmark, is_wanted: impl Fn(&str) -> bool) -> Option<Bookmark> {
        let skipped = self.script.calls.get(place.call..)?.iter().position(|call| is_wanted(&call.tool))?;
        Some(if skipped == 0 { place } else { Bookmark { call: place.call + skipped, failures: 0 } })
    }

    fn hear(&self, result: &ToolResult, index: usize, call: &ScriptedCall) -> HeardResult {
        let text: String = result.text.chars().take(MAX_CHARS_KEPT).collect();
        let gist = Gist::of(&result.text);
        let sign =
            if result.is_marked_as_error { ErrorSign::Error } else { sign_in(&result.text, &call.arguments) };
        let usual = self.usual.as_ref().and_then(|usual| usual.get(&index)).map_or(&[][..], Vec::as_slice);
        let is_usual = |[first, second]: &[HeardResult; 2]| {
            gist.is_as_usual(&first.gist, &second.gist) && sign <= first.sign.max(second.sign)
        };
        let is_like = |[_, usual]: &[HeardResult; 2]| {
            (gist.has_the_words_of(&usual.gist) && sign <= usual.sign) || gist.only_adds_to(&usual.gist)
        };
        let taken_as = if sign == ErrorSign::Error {
            TakenAs::Error
        } else if self.usual.is_none() || usual.iter().any(is_usual) {
            TakenAs::Success
        } else if sign == ErrorSign::None || usual.iter().any(is_like) {
            TakenAs::LikelySuccess
        } else {
            TakenAs::LikelyError
        };
        HeardResult {
            tool: call.tool.clone(),
            index,
            call_id: result.call_id.clone(),
            text,
            taken_as,
            sign,
            gist,
        }
    }

    fn next_move(&self, place: Bookmark, conversation: &Conversation) -> ModelMove {
        let Some(call) = self.script.calls.get(place.call) else { return ModelMove::Done };
        let tool = call.tool.clone();
        // An agent that goes on after the model has given up, as when it escalates, gets as many attempts again.
        let rounds = 1 + conversation.text.matches(&giving_up(&tool)).count();
        if place.failures >= rounds * (1 + self.script.retries) {
            return ModelMove::GiveUp { tool, is_withdrawn: false };
        }
        // Some agents offer their tools only once, and then ask for the last word.
        if place.failures > 0 && !conversation.offers(&tool) {
            return ModelMove::GiveUp { tool, is_withdrawn: true };
        }
        // The calls that it passes over are for another conversation, such as that of a router.
        match self.skip_to(place, |tool| conversation.offers(tool)) {
            Some(next) => ModelMove::Ask { index: next.call, call: self.script.calls[next.call].clone() },
            None if place.call > 0 => ModelMove::Done,
            None => ModelMove::SmallTalk,
        }
    }

    /// The body of the reply to `call`.
    pub fn reply(&self, call: &dyn SpokenModelCall, turn: &ModelTurn) -> String {
        let say = |text: &str| call.reply(&turn.id, Utterance::Text(text));
        match &turn.next {
            ModelMove::Ask { call: ScriptedCall { tool, arguments }, .. } => {
                let filled = arguments.to_string().replace(INTENT_ID, &self.intent_id);
                let arguments: &Value = &serde_json::from_str(&filled).unwrap_or_default();
                call.reply(&turn.id, Utterance::ToolCall { name: tool, arguments })
            }
            ModelMove::Done => say(DONE),
            ModelMove::GiveUp { tool, .. } => say(&giving_up(tool)),
            ModelMove::SmallTalk => say(SMALL_TALK),
        }
    }
}

fn giving_up(tool: &str) -> String {
    format!("I could not finish, because {tool} failed.")
}

impl ModelTurn {
    /// The place in the script of the call that it asks for, if it asks for one.
    pub fn asked_index(&self) -> Option<usize> {
        if let ModelMove::Ask { index, .. } = self.next { Some(index) } else { None }
    }

    /// The result that it takes for an error, if that is what it answers.
    pub fn error(&self) -> Option<&HeardResult> {
        self.heard.as_ref().filter(|heard| heard.is_error())
    }
}
