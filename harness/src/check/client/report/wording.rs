//! What both reports of `check-client` say about one run: its notes, and how to repeat it.

use super::advice::MistakeAdvice;
use super::model;
use super::service::ServiceBehind;
use crate::check::client::judge::diagnose::Diagnosis;
use crate::check::client::judge::model::ModelTrouble;
use crate::check::client::judge::not_tested::NotTested;
use crate::check::client::judge::own::MOST_FAILURES;
use crate::check::client::judge::remarks::{JobRemark, Remark};
use crate::check::client::judge::result::{Control, Trial};
use crate::check::job::CallFlag;
use crate::check::protocol::content::Difference;
use crate::check::secrets::{Invocation, is_secret_name};
use crate::core::input::duration::show;
use crate::core::input::word::{clip, some_of};
use crate::core::report::document::{Document, Tone};
use crate::core::report::views::phrase::count;
use crate::core::study::scenario::{Origin, Scenario};

pub(super) const REAL_CLIENT: &str =
    "A real program met faults that retrylab modelled. That is no proof about production.";

/// The sentences that depend on how the check was called.
pub struct Wording {
    pub invocation: Invocation,
    pub service: ServiceBehind,
    /// Markdown is the same on every run, so that it can be committed. Values from a body are not.
    pub shows_values: bool,
    /// What the result rests on because of a flag, whatever the command did.
    pub assumed_by_flags: Vec<String>,
}

impl Wording {
    /// The command that runs `scenario` again. `suffix` narrows it down to one run, as `@2` does.
    pub(super) fn reproduce(&self, scenario: &Scenario, suffix: &str) -> String {
        let mut arguments = scenario.arguments();
        if scenario.origin != Origin::Rules || scenario.rules.is_empty() {
            arguments = vec!["--scenario".to_owned(), arguments.concat() + suffix];
        }
        self.invocation.repeat("check-client", &arguments, &[])
    }

    /// Adds why the run went as it did, and what to do.
    pub(super) fn add_explanation(&self, document: &mut Document, trial: &Trial, control: &Control) {
        if let Some(diagnosis) = &trial.diagnosis {
            let MistakeAdvice { cause, fix, .. } = self.advice(diagnosis, control);
            document.explanation("Cause", Tone::Bad, cause);
            document.labelled("Fix", Tone::Plain, fix);
        }
        if let Some(why) = &trial.not_tested {
            document.explanation("Inconclusive", Tone::Warning, self.inconclusive_text(why, control));
            self.invocation.secrets.add_stderr(document, &trial.stderr);
        }
    }

    pub(super) fn advice(&self, diagnosis: &Diagnosis, control: &Control) -> MistakeAdvice {
        let mut advice = MistakeAdvice::new(diagnosis, self.service);
        advice.cause += &CallFlag::suspicion(&control.unmatched_flags, diagnosis.mistake.is_about_keys());
        advice
    }

    pub(super) fn inconclusive_text(&self, why: &NotTested, control: &Control) -> String {
        let suspicion = match why {
            // No flag about calls matters where no call could be read.
            NotTested::NoCall
            | NotTested::Unreadable(_)
            | NotTested::Model(ModelTrouble::NeverCalled { .. }) => String::new(),
            NotTested::KeyUsedBefore | NotTested::LookedFirst(_) => {
                CallFlag::suspicion(&control.unmatched_flags, true)
            }
            _ => CallFlag::suspicion(&control.unmatched_flags, false),
        };
        self.not_tested_text(why) + &suspicion
    }

