//! Tells git to merge a vault's notes with `notefold merge-driver`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::Repository;
use crate::error::{Error, Kind, Result};

pub(super) const SETTING: &str = "merge.notefold.driver";

/// A driver that cannot start would leave our side alone in the file, with no markers, so git's own merge stands by.
pub(super) fn command(program: &Path) -> Result<String> {
    let unfit = || Kind::InvalidArgument.because(format!("Git cannot run {}. Move it elsewhere.", program.display()));
    let path = program.to_str().ok_or_else(unfit)?;
    let path = if cfg!(windows) { path.replace('\\', "/") } else { path.into() };
    let program = shlex::try_quote(&path).map_err(|_| unfit())?.replace('%', "%%");
    Ok(format!(
        "test -x {program} && exec {program} merge-driver -- %O %A %B %P; git merge-file -L ours -L base -L theirs %A %O %B"
    ))
}

impl Repository {
    /// For every merge in this clone. It changes no tracked file, since git runs no driver that a clone brings along.
    pub fn register_driver(&self, program: &Path) -> Result<()> {
        self.git(&["config", "--local", "--replace-all", SETTING, &command(program)?]).run()?;
        self.claim_notes()
    }

    /// Without the setting that names its command, this changes nothing in how git merges.
    pub(super) fn claim_notes(&self) -> Result<()> {
        let folder: String = self.prefix.chars().map(escaped).collect();
        let patterns = ["**/*.[mM][dD]", "**/*.[mM][aA][rR][kK][dD][oO][wW][nN]", crate::schema::FILE_NAME];
        let lines = patterns.map(|pattern| format!("\"/{folder}{pattern}\" merge=notefold"));
        let path = self.own_file("info/attributes")?;
        add_lines(&path, &lines).map_err(|error| Error::io(format_args!("write {}", path.display()), &error))
    }
}

/// A character as itself, in a pattern within C quotes.
fn escaped(c: char) -> String {
    match c {
        '*' | '?' | '[' => format!("\\\\{c}"),
        '\\' => "\\\\\\\\".into(),
        _ if c == '"' || c.is_ascii_control() => format!("\\{:03o}", u32::from(c)),
        _ => c.into(),
    }
}

fn add_lines(path: &Path, lines: &[String]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = fs::File::options().append(true).create(true).open(path)?;
    let bytes = fs::read(path)?;
    let present = String::from_utf8_lossy(&bytes);
    let missing = lines.iter().filter(|line| !present.lines().any(|other| other == *line));
    let missing: String = missing.flat_map(|line| [line, "\n"]).collect();
    let gap = if missing.is_empty() || present.is_empty() || present.ends_with('\n') { "" } else { "\n" };
    file.write_all(format!("{gap}{missing}").as_bytes())
}
