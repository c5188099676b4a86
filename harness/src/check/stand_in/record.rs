//! Watches one run at the gateway: reads each request, aims the faults, and keeps what happens.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use hyper::{Method, Request};
use percent_encoding::percent_decode_str;
use retrylab_mock_service::http::inspect::{Content, Flaw, Inspected, Inspector, Refusal};
use retrylab_mock_service::http::{Observation, Observer, lock};
use retrylab_mock_service::{CallCounter, CallId, CallKind, Event, Fate, Fault, Micros, Rule};

use crate::check::job::Aim;
use crate::check::job::id::looks_random;
use crate::check::job::{CallRole, CleanRun, JobCall, JobRequest, KeyLocation, Reader, Unreadable};
use crate::check::protocol::Harmless;
use crate::check::protocol::content::encoding::opened_body;
use crate::check::protocol::mcp::CALL;
use crate::check::protocol::mcp::MCP_PATH;
use crate::check::secrets::Secrets;
use crate::core::model::observed::observed_step;
use crate::core::model::trace::{Step, Trace};

/// A command that calls without end must not fill memory.
const MAX_CALLS: usize = 10_000;
const MAX_BODY_BYTES_IN_ALL: usize = 64 << 20;

pub struct Recorder {
    pub reader: Reader,
    /// `None` during the clean runs themselves.
    clean: Option<Arc<CleanRun>>,
    rules: Vec<Rule>,
    aim: Aim,
    record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub trace: Trace,
    pub calls: Vec<JobCall>,
    pub restarts: u32,
    /// An operation that the clean run does not write to, and a fault that waits for the first call to it.
    pub second_fault: Option<(String, Fault)>,
    pub unreadable: Option<Unreadable>,
    /// The body of each write. They are kept only if a reply file asks for them.
    pub bodies: Option<HashMap<CallId, Bytes>>,
    /// How many calls there have been of each [kind](CleanRun::kind_of).
    times: HashMap<u64, usize>,
    indices: HashMap<CallId, usize>,
    ticket_reads: u64,
    body_bytes: usize,
    /// Random keys and IDs get names such as key-1 and id-1, so that two runs read the same.
    key_numbers: HashMap<String, usize>,
    id_numbers: HashMap<String, usize>,
}

impl Recorder {
    pub fn new(reader: Reader, clean: Option<Arc<CleanRun>>, rules: &[Rule], aim: Aim) -> Arc<Self> {
        Arc::new(Self { reader, clean, rules: rules.to_vec(), aim, record: Mutex::default() })
    }

    pub fn lock(&self) -> MutexGuard<'_, Record> {
        lock(&self.record)
    }

    pub fn observer(self: &Arc<Self>) -> Observer {
        let recorder = Arc::clone(self);
        Box::new(move |at, call, observation| recorder.lock().add(at, call, observation))
    }

    /// Counts `call` among those of its kind. Returns the call of the script that it stands for, and
    /// whether the clean run makes such a call at least as often as this run has by now.
    fn aim_at(&self, call: &JobCall, record: &mut Record) -> (Option<CallId>, bool) {
        let Some(clean) = &self.clean else { return (Some(call.id), false) };
        let kind = clean.kind_of(call);
        let times = record.times.entry(kind).or_default();
        *times += 1;
        let (times, is_routine) = (*times, *times <= clean.times(kind));

        let Aim::At(target) = self.aim else { return (Some(call.id), is_routine) };
        let target = &clean.calls[target];
        let scripted_as = if kind == target.kind && times > target.repeats {
            Some(CallId { kind: CallKind::Submit, number: (times - target.repeats) as u64 })
        } else if call.id.kind == CallKind::Status {
            Some(call.id)
        } else if call.id.kind == CallKind::Read && call.request.reads_a_ticket() {
            record.ticket_reads += 1;
            Some(CallId { kind: CallKind::Read, number: record.ticket_reads })
        } else {
            None
        };
        (scripted_as, is_routine)
    }
}

