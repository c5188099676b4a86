//! The durable record of requests: a SQLite file that outlives any crash of the client.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use retrylab_mock_service::Micros;
use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior, params};
use serde_json::Value;

use crate::core::error::{Error, Result};
use crate::core::model::profile::same_json;
use crate::system::output::say;

/// "RtLb", in the file's header.
const APPLICATION_ID: i64 = 0x5274_4c62;
/// Kept in `PRAGMA user_version`.
const SCHEMA_VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE documents (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE) STRICT;
    CREATE TABLE requests (
        request_id TEXT PRIMARY KEY,
        origin TEXT NOT NULL,
        action_id TEXT NOT NULL,
        profile INTEGER NOT NULL REFERENCES documents,
        openapi INTEGER NOT NULL REFERENCES documents,
        input TEXT NOT NULL,
        saved_at_micros INTEGER NOT NULL,
        receipt TEXT
    ) STRICT;";
/// Request IDs share this many lock files, so that those do not pile up.
const LOCK_FILES: u32 = 256;

/// All that a request ID is bound to. The last three are JSON.
#[derive(Clone, Debug)]
pub struct Terms {
    pub origin: String,
    pub action_id: String,
    pub profile: String,
    pub openapi: String,
    pub input: String,
}

pub fn same_document(left: &str, right: &str) -> bool {
    match (serde_json::from_str(left), serde_json::from_str(right)) {
        (Ok(left), Ok(right)) => same_json(&left, &right),
        _ => false,
    }
}

#[derive(Debug)]
pub struct Saved {
    pub terms: Terms,
    pub saved_at: Micros,
    pub receipt: Option<String>,
}

impl Saved {
    /// Refuses to resume the request on other terms than it began with.
    pub fn check_same(&self, request_id: &str, now: &Terms) -> Result<()> {
        let saved = &self.terms;
        let parts = [
            ("another origin", saved.origin == now.origin),
            ("another action", saved.action_id == now.action_id),
            ("other input", same_document(&saved.input, &now.input)),
            ("another profile", same_document(&saved.profile, &now.profile)),
            ("another OpenAPI document", same_document(&saved.openapi, &now.openapi)),
        ];
        let Some((what, _)) = parts.iter().find(|(_, is_same)| !is_same) else { return Ok(()) };
        let error = Error::new(format!("the request ID {request_id} was already used with {what}"));
        Err(error.help("to resume that request, give the same as before; the ledger has copies. A new ID submits again, so keep that for a new action"))
    }

    /// A saved receipt that no further check can change.
    pub fn final_receipt(&self) -> serde_json::Result<Option<Value>> {
        let receipt: Option<Value> = self.receipt.as_deref().map(serde_json::from_str).transpose()?;
        Ok(receipt.filter(|receipt| receipt["outcome"] == "succeeded" || receipt["outcome"] == "failed"))
    }
}

/// The ledger's entry for one request ID, which no other process works on meanwhile.
pub struct Ledger {
    path: PathBuf,
    request_id: String,
    database: Connection,
    /// The system releases it when the process ends, however that happens.
    _lock: File,
}

