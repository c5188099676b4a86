//! Services that POST to the name of a procedure, as Twirp, Connect, Slack and Google's custom methods do.

use std::sync::Arc;

use super::call::{Call, Harmless, Incoming, Protocol};
use super::verbs::harmless_by_name;

pub(super) const PROTOCOL: Protocol = Protocol { recognise, ..Protocol::DEFAULT };

/// A write of theirs is like any other POST, so only the reads are recognised.
#[derive(Debug)]
struct Read(Harmless);

/// The name is in `/pkg.Service/GetUser`, `/api/users.list` or `/v1/queue:getIamPolicy`. A plain
/// `/list` may be a shopping list, so it is none.
fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    let last = request.path.rsplit('/').next()?;
    let name = match last.rsplit_once(['.', ':']) {
        Some((_, name)) => name,
        None if last.starts_with(|first: char| first.is_ascii_uppercase()) => last,
        None => return None,
    };
    Some(Arc::new(Read(harmless_by_name(name)?)))
}

impl Call for Read {
    fn harmless(&self) -> Option<Harmless> {
        Some(self.0)
    }
}
