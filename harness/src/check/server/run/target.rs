//! The user's server or worker, and how to give it work and count its effects.

use hyper::header::{CONTENT_TYPE, HeaderName};
use hyper::{HeaderMap, Method};
use retrylab_mock_service::Micros;

use super::launch::ServerCommand;
use super::tool::ToolUnderTest;
use crate::check::effects::Counter;
use crate::check::secrets::Secrets;
use crate::check::server::judge::{EffectSource, ProbeTerms};
use crate::check::store::Database;
use crate::check::wire::http::Endpoint;
use crate::check::wire::template::{KEY, MARKER};

pub struct ServerUnderTest {
    pub request: RequestTemplate,
    /// With it, the program is a worker. It gets no request, and this shell command adds a job to its queue.
    pub enqueue: Option<String>,
    /// A shell command that runs before each new key.
    pub before_command: Option<String>,
    /// Without these or a command, effects are judged by the IDs in the replies.
    pub counters: Vec<Counter>,
    /// The list among them is the command's own, so it is asked on whichever port that has.
    pub has_own_list: bool,
    pub command: Option<ServerCommand>,
    /// With it, the bodies are the arguments of this MCP tool.
    pub tool: Option<ToolUnderTest>,
    /// How many volleys `concurrent` sends, if the user has said.
    pub rounds: Option<u32>,
    pub timeout: Micros,
    /// For a shell command, which may need a program to start.
    pub shell_timeout: Micros,
    pub terms: ProbeTerms,
    pub secrets: Secrets,
}

#[derive(Default)]
pub struct RequestTemplate {
    /// With a command, only its path and query count. They are templates, as are the bodies and the headers.
    pub url: Endpoint,
    pub method: Method,
    pub body: String,
    pub crash_body: Option<String>,
    pub fail_body: Option<String>,
    pub headers: HeaderMap,
    /// These replace the headers of the same name.
    pub other_user: HeaderMap,
    /// `None` if a template says where the key goes.
    pub key_header: Option<HeaderName>,
    pub quotes_key: bool,
    pub is_webhook: bool,
    /// A shell command that prints the headers which sign a body.
    pub sign_command: Option<String>,
}

impl RequestTemplate {
    pub fn is_json(template: &str) -> bool {
        template.trim_start().starts_with(['{', '['])
            && ![MARKER, KEY].iter().any(|it| template.starts_with(it))
    }

    /// Whether the key is a field of a form, as the token is that guards against a double click.
    pub fn has_form_token(&self) -> bool {
        let is_form = match self.headers.get(CONTENT_TYPE) {
            Some(given) => given.to_str().is_ok_and(|media_type| media_type.to_lowercase().contains("form")),
            None => !Self::is_json(&self.body),
        };
        is_form && self.body.contains(KEY)
    }
}

impl ServerUnderTest {
    pub fn avoid_201(&mut self, avoids_201: bool) {
        if let Some(command) = &mut self.command {
            command.replies.avoids_201 = avoids_201;
        }
    }

    /// A tool may take no key, and claim that the same arguments twice do no harm.
    pub(super) fn has_key(&self) -> bool {
        self.tool.is_none() || self.request.body.contains(KEY)
    }

    pub fn source(&self) -> EffectSource {
        if !self.counters.is_empty() {
            EffectSource::Counter
        } else if self.command.is_some() {
            EffectSource::StandIn
        } else {
            EffectSource::ReplyIds
        }
    }

    /// Whether a count is a program of the user's. It may stop at the end of a page, or go through the server.
    pub fn has_own_counter(&self) -> bool {
        self.counters.iter().any(|counter| !matches!(counter, Counter::Table(_)))
    }

    pub fn databases(&self) -> &[Database] {
        self.command.as_ref().map_or(&[], |command| &command.databases)
    }

    /// What a sentence calls it.
    pub fn program(&self) -> &'static str {
        if self.enqueue.is_some() { "worker" } else { "server" }
    }
}
