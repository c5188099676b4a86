//! The JSON API of the browser page, as a function from a path and a query to JSON text.
//!
//! It knows no HTTP, so the page's server and a build for the browser can both stand in front of
//! it. Names in a query pick only what is built in, never a file.
//!
//! Ask a [`Question`] for its [`Workload`] first, which refuses what is too large, and then for its
//! answer. `/api/compare?scenario=response-lost` gives the JSON of `retrylab scenario response-lost`, with
//! the cards that the page draws and the command that repeats it.

mod compare;
mod examples;
mod explore;
mod fault;
mod lab;
mod lab_request;
mod query;
mod reply;
mod workload;

use serde::Serialize;

use self::examples::{EXAMPLES, ExampleStrategy};
use self::lab_request::LabRequest;
use self::query::Query;
use self::reply::{to_json, without_flags};
pub use self::workload::Workload;
use crate::core::error::Result;
use crate::core::report::Report;
use crate::core::report::views::list::ListReport;
use crate::core::strategy::Catalog;
pub use crate::core::study::meter::{Meter, NoMeter};

#[derive(Clone, Copy)]
enum Topic {
    Catalog,
    Compare,
    Fault,
    Lab,
    Sweep,
    Explore,
}

pub struct Question {
    topic: Topic,
    query: Query,
}

impl Question {
    /// `None` if there is nothing at `path`. `query` is the part of a URL after its `?`.
    pub fn new(path: &str, query: &str) -> Option<Self> {
        let topic = match path {
            "/api/catalog" => Topic::Catalog,
            "/api/compare" => Topic::Compare,
            "/api/fault" => Topic::Fault,
            "/api/lab" => Topic::Lab,
            "/api/sweep" => Topic::Sweep,
            "/api/explore" => Topic::Explore,
            _ => return None,
        };
        Some(Self { topic, query: Query::parse(query) })
    }

    /// Takes a moment at most. An error means that the question is refused, and need not wait its turn.
    pub fn workload(&self) -> Result<Workload> {
        let runs = match self.topic {
            Topic::Catalog | Topic::Compare | Topic::Fault => return Ok(Workload::Instant),
            Topic::Explore => return Ok(Workload::SEARCH),
            Topic::Lab => LabRequest::for_lab(&self.query).map(|request| vec![request.settings]),
            Topic::Sweep => LabRequest::for_sweep(&self.query).map(|(_, runs)| runs),
        };
        runs.and_then(|runs| Workload::of_runs(&runs)).map_err(without_flags)
    }

    /// Does the work, and returns the answer as JSON text.
    pub fn answer(&self, meter: &dyn Meter) -> Result<String> {
        let answer = match self.topic {
            Topic::Catalog => catalog(&self.query),
            Topic::Compare => compare::answer(&self.query),
            Topic::Fault => fault::answer(&self.query),
            Topic::Lab => lab::answer(&self.query, meter),
            Topic::Sweep => lab::sweep(&self.query, meter),
            Topic::Explore => explore::answer(&self.query, meter),
        };
        answer.map_err(without_flags)
    }
}

#[derive(Serialize)]
struct CatalogJson<List> {
    #[serde(flatten)]
    list: List,
    examples: &'static [ExampleStrategy],
}

fn catalog(query: &Query) -> Result<String> {
    query.allow(&[])?;
    to_json(CatalogJson { list: ListReport::new(&Catalog::standard()?)?.json(), examples: EXAMPLES })
}
