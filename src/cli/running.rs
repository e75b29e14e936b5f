//! Starting and stopping daemons.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Signal, kill_process};

use super::error::{CliError, Result};
use super::output::{print, remark};
use super::store::enrol;
use super::{block_on, open_store};
use crate::config::{Home, STORE_VARIABLE};
use crate::control::{Lock, Watch};
use crate::daemon::{self, DaemonError};
use crate::message::{Name, joined};
use crate::sandbox::{Engine, SandboxError, image};
use crate::service::{self, Systemd, detached};
use crate::store::{Store, StoreError};
use crate::view::AgentView;

pub const BASE_IMAGE_VARIABLE: &str = "VERGER_BASE_IMAGE";
/// A daemon that has been silent this long since it was told to stop is killed.
const STOP_PATIENCE: Duration = Duration::from_secs(30);

pub fn refuse_root() -> Result {
    if rustix::process::geteuid().is_root() { Err(CliError::Root) } else { Ok(()) }
}

pub fn run(home: Home, name: Name) -> Result {
    refuse_root()?;
    service::log::init();
    let outcome = block_on(daemon::run(home.clone(), name.clone()))?;
    // The agent now runs elsewhere, and nothing of it may go on here.
    if matches!(outcome, Err(DaemonError::Store(StoreError::Superseded))) {
        let _ = sweep(&home, &name);
    }
    Ok(outcome?)
}

pub fn start(home: &Home, names: &[Name]) -> Result {
    refuse_instances(names)?;
    let (store, systemd) = (prepare(home, names)?, find_systemd(home));
    launch_all(home, names, store.as_ref(), systemd.as_ref())?;
    let fleeting: Vec<_> =
        names.iter().filter(|name| !systemd.as_ref().is_some_and(|systemd| systemd.is_enabled(name))).collect();
    if !fleeting.is_empty() {
        let whom = if names.len() > 1 && fleeting.len() == home.agents().len() {
            "--all".to_owned()
        } else {
            joined(fleeting, " ")
        };
        remark(format!("Surviving a reboot takes `verger enable {whom}`"));
    }
    Ok(())
}

pub fn stop(home: &Home, names: &[Name]) -> Result {
    let systemd = find_systemd(home);
    each(names, |name| {
        if name.is_instance() {
            let store = open_store(home)?;
            store.principal(name.as_str())?;
            store.stop_instance(name, "its operator stopped it")?;
            return print(format!("{name} has ended"));
        }
        halt(home, name, systemd.as_ref())?;
        print(format!("{name} is stopped"))
    })
}

/// Checks first, so that a mistake in a file leaves the agents running.
pub fn restart(home: &Home, names: &[Name]) -> Result {
    refuse_instances(names)?;
    let (store, systemd) = (prepare(home, names)?, find_systemd(home));
    let halted = each(names, |name| halt(home, name, systemd.as_ref()));
    launch_all(home, names, store.as_ref(), systemd.as_ref()).and(halted)
}

pub fn enable(home: &Home, names: &[Name]) -> Result {
    refuse_instances(names)?;
    let (store, systemd) = (prepare(home, names)?, find_systemd(home).ok_or(CliError::NoSystemd)?);
    systemd.enable(names).map_err(CliError::io(format!("enable {}", joined(names, ", "))))?;
    names.iter().try_for_each(|name| print(format!("Enabled {}", systemd.unit(name))))?;
    if !service::lingers() {
        remark(
            "Agents will stop when you log out, and not start at boot, until you run: sudo loginctl enable-linger $USER",
        );
    }
    launch_all(home, names, store.as_ref(), Some(&systemd))
}

pub fn disable(home: &Home, names: &[Name]) -> Result {
    let systemd = find_systemd(home).ok_or(CliError::NoSystemd)?;
    systemd.disable(names).map_err(CliError::io(format!("disable {}", joined(names, ", "))))?;
    each(names, |name| {
        halt(home, name, Some(&systemd))?;
        print(format!("{name} is stopped, and will not start at boot"))
    })
}

/// Removes the containers of an agent and its instances, unless a daemon is there to look after one.
pub fn sweep(home: &Home, name: &Name) -> Result {
    sweep_on(&Engine::new(&home.run_folder()), home, name)
}

pub fn sweep_on(engine: &Engine, home: &Home, name: &Name) -> Result {
    for agent in home.with_state().iter().filter(|agent| agent.base() == *name) {
        if let Some(_lock) = Lock::take(&home.run_folder(), agent).map_err(CliError::io("take the agent's lock"))? {
            block_on(async {
                engine.connect().await?;
                engine.remove(&home.container_name(agent)).await
            })??;
        }
    }
    Ok(())
}

/// Builds verger's own image if it is missing. Any other trouble with Podman is the daemon's to wait out.
pub fn ensure_image(home: &Home, wanted: &str) -> Result {
    let engine = Engine::new(&home.run_folder());
    let found = block_on(async {
        engine.connect().await?;
        engine.require_image(wanted).await
    })?;
    if matches!(found, Err(SandboxError::NoImage(_))) && image::is_ours(wanted) {
        remark(format!("Building {wanted}. This takes a few minutes, once."));
        image::build(wanted, env::var(BASE_IMAGE_VARIABLE).ok().as_deref(), None)?;
    }
    Ok(())
}

