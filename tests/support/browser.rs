//! `verger web`, and a real Chromium driven through WebDriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Ran, Team, eventually};

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

/// WebDriver's names for keys.
pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const CONTROL: &str = "\u{e009}";

pub struct Site {
    server: Child,
    pub origin: String,
    pub token: String,
}

impl Site {
    pub fn of(team: &Team) -> Self {
        let mut server = team.spawn(&["web", "--port", "0"]);
        let link = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let (origin, token) = link.split_once("/?token=").unwrap();
        Self { server, origin: origin.to_owned(), token: token.to_owned() }
    }

    pub fn link(&self, path: &str) -> String {
        format!("{}{path}{}token={}", self.origin, if path.contains('?') { '&' } else { '?' }, self.token)
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// The status, and the response's head and body.
pub fn curl(url: &str, options: &[&str]) -> (u16, String) {
    let ran = Ran::from(
        Command::new("curl").args(["-si", "--noproxy", "*", "-H", "Expect:", url]).args(options).output().unwrap(),
    );
    (ran.stdout.split(' ').nth(1).map_or(0, |status| status.parse().unwrap()), ran.stdout)
}

pub struct Browser {
    driver: Child,
    session: String,
    _profile: TempDir,
}

impl Browser {
    pub fn open() -> Self {
        let mut driver =
            Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned()))
            .unwrap();
        let profile = tempfile::tempdir().unwrap();
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --no-proxy-server --window-size=1280,800";
        let own = format!("--user-data-dir={}", profile.path().display());
        let arguments: Vec<_> = quiet.split(' ').chain([own.as_str()]).collect();
        let wanted = json!({ "goog:chromeOptions": { "args": arguments }, "goog:loggingPrefs": { "browser": "ALL" } });
        let mut browser = Self { driver, session: format!("http://127.0.0.1:{port}/session"), _profile: profile };
        let opened = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", opened["sessionId"].as_str().unwrap());
        browser
    }

    pub fn visit(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    /// The value of a JavaScript expression, or of its promise.
    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    pub fn text(&self, selector: &str) -> String {
        let text = self.value(&format!(
            "[...document.querySelectorAll({selector:?})].map(one => one.innerText ?? one.textContent).join('\\n')"
        ));
        text.as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn await_text(&self, selector: &str, wanted: &str) {
        eventually(|| self.text(selector).contains(wanted).then_some(()));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.post(&format!("{}/click", self.element(selector)), json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, keys: &str) {
        self.post(&format!("{}/value", self.element(selector)), json!({ "text": keys }));
    }

    /// To whatever has the focus.
    pub fn press(&self, key: &str) {
        let strokes = ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        self.post("/actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": strokes }] }));
    }

    pub fn emulate(&self, width: u32, height: u32, scheme: &str) {
        let screen = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600 });
        let media = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        for (command, params) in [("setDeviceMetricsOverride", screen), ("setEmulatedMedia", media)] {
            self.post("/goog/cdp/execute", json!({ "cmd": format!("Emulation.{command}"), "params": params }));
        }
    }

    /// What the console has said since this was last asked. A breach of the content policy shows there.
    pub fn complaints(&self) -> Value {
        self.post("/se/log", json!({ "type": "browser" }))
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        let (status, response) = curl(&format!("{}{path}", self.session), &["--json", &body.to_string()]);
        assert_eq!(status, 200, "{path} {body}: {response:.600}");
        serde_json::from_str::<Value>(response.split_once("\r\n\r\n").unwrap().1).unwrap()["value"].take()
    }

    #[track_caller]
    fn element(&self, selector: &str) -> String {
        format!(
            "/element/{}",
            self.post("/element", json!({ "using": "css selector", "value": selector }))[ELEMENT].as_str().unwrap()
        )
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let page = json!({ "script": "return document.body.innerText", "args": [] }).to_string();
            eprintln!("{:.3000}", curl(&format!("{}/execute/sync", self.session), &["--json", &page]).1);
        }
        curl(&self.session, &["-X", "DELETE"]);
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
