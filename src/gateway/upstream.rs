use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper_rustls::{ConfigBuilderExt, HttpsConnector};
use hyper_util::client::legacy::Client;

use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::{ClientConfig, RootCertStore};

use super::Dialer;
use super::listen::BUFFER;

/// A pool of connections to the model API.
pub struct Upstream(pub Client<HttpsConnector<Dialer>, Full<Bytes>>);

impl Upstream {
    pub fn new(base_url: &str) -> Self {
        let connector = HttpsConnector::from((Dialer::from_env(), tls(base_url.starts_with("https:"))));
        let mut client = Client::builder(TokioExecutor::new());
        client.pool_timer(TokioTimer::new()).pool_idle_timeout(Duration::from_secs(50)).http1_max_buf_size(BUFFER);
        Self(client.build(connector))
    }
}

/// Trusts what the host trusts. If that is nothing, each request fails on its certificate and says so.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but keeps the daemon small")]
fn tls(is_needed: bool) -> ClientConfig {
    let builder = || {
        ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
    };
    let trusting = is_needed.then(|| builder().with_native_roots().ok()).flatten();
    trusting.unwrap_or_else(|| builder().with_root_certificates(RootCertStore::empty())).with_no_client_auth()
}
