//! Finds the credentials that have no name beside them: by how they begin, or by their place in a URL's path.

use std::ops::Range;

use super::names::{HIDDEN, is_secret_name};

/// How well-known kinds of credential begin.
const PREFIXES: [&str; 17] = [
    "sk_",
    "sk-",
    "rk_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "shpat_",
    "AKIA",
    "ASIA",
    "AIza",
    "eyJ",
];
/// Slack's, Discord's, Mattermost's and Teams' webhooks have their token somewhere after one of these.
const HOOKS: [&str; 8] =
    ["services", "triggers", "workflows", "hook", "hooks", "webhook", "webhooks", "IncomingWebhook"];
const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];
const SHORTEST_TOKEN: usize = 16;

pub(super) fn has_known_prefix(value: &str) -> bool {
    PREFIXES.iter().any(|prefix| value.starts_with(prefix))
}

/// The words that begin as a credential does, and the tokens in paths.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for (start, word) in split(text, |letter| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter)) {
        let word = word.trim_end_matches('.');
        // A name such as `sk_learn_example.py` has only small letters.
        let is_random = word.contains(|letter: char| letter.is_ascii_digit() || letter.is_uppercase());
        let is_stripes = word.contains("k_live_") || word.contains("k_test_");
        if has_known_prefix(word) && (is_stripes || (is_random && word.len() >= SHORTEST_TOKEN)) {
            spans.push(start..start + word.len());
        }
    }
    let mut previous = "";
    for (start, word) in split(text, |letter| letter.is_whitespace() || "\"'`<>()?#,=".contains(letter)) {
        if word.contains('/') {
            // The path of a file may hold a hash too, and a command needs that to run again.
            let is_url = METHODS.contains(&previous) || word.contains("://") || word.starts_with(['{', '$']);
            let path = word.trim_end_matches(['.', ':', ';']);
            spans.extend(in_path(path, is_url).into_iter().map(|span| start + span.start..start + span.end));
        }
        previous = word;
    }
    spans
}

/// With `any_random`, a long random segment counts wherever it is, although it may be just an ID.
pub(super) fn in_path(path: &str, any_random: bool) -> Vec<Range<usize>> {
    let segments = split(path, |letter| letter == '/');
    let mut spans = Vec::new();
    let mut is_hook = false;
    for (index, &(start, segment)) in segments.iter().enumerate() {
        let earlier = |steps: usize| index.checked_sub(steps).map_or("", |index| segments[index].1);
        let is_token = match (earlier(3), earlier(2), earlier(1)) {
            _ if segment.starts_with(['{', '$', '*']) || segment.starts_with(HIDDEN) => false,
            ("services", team, bot) if team.starts_with('T') && bot.starts_with('B') => true,
            // Discord's and Zapier's have a number and then the token.
            (_, "webhooks" | "interactions" | "catch", id) if is_number(id) => {
                id.len() >= SHORTEST_TOKEN || earlier(2) == "catch" || is_token_like(segment)
            }
            (.., name) if is_hook || name == "key" => is_token_like(segment),
            _ if !is_token_like(segment) => false,
            (.., name) => any_random && (is_secret_name(name) || is_long_and_random(segment)),
        };
        if is_token {
            spans.push(start..start + segment.len());
        } else if let Some(token) = telegram_token(segment) {
            spans.push(start + segment.len() - token.len()..start + segment.len());
        }
        is_hook |= HOOKS.contains(&segment);
    }
    spans
}

/// Telegram's paths start with `/bot123:TOKEN`.
fn telegram_token(segment: &str) -> Option<&str> {
    let token = segment.strip_prefix("bot")?;
    let (bot, secret) = token.split_once(':').or(token.split_once("%3A"))?;
    if is_number(bot) && !secret.starts_with(['{', '$']) { Some(token) } else { None }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Long, and neither a number nor a name such as `payment-succeeded` or `paymentSucceeded`.
pub(super) fn is_token_like(segment: &str) -> bool {
    let is_a_word = |word: &str| word.len() < SHORTEST_TOKEN && word.chars().all(char::is_lowercase);
    let is_a_name =
        segment.split(|letter: char| "-_".contains(letter) || letter.is_uppercase()).all(is_a_word)
            && capitals(segment) * 4 < segment.len();
    let is_plain = segment.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_…".contains(letter));
    segment.len() >= SHORTEST_TOKEN && is_plain && !is_a_name && !is_number(segment)
}

/// Longer than most IDs: 32 characters without a break, or 24 with many capitals and no prefix such as `cus_`.
fn is_long_and_random(segment: &str) -> bool {
    let is_unbroken = !segment.contains(['-', '_']);
    let has_many_capitals = capitals(segment) * 4 >= segment.len();
    match segment.len() {
        32.. => is_unbroken || has_many_capitals,
        24.. => is_unbroken && has_many_capitals,
        _ => false,
    }
}

fn capitals(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_uppercase).count()
}

/// The pieces that are not empty, each with its position.
fn split(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<(usize, &str)> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, separator) in text.match_indices(is_separator).chain([(text.len(), "")]) {
        if at > start {
            pieces.push((start, &text[start..at]));
        }
        start = at + separator.len();
    }
    pieces
}

#[cfg(test)]
mod tests {
    fn found(text: &str) -> Vec<&str> {
        super::find(text).into_iter().map(|span| &text[span]).collect()
    }

    #[test]
    fn a_token_is_found_in_the_paths_of_webhooks_and_bots() {
        for (text, token) in [
            ("POST /services/T01/B02/@.", "short"),
            ("{url}/services/T01/B02/@?a=1", "XXXXXXXXXXXXXXXXXXXXXXXX"),
            ("/api/v10/webhooks/123456789012345678/@/slack", "a-b_c"),
            ("`/api/webhooks/12/@`", "abcdefghijklmnopqrstuvwxyz"),
            ("url=/bot@/sendMessage", "1234:AAb-c_d"),
            ("/hooks/@", "k3j5h6g7f8d9s0a1q2w3e4r5t6"),
            ("https://rpc.example/v3/@", "0123456789abcdef0123456789abcdef"),
            ("GET /token/@/x", "aBcDeFgHiJkLmNoP"),
            ("bad key @.", "sk_test_abc"),
        ] {
            assert_eq!(found(&text.replace('@', token)), [token], "{text}");
        }
    }

    #[test]
    fn names_ids_and_files_are_no_tokens() {
        for text in [
            "POST /webhooks/payment-intent-succeeded /webhooks/12/deliveries /hooks/paymentIntentSucceeded",
            "POST /v1/payment_intents/pi_3MtwBwLkdIwHu7ix28a3tqPa/confirm",
            "PUT /items/3f2b8c1e-9d4a-4b6f-8a2c-1e5d7f9b3a60",
            "/cache/0123456789abcdef0123456789abcdef/services/billing_client_main.py sk_learn_example.py",
            "{url}/services/T01/B02/$TOKEN /bot1:{token}/x POST /services/T01/B02/REDACTED /bottles:1",
        ] {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }
}
