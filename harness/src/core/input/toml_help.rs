//! The likely fix for a line that is not valid TOML.

use toml::de::{DeTable, DeValue};

use super::word;

/// `offset` is where the parser stopped in `text`.
pub(super) fn syntax_help(text: &str, offset: usize) -> String {
    let line_number = text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    let line = text.lines().nth(line_number).unwrap_or_default().trim();
    let help = if line.contains(['“', '”', '‘', '’']) {
        "replace the curly quotes with straight ones"
    } else if line.contains('\u{a0}') {
        "replace the no-break spaces with ordinary ones"
    } else if line.starts_with("```") {
        "remove the Markdown fence"
    } else if line.starts_with('[') && line.contains(".*") {
        "put the star in quotes: [expect.\"*\"]"
    } else if let Some(help) = mended_line(line) {
        return help;
    } else if line.starts_with('[') {
        "start each fault with [[fault]], and give every other [table] once"
    } else {
        "write each key once, as key = value, with text and durations in double quotes"
    };
    help.to_owned()
}

/// Says how to write the line, if a small change makes it valid.
fn mended_line(line: &str) -> Option<String> {
    const LONGEST: usize = 300;
    if line.len() > LONGEST || line.starts_with('[') || DeTable::parse(line).is_ok() {
        return None;
    }
    let Some(sign) =
        line.find(|letter: char| !is_in_key(letter)).filter(|at| line[*at..].starts_with(['=', ':']))
    else {
        // Only a list that goes over several lines has a comma at the end of a line without a key.
        let mended = with_quotes(line);
        let is_mended =
            line.ends_with(',') && mended != line && DeValue::parse(&format!("[{mended}]")).is_ok();
        return if is_mended { Some(format!("put text in quotes: {mended}")) } else { None };
    };
    let (key, value) = (line[..sign].trim(), line[sign + 1..].trim());
    let (advice, value) = if value.starts_with(['[', '{']) {
        ("put text in quotes", with_quotes(value))
    } else if let Some(text) = value.strip_prefix('"').filter(|text| !text.contains('"')) {
        ("close the quotes", format!("\"{text}\""))
    } else if value.starts_with('"') && value.contains('\\') {
        ("put text with backslashes in single quotes", value.replace('"', "'"))
    } else {
        let bare = value.split('#').next().unwrap_or(value).trim();
        let advice = if flag(bare).is_some() { "write true or false" } else { "put the value in quotes" };
        (advice, as_value(bare))
    };
    let advice = if line[sign..].starts_with(':') { "write = in place of the colon" } else { advice };
    let mended = format!("{key} = {value}");
    DeTable::parse(&mended).ok().map(|_| format!("{advice}: {mended}"))
}

fn is_in_key(letter: char) -> bool {
    letter.is_alphanumeric() || "-_. \t".contains(letter)
}

/// A list or an inline table, with quotes around each value that lacks them.
fn with_quotes(text: &str) -> String {
    let (mut mended, mut piece, mut quote) = (String::new(), String::new(), None);
    for letter in text.chars() {
        let ends_key = letter == '=' && piece.chars().all(is_in_key);
        match (quote, letter) {
            (None, '#') => break,
            (None, '[' | ']' | '{' | '}' | ',') => {
                let value = piece.trim();
                mended += &piece.replacen(value, &as_value(value), 1);
                mended.push(letter);
                piece.clear();
                continue;
            }
            (None, '"' | '\'') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            _ => {}
        }
        piece.push(letter);
        if ends_key {
            mended += &std::mem::take(&mut piece);
        }
    }
    (mended + &piece).trim_end().to_owned()
}

/// What was meant by `bare`, as TOML. It stays as it is if it is valid, or if quotes are not what it lacks.
fn as_value(bare: &str) -> String {
    if bare.is_empty() || bare.starts_with(['"', '\'']) || DeValue::parse(bare).is_ok() {
        return bare.to_owned();
    }
    flag(bare).map_or_else(|| serde_json::Value::from(bare).to_string(), |flag| flag.to_string())
}

fn flag(bare: &str) -> Option<bool> {
    word::pick("flag", bare, [("true", true), ("yes", true), ("false", false), ("no", false)]).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_a_small_change_mends_is_shown_mended() {
        for (line, help) in [
            ("key = intent", r#"put the value in quotes: key = "intent""#),
            ("timeout=2s # short", r#"put the value in quotes: timeout = "2s""#),
            ("title = Lost, then found", r#"put the value in quotes: title = "Lost, then found""#),
            ("calls = <=3", r#"put the value in quotes: calls = "<=3""#),
            (
                "on = [5xx, 429, 'a,b', no-answer]",
                r#"put text in quotes: on = ["5xx", 429, 'a,b', "no-answer"]"#,
            ),
            (
                "a = { verdict = ok, calls = <=3 }",
                r#"put text in quotes: a = { verdict = "ok", calls = "<=3" }"#,
            ),
            ("  blind,", r#"put text in quotes: "blind","#),
            ("save_key = True", "write true or false: save_key = true"),
            ("key: intent", r#"write = in place of the colon: key = "intent""#),
            (r#"name = "mine"#, r#"close the quotes: name = "mine""#),
            (r#"path = "C:\work""#, r"put text with backslashes in single quotes: path = 'C:\work'"),
        ] {
            assert_eq!(syntax_help(line, 0), help);
        }
    }

    #[test]
    fn quotes_are_not_advised_where_they_would_not_help() {
        for line in ["attempts = 3", "key =", "just words", "list = [1, 2", r#"a = "b" c"#] {
            assert!(syntax_help(line, 0).starts_with("write each key once"), "{line}");
        }
    }
}
