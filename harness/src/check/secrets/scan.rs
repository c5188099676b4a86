//! Finds the credentials that are written out in a command line or a log.
//!
//! A command has to stay the same command. So only a value that is written out is replaced: never
//! a variable, a piece of code, or the punctuation around it.

use std::ops::Range;

use super::names::{HIDDEN, is_secret_name};
use super::tokens;

const QUOTES: [char; 2] = ['"', '\''];
const SHORTEST_BEARER_TOKEN: usize = 8;

/// Hides the secrets in the words of a command, and adds them to `found`.
pub(super) fn hide_in_words(words: &[String], found: &mut Vec<String>) -> Vec<String> {
    let mut shown = Vec::new();
    let mut previous = "";
    for word in words {
        let spans = match flag_value(previous, word) {
            Some(span) => vec![span],
            // A word may be a whole command line, as after `sh -c`.
            None => [flag_values_in_line(word), named_values(word, false), tokens::find(word)].concat(),
        };
        shown.push(hide(word, written_out(word, spans), found));
        previous = word;
    }
    shown
}

pub(super) fn hide_in_log_line(line: &str) -> String {
    let spans =
        [named_values(line, true), flag_values_in_line(line), bearer_tokens(line), tokens::find(line)];
    hide(line, spans.concat(), &mut Vec::new())
}

/// Hides what is a credential by its form or by its place in a path.
pub(super) fn hide_tokens(text: &str) -> String {
    hide(text, tokens::find(text), &mut Vec::new())
}

/// The word after `Bearer`, unless it is as short as those in "Bearer token missing".
fn bearer_tokens(line: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for (at, scheme) in line.match_indices("Bearer ") {
        let start = at + scheme.len();
        let length = unquoted_length(&line[start..]);
        if length >= SHORTEST_BEARER_TOKEN {
            spans.push(start..start + length);
        }
    }
    spans
}

fn hide(text: &str, mut spans: Vec<Range<usize>>, found: &mut Vec<String>) -> String {
    spans.sort_by_key(|span| (span.start, usize::MAX - span.end));
    let (mut shown, mut end) = (String::new(), 0);
    for span in spans {
        let value = &text[span.clone()];
        if !has_a_value(value) {
            continue;
        }
        if span.start < end {
            end = end.max(span.end);
            continue;
        }
        found.push(value.to_owned());
        // A number in JSON has to stay a number.
        let is_json_number = value.parse::<f64>().is_ok() && text[..span.start].trim_end().ends_with("\":");
        shown = shown + &text[end..span.start] + if is_json_number { "0" } else { HIDDEN };
        end = span.end;
    }
    shown + &text[end..]
}

/// A variable or a placeholder only says where the value is, and a command needs it to run again.
/// In a log, a value that starts with `$` is a value like any other.
fn written_out(word: &str, mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.retain(|span| !parts_of(&word[span.clone()]).any(|part| part.starts_with(['$', '{', '`', '%'])));
    spans
}

fn has_a_value(text: &str) -> bool {
    parts_of(text).any(|part| !["Bearer", "Basic", "true", "false", "null"].contains(&part))
}

fn parts_of(value: &str) -> impl Iterator<Item = &str> {
    value.split([' ', ':', '=']).map(|part| part.trim_matches(QUOTES)).filter(|part| !part.is_empty())
}

/// The secret in `word` after `flag`: as in `--token VALUE`, and curl's `-u user:password` and `-b name=value`.
fn flag_value(flag: &str, word: &str) -> Option<Range<usize>> {
    let is_short = |letter| {
        flag.strip_prefix('-')
            .is_some_and(|letters| letters.ends_with(letter) && letters.chars().all(char::is_alphabetic))
    };
    let is_login = |text: &str| text.contains(':') && !text.contains("://");
    // `--auth client.py` is a switch and a file.
    let names_a_script =
        [".py", ".js", ".mjs", ".ts", ".sh", ".rb", ".json"].iter().any(|ending| word.ends_with(ending));
    // Go's flags have one dash. A bare `--key` may be an idempotency key, so its value has to look the part.
    let is_secret_flag = flag.starts_with('-')
        && !flag.contains(['=', ':'])
        && (is_secret_name(flag) || (flag.trim_start_matches('-') == "key" && tokens::is_token_like(word)));
    if ((flag == "--user" || is_short('u')) && is_login(word))
        || (is_short('b') && word.contains('='))
        || (is_secret_flag && !word.starts_with('-') && !names_a_script && !word.contains("{url}"))
    {
        let start = word.len() - word.trim_start_matches(QUOTES).len();
        return Some(start..word.trim_end_matches(QUOTES).len().max(start));
    }
    let login = word.strip_prefix("--user=").or(word.strip_prefix("-u")).filter(|login| is_login(login))?;
    Some(word.len() - login.len()..word.len())
}

