//! Names the statements that read or write rows: SELECT, INSERT, UPDATE, DELETE and MERGE, with their CTEs.

use super::tokens::SqlToken::{self, Sign};
use super::tokens::{outside_brackets, split_group, word_at};

const MAX_DEPTH: usize = 12;
const MAX_COLUMNS_CHARS: usize = 24;
/// Words that a bracket may follow, and that name no function of the user's.
const NO_FUNCTIONS: &[&str] = &[
    "all", "and", "any", "array", "as", "case", "cast", "coalesce", "distinct", "else", "exists", "extract",
    "from", "in", "lateral", "not", "nullif", "on", "or", "row", "select", "then", "union", "values", "when",
    "where",
];

/// What a query does, as far as its name tells.
#[derive(Clone)]
pub enum QueryGist {
    /// With its whole name.
    Writes(String),
    Reads {
        columns: String,
        table: String,
    },
    Calls(String),
    /// Such as `select 1`.
    Computes,
}

impl QueryGist {
    pub fn of(tokens: &[SqlToken]) -> Self {
        gist(tokens, &[], 0)
    }

    pub fn name(&self) -> String {
        match self {
            Self::Writes(name) => name.clone(),
            Self::Reads { columns, table } => format!("select {columns} from {table}"),
            Self::Calls(function) => format!("select {function}"),
            Self::Computes => "select".to_owned(),
        }
    }

    pub fn may_write(&self) -> bool {
        matches!(self, Self::Writes(_) | Self::Calls(_))
    }
}

/// The CTEs that a query can see, by name.
type CommonTables<'a> = [(&'a str, QueryGist)];

fn gist<'a>(tokens: &'a [SqlToken], ctes: &CommonTables<'a>, depth: usize) -> QueryGist {
    if depth > MAX_DEPTH {
        return QueryGist::Computes;
    }
    if let Some((inner, _)) = split_group(tokens) {
        return gist(inner, ctes, depth + 1);
    }
    let write = |words: &str, skipped: usize| {
        QueryGist::Writes(with_table(words, tokens.get(skipped..).unwrap_or_default()))
    };
    match word_at(tokens, 0) {
        "insert" => write("insert into", 2),
        "merge" => write("merge into", 2),
        "delete" => write("delete from", 2),
        "update" => write("update", 1),
        "with" => with(&tokens[1..], ctes, depth),
        "select" => select(&tokens[1..], ctes, depth),
        "table" => source(&tokens[1..], "*".to_owned(), ctes, depth),
        _ => QueryGist::Computes,
    }
}

fn with<'a>(mut rest: &'a [SqlToken], outer: &CommonTables<'a>, depth: usize) -> QueryGist {
    let mut ctes = outer.to_vec();
    if word_at(rest, 0) == "recursive" {
        rest = &rest[1..];
    }
    loop {
        let name = rest.first().and_then(SqlToken::name).unwrap_or_default();
        let is_body = |at: &usize| {
            *at > 0 && rest[*at] == Sign(b'(') && matches!(rest[at - 1].word(), "as" | "materialized")
        };
        let Some((body, after)) =
            outside_brackets(rest).find(is_body).and_then(|at| split_group(&rest[at..]))
        else {
            break;
        };
        ctes.push((name, gist(body, &ctes, depth + 1)));
        rest = after;
        match after {
            [Sign(b','), next @ ..] => rest = next,
            _ => break,
        }
    }
    // A SEARCH or CYCLE clause may come before the query itself.
    let is_verb =
        |at: &usize| matches!(rest[*at].word(), "select" | "insert" | "update" | "delete" | "merge");
    let main = gist(&rest[outside_brackets(rest).find(is_verb).unwrap_or(0)..], &ctes, depth + 1);
    match ctes.into_iter().find(|(_, cte)| matches!(cte, QueryGist::Writes(_))) {
        Some((_, write)) if !matches!(main, QueryGist::Writes(_)) => write,
        _ => main,
    }
}

