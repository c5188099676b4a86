//! The words and the JSON of `check-client`, for its scenarios and for `--explore`.
//!
//! It puts what was judged into words, and decides nothing. Each mistake has one cause and one fix,
//! which every format shares. The command and its stderr are quoted only through [`Wording`].
//!
//! For example, a run with the mistake `KeyChanged` gets a row, its steps, "the key changed between
//! attempts at POST /tickets", "Make the key once, outside the retry loop", and a command to repeat it.

mod advice;
mod assumes;
mod clean_run;
mod closing;
mod explore;
mod fold;
mod model;
pub mod recorded;
mod restarts;
mod scenarios;
mod service;
mod strict;
mod without_keys;
mod wording;

pub use explore::ClientExploreReport;
pub use scenarios::ClientReport;
pub use service::ServiceBehind;
pub use wording::Wording;
