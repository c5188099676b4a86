//! DynamoDB's writes to one item, which its primary key names. Its other calls are those of any [`aws`] service.

use std::sync::Arc;

use serde_json::{Value, json};

use super::aws;
use super::call::{Call, Incoming, Protocol, ResourceChange, WrittenResource};
use super::content::Content;
use super::words::words_of;

pub(super) const PROTOCOL: Protocol = Protocol { recognise, ..Protocol::DEFAULT };

const TARGET: &str = "DynamoDB_20120810.";
/// A request does not say which attributes are the primary key. These names are the custom.
const PARTITION_KEYS: [&str; 4] = ["pk", "partitionkey", "hashkey", "id"];
const SORT_KEYS: [&str; 3] = ["sk", "sortkey", "rangekey"];

/// It holds the name of the action, such as `PutItem`.
#[derive(Debug)]
struct ItemWrite(String);

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    let action = request.header("x-amz-target").strip_prefix(TARGET)?;
    if ["PutItem", "DeleteItem", "UpdateItem", "BatchWriteItem"].contains(&action) {
        Some(Arc::new(ItemWrite(action.to_owned())))
    } else {
        None
    }
}

impl Call for ItemWrite {
    fn name(&self) -> Option<String> {
        Some(format!("{TARGET}{}", self.0))
    }

    fn resource(&self, request: &Incoming) -> Option<WrittenResource> {
        let content = request.content;
        let (named_by, change) = match &*self.0 {
            "PutItem" if must_be_new(content) => (primary_key(content), ResourceChange::Create),
            "PutItem" => (primary_key(content), ResourceChange::Put),
            // It holds only puts and deletes, so the same request again changes nothing.
            "BatchWriteItem" => (vec!["/RequestItems".to_owned()], ResourceChange::Put),
            "DeleteItem" => (vec!["/Key".to_owned()], ResourceChange::Clear),
            _ if only_sets(content) => (vec!["/Key".to_owned()], ResourceChange::Put),
            _ => return None,
        };
        let mut name = content.text("/TableName").unwrap_or_default().to_owned();
        for (member, value) in content.members.iter() {
            let is_below =
                |start: &String| member.strip_prefix(start).is_some_and(|rest| rest.starts_with('/'));
            if named_by.iter().any(is_below) {
                let attribute = member.splitn(3, '/').last().unwrap_or_default();
                name += &format!(" {attribute}={}", String::from_utf8_lossy(value));
            }
        }
        Some(WrittenResource { name, named_by: Some(named_by.join(" and ")), change })
    }

    fn success(&self, mut ticket: Value) -> String {
        if self.0 == "BatchWriteItem" {
            ticket["UnprocessedItems"] = json!({});
        }
        ticket.to_string()
    }

    fn error_body(&self) -> Option<fn(u16) -> String> {
        Some(aws::json_error)
    }
}

/// Where no name tells, the whole item stands for its key. A retry that changes any of it is then a duplicate.
fn primary_key(content: &Content) -> Vec<String> {
    let attribute = |names: &[&str]| {
        names.iter().find_map(|wanted| {
            let mut attributes =
                content.members.names().filter_map(|name| name.strip_prefix("/Item/")?.split('/').next());
            let found = attributes.find(|attribute| words_of(attribute).concat() == *wanted)?;
            Some(format!("/Item/{found}"))
        })
    };
    match attribute(&PARTITION_KEYS) {
        Some(partition) => [partition].into_iter().chain(attribute(&SORT_KEYS)).collect(),
        None => vec!["/Item".to_owned()],
    }
}

/// With an alternative after `OR`, the condition may well hold for a repeat.
fn must_be_new(content: &Content) -> bool {
    let condition = content.text("/ConditionExpression").unwrap_or_default();
    condition.contains("attribute_not_exists") && !has_keyword(condition, "OR")
}

/// An update that adds, subtracts or appends has another effect each time.
fn only_sets(content: &Content) -> bool {
    content.text("/UpdateExpression").is_some_and(|update| {
        !update.contains(['+', '-']) && !has_keyword(update, "ADD") && !has_keyword(update, "list_append")
    })
}

fn has_keyword(expression: &str, keyword: &str) -> bool {
    let mut words = expression.split(|letter: char| !letter.is_alphanumeric() && !"_#:".contains(letter));
    words.any(|word| word.eq_ignore_ascii_case(keyword))
}
