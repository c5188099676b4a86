//! The prepared statements or the portals of one Postgres connection.

use std::collections::BTreeMap;

use super::sql::SqlStatement;
use crate::check::store::marks::MarkOwners;

/// Drivers keep at most about a thousand.
pub const MAX_PREPARED: usize = 4096;

#[derive(Clone)]
pub struct PreparedStatement {
    pub statement: SqlStatement,
    /// Whose marks are in its text, or in the values that are bound to it.
    pub owners: MarkOwners,
}

#[derive(Default)]
pub struct PreparedStatements {
    /// Each with the time of its last use.
    by_name: BTreeMap<Vec<u8>, (u64, PreparedStatement)>,
    uses: u64,
}

impl PreparedStatements {
    /// When it is full, it forgets the half that has gone unused for longest.
    pub fn insert(&mut self, name: &[u8], prepared: PreparedStatement) {
        if self.by_name.len() >= MAX_PREPARED {
            let mut times: Vec<u64> = self.by_name.values().map(|(used, _)| *used).collect();
            let middle = *times.select_nth_unstable(MAX_PREPARED / 2).1;
            self.by_name.retain(|_, (used, _)| *used >= middle);
        }
        self.uses += 1;
        self.by_name.insert(name.to_vec(), (self.uses, prepared));
    }

    pub fn get(&mut self, name: &[u8]) -> PreparedStatement {
        let Some((used, prepared)) = self.by_name.get_mut(name) else {
            return PreparedStatement { statement: SqlStatement::unknown(), owners: MarkOwners::new() };
        };
        self.uses += 1;
        *used = self.uses;
        prepared.clone()
    }

    pub fn remove(&mut self, name: &[u8]) {
        self.by_name.remove(name);
    }
}
