//! The lab's charts for a terminal: the times to an answer, and the load over time.

use retrylab_mock_service::{MILLISECOND, SECOND};

use crate::core::input::duration;
use crate::core::report::document::{Cell, Document, Tone};
use crate::core::report::views::phrase::{count, grouped};
use crate::core::study::lab::{Figures, LabRun, Load, STALL, Stretch};

const HISTOGRAM_WIDTH: f64 = 40.0;
const TIMELINE_WIDTH: f64 = 10.0;
const MAX_ROWS: usize = 20;

fn bar(value: f64, full: f64, width: f64) -> Cell {
    let bar = "█".repeat((value / full * width).round() as usize);
    Cell::text(if bar.is_empty() && value > 0.0 { "▏".to_owned() } else { bar })
}

pub(super) fn add_histogram(document: &mut Document, figures: &Figures, label: &str) {
    document.heading("Time to an answer", label);
    let rows = figures.bins.iter().map(|bin| {
        let [from, to] = [bin.from_ms, bin.to_ms].map(|millis| duration::show(millis * MILLISECOND));
        vec![
            Cell::text(format!("{from} to {to}")),
            Cell::number(grouped(bin.actions)),
            bar(bin.actions as f64, figures.actions as f64, HISTOGRAM_WIDTH),
        ]
    });
    document.table(["Time", "Actions", ""], rows);
}

/// Adds nothing for a run without load.
pub(super) fn add_timeline(document: &mut Document, run: &LabRun, label: &str) {
    let Some(load) = &run.figures.load else { return };
    // Once the arrivals have stopped, any service looks calm.
    let while_arriving = (load.last_arrival / (load.stride * SECOND)).max(1) as usize;
    let timeline = &load.timeline[..while_arriving.min(load.timeline.len())];
    let per_row = match timeline.len().div_ceil(MAX_ROWS) {
        few @ ..=2 => few.max(1),
        more => more.next_multiple_of(5),
    };
    let mut points = Vec::new();
    for parts in timeline.chunks(per_row) {
        let (sums, seconds) = (Stretch::joined(parts), (parts.len() as u64 * load.stride) as f64);
        let longest_queue = parts.iter().map(|part| part.waiting).max().unwrap_or(0);
        points.push([sums.calls as f64 / seconds, sums.succeeded as f64 / seconds, longest_queue as f64]);
    }
    let highest = |column: usize| points.iter().map(|point| point[column]).fold(f64::MIN_POSITIVE, f64::max);
    // Calls and successes share a scale, so that the gap between them shows.
    let scales = [highest(0).max(highest(1)), highest(0).max(highest(1)), highest(2)];
    let rows = points.iter().zip(0..).map(|(point, row)| {
        let mut cells = vec![Cell::number(format!("{}s", grouped(row * per_row as u64 * load.stride)))];
        for (value, full) in point.iter().zip(scales) {
            let is_small = full < 10.0 && value.fract() != 0.0;
            let text = if is_small { format!("{value:.2}") } else { grouped(value.round() as u64) };
            cells.extend([Cell::number(text), bar(*value, full, TIMELINE_WIDTH)]);
        }
        cells
    });
    document.heading("Load over time", label);
    document.table(["From", "Calls/s", "", "Successes/s", "", "Queue", ""], rows);
    let tone = if load.ends_well() { Tone::Good } else { Tone::Bad };
    document.labelled(load_verdict(load), tone, load_reason(load));
    if run.settings.stalls() && load.last_arrival < STALL.end {
        document.note(
            "The last action arrives before the stall is over. Raise --actions to see what follows it.",
        );
    } else if load.ends_too_soon() {
        document.note("The actions end within five seconds of the event, which is too soon to judge. Raise --actions to see what follows it.");
    }
}

/// With no event there is nothing to recover from.
pub fn load_verdict(load: &Load) -> &'static str {
    match (load.event_end.is_some(), load.ends_well()) {
        (true, true) => "Recovered",
        (true, false) => "Not recovered",
        (false, true) => "Keeps up",
        (false, false) => "Falls behind",
    }
}

pub fn load_reason(load: &Load) -> String {
    let (succeeded, all) = (grouped(load.last_successes), grouped(load.last_actions));
    let successes = format!("{succeeded} of the {all} actions of the last five seconds succeeded");
    if load.has_drained() {
        format!("the queue drains, and {successes}.")
    } else {
        format!("the queue does not drain, and ends at {}. {successes}.", count(load.last_waiting(), "write"))
    }
}