fn flag_values_in_line(line: &str) -> Vec<Range<usize>> {
    let (mut spans, mut previous, mut start) = (Vec::new(), "", 0);
    for piece in line.split_inclusive([' ', '\n', '\t']) {
        let word = piece.trim_end();
        if let Some(span) = flag_value(previous, word) {
            spans.push(start + span.start..start + span.end);
        }
        (previous, start) = (word, start + piece.len());
    }
    spans
}

/// The values in `Authorization: …`, `"password": "…"`, `STRIPE_KEY=…` and `//user:password@`.
fn named_values(text: &str, is_log: bool) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for (at, sign) in text.match_indices([':', '=']) {
        let (head, rest) = (&text[..at], &text[at + 1..]);
        if let Some(address) = rest.strip_prefix("//") {
            let host = address.split(['/', ' ', '"', '\'']).next().unwrap_or_default();
            spans.extend(host.rfind('@').map(|end| at + 3..at + 3 + end));
            continue;
        }
        let quoted_name = head.trim_end_matches(' ');
        let up_to_name = quoted_name.trim_end_matches(['"', '\'', '\\']);
        let before_name =
            up_to_name.trim_end_matches(|letter: char| letter.is_alphanumeric() || "-_".contains(letter));
        let name = &up_to_name[before_name.len()..];
        let is_key_in_query = name == "key" && before_name.ends_with(['?', '&']);
        // curl takes a header attached to its flag, and `==` is a comparison.
        if (!is_secret_name(name.strip_prefix("-H").unwrap_or(name)) && !is_key_in_query)
            || rest.starts_with('=')
        {
            continue;
        }

        let value = rest.trim_start_matches(' ');
        let start = text.len() - value.len();
        let opening = before_name.chars().last();
        let starts_a_header = name.starts_with("-H")
            || before_name.ends_with("header=")
            || opening.is_none_or(|letter| QUOTES.contains(&letter));
        let is_header = sign == ":" && quoted_name.len() == up_to_name.len() && (is_log || starts_a_header);
        let span = match literal(value) {
            Some(inner) => inner,
            None if is_header => 0..header_length(value, opening),
            // With spaces around `=`, it is code that names a variable.
            None if sign == "=" && value.len() < rest.len() && !is_log => continue,
            // The closing quote was cut off.
            None if is_log && value.starts_with(QUOTES) => 1..value.len(),
            None if sign == "=" && (is_log || !is_code(before_name, value)) => 0..unquoted_length(value),
            None => 0..bare_length(value, sign),
        };
        spans.push(start + span.start..start + span.end);
    }
    spans
}

/// The inside of the quoted string that `text` starts with. Its quotes may be escaped, as in `sh -c`.
fn literal(text: &str) -> Option<Range<usize>> {
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    Some(quote.len()..quote.len() + unescaped(&text[quote.len()..], quote)?)
}

/// A header goes on to the quote that it stands in, or else to the end of the line.
fn header_length(value: &str, opening: Option<char>) -> usize {
    let line = value.lines().next().unwrap_or_default();
    let closing = opening
        .filter(|letter| QUOTES.contains(letter))
        .and_then(|quote| unescaped(line, &quote.to_string()));
    closing.map_or(line.len(), |end| line[..end].trim_end_matches('\\').len())
}

/// Whether `NAME=value` is an argument as in `post(a, token=token)`, or a call as in `token=get()`.
/// In a shell's word or in a query, a comma or a bracket is a part of the value.
fn is_code(before_name: &str, value: &str) -> bool {
    let after_name =
        value.trim_start_matches(|letter: char| letter.is_alphanumeric() || "_.".contains(letter));
    let is_setting = before_name.is_empty() || before_name.ends_with(['?', '&']);
    before_name.trim_end().ends_with(['(', ','])
        || after_name.starts_with("()")
        || (!is_setting && after_name.starts_with(['(', '[']))
}

/// A scheme such as `Bearer` is a part of the value, although a space follows it.
fn unquoted_length(value: &str) -> usize {
    let rest = value.strip_prefix("Bearer ").or(value.strip_prefix("Basic ")).unwrap_or(value);
    let end = rest.find(|letter: char| letter.is_whitespace() || "&;\"'\\`".contains(letter));
    value.len() - rest.len() + end.unwrap_or(rest.len())
}

