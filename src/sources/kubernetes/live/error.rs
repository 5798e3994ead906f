//! The ways in which a request to a running cluster fails.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::engine::model::units::Seconds;
use crate::language::quantity::write_duration;
use crate::sources::client::{ClientError, StopReason};
use crate::sources::kubernetes::error::{SyntaxError, brief};
use crate::sources::kubernetes::live::store::Resource;

const UNAUTHORIZED: u16 = 401;
const FORBIDDEN: u16 = 403;
const NOT_FOUND: u16 = 404;
const METHOD_NOT_ALLOWED: u16 = 405;
const GONE: u16 = 410;
const TOO_MANY_REQUESTS: u16 = 429;

/// kubectl has one exit status for all errors, and reports the server's reason only in its text, as
/// in `Error from server (Forbidden): ...`.
const KUBECTL_REASONS: [(&str, u16); 4] =
    [("(Forbidden)", FORBIDDEN), ("(NotFound)", NOT_FOUND), ("(Expired)", GONE), ("(Gone)", GONE)];

/// The reason why there is no current picture of a running cluster. The console's header has room
/// for the first line only.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LiveError {
    #[error("listing {}: {cause}", .resource.plural())]
    CannotList { resource: Resource, cause: Arc<RequestError> },
    #[error("watching {}: {cause}", .resource.plural())]
    CannotWatch { resource: Resource, cause: Arc<RequestError> },
    /// The cause concerns every kind alike.
    #[error(transparent)]
    Disconnected(Arc<RequestError>),
    #[error("listing {} again, to catch up", .0.plural())]
    CatchingUp(Resource),
    #[error("reading the cluster failed")]
    ReaderPanicked,
    #[error("cancelled")]
    Cancelled,
}

impl LiveError {
    pub fn is_out_of_reach(&self) -> bool {
        matches!(self, Self::Disconnected(cause) if cause.is_out_of_reach())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Kubectl(#[from] ClientError),
    /// The API server answered with an error.
    #[error("the API server answers {code}: {message}")]
    Refused { code: u16, message: String, retry_after: Duration },
    #[error(
        "the login has expired or is not valid\n{0}\nLog in with kubectl in another terminal, and allot carries on."
    )]
    Login(String),
    #[error(
        "cannot reach the API server: {}\n{detail}\nCheck that kubectl works by itself.",
        .detail.rsplit(": ").next().unwrap_or_default()
    )]
    Unreachable { detail: String },
    #[error("the API server does not answer\nIt has been silent for {}. If your login helper waits for you, log in with kubectl in another terminal.", write_duration(*.0))]
    Silent(Seconds),
    #[error("{}", StopReason::TimedOut { program: "kubectl", timeout: *.0 })]
    TimedOut(Seconds),
    #[error("the connection to kubectl proxy broke: {0}")]
    Broken(io::Error),
    #[error("the answer was cut off")]
    CutOff,
    #[error("the answer cannot be read: {0}")]
    Unreadable(SyntaxError),
    #[error("the server gives the same page again")]
    RepeatedPage,
    #[error("the server ends each watch at once")]
    ShortWatch,
    #[error("kubectl proxy cannot be started")]
    NoProxy,
}

impl From<serde_json::Error> for RequestError {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.into())
    }
}

impl RequestError {
    /// The error that a `Status` object of the API server states. `code` is that of the response,
    /// which an event does not have.
    pub fn of_status(status: &Value, code: Option<u16>, retry_after: Option<u64>) -> Self {
        let stated_code = status["code"].as_u64().and_then(|code| code.try_into().ok());
        let message = brief(&status["message"].as_str().unwrap_or("no reason is given"));
        let retry_after = retry_after.or(status["details"]["retryAfterSeconds"].as_u64());
        let retry_after = Duration::from_secs(retry_after.unwrap_or(0));
        match code.or(stated_code).unwrap_or(500) {
            UNAUTHORIZED => Self::Login(format!("The API server answers 401: {message}")),
            code => Self::Refused { code, message, retry_after },
        }
    }

    /// The error of an HTTP response that is no success.
    pub fn of_response(code: u16, body: &str, retry_after: Option<u64>) -> Self {
        match serde_json::from_str(body) {
            Ok(status @ Value::Object(_)) => Self::of_status(&status, Some(code), retry_after),
            // The proxy reports its own errors as plain text with the status 500.
            _ if body.contains("getting credentials") => Self::Login(brief(&body.trim())),
            _ if code == 500 => Self::Unreachable { detail: brief(&body.trim()) },
            _ => {
                let status = serde_json::json!({"message": body.trim()});
                Self::of_status(&status, Some(code), retry_after)
            }
        }
    }

    fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            Self::Kubectl(ClientError::Failed { stderr, .. }) => {
                let mut reasons = KUBECTL_REASONS.into_iter();
                reasons.find(|(reason, _)| stderr.text.contains(reason)).map(|(_, code)| code)
            }
            _ => None,
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(FORBIDDEN)
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(NOT_FOUND)
    }

    /// Whether the kind cannot be watched, although it could be listed.
    pub fn rules_out_watch(&self) -> bool {
        matches!(self, Self::NoProxy)
            || matches!(self.code(), Some(FORBIDDEN | NOT_FOUND | METHOD_NOT_ALLOWED))
    }

    /// Whether the version or the page that was asked for is older than any that the server keeps.
    pub fn is_expired(&self) -> bool {
        self.code() == Some(GONE)
    }

    /// Whether the server has not reached the version that was asked for, as after etcd is restored
    /// from a backup.
    pub fn is_version_too_large(&self) -> bool {
        matches!(self, Self::Refused { message, .. } if message.contains("Too large resource version"))
    }

    pub fn is_too_many_requests(&self) -> bool {
        self.code() == Some(TOO_MANY_REQUESTS)
    }

    pub fn is_server_error(&self) -> bool {
        self.code().is_some_and(|code| code >= 500)
    }

    fn is_out_of_reach(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Silent(_))
    }

    /// Whether only a new proxy can help.
    pub fn needs_restart(&self) -> bool {
        matches!(self, Self::Login(_) | Self::Broken(_))
    }

    /// Whether a request for any other kind would fail too.
    pub fn concerns_connection(&self) -> bool {
        self.is_out_of_reach() || self.needs_restart()
    }

    /// How long the server has asked to be left alone.
    pub fn retry_after(&self) -> Duration {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { Duration::ZERO }
    }
}
