//! `ui`: serves the page, and answers its questions from the engine.

mod guard;
mod jobs;

use std::net::SocketAddr;

use hyper::header::{ALLOW, CACHE_CONTROL, CONTENT_SECURITY_POLICY, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::http::request::Parts;
use hyper::{Method, Response};
use retrylab_mock_service::http::{Body, accept, full, problem, respond};
use tokio::net::TcpListener;

use crate::api::Question;
use crate::report::formats::html;

const POLICY: &str =
    "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const ASSETS: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("../../../web/index.html")),
    ("/theme.css", CSS, html::THEME),
    ("/cards.css", CSS, html::CARDS),
    ("/page.css", CSS, include_str!("../../../web/page.css")),
    ("/player.js", SCRIPT, html::PLAYER),
    ("/app.js", SCRIPT, include_str!("../../../web/app.js")),
    ("/api.js", SCRIPT, include_str!("../../../web/api.js")),
    ("/dom.js", SCRIPT, include_str!("../../../web/dom.js")),
    ("/compare.js", SCRIPT, include_str!("../../../web/compare.js")),
    ("/faults.js", SCRIPT, include_str!("../../../web/faults.js")),
    ("/lab.js", SCRIPT, include_str!("../../../web/lab.js")),
    ("/figures.js", SCRIPT, include_str!("../../../web/figures.js")),
    ("/missions.js", SCRIPT, include_str!("../../../web/missions.js")),
    ("/explore.js", SCRIPT, include_str!("../../../web/explore.js")),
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
    if let Some((_, media_type, content)) = ASSETS.iter().find(|(known, ..)| *known == path) {
        return respond(200, media_type, full(*content));
    }
    let Some(question) = Question::new(path, request.uri.query().unwrap_or_default()) else {
        return problem(404, "There is nothing at this path.");
    };
    match jobs::run(question.workload(), move |meter| question.answer(meter)).await {
        Some(Ok(json)) => respond(200, "application/json", full(json)),
        Some(Err(error)) => problem(400, &error.to_string()),
        None => problem(500, "The work could not be done."),
    }
}
