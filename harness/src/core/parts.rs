//! The parts of the core that the crate `retrylab-test` is built from.
//!
//! That crate runs a user's own Rust code where the simulator would run a strategy. It has the same scenarios,
//! the same search and the same words, so it takes them from here. It pins this crate's exact version.

pub use super::error::{Error, Result};
pub use super::input::Source;
pub use super::model::conduct::{Conduct, worst_outcome};
pub use super::model::harm::Harm;
#[cfg(feature = "gateway")]
pub use super::model::observed::observed_step;
pub use super::model::outcome::{Outcome, Tally, Verdict};
pub use super::model::server::{Server, read as read_design};
pub use super::model::trace::{Answer, NoAnswer, Run, Step, Trace};
pub use super::report::document::Document;
pub use super::report::formats::text::plain as plain_text;
pub use super::report::views::run::{tally_cells, tally_header};
pub use super::report::views::snapshot::snapshot_of_one_run;
pub use super::strategy::restart::MAX_RESTARTS;
pub use super::strategy::{Catalog, Strategy};
pub use super::study::explore::{Bounds, Choice, ClientUnderTest, Kinds, Menu, Search, SearchedRun};
pub use super::study::meter::NoMeter;
pub use super::study::scenario::rule::{ErrorStatuses, show_all as show_rules};
pub use super::study::scenario::{
    Lists, Scenario, named as built_in_scenarios, read as read_scenario, simulate,
};
