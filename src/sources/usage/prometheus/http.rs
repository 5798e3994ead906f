//! Reaches Prometheus at its own URL.

use std::io::{ErrorKind, Read};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::engine::CancelToken;
use crate::engine::model::units::Seconds;
use crate::language::address::Site;
use crate::sources::usage::prometheus::api::{MAX_ANSWER_BYTES, TICK, Transport};
use crate::sources::usage::prometheus::credentials::{
    Credentials, LoginAdvice, reason_to_withhold,
};
use crate::sources::usage::prometheus::error::{PrometheusError, brief};

pub struct Http<'a> {
    agent: Agent,
    /// The server's URL, with no slash at its end.
    base: String,
    /// The credentials that this server gets, or why it gets none.
    login: Result<Credentials, LoginAdvice>,
    cancel: &'a CancelToken,
}

struct Reply {
    code: u16,
    location: Option<String>,
    body: Vec<u8>,
}

impl Reply {
    fn read(response: ureq::http::Response<ureq::Body>) -> Result<Self, ureq::Error> {
        let code = response.status().as_u16();
        let location = response.headers().get("Location");
        let location = location.and_then(|value| value.to_str().ok()).map(str::to_owned);
        let mut body = Vec::new();
        response.into_body().into_reader().take(MAX_ANSWER_BYTES).read_to_end(&mut body)?;
        Ok(Self { code, location, body })
    }
}

fn explain(error: ureq::Error, timeout: Seconds) -> PrometheusError {
    let has_broken = |kind| {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        matches!(kind, BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
    };
    match error {
        ureq::Error::Timeout(_) => PrometheusError::TimedOut(timeout),
        ureq::Error::Rustls(cause) => PrometheusError::Tls(brief(&cause.to_string())),
        ureq::Error::Io(cause) => {
            let words = brief(&cause.to_string());
            if cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) {
                PrometheusError::Tls(words)
            } else if has_broken(cause.kind()) {
                PrometheusError::Broken(words)
            } else {
                PrometheusError::Unreachable(words)
            }
        }
        ureq::Error::Decompress(_, cause) => PrometheusError::Broken(brief(&cause.to_string())),
        ureq::Error::Protocol(_) => PrometheusError::NotPrometheus("its answer is not HTTP".into()),
        other => PrometheusError::Unreachable(brief(&other.to_string())),
    }
}

impl<'a> Http<'a> {
    pub fn new(
        site: &Site,
        prefix: &str,
        is_typed: bool,
        cancel: &'a CancelToken,
    ) -> Result<Self, PrometheusError> {
        let login = match (Credentials::from_environment()?, reason_to_withhold(site, is_typed)) {
            (Some(credentials), None) => Ok(credentials),
            (Some(_), Some(reason)) => Err(reason),
            (None, _) => Err(LoginAdvice::NoneIsSet),
        };
        #[allow(deprecated, reason = "rustls prefers aws-lc, which takes far longer to build")]
        let cryptography = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(cryptography));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(if site.is_loopback() { None } else { Proxy::try_from_env() })
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent("allot");
        let agent = config.build().new_agent();
        Ok(Self { agent, base: format!("{site}{prefix}"), login, cancel })
    }

    /// A request cannot be interrupted, so it runs on a thread that a cancellation leaves behind.
    fn send(&self, path: &str, timeout: Seconds) -> Result<Reply, PrometheusError> {
        let mut request = self.agent.get(format!("{}{path}", self.base));
        if let Ok(credentials) = &self.login {
            request = request.header("Authorization", credentials.header());
        }
        let request = request.config().timeout_global(Some(Duration::from_secs(timeout))).build();
        let (sender, replies) = channel();
        std::thread::spawn(move || {
            let _ = sender.send(request.call().and_then(Reply::read));
        });
        loop {
            match replies.recv_timeout(TICK) {
                Ok(reply) => return reply.map_err(|error| explain(error, timeout)),
                Err(RecvTimeoutError::Timeout) if !self.cancel.is_cancelled() => {}
                Err(_) => return Err(PrometheusError::Cancelled),
            }
        }
    }

    fn failure(&self, Reply { code, location, body }: Reply) -> PrometheusError {
        match code {
            300..=399 => {
                // The query of a login page may hold a secret.
                let location = location.as_deref().and_then(|url| url.split(['?', '#']).next());
                PrometheusError::Redirected(self.quote(location.unwrap_or("another address")))
            }
            401 | 403 => {
                let advice = match &self.login {
                    Ok(credentials) => LoginAdvice::WasSent(credentials.variable),
                    Err(advice) => *advice,
                };
                PrometheusError::LoginRefused { code, advice }
            }
            404 | 405 => PrometheusError::NotPrometheus(format!("it answers {code}")),
            429 => PrometheusError::Throttled,
            _ => {
                let json: Value = serde_json::from_slice(&body).unwrap_or_default();
                let text = String::from_utf8_lossy(&body);
                let message = self.quote(json["error"].as_str().unwrap_or(&text));
                PrometheusError::QueryFailed(format!("the server answers {code}: {message}"))
            }
        }
    }
}

impl Transport for Http<'_> {
    fn get(&self, path: &str, timeout: Seconds) -> Result<Vec<u8>, PrometheusError> {
        let reply = self.send(path, timeout)?;
        if (200..300).contains(&reply.code) { Ok(reply.body) } else { Err(self.failure(reply)) }
    }

    fn quote(&self, text: &str) -> String {
        match &self.login {
            Ok(credentials) => brief(&credentials.removed_from(text)),
            Err(_) => brief(text),
        }
    }
}