impl Ledger {
    pub fn open(path: &Path, request_id: &str) -> Result<Self> {
        let refusal = |why: String| refusal(path, &why);
        // SQLite takes a very short file for an empty database, and would write over it.
        if fs::metadata(path).is_ok_and(|file| (1..100).contains(&file.len())) {
            return Err(refusal("file is not a database".to_owned()));
        }
        // A path from the root is never one of SQLite's special names, such as `:memory:`.
        let absolute = std::path::absolute(path).map_err(|cause| refusal(cause.to_string()))?;
        if let Some(folder) = absolute.parent() {
            fs::create_dir_all(folder).map_err(|cause| refusal(cause.to_string()))?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let mut database =
            Connection::open_with_flags(&absolute, flags).map_err(|cause| refusal(cause.to_string()))?;
        if let Some(why) = prepare(&mut database).map_err(|cause| refusal(cause.to_string()))? {
            return Err(refusal(why));
        }
        let lock =
            lock(&absolute, request_id).map_err(|cause| refusal(format!("cannot lock it: {cause}")))?;
        Ok(Self { path: path.to_owned(), request_id: request_id.to_owned(), database, _lock: lock })
    }

    pub fn find(&self) -> Result<Option<Saved>> {
        let query = "SELECT origin, action_id, (SELECT json FROM documents WHERE id = profile), \
                     (SELECT json FROM documents WHERE id = openapi), input, saved_at_micros, receipt FROM requests WHERE request_id = ?";
        let found = self.database.query_row(query, [&self.request_id], |row| {
            let terms = Terms {
                origin: row.get(0)?,
                action_id: row.get(1)?,
                profile: row.get(2)?,
                openapi: row.get(3)?,
                input: row.get(4)?,
            };
            Ok(Saved { terms, saved_at: row.get::<_, i64>(5)? as Micros, receipt: row.get(6)? })
        });
        found.optional().map_err(|cause| self.damaged(&cause))
    }

    /// Returns once the entry is on the disk. It fails if the ID is there already.
    pub fn insert(&mut self, terms: &Terms, saved_at: Micros) -> Result<()> {
        let Terms { origin, action_id, profile, openapi, input } = terms;
        let inserted = self.database.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
            transaction.execute("INSERT OR IGNORE INTO documents (json) VALUES (?), (?)", [profile, openapi])?;
            transaction.execute(
                "INSERT INTO requests VALUES (?, ?, ?, (SELECT id FROM documents WHERE json = ?), (SELECT id FROM documents WHERE json = ?), ?, ?, NULL)",
                params![self.request_id, origin, action_id, profile, openapi, input, saved_at as i64],
            )?;
            transaction.commit()
        });
        inserted.map_err(|cause| self.damaged(&cause))
    }

    /// Takes back the entry that this process has just made, when it is certain that nothing was sent.
    pub fn withdraw(&self) -> Result<()> {
        let delete = "DELETE FROM requests WHERE request_id = ?";
        self.database.execute(delete, [&self.request_id]).map_err(|cause| self.damaged(&cause))?;
        Ok(())
    }

    pub fn save_receipt(&self, receipt: &str) -> Result<()> {
        let update = "UPDATE requests SET receipt = ? WHERE request_id = ?";
        self.database.execute(update, [receipt, &self.request_id]).map_err(|cause| self.damaged(&cause))?;
        Ok(())
    }

    pub fn damaged(&self, cause: &impl ToString) -> Error {
        refusal(&self.path, &cause.to_string())
    }
}

fn refusal(path: &Path, why: &str) -> Error {
    let error = Error::new(format!("cannot use the ledger {}: {why}", path.display()));
    error.help("it was left as it is. A new ledger would not know which requests have been sent, so keep to this one for their IDs")
}

/// Gives an empty database its tables. Of any other, returns what is wrong with it.
fn prepare(database: &mut Connection) -> rusqlite::Result<Option<String>> {
    database.busy_timeout(Duration::from_secs(60))?;
    database.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")?;
    let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let number = |query| transaction.query_row(query, [], |row| row.get::<_, i64>(0));
    let found = (
        number("PRAGMA application_id")?,
        number("PRAGMA user_version")?,
        number("SELECT count(*) FROM sqlite_schema")?,
    );
    Ok(match found {
        (0, 0, 0) => {
            transaction.execute_batch(&format!(
                "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION}; {SCHEMA}"
            ))?;
            transaction.commit()?;
            None
        }
        (APPLICATION_ID, SCHEMA_VERSION, _) => {
            // Only the full check finds a broken index, which would make a sent request look new.
            let health: String = transaction.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
            if health == "ok" { None } else { Some(format!("it is corrupt ({health})")) }
        }
        (APPLICATION_ID, version, _) if version > SCHEMA_VERSION => Some(format!(
            "its version {version} is newer than this retrylab, which reads version {SCHEMA_VERSION}; upgrade retrylab"
        )),
        _ => Some("it is a database, but not a retrylab ledger".to_owned()),
    })
}

fn lock(ledger: &Path, request_id: &str) -> std::io::Result<File> {
    let mut folder = ledger.canonicalize()?.into_os_string();
    folder.push("-locks");
    fs::create_dir_all(&folder)?;
    // Every release has to pick the same file, and a library's hash may change between versions.
    let slot = request_id.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
        % LOCK_FILES;
    let file = File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(Path::new(&folder).join(slot.to_string()))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            say("Waiting for another run that uses this ledger.\n");
            file.lock()?;
        }
        other => other?,
    }
    Ok(file)
}
