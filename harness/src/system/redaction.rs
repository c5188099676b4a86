//! Takes every text of a report through the checker's redactor, before a format wraps or escapes it.
//!
//! Until the checker has set one, nothing is changed. So simulated output never depends on the environment.

use std::sync::OnceLock;

use serde_json::Value;

use crate::core::report::document::{Block, DiffLine, Document, Line, Section, Suite};

/// These members of JSON hold one of retrylab's fixed words, which programs rely on.
const FIXED_WORDS: [&str; 7] = ["verdict", "outcome", "kind", "actor", "role", "strategy", "probe"];

static REDACTOR: OnceLock<fn(&str) -> String> = OnceLock::new();

pub fn set_redactor(redactor: fn(&str) -> String) {
    REDACTOR.get_or_init(|| redactor);
}

pub(super) fn is_on() -> bool {
    REDACTOR.get().is_some()
}

pub(super) fn text(text: &mut String) {
    if let Some(redactor) = REDACTOR.get() {
        *text = redactor(text);
    }
}

pub fn line(line: &mut Line) {
    text(&mut line.text);
    text(&mut line.label);
}

pub(super) fn document(document: &mut Document) {
    for block in &mut document.blocks {
        match block {
            Block::Title(words) | Block::Paragraph(words) => text(words),
            Block::Command(_, words) | Block::Excerpt(_, words) => text(words),
            Block::Heading(name, about) => {
                text(name);
                text(about);
            }
            Block::Labelled(labelled) => {
                text(&mut labelled.label);
                text(&mut labelled.text);
            }
            Block::Table(table) => {
                for cell in table.rows.iter_mut().flatten() {
                    text(&mut cell.text);
                    cell.link.iter_mut().for_each(text);
                }
            }
            Block::Diff(lines) => {
                for DiffLine::Removed(words) | DiffLine::Added(words) | DiffLine::Kept(words) in lines {
                    text(words);
                }
            }
            Block::Trace(lines) => lines.iter_mut().for_each(line),
            // Only a simulated strategy has one of these.
            Block::Receipt(_) => {}
        }
    }
}

pub(super) fn section(section: &mut Section) {
    section.anchor.iter_mut().for_each(text);
    for part in [&mut section.before, &mut section.results, &mut section.after] {
        document(part);
    }
    for card in &mut section.cards {
        for words in [&mut card.anchor, &mut card.title, &mut card.about] {
            text(words);
        }
        card.lines.iter_mut().for_each(line);
        card.receipt.iter_mut().for_each(json);
        document(&mut card.notes);
    }
}

pub(super) fn suite(suite: &mut Suite) {
    text(&mut suite.name);
    for case in &mut suite.cases {
        text(&mut case.name);
        if let Some((_, why)) = &mut case.problem {
            text(why);
        }
        document(&mut case.details);
    }
}

pub(super) fn json(value: &mut Value) {
    match value {
        Value::String(words) => text(words),
        Value::Array(items) => items.iter_mut().for_each(json),
        Value::Object(members) => {
            for (name, member) in members {
                if !(member.is_string() && FIXED_WORDS.contains(&&**name)) {
                    json(member);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