impl Inspector for Recorder {
    fn inspect(&self, request: &Request<Bytes>, counter: &mut CallCounter) -> Option<Inspected> {
        let path = request.uri().path();
        if self.reader.let_through_to(request).is_some() {
            return None;
        }
        if request.method() == Method::GET && ["/agentic.json", "/openapi.json"].contains(&path) {
            return None;
        }
        let record = &mut *self.lock();
        record.body_bytes += request.body().len();
        if record.calls.len() >= MAX_CALLS || record.body_bytes > MAX_BODY_BYTES_IN_ALL {
            record.unreadable.get_or_insert(Unreadable::TooMuch);
            return None;
        }
        let mut read = self.reader.read(request);
        // A compressed body is kept as it is when opened.
        record.body_bytes += read.bytes_held().saturating_sub(request.body().len());
        if self.clean.as_ref().is_some_and(|clean| clean.is_report_of_a_fault(&read)) {
            read.role = CallRole::Harmless(Harmless::Telemetry);
        }
        let secrets = Secrets::shared();
        secrets.learn_from_request(request);
        secrets.learn_from_members(&read.content.members);
        if read.tool.as_ref().is_some_and(|tool| tool.is_unknown) {
            record.unreadable.get_or_insert(Unreadable::UnknownTool);
            return None;
        }
        // With --mcp, anything else at the server's path is malformed, and gets an error.
        if self.reader.tools.is_some() && path == MCP_PATH && read.tool.is_none() && !read.protocol.is_batch()
        {
            return None;
        }
        let mut call = JobCall::new(counter.count(read.kind()), Arc::new(read), record.restarts);
        if let Some(clean) = &self.clean {
            clean.identify(&mut call, &record.calls);
        }
        let (scripted_as, is_routine) = self.aim_at(&call, record);
        let rule = scripted_as.and_then(|scripted| self.rules.iter().find(|rule| rule.covers(scripted)));
        let second = record.second_fault.take_if(|(operation, _)| {
            call.parts().iter().any(|part| part.extra_operation().as_ref() == Some(operation))
        });
        let plan = second.map(|(_, fault)| fault.plan()).or(rule.map(|rule| rule.fault.plan()));
        call.update(|call| {
            call.was_disturbed = plan.is_some();
            call.was_stopped = plan.is_some_and(|plan| plan.deliveries == 0);
            call.got_injected_error = plan.is_some_and(|plan| matches!(plan.fate, Fate::Error { .. }));
        });

        // The service knows a PUT by its path, and not through its store of keys.
        let key =
            if call.request.is_keyed_by_path() { None } else { call.request.key_text().map(str::to_owned) };
        // With this, a write is the same input whether it comes alone or in a batch.
        let content = match call.request.tool {
            Some(_) => None,
            None => {
                Some(Content { fingerprint: call.request.fingerprint, subject: call.request.subject.clone() })
            }
        };
        let error_body = call.request.protocol.error_body();
        let inspected =
            Inspected { content, error_body, scripted_as, plan, is_routine, ..Inspected::new(call.id, key) };
        if let Some(bodies) = record.bodies.as_mut().filter(|_| call.request.is_write()) {
            bodies.insert(call.id, opened_body(request).unwrap_or_default());
        }
        record.indices.insert(call.id, record.calls.len());
        record.calls.push(call);
        Some(inspected)
    }

    fn refused(&self, refusal: Refusal) {
        // A fault may kill the command, or make it give up, in the middle of a request. No service acts on
        // half of one. Without faults, though, it means that a call of the job is never seen.
        if self.clean.is_none() || !matches!(refusal, Refusal::Flawed(_, Flaw::CutShort)) {
            self.lock().unreadable.get_or_insert(Unreadable::refused(refusal));
        }
    }
}

impl Record {
    pub fn call(&mut self, id: CallId) -> Option<&mut JobCall> {
        self.calls.get_mut(*self.indices.get(&id)?)
    }

    fn add(&mut self, at: Micros, id: CallId, observation: Observation) {
        let calls_so_far = self.calls.len();
        let Some(call) = self.call(id) else { return };
        match observation {
            Observation::Arrived(_) => {
                let request = Arc::clone(&call.request);
                let sent = self.sent(id, &request);
                return self.trace.push((at, sent));
            }
            Observation::Answered(status, _) => call.update(|call| call.status = Some(status)),
            Observation::HungUp => call.update(|call| call.hung_up_at = call.hung_up_at.or(Some(at))),
            Observation::Happened(Event::Wrote(ticket)) => {
                call.tickets.push(ticket);
                call.wrote_after.get_or_insert(calls_so_far);
            }
            Observation::Happened(Event::UpstreamAnswered(status)) => call.upstream_statuses.push(status),
            // The service may have done the work without ever answering.
            Observation::Happened(Event::UpstreamFailed) => call.upstream_statuses.push(502),
            _ => {}
        }
        self.trace.extend(observed_step(id, observation).map(|step| (at, step)));
    }

    fn sent(&mut self, call: CallId, request: &JobRequest) -> Step {
        let found = if request.is_write() { request.key.as_ref() } else { None };
        let key = found.map(|key| format!("key-{}", number(&mut self.key_numbers, &key.text)));
        let key_location = found.map(|key| match &key.location {
            _ if key.location.argument().is_some() => {
                format!("argument {}", key.location.argument().unwrap_or_default())
            }
            KeyLocation::Header(name) => format!("header {name}"),
            KeyLocation::Members(names) if names.len() > 1 => format!("members {}, …", names[0]),
            KeyLocation::Members(names) => format!("member {}", names[0]),
            KeyLocation::Path => "its path".to_owned(),
            KeyLocation::PrimaryKey(members) => format!("primary key {members}"),
        });
        if let Some(tool) = request.tool.as_ref().filter(|_| request.operation.host.is_none()) {
            return Step::Sent { call, method: CALL.to_owned(), path: tool.name.clone(), key, key_location };
        }
        let operation = &request.operation;
        let segments: Vec<String> = operation.path.split('/').map(|segment| self.name_for(segment)).collect();
        let mut path = operation.on_its_host(&segments.join("/"));
        if let Some(name) = &operation.name {
            path += &format!(" {name}");
        }
        if request.items.len() > 1 {
            path += &format!(" ({} items)", request.items.len());
        }
        Step::Sent { call, method: operation.method.clone(), path, key, key_location }
    }

    /// A name for a path segment that is a key or looks random. Any other stays as it is.
    fn name_for(&mut self, segment: &str) -> String {
        let decoded = percent_decode_str(segment).decode_utf8_lossy();
        match self.key_numbers.get(&*decoded) {
            Some(number) => format!("key-{number}"),
            None if looks_random(&decoded) => format!("id-{}", number(&mut self.id_numbers, &decoded)),
            None => segment.to_owned(),
        }
    }
}

/// The position of `text` among those seen so far, from 1.
fn number(seen: &mut HashMap<String, usize>, text: &str) -> usize {
    let next = seen.len() + 1;
    *seen.entry(text.to_owned()).or_insert(next)
}
