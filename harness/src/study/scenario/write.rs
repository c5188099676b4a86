//! Writes a scenario as the text of a file that `scenario` reads back.

use super::{Scenario, rule};
use crate::strategy::Strategy;

/// `reference` says how the file is to name a strategy.
pub fn to_toml(scenario: &Scenario, reference: impl Fn(&Strategy) -> String) -> String {
    let mut text = format!("format = 1\ntitle = {}\n", quoted(&scenario.title));
    for (key, prose) in [("story", &scenario.story), ("lesson", &scenario.lesson)] {
        if let Some(prose) = prose {
            text += &format!("{key} = {}\n", quoted(prose));
        }
    }
    if !scenario.strategies.is_empty() {
        let names: Vec<String> =
            scenario.strategies.iter().map(|strategy| quoted(&reference(strategy))).collect();
        text += &format!("strategies = [{}]\n", names.join(", "));
    }
    for rule in &scenario.rules {
        text += &rule::to_toml(rule);
    }
    for expect in &scenario.expectations {
        text += &format!("\n[expect.{}]\n", key(&expect.strategy));
        for (field, value) in expect.fields() {
            text += &format!("{field} = {value}\n");
        }
    }
    text
}

fn key(name: &str) -> String {
    let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_bare { name.to_owned() } else { quoted(name) }
}

/// A JSON string is a TOML string too, except that TOML wants DEL escaped.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}
