//! Whether search by meaning is on for a vault, and with which model. It is kept with the user's settings, so that
//! no file in a vault can turn it on, and so that it outlasts the cache.

use std::path::{Path, PathBuf};
use std::{fs, io};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use super::invalid;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// A name on Hugging Face, or an absolute path.
    pub model: String,
    pub folder: PathBuf,
    /// Of the model as it was when this was set.
    pub fingerprint: u64,
    /// New each time, so that a server tries again to load a model that has been mended.
    pub set_at: jiff::Timestamp,
}

/// The file that holds one vault's setting.
pub struct Switch(PathBuf);

impl Switch {
    pub fn of(root: &Path) -> io::Result<Switch> {
        let settings = etcetera::choose_base_strategy().map_err(io::Error::other)?.config_dir();
        Ok(Switch(settings.join("notefold").join("embed").join(crate::cache::name_for(root)? + ".json")))
    }

    /// `None` while it is off.
    pub fn read(&self) -> io::Result<Option<Setting>> {
        // Someone who never turned it on hears nothing of it, whatever is wrong with their settings folder.
        if !self.0.exists() {
            return Ok(None);
        }
        serde_json::from_slice(&fs::read(&self.0)?).map(Some).map_err(invalid)
    }

    pub fn turn_on(&self, setting: &Setting) -> io::Result<()> {
        crate::whole_file::replace(&self.0, &serde_json::to_vec_pretty(setting)?, crate::whole_file::Readers::Usual)
    }

    pub fn turn_off(&self) -> io::Result<()> {
        fs::remove_file(&self.0).or_else(crate::whole_file::already_gone)
    }
}
