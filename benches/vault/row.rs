//! The things that are measured, and what a measurement comes to.

use std::collections::BTreeMap;
use std::time::Duration;

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Row {
    Handshake,
    FirstStart,
    LaterStart,
    Search,
    Tag,
    Category,
    Read,
    Backlinks,
    OutsideEdit,
    Create,
    Update,
    Append,
    SearchCommand,
    FindCommand,
    Memory,
    Idle,
    Titles,
}

impl Row {
    pub fn label(self) -> &'static str {
        match self {
            Self::Handshake => "Start to handshake",
            Self::FirstStart => "First start, to a right search",
            Self::LaterStart => "Later start, to a right search",
            Self::Search => "Search, ten results",
            Self::Tag => "Hashtag filter, 100 summaries",
            Self::Category => "Category filter, 100 summaries",
            Self::Read => "Read a note",
            Self::Backlinks => "Backlinks",
            Self::OutsideEdit => "Outside edit, to a search that shows it",
            Self::Create => "Create",
            Self::Update => "Update a tag",
            Self::Append => "Append",
            Self::SearchCommand => "`notefold search`, whole process",
            Self::FindCommand => "`notefold find`, whole process",
            Self::Memory => "Peak memory",
            Self::Idle => "CPU time in 5 idle seconds",
            Self::Titles => "A title as the query puts its note first",
        }
    }

    /// The call that a server must offer to take part.
    pub fn call(self) -> &'static str {
        match self {
            Self::Tag => "tag",
            Self::Category => "category",
            Self::Read => "read",
            Self::Backlinks => "backlinks",
            Self::Create => "create",
            Self::Update => "update",
            Self::Append => "append",
            _ => "search",
        }
    }

    /// Whether the right answer depends on tags or links, which are known only of generated notes.
    pub fn needs_generated_notes(self) -> bool {
        matches!(self, Self::Tag | Self::Category | Self::Backlinks | Self::Update | Self::FindCommand)
    }
}

pub enum Figure {
    Time(Duration),
    /// With the name and the time of something that alternated with it.
    Beside {
        time: Duration,
        yardstick: (&'static str, Duration),
    },
    Bytes(u64),
    Share {
        right: usize,
        of: usize,
    },
}

/// One server's figures. An error is a wrong answer; a missing row does not apply.
pub type Column = BTreeMap<Row, anyhow::Result<Figure>>;

pub fn median(mut times: Vec<Duration>) -> anyhow::Result<Duration> {
    anyhow::ensure!(!times.is_empty(), "nothing to measure");
    times.sort();
    Ok(times[times.len() / 2])
}