fn select<'a>(rest: &'a [SqlToken], ctes: &CommonTables<'a>, depth: usize) -> QueryGist {
    if outside_brackets(rest).any(|at| rest[at].word() == "into") {
        return QueryGist::Writes("select into".to_owned());
    }
    let is_from = |at: &usize| rest[*at].word() == "from" && (*at == 0 || rest[at - 1].word() != "distinct");
    if let Some(from) = outside_brackets(rest).find(is_from) {
        let found = source(&rest[from + 1..], columns(&rest[..from]), ctes, depth);
        if !matches!(found, QueryGist::Computes) {
            return found;
        }
    }
    // With no table of its own, it is named by the first function or subquery in it.
    for at in (0..rest.len()).filter(|at| rest[*at] == Sign(b'(')) {
        let function = rest[..at].last().and_then(SqlToken::name).filter(|name| !NO_FUNCTIONS.contains(name));
        if let Some(function) = function {
            return QueryGist::Calls(function.to_owned());
        }
        if matches!(word_at(rest, at + 1), "select" | "with")
            && rest[..at].last().map(SqlToken::word) != Some("from")
        {
            return seen_through(gist(&rest[at..], ctes, depth + 1));
        }
    }
    QueryGist::Computes
}

/// What follows FROM.
fn source<'a>(tokens: &'a [SqlToken], columns: String, ctes: &CommonTables<'a>, depth: usize) -> QueryGist {
    // Joins may be in brackets too.
    let brackets = tokens.iter().take_while(|token| **token == Sign(b'(')).count();
    if matches!(word_at(tokens, brackets), "select" | "with" | "values") {
        return seen_through(gist(tokens, ctes, depth + 1));
    }
    match qualified_name(&tokens[brackets..]) {
        Some((function, [Sign(b'('), ..])) => QueryGist::Calls(function),
        Some((table, _)) => match ctes.iter().rfind(|(name, _)| *name == table) {
            Some((_, cte)) => seen_through(cte.clone()),
            None => QueryGist::Reads { columns, table },
        },
        None => QueryGist::Computes,
    }
}

/// The columns of a subquery are not those of the query around it.
fn seen_through(inner: QueryGist) -> QueryGist {
    match inner {
        QueryGist::Reads { table, .. } => QueryGist::Reads { columns: "…".to_owned(), table },
        other => other,
    }
}

fn columns(list: &[SqlToken]) -> String {
    let names: Option<Vec<&str>> = list.split(|token| *token == Sign(b',')).map(column).collect();
    let shown =
        names.map(|names| names.join(", ")).filter(|shown| shown.chars().count() <= MAX_COLUMNS_CHARS);
    shown.unwrap_or_else(|| "…".to_owned())
}

fn column(mut item: &[SqlToken]) -> Option<&str> {
    while let [_, Sign(b'.'), rest @ ..] = item {
        item = rest;
    }
    if let [rest @ .., keyword, _] = item
        && keyword.word() == "as"
    {
        item = rest;
    }
    match item {
        [Sign(b'*')] => Some("*"),
        [count, Sign(b'('), Sign(b'*'), Sign(b')')] if count.word() == "count" => Some("count(*)"),
        [name] => name.name(),
        _ => None,
    }
}

/// The name that `tokens` starts with, and what follows it. The schemas that go without saying are left out.
fn qualified_name(mut tokens: &[SqlToken]) -> Option<(String, &[SqlToken])> {
    if matches!(word_at(tokens, 0), "only" | "lateral") {
        tokens = &tokens[1..];
    }
    let mut schema = None;
    while let [part, Sign(b'.'), rest @ ..] = tokens {
        schema = part.name().filter(|name| !["public", "pg_catalog"].contains(name));
        tokens = rest;
    }
    let (name, rest) = tokens.split_first()?;
    let name = name.name()?;
    Some((schema.map_or_else(|| name.to_owned(), |schema| format!("{schema}.{name}")), rest))
}

/// `words`, and then the name that `tokens` starts with.
pub fn with_table(words: &str, tokens: &[SqlToken]) -> String {
    qualified_name(tokens).map_or_else(|| words.to_owned(), |(table, _)| format!("{words} {table}"))
}
