//! Reaches a Prometheus inside Kubernetes through the API server's service proxy. Each request is
//! one `kubectl get --raw`, so allot holds no credential, and can only read.

use std::io::Read;

use crate::engine::model::units::Seconds;
use crate::sources::client::{ClientError, StopReason};
use crate::sources::kubernetes::Kubectl;
use crate::sources::usage::prometheus::api::{MAX_ANSWER_BYTES, Transport};
use crate::sources::usage::prometheus::error::{PrometheusError, brief};

/// kubectl has one exit status for all errors. These words in its text rule out any other query.
const REFUSALS: [&str; 7] = [
    "(Forbidden)",
    "(NotFound)",
    "Unauthorized",
    "must be logged in",
    "no endpoints available",
    "Unable to connect",
    "was refused",
];

pub struct ServiceProxy {
    pub kubectl: Kubectl,
    /// The API server's path for the service, with no slash at its end.
    pub base: String,
}

fn explain(error: ClientError, timeout: Seconds) -> PrometheusError {
    match error {
        ClientError::Failed { stderr, .. } => {
            // Any earlier lines are kubectl's log.
            let said = brief(stderr.text.lines().last().unwrap_or("nothing"));
            if said.contains("(TooManyRequests)") {
                PrometheusError::Throttled
            } else if REFUSALS.iter().any(|words| said.contains(words)) {
                PrometheusError::ServiceRefused(said)
            } else {
                PrometheusError::ServiceFailed(said)
            }
        }
        ClientError::Stopped { reason: StopReason::TimedOut { .. }, .. } => {
            PrometheusError::TimedOut(timeout)
        }
        ClientError::Stopped { reason: StopReason::Cancelled, .. } => PrometheusError::Cancelled,
        other => PrometheusError::Kubectl(other),
    }
}

impl Transport for ServiceProxy {
    fn get(&self, path: &str, timeout: Seconds) -> Result<Vec<u8>, PrometheusError> {
        let output = self.kubectl.get_raw(&format!("{}{path}", self.base), timeout);
        let stdout = output.map_err(|error| explain(error, timeout))?.stdout;
        let mut body = Vec::new();
        match stdout.take(MAX_ANSWER_BYTES).read_to_end(&mut body) {
            Ok(_) => Ok(body),
            Err(cause) => Err(PrometheusError::Broken(cause.to_string())),
        }
    }
}
