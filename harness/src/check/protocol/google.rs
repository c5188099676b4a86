//! Google's APIs, which take a key as `requestId` (AIP-155).

use super::call::{Incoming, Protocol};

pub(super) const PROTOCOL: Protocol = Protocol { own_key_member, ..Protocol::DEFAULT };

/// Where the body is the resource, as in a Create method, the key is in the query. In a body it counts
/// only if the request looks like Google's, because most other services only log such an ID.
fn own_key_member(request: &Incoming) -> Option<&'static str> {
    let is_googles = request.headers.contains_key("x-goog-api-client") || has_resource_name(request.path);
    let places: &[&str] = if is_googles {
        &["?requestId", "?request_id", "/requestId", "/request_id"]
    } else {
        &["?requestId"]
    };
    places.iter().copied().find(|name| request.content.members.has(name))
}

/// As in `/v1/projects/p/locations/l/jobs`. Many other APIs have projects, so that word is not enough.
fn has_resource_name(path: &str) -> bool {
    let segments: Vec<&str> = path.split('/').collect();
    segments
        .windows(3)
        .any(|three| matches!(three, ["projects", _, "locations" | "zones" | "regions" | "global"]))
}
