//! Splits a batch into its items, and puts their replies together.
//!
//! An order with a list of lines is one write. So a list under a member is a batch only if its entries
//! have keys, or if its name or that of the operation says so.

use std::sync::Arc;

use http::Method;
use serde_json::Value;

use super::call::{BatchEntry, Call, Incoming};
use super::content::Content;
use super::content::json::{JsonText, pointer_to};
use super::known::recognise;
use super::words::words_of;

/// A batch of more items is one write.
const MAX_ITEMS: usize = 10_000;
/// So is one of more items than this if none has a key. Each item takes about 1 kB to keep.
const MAX_ITEMS_WITHOUT_KEYS: usize = 200;
/// How many objects deep a list is looked for.
const MAX_DEPTH: usize = 3;
const BATCH_WORDS: [&str; 2] = ["batch", "bulk"];
const ADDING_WORDS: [&str; 3] = ["create", "add", "insert"];

pub struct Batch {
    pub items: Vec<BatchEntry>,
    pub form: BatchForm,
    /// The members of the request that belong to no item.
    pub envelope: Content,
    /// Nothing but the keys of its entries says that it is a batch.
    pub may_be_one_write: bool,
}

#[derive(Clone, Debug)]
pub enum BatchForm {
    Array,
    Lines,
    /// Lists in an object: the name of each, and its length.
    Members(Vec<(String, usize)>),
    /// That of its own protocol.
    Own,
}

/// `has_key` says whether an entry has a key of its own.
pub fn split(
    call: &Arc<dyn Call>,
    request: &Incoming,
    has_key: &dyn Fn(&BatchEntry) -> bool,
) -> Option<Batch> {
    let own = call.items(request);
    let (items, form) = match request.json {
        _ if !own.is_empty() => (own, BatchForm::Own),
        _ if call.is_report() => return None,
        Some(json) if !json.is_object() => (requests(json.entries(), request)?, BatchForm::Array),
        Some(json) if !has_lines_media_type(request) => return in_members(call, json, request, has_key),
        _ => {
            let lines =
                request.body.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
            (requests(lines.map(JsonText::parse).collect::<Option<_>>()?, request)?, BatchForm::Lines)
        }
    };
    // The list in a PATCH is most often the steps of one change.
    let may_lack_keys = request.method == Method::POST && items.len() <= MAX_ITEMS_WITHOUT_KEYS;
    if !may_lack_keys && !items.iter().any(has_key) {
        return None;
    }
    let envelope = members_of(request.content, |name| name.starts_with('?'));
    Some(Batch { items, form, envelope, may_be_one_write: false })
}

fn has_lines_media_type(request: &Incoming) -> bool {
    ["ndjson", "jsonl", "json-lines"].iter().any(|name| request.header("content-type").contains(name))
}

fn are_items(entries: &[JsonText]) -> bool {
    (1..=MAX_ITEMS).contains(&entries.len()) && entries.iter().all(|entry| entry.is_object())
}

/// Each entry is read as if it were the whole body.
fn requests(entries: Vec<JsonText>, request: &Incoming) -> Option<Vec<BatchEntry>> {
    if !are_items(&entries) {
        return None;
    }
    let mut items = Vec::new();
    for (index, entry) in entries.into_iter().enumerate() {
        let content = Content::of_json(entry);
        let alone =
            Incoming { content: &content, body: entry.text().as_bytes(), json: Some(entry), ..*request };
        let call = recognise(&alone);
        let arguments = call.arguments(&alone);
        let arguments = arguments.as_ref().and_then(|text| JsonText::parse(text.as_bytes()));
        let content = arguments.map_or(content, Content::of_json);
        items.push(BatchEntry {
            call,
            content,
            place: format!("/{index}"),
            span: span_in(request.body, entry),
        });
    }
    Some(items)
}

