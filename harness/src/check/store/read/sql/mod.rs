//! Gives Postgres statements their names and shapes.
//!
//! - Values are dropped as the text streams past, so no name can hold one and no length is too great.
//! - It is no parser: any text gets a name, and what is not known may write.
//!
//! For example, `/* app */ SELECT k."state" FROM "public"."keys" k WHERE key = 'a'` is `select state from keys`.

mod lexer;
mod query;
mod statement;
#[cfg(test)]
mod tests;
mod tokens;

pub use self::statement::SqlStatement;

use self::lexer::SqlLexer;

/// Reads one text of SQL, which ends with a zero.
#[derive(Default)]
pub struct SqlReader {
    lexer: SqlLexer,
}

impl SqlReader {
    /// Gives the statements that end in this piece of the text.
    pub fn read(&mut self, mut piece: &[u8]) -> Vec<SqlStatement> {
        let mut statements = Vec::new();
        while let Some(tokens) = self.lexer.next_statement(&mut piece) {
            statements.push(SqlStatement::of(&tokens));
        }
        statements
    }
}
