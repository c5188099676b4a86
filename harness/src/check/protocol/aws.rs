//! Amazon Web Services: the JSON protocol, the query protocol and S3.
//!
//! The shapes and the names of keys are those that botocore's parsers and service models have.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::{Method, StatusCode};
use quick_xml::escape::escape;
use serde_json::{Value, json};

use super::call::{BatchEntry, Call, Harmless, Incoming, Protocol, ResourceChange, WrittenResource};
use super::content::{Content, Syntax};
use super::rest;
use super::verbs::harmless_by_verb;

pub(super) const PROTOCOL: Protocol = Protocol {
    recognise,
    key_headers: &["X-Amz-Client-Token", "X-Amzn-Client-Token"],
    key_members: &[
        "ClientRequestToken",
        "ClientToken",
        "MessageDeduplicationId",
        "CallerReference",
        "CreatorRequestId",
        "UpdaterRequestId",
        "CreationToken",
    ],
    ..Protocol::DEFAULT
};

const EC2_VERSION: &str = "2016-11-15";

/// Those of SQS and SNS. Each entry is what the action without `Batch` sends alone.
const MESSAGE_BATCHES: [&str; 2] = ["SendMessageBatch", "PublishBatch"];
/// How the members of an entry start, before its number, in the JSON protocol and in the query protocol.
const ENTRY_STARTS: [&str; 3] =
    ["/Entries/", "/SendMessageBatchRequestEntry.", "/PublishBatchRequestEntries.member."];

#[derive(Debug)]
struct MessageBatch {
    whole: AwsCall,
    /// The reply names each entry by its `Id`, which means nothing outside this request.
    ids: Vec<String>,
}

#[derive(Debug)]
enum AwsCall {
    /// The value of `X-Amz-Target`.
    Target(String),
    /// The `Action` in a form or a query. These older services answer in XML, and EC2 in XML of its own.
    Action { name: String, is_ec2: bool },
    /// A call to S3, whose clients take a body in the reply to a PUT or a DELETE for an error.
    Object,
}

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    let parameter = |name: &str| {
        let is_form = request.content.syntax == Syntax::Form;
        let in_form = request.content.text(&format!("/{name}")).filter(|_| is_form);
        in_form.or(request.content.text(&format!("?{name}")))
    };
    let call = if is_for_s3(request) {
        AwsCall::Object
    } else if request.headers.contains_key("x-amz-target") {
        AwsCall::Target(request.header("x-amz-target").to_owned())
    } else {
        let is_ec2 = parameter("Version") == Some(EC2_VERSION);
        AwsCall::Action { name: parameter("Action")?.to_owned(), is_ec2 }
    };
    let is_message_batch =
        |name: &String| MESSAGE_BATCHES.iter().any(|known| name.rsplit('.').next() == Some(known));
    if call.name().as_ref().is_some_and(is_message_batch) {
        let ids = entries(request.content).into_values().map(|members| {
            let id = members.iter().find(|(name, _)| name == "/Id");
            id.map(|(_, id)| String::from_utf8_lossy(id).into_owned()).unwrap_or_default()
        });
        Some(Arc::new(MessageBatch { whole: call, ids: ids.collect() }))
    } else {
        Some(Arc::new(call))
    }
}

/// A signature names its service. Some SDKs send the hash of the body to every service, so that
/// counts only where there is no signature.
fn is_for_s3(request: &Incoming) -> bool {
    let signature = request.content.text("?X-Amz-Credential").unwrap_or(request.header("authorization"));
    if signature.contains("/aws4_request") {
        signature.contains("/s3/aws4_request")
    } else {
        request.headers.contains_key("x-amz-content-sha256")
            && matches!(*request.method, Method::PUT | Method::DELETE)
    }
}

impl Call for AwsCall {
    fn name(&self) -> Option<String> {
        match self {
            Self::Target(name) | Self::Action { name, .. } => Some(name.clone()),
            Self::Object => None,
        }
    }

    /// AWS keeps these verbs for reads.
    fn harmless(&self) -> Option<Harmless> {
        harmless_by_verb(&self.name()?).and(Some(Harmless::Query("its name says that it reads from AWS")))
    }

    /// S3 does not mind if what is to be deleted is gone.
    fn resource(&self, request: &Incoming) -> Option<WrittenResource> {
        if matches!(self, Self::Object) && request.method == Method::DELETE {
            Some(WrittenResource { change: ResourceChange::Clear, ..rest::resource(request)? })
        } else {
            None
        }
    }

    fn success(&self, mut ticket: Value) -> String {
        let id = ticket["id"].as_str().unwrap_or_default().to_owned();
        match self {
            Self::Target(_) => {
                ticket["MessageId"] = id.into();
                ticket.to_string()
            }
            Self::Action { name, .. } => xml_result(name, &format!("<MessageId>{id}</MessageId>")),
            Self::Object => String::new(),
        }
    }

    fn harmless_reply(&self, _serial: u64) -> Option<String> {
        match self {
            Self::Action { name, .. } => Some(xml_result(name, "")),
            Self::Target(_) | Self::Object => None,
        }
    }

