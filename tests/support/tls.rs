//! Puts TLS in front of a server.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use tokio::net::{TcpListener, TcpStream};

/// Gives the address to use, and the certificate to trust for it.
pub fn in_front_of(plain: SocketAddr) -> (String, String) {
    let host = if plain.ip() == Ipv4Addr::LOCALHOST { "localhost".to_owned() } else { plain.ip().to_string() };
    let (address, certificate) = with_names(plain, &[&host]);
    (format!("https://{host}:{}", address.port()), certificate)
}

pub fn with_names(plain: SocketAddr, names: &[&str]) -> (SocketAddr, String) {
    let identity =
        rcgen::generate_simple_self_signed(names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>()).unwrap();
    let (pem, key) = (identity.cert.pem(), PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap());
    #[expect(deprecated, reason = "the one provider that is built in will do")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![identity.cert.into()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls.unwrap()));

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind((plain.ip(), 0))).unwrap();
    let address = listener.local_addr().unwrap();
    let relay = async move {
        while let Ok((client, _)) = listener.accept().await {
            client.set_nodelay(true).unwrap();
            let handshake = acceptor.accept(client);
            tokio::spawn(async move {
                let mut model = TcpStream::connect(plain).await?;
                model.set_nodelay(true)?;
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut model).await
            });
        }
    };
    std::thread::spawn(move || runtime.block_on(relay));
    (address, pem)
}

/// Writes `server.crt`, which is its own authority, and its key. Gives the lines for `postgresql.conf`.
pub fn for_postgres(folder: &Path, names: &[&str]) -> String {
    let mut subject =
        rcgen::CertificateParams::new(names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>()).unwrap();
    subject.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let (key, [certificate_file, key_file]) =
        (rcgen::KeyPair::generate().unwrap(), ["server.crt", "server.key"].map(|file| folder.join(file)));
    std::fs::write(&certificate_file, subject.self_signed(&key).unwrap().pem()).unwrap();
    verger::config::save_privately(&key_file, &key.serialize_pem()).unwrap();
    format!("ssl = on\nssl_cert_file = '{}'\nssl_key_file = '{}'\n", certificate_file.display(), key_file.display())
}
