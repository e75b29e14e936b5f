//! How far a server's certificate is checked, as `sslmode` says.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::store::{Result, StoreError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verification {
    None,
    Authority,
    /// The authority, and the host's name.
    Name,
}

pub struct Trust {
    pub verification: Verification,
    /// Without it, the system's authorities.
    pub roots: Option<PathBuf>,
    /// The client's certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Debug)]
struct Verifier {
    verification: Verification,
    /// `None` for the system's, which are read for each handshake so that a daemon does not hold them.
    roots: Option<Vec<CertificateDer<'static>>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but keeps the daemon small")]
    pub fn client(&self) -> Result<ClientConfig> {
        let provider = rustls::crypto::ring::default_provider();
        let verifier = Verifier {
            verification: self.verification,
            roots: self.roots.as_deref().map(certificates).transpose()?,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(key, error))?;
                builder
                    .with_client_auth_cert(certificates(certificate)?, secret)
                    .map_err(|error| unusable(key, error))?
            }
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(config)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _stapled: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.verification == Verification::None {
            return Ok(ServerCertVerified::assertion());
        }
        let trusted = self.roots.clone().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
        let (parsed, is_listed) = (ParsedCertificate::try_from(own)?, trusted.contains(own));
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted);
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, now, self.algorithms.all) {
            // `openssl req -x509` makes a server's certificate its own authority, which only libpq's rules allow.
            Err(Error::InvalidCertificate(CertificateError::Other(_))) if is_listed => {}
            verdict => verdict?,
        }
        if self.verification == Verification::Name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| unusable(path, error))?;
    if found.is_empty() { Err(unusable(path, "it holds no PEM certificate")) } else { Ok(found) }
}

fn unusable(path: &Path, why: impl Display) -> StoreError {
    StoreError::Misconfigured(format!("cannot use {} for the store's TLS: {why}", path.display()))
}
