//! A trace as a Mermaid sequence diagram.

use crate::input::Word;
use crate::report::document::Tone;
use crate::report::views::narrate::{Actor, Arrow, Line};
use crate::report::views::phrase::{capitalised, printable};

pub(super) fn diagram(lines: &[Line]) -> String {
    let lane = |actor: Actor| capitalised(actor.name());
    let mut code = "sequenceDiagram\n".to_owned();
    code.extend(Actor::ALL.iter().map(|actor| format!("    participant {}\n", lane(*actor))));
    for (line, number) in lines.iter().zip(1..) {
        let head = match line.arrow {
            Some(Arrow { from, to, lost: true }) => format!("{}--x{}", lane(from), lane(to)),
            Some(Arrow { from, to: Actor::Client, .. }) => format!("{}-->>Client", lane(from)),
            Some(Arrow { from, to, .. }) => format!("{}->>{}", lane(from), lane(to)),
            None => format!("Note over {}", lane(line.actor)),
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