    fn error_body(&self) -> Option<fn(u16) -> String> {
        Some(match self {
            Self::Target(_) => json_error,
            Self::Action { is_ec2: false, .. } => query_error,
            Self::Action { is_ec2: true, .. } => ec2_error,
            Self::Object => s3_error,
        })
    }
}

impl Call for MessageBatch {
    fn name(&self) -> Option<String> {
        self.whole.name()
    }

    fn items(&self, request: &Incoming) -> Vec<BatchEntry> {
        let name = self.name().unwrap_or_default().trim_end_matches("Batch").to_owned();
        let mut shared: Vec<(&str, &[u8])> = Vec::new();
        for member in ["/QueueUrl", "/TopicArn", "/Version"] {
            shared.extend(
                request
                    .content
                    .members
                    .get(member)
                    .filter(|value| value.len() < 2048)
                    .map(|value| (member, value)),
            );
        }
        let call: Arc<dyn Call> = match self.whole {
            AwsCall::Target(_) => Arc::new(AwsCall::Target(name.clone())),
            _ => {
                shared.push(("/Action", name.as_bytes()));
                Arc::new(AwsCall::Action { name: name.clone(), is_ec2: false })
            }
        };
        let item = |members: Vec<(String, &[u8])>| {
            let own = members.iter().filter(|(name, _)| name != "/Id").map(|(name, value)| (&**name, *value));
            let content = Content::from_members(request.content.syntax, own.chain(shared.iter().copied()));
            BatchEntry { call: Arc::clone(&call), content, place: String::new(), span: None }
        };
        entries(request.content).into_values().map(item).collect()
    }

    fn join_replies(&self, replies: Vec<String>) -> String {
        let answered = self.ids.iter().zip(&replies);
        if let AwsCall::Action { name, .. } = &self.whole {
            let mut content = String::new();
            let tag = if name == "PublishBatch" { "member" } else { "SendMessageBatchResultEntry" };
            for (id, reply) in answered {
                let message = reply.split("MessageId>").nth(1).unwrap_or_default().trim_end_matches("</");
                content += &format!("<{tag}><Id>{}</Id><MessageId>{message}</MessageId></{tag}>", escape(id));
            }
            if name == "PublishBatch" {
                content = format!("<Successful>{content}</Successful><Failed/>");
            }
            return xml_result(name, &content);
        }
        let entry = |(id, reply): (&String, &String)| json!({"Id": id, "MessageId": serde_json::from_str::<Value>(reply).unwrap_or_default()["MessageId"]});
        json!({"Successful": answered.map(entry).collect::<Value>(), "Failed": []}).to_string()
    }

    fn error_body(&self) -> Option<fn(u16) -> String> {
        self.whole.error_body()
    }
}

/// The members of each entry of a batch by its number, named as they are in a single call.
fn entries(content: &Content) -> BTreeMap<usize, Vec<(String, &[u8])>> {
    let mut entries: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (name, value) in content.members.iter() {
        if let Some(rest) = ENTRY_STARTS.iter().find_map(|start| name.strip_prefix(start))
            && let Some((number, inner)) = rest.split_once(['/', '.'])
            && let Ok(number) = number.parse()
        {
            entries.entry(number).or_default().push((format!("/{inner}"), value));
        }
    }
    entries
}

fn xml_result(action: &str, content: &str) -> String {
    format!("<{action}Response><{action}Result>{content}</{action}Result></{action}Response>")
}

/// An SDK retries by the status, or by a code that means throttling.
fn error_code(status: u16) -> &'static str {
    match status {
        404 => "ResourceNotFoundException",
        409 => "ConflictException",
        412 => "ConditionalCheckFailedException",
        422 => "IdempotentParameterMismatch",
        429 => "ThrottlingException",
        400..500 => "ValidationError",
        503 => "ServiceUnavailable",
        _ => "InternalFailure",
    }
}

fn error_message(status: u16) -> &'static str {
    StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()).unwrap_or("Error")
}

pub(super) fn json_error(status: u16) -> String {
    json!({"__type": error_code(status), "message": error_message(status)}).to_string()
}

fn xml_error(code: &str, status: u16) -> String {
    format!("<Error><Code>{code}</Code><Message>{}</Message></Error>", error_message(status))
}

fn query_error(status: u16) -> String {
    let error = xml_error(if status == 429 { "Throttling" } else { error_code(status) }, status);
    format!("<ErrorResponse>{error}<RequestId>retrylab</RequestId></ErrorResponse>")
}

fn ec2_error(status: u16) -> String {
    let error = xml_error(if status == 429 { "RequestLimitExceeded" } else { error_code(status) }, status);
    format!("<Response><Errors>{error}</Errors><RequestID>retrylab</RequestID></Response>")
}

fn s3_error(status: u16) -> String {
    let code = match status {
        404 => "NoSuchKey",
        409 => "ConditionalRequestConflict",
        412 => "PreconditionFailed",
        429 => "SlowDown",
        400..500 => "InvalidRequest",
        503 => "ServiceUnavailable",
        _ => "InternalError",
    };
    xml_error(code, status)
}
