//! The address of a Prometheus server. An address that could hold a secret is refused, so an
//! [`Address`] is always safe to show.

use std::fmt;
use std::net::IpAddr;

/// People paste the address of a page or of the API, which is below that of the server.
const PAGES: [&str; 4] = ["/graph", "/api/v1", "/api/v1/query", "/api/v1/query_range"];
const SERVICE_PATH: &str = "/api/v1/namespaces/";

/// None of these repeats the address.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AddressError {
    #[error(
        "the URL may not have a user, a password or a query; put a token in PROMETHEUS_TOKEN, or \
         set PROMETHEUS_USERNAME and PROMETHEUS_PASSWORD"
    )]
    MayHoldSecret,
    #[error("a URL must begin with http://, https:// or kubernetes://")]
    UnknownScheme,
    #[error("write the URL as in http://localhost:9090 or https://example.org/prometheus")]
    MalformedUrl,
    #[error("write the service as in kubernetes://NAMESPACE/SERVICE:PORT")]
    MalformedService,
}

/// The part of a URL that says who receives a request.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub is_https: bool,
    /// In lower case. An IPv6 address keeps its brackets.
    host: String,
    port: u16,
}

/// A `prefix` is the path under which Prometheus is served. It is empty, or begins with a slash.
#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Url {
        site: Site,
        prefix: String,
    },
    /// A service in Kubernetes, which is reached through the API server.
    Service {
        namespace: String,
        /// As the API server takes it, such as `prometheus:9090` or `https:prometheus:web`.
        service: String,
        prefix: String,
    },
}

/// Whether the text is not empty, and has only letters, digits and these marks.
fn is_made_of(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

/// Splits `a/b/c` into `a` and `/b/c`.
fn split_at_slash(text: &str) -> (&str, &str) {
    text.split_at(text.find('/').unwrap_or(text.len()))
}

/// A `..` is refused, since it would lead out of a service and into the rest of the API server.
fn read_prefix(path: &str) -> Option<String> {
    let path = path.trim_end_matches('/');
    let path = PAGES.iter().find_map(|page| path.strip_suffix(page)).unwrap_or(path);
    let is_plain = |part: &str| is_made_of(part, "-._~:") && part != "..";
    let (before_slash, _) = split_at_slash(path);
    (before_slash.is_empty() && path.split('/').skip(1).all(is_plain)).then(|| path.to_owned())
}

impl Site {
    fn usual_port(is_https: bool) -> u16 {
        if is_https { 443 } else { 80 }
    }

    fn parse(is_https: bool, text: &str) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().ok()?),
            _ => (text, Self::usual_port(is_https)),
        };
        let site = Self { is_https, host: host.to_ascii_lowercase(), port };
        let is_ipv6 = host.starts_with('[') && site.ip_address().is_some_and(|ip| ip.is_ipv6());
        (is_ipv6 || is_made_of(host, "-._")).then_some(site)
    }

    fn ip_address(&self) -> Option<IpAddr> {
        let in_brackets = self.host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        in_brackets.unwrap_or(&self.host).parse().ok()
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost"
            || self.ip_address().is_some_and(|ip| ip.to_canonical().is_loopback())
    }
}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}://{}", if self.is_https { "https" } else { "http" }, self.host)?;
        if self.port != Self::usual_port(self.is_https) {
            write!(formatter, ":{}", self.port)?;
        }
        Ok(())
    }
}

impl Address {
    /// Whether a word is meant as an address, and not as a file. `host:9090` is, although it lacks
    /// a scheme.
    pub fn is_meant_by(word: &str) -> bool {
        let (site, _) = split_at_slash(word);
        let has_port = site.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let has_password = site.split_once('@').is_some_and(|(user, _)| user.contains(':'));
        word.contains("://") || word.starts_with(SERVICE_PATH) || has_port || has_password
    }

    pub fn parse(text: &str) -> Result<Self, AddressError> {
        if text.contains(['@', '?', '#']) {
            return Err(AddressError::MayHoldSecret);
        }
        if let Some(path) = text.strip_prefix(SERVICE_PATH) {
            return Self::of_proxy_path(path).ok_or(AddressError::MalformedService);
        }
        let (scheme, rest) = text.split_once("://").ok_or(AddressError::UnknownScheme)?;
        let (first, path) = split_at_slash(rest);
        match scheme.to_ascii_lowercase().as_str() {
            scheme @ ("http" | "https") => Site::parse(scheme == "https", first)
                .zip(read_prefix(path))
                .map(|(site, prefix)| Self::Url { site, prefix })
                .ok_or(AddressError::MalformedUrl),
            "kubernetes" | "k8s" => {
                let (service, path) = split_at_slash(path.trim_start_matches('/'));
                Self::of_service(first, service, path).ok_or(AddressError::MalformedService)
            }
            _ => Err(AddressError::UnknownScheme),
        }
    }

    /// Reads `NAMESPACE/services/SERVICE/proxy`, and any prefix after it.
    fn of_proxy_path(path: &str) -> Option<Self> {
        let (namespace, rest) = path.split_once("/services/")?;
        let (service, rest) = split_at_slash(rest);
        Self::of_service(namespace, service, rest.strip_prefix("/proxy")?)
    }

    fn of_service(namespace: &str, service: &str, path: &str) -> Option<Self> {
        let prefix = read_prefix(path)?;
        (is_made_of(namespace, "-") && is_made_of(service, "-:")).then(|| Self::Service {
            namespace: namespace.into(),
            service: service.into(),
            prefix,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url { site, prefix } => write!(formatter, "{site}{prefix}"),
            Self::Service { namespace, service, prefix } => {
                write!(formatter, "kubernetes://{namespace}/{service}{prefix}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_addresses_as_people_write_them() {
        for (typed, read) in [
            ("HTTP://Prom:9090/", "http://prom:9090"),
            ("https://example.org:443/prom/api/v1/", "https://example.org/prom"),
            ("http://[::1]:9090/graph", "http://[::1]:9090"),
            ("http://[::1]", "http://[::1]"),
            ("k8s://watch/prom:web/under", "kubernetes://watch/prom:web/under"),
            ("/api/v1/namespaces/a/services/https:b:1/proxy/", "kubernetes://a/https:b:1"),
        ] {
            assert_eq!(Address::parse(typed).unwrap().to_string(), read);
        }
        for typed in [
            "prom:9090",
            "ftp://prom",
            "http://",
            "http://me:word",
            "http://me:word@prom",
            "http://prom/?token=word",
            "kubernetes://watch",
            "kubernetes://watch/prom/../../secrets",
            "/api/v1/namespaces/a/services/b/proxying",
        ] {
            assert!(Address::is_meant_by(typed) && Address::parse(typed).is_err(), "{typed}");
        }
        assert!(!["use.csv", "./a:1", "use-08:00.csv"].into_iter().any(Address::is_meant_by));
    }
}
