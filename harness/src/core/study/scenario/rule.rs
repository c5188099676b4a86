//! A fault rule as a `[[fault]]` table, and as the shorthand `submit:1:slow=2s`.

use retrylab_mock_service::{CallKind, Calls, Fault, FaultKind, Micros, Rule, SECOND};

use crate::core::error::{Error, Result};
use crate::core::input::{Node, Word, duration, word};

const OPTIONS: &[&str] = &["silent", "delay", "status", "retry_after", "at", "overlap", "outlast_timeout"];
/// The options that are true or false. In the shorthand, the name alone turns one on.
const SWITCHES: [&str; 3] = ["silent", "overlap", "outlast_timeout"];
/// The values of `at` for a client, and whether each comes before the call is sent.
const CLIENT_POINTS: [(&str, bool); 2] = [("before-send", true), ("before-reply", false)];
/// The same for a server, and whether each comes before the write.
const SERVER_POINTS: [(&str, bool); 2] = [("before-write", true), ("after-write", false)];
const FLAG: [(&str, bool); 2] = [("true", true), ("false", false)];
const MAX_CALL: u64 = 1_000_000_000;
/// What `slow` and `late-request` take on the command line: twice the built-in strategies' timeout.
const SHORTHAND_DELAY: Micros = 2 * SECOND;

/// Which statuses an error fault may have.
#[derive(Clone, Copy, PartialEq)]
pub enum ErrorStatuses {
    Usual,
    /// The user has given the error a body, so a client can tell it from a success.
    Also2xx,
}

impl Word for CallKind {
    const WHAT: &'static str = "kind of call";
    const ALL: &'static [Self] = Self::ALL;

    fn name(self) -> &'static str {
        self.name()
    }
}

impl Word for FaultKind {
    const WHAT: &'static str = "fault";
    const ALL: &'static [Self] = Self::ALL;

    fn name(self) -> &'static str {
        self.name()
    }
}

pub(super) fn read(node: &Node<'_>, statuses: ErrorStatuses) -> Result<Rule> {
    let table = node
        .table(&[&["on", "call", "do"], OPTIONS].concat())
        .map_err(|error| explain_misplaced_key(node, error))?;
    let action = table.require("do")?;
    let mut fault = Fault::new(action.word()?);
    let on = table.optional("on", Node::word)?.unwrap_or(CallKind::Submit);
    check_applies(fault.kind, on).map_err(|error| table.get("on").unwrap_or(action).locate(error))?;
    for option in OPTIONS {
        table.optional(option, |value| value.parsed(|text| set(&mut fault, option, text, statuses)))?;
    }
    if needs_delay(fault.kind) && table.get("delay").is_none() {
        let error = Error::new(format!("`{}` needs a delay", fault.kind.name()));
        return Err(action.locate(error.help("add a line such as delay = \"2s\"")));
    }
    let calls = match table.get("call") {
        None => Calls::Numbered(vec![1]),
        Some(call) if call.as_text().is_some() => call.parsed(calls)?,
        Some(call) if call.one_or_many().is_empty() => return Err(call.must("name at least one call")),
        Some(call) => Calls::Numbered(
            call.one_or_many().iter().map(|item| item.parsed(call_number)).collect::<Result<_>>()?,
        ),
    };
    Ok(Rule::new(on, calls, fault))
}

/// In TOML, a key of the file that is written below a `[[fault]]` belongs to that fault.
fn explain_misplaced_key(fault: &Node<'_>, error: Error) -> Error {
    let Ok(table) = fault.open_table() else { return error };
    match ["title", "story", "lesson", "strategies", "servers", "format"]
        .into_iter()
        .find(|key| table.get(key).is_some())
    {
        Some(key) => error.help(format!("move `{key}` above the first [[fault]]")),
        None => error,
    }
}

/// Reads `[ON:][CALL:]FAULT[=VALUE][,OPTION=VALUE]...`. Every name in `retrylab list` works on its own.
pub fn parse(text: &str) -> Result<Rule> {
    parse_with(text, ErrorStatuses::Usual)
}

