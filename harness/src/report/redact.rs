//! Takes credentials out of a command line before a report repeats it.

const SECRET_WORDS: &[&str] = &[
    "auth",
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

/// It goes by names, so a secret under an innocent one stays.
pub fn redact(words: &[String]) -> Vec<String> {
    let takes_secret = |flag: &str| {
        matches!(flag, "-u" | "--user" | "-b")
            || flag.starts_with("--") && !flag.contains(['=', ':']) && is_secret(flag)
    };
    let previous = std::iter::once("").chain(words.iter().map(String::as_str));
    words
        .iter()
        .zip(previous)
        .map(|(word, previous)| if takes_secret(previous) { HIDDEN.to_owned() } else { within(word) })
        .collect()
}

fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word)) && !name.contains("idempoten")
}

/// Hides the values in `Authorization: …`, `token=…` and `user:password@`.
fn within(mut rest: &str) -> String {
    let mut shown = String::new();
    while let Some(at) = rest.find([':', '=']) {
        let (head, value) = rest.split_at(at + 1);
        let name = head[..at]
            .rsplit(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter))
            .next()
            .unwrap_or_default();
        shown += head;
        rest = value;
        if let Some(address) = value.strip_prefix("//") {
            let host_end = address.find(['/', ' ']).unwrap_or(address.len());
            if let Some(at) = address[..host_end].rfind('@') {
                (shown, rest) = (format!("{shown}//{HIDDEN}"), &address[at..]);
            }
        } else if is_secret(name) {
            let opening = value.len() - value.trim_start_matches([' ', '"', '\'']).len();
            let ends: &[char] = if head.ends_with(':') { &['"', '\''] } else { &['"', '\'', '&', ' '] };
            shown = shown + &value[..opening] + HIDDEN;
            rest = &value[opening..][value[opening..].find(ends).unwrap_or(value.len() - opening)..];
        }
    }
    shown + rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_go_and_the_rest_stays() {
        for (line, shown) in [
            (
                "-H|Authorization: Bearer abc|-H|Idempotency-Key: {intent_id}",
                "-H|Authorization: REDACTED|-H|Idempotency-Key: {intent_id}",
            ),
            (
                "-u|me:abc|--api-key|abc|{url}/a?token=abc&b=1",
                "-u|REDACTED|--api-key|REDACTED|{url}/a?token=REDACTED&b=1",
            ),
            (
                "curl -H 'X-Api-Key: abc' http://me:abc@localhost:1/a",
                "curl -H 'X-Api-Key: REDACTED' http://REDACTED@localhost:1/a",
            ),
        ] {
            assert_eq!(
                super::redact(&line.split('|').map(String::from).collect::<Vec<_>>()).join("|"),
                shown
            );
        }
    }
}
