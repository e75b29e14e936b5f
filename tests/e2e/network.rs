use std::env;
use std::fs;
use std::net::SocketAddr;
use std::sync::mpsc;

use serde_json::json;
use verger::scripted::Reply;

use crate::support::postgres::Postgres;
use crate::support::*;

fn greeter() -> SocketAddr {
    web::serve(|_, client| web::respond(client, 200, "", b"MARK-served\n"))
}

#[test]
#[ignore = "needs scripts/test"]
fn an_agent_clones_installs_tests_and_pushes_through_the_proxy() {
    let mut team = Team::new();
    let site = team.workspace("dev").join("site");
    // The login is `agent:push-token`.
    let plain = web::site(site.clone(), "YWdlbnQ6cHVzaC10b2tlbg==");
    // For a site with no name, npm checks the certificate against the address of its proxy.
    let (address, certificate) = tls::with_names(plain, &[web::OUTSIDE, "127.0.0.1"]);
    let url = format!("https://{address}");
    team.env.push(("SSL_CERT_FILE", team.write("trusted.pem", &certificate)));
    team.write("agents/dev/token", "push-token\n");
    let (host, cargo) = (url.trim_start_matches("https://"), env::var("VERGER_CARGO").unwrap());
    team.agent(
        "dev",
        &format!(
            "network.allow = [{host:?}]\n[sandbox]\nsecrets = {{ TOKEN = \"token\" }}\nmounts = [\"{cargo}:/usr/local/bin/cargo\"]\n\
             env = {{ GIT_AUTHOR_NAME = \"Dev Éloper\" }}"
        ),
    );
    team.ok(&["shell", "dev", "sh", "-c", include_str!("packages.sh"), "sh", &url]);
    team.ok(&["start", "dev"]);

    let seen = team.inside(&format!(
        "set -e; curl -sS {url}/crates/config.json
         git clone -q {url}/app.git && cd app
         python3 -m venv --system-site-packages --without-pip ~/venv
         ~/venv/bin/python -m pip install -q --index-url {url}/simple greet && ~/venv/bin/python -m unittest
         npm install -g --silent --no-audit --registry {url}/npm greet && node -p \"require('$HOME/.local/lib/node_modules/greet')\"
         RUSTC=/workspace/rustc cargo info --index sparse+{url}/crates/ greet
         touch NEWS && git add NEWS && git commit -qm 'Add news' && git push -q https://agent:$TOKEN@{host}/app.git"
    ));
    assert_once_in_order(seen, &["{crate}.crate", "Ran 1 test", "\nOK", "MARK-npm", "MARK-cargo"]);
    let log =
        team.program("git").arg("-C").arg(site.join("app.git")).args(["log", "-1", "--format=%s %an %cn %ae"]).output();
    assert_eq!(Ran::from(log.unwrap()).stdout, "Add news Dev Éloper Dev Éloper dev@verger.invalid\n");
    assert_eq!(team.status()["refused_hosts"], json!([]));
}

#[test]
#[ignore = "needs scripts/test"]
fn a_refused_host_is_explained_listed_and_allowed_at_once() {
    let (team, server, other) = (Team::running("# Mine.\nnetwork.allow = [\"*\"] # Kept.\n"), greeter(), greeter());
    let fetch = format!("curl -sS -p {server}; curl -sS {other}; curl -sS --noproxy '*' {server}");
    let refused = team.step(&team.ask("Fetch."), Reply::bash(&fetch));
    assert_has(refused.news(), &format!("<verger-notice>\nThe proxy refused: {server} is not in network.allow"));
    assert_has(refused.news(), &format!("verger: The proxy refused: {other} is not in network.allow"));
    assert_has(refused.news(), "Failed to connect to 127.0.0.2");
    assert_eq!(
        team.await_status(|status| status["refused_hosts"][1].is_string())["refused_hosts"],
        json!([server, other])
    );
    assert_has(team.ok(&["status"]), &format!("refused {other}, {server}; see `verger allow dev --refused`"));

    let picked = team.run_with_input(&["allow", "dev", "--refused"], b"1\n");
    assert_has(picked.stderr, &format!("1  {server}"));
    let file = fs::read_to_string(team.home.config.join("agents/dev/agent.toml")).unwrap();
    assert_eq!(file, format!("# Mine.\nnetwork.allow = [\"*\", \"{server}\"] # Kept.\n"));
    let allowed = team.step(&refused, Reply::bash(&fetch));
    assert_eq!(allowed.news().matches("MARK-served").count(), 1);
    assert_eq!(team.history("woke").len(), 1);

    team.end_turn(&allowed);
    team.ok(&["restart", "dev"]);
    assert_eq!(team.status()["refused_hosts"], json!([other]));
    team.ok(&["allow", "--all", &other.to_string()]);
    assert_eq!(team.inside(&fetch).matches("MARK-served").count(), 2);
}

#[test]
#[ignore = "needs scripts/test"]
fn forwarded_ports_reach_a_real_postgresql_and_follow_the_settings() {
    let (database, server) = (Postgres::start(), greeter());
    let team = Team::running(&format!("{TEST_IMAGE}\nnetwork.forward = {{ 5432 = \"localhost:{}\" }}", database.port));
    let query = "psql -h 127.0.0.1 -U postgres -Atc \"create temp table t as select generate_series(1, 1000) n\" \
                 -c \"select 'sum=' || sum(n) from t\"; curl -sS localhost";
    let first = team.step(&team.ask("Query."), Reply::bash(query));
    assert_has(first.news(), "sum=500500\ncurl: (7)");

    team.edit("agents/dev/agent.toml", &format!("{TEST_IMAGE}\nnetwork.forward = {{ 80 = \"{server}\" }}"));
    let second = team.step(&first, Reply::bash(&format!("until curl -s localhost >/dev/null; do :; done; {query}")));
    assert_once_in_order(second.news(), &["Connection refused", "MARK-served"]);
}

#[test]
#[ignore = "needs scripts/test"]
fn the_hosts_own_proxy_carries_the_model_and_allowed_hosts() {
    let mut team = Team::new();
    let ((tell, asked), model) = (mpsc::channel(), team.model.address);
    let parent = web::serve(move |request, client| {
        tell.send(format!("{} {}", request.method, request.target)).unwrap();
        if request.method != "CONNECT" {
            return web::respond(client, 200, "", b"MARK-parent");
        }
        web::tunnel(client, model);
    });
    team.env.push(("http_proxy", format!("http://{parent}").into()));
    team.agent("dev", "api.base_url = \"http://model.invalid\"\nnetwork.allow = [\"site.invalid\"]");
    team.ok(&["start", "dev"]);
    assert_has(team.inside("curl -sS site.invalid/x; curl -sS other.invalid"), "MARK-parentverger: The proxy refused");
    let mut asked: Vec<_> = asked.try_iter().collect();
    asked.sort();
    asked.dedup();
    assert_eq!(asked, ["CONNECT model.invalid:80", "GET http://site.invalid:80/x"]);
}
