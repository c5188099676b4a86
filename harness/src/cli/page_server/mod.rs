//! `ui`: serves the page, and answers its questions from the engine.
//!
//! The page's files are compiled in, so no request can reach the disk. It takes only GET and HEAD, and
//! `guard` turns other web sites away. For example, `GET /api/lab` becomes a [`Question`], and waits in
//! `jobs` until there is room for work of its size.

mod guard;
mod jobs;

use std::net::SocketAddr;

use hyper::header::{ALLOW, CACHE_CONTROL, CONTENT_SECURITY_POLICY, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::http::request::Parts;
use hyper::{Method, Response};
use retrylab_mock_service::http::{Body, accept, full, problem, respond, respond_within_room};
use tokio::net::TcpListener;

use crate::core::api::{Question, Workload};
use crate::core::error::Result;

const POLICY: &str =
    "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! web_files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../../web/", $name)))),*] };
}

/// The files of the page, by name.
const FILES: &[(&str, &str)] = web_files![
    "index.html",
    "theme.css",
    "cards.css",
    "page.css",
    "lab.css",
    "print.css",
    "app.js",
    "address.js",
    "api.js",
    "engine.js",
    "dom.js",
    "places.js",
    "compare.js",
    "scenario-picker.js",
    "faults.js",
    "player.js",
    "lab.js",
    "lab-words.js",
    "knobs.js",
    "tiles.js",
    "trade-off.js",
    "timeline.js",
    "missions.js",
    "explore.js",
    "verdicts.js",
];

/// Serves for ever. `bound` is the address that the listener was asked for.
pub async fn serve(listener: TcpListener, bound: SocketAddr) {
    accept(listener, move |request| async move {
        let mut response = answer(request.into_parts().0, bound).await;
        for (name, value) in [
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (CACHE_CONTROL, "no-store"),
            (ALLOW, "GET, HEAD"),
        ] {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        Ok(response)
    })
    .await;
}

async fn answer(request: Parts, bound: SocketAddr) -> Response<Body> {
    let path = request.uri.path();
    if let Some(why) = guard::refusal(&request, bound.ip()) {
        return problem(403, why);
    }
    if ![Method::GET, Method::HEAD].contains(&request.method) {
        return problem(405, "Everything here is read with GET.");
    }
    if let Some(response) = file(path) {
        return response;
    }
    let Some(question) = Question::new(path, request.uri.query().unwrap_or_default()) else {
        return problem(404, "There is nothing at this path.");
    };
    match work_out(question).await {
        Some(Ok(json)) => respond_within_room(200, "application/json", json),
        Some(Err(error)) => problem(400, &error.to_string()),
        None => problem(500, "The work could not be done."),
    }
}

fn file(path: &str) -> Option<Response<Body>> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (name, content) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "text/html; charset=utf-8",
    };
    Some(respond(200, media_type, full(*content)))
}

/// A question is sized first, so that one that is too large is refused without waiting for the others.
async fn work_out(question: Question) -> Option<Result<String>> {
    let (workload, question) = jobs::run(Workload::Instant, |_| (question.workload(), question)).await?;
    match workload {
        Ok(workload) => jobs::run(workload, move |meter| question.answer(meter)).await,
        Err(refusal) => Some(Err(refusal)),
    }
}
