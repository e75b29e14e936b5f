use std::fs;
use std::net::SocketAddr;
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use verger::scripted::Reply;

use crate::support::*;

#[test]
#[ignore = "needs scripts/test"]
fn the_configured_key_is_added_outside_and_is_nowhere_inside() {
    let mut team = Team::new();
    team.env.push(("ANTHROPIC_API_KEY", "another-made-up-key".into()));
    team.agent("dev", "");
    team.ok(&["start", "dev"]);
    let first = team.ask("Hello.");
    assert_eq!(first.header("x-api-key"), Some(KEY));
    assert_eq!(first.head.uri, "/v1/messages?beta=true");

    let search = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n' | grep -E 'API_KEY=|made.up' | sort -u
                  grep -rE 'made.up.key' ~ /tmp /workspace /run";
    let seen = team.step(&first, Reply::bash(search)).news();
    assert_has(&seen, "ANTHROPIC_API_KEY=verger-placeholder");
    assert_lacks(&seen, "made-up-key");
    assert_lacks(podman(&["inspect", &team.container("dev")]).stdout, "made-up-key");
    let in_state = team.program("grep").args(["-rqD", "skip", "made-up-key"]).arg(&team.home.state).status().unwrap();
    assert_eq!(in_state.code(), Some(1));
}

#[test]
#[ignore = "needs scripts/test"]
fn only_the_messages_endpoints_pass_streaming_or_not() {
    let team = Team::running("");
    let calls = r#"call() { curl -s --path-as-is -H 'x-api-key: mine' -H 'authorization: Bearer mine' \
                              -w ' [%{http_code}]\n' -d '{"model":"m","max_tokens":9}' "$ANTHROPIC_BASE_URL$1"; }
                   call /v1/files; call /v1/messages/batches; call /v1/messages/../files
                   call /v1/messages/count_tokens; call /v1/messages"#;
    let count = team.step(&team.ask("Hello."), Reply::bash(calls));
    assert_eq!(count.head.uri, "/v1/messages/count_tokens");
    let plain = team.step(&count, Reply::text("counted"));
    assert_eq!((plain.header("x-api-key"), plain.header("authorization")), (Some(KEY), None));
    assert_eq!(plain.json(), &json!({ "model": "m", "max_tokens": 9 }));

    let seen = team.step(&plain, Reply::text("NOT-STREAMED")).news();
    assert_eq!((seen.matches("[403]").count(), seen.matches("[200]").count()), (3, 2), "{seen}");
    assert_has(&seen, "NOT-STREAMED");
}

#[test]
#[ignore = "needs scripts/test"]
fn tls_is_verified_against_the_hosts_trust_store() {
    let mut team = Team::new();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let trusted = team.scratch.path().join("trusted.pem");
    fs::write(&trusted, identity.cert.pem()).unwrap();
    let key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    #[expect(deprecated, reason = "the one provider that is built in will do")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![identity.cert.into()], key);
    let model = team.model.address;
    std::thread::spawn(move || runtime.block_on(unwrap_tls(listener, tls.unwrap(), model)));

    team.agent("dev", &format!("api.base_url = \"https://localhost:{port}/prefix/\""));
    team.ok(&["start", "dev"]);
    team.send("Hello.");
    assert_has(team.await_state("waiting")["detail"].to_string(), "invalid peer certificate");
    team.assert_no_request(0);

    team.env.push(("SSL_CERT_FILE", trusted));
    team.ok(&["restart", "dev"]);
    let request = team.request();
    assert_eq!((request.head.uri.path(), request.header("x-api-key")), ("/prefix/v1/messages", Some(KEY)));
    team.end_turn(&request);
    assert_has(team.ok(&["inbox"]), "Done.");
}

async fn unwrap_tls(listener: TcpListener, tls: rustls::ServerConfig, plain: SocketAddr) {
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
    while let Ok((client, _)) = listener.accept().await {
        let handshake = acceptor.accept(client);
        tokio::spawn(async move {
            tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(plain).await?).await
        });
    }
}