/// The length of a value without quotes, or 0 if it is code such as `get_token()` or `token,`.
fn bare_length(value: &str, sign: &str) -> usize {
    let end = value
        .find(|letter: char| letter.is_whitespace() || "&;\"'\\,()[]}".contains(letter))
        .unwrap_or(value.len());
    match sign {
        ":" if value[..end].parse::<f64>().is_ok() => end,
        "=" if !value[end..].starts_with([',', '(', ')', '[']) => end,
        _ => 0,
    }
}

fn unescaped(text: &str, quote: &str) -> Option<usize> {
    text.match_indices(quote).map(|(at, _)| at).find(|at| !text[..*at].ends_with('\\'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(line: &str) -> String {
        hide_in_words(&line.split('|').map(String::from).collect::<Vec<_>>(), &mut Vec::new()).join("|")
    }

    #[test]
    fn secrets_go() {
        for line in [
            "-H|Authorization: SECRET|-H|Idempotency-Key: a",
            "-H|X-Functions-Key: SECRET|-H|Ocp-Apim-Subscription-Key:SECRET|-Hapi-key: SECRET|--header=Cookie: SECRET",
            "--api-key|SECRET|--token=SECRET|{url}/a?token=SECRET&b=1&key=SECRET",
            "curl -H 'X-Api-Key: SECRET' http://SECRET@localhost:1/a --oauth2-bearer SECRET -d a",
            r#"env|STRIPE_KEY=SECRET|VAULT_CLIENT_TOKEN=SECRET|DEDUP_DB_PASSWORD=SECRET|PGPASSWORD=SECRET|--json|{"password":"SECRET","subject":"hi"}"#,
            r#"sh|-c|curl -d "{\"client_secret\": \"SECRET\", \"a\": 1}" -H "Authorization: SECRET" x"#,
            "python3|-c|token = 'SECRET'\npost(headers={'Authorization': 'SECRET'})",
            "--stripe-key|SECRET|--openai-key=SECRET|{url}/services/T1/B2/SECRET|{url}/botSECRET_OF_BOT/sendMessage",
            "-token|SECRET|-stripe-key=SECRET|--pwd|SECRET|--secret-key-base|SECRET|--api-keys|SECRET",
            "PASSWORD=COMMA|--token=COMMA|{url}?token=COMMA&a=1|sh -c A=1 API_TOKEN=COMMA ./client",
            "-u|LOGIN|-fsSu|LOGIN|-uLOGIN|--user=LOGIN|curl -u 'LOGIN' {url}",
            "-H|Authorization: DIGEST|sh -c curl -H 'Authorization: DIGEST' x",
        ] {
            let given = line.replace("SECRET_OF_BOT", "12:hush").replace("COMMA", "hu,sh");
            let given = given.replace("SECRET", "hush").replace("LOGIN", "me:hush");
            let given = given.replace("DIGEST", r#"Digest username="me", response="hush""#);
            let hidden = ["SECRET_OF_BOT", "COMMA", "SECRET", "LOGIN", "DIGEST"]
                .iter()
                .fold(line.to_owned(), |line, mark| line.replace(mark, HIDDEN));
            assert_eq!(redacted(&given), hidden);
        }
        assert_eq!(redacted("--key|aBcDeFgHiJkLmNoP|--key|order-1"), "--key|REDACTED|--key|order-1");
        assert_eq!(redacted(r#"{"password": 1234, "a": 1}"#), r#"{"password": 0, "a": 1}"#);
    }

    #[test]
    fn what_a_rerun_needs_stays() {
        for line in [
            "python3|-u|client.py|-b|big|--no-auth|client.py|--auth|client.py|--url|{url}/a?key={intent_id}",
            r#"sh|-c|curl -H "Authorization: Bearer $TOKEN" -u "$API_KEY:" $BASE_URL"#,
            r#"-d|{"author": "me", "max_tokens": 5, "Key": "a", "project_key": "A", "auth": {"kind": 1}}"#,
            r#"-d|{"ClientRequestToken": "abc", "client_token": "abc", "token": null, "token_type": "x"}"#,
            "-H|Accept: */*|-H|X-Idempotency-Key: abc|--token-file|a.txt|--max-tokens|5|--key-header|X-Key",
            "python3|-c|token = get()\ndef f(token: str): post(auth=(a, b), token=token)\n\tif token: pass",
            r#"python3|-c|post(headers={"Authorization": f"Bearer {token}", "X-Api-Key": key})"#,
            r#"node|-e|fetch(u, {headers: {Authorization: "Bearer " + token}}); let t = a.token==b"#,
        ] {
            assert_eq!(redacted(line), line);
        }
    }
}
