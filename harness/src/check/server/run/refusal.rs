//! Says why a plain request did not succeed, and what to change.

use super::session::Session;
use crate::check::server::judge::Exchange;
use crate::core::error::Error;
use crate::core::input::word::clip;
use crate::core::model::trace::{Answer, NoAnswer};

impl Session<'_> {
    pub fn refusal(&self, reply: &Exchange) -> Error {
        let body = clip(&self.target.secrets.hide_in_body(String::from_utf8_lossy(&reply.body).trim()), 200);
        let with_body = |code: u16| format!("{code}{}{body}", if body.is_empty() { "" } else { ": " });
        let speaks_of = |words: &[&str]| words.iter().any(|word| body.to_lowercase().contains(word));
        let stray_output = self.mcp.as_ref().and_then(|client| client.stray_output());
        let (got, help) = match reply.answer {
            Answer::Status { .. } if reply.tool_reply.is_some() => {
                (format!("the error `{body}`"), "check --args against the tool's schema")
            }
            Answer::Nothing(NoAnswer::Oversized) => {
                ("a reply that is too large to read".to_owned(), "have it return less for this body")
            }
            Answer::Nothing(_) if stray_output.is_some() => {
                ("no answer".to_owned(), stray_output.as_deref().unwrap_or_default())
            }
            Answer::Nothing(NoAnswer::TimedOut) => {
                ("no answer".to_owned(), "if the service is just slow, raise --timeout")
            }
            Answer::Nothing(NoAnswer::Truncated) => {
                ("a reply that was cut off".to_owned(), self.target.request.url.help_for_a_cut_reply())
            }
            Answer::Nothing(_) => ("no answer".to_owned(), "see whether the server has crashed"),
            Answer::Status { code: code @ 300..=399, .. } if self.target.request.is_webhook => (
                format!("{code}, which the sender of a webhook takes for a failure"),
                "have the receiver answer with 2xx, or give the final URL",
            ),
            Answer::Status { code: code @ 300..=399, .. } => {
                (format!("{code}, and redirects are not followed"), "give the final URL")
            }
            // Such a reply is the likeliest to quote the credentials, in a form that cannot be foreseen.
            Answer::Status { code: code @ (401 | 403), .. } if self.target.request.sign_command.is_some() => {
                (code.to_string(), "check the secret and the headers of --sign-cmd")
            }
            Answer::Status { code: code @ (401 | 403), .. } if self.mcp.is_some() => {
                (code.to_string(), "give the credentials with --header")
            }
            Answer::Status { code, .. } if self.mcp.is_some() => {
                (with_body(code), "check the URL, --args and --header")
            }
            Answer::Status { code: code @ (401 | 403), .. } => {
                (code.to_string(), "give the credentials with --header, or sign the body with --sign-cmd")
            }
            Answer::Status { code, .. } if speaks_of(&["signature"]) => {
                (with_body(code), "sign the body with --sign-cmd")
            }
            Answer::Status { code, .. }
                if speaks_of(&["quot", "structured"]) && !self.target.request.quotes_key =>
            {
                (with_body(code), "if the key has to be in quotes, add --quote-key")
            }
            Answer::Status { code: code @ 500.., .. } if !self.target.databases().is_empty() => {
                (with_body(code), "see the server's stderr, and whether its tables exist")
            }
            Answer::Status { code: code @ 500.., .. } if self.downstream.is_some() => (
                with_body(code),
                "check that the server calls DOWNSTREAM_URL. Fixed URLs need --intercept, and a client that heeds HTTPS_PROXY. If it needs a certain reply from there, give it with --reply",
            ),
            Answer::Status { code, .. } => (with_body(code), "check the URL, --body and --header"),
        };
        Error::new(format!("a plain request got {got}")).help(help).inconclusive()
    }
}
