//! A trace as an SVG sequence diagram, for the page and for HTML reports alike.

use maud::{Markup, html};

use crate::core::input::printable;
use crate::core::input::word::clip;
use crate::core::report::document::{Actor, Arrow, Line, Tone};

const WIDTH: i32 = 420;
/// Room for the step numbers.
const GUTTER: i32 = 26;
const HEAD: i32 = 40;
const ROW: i32 = 36;
const SHORT_OF_SERVICE: i32 = 40;
/// Wide enough for the usual system fonts at the size that cards.css gives a label.
const LETTER: i32 = 9;

/// The class by which cards.css gives a tone its colour.
pub(super) fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
    }
}

fn lane(actor: Actor) -> i32 {
    match actor {
        Actor::Client | Actor::Queue => 84,
        Actor::Network | Actor::Server | Actor::Worker => 222,
        Actor::Service | Actor::Downstream => 360,
    }
}

pub(super) fn diagram(lines: &[Line], subject: &str) -> Markup {
    let height = HEAD + ROW * lines.len() as i32 + 4;
    html! {
        svg.diagram viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label={ "Sequence diagram of " (printable(subject)) ". Its steps are listed below." } {
            @for &actor in Actor::lanes(lines) {
                text.lane-name x=(lane(actor)) y="20" { (actor.title()) }
                line.lane x1=(lane(actor)) x2=(lane(actor)) y1=(HEAD - 10) y2=(height) {}
            }
            @for (line, number) in lines.iter().zip(1..) {
                g class=(tone_class(line.tone)) data-step=(number) transform={ "translate(0 " (HEAD + ROW * (number - 1)) ")" } {
                    rect.band width=(WIDTH) height=(ROW) rx="6" {}
                    text.number x="13" y="23" { (number) }
                    (row(line))
                }
            }
        }
    }
}

fn row(line: &Line) -> Markup {
    let label = printable(&clip(&line.label, 36));
    let width = label.chars().count() as i32 * LETTER + 14;
    let centred = |x: i32| x.min(WIDTH - 2 - width / 2).max(GUTTER + width / 2);
    let Some(arrow @ Arrow { from, to, lost }) = line.arrow else {
        let x = centred(lane(line.actor));
        return html! {
            rect.note x=(x - width / 2) y="4" width=(width) height="28" rx="14" {}
            text.note-text x=(x) y="23" { (label) }
        };
    };
    let (start, end) = (lane(from), lane(to));
    let forward = (end - start).signum();
    // On the service's own line, a lost request would seem to have arrived.
    let end = if lost && to == Actor::Service { end - SHORT_OF_SERVICE } else { end };
    let middle = if lost { end - forward * (width / 2 + 4) } else { (start + end) / 2 };
    html! {
        text.label.lost[lost] x=(centred(middle)) y="17" { (label) }
        @if lost {
            line.message.lost x1=(start) x2=(end - 20 * forward) y1="26" y2="26" {}
            path.cross d={ "M" (end - 8) " 18l16 16m0 -16l-16 16" } {}
        } @else {
            line.message.reply[arrow.is_reply()] x1=(start) x2=(end - 8 * forward) y1="26" y2="26" {}
            path.head d={ "M" (end) " 26l" (-11 * forward) " -5v10z" } {}
        }
    }
}
