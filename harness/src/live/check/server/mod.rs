//! `check-server`: probes the user's own service for idempotency faults.

mod identity;
mod probes;
mod session;

use hyper::header::HeaderName;
use hyper::{HeaderMap, Method};
use retrylab_mock_service::Micros;

use self::session::Session;
use super::Effects;
use crate::error::Result;
use crate::live::http::Endpoint;
use crate::study::meter::Meter;
use crate::study::server_check::{Probe, ProbeFinding, Probed};

pub const MARKER: &str = "{marker}";

pub struct ServerUnderTest {
    pub url: Endpoint,
    pub method: Method,
    /// Templates with [`MARKER`] in them.
    pub body: String,
    pub crash_body: Option<String>,
    pub headers: HeaderMap,
    /// These replace the headers of the same name.
    pub other_user: HeaderMap,
    pub key_header: HeaderName,
    /// Without it, effects are judged by the IDs in the replies.
    pub effects: Option<Effects>,
    pub timeout: Micros,
    /// How long a busy key is given to come free, and a write to be counted.
    pub patience: Micros,
}

impl ServerUnderTest {
    /// Takes the values of the headers out of `text`, because a service or a counting command may echo them.
    pub fn without_secrets(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for value in self.headers.values().chain(self.other_user.values()) {
            let value = String::from_utf8_lossy(value.as_bytes());
            // A very short word would be found in IDs by chance.
            for part in value.split([' ', ';', '=', ',', '"']).filter(|part| part.len() >= 4) {
                let in_json = part.replace('/', "\\/");
                let in_url: String = form_urlencoded::byte_serialize(part.as_bytes()).collect();
                for spelling in [part, &in_json, &in_url] {
                    text = text.replace(spelling, "REDACTED");
                }
            }
        }
        text
    }
}

/// Fails, and probes nothing, unless one plain request is seen to make one effect.
pub async fn check(target: &ServerUnderTest, probes: &[Probe], meter: &dyn Meter) -> Result<Vec<Probed>> {
    let mut session = Session::open(target).await?;
    let mut results = Vec::new();
    meter.begin("probes", probes.len() as u64);
    for &probe in probes {
        let finding = probes::run(probe, &mut session)
            .await
            .unwrap_or_else(|error| ProbeFinding::Untested(error.to_string()));
        let (effects, exchanges) = session.take_record();
        results.push(Probed { probe, finding, effects, exchanges });
        meter.advance(1);
    }
    Ok(results)
}
