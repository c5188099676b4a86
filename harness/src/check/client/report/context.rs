//! What the two reports of `check-client` share: the clean run, the notes on a run, and how to repeat it.

use retrylab_mock_service::Micros;
use serde::Serialize;

use super::advice::{cause, fix, some_of};
use crate::check::client::judge::not_tested::NotTested;
use crate::check::client::judge::remarks::{JobRemark, Remark};
use crate::check::client::judge::result::{Control, Trial};
use crate::check::job::{CallRole, CleanCall, KeyPlace, Unreadable};
use crate::check::protocol::Harmless;
use crate::check::protocol::content::Difference;
use crate::check::secrets::redact::{redact, redact_log};
use crate::check::secrets::{HIDDEN, Secrets, is_secret_name};
use crate::core::input::duration::show;
use crate::core::input::word::clip;
use crate::core::report::document::{Block, Cell, Document, Tone};
use crate::core::report::views::phrase::{command, count};
use crate::core::study::scenario::{Origin, Scenario};

const MAX_CLEAN_ROWS: usize = 20;

/// How the check was called, without its secrets.
pub struct Invocation {
    flags: Vec<String>,
    command: Vec<String>,
    secrets: Secrets,
    /// Markdown is the same on every run, so that it can be committed. Values from a body are not.
    shows_values: bool,
}

impl Invocation {
    /// `secrets` holds those of the environment.
    pub fn new(flags: &[String], command: &[String], mut secrets: Secrets, shows_values: bool) -> Self {
        let (flags, command) = (redact(flags, &mut secrets), redact(command, &mut secrets));
        Self { flags, command, secrets, shows_values }
    }

    /// The command that runs `scenario` again, for one call of the job or for all.
    pub(super) fn reproduce(&self, scenario: &Scenario, call: Option<usize>) -> String {
        let mut arguments = scenario.arguments();
        if scenario.origin != Origin::Rules || scenario.rules.is_empty() {
            let at = call.map(|call| format!("@{call}")).unwrap_or_default();
            arguments = vec!["--scenario".to_owned(), arguments.concat() + &at];
        }
        arguments.extend(self.flags.iter().cloned());
        arguments.push("--".to_owned());
        arguments.extend(self.command.iter().cloned());
        command("check-client", arguments)
    }

    pub(super) fn hides_something(&self) -> bool {
        self.flags.iter().chain(&self.command).any(|word| word.contains(HIDDEN))
    }

    pub(super) fn has_submit(&self) -> bool {
        self.flags.iter().any(|flag| flag == "--submit" || flag.starts_with("--submit="))
    }

    /// Adds why the run went as it did, and what to do.
    pub(super) fn add_explanation(&self, document: &mut Document, trial: &Trial) {
        if let Some(diagnosis) = &trial.diagnosis {
            document.explanation("Cause", Tone::Bad, cause(diagnosis));
            document.labelled("Fix", Tone::Plain, fix(diagnosis));
        }
        if let Some(why) = &trial.not_tested {
            document.explanation("Inconclusive", Tone::Warning, self.not_tested_text(why));
            if !trial.stderr.trim().is_empty() {
                document
                    .push(Block::Excerpt("The end of its stderr", redact_log(&trial.stderr, &self.secrets)));
            }
        }
    }

