//! Gets a service's profile and OpenAPI document, and binds them to the input.

use hyper::HeaderMap;
use serde_json::Value;

use super::ledger::{Terms, same_document};
use super::request::{Location, Request, SETUP_TIMEOUT};
use crate::check::wire::http::Endpoint;
use crate::core::error::{Error, Result};
use crate::core::input::Source;
use crate::core::model::profile::{Action, MAX_OPENAPI_BYTES, MAX_PROFILE_BYTES, Profile, warnings};
use crate::core::report::formats::diagnostic;
use crate::system::output::say;

/// A known request keeps the OpenAPI document that it began with, and its profile if that cannot be
/// fetched, so that neither a deploy nor an outage strands it.
pub(super) async fn resolve(
    request: &Request,
    input: &Value,
    saved: Option<&Terms>,
) -> Result<(Action, Terms)> {
    let profile = match &request.profile {
        Location::Given(source) => source.clone(),
        Location::Url(url) if !url.is_tls() && !url.is_loopback() => {
            return Err(Error::new("a profile on another machine has to come over https"));
        }
        Location::Url(url) => {
            let same_service = saved.filter(|terms| {
                Endpoint::parse("", &terms.origin).is_ok_and(|origin| origin.same_origin(url))
            });
            // Its origin is not known yet, so this request gets no credentials.
            match (fetch(url, &HeaderMap::new(), MAX_PROFILE_BYTES).await, same_service) {
                (Ok(source), _) => source,
                (Err(_), Some(terms)) => from_ledger("profile", &terms.profile),
                (Err(error), None) if error.help.is_some() => return Err(error),
                (Err(error), None) => return Err(error.help("check the URL. It is fetched without --header, so if it needs credentials, save it and pass the file")),
            }
        }
    };
    let root = profile.json()?;
    let declared = Profile::read(&root)?.action(request.action.as_deref())?;
    for warning in warnings(&root)? {
        say(&diagnostic::render_warning(&warning));
    }
    let origin = Endpoint::parse("the profile's origin", declared.origin)?;
    if let Location::Url(url) = &request.profile
        && !(url.same_origin(&origin) || url.is_loopback() && origin.is_loopback())
    {
        let error = Error::new(format!("the profile at {url} speaks for another origin, {origin}"));
        return Err(error.help("if you trust it with your input and credentials, save it and pass the file"));
    }
    let openapi = match (&request.openapi, saved.filter(|terms| same_document(&terms.profile, &profile.text)))
    {
        (Some(source), _) => source.clone(),
        (None, Some(terms)) => from_ledger("OpenAPI document", &terms.openapi),
        (None, None) => {
            let url = Endpoint::parse(
                "the profile's `openapi`",
                &format!("{}{}", declared.origin, declared.openapi.path("")),
            )?;
            fetch(&url, &request.headers, MAX_OPENAPI_BYTES).await?
        }
    };
    let action = declared.bind(&openapi, input)?;
    let terms = Terms {
        origin: action.origin.clone(),
        action_id: action.id.clone(),
        profile: profile.text.clone(),
        openapi: openapi.text,
        input: request.input.text.clone(),
    };
    Ok((action, terms))
}

async fn fetch(url: &Endpoint, headers: &HeaderMap, max_bytes: usize) -> Result<Source> {
    Source::decode(&url.to_string(), &url.fetch(headers, SETUP_TIMEOUT, max_bytes).await?)
}

fn from_ledger(what: &str, text: &str) -> Source {
    Source { name: format!("the ledger's {what}"), text: text.to_owned() }
}
