//! The tokens of a statement, with all that depends on its values folded away.

use self::SqlToken::{Quoted, Sign, Value, Word};

/// What comes later in a statement has no part in its name or its shape.
const MAX_TOKENS: usize = 8192;
/// A longer row is not compared with the one before it.
const MAX_ROW_TOKENS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SqlToken {
    /// In lower case.
    Word(String),
    /// A name that was in double quotes, in lower case.
    Quoted(String),
    /// A literal, a parameter, or a list of them.
    Value,
    Sign(u8),
}

impl SqlToken {
    /// The keyword that it may be, or else nothing.
    pub fn word(&self) -> &str {
        if let Word(word) = self { word } else { "" }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Word(name) | Quoted(name) => Some(name),
            Value | Sign(_) => None,
        }
    }
}

pub fn word_at(tokens: &[SqlToken], index: usize) -> &str {
    tokens.get(index).map_or("", SqlToken::word)
}

/// What is inside the bracket that `tokens` starts with, and what follows its partner.
pub fn split_group(tokens: &[SqlToken]) -> Option<(&[SqlToken], &[SqlToken])> {
    let [Sign(b'('), rest @ ..] = tokens else { return None };
    let end = outside_brackets(rest).find(|at| rest[*at] == Sign(b')'));
    Some(end.map_or((rest, &[]), |end| (&rest[..end], &rest[end + 1..])))
}

/// The places of the tokens that are not inside brackets. An opening bracket is one, and its partner is not.
pub fn outside_brackets(tokens: &[SqlToken]) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    (0..tokens.len()).filter(move |at| {
        let is_outside = depth == 0;
        match tokens[*at] {
            Sign(b'(') => depth += 1,
            Sign(b')') => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_outside
    })
}

/// Adds a token to a statement.
pub fn push(tokens: &mut Vec<SqlToken>, token: SqlToken) {
    if tokens.len() == MAX_TOKENS {
        return;
    }
    let is_value = matches!(token.word(), "null" | "true" | "false" | "default");
    tokens.push(if is_value { Value } else { token });
    while let Some(count) = needless_at_end(tokens) {
        tokens.truncate(tokens.len() - count);
        // A sign in front of a number, or a whole array, leaves its place to a value.
        if let Some(last @ (Sign(b'-') | Word(_))) = tokens.last_mut() {
            *last = Value;
        }
    }
}

/// How many of the last tokens only go on with a value or a list.
fn needless_at_end(tokens: &[SqlToken]) -> Option<usize> {
    match tokens {
        [.., Value, Value] => Some(1),
        [.., Value, Sign(b','), Value] | [.., Value, Sign(b'['), Sign(b']')] => Some(2),
        // A driver that writes the values into the text casts some and not others.
        [.., Value, Sign(b':'), Sign(b':'), Word(_) | Quoted(_)] => Some(3),
        [.., Word(array), Sign(b'['), Value, Sign(b']')] if array == "array" => Some(3),
        [.., before, Sign(b'-'), Value] if starts_an_operand(before) => Some(1),
        [.., Sign(b')')] => repeated_row(tokens),
        _ => None,
    }
}

fn starts_an_operand(token: &SqlToken) -> bool {
    match token {
        Sign(sign) => !b")]".contains(sign),
        Word(word) => ["select", "and", "or", "between", "when", "then", "else"].contains(&word.as_str()),
        Quoted(_) | Value => false,
    }
}

/// The length of the last `, (…)`, if the same row comes before it.
fn repeated_row(tokens: &[SqlToken]) -> Option<usize> {
    let mut depth = 0;
    let opening = tokens.iter().rev().take(MAX_ROW_TOKENS).position(|token| {
        match token {
            Sign(b')') => depth += 1,
            Sign(b'(') => depth -= 1,
            _ => {}
        }
        depth == 0
    })?;
    let (before, row) = tokens.split_at(tokens.len() - opening - 1);
    let [earlier @ .., Sign(b',')] = before else { return None };
    earlier.ends_with(row).then_some(row.len() + 1)
}
