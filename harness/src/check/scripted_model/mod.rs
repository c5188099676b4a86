//! `--model-calls`: a stand-in model that asks an agent for some tools in turn, and then says "Done".
//!
//! - It keeps nothing between requests. Its next turn follows from the conversation that it is sent.
//! - It asks again after a tool's error, and each call that it asks for has a new ID, as with a real model.
//! - It asks only for a tool that the conversation offers, so a program may have several, each with its own tools.
//! - Nothing here does I/O, or knows the form of any one API.
//!
//! ```text
//! no result yet              ->  create_ticket, as call_0a0r…
//! that call: "Error: ..."    ->  create_ticket, as call_0a1r…
//! that call: {"id": "T-1"}   ->  "Done"
//! ```

mod bookmark;
mod gist;
mod reading;
mod script;
#[cfg(test)]
mod tests;
mod turn;

pub use script::ModelScript;
pub use turn::{HeardResult, ModelMove, ModelTurn, ScriptedModel, TakenAs};
