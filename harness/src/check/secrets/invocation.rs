//! The command line of a check without its secrets, from which a report says how to repeat a run.

use std::path::Path;

use super::known::Secrets;
use super::names::{HIDDEN, is_secret_name};
use super::scan::hide_in_words;
use crate::check::wire::template::has_placeholder;
use crate::core::report::views::phrase;

/// retrylab's own headers are mostly there for credentials, so only these are repeated with their values.
const PLAIN_HEADERS: [&str; 6] =
    ["accept", "accept-encoding", "accept-language", "content-type", "host", "user-agent"];

pub struct Invocation {
    /// The flags, and then `--` and the user's command if there is one.
    words: Vec<String>,
    flag_count: usize,
    /// They include those of the command line.
    pub secrets: Secrets,
}

impl Invocation {
    /// That of this process. `dropped` are the options that choose the runs, and so are not repeated.
    pub fn current(dropped: &[&str]) -> Self {
        let arguments = std::env::args_os().skip(2).map(|word| word.to_string_lossy().into_owned());
        Self::of(&arguments.collect::<Vec<_>>(), dropped)
    }

    /// For a command that never repeats its command line, and may still print a part of it.
    pub fn learn_secrets() {
        Self::current(&[]);
    }

    /// That of a check with these arguments, in the environment of this process.
    pub fn of(arguments: &[String], dropped: &[&str]) -> Self {
        Self::new(arguments, dropped, Secrets::shared())
    }

    fn new(arguments: &[String], dropped: &[&str], secrets: Secrets) -> Self {
        let end_of_flags = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
        let (flags, command) = arguments.split_at(end_of_flags);
        let mut words = repeatable_flags(flags, dropped, &secrets);
        let flag_count = words.len();
        for flag in ["--count-cmd", "--before-cmd", "--enqueue"] {
            rewrite_value(&mut words, flag, |line| secrets.hide_in_reply(line));
        }
        rewrite_value(&mut words, "--sign-cmd", |line| shown_sign_command(line, &secrets));
        if command.len() > 1 {
            words.extend_from_slice(command);
        }

        let mut found = Vec::new();
        let words = hide_in_words(&words, &mut found);
        for value in found {
            secrets.learn("secret", &value);
        }
        Self { words: words.iter().map(|word| secrets.hide(word)).collect(), flag_count, secrets }
    }

    /// The line that runs `subcommand` again, with further arguments before and after its flags.
    pub fn repeat(&self, subcommand: &str, before: &[String], after: &[String]) -> String {
        let (flags, command) = self.words.split_at(self.flag_count);
        phrase::command(subcommand, [before, flags, after, command].concat())
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.words[..self.flag_count].iter().any(|word| word.split('=').next() == Some(flag))
    }

    pub fn hides_something(&self) -> bool {
        self.words.iter().any(|word| word.contains(HIDDEN))
    }
}

/// Leaves out the `dropped` options, the flags that only shape the report, and the values of headers.
fn repeatable_flags(flags: &[String], dropped: &[&str], secrets: &Secrets) -> Vec<String> {
    let mut words = flags.iter().map(String::as_str);
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        // A flag's value is either attached to it, or the next word.
        let (flag, attached) = match (word.strip_prefix("-H"), word.split_once('=')) {
            (Some(""), _) => ("--header", None),
            (Some(value), _) => ("--header", Some(value)),
            (None, Some((flag, value))) => (flag, Some(value)),
            (None, None) => (word, None),
        };
        if flag == "--header" || flag == "--other-user-header" {
            let header = attached.or_else(|| words.next()).unwrap_or_default();
            kept.extend([flag.to_owned(), shown_header(header, secrets)]);
        } else if flag == "--format" || dropped.contains(&flag) {
            if attached.is_none() {
                words.next();
            }
        } else if flag != "--json" && flag != "--trace" {
            kept.push(word.to_owned());
        }
    }
    kept
}