    fn not_tested_text(&self, why: &NotTested) -> String {
        let is_upstream = self.service == ServiceBehind::UsersOwn;
        // Without --mcp, such a command fails at its handshake, which is not a call.
        let or_mcp = if self.invocation.has_flag("--mcp") { "" } else { " If it speaks MCP, add --mcp." };
        match why {
            NotTested::NoCall if self.invocation.has_flag("--intercept") => "no call reached the proxy, so the command was not run again. If its client ignores HTTPS_PROXY, it may have called the real service: set the client's proxy from that variable. Calls to loopback and to a host that is let through are not seen.".to_owned() + or_mcp,
            NotTested::NoCall if self.invocation.has_flag("--mcp") => "the command called no tool. Have it connect to MCP_URL, start MCP_COMMAND, or read MCP_CONFIG. If its URL is fixed, add --intercept.".to_owned(),
            NotTested::NoCall => "the command made no call. Have it use BASE_URL, put {url} in its arguments, or name its variable with --url-env. If its URLs are fixed, add --intercept.".to_owned() + or_mcp,
            NotTested::Unreadable(what) => format!("the command {}.", self.invocation.secrets.hide(&what.text("BASE_URL"))),
            NotTested::TimedOut(timeout) => format!("the command was still running after {}. It may wait for ever for a reply, so set a timeout on its calls. If it has one, raise --timeout.", show(*timeout)),
            NotTested::ServiceTimedOut(timeout) => format!("your service had not answered a call after {}, so its effects cannot be counted. Raise --timeout.", show(*timeout)),
            NotTested::LeftAProcess(waited) => format!("the command left a background process, which was still running after {} and was killed. It might have retried later. Have the command wait for it, or raise --patience.", show(*waited)),
            NotTested::OnlyRemoteTools(call) => format!("the command made no write, but {call} gives the model an MCP server. The provider calls its tools, where retrylab cannot see them. Check that server with check-server --mcp, or have the agent call it by itself."),
            NotTested::ModelAskedForNothing => "the command called a model, and made no write. The stand-in model asks for no tool unless you name one, as in --model-calls 'create_ticket={\"subject\": \"hi\"}'.".to_owned(),
            NotTested::Model(trouble) => model::trouble_text(trouble, self.invocation.has_flag("--intercept"), or_mcp),
            NotTested::NoWrite { .. } if self.invocation.has_flag("--submit") => "none of the command's calls is one that you named as a write. Compare your operations with the calls of the clean run.".to_owned(),
            NotTested::NoWrite { could_write: Some(call) } => format!("the command made no call that counts as a write. If {call} is one, add --submit '{call}'."),
            NotTested::NoWrite { could_write: None } if is_upstream => "the command only read, and made no write. If it writes only when it finds some data, put that into your service first.".to_owned(),
            NotTested::NoWrite { could_write: None } => "the command only read, and made no write. If it needs a particular reply before it writes, give one with --reply OP=FILE.".to_owned(),
            NotTested::AllDeclaredHarmless if self.service != ServiceBehind::HonoursKeys => "every write of the command is declared harmless, so there is nothing to check. Leave out --harmless.".to_owned(),
            NotTested::AllDeclaredHarmless => "every write of the command is declared harmless, so there is nothing to check. If the service knows a repeat by a member such as a primary key, name that with --key-field instead.".to_owned(),
            NotTested::FaultNotMet if is_upstream => "the command never sent the write that this fault is for, although it did in the clean run. It may have found what an earlier run left in your service, so put INTENT_ID in what it writes, and keep its own state in STATE_DIR.".to_owned(),
            NotTested::FaultNotMet => "the command never sent the write that this fault is for, although it did in the clean run. Keep all its state in STATE_DIR.".to_owned(),
            NotTested::KeyUsedBefore => "an earlier run used the same key, so your service may have replayed that one. Put INTENT_ID in the key.".to_owned(),
            NotTested::RepeatedDoubtfulRead(call) => format!("the command repeated {call}. It is named like a read, but it sends an ID that is new in each run, as a write does. If it only reads, add --harmless '{call}'. If not, name it and each other write with --submit."),
            NotTested::UnexpectedWrite(write) => format!("the command wrote {write}, which it does not in the clean run. That may be a proper answer to the fault, or the same work done twice. If it is proper, add --harmless '{write}'."),
            NotTested::ExtraWriteNotRepeated(write) => format!("the first fault had made the command write {write}, and this time it did not, so that write was not tested. Keep all state in STATE_DIR. If it does no harm to repeat it, add --harmless '{write}'."),
            NotTested::RepeatedRemoteTools(call) => format!("the command repeated {call}, which gives the model an MCP server. The provider calls its tools, so a repeat may write twice where retrylab cannot see it. Do not retry that call, in the SDK or around it. If those tools only read, add --harmless '{call}'."),
            NotTested::LookedFirst(call) => format!("before it wrote again, the command asked {call}, which the built-in service cannot answer. Your own service might have shown it the first write. Put that behind the faults with --upstream, or answer the call with a --reply that holds {{written}}, which lists the writes to the same path."),
            NotTested::CountedTooMany => "the count rose by more than this run's calls can explain. Check that nothing else writes to your service, and that it counts only these writes.".to_owned(),
            NotTested::CleanRunFailed if is_upstream => "the command does not succeed even without faults. Look at what your service answered in the steps, and at its log.".to_owned(),
            NotTested::CleanRunFailed if self.invocation.has_flag("--model-calls") => "the agent does not succeed even without faults. If it takes its final answer through a tool, add that tool to --model-calls. The model's last word is plain text, which the agent cannot parse as JSON. If it needs a particular reply from the built-in service, give one with --reply OP=FILE.".to_owned(),
            NotTested::CleanRunFailed => "the command does not succeed even without faults. If it needs a particular reply from the built-in service, give one with --reply OP=FILE.".to_owned(),
            NotTested::CleanRunLacksSuccessText => "even without faults, the command's stdout does not hold the --success-text.".to_owned(),
            NotTested::CleanRunRedirected => "the service redirects the submit, so the write could go around the faults. Have the command use the final path.".to_owned(),
            NotTested::CleanRunUncounted { effects: 0, .. } => "without faults the command reports success, but no effect was counted. Check --list-url or --count-cmd, or raise --patience if the count lags.".to_owned(),
            NotTested::CleanRunUncounted { writes, effects } => format!("without faults the command makes {writes} writes, but the count rose by only {effects}, so a repeat could go unseen. Count them all with --count-cmd, or name those that write nothing with --harmless."),
            NotTested::CleanRunsDiffer(operation, first, second) => format!("two runs without faults wrote to {operation} {} and {}, so there is nothing to hold the others against. Keep all state in STATE_DIR, and put --model-calls in place of a real model. If that call writes nothing, add --harmless '{operation}'.", count(*first as u64, "time"), count(*second as u64, "time")),
        }
    }

