use std::fs;

use serde_json::json;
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
    let ((url, certificate), trusted) = (tls::in_front_of(team.model.address), team.scratch.path().join("trusted.pem"));
    fs::write(&trusted, certificate).unwrap();
    team.agent("dev", &format!("api.base_url = \"{url}/prefix/\""));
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
