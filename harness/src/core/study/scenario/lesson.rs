//! A scenario's lesson, in parts that are told only if the strategies that they speak of have run.

use crate::core::error::Result;
use crate::core::input::{Node, word};
use crate::core::strategy::Strategy;

#[derive(Clone, Debug)]
pub struct Lesson(Vec<LessonPart>);

#[derive(Clone, Debug)]
struct LessonPart {
    /// The strategies that it speaks of.
    about: Vec<String>,
    text: String,
}

impl Lesson {
    /// Reads one text, or a `[[lesson]]` table for each part. `about` may name any of `strategies`.
    pub(super) fn read(node: &Node<'_>, strategies: &[&str]) -> Result<Self> {
        let parts = node.one_or_many().iter().map(|part| LessonPart::read(part, strategies));
        Ok(Self(parts.collect::<Result<_>>()?))
    }

    /// `None` if every part speaks of some other strategy.
    pub(super) fn text_for(&self, strategies: &[Strategy]) -> Option<String> {
        let has_run = |name: &String| strategies.iter().any(|strategy| strategy.declared_name == *name);
        let parts = self.0.iter().filter(|part| part.about.iter().all(has_run));
        let texts: Vec<&str> = parts.map(|part| &*part.text).collect();
        if texts.is_empty() { None } else { Some(texts.join(" ")) }
    }
}

impl LessonPart {
    fn read(node: &Node<'_>, strategies: &[&str]) -> Result<Self> {
        if node.open_table().is_err() {
            return Ok(Self { about: Vec::new(), text: node.text()?.trim().to_owned() });
        }
        let table = node.table(&["about", "text"])?;
        let pick = |text: &str| word::pick("strategy", text, strategies.iter().map(|name| (*name, *name)));
        let about = table.items("about").iter().map(|name| Ok(name.parsed(pick)?.to_owned()));
        Ok(Self {
            about: about.collect::<Result<_>>()?,
            text: table.require("text")?.text()?.trim().to_owned(),
        })
    }
}
