//! The calls that the model is to ask for, as `--model-calls` gives them.

use serde_json::Value;

use crate::core::error::{Error, Result};
use crate::core::input::{Source, json_problem};

const MAX_CALLS: usize = 1_000;
const EXAMPLE: &str = r#"write each as in create_ticket={"subject": "hi"}"#;

#[derive(Clone, Debug, PartialEq)]
pub struct ScriptedCall {
    pub tool: String,
    /// A JSON object, in which `{intent_id}` has yet to be filled in.
    pub arguments: Value,
}

#[derive(Debug)]
pub struct ModelScript {
    pub calls: Vec<ScriptedCall>,
    /// How often it asks for one call again.
    pub retries: usize,
}

impl ModelScript {
    /// Each source has one call or more, each as `TOOL={…}` at the start of a line.
    pub fn parse(sources: &[Source], retries: usize) -> Result<Self> {
        let mut calls = Vec::new();
        for source in sources {
            let mut start = next_call(&source.text, 0);
            if start.is_none() {
                return Err(Error::new(format!("{} names no tool", source.name)).help(EXAMPLE));
            }
            while let Some(at) = start {
                if calls.len() == MAX_CALLS {
                    return Err(Error::new(format!("--model-calls has over {MAX_CALLS} calls")));
                }
                let (call, end) = read_call(source, at)?;
                calls.push(call);
                start = next_call(&source.text, end);
            }
        }
        Ok(Self { calls, retries })
    }
}

/// Where the next thing from `offset` on starts that is neither blank nor a comment.
fn next_call(text: &str, offset: usize) -> Option<usize> {
    let mut rest = text[offset..].trim_start();
    while rest.starts_with('#') {
        rest = rest.split_once('\n')?.1.trim_start();
    }
    if rest.is_empty() { None } else { Some(text.len() - rest.len()) }
}

/// Returns where it ends too. Its JSON may take several lines.
fn read_call(source: &Source, start: usize) -> Result<(ScriptedCall, usize)> {
    let text = &source.text;
    let refusal = |why: &str, at: usize| source.locate(Error::new(why).help(EXAMPLE), at..text.len());
    let is_in_a_name = |letter: char| letter.is_alphanumeric() || "_-.:/".contains(letter);
    let after_name = text[start..].trim_start_matches(is_in_a_name);
    let tool = &text[start..text.len() - after_name.len()];
    let Some(json) =
        after_name.trim_start_matches([' ', '\t']).strip_prefix('=').filter(|_| !tool.is_empty())
    else {
        let why = if after_name.starts_with(',') {
            "calls go on lines of their own, with no comma between them".to_owned()
        } else if tool.is_empty() {
            "a call has to start with the name of a tool and =".to_owned()
        } else {
            format!("{tool} needs = and its arguments, which are {{}} if it has none")
        };
        return Err(refusal(&why, start));
    };
    let json_start = text.len() - json.len();
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<Value>();
    match values.next() {
        Some(Ok(arguments @ Value::Object(_))) => {
            Ok((ScriptedCall { tool: tool.to_owned(), arguments }, json_start + values.byte_offset()))
        }
        Some(Err(cause)) => {
            let (detail, offset) = json_problem(json, &cause);
            Err(refusal(
                &format!("the arguments of {tool} are not valid JSON: {detail}"),
                json_start + offset,
            ))
        }
        _ => Err(refusal(&format!("the arguments of {tool} are not a JSON object"), json_start)),
    }
}
