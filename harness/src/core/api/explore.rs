//! `/api/explore`: the search, within bounds that keep the page quick.

use serde::Serialize;

use super::query::Query;
use super::reply::{ForPage, to_json, too_much};
use crate::core::error::Result;
use crate::core::input::word;
use crate::core::model::server::Server;
use crate::core::report::Report;
use crate::core::report::views::fault_words::fault_clause;
use crate::core::report::views::phrase::command;
use crate::core::strategy::{Catalog, Policy};
use crate::core::study::explore::{Bounds, Kinds, explore};
use crate::core::study::meter::Meter;
use crate::core::study::scenario::rule;

const MAX_FAULTS: u64 = 4;
/// All the groups together have this many.
const MAX_KINDS: usize = 20;
const MAX_SCHEDULES: u64 = 1_000_000;

#[derive(Serialize)]
struct ExploreExtras {
    menu: Vec<MenuEntry>,
}

#[derive(Serialize)]
struct MenuEntry {
    fault: String,
    text: String,
}

pub(super) fn answer(query: &Query, meter: &dyn Meter) -> Result<String> {
    query.allow(&["strategy", "faults", "kinds", "server"])?;
    let faults = word::whole("on the page, `faults`", query.get("faults").unwrap_or("3"), 0..=MAX_FAULTS)?;
    let mut servers = query.servers()?;
    let usual_kinds = if servers.is_empty() { Kinds::DEFAULT } else { Kinds::DEFAULT_WITH_SERVER };
    let (strategy_names, kind_names) = (query.list("strategy", "all"), query.list("kinds", usual_kinds));
    let kinds = Kinds::parse(&kind_names)?;
    let menu = kinds.menu(Policy::USUAL_TIMEOUT).faults;
    if menu.len() > MAX_KINDS {
        return Err(too_much(&format!("{MAX_KINDS} kinds of fault")));
    }
    let strategies = Catalog::standard()?.select(&strategy_names)?;

    let mut flags = vec![("--strategy", strategy_names.join(","))];
    flags.extend([("--faults", faults.to_string()), ("--kinds", kind_names.join(","))]);
    if servers.is_empty() {
        servers.push(Server::default());
    } else {
        flags.push(("--server", query.list("server", "").join(",")));
    }
    let bounds = Bounds { faults: faults as usize, schedules: MAX_SCHEDULES };
    let explored = explore(&strategies, &servers, &kinds, bounds, Vec::new(), meter)?;
    let menu =
        menu.iter().map(|fault| MenuEntry { fault: rule::show_fault(fault), text: fault_clause(fault) });
    let command = command("explore", flags.iter().flat_map(|(flag, value)| [*flag, value]));
    to_json(ForPage { report: explored.json(), more: ExploreExtras { menu: menu.collect() }, command })
}
