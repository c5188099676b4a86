//! Turns the table of a check into the words of its command line, and has the command's own parser read them.

use std::error::Error as _;

use clap::error::ContextKind;
use clap::{Arg, ArgAction, Args, Command, FromArgMatches};

use crate::core::error::{Error, Result};
use crate::core::input::{Node, NodeTable};

/// The keys of a check that are no flags.
const OWN_KEYS: [&str; 3] = ["kind", "run", "accept"];
/// These belong to the report of all checks together.
const REPORT_FLAGS: [&str; 2] = ["format", "json"];
/// The one argument without a flag, other than the command.
const URL: &str = "url";

/// A flag from the command line, which takes the place of the key of its name.
#[derive(Clone)]
pub struct Override {
    pub flag: &'static str,
    /// Empty for a flag that takes no value.
    pub values: Vec<String>,
}

/// Returns the arguments, and the words that they were parsed from.
pub(super) fn parse<A: Args + FromArgMatches>(
    node: &Node<'_>,
    overrides: &[Override],
) -> Result<(A, Vec<String>)> {
    let command = A::augment_args(Command::new("check").no_binary_name(true).disable_help_flag(true));
    let flags: Vec<(&str, &Arg)> =
        command.get_arguments().filter_map(|flag| Some((key_of(flag)?, flag))).collect();
    let table =
        node.table(&OWN_KEYS.into_iter().chain(flags.iter().map(|(key, _)| *key)).collect::<Vec<_>>())?;

    let mut words = Vec::new();
    for (key, flag) in flags.iter().filter(|(key, _)| overrides.iter().all(|given| given.flag != *key)) {
        match table.get(key) {
            None => {}
            Some(value) if *key == URL => words.insert(0, value.text()?.to_owned()),
            Some(value) if !flag.get_action().takes_values() => {
                words.extend(value.flag()?.then(|| format!("--{key}")))
            }
            Some(value) => add_values(&mut words, key, &values(value, flag)?),
        }
    }
    for given in overrides
        .iter()
        .filter(|given| command.get_arguments().any(|flag| flag.get_long() == Some(given.flag)))
    {
        if given.values.is_empty() {
            words.push(format!("--{}", given.flag));
        }
        add_values(&mut words, given.flag, &given.values);
    }
    if let Some(run) = table.get("run") {
        words.push("--".to_owned());
        words.extend(program(run)?);
    }
    let parsed =
        command.clone().try_get_matches_from(&words).and_then(|matches| A::from_arg_matches(&matches));
    match parsed {
        Ok(arguments) => Ok((arguments, words)),
        Err(refusal) => Err(explain(&refusal, table, overrides)),
    }
}

fn key_of(flag: &Arg) -> Option<&str> {
    if flag.get_id() == URL { Some(URL) } else { flag.get_long().filter(|name| !REPORT_FLAGS.contains(name)) }
}

fn values(value: &Node<'_>, flag: &Arg) -> Result<Vec<String>> {
    let text = |node: &Node<'_>| node.parsed(|text| Ok(text.to_owned()));
    match value.one_or_many() {
        _ if !matches!(flag.get_action(), ArgAction::Append) => Ok(vec![text(value)?]),
        [] => Err(value.must("have at least one entry").help("leave the key out for the default")),
        entries => entries.iter().map(text).collect(),
    }
}

fn add_values(words: &mut Vec<String>, flag: &str, values: &[String]) {
    for value in values {
        // On its own, such a value would be taken for the next flag.
        if value.starts_with('-') {
            words.push(format!("--{flag}={value}"));
        } else {
            words.extend([format!("--{flag}"), value.clone()]);
        }
    }
}

fn program(run: &Node<'_>) -> Result<Vec<String>> {
    let example = r#"write it as in run = ["python3", "client.py"]"#;
    if run.as_text().is_some_and(|line| line.contains(char::is_whitespace)) {
        return Err(run.must("be a list of words, because no shell reads it").help(example));
    }
    if run.one_or_many().is_empty() {
        return Err(run.must("name a program").help(example));
    }
    run.one_or_many().iter().map(|word| Ok(word.text()?.to_owned())).collect()
}

/// Puts clap's refusal in the terms of the file, and points at the key that it is about.
fn explain(refusal: &clap::Error, table: NodeTable<'_, '_>, overrides: &[Override]) -> Error {
    let named = |kind| {
        refusal.get(kind).map(|flags| flags.to_string().split(", ").map(key_in_message).collect::<Vec<_>>())
    };
    let keys = named(ContextKind::InvalidArg).unwrap_or_default();
    let key = keys.first().map_or("", String::as_str);
    let error = match (refusal.source(), named(ContextKind::PriorArg)) {
        (Some(cause), _) => match cause.downcast_ref::<Error>() {
            Some(own) => {
                Error { help: own.help.clone(), ..Error::new(format!("invalid `{key}`: {}", own.message)) }
            }
            None => Error::new(format!("invalid `{key}`: {cause}")),
        },
        (None, Some(others)) => Error::new(format!("`{key}` does not go with `{}`", others.join("` or `")))
            .help("remove one of them"),
        (None, None) if table.get(key).is_none() && !key.is_empty() => {
            let example = if key == "run" {
                r#"add run = ["python3", "client.py"]"#.to_owned()
            } else {
                format!("add `{key} = …`")
            };
            return table.node.must(format!("have `{}`", keys.join("` and `"))).help(example);
        }
        (None, None) => Error::new(refusal.kind().as_str().unwrap_or("the check's keys do not go together")),
    };
    if overrides.iter().any(|given| given.flag == key) {
        error
    } else {
        table.get(key).unwrap_or(table.node).locate(error)
    }
}

/// clap names an argument as in `--timeout <DURATION>`, `<URL|PATH>` or `[CMD]...`.
fn key_in_message(shown: &str) -> String {
    match shown.split(' ').next().unwrap_or(shown).strip_prefix("--") {
        Some(flag) if !flag.is_empty() => flag.to_owned(),
        _ if shown.contains("URL") => URL.to_owned(),
        _ => "run".to_owned(),
    }
}
