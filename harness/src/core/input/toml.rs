//! Parses retrylab's own TOML files into nodes that know their span in the text.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Source;
use super::node::{Member, Node, NodeValue};
use super::toml_help::syntax_help;
use crate::core::error::{Error, Result};

/// The newest `format` of scenario, strategy and mission files.
const FORMAT: u64 = 1;

impl Source {
    /// Parses the text, and refuses a newer format before any of its keys can be found unknown.
    pub fn toml(&self) -> Result<Node<'_>> {
        let table = DeTable::parse(&self.text).map_err(|cause| {
            let span = cause.span().unwrap_or_default();
            let error = Error::new(format!("this is not valid TOML: {}", cause.message()));
            self.locate(error.help(syntax_help(&self.text, span.start)), span)
        })?;
        let root = self.toml_node("", Spanned::new(0..0, DeValue::Table(table.into_inner())));
        if let Some(format) = root.open_table()?.get("format") {
            let version = format.whole(1..=u32::MAX.into())?;
            if version > FORMAT {
                let error = Error::new(format!(
                    "format {version} is newer than this retrylab, which reads format {FORMAT}"
                ));
                return Err(format.locate(error.help("upgrade retrylab")));
            }
        }
        Ok(root)
    }

    fn toml_node(&self, path: &str, spanned: Spanned<DeValue<'_>>) -> Node<'_> {
        let span = spanned.span();
        let value = match spanned.into_inner() {
            DeValue::String(text) => NodeValue::Text(text.into_owned()),
            DeValue::Integer(number) => match i128::from_str_radix(number.as_str(), number.radix()) {
                Ok(number) if number.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => {
                    NodeValue::Number(number as f64)
                }
                Ok(number) => NodeValue::Large(number),
                Err(_) => NodeValue::Number(f64::INFINITY),
            },
            DeValue::Float(number) => number.as_str().parse().map_or(NodeValue::Other, NodeValue::Number),
            DeValue::Boolean(flag) => NodeValue::Flag(flag),
            DeValue::Datetime(_) => NodeValue::Other,
            DeValue::Array(items) => {
                NodeValue::List(items.into_iter().map(|item| self.toml_node(path, item)).collect())
            }
            DeValue::Table(table) => {
                let members = table.into_iter().map(|(key, value)| Member {
                    node: self.toml_node(&super::word::clip(key.get_ref(), 60), value),
                    key_span: key.span(),
                    key: key.into_inner().into_owned(),
                });
                NodeValue::Table { members: members.collect(), lenient: true }
            }
        };
        Node { source: self, span, path: path.to_owned(), value }
    }
}
