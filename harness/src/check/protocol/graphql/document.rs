//! Parses a GraphQL document as far as its operations, their fields and their arguments.

use serde_json::Value;

/// What is nested deeper is not taken for GraphQL, so that no document can use up the stack.
const MAX_DEPTH: usize = 64;

pub(super) struct ParsedOperation<'a> {
    pub is_mutation: bool,
    pub name: Option<&'a str>,
    pub fields: Vec<Field<'a>>,
}

/// A spread of a fragment is a field whose name is `...`.
pub(super) struct Field<'a> {
    /// The name under which it is answered.
    pub alias: &'a str,
    pub name: &'a str,
    /// The arguments of a directive are one of these, under its name with `@`.
    pub arguments: Vec<(String, Input<'a>)>,
    pub fields: Vec<Field<'a>>,
}

pub(super) enum Input<'a> {
    Variable(&'a str),
    /// As JSON.
    Literal(String),
    List(Vec<Input<'a>>),
    Object(Vec<(String, Input<'a>)>),
}

/// `None` if the text is no series of operations and fragments.
pub(super) fn operations(document: &str) -> Option<Vec<ParsedOperation<'_>>> {
    let mut parser = Parser { rest: document };
    let mut operations = Vec::new();
    while parser.peek().is_some() {
        let kind = if parser.peek()? == '{' { "query" } else { parser.word()? };
        if !["query", "subscription", "mutation", "fragment"].contains(&kind) {
            return None;
        }
        let name = parser.word();
        parser.skip_to_selection()?;
        let fields = parser.fields(0).filter(|fields| !fields.is_empty())?;
        if kind != "fragment" {
            operations.push(ParsedOperation { is_mutation: kind == "mutation", name, fields });
        }
    }
    Some(operations)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// The next character that is no space, comma or comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.rest = self.rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter == ',');
            match self.rest.strip_prefix('#') {
                Some(comment) => self.rest = comment.split_once('\n').map_or("", |(_, rest)| rest),
                None => return self.rest.chars().next(),
            }
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        self.peek();
        let rest = self.rest.strip_prefix(text);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn word(&mut self) -> Option<&'a str> {
        self.run_of("_")
    }

    /// Letters, digits and any of `signs`.
    fn run_of(&mut self, signs: &str) -> Option<&'a str> {
        self.peek();
        let end = self.rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !signs.contains(letter));
        let run;
        (run, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        if run.is_empty() { None } else { Some(run) }
    }

    /// Passes the definitions of variables, a type condition and directives.
    fn skip_to_selection(&mut self) -> Option<()> {
        let mut parentheses = 0_u32;
        loop {
            let letter = self.peek()?;
            match letter {
                '{' if parentheses == 0 => return Some(()),
                '(' => parentheses += 1,
                ')' => parentheses = parentheses.checked_sub(1)?,
                '"' => {
                    self.string()?;
                    continue;
                }
                _ => {}
            }
            self.rest = &self.rest[letter.len_utf8()..];
        }
    }

    /// It has none unless a brace comes next.
    fn fields(&mut self, depth: usize) -> Option<Vec<Field<'a>>> {
        let mut fields = Vec::new();
        if depth > MAX_DEPTH {
            return None;
        }
        if !self.eat("{") {
            return Some(fields);
        }
        while !self.eat("}") {
            let (alias, name) = if self.eat("...") {
                if self.word() == Some("on") {
                    self.word()?;
                }
                ("...", "...")
            } else {
                let first = self.word()?;
                (first, if self.eat(":") { self.word()? } else { first })
            };
            let mut arguments = self.named_inputs("(", ")", depth)?;
            while self.eat("@") {
                let directive = format!("@{}", self.word()?);
                arguments.push((directive, Input::Object(self.named_inputs("(", ")", depth)?)));
            }
            fields.push(Field { alias, name, arguments, fields: self.fields(depth + 1)? });
        }
        Some(fields)
    }

    /// There are none unless `open` comes next.
    fn named_inputs(&mut self, open: &str, close: &str, depth: usize) -> Option<Vec<(String, Input<'a>)>> {
        let mut inputs = Vec::new();
        if self.eat(open) {
            while !self.eat(close) {
                let name = self.word()?.to_owned();
                self.eat(":");
                inputs.push((name, self.input(depth + 1)?));
            }
        }
        Some(inputs)
    }

    fn input(&mut self, depth: usize) -> Option<Input<'a>> {
        if depth > MAX_DEPTH {
            None
        } else if self.eat("$") {
            Some(Input::Variable(self.word()?))
        } else if self.eat("[") {
            let mut entries = Vec::new();
            while !self.eat("]") {
                entries.push(self.input(depth + 1)?);
            }
            Some(Input::List(entries))
        } else if self.peek()? == '{' {
            Some(Input::Object(self.named_inputs("{", "}", depth)?))
        } else if self.peek()? == '"' {
            Some(Input::Literal(Value::from(self.string()?).to_string()))
        } else {
            // The value of an enum is a string in JSON.
            let word = self.run_of("_+-.")?;
            let is_json = serde_json::from_str::<Value>(word).is_ok();
            Some(Input::Literal(if is_json { word.to_owned() } else { Value::from(word).to_string() }))
        }
    }

    fn string(&mut self) -> Option<String> {
        let quotes = if self.rest.starts_with("\"\"\"") { "\"\"\"" } else { "\"" };
        let inside = &self.rest[quotes.len()..];
        let mut end = 0;
        while !inside.as_bytes().get(end..)?.starts_with(quotes.as_bytes()) {
            end += if *inside.as_bytes().get(end)? == b'\\' { 2 } else { 1 };
        }
        let quoted = &self.rest[..end + 2 * quotes.len()];
        self.rest = &inside[end + quotes.len()..];
        Some(serde_json::from_str(quoted).unwrap_or_else(|_| inside[..end].to_owned()))
    }
}
