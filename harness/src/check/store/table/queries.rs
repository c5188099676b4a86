//! The SQL that finds a table and counts its rows.

use std::io;

use retrylab_mock_service::{MILLISECOND, Micros};

use super::session::PostgresSession;
use crate::check::store::marks::in_hex;

/// Tables, partitioned and foreign tables, and both kinds of view.
const TABLES: &str = "from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace \
    where c.relkind in ('r', 'p', 'f', 'v', 'm')";

/// A table as the user wrote it. Its case counts only where two tables differ in nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableName {
    /// Empty for any schema on the search path.
    schema: String,
    table: String,
}

impl TableName {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = vec![String::new()];
        let mut is_quoted = false;
        let mut letters = text.trim().chars().peekable();
        while let Some(letter) = letters.next() {
            match letter {
                '"' if is_quoted && letters.next_if_eq(&'"').is_some() => parts.last_mut()?.push('"'),
                '"' => is_quoted = !is_quoted,
                '.' if !is_quoted => parts.push(String::new()),
                _ if letter.is_control() => return None,
                _ => parts.last_mut()?.push(letter),
            }
        }
        if is_quoted || parts.len() > 2 || parts.iter().any(String::is_empty) {
            return None;
        }
        Some(Self { table: parts.pop()?, schema: parts.pop().unwrap_or_default() })
    }
}

pub async fn set_up(
    session: &mut PostgresSession,
    search_path: Option<&str>,
    timeout: Micros,
) -> io::Result<()> {
    // A count that waits for a lock must not outlive the check.
    let timeout = timeout.div_ceil(MILLISECOND).min(i32::MAX as u64).to_string();
    // With `row_security` off, a policy that would hide rows gives an error and not a count that is too low.
    let settings = [("statement_timeout", &*timeout), ("bytea_output", "hex"), ("row_security", "off")];
    for (name, value) in settings.into_iter().chain(search_path.map(|path| ("search_path", path))) {
        session.query("select pg_catalog.set_config($1, $2, false)", &[name, value]).await?;
    }
    Ok(())
}

/// There is no count if there is no such table.
pub async fn count(session: &mut PostgresSession, name: &TableName, marker: &str) -> io::Result<Option<u64>> {
    let find = format!(
        "select pg_catalog.format('%I.%I', n.nspname, c.relname) {TABLES} \
         and lower(c.relname::text) = lower($2::text collate \"C\") \
         and case when $1::text = '' then pg_catalog.pg_table_is_visible(c.oid) \
         else lower(n.nspname::text) = lower($1::text collate \"C\") end \
         order by n.nspname::text = $1 desc, c.relname::text = $2 desc, c.relname desc limit 1"
    );
    // Postgres has quoted this name itself.
    let Some(table) = session.query(&find, &[&name.schema, &name.table]).await?.pop() else {
        return Ok(None);
    };
    // The text of a row holds that of each column, and a bytea as hex.
    let count = format!(
        "select count(*) from {table} as t where strpos(row(t.*)::text, $1) > 0 or strpos(row(t.*)::text, $2) > 0"
    );
    let rows = session.query(&count, &[marker, &in_hex(marker.as_bytes())]).await?;
    let count = rows.first().and_then(|count| count.parse().ok());
    count.map(Some).ok_or_else(|| io::Error::other("it gave no count"))
}

/// The user's own tables, as `--table` takes them. One of the same name in another schema comes first.
pub async fn others(session: &mut PostgresSession, name: &TableName) -> io::Result<Vec<String>> {
    let list = format!(
        "select case when pg_catalog.pg_table_is_visible(c.oid) then c.relname::text \
         else n.nspname || '.' || c.relname end {TABLES} \
         and n.nspname !~ '^pg_' and n.nspname <> 'information_schema' and not c.relispartition \
         order by lower(c.relname::text) = lower($1::text collate \"C\") desc, \
         pg_catalog.pg_table_is_visible(c.oid) desc, 1 limit 1000"
    );
    session.query(&list, &[&name.table]).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_have_a_schema_and_quotes() {
        for (text, schema, table) in
            [("Order", "", "Order"), ("shop.orders", "shop", "orders"), (r#""a.b"."c""d""#, "a.b", "c\"d")]
        {
            assert_eq!(
                TableName::parse(text),
                Some(TableName { schema: schema.into(), table: table.into() })
            );
        }
        for text in ["", "shop.", "a.b.c", "\"orders", "a\0b"] {
            assert_eq!(TableName::parse(text), None, "{text}");
        }
    }
}
