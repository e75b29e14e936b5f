//! What the team's folder and an agent's may hold besides TOML: skills, and a Containerfile with its files.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::source::{Source, if_absent};
use super::{BuildFile, ConfigError, Recipe};

pub const CONTAINERFILE: &str = "Containerfile";
/// What a Containerfile can COPY. Its own folder will not do, since that holds keys.
pub const BUILD: &str = "build";
pub const SKILLS: &str = "skills";
pub const CLAUDE_SETTINGS: &str = "settings.json";
const MAX_BUILD_FILES: usize = 1_000;
const MAX_BUILD_BYTES: u64 = 64 * 1024 * 1024;

/// The entries of a folder, in order, or none if it is missing. Hidden ones are editors' locks and drafts.
pub fn visible_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = entries(folder)?;
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    Ok(paths)
}

pub fn recipe(folder: &Path) -> Result<Option<Recipe>, ConfigError> {
    let Source { path, text } = Source::read(folder.join(CONTAINERFILE))?;
    if text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
        return Ok(None);
    }
    let context = folder.join(BUILD);
    let files = build_files(&context).map_err(|error| ConfigError::unreadable(&context, &error))?;
    Ok(Some(Recipe { path, text, context, files }))
}

/// Everything below the folder, with no link followed.
pub fn build_files(context: &Path) -> io::Result<Vec<BuildFile>> {
    let (mut files, mut unvisited, mut total) = (Vec::new(), entries(context)?, 0);
    while let Some(path) = unvisited.pop() {
        let metadata = fs::symlink_metadata(&path)?;
        if metadata.is_dir() {
            unvisited.extend(entries(&path)?);
        }
        total += metadata.len();
        if total > MAX_BUILD_BYTES || files.len() == MAX_BUILD_FILES {
            return Err(io::Error::other("it holds more than the limit of 1000 files or 64 MiB"));
        }
        files.push(BuildFile { path, bytes: metadata.len(), modified: metadata.modified()? });
    }
    Ok(files)
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = match fs::read_dir(folder) {
        Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?,
        Err(error) => if_absent::<Vec<_>>(folder, error)?,
    };
    paths.sort();
    Ok(paths)
}
