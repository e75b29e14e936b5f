//! Builds the agent's image, clones its repository and runs its set-up, in the background. That takes
//! minutes, in which the daemon waits and can be stopped.

use std::fs;
use std::hash::{Hash, Hasher};
use std::mem::take;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::task::AbortHandle;

use super::{Input, Inputs, Workshop, git};
use crate::config::Launch;
use crate::event::{Wait, WaitReason};
use crate::supervisor::Event;

const SETUP_PATIENCE: Duration = Duration::from_secs(3_600);

pub struct Preparer {
    workshop: Arc<Workshop>,
    inputs: Inputs,
    attempt: Arc<Mutex<Option<Attempt>>>,
}

struct Attempt {
    step: Step,
    launch: Launch,
    task: AbortHandle,
    failure: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Image,
    Workspace,
}

impl Preparer {
    pub fn new(workshop: Arc<Workshop>, inputs: Inputs) -> Self {
        Self { workshop, inputs, attempt: Arc::default() }
    }

    /// For a job beside the session, which nothing else may start Podman or renew the image for. The workspace is left to
    /// the session's launch, so this says whether that is ready.
    pub async fn ready_for_job(&self, launch: &Launch) -> Result<bool, String> {
        self.workshop.engine.connect().await.map_err(|error| error.to_string())?;
        if !launch.recipes.is_empty() {
            build(&self.workshop, launch).await?;
        }
        Ok(self.next_step(launch).await.map_err(|wait| wait.detail)?.is_none())
    }

    /// The first step that is still to be done.
    async fn next_step(&self, launch: &Launch) -> Result<Option<Step>, Wait> {
        let Workshop { home, agent, engine, .. } = &*self.workshop;
        let is_built = async { engine.is_extended(&launch.image, &launch.recipes, &home.image_name(agent)).await };
        if !launch.recipes.is_empty() && !is_built.await.map_err(|error| Wait::new(WaitReason::Podman, error))? {
            return Ok(Some(Step::Image));
        }
        let has_set_up = launch.repo.is_some() || launch.setup.is_some();
        let is_stale = || fs::read_to_string(stamp_file(&self.workshop)).ok() != Some(stamp(launch));
        Ok((lacks_clone(&self.workshop, launch) || has_set_up && is_stale()).then_some(Step::Workspace))
    }

    /// If a step is still to be done, this says which, and sees to it that [`Event::Prepared`] or a retry follows.
    pub async fn require(&self, launch: &Launch) -> Result<(), Wait> {
        let step = self.next_step(launch).await?;
        let mut attempt = self.attempt.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(outdated) = attempt.take_if(|attempt| Some(attempt.step) != step || attempt.launch != *launch) {
            outdated.task.abort();
        }
        let Some(step) = step else { return Ok(()) };
        let (reason, doing) = match step {
            Step::Image => (WaitReason::Image, "building it from the Containerfile"),
            Step::Workspace => (WaitReason::Setup, "preparing its workspace"),
        };
        match take(&mut *attempt) {
            Some(Attempt { failure: Some(failure), .. }) => return Err(Wait::new(reason, failure)),
            Some(running) if !running.task.is_finished() => *attempt = Some(running),
            Some(_) | None => {
                *attempt = Some(Attempt {
                    step,
                    launch: launch.clone(),
                    task: self.start(step, launch.clone()),
                    failure: None,
                })
            }
        }
        Err(Wait { is_progress: true, ..Wait::new(reason, doing) })
    }

    fn start(&self, step: Step, launch: Launch) -> AbortHandle {
        let (workshop, attempt, inputs) = (self.workshop.clone(), self.attempt.clone(), self.inputs.clone());
        let work = async move {
            let outcome = match step {
                Step::Image => build(&workshop, &launch).await,
                Step::Workspace => set_up(&workshop, &launch).await,
            };
            if let Some(attempt) = &mut *attempt.lock().unwrap_or_else(PoisonError::into_inner) {
                attempt.failure = outcome.err();
            }
            let _ = inputs.send(Input::Event(Event::Prepared));
        };
        tokio::spawn(work).abort_handle()
    }
}

async fn build(Workshop { home, agent, engine, .. }: &Workshop, launch: &Launch) -> Result<(), String> {
    let (name, turn) = (home.image_name(agent), home.build_lock());
    engine.extend(&launch.image, &launch.recipes, &name, &turn, |_| ()).await.map_err(|error| error.to_string())
}

async fn set_up(workshop: &Arc<Workshop>, launch: &Launch) -> Result<(), String> {
    let stamp_file = stamp_file(workshop);
    let _ = fs::remove_file(&stamp_file);
    let ran = workshop
        .run(launch, "setup", git::preparation(launch), SETUP_PATIENCE, true)
        .await
        .map_err(|error| error.to_string())?;
    match ran.code {
        _ if lacks_clone(workshop, launch) => Err(format!("cannot clone sandbox.repo: {}", ran.failure())),
        Some(0) => fs::write(stamp_file, stamp(launch)).map_err(|error| error.to_string()),
        _ => Err(format!("sandbox.setup failed: {}", ran.failure())),
    }
}

fn lacks_clone(Workshop { home, agent, .. }: &Workshop, launch: &Launch) -> bool {
    launch.repo.is_some() && fs::symlink_metadata(home.private_workspace(agent).join(".git")).is_err()
}

fn stamp_file(Workshop { home, agent, .. }: &Workshop) -> PathBuf {
    home.agent_state(agent).join("prepared")
}

fn stamp(launch: &Launch) -> String {
    let mut hasher = fnv::FnvHasher::default();
    (&launch.repo, &launch.setup, &launch.workspace).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
