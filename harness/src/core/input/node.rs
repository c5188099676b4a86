//! A parsed TOML or JSON value that knows where it stands, so that errors can point at it.

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use retrylab_mock_service::Micros;

use super::{Source, Word, duration, synonyms, word};
use crate::core::error::{Error, Result};

#[derive(Debug)]
pub struct Node<'s> {
    pub(super) source: &'s Source,
    pub(super) span: Range<usize>,
    /// What to call it in a message.
    pub(super) path: String,
    pub(super) value: NodeValue<'s>,
}

#[derive(Debug)]
pub(super) enum NodeValue<'s> {
    /// TOML keys are `lenient`: they match as names do. JSON members match exactly.
    Table {
        members: Vec<Member<'s>>,
        lenient: bool,
    },
    List(Vec<Node<'s>>),
    Text(String),
    Number(f64),
    /// A whole number that a float would round, such as a large seed.
    Large(i128),
    Flag(bool),
    Other,
}

#[derive(Debug)]
pub struct Member<'s> {
    pub key: String,
    pub(super) key_span: Range<usize>,
    pub node: Node<'s>,
}

impl Member<'_> {
    /// Points `error` at the key.
    pub fn locate(&self, error: Error) -> Error {
        self.node.source.locate(error, self.key_span.clone())
    }
}

impl<'s> Node<'s> {
    pub fn locate(&self, error: Error) -> Error {
        self.source.locate(error, self.span.clone())
    }

    /// An error that reads "`path` must {rule}".
    pub fn must(&self, rule: impl Display) -> Error {
        self.locate(Error::new(format!("{} must {rule}", self.subject())))
    }

    pub fn as_text(&self) -> Option<&str> {
        if let NodeValue::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn text(&self) -> Result<&str> {
        self.as_text().ok_or_else(|| self.must("be text in quotes"))
    }

    pub fn flag(&self) -> Result<bool> {
        if let NodeValue::Flag(flag) = self.value {
            Ok(flag)
        } else {
            Err(self.must("be true or false, without quotes"))
        }
    }

    pub fn whole(&self, range: RangeInclusive<u64>) -> Result<u64> {
        match self.value {
            NodeValue::Number(number)
                if number >= 0.0 && number.fract() == 0.0 && range.contains(&(number as u64)) =>
            {
                Ok(number as u64)
            }
            NodeValue::Text(_) => Err(self.must("be a number, without quotes")),
            _ => Err(self.must(format!("be a whole number from {} to {}", range.start(), range.end()))),
        }
    }

    /// A single value, read as the same setting is on the command line.
    pub fn parsed<T>(&self, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let parsed = match &self.value {
            NodeValue::Number(number) => parse(&number.to_string()),
            NodeValue::Large(number) => parse(&number.to_string()),
            NodeValue::Flag(flag) => parse(&flag.to_string()),
            NodeValue::Text(text) => parse(text),
            _ => return Err(self.must("be a single value")),
        };
        parsed.map_err(|error| self.locate(error))
    }

    /// The name that a user gives to one of `things`, where those in `taken` are built in.
    pub fn own_name(&self, taken: &[&str], things: &str) -> Result<String> {
        let name = self.text()?.trim();
        if !(1..=64).contains(&name.chars().count()) {
            return Err(self.must("have 1 to 64 characters"));
        }
        if taken.iter().any(|taken| word::same(taken, name)) {
            let error = self.must(format!("differ from the built-in {things}' names"));
            return Err(error.help(format!("try \"my-{name}\"")));
        }
        Ok(name.to_owned())
    }

    pub fn duration(&self) -> Result<Micros> {
        self.parsed(duration::parse)
    }

    pub fn word<W: Word>(&self) -> Result<W> {
        self.parsed(W::parse)
    }

    pub fn list(&self, length: RangeInclusive<usize>) -> Result<&[Self]> {
        match &self.value {
            NodeValue::List(items) if length.contains(&items.len()) => Ok(items),
            NodeValue::List(items) => Err(self.must(format!(
                "have {} to {} entries, not {}",
                length.start(),
                length.end(),
                items.len()
            ))),
            _ => Err(self.must("be a list in square brackets")),
        }
    }

    /// The items of a list, or a single value as a list of one.
    pub fn one_or_many(&self) -> &[Self] {
        if let NodeValue::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    /// A table that may have any keys.
    pub fn open_table(&self) -> Result<NodeTable<'_, 's>> {
        match &self.value {
            NodeValue::Table { members, lenient } => Ok(NodeTable { node: self, members, lenient: *lenient }),
            _ => Err(self.must("be a table of keys and values")),
        }
    }

    /// A table whose keys are all among `known`, each at most once.
    pub fn table(&self, known: &[&str]) -> Result<NodeTable<'_, 's>> {
        let table = self.open_table()?;
        let mut seen = vec![false; known.len()];
        for member in table.members {
            let Some(position) = known.iter().position(|key| table.matches(member, key)) else {
                let mut error = if table.lenient {
                    unknown_key(&member.key, known)
                } else {
                    word::unknown("member", &member.key, known)
                };
                if !self.path.is_empty() {
                    error.message += &format!(" in {}", self.subject());
                }
                return Err(member.locate(error));
            };
            if seen[position] {
                let error = Error::new(format!("{} is given twice", member.node.subject()));
                return Err(member.locate(error.help("remove one of them")));
            }
            seen[position] = true;
        }
        Ok(table)
    }

    fn subject(&self) -> String {
        if self.path.is_empty() {
            "the file".to_owned()
        } else {
            format!("`{}`", word::clip(&self.path, 120))
        }
    }
}

/// A key that is only a little like one of ours is seldom a slip, and a guess would lead to another setting.
fn unknown_key(key: &str, known: &[&str]) -> Error {
    const SURELY_A_SLIP: f64 = 0.65;
    let error = word::unknown_unless_alike("key", key, known, SURELY_A_SLIP);
    match synonyms::help(key, known) {
        Some(help) => error.help(help),
        None => error,
    }
}

#[derive(Clone, Copy)]
pub struct NodeTable<'n, 's> {
    pub node: &'n Node<'s>,
    pub members: &'n [Member<'s>],
    lenient: bool,
}

impl<'n, 's> NodeTable<'n, 's> {
    pub fn get(&self, key: &str) -> Option<&'n Node<'s>> {
        self.members.iter().find(|member| self.matches(member, key)).map(|member| &member.node)
    }

    pub fn require(&self, key: &str) -> Result<&'n Node<'s>> {
        self.get(key).ok_or_else(|| {
            let example = if self.lenient { format!("{key} = …") } else { format!("\"{key}\": …") };
            self.node.must(format!("have `{key}`")).help(format!("add `{example}`"))
        })
    }

    /// The items under `key`, which may be a list, a single value, or left out.
    pub fn items(&self, key: &str) -> &'n [Node<'s>] {
        match self.get(key) {
            Some(node) => node.one_or_many(),
            None => &[],
        }
    }

    /// Reads a key if it is there.
    pub fn optional<T>(&self, key: &str, read: impl FnOnce(&'n Node<'s>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    fn matches(&self, member: &Member<'_>, key: &str) -> bool {
        if self.lenient { word::same(&member.key, key) } else { member.key == key }
    }
}
