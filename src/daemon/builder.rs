//! Builds the agent's image in the background. That takes minutes, in which the daemon waits and can be stopped.

use std::mem::take;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::task::AbortHandle;

use super::{Input, Inputs};
use crate::config::{Home, Launch, Recipe};
use crate::event::{Wait, WaitReason};
use crate::message::Name;
use crate::sandbox::Engine;
use crate::supervisor::Event;

pub struct Builder {
    home: Home,
    image: String,
    engine: Engine,
    inputs: Inputs,
    build: Arc<Mutex<Build>>,
}

#[derive(Default)]
enum Build {
    #[default]
    None,
    Running {
        recipes: Vec<Recipe>,
        task: AbortHandle,
    },
    Failed {
        recipes: Vec<Recipe>,
        error: String,
    },
}

impl Builder {
    pub fn new(home: &Home, agent: &Name, engine: Engine, inputs: Inputs) -> Self {
        Self { home: home.clone(), image: home.image_name(agent), engine, inputs, build: Arc::default() }
    }

    /// If the image is not up to date, this says why, and sees to it that [`Event::BuildEnded`] or a retry follows.
    pub async fn require(&self, launch: &Launch) -> Result<(), Wait> {
        let is_current = async { self.engine.is_extended(&launch.image, &launch.recipes, &self.image).await };
        if launch.recipes.is_empty() || is_current.await.map_err(|error| Wait::new(WaitReason::Podman, error))? {
            return Ok(());
        }
        let mut build = self.build.lock().unwrap_or_else(PoisonError::into_inner);
        let task = match take(&mut *build) {
            Build::Failed { recipes, error } if recipes == launch.recipes => {
                return Err(Wait::new(WaitReason::Image, error));
            }
            Build::Running { recipes, task } if recipes == launch.recipes => task,
            outdated => {
                if let Build::Running { task, .. } = outdated {
                    task.abort();
                }
                self.start(launch.image.clone(), launch.recipes.clone())
            }
        };
        *build = Build::Running { recipes: launch.recipes.clone(), task };
        Err(Wait::new(WaitReason::Image, "building it from the Containerfile"))
    }

    fn start(&self, base: String, recipes: Vec<Recipe>) -> AbortHandle {
        let (engine, image, turn) = (self.engine.clone(), self.image.clone(), self.home.build_lock());
        let (build, inputs) = (self.build.clone(), self.inputs.clone());
        tokio::spawn(async move {
            let outcome = engine.extend(&base, &recipes, &image, &turn, |_| ()).await;
            *build.lock().unwrap_or_else(PoisonError::into_inner) =
                outcome.map_or_else(|error| Build::Failed { recipes, error: error.to_string() }, |()| Build::None);
            let _ = inputs.send(Input::Event(Event::BuildEnded));
        })
        .abort_handle()
    }
}
