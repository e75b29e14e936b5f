//! `verger image`: no agent gets an image that has not been through the demo.

use std::fs;

use super::error::{CliError, Result};
use super::output::{print, remark};
use super::running::refuse_root;
use super::{demo, make_run_folder};
use crate::config::{DEFAULT_IMAGE, Home};
use crate::sandbox::{SandboxError, image};

pub fn build(home: &Home, base: Option<&str>, claude_version: Option<&str>) -> Result {
    let name = managed_image(home)?;
    let (candidate, current) = (image::sibling(&name, "candidate"), image::id_of(&name));
    let tried = try_candidate(home, &candidate, base, claude_version, current.as_deref());
    image::untag(&candidate);
    match tried? {
        same if current.as_ref() == Some(&same) => print(format!("{name} is up to date")),
        new => switch(home, &name, &new, current.as_deref()),
    }
}

pub fn roll_back(home: &Home) -> Result {
    let name = managed_image(home)?;
    let previous =
        image::id_of(&image::sibling(&name, "previous")).ok_or_else(|| CliError::NoPreviousImage(name.clone()))?;
    switch(home, &name, &previous, image::id_of(&name).as_deref())
}

/// The team's own tag of verger's image, if it has one.
fn managed_image(home: &Home) -> Result<String> {
    refuse_root()?;
    Ok(Some(home.default_launch()?.image)
        .filter(|name| image::is_ours(name))
        .unwrap_or_else(|| DEFAULT_IMAGE.to_owned()))
}

/// Gives its id.
fn try_candidate(
    home: &Home,
    candidate: &str,
    base: Option<&str>,
    claude_version: Option<&str>,
    current: Option<&str>,
) -> Result<String> {
    image::build(candidate, base, claude_version)?;
    let id = image::id_of(candidate).ok_or_else(|| SandboxError::NoImage(candidate.to_owned()))?;
    if current != Some(&id) {
        remark("Trying the new image with a scripted model, before any agent gets it");
        demo::rehearse(home, candidate).map_err(|error| CliError::BadImage(error.to_string()))?;
    }
    Ok(id)
}

fn switch(home: &Home, name: &str, to: &str, from: Option<&str>) -> Result {
    from.map_or(Ok(()), |from| image::tag(from, &image::sibling(name, "previous")))?;
    image::tag(to, name)?;
    if home.agents().is_empty() {
        return print(format!("{name} is ready"));
    }
    make_run_folder(home)?;
    fs::write(home.image_stamp(), to).map_err(CliError::io("tell the daemons"))?;
    let way_back = if from.is_some() { " `verger image rollback` undoes this." } else { "" };
    print(format!("{name} is switched. Each agent gets it when it is next idle.{way_back}"))
}