    pub(super) fn not_tested_text(&self, why: &NotTested) -> String {
        match why {
            NotTested::NoCall if self.flags.iter().any(|flag| flag == "--mcp") => "the command called no tool. Have it connect to MCP_URL, start MCP_COMMAND, or read MCP_CONFIG.".to_owned(),
            NotTested::NoCall => "the command made no call. Have it use BASE_URL, put {url} in its arguments, or name its variable with --url-env. If it speaks MCP, add --mcp.".to_owned(),
            NotTested::Unreadable(what) => unreadable_text(*what),
            NotTested::TimedOut(timeout) => format!("the command was still running after {}. It may wait for ever for a reply, so set a timeout on its calls. If it has one, raise --timeout.", show(*timeout)),
            NotTested::ServiceTimedOut(timeout) => format!("your service had not answered a call after {}, so its effects cannot be counted. Raise --timeout.", show(*timeout)),
            NotTested::LeftAProcess(waited) => format!("the command left a background process, which was still running after {} and was killed. It might have retried later. Have the command wait for it, or raise --patience.", show(*waited)),
            NotTested::NoWrite { .. } if self.has_submit() => "none of the command's calls is one that you named as a write. Compare your operations with the calls of the clean run.".to_owned(),
            NotTested::NoWrite { could_write: Some(call) } => format!("the command made no call that counts as a write. If {call} is one, add --submit '{call}'."),
            NotTested::NoWrite { could_write: None } => "the command only read, and made no write. If it needs a particular reply before it writes, give one with --reply OP=FILE.".to_owned(),
            NotTested::AllDeclaredHarmless => "every write of the command is declared harmless, so there is nothing to check. If the service knows a repeat by a member such as a primary key, name that with --key-field instead.".to_owned(),
            NotTested::FaultNotMet => "the command never sent the write that this fault is for, although it did in the clean run. Keep all its state in STATE_DIR.".to_owned(),
            NotTested::KeyUsedBefore => "an earlier run used the same key, so your service may have replayed that one. Put INTENT_ID in the key.".to_owned(),
            NotTested::UnexpectedWrite(write) => format!("the command wrote {write}, which it does not in the clean run. That may be a proper answer to the fault, or the same work done twice. If it is proper, add --harmless '{write}'."),
            NotTested::LookedFirst(call) => format!("before it wrote again, the command asked {call}, which the built-in service cannot answer. Your own service might have shown it the first write. Put that behind the faults with --upstream."),
            NotTested::CountedTooMany => "the count rose by more than this run's calls can explain. Check that nothing else writes to your service, and that it counts only these writes.".to_owned(),
            NotTested::CleanRunFailed => "the command does not succeed even without faults. If it needs a particular reply from the built-in service, give one with --reply OP=FILE.".to_owned(),
            NotTested::CleanRunLacksSuccessText => "even without faults, the command's stdout does not hold the --success-text.".to_owned(),
            NotTested::CleanRunRedirected => "the service redirects the submit, so the write could go around the faults. Have the command use the final path.".to_owned(),
            NotTested::CleanRunUncounted { effects: 0, .. } => "without faults the command reports success, but no effect was counted. Check --list-url or --count-cmd, or raise --patience if the count lags.".to_owned(),
            NotTested::CleanRunUncounted { writes, effects } => format!("without faults the command makes {writes} writes, but the count rose by only {effects}, so a repeat could go unseen. Count them all with --count-cmd, or name those that write nothing with --harmless."),
            NotTested::CleanRunsDiffer(operation, first, second) => format!("two runs without faults wrote to {operation} {} and {}, so there is nothing to hold the others against. Keep all state in STATE_DIR, and give a model scripted replies. If that call writes nothing, add --harmless '{operation}'.", count(*first as u64, "time"), count(*second as u64, "time")),
        }
    }

    /// The remarks on the whole job and then those in `remarks`, each with its label.
    pub(super) fn warnings(&self, control: &Control, remarks: &[Remark]) -> Vec<(&'static str, String)> {
        let on_job = control.remarks.iter().map(|remark| ("Warning", job_remark_text(remark)));
        on_job.chain(remarks.iter().map(|remark| self.remark_text(remark))).collect()
    }

    /// Its label and its text.
    pub(super) fn remark_text(&self, remark: &Remark) -> (&'static str, String) {
        match remark {
            Remark::IgnoredRetryAfter(wait) => ("Warning", format!("it ignored Retry-After, and retried in under {}.", show(*wait))),
            Remark::OutwaitedHold(patience) => ("Note", format!("it outwaited the hold of {}, so its timeout was not tested.", show(*patience))),
            Remark::BodyDiffers(write, differences) => {
                let changes: Vec<String> = differences.iter().map(|difference| self.change_text(difference)).collect();
                ("Warning", format!("a retry of {write} had another body: {}. A service may refuse that, or write it as new.", some_of(&changes)))
            }
            Remark::CallsAfterExit => ("Warning", "a background process made calls after the command had exited. They were counted, but the exit status cannot speak for them.".to_owned()),
            Remark::UncountedRepeat(call) => ("Warning", format!("{call} was sent again under a new key or none. It was not counted, because it is not among the operations that you named as writes. If it writes, that is a duplicate.")),
        }
    }

    fn change_text(&self, Difference { member, before, after }: &Difference) -> String {
        let is_secret = member.split(['/', '?']).any(is_secret_name);
        match (before, after) {
            (None, _) => format!("{member} was added"),
            (_, None) => format!("{member} is gone"),
            (Some(before), Some(after)) if self.shows_values && !is_secret => {
                let show = |value: &str| clip(&redact_log(value, &self.secrets), 60);
                format!("{member} went from `{}` to `{}`", show(before), show(after))
            }
            _ => format!("{member} changed"),
        }
    }
}

fn unreadable_text(what: Unreadable) -> String {
    match what {
        Unreadable::TooLarge(limit) => format!("the command sent a body over the limit of {} MiB, and got 413. Use smaller test data.", limit >> 20),
        Unreadable::Http2 => "the command speaks HTTP/2, as gRPC does, and retrylab speaks only HTTP/1.1. Have the client use HTTP/1.1, or its REST transport.".to_owned(),
        Unreadable::Tls => "the command began a TLS handshake, but BASE_URL is plain HTTP. Have the client use http://.".to_owned(),
        Unreadable::UnknownTool => "the command called a tool that is not served. Give your own tools with --tools FILE.".to_owned(),
        Unreadable::TooMuch => "the command made over 10,000 calls, or sent over 64 MiB, which is more than retrylab keeps. Use a smaller job, or put a limit on its retries.".to_owned(),
    }
}

