//! What an agent may reach: `network.allow` and `network.forward`.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use globset::{Glob, GlobSet};
use hyper::Uri;
use serde::{Deserialize, Serialize};

/// Where the gateway listens on the container's own loopback: for model requests, and as a proxy.
pub const MODEL_PORT: u16 = 4819;
pub const PROXY_PORT: u16 = 4820;
/// The most ports that one agent has forwarded.
pub const MAX_FORWARDS: usize = 64;
/// Clients reach these without a proxy, so that an agent can use servers of its own.
pub const LOCAL_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const WEB_PORTS: [u16; 2] = [80, 443];
const MAX_HOST: usize = 253;

#[derive(Clone, Debug, Default)]
pub struct Network {
    rules: Vec<HostRule>,
    hosts: GlobSet,
    /// From a port inside to a service outside.
    pub forward: BTreeMap<u16, Endpoint>,
}

/// How `network.allow` lets an endpoint through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grant {
    /// By a wildcard, which stands only for public addresses.
    Public,
    /// By its own name, so the operator has vouched for where that leads.
    Named,
}

/// A host and a port. The host is a name in lowercase or an address, so it is safe to show anywhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint {
    host: String,
    pub port: u16,
}

/// One entry of `network.allow`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostRule {
    host: String,
    port: Option<u16>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadHost {
    #[error("expected a host such as \"github.com\", \"*.example.com\" or \"db.lan:5432\", with no scheme or path")]
    Rule,
    #[error("expected a host and a port, such as \"127.0.0.1:5432\"")]
    Endpoint,
}

impl Network {
    pub fn new(rules: Vec<HostRule>, mut forward: BTreeMap<u16, Endpoint>) -> Result<Self, globset::Error> {
        // The proxy never hears of the loopback, so allowing a port there means forwarding it.
        for rule in rules.iter().filter(|rule| LOCAL_HOSTS.contains(&rule.host.as_str())) {
            for port in rule.ports().filter(|port| ![MODEL_PORT, PROXY_PORT].contains(port)) {
                forward.entry(port).or_insert_with(|| Endpoint { host: rule.host.clone(), port });
            }
        }
        let globs = rules.iter().map(|rule| Glob::new(&rule.host)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { hosts: GlobSet::new(globs)?, rules, forward })
    }

    pub fn grant(&self, to: &Endpoint) -> Option<Grant> {
        let matching = self.hosts.matches(&to.host).into_iter().map(|index| &self.rules[index]);
        let open = matching.filter(|rule| rule.ports().any(|port| port == to.port));
        open.map(|rule| if rule.host.contains('*') { Grant::Public } else { Grant::Named }).max()
    }
}

impl PartialEq for Network {
    fn eq(&self, other: &Self) -> bool {
        self.rules == other.rules && self.forward == other.forward
    }
}

impl Endpoint {
    /// Where a URL leads, or the target of a CONNECT.
    pub fn of(uri: &Uri) -> Option<Self> {
        let usual_port = || uri.scheme_str().map(|scheme| if scheme == "https" { 443 } else { 80 });
        Self::try_from(format!("{}:{}", uri.host()?, uri.port_u16().or_else(usual_port)?)).ok()
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    /// Its address, if it is given as one.
    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    /// The entry that allows it.
    pub fn rule(&self) -> HostRule {
        HostRule { host: self.host.clone(), port: Some(self.port).filter(|port| !WEB_PORTS.contains(port)) }
    }

    /// The entry that allows it and no other port.
    pub fn exact_rule(&self) -> HostRule {
        HostRule { host: self.host.clone(), port: Some(self.port) }
    }
}

impl HostRule {
    fn ports(&self) -> impl Iterator<Item = u16> {
        self.port.into_iter().chain(WEB_PORTS.into_iter().filter(|_| self.port.is_none()))
    }
}

impl TryFrom<String> for HostRule {
    type Error = BadHost;

    fn try_from(text: String) -> Result<Self, BadHost> {
        let (host, port) = match text.trim().rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => {
                (host, Some(port.parse().ok().filter(|&port| port > 0).ok_or(BadHost::Rule)?))
            }
            _ => (text.trim(), None),
        };
        if let Some(address) = host.strip_circumfix('[', ']') {
            return Ok(Self { host: address.parse::<Ipv6Addr>().map_err(|_| BadHost::Rule)?.to_string(), port });
        }
        let host = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '*'))
        };
        let valid = host.len() <= MAX_HOST && !host.starts_with('-') && host.split('.').all(is_label);
        valid.then_some(Self { host, port }).ok_or(BadHost::Rule)
    }
}

impl TryFrom<String> for Endpoint {
    type Error = BadHost;

    fn try_from(text: String) -> Result<Self, BadHost> {
        match HostRule::try_from(text) {
            Ok(HostRule { host, port: Some(port) }) if !host.contains('*') => Ok(Self { host, port }),
            Ok(_) | Err(_) => Err(BadHost::Endpoint),
        }
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') { write!(f, "[{}]", self.host) } else { f.write_str(&self.host) }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.exact_rule().fmt(f)
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn network(rules: &[&str]) -> Network {
        Network::new(rules.iter().map(|&rule| rule.to_owned().try_into().unwrap()).collect(), BTreeMap::new()).unwrap()
    }

    fn grant(rules: &[&str], to: &str) -> Option<Grant> {
        network(rules).grant(&to.to_owned().try_into().unwrap())
    }

    #[test]
    fn a_rule_with_no_port_opens_80_and_443_and_one_with_a_port_only_that() {
        assert_eq!(["a.com:80", "A.com.:443"].map(|to| grant(&["a.COM"], to)), [Some(Grant::Named); 2]);
        assert_eq!(grant(&["a.com"], "a.com:22"), None);
        assert_eq!(["a.com:22", "a.com:443"].map(|to| grant(&["a.com:22"], to)), [Some(Grant::Named), None]);
        assert_eq!(grant(&["[2001:DB8:0::1]"], "[2001:db8::1]:80"), Some(Grant::Named));
    }

    #[test]
    fn a_wildcard_covers_whole_names_and_grants_less_than_a_name() {
        for (to, granted) in [("x.a.com", true), ("y.x.a.com", true), ("a.com", false), ("xa.com", false)] {
            assert_eq!(grant(&["*.a.com"], &format!("{to}:443")), granted.then_some(Grant::Public), "{to}");
        }
        assert_eq!(grant(&["*.a.com", "a.com"], "x.a.com.evil.org:443"), None);
        assert_eq!(grant(&["*", "a.com"], "a.com:443"), Some(Grant::Named));
        assert_eq!(grant(&["*"], "a.com:22"), None);
    }

    #[test]
    fn what_is_not_a_host_is_refused() {
        for bad in ["", "https://a.com", "a.com/x", "a b", "a.com:0", "a.com:x", ".a.com", "::1", "u@a.com", "é.fr"] {
            assert_eq!(HostRule::try_from(bad.to_owned()), Err(BadHost::Rule), "{bad}");
        }
        assert!(["*:80", "a.com"].iter().all(|&bad| Endpoint::try_from(bad.to_owned()).is_err()));
    }

    #[test]
    fn a_port_allowed_on_the_loopback_is_forwarded() {
        let forward = network(&["localhost:3000", "127.0.0.1:4819", "*:9000", "a.com:81"]).forward;
        assert_eq!(forward.iter().map(|(port, to)| format!("{port} {to}")).collect::<String>(), "3000 localhost:3000");
    }
}
