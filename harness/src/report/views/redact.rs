//! Takes credentials out of a command line or a log before a report repeats it.
//!
//! It goes by names, so a secret under an innocent one stays.

const SECRET_WORDS: &[&str] = &[
    "auth",
    "bearer",
    "cookie",
    "token",
    "secret",
    "passw",
    "api-key",
    "api_key",
    "apikey",
    "credential",
    "signature",
];
const HIDDEN: &str = "REDACTED";
const QUOTES: [char; 2] = ['"', '\''];

pub fn redact(words: &[String]) -> Vec<String> {
    // A word may be a whole command line, as after `sh -c`.
    let inside = |word: String| hide_named(&hide_after_flags(word.split(' ')).join(" "));
    hide_after_flags(words.iter().map(String::as_str)).into_iter().map(inside).collect()
}

pub fn redact_log(text: &str) -> String {
    text.lines().map(hide_named).collect::<Vec<_>>().join("\n")
}

fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word)) && !name.contains("idempoten")
}

/// A variable or a placeholder only says where the value is, and the command needs it to run again.
fn hidden(value: &str) -> &str {
    let last = value.trim_matches(QUOTES).rsplit([' ', ':']).find(|part| !part.is_empty());
    let is_reference = last.is_none_or(|last| last.starts_with('$') || last == "{intent_id}");
    if is_reference { value } else { HIDDEN }
}

/// Hides the values of `--token VALUE`, and of curl's `-u user:password` and `-b name=value`.
fn hide_after_flags<'a>(words: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut previous = "";
    let hide = |word: &'a str| {
        let flag = std::mem::replace(&mut previous, word);
        let is_short = |letter| {
            flag.strip_prefix('-')
                .is_some_and(|letters| letters.ends_with(letter) && letters.chars().all(char::is_alphabetic))
        };
        let is_login = |text: &str| text.contains(':') && !text.contains("://");
        let is_value = (flag == "--user" || is_short('u')) && is_login(word)
            || is_short('b') && word.contains('=')
            || flag.starts_with("--")
                && !flag.contains(['=', ':'])
                && is_secret(flag)
                && !word.starts_with("--");
        match ["-u", "--user="].iter().find_map(|flag| Some((flag, word.strip_prefix(flag)?))) {
            _ if is_value => hidden(word).to_owned(),
            Some((flag, login)) if is_login(login) => format!("{flag}{}", hidden(login)),
            _ => word.to_owned(),
        }
    };
    words.map(hide).collect()
}

/// Hides the values in `Authorization: …`, `"password": "…"`, `STRIPE_KEY=…` and `user:password@`.
fn hide_named(mut rest: &str) -> String {
    let mut shown = String::new();
    while let Some(at) = rest.find([':', '=']) {
        let (head, value) = rest.split_at(at + 1);
        let name = head[..at]
            .trim_end_matches(['"', '\'', '\\'])
            .rsplit(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter))
            .next()
            .unwrap_or_default();
        let is_assigned = head.ends_with('=');
        let is_key = name.ends_with("_KEY") && !name.contains("IDEMPOTEN")
            || head.ends_with("?key=")
            || head.ends_with("&key=");
        shown += head;
        rest = value;
        if let Some(address) = value.strip_prefix("//") {
            let host_end = address.find(['/', ' ']).unwrap_or(address.len());
            if let Some(at) = address[..host_end].rfind('@') {
                shown += &format!("//{HIDDEN}");
                rest = &address[at..];
            }
        } else if is_secret(name) || is_assigned && is_key {
            let secret = value.trim_start_matches([' ', '"', '\'', '\\']);
            let is_end =
                |letter| QUOTES.contains(&letter) || letter == '\\' || is_assigned && "& ".contains(letter);
            let end = secret.find(is_end).unwrap_or(secret.len());
            shown = shown + &value[..value.len() - secret.len()] + hidden(&secret[..end]);
            rest = &secret[end..];
        }
    }
    shown + rest
}

#[cfg(test)]
mod tests {
    fn redacted(line: &str) -> String {
        super::redact(&line.split('|').map(String::from).collect::<Vec<_>>()).join("|")
    }

    #[test]
    fn secrets_go() {
        for line in [
            "-H|Authorization: SECRET|-H|Idempotency-Key: a",
            "--api-key|SECRET|{url}/a?token=SECRET&b=1&key=SECRET",
            "curl -H 'X-Api-Key: SECRET' http://SECRET@localhost:1/a --oauth2-bearer SECRET -d a",
            r#"env|STRIPE_KEY=SECRET|--json|{"password":"SECRET","subject":"hi"}"#,
            "-u|LOGIN|-fsSu|LOGIN|-uLOGIN|--user=LOGIN|curl -u LOGIN {url}",
        ] {
            let given = line.replace("SECRET", "hush").replace("LOGIN", "me:hush");
            assert_eq!(redacted(&given), line.replace("SECRET", "REDACTED").replace("LOGIN", "REDACTED"));
        }
    }

    #[test]
    fn what_a_rerun_needs_stays() {
        for line in [
            "python3|-u|client.py|-b|big|--no-auth|--url|{url}/a?key={intent_id}",
            r#"sh|-c|curl -H "Authorization: Bearer $TOKEN" -u "$API_KEY:" $BASE_URL"#,
        ] {
            assert_eq!(redacted(line), line);
        }
    }
}
