//! Cuts a description into sentences, clauses and words, and matches words against lists.

/// After a comma or an "and", these begin a new instruction, which an earlier "not" does not reach.
const VERBS: &str =
    "use add append include build generate derive create make made set pass send combine so then must should";

pub(super) fn sentences(text: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    for line in text.split(['\n', ';']) {
        let mut start = 0;
        for (dot, _) in line.match_indices(". ") {
            // The dots of "e.g." and "i.e." end no sentence.
            if !line[..dot].ends_with(".g") && !line[..dot].ends_with(".e") {
                sentences.push(&line[start..=dot]);
                start = dot + 1;
            }
        }
        sentences.push(&line[start..]);
    }
    sentences
}

/// Lower-case words, cut at `_` and at camel humps, and the few signs that matter.
pub(super) fn words(sentence: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in sentence.chars().take(2_000) {
        match letter {
            '\'' | '’' => spaced.push('\''),
            ',' | ':' | '—' | '(' => spaced += " , ",
            '{' | '<' => spaced += " { ",
            '+' => spaced += " + ",
            '#' => spaced += " number ",
            _ if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) => {
                spaced.extend([' ', letter])
            }
            _ => spaced.push(if letter.is_alphanumeric() { letter } else { ' ' }),
        }
    }
    let mut spaced = spaced.to_lowercase();
    // These would read as negations.
    for idiom in ["don't forget", "not forget", "never forget"] {
        spaced = spaced.replace(idiom, "remember");
    }
    spaced.split_whitespace().map(|word| word.trim_matches('\'').to_owned()).collect()
}

pub(super) fn clauses(words: &[String]) -> impl Iterator<Item = &[String]> {
    let starts_clause =
        |before: &str, word: &str| is(word, "but instead") || (is(before, ", and") && is(word, VERBS));
    words.chunk_by(move |before, word| !starts_clause(before, word))
}

/// Whether `word` is in `list`, whose words have spaces between them.
pub(super) fn is(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// Whether any of `words` is in `list`.
pub(super) fn any(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is(word, list))
}
