//! What the reports of `check-client` say about the calls of the clean run.

use serde::Serialize;

use crate::check::client::judge::result::Control;
use crate::check::job::{CallRole, CleanCall, KeyLocation};
use crate::check::protocol::Harmless;
use crate::core::report::document::{Cell, Document};
use crate::core::report::views::phrase::count;

const MAX_CLEAN_ROWS: usize = 20;

/// Lists the calls of the clean run and what each was taken for, unless it is one plain write.
pub(super) fn add_clean_run(document: &mut Document, control: &Control) {
    let calls = clean_calls(control);
    if calls.is_empty() || (calls.len() == 1 && calls[0].role == "write") {
        return;
    }
    let mut rows = Vec::new();
    for alike in calls.chunk_by(|left, right| {
        (&left.group, &left.taken_for) == (&right.group, &right.taken_for) && calls.len() > MAX_CLEAN_ROWS
    }) {
        let (numbers, operation) = match alike {
            [first, .., last] => (format!("{}-{}", first.call, last.call), &first.group),
            _ => (alike[0].call.to_string(), &alike[0].operation),
        };
        rows.push(vec![Cell::number(numbers), Cell::text(operation), Cell::text(&alike[0].taken_for)]);
    }
    let left_out = rows.len().saturating_sub(MAX_CLEAN_ROWS);
    document.heading("The clean run", "its calls without faults");
    document.table(["Call", "Operation", "Taken for"], rows.into_iter().take(MAX_CLEAN_ROWS));
    if left_out > 0 {
        document.note(format!("{} more are listed with --json.", count(left_out as u64, "row")));
    }
}

#[derive(Serialize)]
pub(super) struct CleanCallJson {
    call: usize,
    operation: String,
    role: &'static str,
    taken_for: String,
    #[serde(skip)]
    group: String,
}

pub(super) fn clean_calls(control: &Control) -> Vec<CleanCallJson> {
    let describe = |(call, number): (&CleanCall, usize)| CleanCallJson {
        call: number,
        operation: control.clean.name_of(&call.request, call.write),
        role: if call.request.is_write() { "write" } else { "harmless" },
        taken_for: match call.request.items.len() {
            0 | 1 => taken_for(call),
            items => format!("{items} items: {}", taken_for(call)),
        },
        group: call.template.to_string(),
    };
    control.clean.calls.iter().zip(1..).map(describe).collect()
}

fn taken_for(call: &CleanCall) -> String {
    let why = match (call.request.role, call.request.key.as_ref().map(|key| &key.location)) {
        (CallRole::Write, None) => return "a write, with no key".to_owned(),
        (CallRole::Write, Some(KeyLocation::Path)) => return "a write, whose key is its path".to_owned(),
        (CallRole::Write, Some(KeyLocation::PrimaryKey(members))) => {
            return format!("a write, whose primary key is {members}");
        }
        (CallRole::Write, Some(KeyLocation::Header(name))) => return format!("a write, key in {name}"),
        (CallRole::Write, Some(location @ KeyLocation::Members(names))) => {
            return format!("a write, key in {}", location.argument().unwrap_or(&names[0]));
        }
        (CallRole::Harmless(Harmless::ReadOnlyTool), _) => "a read-only tool",
        (CallRole::Harmless(Harmless::Read), _) => "a read",
        (CallRole::Harmless(Harmless::Telemetry), _) => "a report to a monitor",
        (CallRole::Harmless(Harmless::Token), _) => "a token request",
        (CallRole::Harmless(Harmless::Query(why)), _) => why,
        (CallRole::Harmless(Harmless::Model), _) => "a call to a model",
        (CallRole::Harmless(Harmless::Declared), _) => "you said so",
        (CallRole::Harmless(Harmless::LeftOut), _) => "not among the writes that you named",
    };
    format!("harmless: {why}")
}