pub fn parse_with(text: &str, statuses: ErrorStatuses) -> Result<Rule> {
    let is_call = |part: &str| {
        word::same(part, "every") || part.trim().starts_with(|first: char| first.is_ascii_digit())
    };
    let (on, call, action) = match text.split(':').collect::<Vec<_>>()[..] {
        [action] => (None, "1", action),
        [call, action] if is_call(call) => (None, call, action),
        [on, action] => (Some(on), "1", action),
        [on, call, action] => (Some(on), call, action),
        _ => {
            return Err(Error::new("a fault has at most three parts").help("write it as in submit:1:slow=2s"));
        }
    };
    let fault = parse_fault(action, statuses)?;
    let on = match on {
        Some(on) => CallKind::parse(on)?,
        None if fault.kind.applies_to(CallKind::Submit) => CallKind::Submit,
        // A fault that cannot happen to a submit is one of reading.
        None => CallKind::Read,
    };
    check_applies(fault.kind, on)?;
    Ok(Rule::new(on, calls(call)?, fault))
}

pub fn parse_fault(text: &str, statuses: ErrorStatuses) -> Result<Fault> {
    let (name, settings) = text.split_once(['=', ',']).unwrap_or((text, ""));
    let mut fault = Fault::new(FaultKind::parse(name)?);
    if needs_delay(fault.kind) {
        fault.delay = SHORTHAND_DELAY;
    }
    for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
        let (option, value) = match (setting.split_once('='), fault.kind.options().first()) {
            (Some(pair), _) => pair,
            _ if SWITCHES.iter().any(|switch| word::same(setting, switch)) => (setting, "true"),
            _ if CLIENT_POINTS.iter().chain(&SERVER_POINTS).any(|(point, _)| word::same(setting, point)) => {
                ("at", setting)
            }
            (None, Some(first)) => (*first, setting),
            (None, None) => return Err(Error::new(format!("`{}` takes no value", fault.kind.name()))),
        };
        let option = word::pick("option", option, OPTIONS.iter().map(|option| (*option, *option)))?;
        set(&mut fault, option, value, statuses)?;
    }
    Ok(fault)
}

/// The table that [`read`] reads.
pub(super) fn to_toml(rule: &Rule) -> String {
    let calls = match &rule.calls {
        Calls::Numbered(numbers) if numbers.len() == 1 => numbers[0].to_string(),
        Calls::Numbered(numbers) => format!("{numbers:?}"),
        _ => "\"every\"".to_owned(),
    };
    let mut table = format!(
        "\n[[fault]]\non = \"{}\"\ncall = {calls}\ndo = \"{}\"\n",
        rule.on.name(),
        rule.fault.kind.name()
    );
    for (option, value) in settings(&rule.fault) {
        table += &match option {
            "silent" | "overlap" | "outlast_timeout" | "status" => format!("{option} = {value}\n"),
            _ => format!("{option} = \"{value}\"\n"),
        };
    }
    table
}

/// The rules as a client with this timeout meets them.
pub fn for_timeout(rules: &[Rule], timeout: Micros) -> Vec<Rule> {
    rules.iter().map(|rule| Rule::new(rule.on, rule.calls.clone(), rule.fault.for_timeout(timeout))).collect()
}

/// The shorthand that [`parse`] reads.
pub fn show(rule: &Rule) -> String {
    let calls = match &rule.calls {
        Calls::Numbered(numbers) => numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(","),
        _ => "every".to_owned(),
    };
    format!("{}:{calls}:{}", rule.on.name(), show_fault(&rule.fault))
}

pub fn show_all(rules: &[Rule]) -> String {
    rules.iter().map(show).collect::<Vec<_>>().join(", ")
}

pub fn show_fault(fault: &Fault) -> String {
    let mut shown = fault.kind.name().to_owned();
    for (option, value) in settings(fault) {
        shown += &match option {
            "silent" | "overlap" => format!("={option}"),
            "outlast_timeout" => format!(",{option}"),
            "at" if fault.kind != FaultKind::CrashClient => format!("={value}"),
            "retry_after" | "at" => format!(",{option}={value}"),
            _ => format!("={value}"),
        };
    }
    shown
}

