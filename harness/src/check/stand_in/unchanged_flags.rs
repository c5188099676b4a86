//! The flags with which a program is checked as it is: with its own URLs, and on its real model's SDK.

use std::sync::Arc;

use crate::check::job::{Reader, Replies};
use crate::check::scripted_model::ModelScript;
use crate::check::wire::intercept::{Interception, LetThrough};
use crate::core::error::{Error, Result};
use crate::core::input::word;
use crate::system::files;
use crate::system::flags::whole;

const MAX_SCRIPT_BYTES: usize = 1 << 20;

/// Those that lead an unchanged program to the stand-in.
#[derive(clap::Args)]
pub struct RouteFlags {
    /// Be the proxy of CMD, and answer as any host that it calls, so that its URLs need no change
    #[arg(long, requires = "command")]
    intercept: bool,
    /// With --intercept, a host that CMD may really reach, such as a token service; repeatable
    #[arg(long, value_name = "HOST", value_parser = LetThrough::parse, requires = "intercept")]
    let_through: Vec<LetThrough>,
}

impl RouteFlags {
    /// Without `--intercept`, it refuses an operation that names a host.
    pub fn interception(&self, reader: &Reader, replies: &Replies) -> Result<Option<Arc<Interception>>> {
        if self.intercept {
            return Interception::new(&self.let_through).map(Some);
        }
        let with_replies = replies.by_operation.iter().map(|(pattern, _)| pattern);
        match reader.submits.iter().chain(&reader.harmless).chain(with_replies).find(|it| it.needs_a_host()) {
            Some(pattern) => {
                Err(Error::new(format!("'{}' names a host, which only --intercept sees", pattern.written))
                    .help("add --intercept, or give a path without a host"))
            }
            None => Ok(None),
        }
    }

    /// What a result rests on because of these flags.
    pub fn assumptions(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if self.intercept {
            sentences
                .push("Every call goes through the proxy. Calls that pass by it are not seen.".to_owned());
        }
        if !self.let_through.is_empty() {
            let hosts = word::list(&self.let_through, "and");
            sentences.push(format!(
                "It does no harm to repeat the calls to {hosts}, which were let through unseen."
            ));
        }
        sentences
    }
}

/// Those that give an agent a model to talk to.
#[derive(clap::Args)]
pub struct ModelFlags {
    /// Have a stand-in model ask your agent for this tool, as in 'create_ticket={"subject": "hi"}', or for those in @FILE; repeatable
    #[arg(long, value_name = "TOOL=JSON")]
    model_calls: Vec<String>,
    /// How often that model asks again after a tool's error
    #[arg(long, value_name = "N", default_value = "1", value_parser = whole(0..=20), requires = "model_calls")]
    model_retries: u64,
}

impl ModelFlags {
    pub fn script(&self) -> Result<Option<Arc<ModelScript>>> {
        if self.model_calls.is_empty() {
            return Ok(None);
        }
        let read = |argument: &String| files::inline_or_file("--model-calls", argument, MAX_SCRIPT_BYTES);
        let sources = self.model_calls.iter().map(read).collect::<Result<Vec<_>>>()?;
        Ok(Some(Arc::new(ModelScript::parse(&sources, self.model_retries as usize)?)))
    }

    /// What a result rests on because of these flags.
    pub fn assumptions(&self, has_success_text: bool) -> Vec<String> {
        if self.model_calls.is_empty() {
            return Vec::new();
        }
        let mut sentences = vec![match self.model_retries {
            0 => "Your real model never asks for a tool again after its error.".to_owned(),
            1 => "After a tool's error, your real model asks once more at most, with the same arguments."
                .to_owned(),
            times => format!(
                "After a tool's error, your real model asks {times} more times at most, with the same arguments."
            ),
        }];
        if !has_success_text {
            sentences.push("When the model gives up, the agent says so, even if it exits 0.".to_owned());
        }
        sentences
    }
}
