//! The ways in which reading from Prometheus fails.

use crate::engine::model::units::Seconds;
use crate::language::quantity::write_duration;
use crate::language::text::{printable, truncated_list};
use crate::sources::client::ClientError;
use crate::sources::usage::prometheus::credentials::LoginAdvice;

const MAX_QUOTED_CHARS: usize = 400;

/// A server's text, cut short and made safe to print.
pub fn brief(text: &str) -> String {
    printable(text.trim()).chars().take(MAX_QUOTED_CHARS).collect()
}

#[derive(Debug, thiserror::Error)]
pub enum PrometheusError {
    // The way to the server.
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error(
        "TLS failed: {0}. If the server has a private certificate authority, name its file in \
         SSL_CERT_FILE. If it has no TLS, use http://"
    )]
    Tls(String),
    #[error("no answer came in {}", write_duration(*.0))]
    TimedOut(Seconds),
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error(
        "the server redirects to {0}, and allot follows no redirect; give Prometheus's own URL"
    )]
    Redirected(String),
    #[error("the server answers {code}, so it wants another login; {advice}")]
    LoginRefused { code: u16, advice: LoginAdvice },
    #[error("{0} has a character that no token can have")]
    MalformedToken(&'static str),
    #[error(transparent)]
    Kubectl(ClientError),
    #[error(
        "kubectl says: {0}\nCheck the service's name and port, that you are logged in, and that \
         you may `get` services/proxy in its namespace"
    )]
    ServiceRefused(String),
    #[error("kubectl says: {0}")]
    ServiceFailed(String),

    // The server's answers.
    #[error(
        "this is not the API of Prometheus: {0}. Check the port, and add any path that Prometheus \
         is served under"
    )]
    NotPrometheus(String),
    #[error("the server answers 429, too many requests; try again later")]
    Throttled,
    #[error("the query failed: {0}")]
    QueryFailed(String),
    #[error(
        "the server has no container_cpu_usage_seconds_total or \
         container_memory_working_set_bytes {0}. Check that it scrapes cAdvisor, or choose another \
         period with --last or --until"
    )]
    NoSeries(String),
    #[error(
        "the server has several clusters; choose one with {}",
        truncated_list(.values.iter().map(|value| format!("--select {label}={}", brief(value))), 10)
    )]
    SeveralClusters { label: &'static str, values: Vec<String> },
    #[error("that is too many samples; give a longer --step, a shorter --last, or --select")]
    TooManySamples,
    #[error("cancelled")]
    Cancelled,
}

impl PrometheusError {
    /// Whether a smaller query may succeed. Servers and gateways word their limits in too many ways
    /// to tell them from other failures, and kubectl does not pass their words on.
    pub fn may_be_due_to_size(&self) -> bool {
        matches!(
            self,
            Self::TimedOut(_) | Self::Broken(_) | Self::QueryFailed(_) | Self::ServiceFailed(_)
        )
    }
}
