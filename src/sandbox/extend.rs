//! Builds the images that the user's Containerfiles describe. This goes through Podman's service, since
//! a daemon under systemd lacks the privileges that the `podman` command needs.

use std::collections::BTreeMap;
use std::env;
use std::fmt::Write;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io;
use std::path::Path;
use std::time::Duration;

use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::json;

use super::{Engine, PATIENCE, Result, SandboxError, within};
use crate::config::Recipe;
use crate::message::clip;

/// Says what an image was built from.
const LABEL: &str = "verger.recipe";
/// A name that no file of the user's is likely to have.
const CONTAINERFILE: &str = ".verger-containerfile";
/// How long a step may go on without a word.
const SILENCE: Duration = Duration::from_secs(3_600);
const PROXY_VARIABLES: [&str; 6] = ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Image {
    id: String,
    labels: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Progress {
    stream: Option<String>,
    error: Option<String>,
}

impl Engine {
    /// Whether `name` is what these recipes make of the base image as it is now.
    pub async fn is_extended(&self, base: &str, recipes: &[Recipe], name: &str) -> Result<bool> {
        let wanted = self.fingerprint(base, recipes).await?;
        Ok(self.image(name).await.is_ok_and(|image| image.labels.unwrap_or_default().get(LABEL) == Some(&wanted)))
    }

    /// Builds `name`, unless it is up to date. Builders take turns at the file `turn`, so that all but
    /// the first find the team's steps in Podman's cache.
    pub async fn extend(
        &self,
        base: &str,
        recipes: &[Recipe],
        name: &str,
        turn: &Path,
        mut show: impl FnMut(&str),
    ) -> Result<()> {
        let lock = File::create(turn).map_err(|error| SandboxError::Folder(turn.to_owned(), error))?;
        for attempt in 0.. {
            if self.is_extended(base, recipes, name).await? {
                return Ok(());
            } else if lock.try_lock().is_ok() {
                break;
            } else if attempt == 0 {
                show("Waiting for another build of this team's to end");
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        let (fingerprint, replaced) = (self.fingerprint(base, recipes).await?, self.image(name).await.ok());
        let mut below = base.to_owned();
        for (step, recipe) in recipes.iter().enumerate() {
            let is_last = step + 1 == recipes.len();
            let tag = if is_last { name.to_owned() } else { format!("{name}.team") };
            let labels = if is_last { vec![format!("{LABEL}={fingerprint}")] } else { Vec::new() };
            let built = self.build(recipe, &below, &tag, &labels, &mut show).await;
            built.map_err(|error| SandboxError::Build { file: recipe.path.clone(), cause: error.to_string() })?;
            below = tag;
        }
        let current = self.image(name).await?.id;
        if let Some(replaced) = replaced.filter(|replaced| replaced.id != current) {
            // Podman refuses if a container still uses it, and `podman image prune` gets it later.
            let _ = self.podman.images().get(replaced.id).delete().await;
        }
        Ok(())
    }

    async fn build(
        &self,
        recipe: &Recipe,
        base: &str,
        tag: &str,
        labels: &[String],
        show: &mut impl FnMut(&str),
    ) -> io::Result<()> {
        let proxies = PROXY_VARIABLES.iter().filter_map(|&name| Some((name, env::var(name).ok()?)));
        let arguments: BTreeMap<_, _> = proxies.chain([("BASE", base.to_owned())]).collect();
        let query = [
            ("dockerfile", json!([CONTAINERFILE]).to_string()),
            ("t", tag.to_owned()),
            ("labels", json!(labels).to_string()),
            ("buildargs", json!(arguments).to_string()),
            // The host's network needs no helper, and a build runs no code of an agent's.
            ("nsoptions", json!([{ "Name": "network", "Host": true }]).to_string()),
            ("layers", "true".to_owned()),
            ("forcerm", "true".to_owned()),
        ];
        let path = query.iter().fold("/build?rm=true".to_owned(), |mut path, (key, value)| {
            let _ = write!(
                path,
                "&{key}={}",
                percent_encoding::utf8_percent_encode(value, percent_encoding::NON_ALPHANUMERIC)
            );
            path
        });
        let mut answer = self.wire().post(&path, "application/x-tar", context(recipe, base)?.into()).await?;
        let (mut unread, mut last_words) = (Vec::new(), String::new());
        while let Some(frame) = tokio::time::timeout(SILENCE, answer.frame()).await? {
            unread.extend(frame.map_err(io::Error::other)?.into_data().unwrap_or_default());
            while let Some(end) = memchr::memchr(b'\n', &unread) {
                let Progress { stream, error } = serde_json::from_slice(unread.drain(..=end).as_slice())?;
                if let Some(error) = error {
                    return Err(io::Error::other(format!("{} (after: {last_words})", clip(error.trim(), 400))));
                }
                for line in stream.iter().flat_map(|text| text.lines()).filter(|line| !line.trim().is_empty()) {
                    show(line);
                    last_words = clip(line.trim(), 200);
                }
            }
        }
        Ok(())
    }

    async fn fingerprint(&self, base: &str, recipes: &[Recipe]) -> Result<String> {
        let mut hasher = fnv::FnvHasher::default();
        (self.image(base).await?.id, recipes).hash(&mut hasher);
        Ok(format!("{:016x}", hasher.finish()))
    }

    async fn image(&self, name: &str) -> Result<Image> {
        within(PATIENCE, "inspect the image", self.wire().get(&format!("/images/{name}/json"))).await
    }
}

fn context(recipe: &Recipe, base: &str) -> io::Result<Vec<u8>> {
    let has_from = recipe.text.lines().any(|line| line.split_whitespace().next() == Some("FROM"))
        || recipe.text.trim_start().to_ascii_lowercase().starts_with("from ");
    let text = if has_from { recipe.text.clone() } else { format!("FROM {base}\n{}", recipe.text) };
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    for file in &recipe.files {
        archive
            .append_path_with_name(&file.path, file.path.strip_prefix(&recipe.context).map_err(io::Error::other)?)?;
    }
    let mut header = tar::Header::new_gnu();
    header.set_size(text.len() as u64);
    header.set_mode(0o644);
    archive.append_data(&mut header, CONTAINERFILE, text.as_bytes())?;
    archive.into_inner()
}
