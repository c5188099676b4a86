//! The flags that say how to read the calls of a user's program, and how to answer them.

use std::path::{Path, PathBuf};

use hyper::header::HeaderName;

use crate::check::job::{KeyFinder, OperationPattern, Reader, Replies, WRITTEN};
use crate::core::error::{Error, Result};
use crate::core::input::{Word, words};
use crate::system::files;

const MAX_REPLY_BYTES: usize = 1 << 20;
/// Each `{written}` may become as large as all the bodies of a run.
const MAX_LISTS_IN_A_REPLY: usize = 4;

words! {
    KeyHandling "way to treat keys" {
        Honoured = "honoured",
        Ignored = "ignored",
    }
}

/// Those that `check-client` and `check-server` both have. The words are for a client.
#[derive(clap::Args)]
pub struct CallFlags {
    /// A write, as in 'PUT /orders/*' or PutItem; all other calls are then harmless; repeatable
    #[arg(long = "submit", value_name = "OP", value_parser = OperationPattern::parse)]
    submits: Vec<OperationPattern>,
    /// A POST or PATCH that is safe to repeat, as in 'POST /search'; repeatable
    #[arg(long, value_name = "OP", value_parser = OperationPattern::parse)]
    harmless: Vec<OperationPattern>,
    /// The header that holds the idempotency key
    #[arg(long = "key-header", value_name = "NAME")]
    header: Option<HeaderName>,
    /// The member of the body that holds it, by its name or a JSON Pointer
    #[arg(long = "key-field", value_name = "NAME", value_parser = not_empty)]
    field: Option<String>,
    /// The body of a success, for all writes or for one operation; {id} becomes the ticket's ID, and {written} a list of the bodies stored for that path; repeatable
    #[arg(long = "reply", value_name = "[OP=]FILE")]
    replies: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading your client's calls (usually not needed)")]
#[command(mut_arg("replies", |flag| flag.conflicts_with("upstream")))]
pub struct JobFlags {
    #[command(flatten)]
    pub calls: CallFlags,
    /// Whether the service knows a repeat by its key: honoured or ignored
    #[arg(long, value_name = "HOW", default_value = "honoured", value_parser = key_handling, conflicts_with = "upstream")]
    keys: KeyHandling,
    /// The body of an error; with it, an error fault may have the status 200
    #[arg(long, value_name = "FILE")]
    pub error_reply: Option<PathBuf>,
    /// Exit 0 claims success only if stdout holds this text
    #[arg(long, value_name = "TEXT", value_parser = not_empty)]
    pub success_text: Option<String>,
}

impl JobFlags {
    pub fn ignores_keys(&self) -> bool {
        self.keys == KeyHandling::Ignored
    }

    pub fn replies(&self) -> Result<Replies> {
        let error = self.error_reply.as_deref().map(reply_text).transpose()?;
        Ok(Replies { error, ignores_keys: self.ignores_keys(), ..self.calls.replies()? })
    }
}

/// `check-server` has a `--key-header` of its own, for the requests that it sends.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading its calls to the stand-in (usually not needed)")]
#[command(mut_arg("header", |flag| flag.long("downstream-key-header").help("The header in which it passes a key on")))]
#[command(mut_arg("field", |flag| flag.long("downstream-key-field").alias("key-field")))]
#[command(mut_group("CallFlags", |flags| flags.requires("command")))]
pub struct DownstreamFlags {
    #[command(flatten)]
    pub calls: CallFlags,
}

impl CallFlags {
    pub fn reader(&self) -> Reader {
        let keys = KeyFinder { header: self.header.clone(), field: self.field.clone() };
        Reader { submits: self.submits.clone(), harmless: self.harmless.clone(), keys, ..Reader::default() }
    }

    pub fn replies(&self) -> Result<Replies> {
        let mut replies = Replies::default();
        for argument in &self.replies {
            match argument.split_once('=') {
                // The name of a file may hold `=` too.
                Some((operation, file)) if !Path::new(argument).is_file() => {
                    replies
                        .by_operation
                        .push((OperationPattern::parse(operation)?, reply_text(Path::new(file))?));
                }
                _ if replies.for_writes.is_some() => {
                    let error = Error::new("--reply is given twice without an operation");
                    return Err(error.help("write it as in --reply 'POST /charges=charge.json'"));
                }
                _ => replies.for_writes = Some(reply_text(Path::new(argument))?),
            }
        }
        Ok(replies)
    }
}

fn reply_text(path: &Path) -> Result<String> {
    let text = files::read(path, MAX_REPLY_BYTES)?.text;
    if text.matches(WRITTEN).count() > MAX_LISTS_IN_A_REPLY {
        let file = path.display();
        return Err(Error::new(format!("{file} has {WRITTEN} more than {MAX_LISTS_IN_A_REPLY} times")));
    }
    Ok(text)
}

/// It takes the American spelling too.
fn key_handling(text: &str) -> Result<KeyHandling> {
    if text == "honored" { Ok(KeyHandling::Honoured) } else { KeyHandling::parse(text) }
}

fn not_empty(text: &str) -> Result<String> {
    if text.is_empty() { Err(Error::new("it must not be empty")) } else { Ok(text.to_owned()) }
}
