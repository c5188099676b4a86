//! What a check takes on trust about each call, because the stand-in cannot know it of the real service.

use retrylab_mock_service::CallKind;

use super::key::KeyLocation;
use super::request::{CallRole, JobRequest};
use crate::check::protocol::Harmless;
use crate::core::input::word::{self, some_of};

/// Each operation that is trusted with a key has to be looked up in the real service's manual, so up to this many are all named.
const MAX_KEYED_OPERATIONS: usize = 50;

/// What has to hold for a repeat of a call to do no harm.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// The service honours the key that is in this place.
    Key(String),
    /// It knows a repeat by its path.
    Path,
    /// The call writes nothing that matters. The text says why we think so.
    Harmless(&'static str),
}

impl Trust {
    /// `None` for a write without a key, and for a read of the built-in service's own.
    pub fn of(request: &JobRequest) -> Option<Self> {
        let CallRole::Harmless(harmless) = request.role else {
            return Some(match &request.key.as_ref()?.location {
                KeyLocation::Header(name) => Self::Key(header_name(name)),
                location @ KeyLocation::Members(names) => match location.argument() {
                    Some(name) => Self::Key(format!("the argument {name}")),
                    None => Self::Key(format!("the member {}", any_item(names.first()?))),
                },
                KeyLocation::Path => Self::Path,
                KeyLocation::PrimaryKey(members) => Self::Key(format!("{members} as the primary key")),
            });
        };
        Some(Self::Harmless(match harmless {
            _ if request.reads_a_ticket() || request.kind() == CallKind::Status => return None,
            Harmless::Read => "going by the method",
            Harmless::Telemetry => "as a report to a monitor",
            Harmless::Token => "as with any request for a token",
            Harmless::Query(_) => "going by the name",
            Harmless::ReadOnlyTool => "going by the tool's definition",
            Harmless::Model => "apart from what a model costs",
            Harmless::Declared => "as --harmless says",
            Harmless::LeftOut => "since --submit leaves it out",
        }))
    }

    /// Whether it is about how the service knows a repeat, which a real service shows for itself.
    pub fn is_in_the_service(&self) -> bool {
        !matches!(self, Self::Harmless(_))
    }
}

/// One sentence for each thing that is trusted, with the operations that it is trusted for.
/// `service` is how the sentences name the real service.
pub fn sentences<'a>(trusted: impl IntoIterator<Item = &'a (Trust, String)>, service: &str) -> Vec<String> {
    let mut sorted: Vec<&(Trust, String)> = trusted.into_iter().collect();
    sorted.sort();
    sorted.dedup();
    let mut sentences = Vec::new();
    for alike in sorted.chunk_by(|left, right| left.0 == right.0) {
        let operations: Vec<String> = alike.iter().map(|(_, operation)| operation.clone()).collect();
        let is_named_in_full = alike[0].0.is_in_the_service() && operations.len() <= MAX_KEYED_OPERATIONS;
        let operations = if is_named_in_full { word::list(&operations, "and") } else { some_of(&operations) };
        sentences.push(match &alike[0].0 {
            Trust::Key(place) => format!("{service} honours {place} on {operations}."),
            Trust::Path => {
                format!("{service} takes a repeat of {operations} to the same path for the same write.")
            }
            Trust::Harmless(why) => format!("It does no harm to repeat {operations}, {why}."),
        });
    }
    sentences
}

/// A header that a flag names has lost its capitals.
fn header_name(name: &str) -> String {
    if name.contains(char::is_uppercase) { name.to_owned() } else { format!("the header {name}") }
}

/// Each item of a batch has its key in the same place, so `/items/0/key` is told as `/items/*/key`.
fn any_item(member: &str) -> String {
    let parts = member.split('/').map(|part| if part.parse::<usize>().is_ok() { "*" } else { part });
    parts.collect::<Vec<_>>().join("/")
}