pub(super) fn job_remark_text(remark: &JobRemark) -> String {
    match remark {
        JobRemark::ConstantKey(write) => format!(
            "{write} has the same key under two INTENT_IDs. If the key never changes, every later action is replayed or refused, and never written. Make it from the action's own ID."
        ),
        JobRemark::SharedKey(first, second) => format!(
            "{first} and {second} have the same key. A service that sees both replays or refuses the second. Give each write a key of its own."
        ),
        JobRemark::KeyInMeta(write) => format!(
            "{write} has its key under `_meta`. The built-in service honours it there, but MCP does not ask that of a server, and most do not. Check yours with --upstream."
        ),
        JobRemark::UnusedFlag { flag, operation } => {
            format!("{flag} '{operation}' names no call of the clean run.")
        }
    }
}

/// What the last lines say when no hold made the client time out.
pub(super) fn untested_timeout(patience: Micros) -> String {
    format!(
        "its timeout was not tested, because it was still waiting when a call had been held for {}. Give it a shorter timeout for this check, or pass a --patience that is longer than its timeout, and a --timeout that is longer still.",
        show(patience)
    )
}

/// What the last lines say of a job that has a PUT or a DELETE beside its writes.
pub(super) fn uncounted_puts(control: &Control) -> Option<String> {
    let is_uncounted = |call: &&CleanCall| call.request.role == CallRole::Harmless(Harmless::Idempotent);
    let first = control.clean.calls.iter().find(is_uncounted)?;
    let mut flags: Vec<String> = Vec::new();
    for call in control.clean.calls.iter().filter(|call| is_uncounted(call) || call.request.is_write()) {
        let flag = format!("--submit '{}'", call.template);
        if !flags.contains(&flag) {
            flags.push(flag);
        }
    }
    Some(format!(
        "{} was taken as safe to repeat, so it was not counted. To count it, name every write: {}.",
        first.template,
        flags.join(" ")
    ))
}

/// Lists the calls of the clean run and what each was taken for, unless it is one plain write.
pub(super) fn add_clean_run(document: &mut Document, control: &Control) {
    let calls = clean_calls(control);
    if calls.is_empty() || (calls.len() == 1 && calls[0].role == "write") {
        return;
    }
    let mut rows = Vec::new();
    for alike in calls.chunk_by(|left, right| {
        (&left.group, &left.taken_for) == (&right.group, &right.taken_for) && calls.len() > MAX_CLEAN_ROWS
    }) {
        let (numbers, operation) = match alike {
            [first, .., last] => (format!("{}-{}", first.call, last.call), &first.group),
            _ => (alike[0].call.to_string(), &alike[0].operation),
        };
        rows.push(vec![Cell::number(numbers), Cell::text(operation), Cell::text(&alike[0].taken_for)]);
    }
    let left_out = rows.len().saturating_sub(MAX_CLEAN_ROWS);
    document.heading("The clean run", "its calls without faults");
    document.table(["Call", "Operation", "Taken for"], rows.into_iter().take(MAX_CLEAN_ROWS));
    if left_out > 0 {
        document.note(format!("{} more are listed with --json.", count(left_out as u64, "row")));
    }
}

#[derive(Serialize)]
pub(super) struct CleanCallJson {
    call: usize,
    operation: String,
    role: &'static str,
    taken_for: String,
    #[serde(skip)]
    group: String,
}

pub(super) fn clean_calls(control: &Control) -> Vec<CleanCallJson> {
    let describe = |(call, number): (&CleanCall, usize)| CleanCallJson {
        call: number,
        operation: control.clean.name_of(&call.request, call.write),
        role: if call.request.is_write() { "write" } else { "harmless" },
        taken_for: taken_for(call),
        group: call.template.to_string(),
    };
    control.clean.calls.iter().zip(1..).map(describe).collect()
}

fn taken_for(call: &CleanCall) -> String {
    let why = match (call.request.role, call.request.key.as_ref().map(|key| &key.place)) {
        (CallRole::Write, None) => return "a write, with no key".to_owned(),
        (CallRole::Write, Some(KeyPlace::Path)) => return "a write, whose key is its path".to_owned(),
        (CallRole::Write, Some(KeyPlace::Header(name))) => return format!("a write, key in {name}"),
        (CallRole::Write, Some(place @ KeyPlace::Members(names))) => {
            return format!("a write, key in {}", place.argument().unwrap_or(&names[0]));
        }
        (CallRole::Harmless(Harmless::ReadOnlyTool), _) => "a read-only tool",
        (CallRole::Harmless(Harmless::Read), _) => "a read",
        (CallRole::Harmless(Harmless::Idempotent), _) => "safe to repeat by its method",
        (CallRole::Harmless(Harmless::Token), _) => "a token request",
        (CallRole::Harmless(Harmless::Query(why)), _) => why,
        (CallRole::Harmless(Harmless::Model), _) => "a call to a model",
        (CallRole::Harmless(Harmless::Declared), _) => "you said so",
        (CallRole::Harmless(Harmless::LeftOut), _) => "not among the writes that you named",
    };
    format!("harmless: {why}")
}
