//! The user's server, and how to call it and count its effects.

use hyper::header::HeaderName;
use hyper::{HeaderMap, Method};
use retrylab_mock_service::Micros;

use super::launch::ServerCommand;
use super::tool::ToolUnderTest;
use crate::check::effects::Counter;
use crate::check::secrets::Secrets;
use crate::check::server::judge::EffectSource;
use crate::check::wire::http::Endpoint;
use crate::check::wire::template;

pub struct ServerUnderTest {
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
    pub sign_timeout: Micros,
    /// Without it or a command, effects are judged by the IDs in the replies.
    pub effects: Option<Counter>,
    pub command: Option<ServerCommand>,
    /// With it, the bodies are the arguments of this MCP tool.
    pub tool: Option<ToolUnderTest>,
    /// How many volleys `concurrent` sends, if the user has said.
    pub rounds: Option<u32>,
    pub timeout: Micros,
    /// How long a busy key is given to come free, and a write to be counted.
    pub patience: Micros,
    pub secrets: Secrets,
}

impl ServerUnderTest {
    pub fn avoid_201(&mut self, avoids_201: bool) {
        if let Some(command) = &mut self.command {
            command.replies.avoids_201 = avoids_201;
        }
    }

    /// A tool may take no key, and claim that the same arguments twice do no harm.
    pub(super) fn has_key(&self) -> bool {
        self.tool.is_none() || self.body.contains(template::KEY)
    }

    pub fn source(&self) -> EffectSource {
        match (&self.command, &self.effects) {
            (Some(_), _) => EffectSource::StandIn,
            (None, Some(_)) => EffectSource::Counter,
            (None, None) => EffectSource::ReplyIds,
        }
    }
}
