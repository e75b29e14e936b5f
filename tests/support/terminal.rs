//! A command in a real terminal of 80 by 24: a tmux server of the test's own.

use super::{Ran, Team, binary, eventually};

pub struct Terminal<'a> {
    team: &'a Team,
    socket: String,
}

impl<'a> Terminal<'a> {
    /// Once the command ends, the screen says with what code, and whether the terminal echoes again.
    pub fn running(team: &'a Team, arguments: &[&str]) -> Self {
        let terminal = Self {
            team,
            socket: team.scratch.path().join(format!("tmux-{}", fastrand::u32(..))).display().to_string(),
        };
        let script = r#""$0" "$@"; echo "exit $? $(stty -a | grep -o ' echo ')"; read -r _"#;
        let session = ["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script];
        terminal.tmux(&[&session[..], &[binary().to_str().unwrap()], arguments].concat());
        terminal
    }

    /// By tmux's names, such as `Enter` or `C-d`.
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub fn enter(&self, text: &str) {
        self.press(&["-l", text]);
        self.press(&["Enter"]);
    }

    pub fn paste(&self, text: &str) {
        self.tmux(&["set-buffer", text, ";", "paste-buffer", "-dp"]);
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    /// With what has scrolled away, and with long lines joined.
    pub fn all(&self) -> String {
        self.tmux(&["capture-pane", "-pJ", "-S", "-"])
    }

    #[track_caller]
    pub fn await_text(&self, wanted: &str) -> String {
        eventually(|| Some(self.screen()).filter(|screen| screen.contains(wanted)))
    }

    #[track_caller]
    pub fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = self.team.program("tmux");
        let ran = Ran::from(
            command
                .env("LANG", "C.UTF-8")
                .args(["-f", "/dev/null", "-S", &self.socket])
                .args(arguments)
                .output()
                .unwrap(),
        );
        assert!(ran.code == 0 || std::thread::panicking(), "{ran:?}");
        ran.stdout
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen());
        }
        self.tmux(&["kill-server"]);
    }
}
