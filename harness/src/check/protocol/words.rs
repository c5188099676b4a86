//! Splits the name of a field, a tool or an operation into its words.

/// The words of a name in any style, in lower case: `get`, `api` and `key` for `getAPIKey` or `GET_API_KEY`.
pub fn words_of(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let is_lower = |index: usize| letters.get(index).is_some_and(|letter| letter.is_lowercase());
        if !letter.is_alphanumeric()
            || (letter.is_uppercase() && index > 0 && (is_lower(index - 1) || is_lower(index + 1)))
        {
            spaced.push(' ');
        }
        if letter.is_alphanumeric() {
            spaced.extend(letter.to_lowercase());
        }
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
