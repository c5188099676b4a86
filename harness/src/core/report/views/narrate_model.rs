//! The steps of a trace that show what the stand-in model said to a user's agent.

use crate::core::model::trace::ModelSaid;
use crate::core::report::document::{Actor, Line};

pub(super) fn model_said(said: &ModelSaid) -> Line {
    let (label, text) = match said {
        ModelSaid::Asked { tool, arguments } => {
            (format!("asks for {tool}"), format!("The model asked for {tool} {arguments}"))
        }
        ModelSaid::AskedAgain { tool, error } => (
            format!("asks for {tool} again"),
            format!("The model asked for {tool} again, under a new call ID, after its error `{error}`"),
        ),
        ModelSaid::GaveUp { tool, error } => {
            ("gives up".to_owned(), format!("The model gave up on {tool} after its error `{error}`"))
        }
        ModelSaid::LostTool { tool, error } => (
            "gives up".to_owned(),
            format!(
                "The model gave up on {tool}, which the agent no longer offered after its error `{error}`"
            ),
        ),
        ModelSaid::Done => ("done".to_owned(), "The model said \"Done\"".to_owned()),
    };
    Line::new(Actor::Service, "model", label, text)
}
