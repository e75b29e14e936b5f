//! A stand-in for GitHub with one private repository, acme/app. A team reaches it as it would the real one
//! from behind a proxy, so it needs no setting that a user's would not have.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::{Ran, Team, tls, web};

pub const TOKEN: &str = "made-up-token";
/// `x-access-token:made-up-token`, as git sends it.
const LOGIN: &str = "eC1hY2Nlc3MtdG9rZW46bWFkZS11cC10b2tlbg==";

pub struct GitHub {
    root: PathBuf,
}

impl GitHub {
    pub fn serve(team: &mut Team) -> Self {
        let root = team.scratch.path().join("github");
        team.make_repository(&team.scratch.path().join("seed"));
        team.shell(&format!("git clone -q --bare seed {}/acme/app.git", root.display()));
        let served = root.clone();
        let site = web::serve(move |mut asked, client| {
            let login = asked.headers.get("authorization").cloned().unwrap_or_default();
            if !login.ends_with(TOKEN) && !login.ends_with(LOGIN) {
                web::respond(client, 401, "www-authenticate: Basic realm=\"GitHub\"\r\n", b"");
            } else if asked.headers["host"] == "api.github.com" {
                let answer = fs::read(served.join(asked.target.split('?').next().unwrap().replace('/', "_")));
                web::respond(client, 200, "content-type: application/json\r\n", &answer.unwrap_or(b"[]".to_vec()));
            } else {
                asked.target = asked.target.replace("/app/", "/app.git/");
                web::answer_from(&served, LOGIN, &asked, client);
            }
        });
        let (secure, certificate) = tls::with_names(site, &["github.com", "api.github.com"]);
        let proxy = web::serve(move |_, client| web::tunnel(client, secure));
        team.env.push(("SSL_CERT_FILE", team.write("trusted.pem", &certificate)));
        team.env.push(("https_proxy", format!("http://{proxy}").into()));
        Self { root }
    }

    /// Sets the API's answer for a path below the repository's. Any other is an empty list.
    pub fn answer(&self, path: &str, json: &Value) {
        let draft = self.root.join("draft");
        fs::write(&draft, json.to_string()).unwrap();
        fs::rename(draft, self.root.join(format!("/repos/acme/app/{path}").replace('/', "_"))).unwrap();
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let ran =
            std::process::Command::new("git").arg("-C").arg(self.root.join("acme/app.git")).args(arguments).output();
        Ran::from(ran.unwrap()).stdout
    }
}
