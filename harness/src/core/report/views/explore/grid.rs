//! A search on several servers: the worst that happens to each pair, and the pairs that nothing broke.

use crate::core::model::harm::Harm;
use crate::core::report::document::{Cell, Document, Tone};
use crate::core::report::views::phrase::{count, grouped};
use crate::core::report::views::search::{faults, harm_label};
use crate::core::study::explore::{Exploration, Explored};

/// Adds a row for each server, and a column for each strategy.
pub(super) fn add_grid(document: &mut Document, explored: &Explored) {
    let by_server = explored.by_server();
    let names = by_server[0].iter().map(|exploration| &*exploration.strategy.name);
    let mut rows = Vec::new();
    for explorations in &by_server {
        let name = Cell::text(&explorations[0].server.name);
        rows.push(std::iter::once(name).chain(explorations.iter().map(cell)).collect());
    }
    document.table(std::iter::once("Server").chain(names), rows);

    let bound = explored.bounds.faults;
    let schedules = explored.explorations.iter().map(|exploration| exploration.searched.found.schedules);
    document.paragraph(format!(
        "Each cell is the worst harm, out of a duplicate, a false success and a false failure, and the \
         fewest faults that do it. \"None in {bound}\" means that no schedule of up to {} did any, in this \
         model. That is not a proof about production. The search tried {}.",
        faults(bound),
        count(schedules.sum(), "schedule"),
    ));
}

fn cell(exploration: &Exploration) -> Cell {
    match exploration.worst() {
        Some(found) => {
            Cell::text(format!("{} in {}", harm_label(found.harm), found.rules.len())).tone(Tone::Bad)
        }
        None if exploration.searched.complete => {
            Cell::text(format!("none in {}", exploration.searched.complete_to)).tone(Tone::Good)
        }
        None => Cell::text("cut short").tone(Tone::Warning),
    }
}

pub(super) fn add_unbroken(document: &mut Document, explored: &Explored) {
    let mut rows = Vec::new();
    let mut pairs = 0;
    for explorations in explored.by_server() {
        let unbroken: Vec<String> =
            explorations.iter().filter(|it| it.is_unbroken()).map(with_cost).collect();
        if !unbroken.is_empty() {
            pairs += unbroken.len() as u64;
            rows.push(vec![Cell::text(&explorations[0].server.name), Cell::text(unbroken.join(", "))]);
        }
    }
    let (all, within) = (grouped(explored.explorations.len() as u64), faults(explored.bounds.faults));
    if rows.is_empty() {
        return document.title(format!("None of the {all} pairs was shown to be safe within {within}"));
    }
    document.title(format!("Nothing broke {pairs} of the {all} pairs within {within}"));
    document.paragraph(
        "They can still leave the ticket unwritten. In brackets are the fewest faults that do so.",
    );
    document.table(["Server", "Strategies"], rows);
}

/// A client that never writes breaks nothing, so its name alone would flatter it.
fn with_cost(exploration: &Exploration) -> String {
    let name = &exploration.strategy.name;
    match exploration.searched.found.shortest(Harm::Undone) {
        Some(schedule) => format!("{name} ({})", schedule.len()),
        None => name.clone(),
    }
}