/// The options that count for this fault, with their values.
fn settings(fault: &Fault) -> Vec<(&'static str, String)> {
    let mut settings = Vec::new();
    for &option in fault.kind.options() {
        let value = match (option, fault.retry_after) {
            ("silent", _) if fault.silent => "true".to_owned(),
            ("overlap", _) if fault.overlap => "true".to_owned(),
            ("outlast_timeout", _) if fault.outlast_timeout => "true".to_owned(),
            ("delay", _) => duration::show(fault.delay),
            ("at", _) if fault.before_send => "before-send".to_owned(),
            ("at", _) if fault.before_write => "before-write".to_owned(),
            ("at", _) if fault.kind != FaultKind::CrashClient => "after-write".to_owned(),
            ("status", _) => fault.status.to_string(),
            ("retry_after", Some(wait)) => duration::show(wait),
            _ => continue,
        };
        settings.push((option, value));
    }
    settings
}

fn set(fault: &mut Fault, option: &str, text: &str, statuses: ErrorStatuses) -> Result<()> {
    let (name, options) = (fault.kind.name(), fault.kind.options());
    if !options.contains(&option) {
        let takes = if options.is_empty() { "no options".to_owned() } else { word::list(options, "and") };
        return Err(Error::new(format!("`{option}` does not apply to `{name}`"))
            .help(format!("`{name}` takes {takes}")));
    }
    match option {
        "silent" => fault.silent = word::pick("value for `silent`", text, FLAG)?,
        "overlap" => {
            fault.overlap = word::pick("value for `overlap`", text, FLAG).map_err(|error| {
                error.help("write overlap = true in a file, or duplicate-request=overlap as a flag")
            })?
        }
        "outlast_timeout" => fault.outlast_timeout = word::pick("value for `outlast_timeout`", text, FLAG)?,
        "delay" => fault.delay = duration::parse(text)?,
        "at" if fault.kind == FaultKind::CrashClient => {
            fault.before_send = word::pick("value for `at`", text, CLIENT_POINTS)?
        }
        "at" => fault.before_write = word::pick("value for `at`", text, SERVER_POINTS)?,
        "status" => {
            fault.status = match word::whole("`status`", text, 200..=299) {
                Ok(success) if statuses == ErrorStatuses::Also2xx => success,
                Ok(_) => {
                    let error =
                        Error::new(format!("`status` must be from 400 to 599, not `{}`", text.trim()));
                    return Err(
                        error.help("only check-client with --error-reply can put an error in a 2xx reply")
                    );
                }
                Err(_) => word::whole("`status`", text, 400..=599)?,
            } as u16
        }
        _ => fault.retry_after = Some(duration::parse(text)?),
    }
    Ok(())
}

fn calls(text: &str) -> Result<Calls> {
    if word::same(text, "every") {
        return Ok(Calls::Every);
    }
    text.split(',').map(call_number).collect::<Result<_>>().map(Calls::Numbered)
}

fn call_number(text: &str) -> Result<u64> {
    word::whole("a call's number", text, 1..=MAX_CALL)
        .map_err(|error| error.help("calls count from 1: give one number, several, or \"every\""))
}

fn check_applies(kind: FaultKind, on: CallKind) -> Result<()> {
    if kind.applies_to(on) {
        return Ok(());
    }
    let possible = CallKind::ALL
        .iter()
        .filter(|call| kind.applies_to(**call))
        .map(|call| format!("\"{}\"", call.name()));
    let error = Error::new(format!("`{}` cannot happen to a {} call", kind.name(), on.name()));
    Err(error.help(format!("put it on {}", word::list(possible, "or"))))
}

fn needs_delay(kind: FaultKind) -> bool {
    matches!(kind, FaultKind::Slow | FaultKind::LateRequest)
}
