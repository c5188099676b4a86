//! Tells from the name of a remote procedure that it only reads.

use super::call::Harmless;
use super::words::words_of;

const READING_VERBS: [&str; 3] = ["get", "list", "describe"];
/// With one of these in it, a name that starts as a read does more: `GetOrCreateUser`.
const SECOND_ACTION: [&str; 8] = ["or", "and", "create", "update", "delete", "set", "put", "insert"];
pub(super) const READS_BY_NAME: Harmless = Harmless::Query("its name says that it reads");

pub(super) fn harmless_by_name(name: &str) -> Option<Harmless> {
    let mut words = words_of(name.rsplit(['.', '/', ' ']).next().unwrap_or(name));
    // These come before the verb, as in `BatchGetItem` and `eth_getBalance`.
    if words.first().is_some_and(|first| ["batch", "transact", "admin", "eth"].contains(&&**first)) {
        words.remove(0);
    }
    let reads = match &words[..] {
        [only] if only == "query" || only == "scan" || name == "ping" => true,
        [verb, rest @ ..] => {
            READING_VERBS.contains(&&**verb) && !rest.iter().any(|word| SECOND_ACTION.contains(&&**word))
        }
        [] => false,
    };
    if reads { Some(READS_BY_NAME) } else { None }
}
