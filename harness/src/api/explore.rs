//! `/api/explore`: the search, within bounds that keep the page quick.

use super::{ForPage, Query, to_json, too_much};
use crate::error::Result;
use crate::input::word;
use crate::model::server::Server;
use crate::report::Report;
use crate::report::views::phrase::command;
use crate::strategy::{Catalog, Policy};
use crate::study::explore::{Bounds, Kinds, explore};
use crate::study::meter::Meter;

const MAX_FAULTS: u64 = 4;
const MAX_KINDS: usize = 16;
const MAX_SCHEDULES: u64 = 1_000_000;

pub(super) fn answer(query: &Query, meter: &dyn Meter) -> Result<String> {
    query.allow(&["strategy", "faults", "kinds"])?;
    let faults = word::whole("on the page, `faults`", query.get("faults").unwrap_or("3"), 0..=MAX_FAULTS)?;
    let (strategy_names, kind_names) = (query.list("strategy", "all"), query.list("kinds", Kinds::DEFAULT));
    let kinds = Kinds::parse(&kind_names)?;
    if kinds.menu(Policy::USUAL_TIMEOUT).faults.len() > MAX_KINDS {
        return Err(too_much(&format!("{MAX_KINDS} kinds of fault")));
    }
    let strategies = Catalog::standard()?.select(&strategy_names)?;
    let bounds = Bounds { faults: faults as usize, schedules: MAX_SCHEDULES };
    let explored = explore(&strategies, &[Server::default()], &kinds, bounds, Vec::new(), meter)?;
    let arguments = [
        "--strategy",
        &strategy_names.join(","),
        "--faults",
        &faults.to_string(),
        "--kinds",
        &kind_names.join(","),
    ];
    to_json(ForPage { report: explored.json(), more: (), command: command("explore", arguments) })
}