/// Hides and remembers the value of `Name: value`, unless it is plainly no credential.
fn shown_header(header: &str, secrets: &Secrets) -> String {
    let (name, value) = header.split_once(':').unwrap_or((header, ""));
    let lower_name = name.trim().to_lowercase();
    if PLAIN_HEADERS.contains(&&*lower_name)
        || lower_name.ends_with("-version")
        || lower_name.ends_with("-event")
        || (has_placeholder(value) && !is_secret_name(name))
    {
        return header.to_owned();
    }
    // The placeholder stands in the body too, where the repeated command needs it.
    if !has_placeholder(value) {
        secrets.learn(name, value.trim());
    }
    secrets.learn_words(value);
    format!("{name}: {HIDDEN}")
}

/// A signing secret can look like anything. So the command is repeated only if it has nothing but a
/// program, files and variables.
fn shown_sign_command(line: &str, secrets: &Secrets) -> String {
    let is_harmless = |word: &str| word.trim_start_matches('"').starts_with('$') || Path::new(word).exists();
    let mut words = line.split_whitespace();
    let sets_a_variable = words.next().is_some_and(|program| program.contains('='));
    if !sets_a_variable && words.all(is_harmless) {
        return line.to_owned();
    }
    // Its stderr is quoted if it fails.
    for word in line.split_whitespace().skip(usize::from(!sets_a_variable)).filter(|word| !is_harmless(word))
    {
        secrets.learn_words(word);
    }
    HIDDEN.to_owned()
}

fn rewrite_value(words: &mut [String], flag: &str, rewrite: impl Fn(&str) -> String) {
    let mut follows_flag = false;
    for word in words {
        if follows_flag {
            *word = rewrite(word);
        } else if let Some(value) = word.strip_prefix(&format!("{flag}=")) {
            *word = format!("{flag}={}", rewrite(value));
        }
        follows_flag = word == flag;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invocation(line: &str) -> Invocation {
        let arguments: Vec<String> = line.split('|').map(String::from).collect();
        Invocation::new(&arguments, &["--probe"], Secrets::default())
    }

    #[test]
    fn a_secret_from_one_word_is_hidden_in_the_others() {
        for (given, shown) in [
            ("-H|X-Tenant: hush|--count-cmd|n hush", "--header|X-Tenant: REDACTED|--count-cmd|n REDACTED"),
            ("--count-cmd=n hush|-HX-Tenant: hush", "--count-cmd=n REDACTED|--header|X-Tenant: REDACTED"),
            ("-H|Cookie: hush-1|--|app|hush-1", "--header|Cookie: REDACTED|--|app|REDACTED"),
            ("/a/hush-1|--|app|--token|hush-1", "/a/REDACTED|--|app|--token|REDACTED"),
            ("--sign-cmd|sign hush|--probe|repeat|--format=html|--json", "--sign-cmd|REDACTED"),
        ] {
            assert_eq!(invocation(given).words.join("|"), shown);
        }
    }

    #[test]
    fn a_header_does_not_spoil_the_rest_of_the_command() {
        for line in [
            "--header|X-Tenant: test|--body|@test.json|--|python3|test.py",
            "--header|X-Webhook-Key: {marker}|--body|header={marker}",
            "--header|Authorization: Bearer hush|--count-cmd|curl -H \"Authorization: Bearer $TOKEN\"",
        ] {
            let rest = line.splitn(3, '|').last().unwrap();
            assert_eq!(invocation(line).words[2..].join("|"), rest);
        }
    }

    #[test]
    fn a_reply_loses_each_word_of_a_header_that_may_be_secret() {
        let secrets = invocation("-H|Accept: text/plain|-H|X-Login: user=a/b+c; role=test").secrets;
        assert_eq!(secrets.hide_in_reply("text/plain for a%2Fb%2Bc"), "text/plain for REDACTED");
        assert_eq!(secrets.hide("it was not tested"), "it was not tested");
    }
}
