use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use sd_notify::NotifyState;

use crate::config::settings_folder;
use crate::message::Name;

const SERVICE: &str = include_str!("../../systemd/verger@.service");
const TARGET: &str = include_str!("../../systemd/verger.target");
/// The variables that a daemon reads. systemd starts it without those of the user's shell.
const INHERITED: &str = "XDG_CONFIG_HOME XDG_STATE_HOME VERGER_PODMAN_SOCKET SSL_CERT_FILE SSL_CERT_DIR TZ \
                         http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";

/// The user's service manager, and one team's units in it.
pub struct Systemd {
    /// `verger`, or `verger-TAG` for a team with a home of its own.
    stem: String,
    /// The team's own, which the daemons need too.
    variables: Vec<(&'static str, String)>,
    lasting: PathBuf,
    until_reboot: PathBuf,
}

impl Systemd {
    /// `None` if the user has no manager running. A team with a home of its own has a `tag`.
    pub fn find(user_home: &Path, tag: Option<String>, variables: Vec<(&'static str, String)>) -> Option<Self> {
        let runtime = PathBuf::from(env::var_os("XDG_RUNTIME_DIR")?).join("systemd");
        UnixStream::connect(runtime.join("private")).ok()?;
        Some(Self {
            stem: tag.map_or_else(|| "verger".to_owned(), |tag| format!("verger-{tag}")),
            variables,
            lasting: settings_folder(user_home).join("systemd/user"),
            until_reboot: runtime.join("user"),
        })
    }

    pub fn unit(&self, agent: &Name) -> String {
        format!("{}@{agent}.service", self.stem)
    }

    /// Returns once the daemon is ready.
    pub fn start(&self, agent: &Name) -> io::Result<()> {
        self.install(if self.lasting.join(self.template()).exists() { &self.lasting } else { &self.until_reboot })?;
        systemctl(&["start", &self.unit(agent)])
    }

    /// Does nothing if systemd does not run the agent.
    pub fn stop(&self, agent: &Name) -> io::Result<()> {
        let is_installed =
            [&self.lasting, &self.until_reboot].iter().any(|folder| folder.join(self.template()).exists());
        if is_installed { systemctl(&["stop", &self.unit(agent)]) } else { Ok(()) }
    }

    pub fn enable(&self, agents: &[Name]) -> io::Result<()> {
        self.install(&self.lasting)?;
        self.for_units(&["enable", &self.target()], agents)?;
        systemctl(&["start", "--job-mode=ignore-dependencies", &self.target()])
    }

    pub fn is_enabled(&self, agent: &Name) -> bool {
        self.lasting.join(format!("{}.wants", self.target())).join(self.unit(agent)).is_symlink()
    }

    /// The units themselves go with the last agent.
    pub fn disable(&self, agents: &[Name]) -> io::Result<()> {
        if !self.lasting.join(self.template()).exists() {
            return Ok(());
        }
        self.for_units(&["disable"], agents)?;
        let enabled = fs::read_dir(self.lasting.join(format!("{}.wants", self.target())));
        if enabled.into_iter().flatten().count() > 0 {
            return Ok(());
        }
        systemctl(&["disable", "--no-reload", &self.target()])?;
        // Agents that were only started go on, and still need their unit.
        systemctl(&["stop", "--job-mode=ignore-dependencies", &self.target()])?;
        self.install(&self.until_reboot)?;
        [self.template(), self.target()].iter().try_for_each(|file| fs::remove_file(self.lasting.join(file)))?;
        systemctl(&["daemon-reload"])
    }

    /// In one call, since systemd reloads all its units after each.
    fn for_units(&self, words: &[&str], agents: &[Name]) -> io::Result<()> {
        let units: Vec<_> = agents.iter().map(|agent| self.unit(agent)).collect();
        systemctl(&words.iter().copied().chain(units.iter().map(String::as_str)).collect::<Vec<_>>())
    }

    fn install(&self, folder: &Path) -> io::Result<()> {
        let variables = INHERITED.split(' ').filter_map(|name| Some((name, env::var(name).ok()?)));
        let environment = variables
            .chain(self.variables.clone())
            .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))));
        let service = SERVICE
            .replace("verger.target", &self.target())
            .replace("[Service]\n", &format!("[Service]\n{}", environment.collect::<String>()))
            .replace("=/usr/bin/verger ", &format!("={} ", quoted(&env::current_exe()?.to_string_lossy())));
        let mut changed = false;
        for (file, text) in [(self.template(), service.as_str()), (self.target(), TARGET)] {
            if fs::read_to_string(folder.join(&file)).ok().as_deref() != Some(text) {
                fs::create_dir_all(folder)?;
                // A proxy's address may hold a password.
                let mut unit =
                    File::options().write(true).create(true).truncate(true).mode(0o600).open(folder.join(file))?;
                unit.write_all(text.as_bytes())?;
                changed = true;
            }
        }
        if changed { systemctl(&["daemon-reload"]) } else { Ok(()) }
    }

    fn template(&self) -> String {
        format!("{}@.service", self.stem)
    }

    fn target(&self) -> String {
        format!("{}.target", self.stem)
    }
}

/// Whether the user's services outlive a logout, and start at boot.
pub fn lingers() -> bool {
    env::var_os("USER").is_some_and(|user| Path::new("/var/lib/systemd/linger").join(user).exists())
}

// Outside systemd these do nothing, and under it a lost one is made good by the next.

pub fn notify_ready() {
    let _ = sd_notify::notify(&[NotifyState::Ready]);
}

pub fn notify_status(line: &str) {
    // A line break would start another assignment.
    let _ = sd_notify::notify(&[NotifyState::Status(&line.replace(char::is_control, " "))]);
}

pub fn notify_watchdog() {
    let _ = sd_notify::notify(&[NotifyState::Watchdog]);
}

/// How often to call [`notify_watchdog`], if at all.
pub fn watchdog_period() -> Option<Duration> {
    sd_notify::watchdog_enabled().map(|limit| limit / 2)
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n"))
}

fn systemctl(arguments: &[&str]) -> io::Result<()> {
    let output = Command::new("systemctl").arg("--user").args(arguments).stdin(Stdio::null()).output()?;
    if output.status.success() {
        return Ok(());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(format!("`systemctl --user {}` failed: {}", arguments.join(" "), complaint.trim())))
}
