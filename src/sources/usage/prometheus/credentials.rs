//! Takes a token or a password from the environment, and decides which server may have it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::language::address::{Address, Site};
use crate::sources::usage::prometheus::error::PrometheusError;

const TOKEN_VARIABLES: [&str; 2] = ["ALLOT_PROMETHEUS_TOKEN", "PROMETHEUS_TOKEN"];

/// What the user can do if the server refuses the login. All but the first two also say why the
/// credentials were not sent.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum LoginAdvice {
    #[error("put a token in PROMETHEUS_TOKEN, or set PROMETHEUS_USERNAME and PROMETHEUS_PASSWORD")]
    NoneIsSet,
    #[error("it does not accept {0}")]
    WasSent(&'static str),
    #[error("your token or password was not sent, since PROMETHEUS_URL names another server")]
    IsForAnotherServer,
    #[error(
        "your token or password was not sent, since http is not encrypted. Use https, or set \
         PROMETHEUS_URL to this URL"
    )]
    NotEncrypted,
    #[error(
        "your token or password was not sent, since a script chose the server. Type the command \
         yourself, or set PROMETHEUS_URL to this URL"
    )]
    ChosenByScript,
}

/// This has no `Debug`, so that it cannot be printed.
pub struct Credentials {
    /// The environment variable that holds the secret.
    pub variable: &'static str,
    scheme: &'static str,
    /// The secret as it is sent.
    secret: String,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Credentials {
    pub fn from_environment() -> Result<Option<Self>, PrometheusError> {
        for name in TOKEN_VARIABLES {
            let Some(value) = variable(name) else { continue };
            let token = value.trim().trim_start_matches("Bearer ");
            if !token.chars().all(|c| c.is_ascii_graphic()) {
                return Err(PrometheusError::MalformedToken(name));
            }
            return Ok(Some(Self { variable: name, scheme: "Bearer", secret: token.into() }));
        }
        let name = "PROMETHEUS_PASSWORD";
        Ok(variable(name).map(|password| {
            let user = variable("PROMETHEUS_USERNAME").unwrap_or_default();
            let secret = BASE64_STANDARD.encode(format!("{user}:{password}"));
            Self { variable: name, scheme: "Basic", secret }
        }))
    }

    /// The value of the `Authorization` header.
    pub fn header(&self) -> String {
        format!("{} {}", self.scheme, self.secret)
    }

    /// Removes the secret from a text of the server's, which may quote the request.
    pub fn removed_from(&self, text: &str) -> String {
        text.replace(&self.secret, "...")
    }
}

/// Why the credentials must not go to this site, or `None` if they may.
pub fn reason_to_withhold(site: &Site, is_typed: bool) -> Option<LoginAdvice> {
    reason_given(variable("PROMETHEUS_URL").as_deref(), site, is_typed)
}

fn reason_given(own_url: Option<&str>, site: &Site, is_typed: bool) -> Option<LoginAdvice> {
    if let Some(url) = own_url {
        let is_own = matches!(Address::parse(url.trim()), Ok(Address::Url { site: own, .. }) if own == *site);
        (!is_own).then_some(LoginAdvice::IsForAnotherServer)
    } else if site.is_loopback() {
        None
    } else if !site.is_https {
        Some(LoginAdvice::NotEncrypted)
    } else {
        (!is_typed).then_some(LoginAdvice::ChosenByScript)
    }
}

#[cfg(test)]
mod tests {
    use LoginAdvice::{ChosenByScript, IsForAnotherServer, NotEncrypted};

    use super::*;

    #[test]
    fn credentials_go_only_to_a_server_that_the_user_chose() {
        for (own_url, url, is_typed, reason) in [
            (None, "https://a.example", true, None),
            (None, "https://a.example", false, Some(ChosenByScript)),
            (None, "http://a.example", true, Some(NotEncrypted)),
            (None, "http://localhost.example", true, Some(NotEncrypted)),
            (None, "http://127.0.0.1:9090", false, None),
            (None, "http://[::1]:9090", false, None),
            (Some("https://a.example:443/"), "https://A.example/prom", false, None),
            (Some("http://a.example"), "http://a.example", false, None),
            (Some("https://a.example"), "http://a.example", true, Some(IsForAnotherServer)),
            (Some("https://a.example"), "https://b.example", true, Some(IsForAnotherServer)),
            (Some("nonsense"), "http://localhost", true, Some(IsForAnotherServer)),
        ] {
            let Ok(Address::Url { site, .. }) = Address::parse(url) else { panic!("{url}") };
            assert_eq!(reason_given(own_url, &site, is_typed), reason, "{own_url:?} {url}");
        }
    }
}
