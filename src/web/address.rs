//! The addresses of pages, and the parameters in them.

use std::fmt::Display;
use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::error::{Kind, Result};
use crate::note::Revision;
use crate::path::VaultPath;

pub const HOME: &str = "/ui/";
pub const SEARCH: &str = "/ui/search";
pub const FOLDERS: &str = "/ui/folder/";
pub const BOARD: &str = "/ui/board";
pub const PROBLEMS: &str = "/ui/problems";

fn encoded(text: &str) -> impl Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, ESCAPED)
}

/// A note's page on the server at `base`, such as `http://127.0.0.1:7070`.
pub fn note_url(base: &str, path: &VaultPath) -> String {
    format!("{}{}", base.trim_end_matches('/'), note(path))
}

pub fn note(path: &VaultPath) -> String {
    format!("/ui/note/{}", encoded(path.as_str()))
}

pub fn section(path: &VaultPath, heading: Option<&str>) -> String {
    note(path) + &heading.map(|heading| format!("#{}", slug(heading))).unwrap_or_default()
}

pub fn history(path: &VaultPath) -> String {
    format!("/ui/history/{}", encoded(path.as_str()))
}

pub fn folder(path: &VaultPath) -> String {
    format!("{FOLDERS}{}", encoded(path.as_str()))
}

pub fn image(path: &VaultPath) -> String {
    format!("/ui/image/{}", encoded(path.as_str()))
}

pub fn search(name: &str, value: &str) -> String {
    Parameters::default().with(name, value).at(SEARCH)
}

/// A heading's id, as GitHub makes it. It has no capitals, so the ids of the page's own parts start with one.
pub fn slug(heading: &str) -> String {
    let kept = heading.trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.flat_map(char::to_lowercase).map(|c| if c == ' ' { '-' } else { c }).collect()
}

/// A query string, in which a name may repeat and an empty value means none.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.trim())).filter(|(_, value)| !value.is_empty())
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    pub fn revision(&self, name: &str) -> Result<Option<Revision>> {
        self.get(name).map(str::parse).transpose()
    }

    pub fn number(&self, name: &str) -> Result<usize> {
        let number = self.get(name).map_or(Ok(0), str::parse::<u32>);
        Ok(number.map_err(|_| Kind::InvalidArgument.because(format!("{name} must be a whole number.")))? as usize)
    }

    /// The places of a page's items, for a list that is paged by `start`.
    pub fn window(&self, size: usize) -> Result<Range<usize>> {
        self.number("start").map(|start| start..start.saturating_add(size))
    }

    pub fn keeping(&self, keep: impl Fn(&str, &str) -> bool) -> Parameters {
        Parameters(self.iter().filter(|(name, value)| keep(name, value)).map(|(a, b)| (a.into(), b.into())).collect())
    }

    pub fn without(&self, unwanted: &str) -> Parameters {
        self.keeping(|name, _| name != unwanted)
    }

    pub fn and(mut self, name: &str, value: impl Display) -> Parameters {
        self.0.push((name.into(), value.to_string()));
        self
    }

    pub fn with(&self, name: &str, value: impl Display) -> Parameters {
        self.without(name).and(name, value)
    }

    pub fn at(&self, page: &str) -> String {
        let pairs: Vec<_> = self.iter().map(|(name, value)| format!("{}={}", encoded(name), encoded(value))).collect();
        if pairs.is_empty() { page.into() } else { format!("{page}?{}", pairs.join("&")) }
    }
}
