//! The one place where secrets are taken out of what the checker prints.
//!
//! - A report gets the command line only from an [`Invocation`]. All that is printed, and every snapshot,
//!   passes the one set of [`Secrets`] that the process shares.
//! - A value is known as a secret by its name, by how it begins, by its place in a path, or because the
//!   user gave it in a `--header`. From then on it is hidden wherever it turns up, even if it was clipped.
//! - A command has to stay the same command, and a sentence the same sentence. So the more of a text
//!   is somebody else's, the more is hidden in it.
//!
//! For example, after `check-client -- ./pay --token abc123` a report repeats the command as
//! `./pay --token REDACTED`, and shows `sent abc123` from its stderr as `sent REDACTED`.

mod invocation;
mod known;
mod names;
mod scan;
mod tokens;
mod values;

pub use invocation::Invocation;
pub use known::Secrets;
pub use names::{HIDDEN, is_credential_member, is_secret_name};
