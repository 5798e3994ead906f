//! Tests of following a cluster, against a stand-in for its API server.

mod properties;
mod reflector;

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::engine::model::units::Seconds;
use crate::sources::kubernetes::live::error::RequestError;
use crate::sources::kubernetes::live::mirror::{Link, Mirror};
use crate::sources::kubernetes::live::server::{Body, Response, Server};
use crate::sources::kubernetes::live::store::Resource;

type Answer = Result<String, RequestError>;

/// Gives a text a few bytes at a time, so that every value is cut somewhere.
struct Trickle(VecDeque<u8>, usize);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.1.min(buffer.len());
        self.0.read(&mut buffer[..count])
    }
}

/// A server that expects certain requests, in their order.
#[derive(Default)]
struct Script {
    /// A part of each request's path, with its answer. `$` stands for the end of the path.
    steps: Mutex<VecDeque<(String, Answer)>>,
    bytes_per_read: usize,
}

impl Script {
    fn expect(&self, request: &str, answer: Answer) -> &Self {
        self.steps.lock().unwrap().push_back((request.into(), answer));
        self
    }

    fn is_over(&self) -> bool {
        self.steps.lock().unwrap().is_empty()
    }
}

impl Server for Script {
    fn get(&self, path: &str, timeout: Seconds) -> Result<Response, RequestError> {
        let step = self.steps.lock().unwrap().pop_front();
        let (expected, answer) = step.unwrap_or_else(|| panic!("{path} was not expected"));
        assert!(format!("{path}$").contains(&expected), "expected {expected}, and not {path}");
        let text = Trickle(answer?.into_bytes().into(), self.bytes_per_read);
        Ok(Response { body: Body::new(text, timeout), warnings: Vec::new() })
    }
}

/// A mirror that is linked to a script.
struct Rig {
    mirror: Mirror,
    script: Arc<Script>,
    rings: Arc<AtomicUsize>,
}

impl Rig {
    fn new(resources: &[Resource], bytes_per_read: usize) -> Self {
        let rings = Arc::new(AtomicUsize::new(0));
        let counter = rings.clone();
        let ring = move || {
            counter.fetch_add(1, Ordering::Relaxed);
        };
        let mirror = Mirror::new(resources.iter().copied(), 120, Arc::new(ring));
        let rig = Self {
            mirror,
            script: Arc::new(Script { bytes_per_read, ..Script::default() }),
            rings,
        };
        rig.link_anew();
        rig
    }

    fn link_anew(&self) {
        self.mirror.change(|state| {
            let number = state.link.as_ref().map_or(0, |link| link.number + 1);
            state.link = Some(Link { server: self.script.clone(), number });
            state.outage = None;
            false
        });
    }

    fn link(&self) -> Link {
        self.mirror.state().link.clone().unwrap()
    }

    /// Whether the bell has rung since the last call.
    fn has_rung(&self) -> bool {
        self.rings.swap(0, Ordering::Relaxed) > 0
    }

    /// The first line of the reason why the objects are not current.
    fn trouble(&self) -> Option<String> {
        Some(self.mirror.state().trouble()?.to_string().lines().next()?.to_owned())
    }
}

fn node(name: &str, cpu: u32) -> Value {
    let allocatable = json!({"cpu": cpu.to_string(), "memory": "64Gi", "pods": "110"});
    let conditions = json!([{"type": "Ready", "status": "True"}]);
    json!({"metadata": {"name": name}, "status": {"allocatable": allocatable, "conditions": conditions}})
}

fn page(metadata: &Value, items: &[Value]) -> Answer {
    Ok(json!({"metadata": metadata, "items": items}).to_string())
}

fn list(version: u64, items: &[Value]) -> Answer {
    page(&json!({"resourceVersion": version.to_string()}), items)
}

fn event(kind: &str, version: u64, mut object: Value) -> String {
    object["metadata"]["resourceVersion"] = version.to_string().into();
    format!("{}\n", json!({"type": kind, "object": object}))
}

fn bookmark(version: u64) -> String {
    event("BOOKMARK", version, json!({}))
}

fn error_event(code: u16) -> String {
    format!("{}\n", json!({"type": "ERROR", "object": {"code": code, "message": "no"}}))
}

fn refusal(code: u16, message: &str) -> Answer {
    Err(RequestError::of_response(code, &json!({"message": message}).to_string(), None))
}
