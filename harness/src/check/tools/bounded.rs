//! Parses tool definitions within a bound on memory. A parsed value takes about 100 bytes, and its text may take 2.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

const MAX_VALUES: usize = 1_000_000;
/// These keywords of a schema hold sample data, in which there is no parameter.
const DATA_KEYWORDS: [&str; 4] = ["enum", "examples", "default", "const"];
/// Every entry of these counts. A list without a name may be the list of tools.
const WHOLE_LISTS: [&str; 3] = ["required", "tools", ""];
/// Of any other list, such as one of labels for an enum.
const PLAIN_ITEMS_KEPT: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// For tools that are to be served.
    All,
    /// For tools that are only judged: lists of plain values are left out or cut short.
    Structure,
}

/// It counts the values of all the documents that it parses.
pub struct BoundedParser {
    keep: Keep,
    values: Cell<usize>,
}

impl BoundedParser {
    pub fn new(keep: Keep) -> Self {
        Self { keep, values: Cell::new(0) }
    }

    /// `text` is one whole document.
    pub fn parse(&self, text: &[u8]) -> serde_json::Result<Value> {
        let mut reader = serde_json::Deserializer::from_slice(text);
        let value = ValueSeed { parser: self, member: "" }.deserialize(&mut reader)?;
        reader.end()?;
        Ok(value)
    }

    pub fn is_full(&self) -> bool {
        self.values.get() > MAX_VALUES
    }
}

#[derive(Clone, Copy)]
struct ValueSeed<'a> {
    parser: &'a BoundedParser,
    /// The name of the member whose value it reads.
    member: &'a str,
}

impl<'de> DeserializeSeed<'de> for ValueSeed<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.parser.values.set(self.parser.values.get() + 1);
        if self.parser.is_full() {
            return Err(de::Error::custom("the definitions have more than a million values"));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueSeed<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let parser = self.parser;
        let may_cut = parser.keep == Keep::Structure && !WHOLE_LISTS.contains(&self.member);
        let mut items = Vec::new();
        if may_cut && DATA_KEYWORDS.contains(&self.member) {
            while entries.next_element::<IgnoredAny>()?.is_some() {}
            return Ok(Value::Array(items));
        }
        while let Some(item) = entries.next_element_seed(ValueSeed { parser, member: "" })? {
            if may_cut && items.len() >= PLAIN_ITEMS_KEPT && !item.is_object() && !item.is_array() {
                parser.values.set(parser.values.get() - 1);
            } else {
                items.push(item);
            }
        }
        items.shrink_to_fit();
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(name) = entries.next_key::<String>()? {
            let value = entries.next_value_seed(ValueSeed { parser: self.parser, member: &name })?;
            members.insert(name, value);
        }
        Ok(Value::Object(members))
    }
}