    /// The remarks on the whole job and then those in `remarks`, each with its label.
    pub(super) fn warnings(&self, control: &Control, remarks: &[Remark]) -> Vec<(&'static str, String)> {
        let on_job = job_warnings(control).into_iter().map(|text| ("Warning", text));
        on_job.chain(remarks.iter().map(|remark| self.remark_text(remark))).collect()
    }

    /// Its label and its text.
    pub(super) fn remark_text(&self, remark: &Remark) -> (&'static str, String) {
        let text = match remark {
            Remark::IgnoredRetryAfter(wait) => format!("it ignored Retry-After, and retried in under {}.", show(*wait)),
            Remark::OutwaitedHold(patience) => format!("it outwaited the hold of {}, so its timeout was not tested.", show(*patience)),
            Remark::StillRetrying(waited) => format!("it had not given up after {}, and was stopped. --patience gives it longer, up to --timeout.", show(*waited)),
            Remark::OutlastedFailures => format!("it had not given up after {MOST_FAILURES} failures, so the call was let through."),
            Remark::BodyDiffers(write, differences) => {
                let changes: Vec<String> = differences.iter().map(|difference| self.change_text(difference)).collect();
                format!("a retry of {write} had another body: {}. A service may refuse that, or write it as new.", some_of(&changes))
            }
            Remark::CallsAfterExit => "a background process made calls after the command had exited. They were counted, but the exit status cannot speak for them.".to_owned(),
            Remark::UncountedRepeat(call) => format!("{call} was sent again under a new key or none. It was not counted, because it is not among the operations that you named as writes. If it writes, that is a duplicate."),
        };
        (if remark.is_warning() { "Warning" } else { "Note" }, text)
    }

    fn change_text(&self, Difference { member, before, after }: &Difference) -> String {
        let is_secret = member.split(['/', '?']).any(is_secret_name);
        match (before, after) {
            (None, _) => format!("{member} was added"),
            (_, None) => format!("{member} is gone"),
            (Some(before), Some(after)) if self.shows_values && !is_secret => {
                let show = |value: &str| clip(&self.invocation.secrets.hide_in_log(value), 60);
                format!("{member} went from `{}` to `{}`", show(before), show(after))
            }
            _ => format!("{member} changed"),
        }
    }
}

pub(super) fn job_warnings(control: &Control) -> Vec<String> {
    let on_flags = control.unmatched_flags.iter().map(CallFlag::warning);
    on_flags.chain(control.remarks.iter().map(job_remark_text)).collect()
}

fn job_remark_text(remark: &JobRemark) -> String {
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
        JobRemark::Needs200 => "the clean run failed when writes got 201, so every run answered them with 200. If your real service answers 201, the client takes that success for an error.".to_owned(),
    }
}
