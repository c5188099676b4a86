//! A trace as a Mermaid sequence diagram.

use crate::core::input::printable;
use crate::core::report::document::{Actor, Arrow, Line, Tone};

pub(super) fn diagram(lines: &[Line]) -> String {
    let mut code = "sequenceDiagram\n".to_owned();
    code.extend(Actor::lanes(lines).iter().map(|actor| format!("    participant {}\n", actor.title())));
    for (line, number) in lines.iter().zip(1..) {
        let head = match line.arrow {
            Some(Arrow { from, to, lost: true }) => format!("{}--x{}", from.title(), to.title()),
            Some(arrow @ Arrow { from, to, .. }) if arrow.is_reply() => {
                format!("{}-->>{}", from.title(), to.title())
            }
            Some(Arrow { from, to, .. }) => format!("{}->>{}", from.title(), to.title()),
            None => format!("Note over {}", line.actor.title()),
        };
        let statement = format!("    {head}: {number}. {}\n", escape(&line.label));
        code += &match line.tone {
            Tone::Bad => format!("    rect rgba(220, 50, 50, 0.25)\n{statement}    end\n"),
            _ => statement,
        };
    }
    code
}

/// Mermaid reads `#59;` as the character with that number.
fn escape(text: &str) -> String {
    let shown = |letter: char| {
        let is_plain = letter.is_alphanumeric() || " -/,.".contains(letter);
        if is_plain { letter.to_string() } else { format!("#{};", u32::from(letter)) }
    };
    printable(text).chars().map(shown).collect()
}
