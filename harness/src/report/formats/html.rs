//! Results as cards: a fragment for the page, or one self-contained file.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::svg::{diagram, tone_class};
use super::{printable, printable_lines};
use crate::report::document::{Block, Card, Document, Labelled, Section, Table};

pub const THEME: &str = include_str!("../../../web/theme.css");
pub const CARDS: &str = include_str!("../../../web/cards.css");
pub const PLAYER: &str = include_str!("../../../web/player.js");

pub fn file(sections: &[Section]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "retrylab report" }
                link rel="icon" href="data:,";
                style { (PreEscaped(THEME)) (PreEscaped(CARDS)) }
            }
            body {
                header.masthead { h1 { "retrylab" } }
                main { (PreEscaped(fragment(sections))) }
                script type="module" { (PreEscaped(PLAYER)) (PreEscaped("playAll(document);")) }
            }
        }
    };
    page.into_string() + "\n"
}

pub fn fragment(sections: &[Section]) -> String {
    let fragment = html! {
        @for section in sections {
            section.comparison {
                (blocks(&section.before))
                @if !section.cards.is_empty() {
                    div.cards { @for content in &section.cards { (card(content)) } }
                }
                (blocks(&section.after))
            }
        }
    };
    fragment.into_string()
}

fn card(card: &Card) -> Markup {
    let lines = &card.lines;
    html! {
        article class={ "card " (tone_class(card.tone)) } {
            header {
                h3 { (printable(&card.title)) }
                p.about { (printable(&card.about)) }
            }
            div.score {
                p.tickets { b data-figure="tickets" { (card.count) } " " span { (card.counted) } }
                p.badge data-figure="verdict" { (card.verdict) }
            }
            dl.facts {
                @for fact in &card.facts {
                    div { dt { (fact.label) } dd.verified[fact.is_verified] data-figure=(fact.name) { (fact.text) } }
                }
            }
            div {
                // The player shows this, and fills in the step in hand.
                p.caption hidden { b { (printable(&card.title)) } " " span {} }
                (diagram(lines, &card.title))
            }
            div.account {
                (blocks(&card.notes))
                ol.steps {
                    @for (line, number) in lines.iter().zip(1..) {
                        li class=(tone_class(line.tone)) data-step=(number) {
                            span.when { (line.time()) " " (line.actor) } " " span.what { (printable(&line.text)) }
                        }
                    }
                }
                @if let Some(content) = &card.receipt { (receipt(content)) }
            }
        }
    }
}

fn receipt(receipt: &Value) -> Markup {
    let text = format!("{receipt:#}\n");
    html! {
        details.receipt open {
            summary { "Receipt" }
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
                            @for (column, cell) in row.iter().enumerate() {
                                td.numeric[table.is_numeric(column)] { span class=(tone_class(cell.tone)) { (printable(&cell.text)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}
