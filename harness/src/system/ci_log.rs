//! Keeps printed text from being taken for a command to the CI system that reads the log.
//!
//! GitHub Actions obeys a line that starts with `::`, even after spaces, and `##[` anywhere in a line.
//! Azure Pipelines and TeamCity obey `##vso[` and `##teamcity[`. A user's program can put any of these
//! into a report, and wrapping can move them to the start of a line, so this comes last.

const MARKS: [&str; 3] = ["##[", "##vso[", "##teamcity["];

/// How a format can spell `::` and `##` in another way.
#[derive(Clone, Copy)]
pub enum Spelling {
    /// With a space between the two.
    Text,
    /// With an escape, so that a parser reads the same text as before.
    Json,
    Xml,
}

pub fn disarm(content: &str, spelling: Spelling) -> String {
    let (colons, hashes) = match spelling {
        Spelling::Text => (": :", "# #"),
        Spelling::Json => (r"\u003a:", r"#\u0023"),
        Spelling::Xml => ("&#58;:", "#&#35;"),
    };
    let mut safe = String::with_capacity(content.len());
    for line in content.split_inclusive(['\n', '\r']) {
        if line.trim_start().starts_with("::") {
            safe += &line.replacen("::", colons, 1);
        } else {
            safe += line;
        }
    }
    for mark in MARKS {
        safe = safe.replace(mark, &mark.replace("##", hashes));
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_command_is_left_and_json_keeps_its_meaning() {
        let text = "::error::a\n \t:::x::\r::b::\nstd::io ###[group] ##vso[task.x]";
        let safe = ": :error::a\n \t: ::x::\r: :b::\nstd::io ## #[group] # #vso[task.x]";
        assert_eq!(disarm(text, Spelling::Text), safe);
        let json = disarm(&serde_json::json!(text).to_string(), Spelling::Json);
        assert!(!json.contains("##[") && serde_json::from_str::<String>(&json).unwrap() == text);
    }
}
