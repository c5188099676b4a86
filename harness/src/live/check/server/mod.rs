//! `check-server`: probes the user's own service for idempotency faults.

mod identity;
mod probes;
mod session;

use hyper::header::HeaderName;
use hyper::{HeaderMap, Method};
use retrylab_mock_service::Micros;
pub use session::{Exchange, Sent};

use self::session::Session;
use super::Effects;
use crate::error::Result;
use crate::input::words;
use crate::live::http::Endpoint;
use crate::study::meter::Meter;

pub const MARKER: &str = "{marker}";

words! {
    Probe "probe" {
        Repeat = "repeat",
        Concurrent = "concurrent",
        OtherBody = "other-body",
        Disconnect = "disconnect",
        TwoKeys = "two-keys",
        OtherUser = "other-user",
        CrashAfterWrite = "crash-after-write",
    }
}

words! {
    Grade "verdict" {
        Pass = "pass",
        Warn = "warn",
        Fail = "fail",
        Skipped = "skipped",
        Inconclusive = "inconclusive",
    }
}

/// What a probe saw.
#[derive(Clone, Debug, PartialEq)]
pub enum ProbeFinding {
    Passed,
    WroteAgain,
    RacedIntoDuplicates,
    RanOtherBody,
    ReplayedForOtherBody,
    KeyStuck,
    SecondKeyIgnored,
    ReplayedToOtherUser,
    RanAgainAfterFailure,
    RepeatNotReplayed,
    RefusedWithout422,
    ErrorsUnderLoad,
    NoOverlap,
    FirstWriteUnseen,
    KeysSharedByUsers,
    OtherWriteUnseen,
    /// The flag that it needs.
    NotAsked(&'static str),
    /// Why the probe shows nothing.
    Untested(String),
}

impl ProbeFinding {
    pub fn grade(&self) -> Grade {
        use ProbeFinding::*;
        match self {
            Passed => Grade::Pass,
            WroteAgain | RacedIntoDuplicates | RanOtherBody | ReplayedForOtherBody | KeyStuck
            | SecondKeyIgnored | ReplayedToOtherUser | RanAgainAfterFailure => Grade::Fail,
            RepeatNotReplayed | RefusedWithout422 | ErrorsUnderLoad | NoOverlap | FirstWriteUnseen
            | KeysSharedByUsers | OtherWriteUnseen => Grade::Warn,
            NotAsked(_) => Grade::Skipped,
            Untested(_) => Grade::Inconclusive,
        }
    }
}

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
    /// A service or a counting command may echo the headers.
    pub fn without_secrets(&self, text: &str) -> String {
        let values = self.headers.values().chain(self.other_user.values());
        values.fold(text.to_owned(), |text, value| {
            let value = String::from_utf8_lossy(value.as_bytes());
            // A very short word would be found in IDs by chance.
            let parts = value.split([' ', ';', '=', ',', '"']).filter(|part| part.len() >= 4);
            let spellings = parts.flat_map(|part| {
                [
                    part.to_owned(),
                    part.replace('/', "\\/"),
                    form_urlencoded::byte_serialize(part.as_bytes()).collect(),
                ]
            });
            spellings.fold(text, |text, spelling| text.replace(&spelling, "REDACTED"))
        })
    }
}

pub struct Probed {
    pub probe: Probe,
    pub finding: ProbeFinding,
    pub effects: Option<u64>,
    pub exchanges: Vec<Exchange>,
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
