//! The stand-in model at work in one run: how an agent finds it, and how a trace tells its turns.

use crate::check::job::id::looks_random;
use crate::check::protocol::models::{KEY_VARIABLES, URL_VARIABLES};
use crate::check::scripted_model::{ModelMove, ModelTurn};
use crate::check::secrets::Secrets;
use crate::core::input::word::clip;
use crate::core::model::trace::ModelSaid;

const MADE_UP_KEY: &str = "made-up-for-this-check";
const MAX_CHARS_QUOTED: usize = 160;

/// `origin` is `None` with `--intercept`, which answers at whatever URL the agent has.
pub(super) fn variables(origin: Option<&str>) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    if let Some(origin) = origin {
        variables.extend(URL_VARIABLES.map(|(name, path)| (name.to_owned(), format!("{origin}{path}"))));
    }
    for name in KEY_VARIABLES {
        if std::env::var_os(name).is_none_or(|key| key.is_empty()) {
            variables.push((name.to_owned(), MADE_UP_KEY.to_owned()));
        }
    }
    // OpenAI's Agents SDK sends its traces to OpenAI, whatever URL the model has.
    variables.push(("OPENAI_AGENTS_DISABLE_TRACING".to_owned(), "1".to_owned()));
    variables
}

/// `None` for a turn that has nothing to do with the script.
pub(super) fn said(turn: &ModelTurn) -> Option<ModelSaid> {
    let error = turn.error().map(|error| quote(&error.text));
    Some(match &turn.next {
        ModelMove::Ask { call, .. } => {
            let tool = call.tool.clone();
            match error {
                Some(error) => ModelSaid::AskedAgain { tool, error },
                None => {
                    let arguments = Secrets::shared().hide_in_json(&call.arguments).to_string();
                    ModelSaid::Asked { tool, arguments: clip(&arguments, MAX_CHARS_QUOTED) }
                }
            }
        }
        ModelMove::Done => ModelSaid::Done,
        ModelMove::GiveUp { tool, is_withdrawn } => {
            let (tool, error) = (tool.clone(), error.unwrap_or_default());
            if *is_withdrawn {
                ModelSaid::LostTool { tool, error }
            } else {
                ModelSaid::GaveUp { tool, error }
            }
        }
        ModelMove::SmallTalk => return None,
    })
}

/// The start of a tool's result on one line, without its secrets, and without what is new in each run, such as a port.
pub fn quote(result: &str) -> String {
    let hidden = Secrets::shared().hide_in_body(result);
    let line = hidden.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_break = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    let mut steady = String::new();
    for piece in line.split_inclusive(is_break) {
        let word = piece.trim_end_matches(is_break);
        steady += if looks_random(word) { "*" } else { word };
        steady += &piece[word.len()..];
    }
    clip(&steady, MAX_CHARS_QUOTED)
}
