//! Says what a statement is, by its first words.

use super::query::{QueryGist, with_table};
use super::tokens::{SqlToken, outside_brackets, split_group, word_at};
use crate::check::store::read::summary::StoreAction;
use crate::core::input::printable;

/// What CREATE, ALTER and DROP are most often for.
const OBJECTS: &[&str] =
    &["table", "index", "schema", "type", "function", "trigger", "view", "sequence", "extension"];

#[derive(Clone, Debug)]
pub enum SqlStatement {
    Runs(StoreAction),
    /// PREPARE, with the name that it gives.
    Prepares(String, StoreAction),
    /// EXECUTE, with the name that it asks for.
    Executes(String),
    /// An empty query, or DEALLOCATE.
    Nothing,
}

impl SqlStatement {
    pub(super) fn of(tokens: &[SqlToken]) -> Self {
        let name = || tokens.get(1).and_then(SqlToken::name).unwrap_or_default().to_owned();
        match word_at(tokens, 0) {
            "deallocate" => Self::Nothing,
            "execute" => Self::Executes(name()),
            "prepare" if word_at(tokens, 1) != "transaction" => {
                Self::Prepares(name(), action(after("as", tokens)))
            }
            _ => Self::Runs(action(tokens)),
        }
    }

    /// One that was prepared out of sight, or so long ago that it is forgotten.
    pub fn unknown() -> Self {
        Self::Runs(StoreAction::new("execute", "execute", true))
    }
}

fn after<'a>(word: &str, tokens: &'a [SqlToken]) -> &'a [SqlToken] {
    outside_brackets(tokens).find(|at| tokens[*at].word() == word).map_or(&[], |at| &tokens[at + 1..])
}

fn action(tokens: &[SqlToken]) -> StoreAction {
    if let Some(name) = control_name(tokens) {
        return StoreAction::new(name, name, name == "notify");
    }
    let (name, writes) = name_and_writes(tokens);
    // The name of a cursor is often made up anew each time.
    let shaped = match tokens {
        _ if name == "declare" => after("for", tokens),
        [start @ .., current, of, _] if current.word() == "current" && of.word() == "of" => start,
        _ => tokens,
    };
    StoreAction::new(&printable(&name), (&name, shaped), writes)
}

/// For a statement in which all but the first words are options or made-up names.
fn control_name(tokens: &[SqlToken]) -> Option<&str> {
    Some(match (word_at(tokens, 0), word_at(tokens, 1)) {
        ("begin" | "start", _) => "begin",
        ("prepare", "transaction") => "prepare transaction",
        ("commit", "prepared") => "commit prepared",
        ("rollback", "prepared") => "rollback prepared",
        ("commit" | "end", _) => "commit",
        ("rollback", second) if second == "to" || word_at(tokens, 2) == "to" => "rollback to savepoint",
        ("rollback" | "abort", _) => "rollback",
        ("release", _) => "release savepoint",
        (verb @ ("savepoint" | "fetch" | "move" | "close" | "listen" | "unlisten" | "notify"), _) => verb,
        _ => return None,
    })
}

fn name_and_writes(tokens: &[SqlToken]) -> (String, bool) {
    let rest = tokens.get(1..).unwrap_or_default();
    let query = || {
        let gist = QueryGist::of(tokens);
        (gist.name(), gist.may_write())
    };
    match word_at(tokens, 0) {
        "select" | "insert" | "update" | "delete" | "merge" | "with" | "table" | "values" => query(),
        _ if split_group(tokens).is_some() => query(),
        "copy" => match split_group(rest) {
            Some((inner, _)) => ("copy".to_owned(), QueryGist::of(inner).may_write()),
            None if after("from", rest).is_empty() => (with_table("copy from", rest), false),
            None => (with_table("copy into", rest), true),
        },
        "call" => (with_table("call", rest), true),
        verb @ ("lock" | "truncate") => {
            let tables = if word_at(rest, 0) == "table" { &rest[1..] } else { rest };
            (with_table(verb, tables), verb == "truncate")
        }
        verb @ ("create" | "alter" | "drop") => {
            let object = rest.iter().take(4).map(SqlToken::word).find(|word| OBJECTS.contains(word));
            (object.map_or_else(|| verb.to_owned(), |object| format!("{verb} {object}")), true)
        }
        "explain" => {
            ("explain".to_owned(), rest.iter().any(|token| matches!(token.word(), "analyze" | "analyse")))
        }
        verb @ ("set" | "reset" | "show" | "discard" | "declare" | "analyze" | "vacuum" | "checkpoint") => {
            (verb.to_owned(), false)
        }
        verb @ ("do" | "refresh" | "grant" | "revoke" | "comment" | "reindex" | "cluster") => {
            (verb.to_owned(), true)
        }
        // The first word of what is not SQL could be anything, even a value.
        _ => ("statement".to_owned(), true),
    }
}
