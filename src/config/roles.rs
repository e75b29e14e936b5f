//! The roles on offer to an agent that has none yet: `roles/NAME.md` in its folder.

use std::io;
use std::path::PathBuf;

use super::extras::visible_entries;
use super::source::Source;
use super::{ConfigError, Home, save_privately};
use crate::memory::formation::Role;
use crate::message::Name;

const MAX_ROLES: usize = 30;

impl Home {
    pub fn roles_folder(&self, name: &Name) -> PathBuf {
        self.agent_folder(name).join("roles")
    }

    /// Only the guide is taken, so a role changes no setting.
    pub fn adopt_role(&self, name: &Name, role: &Role) -> io::Result<()> {
        if self.role_file(name).exists() {
            Ok(())
        } else {
            save_privately(&self.role_file(name), role.guide.trim_end())
        }
    }

    pub(super) fn role_offers(&self, name: &Name) -> io::Result<Vec<PathBuf>> {
        let is_markdown = |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
        Ok(visible_entries(&self.roles_folder(name))?.into_iter().filter(is_markdown).collect())
    }

    pub(super) fn roles_on_offer(&self, name: &Name) -> Result<Vec<Role>, ConfigError> {
        if name.is_instance() || self.role_file(name).exists() {
            return Ok(Vec::new());
        }
        let files =
            self.role_offers(name).map_err(|error| ConfigError::unreadable(&self.roles_folder(name), &error))?;
        if files.len() > MAX_ROLES {
            return Err(ConfigError::plain(
                format!("{} holds more than {MAX_ROLES} roles", self.roles_folder(name).display()),
                "remove some",
            ));
        }
        let role = |path: PathBuf| {
            Ok(Role {
                name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                guide: Source::read(path)?.text,
            })
        };
        files.into_iter().map(role).collect()
    }
}
