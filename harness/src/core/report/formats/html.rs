//! Results as cards: a fragment for the page, or one self-contained file.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::svg::{diagram, tone_class};
use crate::core::input::{printable, printable_lines};
use crate::core::report::document::{Block, Card, Cell, Document, Labelled, Section, Table};

const THEME: &str = include_str!("../../../../web/theme.css");
const CARDS: &str = include_str!("../../../../web/cards.css");
const PRINT: &str = include_str!("../../../../web/print.css");
const PLAYER: &str = include_str!("../../../../web/player.js");

pub fn file(sections: &[Section], caveat: &str) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "retrylab report" }
                link rel="icon" href="data:,";
                style { (PreEscaped(THEME)) (PreEscaped(CARDS)) (PreEscaped(PRINT)) }
            }
            body {
                header.masthead { h1 { "retrylab" } p.disclaimer { (caveat) } }
                main { (PreEscaped(fragment(sections))) }
                script type="module" { (PreEscaped(PLAYER)) (PreEscaped("playReport();")) }
            }
        }
    };
    page.into_string() + "\n"
}

pub fn fragment(sections: &[Section]) -> String {
    let fragment = html! {
        @for section in sections {
            section.comparison id=[section.anchor.as_deref().map(id)] {
                (blocks(&section.before))
                (ending(&section.results))
                @if section.has_scoreboard && section.cards.len() > 1 { (scoreboard(&section.cards)) }
                @if !section.cards.is_empty() {
                    div.cards { @for content in &section.cards { (card(content)) } }
                }
                (ending(&section.after))
            }
        }
    };
    fragment.into_string()
}

/// The page's scripts know this prefix, and leave such links out of the address.
fn id(anchor: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
    format!("part-{}", utf8_percent_encode(anchor, ESCAPED))
}

/// The player hides these blocks until the last step has been shown.
fn ending(document: &Document) -> Markup {
    html! { @if !document.blocks.is_empty() { div.ending { (blocks(document)) } } }
}

/// The large figure, and what stands in for it while the steps are played. The player fills that in.
fn count(card: &Card, figure_name: Option<&str>) -> Markup {
    let steps = card.counted_steps().map(|steps| Value::from(steps).to_string());
    let words = if card.count == 1 { card.unit.one } else { card.unit.many };
    html! {
        p.tickets {
            span.final { b data-figure=[figure_name] { (card.count) } " " (words) }
            span.so-far { b data-counted=[steps] { "?" } " " (card.unit.so_far) }
        }
    }
}

fn card_class(card: &Card) -> Markup {
    html! { (tone_class(card.tone)) @if card.failure.is_some() { " failed" } }
}

fn scoreboard(cards: &[Card]) -> Markup {
    html! {
        ul.scoreboard {
            @for card in cards {
                li class=(card_class(card)) data-last=(card.lines.len()) {
                    a href={ "#" (id(&card.anchor)) } { (printable(&card.title)) }
                    (count(card, None))
                    p.badge.ending { (card.verdict) }
                }
            }
        }
    }
}

fn card(card: &Card) -> Markup {
    let lines = &card.lines;
    html! {
        article class={ "card " (card_class(card)) } id=(id(&card.anchor)) data-last=(lines.len()) {
            header {
                h3 { (printable(&card.title)) }
                p.about { (printable(&card.about)) }
                @if let Some(reason) = &card.failure { p.labelled.bad.failure.ending { b { "Failed: " } (printable(reason)) } }
            }
            div.score {
                (count(card, Some("tickets")))
                p.badge.ending data-figure="verdict" { (card.verdict) }
            }
            dl.facts.ending {
                @for fact in &card.facts {
                    div { dt { (fact.label) } dd.verified[fact.is_verified] data-figure=(fact.name) { (fact.text) } }
                }
            }
            div.picture {
                // The player shows this, and fills in the step in hand. It stays in sight when the count above has gone.
                div.caption hidden {
                    div.heading { b { (printable(&card.title)) } " " (count(card, None)) }
                    " " span {}
                }
                (diagram(lines, &card.title))
            }
            div.account {
                (ending(&card.notes))
                ol.steps {
                    @for (line, number) in lines.iter().zip(1..) {
                        li class=(tone_class(line.tone)) data-step=(number) {
                            span.when { (line.time()) " " (line.actor) } " " span.what { (printable(&line.text)) }
                        }
                    }
                }
                @if let Some(content) = &card.receipt { (receipt(card.receipt_heading, content)) }
            }
        }
    }
}

fn receipt(heading: &str, receipt: &Value) -> Markup {
    let text = format!("{receipt:#}\n");
    html! {
        details.receipt.ending open {
            summary { (heading) }
            pre tabindex="0" { (text) }
            a.button download="receipt.json" href={ "data:application/json," (utf8_percent_encode(&text, NON_ALPHANUMERIC)) } { "Download receipt" }
        }
    }
}

fn blocks(document: &Document) -> Markup {
    html! {
        @for block in &document.blocks {
            @match block {
                Block::Title(title) => h2 { (printable(title)) },
                Block::Heading(name, about) => h3 { (printable(name)) " " (printable(about)) },
                Block::Paragraph(text) => p.prose { (printable(text)) },
                Block::Labelled(Labelled { label, tone, text, .. }) => p class={ "labelled " (tone_class(*tone)) } { b { (printable(label)) ": " } (printable(text)) },
                Block::Command(label, command) => p.command { b { (label) ": " } code { (printable_lines(command)) } },
                Block::Table(content) => (table(content)),
                // Cards show traces and receipts. An excerpt may hold secrets, and this file gets passed around.
                Block::Trace(_) | Block::Receipt(_) | Block::Excerpt(..) => {},
                // No report with a diff is offered as HTML.
                Block::Diff(_) => {},
            }
        }
    }
}

fn table(table: &Table) -> Markup {
    html! {
        div.scroll tabindex="0" {
            table {
                thead { tr { @for (column, name) in table.header.iter().enumerate() { th.numeric[table.is_numeric(column)] { (printable(name)) } } } }
                tbody {
                    @for row in &table.rows {
                        tr {
                            @for (column, content) in row.iter().enumerate() {
                                td.numeric[table.is_numeric(column)] { (cell(content)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn cell(cell: &Cell) -> Markup {
    let text = html! { span class=(tone_class(cell.tone)) { (printable(&cell.text)) } };
    html! {
        @match &cell.link {
            Some(anchor) => a href={ "#" (id(anchor)) } { (text) },
            None => (text),
        }
        @if cell.has_failed { " " b.badge.bad { "failed" } }
    }
}
