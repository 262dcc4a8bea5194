//! Turns search by meaning on and off for a vault.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Vault;
use super::meaning_index::{Meaning, Tally};
use crate::cache;
use crate::error::{Error, Kind, Result, refuse};
use crate::meaning::{DEFAULT_MODEL, Model, Pace, Setting, Switch, Vectors, hub};
use crate::spelling::quoted;

#[derive(Debug, Clone, Copy)]
pub enum EmbedProgress {
    Download { bytes: u64, total: u64 },
    Notes(Tally),
}

#[derive(Debug, Serialize)]
pub struct Embedded {
    pub model: String,
    #[serde(flatten)]
    pub tally: Tally,
}

impl Vault {
    /// `model` is a folder or a name on Hugging Face. Without one, the model stays as it is.
    /// Nothing changes unless the model loads.
    pub fn embed(&self, model: Option<&str>, progress: &dyn Fn(EmbedProgress)) -> Result<Embedded> {
        let switch = self.switch_or_error()?;
        let earlier = self.meaning_setting().ok().flatten().map(|setting| setting.model);
        let (name, folder) = find_model(model.or(earlier.as_deref()).unwrap_or(DEFAULT_MODEL), progress)?;
        let model = Model::load(&folder).map_err(|error| {
            Kind::InvalidArgument.because(format!(
                "Could not load the model in {}: {error}. Give a sentence-transformers folder with config.json, \
                 tokenizer.json and model.safetensors.",
                folder.display()
            ))
        })?;
        let setting =
            Setting { model: name.clone(), folder, fingerprint: model.fingerprint(), set_at: jiff::Timestamp::now() };
        let meaning = Meaning::new(self, setting.clone(), model)?;
        switch.turn_on(&setting).map_err(|error| Error::io("save the setting", &error))?;
        let tally = self.embed_waiting(&meaning, Pace::AllCores, &|tally| progress(EmbedProgress::Notes(tally)))?;
        Ok(Embedded { model: name, tally })
    }

    /// Deletes the vectors. The model stays, since other vaults may use it.
    pub fn stop_embedding(&self) -> Result<()> {
        self.switch_or_error()?.turn_off().map_err(|error| Error::io("delete the setting", &error))?;
        let discarded = cache::folder_for(self.root()).and_then(|folder| Vectors::discard(&folder));
        discarded.map_err(|error| Error::io("delete the vectors", &error))
    }

    fn switch_or_error(&self) -> Result<Switch> {
        Switch::of(self.root()).map_err(|error| Error::io(format_args!("open {}", self.root().display()), &error))
    }
}

/// The name to remember it by, and its folder.
fn find_model(typed: &str, progress: &dyn Fn(EmbedProgress)) -> Result<(String, PathBuf)> {
    if Path::new(typed).is_dir() {
        let folder = std::path::absolute(typed).map_err(|error| Error::io("find the model", &error))?;
        return Ok((folder.display().to_string(), folder));
    }
    if !hub::is_name(typed) {
        refuse!(
            InvalidArgument,
            "{} is neither a folder nor a name on Hugging Face. Choose one with --model, such as {DEFAULT_MODEL}.",
            quoted(typed)
        );
    }
    let fetched = hub::fetch(typed, &|bytes, total| progress(EmbedProgress::Download { bytes, total }));
    let folder = fetched.map_err(|error| {
        Kind::Io.because(format!(
            "Could not fetch {typed}: {error}. Keyword search works as before. Run the command again to go on, \
             or choose another name or a folder with --model."
        ))
    })?;
    Ok((typed.into(), folder))
}