fn in_members(
    call: &Arc<dyn Call>,
    json: JsonText,
    request: &Incoming,
    has_key: &dyn Fn(&BatchEntry) -> bool,
) -> Option<Batch> {
    if call.harmless().is_some() {
        return None;
    }
    let last_segment = request.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let is_called_a_batch =
        says_batch(last_segment) || call.effect_name().is_some_and(|name| says_batch(&name));
    let (mut items, mut lists, mut pointers) = (Vec::new(), Vec::new(), Vec::new());
    let mut may_be_one_write = true;
    for (pointer, name, entries) in lists_in(json, "", MAX_DEPTH) {
        let item = |(index, entry): (usize, &JsonText)| BatchEntry {
            call: Arc::clone(call),
            content: Content::of_json(*entry),
            place: format!("{pointer}/{index}"),
            span: span_in(request.body, *entry),
        };
        // As in `POST /events` with `{"events": […]}`.
        let is_named = request.method == Method::POST
            && (is_called_a_batch || says_batch(&name) || name.eq_ignore_ascii_case(last_segment));
        let is_batch = (is_named && entries.len() <= MAX_ITEMS_WITHOUT_KEYS)
            || entries.iter().enumerate().any(|entry| has_key(&item(entry)));
        if is_batch && items.len() + entries.len() <= MAX_ITEMS {
            may_be_one_write &= !is_named;
            items.extend(entries.iter().enumerate().map(item));
            lists.push((name, entries.len()));
            pointers.push(pointer + "/");
        }
    }
    if items.is_empty() {
        return None;
    }
    let envelope = members_of(request.content, |name| !pointers.iter().any(|list| name.starts_with(list)));
    Some(Batch { items, form: BatchForm::Members(lists), envelope, may_be_one_write })
}

/// The lists of objects in `json` that are in no other list: the pointer, the name and the entries of each.
fn lists_in<'a>(json: JsonText<'a>, pointer: &str, depth: usize) -> Vec<(String, String, Vec<JsonText<'a>>)> {
    let mut lists = Vec::new();
    for (name, value) in json.members() {
        let entries = value.entries();
        if are_items(&entries) {
            lists.push((pointer_to(pointer, &name), name, entries));
        } else if depth > 1 && value.is_object() && name != "metadata" {
            lists.extend(lists_in(value, &pointer_to(pointer, &name), depth - 1));
        }
    }
    lists
}

fn members_of(content: &Content, is_wanted: impl Fn(&str) -> bool) -> Content {
    Content::from_members(content.syntax, content.members.iter().filter(|(name, _)| is_wanted(name)))
}

fn span_in(body: &[u8], part: JsonText) -> Option<std::ops::Range<usize>> {
    let start = part.text().as_ptr().addr().checked_sub(body.as_ptr().addr())?;
    Some(start..start + part.text().len()).filter(|span| span.end <= body.len())
}

fn says_batch(name: &str) -> bool {
    words_of(name).iter().any(|word| BATCH_WORDS.contains(&&**word))
}

/// Where the items of a batch go when they are sent alone: `/items` for `/items/batch` and `/items:batchCreate`.
pub fn path_for_one(path: &str) -> &str {
    let Some((start, last)) = path.rsplit_once(['/', ':']) else { return path };
    let only_adds = || {
        words_of(last).iter().all(|word| BATCH_WORDS.contains(&&**word) || ADDING_WORDS.contains(&&**word))
    };
    if says_batch(last) && only_adds() { start } else { path }
}

impl BatchForm {
    /// The body of the reply to a batch, from those to its items. `call` is the batch as a whole.
    pub fn reply(&self, call: &dyn Call, mut replies: Vec<String>) -> String {
        match self {
            Self::Own => call.join_replies(replies),
            Self::Lines => replies.join("\n") + "\n",
            Self::Array => {
                // A notification of JSON-RPC gets no reply, and neither does a batch of nothing else.
                replies.retain(|reply| !reply.is_empty());
                if replies.is_empty() { String::new() } else { format!("[{}]", replies.join(",")) }
            }
            Self::Members(lists) => {
                let tickets: Vec<Value> =
                    replies.iter().map(|reply| serde_json::from_str(reply).unwrap_or_default()).collect();
                let mut whole = tickets.first().and_then(Value::as_object).cloned().unwrap_or_default();
                let mut tickets = tickets.into_iter();
                for (name, length) in lists {
                    whole.insert(name.clone(), tickets.by_ref().take(*length).collect());
                }
                call.success(whole.into())
            }
        }
    }
}