/// Waits for a daemon that was started as a child of this process.
pub fn await_ready(home: &Home, name: &Name, daemon: &mut Child) -> bool {
    loop {
        if let Some(mut watch) = Watch::open(&home.run_folder(), name) {
            while let Ok(Some(vitals)) = watch.next(None) {
                if vitals.ready || vitals.store_trouble.is_some() {
                    return true;
                }
            }
        } else if !matches!(daemon.try_wait(), Ok(None)) {
            return Watch::open(&home.run_folder(), name).is_some();
        }
        sleep(Duration::from_millis(5));
    }
}

pub fn find_systemd(home: &Home) -> Option<Systemd> {
    let folder = home.is_custom.then(|| ("VERGER_HOME", home.config.to_string_lossy().into_owned()));
    let store = home.store.as_ref().map(|url| (STORE_VARIABLE, url.without_login()));
    Systemd::find(&home.user, home.is_custom.then(|| home.tag()), folder.into_iter().chain(store).collect())
}

/// Checks the settings, and builds any image that is missing or out of date.
pub fn prepare(home: &Home, names: &[Name]) -> Result<Option<Store>> {
    refuse_root()?;
    // This also makes the state folder, whose real path names the team's units.
    let store = enrol(home, names)?;
    let launches = names.iter().map(|name| Ok(home.load_agent(name)?.launch)).collect::<Result<Vec<_>>>()?;
    let images: BTreeSet<_> = launches.iter().map(|launch| &launch.image).collect();
    images.iter().try_for_each(|image| ensure_image(home, image))?;
    let (engine, turn) = (Engine::new(&home.run_folder()), home.build_lock());
    for (name, launch) in names.iter().zip(&launches).filter(|(_, launch)| !launch.recipes.is_empty()) {
        let built = block_on(
            engine.extend(&launch.image, &launch.recipes, &home.image_name(name), &turn, |line| remark(line)),
        )?;
        if let Err(error @ SandboxError::Build { .. }) = built {
            return Err(error.into());
        }
    }
    Ok(store)
}

fn refuse_instances(names: &[Name]) -> Result {
    let refusal = |name: &Name| {
        CliError::BadInput(format!("{name} is an instance, which {}'s daemon runs; name that agent", name.base()))
    };
    names.iter().find(|name| name.is_instance()).map_or(Ok(()), |name| Err(refusal(name)))
}

/// For agents that [`prepare`] has passed.
fn launch_all(home: &Home, names: &[Name], store: Option<&Store>, systemd: Option<&Systemd>) -> Result {
    each(names, |name| {
        if Watch::open(&home.run_folder(), name).is_none() {
            launch(home, name, systemd)?;
        }
        let view = store.map(|store| AgentView::read(home, store, name)).transpose()?;
        print(view.map_or_else(|| format!("{name} is started"), |view| view.summary()))
    })
}

fn launch(home: &Home, name: &Name, systemd: Option<&Systemd>) -> Result {
    let failed = |why: String| CliError::DidNotStart(name.clone(), why);
    if let Some(systemd) = systemd {
        systemd
            .start(name)
            .map_err(|error| failed(format!("{error}\n`journalctl --user -u {}` says why", systemd.unit(name))))?;
        // systemd hears of readiness a moment before the status is in the store.
        let mut watch = Watch::open(&home.run_folder(), name);
        while watch
            .as_mut()
            .and_then(|watch| watch.next(None).ok()?)
            .is_some_and(|v| !v.ready && v.store_trouble.is_none())
        {}
        return Ok(());
    }
    let log = home.run_folder().join(format!("{name}.log"));
    let mut daemon = detached::spawn(name, &log).map_err(|error| failed(error.to_string()))?;
    if await_ready(home, name, &mut daemon) {
        return Ok(());
    }
    let said = fs::read_to_string(&log).unwrap_or_default();
    Err(failed(format!("{} (from {})", said.lines().last().unwrap_or("it said nothing"), log.display())))
}

pub fn halt(home: &Home, name: &Name, systemd: Option<&Systemd>) -> Result {
    let failed = || CliError::io(format!("stop {name}"));
    systemd.map_or(Ok(()), |systemd| systemd.stop(name)).map_err(failed())?;
    if let Some(mut watch) = Watch::open(&home.run_folder(), name) {
        let daemon = watch.daemon().map_err(failed())?;
        // An error here means that it has just ended by itself.
        let _ = kill_process(daemon, Signal::TERM);
        while let Some(heard) = watch.next(Some(STOP_PATIENCE)).transpose() {
            if heard.is_err() {
                kill_process(daemon, Signal::KILL).map_err(|error| failed()(error.into()))?;
            }
        }
        // The socket closes a moment before the lock is free.
        while matches!(Lock::take(&home.run_folder(), name), Ok(None))
            && Watch::open(&home.run_folder(), name).is_none()
        {
            sleep(Duration::from_millis(5));
        }
    }
    sweep(home, name)
}

/// One agent's trouble does not hold up the others. The last error is returned, and the rest are shown.
fn each(names: &[Name], action: impl Fn(&Name) -> Result) -> Result {
    let mut errors: Vec<_> = names.iter().filter_map(|name| action(name).err()).collect();
    let last = errors.pop();
    for error in errors {
        let _ = error.report();
    }
    last.map_or(Ok(()), Err)
}
