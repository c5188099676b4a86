//! Finds the paths that Rust source names, outside comments and strings.
//!
//! It reads tokens and knows no types, so it does not see which file a method comes from.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// As in `["crate", "core", "sim"]`.
pub type Path = Vec<String>;

const TYPE_KEYWORDS: &[&str] = &["struct", "enum", "trait"];
const OTHER_ITEM_KEYWORDS: &[&str] = &["fn", "const", "static", "type"];

/// A file, or a `mod name { … }` inside one.
#[derive(Default)]
pub struct Module {
    /// As in `core/sim/world.rs`.
    pub file: String,
    /// The paths in its code and in its private `use` lines, as they are written.
    pub paths: BTreeSet<Path>,
    /// The paths in its `pub use` lines.
    pub re_exports: BTreeSet<Path>,
    /// What each name from a `use` line stands for.
    pub aliases: BTreeMap<String, Path>,
    /// The paths in front of a `::*`.
    pub globs: Vec<Path>,
    /// The methods that it calls and the fields that it reads.
    pub members: BTreeSet<String>,
    /// The structs, enums and traits that it defines.
    pub types: Vec<String>,
    /// Everything that it defines, with those types.
    pub items: BTreeSet<String>,
}

/// Adds the module at `path`, and those inside it, to `modules`.
pub fn read_module(file: &str, path: Path, code: TokenStream, modules: &mut BTreeMap<Path, Module>) {
    let mut module = Module { file: file.to_owned(), ..Module::default() };
    let mut inner_modules = Vec::new();
    module.read_code(code, &mut inner_modules);
    for (name, code) in inner_modules {
        read_module(file, [&path[..], &[name]].concat(), code, modules);
    }
    modules.insert(path, module);
}

impl Module {
    fn read_code(&mut self, code: TokenStream, inner_modules: &mut Vec<(String, TokenStream)>) {
        let tokens: Vec<TokenTree> = code.into_iter().collect();
        let mut rest = &tokens[..];
        let mut is_public = false;
        while !rest.is_empty() {
            let length = match rest {
                [keyword, TokenTree::Group(_), ..] if is(keyword, "pub") => 2,
                // In `use<'a>`, the keyword is part of a type.
                [keyword, next, ..] if is(keyword, "use") && !is(next, "<") => {
                    let end = rest.iter().position(|token| is(token, ";")).unwrap();
                    self.read_use(&rest[1..end], Path::new(), is_public);
                    end
                }
                [keyword, name, TokenTree::Group(body), ..] if is(keyword, "mod") => {
                    inner_modules.push((name.to_string(), body.stream()));
                    3
                }
                [keyword, _, ..] if is(keyword, "mod") => 2,
                [keyword, TokenTree::Ident(name), ..] if is_item_keyword(keyword) && name != "fn" => {
                    if TYPE_KEYWORDS.iter().any(|word| is(keyword, word)) {
                        self.types.push(name.to_string());
                    }
                    self.items.insert(name.to_string());
                    2
                }
                // A lifetime such as `'static` is no keyword.
                [quote, _, ..] if is(quote, "'") => 2,
                [first, second, ..] if is(first, ".") && is(second, ".") => 2,
                [dot, TokenTree::Ident(name), ..] if is(dot, ".") => {
                    self.members.insert(name.to_string());
                    2
                }
                [TokenTree::Ident(_), ..] => {
                    let (path, length) = leading_path(rest);
                    // A name before a single colon is that of a field or a parameter.
                    let is_label =
                        matches!(&rest[1..], [colon, next, ..] if is(colon, ":") && !is(next, ":"));
                    if !is_label {
                        self.paths.insert(path);
                    }
                    length
                }
                [TokenTree::Group(group), ..] => {
                    self.read_code(group.stream(), inner_modules);
                    1
                }
                _ => 1,
            };
            is_public = is(&rest[0], "pub");
            rest = &rest[length..];
        }
    }

    /// Reads one branch of a `use` line. `path` is what stands in front of the braces around it.
    fn read_use(&mut self, tokens: &[TokenTree], mut path: Path, is_public: bool) {
        let mut new_name = None;
        for (index, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    let inside: Vec<TokenTree> = group.stream().into_iter().collect();
                    for branch in inside.split(|token| is(token, ",")).filter(|branch| !branch.is_empty()) {
                        self.read_use(branch, path.clone(), is_public);
                    }
                    return;
                }
                TokenTree::Ident(word) if word == "as" => {
                    new_name = Some(tokens[index + 1].to_string());
                    break;
                }
                TokenTree::Ident(word) if word == "self" && !path.is_empty() => {}
                TokenTree::Ident(word) => path.push(word.to_string()),
                _ if is(token, "*") => self.globs.push(path.clone()),
                _ => {}
            }
        }
        let name = new_name.unwrap_or_else(|| path[path.len() - 1].clone());
        // `pub(crate) use name;` only gives a macro of this module its path.
        let is_own_name = path == [name.clone()];
        if !is_own_name && !is(&tokens[tokens.len() - 1], "*") {
            self.aliases.insert(name, path.clone());
        }
        if is_public {
            self.re_exports.insert(path);
        } else {
            self.paths.insert(path);
        }
    }
}

/// The path that `tokens` start with, and how many of them it takes.
fn leading_path(tokens: &[TokenTree]) -> (Path, usize) {
    let mut path = vec![tokens[0].to_string()];
    let mut length = 1;
    while let [first, second, TokenTree::Ident(name), ..] = &tokens[length..]
        && is(first, ":")
        && is(second, ":")
    {
        path.push(name.to_string());
        length += 3;
    }
    (path, length)
}

fn is_item_keyword(token: &TokenTree) -> bool {
    TYPE_KEYWORDS.iter().chain(OTHER_ITEM_KEYWORDS).any(|word| is(token, word))
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(mark) => text.chars().eq([mark.as_char()]),
        TokenTree::Group(_) | TokenTree::Literal(_) => false,
    }
}
