//! Where the server listens, and under which names it answers.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use axum::http::Uri;
use axum::http::uri::Authority;

use crate::error::{Error, Result, refuse};
use crate::spelling::quoted;

/// A host and a port to listen on. A port alone means loopback.
#[derive(Debug, Clone)]
pub struct Address {
    host: String,
    port: u16,
}

impl Address {
    pub fn loopback(port: u16) -> Address {
        Address { host: Ipv4Addr::LOCALHOST.to_string(), port }
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Address> {
        let (host, port) = typed.rsplit_once(':').unwrap_or(("", typed));
        match port.parse() {
            Ok(port) if host.is_empty() => Ok(Address::loopback(port)),
            Ok(port) if typed.parse::<Authority>().is_ok() => Ok(Address { host: host.into(), port }),
            _ => refuse!(InvalidArgument, "give a port, or a host and a port, such as 7070 or 127.0.0.1:7070"),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub(super) fn local_url(mut bound: SocketAddr) -> String {
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("http://{bound}")
}

/// A scheme, a host and a port, as in an `Origin` header.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PublicUrl {
    pub is_https: bool,
    host: String,
    /// `None` for the scheme's own.
    port: Option<u16>,
}

impl FromStr for PublicUrl {
    type Err = Error;

    fn from_str(typed: &str) -> Result<PublicUrl> {
        let parse = || {
            let uri: Uri = typed.parse().ok()?;
            let (is_https, usual_port) = match uri.scheme_str()? {
                "http" => (false, 80),
                "https" => (true, 443),
                _ => return None,
            };
            let authority = uri.authority().filter(|authority| is_plain(authority))?;
            let port = authority.port_u16().filter(|&port| port != usual_port);
            (uri.path_and_query()? == "/").then(|| PublicUrl { is_https, host: authority.host().to_lowercase(), port })
        };
        let Some(url) = parse() else {
            refuse!(InvalidArgument, "give a scheme and a host with no path, such as https://notes.example.com");
        };
        Ok(url)
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.is_https { "https" } else { "http" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// A host and perhaps a port, with no user name.
fn is_plain(authority: &Authority) -> bool {
    let host = authority.host();
    !host.is_empty()
        && authority.as_str().starts_with(host)
        && !authority.as_str().contains('@')
        && (authority.as_str() == host || authority.port_u16().is_some())
}

/// Refuses what a page of another site could make a browser send.
///
/// Such a site can point a name of its own at this server, but not `localhost` or an IP address. The port in `Host`
/// is free, since tunnels and containers change it.
pub(super) fn check_names(host: &str, origin: Option<&str>, public_urls: &[PublicUrl]) -> Result<()> {
    let is_ours = |url: &PublicUrl| {
        url.host == "localhost"
            || url.host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || public_urls.iter().any(|public| public.host == url.host)
    };
    let Some(asked) = format!("http://{host}").parse().ok().filter(is_ours) else {
        refuse!(Forbidden, "This server does not answer to {}. Its owner can name it with --public-url.", quoted(host));
    };
    match origin {
        Some(origin) if !origin.parse().is_ok_and(|origin| origin == asked || public_urls.contains(&origin)) => {
            refuse!(
                Forbidden,
                "This server takes no requests from pages of {}. If that is its own address, its owner can name it with --public-url.",
                quoted(origin)
            )
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: FromStr + fmt::Display>(cases: &[(&str, Option<&str>)]) {
        for &(typed, expected) in cases {
            assert_eq!(typed.parse::<T>().ok().map(|parsed| parsed.to_string()).as_deref(), expected, "{typed}");
        }
    }

    #[test]
    fn a_port_alone_means_loopback() {
        check::<Address>(&[
            ("7070", Some("127.0.0.1:7070")),
            (":7070", Some("127.0.0.1:7070")),
            ("0.0.0.0:80", Some("0.0.0.0:80")),
            ("[::1]:7070", Some("[::1]:7070")),
            ("localhost:0", Some("localhost:0")),
            ("localhost", None),
            ("::1", None),
            ("70700", None),
            ("http://localhost:7070", None),
            ("", None),
        ]);
    }

    #[test]
    fn a_public_url_is_an_origin() {
        check::<PublicUrl>(&[
            ("https://Notes.example.com/", Some("https://notes.example.com")),
            ("https://notes.example.com:443", Some("https://notes.example.com")),
            ("http://nas:7070", Some("http://nas:7070")),
            ("notes.example.com", None),
            ("https://example.com/notes", None),
            ("https://example.com/?a", None),
            ("https://me@example.com", None),
            ("https://example.com:99999", None),
            ("ftp://example.com", None),
        ]);
    }

    #[test]
    fn only_our_own_names_and_pages_pass() {
        let public_urls = ["https://notes.example.com".parse().unwrap()];
        for (host, origin, passes) in [
            ("127.0.0.1:7070", None, true),
            ("[::1]:7070", Some("http://[::1]:7070"), true),
            ("LOCALHOST:9000", Some("http://localhost:9000"), true),
            ("192.0.2.7", None, true),
            ("notes.example.com", Some("https://notes.example.com"), true),
            ("127.0.0.1:7070", Some("https://notes.example.com"), true),
            ("", None, false),
            ("other.example", Some("http://other.example"), false),
            ("localhost.other.example", None, false),
            ("127.0.0.1.other.example", None, false),
            ("other.example@localhost", None, false),
            ("localhost:7070", Some("http://localhost:3000"), false),
            ("localhost:7070", Some("null"), false),
            ("localhost:7070", Some(""), false),
            ("notes.example.com", Some("https://notes.example.com:8443"), false),
        ] {
            assert_eq!(check_names(host, origin, &public_urls).is_ok(), passes, "{host} {origin:?}");
        }
    }
}
