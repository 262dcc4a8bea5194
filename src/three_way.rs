//! Joins two changes that were made to the same thing: a value, a set, or lines of text.

use diffy::{ConflictStyle, IncompleteHunkStyle, MergeOptions};
use foldhash::HashSet;

use crate::spelling::fold;

/// What both sides started from, and what each made of it.
#[derive(Debug, Clone, Copy)]
pub struct Sides<T> {
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Merged<T = String> {
    pub text: T,
    /// The text holds conflict markers, with both sides between them.
    pub clashes: bool,
}

impl<T> Sides<T> {
    pub fn map<'a, U>(&'a self, mut each: impl FnMut(&'a T) -> U) -> Sides<U> {
        Sides { base: each(&self.base), ours: each(&self.ours), theirs: each(&self.theirs) }
    }

    pub fn try_map<'a, U>(&'a self, mut each: impl FnMut(&'a T) -> Option<U>) -> Option<Sides<U>> {
        Some(Sides { base: each(&self.base)?, ours: each(&self.ours)?, theirs: each(&self.theirs)? })
    }
}

impl<T: PartialEq> Sides<T> {
    /// The side that changed, or `None` if both did and they differ.
    pub fn agreed(self) -> Option<T> {
        let Sides { base, ours, theirs } = self;
        if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
    }
}

impl Sides<Vec<String>> {
    /// What either side added and neither removed, in our order and then theirs. Letter case does not count.
    pub fn merge_sets(&self) -> Vec<String> {
        let Sides { base, ours, theirs } = self.map(|values| values.iter().map(|v| fold(v)).collect::<HashSet<_>>());
        let mut seen = HashSet::default();
        let kept = self.ours.iter().chain(&self.theirs).filter(|&value| {
            let value = fold(value);
            (!base.contains(&value) || ours.contains(&value) && theirs.contains(&value)) && seen.insert(value)
        });
        kept.cloned().collect()
    }
}

fn line_merger() -> MergeOptions {
    let mut options = MergeOptions::new();
    options.set_conflict_style(ConflictStyle::Merge).set_incomplete_hunk_style(IncompleteHunkStyle::Git);
    options
}

impl Sides<&str> {
    pub fn merge_lines(self) -> Merged {
        match self.agreed() {
            Some(text) => Merged::clean(text),
            None => line_merger().merge(self.base, self.ours, self.theirs).into(),
        }
    }

    /// Both sides whole, for a person to choose between.
    pub fn clash(self) -> Merged {
        let Sides { ours, theirs, .. } =
            self.map(|text| if text.is_empty() || text.ends_with('\n') { (*text).into() } else { format!("{text}\n") });
        Merged { text: format!("<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\n"), clashes: true }
    }
}

impl Sides<&[u8]> {
    pub fn merge_lines(self) -> Merged<Vec<u8>> {
        line_merger().merge_bytes(self.base, self.ours, self.theirs).into()
    }
}

impl<T> From<Result<T, T>> for Merged<T> {
    fn from(outcome: Result<T, T>) -> Merged<T> {
        let clashes = outcome.is_err();
        let (Ok(text) | Err(text)) = outcome;
        Merged { text, clashes }
    }
}

impl Merged {
    pub fn clean(text: impl Into<String>) -> Merged {
        Merged { text: text.into(), clashes: false }
    }
}

impl FromIterator<Merged> for Merged {
    fn from_iter<I: IntoIterator<Item = Merged>>(parts: I) -> Merged {
        parts.into_iter().fold(Merged::default(), |whole, part| Merged {
            text: whole.text + &part.text,
            clashes: whole.clashes || part.clashes,
        })
    }
}

impl Sides<&str> {
    /// Whether a text that was rebuilt from one side has every `#` comment that either side added.
    pub fn comments_survive_in(&self, text: &str) -> bool {
        let comments = [self.ours, self.theirs].into_iter().flat_map(str::lines).filter_map(|line| {
            let start = line.match_indices('#').find(|(at, _)| !line[..*at].ends_with(|c: char| !c.is_whitespace()));
            Some(line[start?.0..].trim_end())
        });
        comments.into_iter().all(|comment| self.base.contains(comment) || text.contains(comment))
    }
}

/// Whether a line opens or closes a conflict. Git makes the markers longer where conflicts nest.
pub fn is_marker(line: &str) -> bool {
    ["<<<<<<<", ">>>>>>>"]
        .iter()
        .any(|mark| line.starts_with(mark) && line.trim_start_matches(['<', '>']).starts_with(' '))
}
