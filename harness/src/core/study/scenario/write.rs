//! Writes a scenario as the text of a file that `scenario` reads back.

use std::path::{Path, PathBuf};

use super::{Scenario, rule};
use crate::core::input::duration;
use crate::core::model::conduct::Conduct;

/// `reference` says how the file is to name a strategy file or a design file.
pub fn to_toml(scenario: &Scenario, reference: impl Fn(&Path) -> String) -> String {
    let mut text = format!("format = 1\ntitle = {}\n", quoted(&scenario.title));
    for (key, prose) in [("story", &scenario.story), ("lesson", &scenario.lesson_text())] {
        if let Some(prose) = prose {
            text += &format!("{key} = {}\n", quoted(prose));
        }
    }
    let entry = |name: &str, file: &Option<PathBuf>| match file {
        Some(file) => quoted(&reference(file)),
        None => quoted(name),
    };
    let strategies: Vec<String> = scenario.strategies.iter().map(|it| entry(&it.name, &it.file)).collect();
    let servers: Vec<String> = scenario.servers.iter().map(|it| entry(&it.name, &it.file)).collect();
    for (key, entries) in [("strategies", strategies), ("servers", servers)] {
        if !entries.is_empty() {
            text += &format!("{key} = [{}]\n", entries.join(", "));
        }
    }
    let Conduct { copies, apart, rewords } = scenario.conduct;
    if copies > 1 {
        text += &format!("copies = {copies}\napart = {}\n", quoted(&duration::show(apart)));
    }
    if rewords {
        text += "rewords = true\n";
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
