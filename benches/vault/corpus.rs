//! The notes as the benchmark reads them itself: what to ask about, and which answers are right.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use crate::scratch::visible_files;

/// Below this many notes, too few words have the usual frequency, so any will do.
const SMALL_VAULT: usize = 300;

pub struct Corpus {
    texts: BTreeMap<String, String>,
    pub queries: Vec<Query>,
    /// Paths of notes that fit one page, each with its last line.
    pub reads: Vec<(String, String)>,
}

/// Two words of one note, each in 1.5 to 5 percent of all notes.
pub struct Query {
    words: [String; 2],
    notes_with_both: usize,
}

impl Query {
    pub fn text(&self) -> String {
        self.words.join(" ")
    }
}

impl Corpus {
    pub fn read(vault: &Path, seed: u64, samples: usize) -> Result<Self> {
        let mut texts = BTreeMap::new();
        for path in visible_files(vault)? {
            let name = path.to_lowercase();
            if name.ends_with(".md") || name.ends_with(".markdown") {
                let text = String::from_utf8_lossy(&fs::read(vault.join(&path))?).into_owned();
                texts.insert(path, text);
            }
        }
        // Servers differ on private text, so nothing is asked of a note that may have some.
        let mut notes: Vec<_> = texts.iter().filter(|(_, text)| !text.to_lowercase().contains("private")).collect();
        let mut rng = Rng::with_seed(seed);
        rng.shuffle(&mut notes);
        let bodies: Vec<_> = notes.iter().map(|(_, text)| body(text)).collect();
        let queries = queries(&bodies, samples, &mut rng);
        let reads: Vec<_> = notes
            .iter()
            .filter(|(_, text)| text.len() < 8_000)
            .filter_map(|&(path, text)| Some((path.clone(), body(text).trim().lines().last()?.trim().to_owned())))
            .take(samples)
            .collect();
        ensure!(!queries.is_empty() && !reads.is_empty(), "the vault has too little text to search");
        Ok(Self { texts, queries, reads })
    }

    pub fn size(&self) -> (usize, usize) {
        (self.texts.len(), self.texts.values().map(String::len).sum())
    }

    /// The notes that an answer of any shape lists. An entry stands for the first note that it
    /// names, so the links that some servers attach to a hit do not count as hits.
    pub fn named_in(&self, answer: &Value) -> BTreeSet<String> {
        let listed = |entry: &Value| {
            let note = match entry {
                Value::Object(fields) => fields.values().find_map(|field| self.note_at(field)),
                _ => self.note_at(entry),
            };
            note.map_or_else(|| self.named_in(entry), |path| BTreeSet::from([path]))
        };
        match answer {
            Value::Array(entries) => entries.iter().flat_map(listed).collect(),
            Value::Object(map) => map.values().flat_map(|part| self.named_in(part)).collect(),
            _ => BTreeSet::new(),
        }
    }

    /// Some servers put a folder or a URL scheme before the path.
    fn note_at(&self, path: &Value) -> Option<String> {
        let path = path.as_str()?;
        let tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        let mut candidates = std::iter::once(path).chain(tails);
        candidates.find(|path| self.texts.contains_key(*path)).map(str::to_owned)
    }

    /// Accepts servers that need both words as well as those that need either, stems and typos.
    pub fn check_search(&self, query: &Query, answer: &Value) -> Result<()> {
        let (hits, text) = (self.named_in(answer), query.text());
        let (found, least) = (hits.len(), query.notes_with_both.min(10));
        ensure!((least..=10).contains(&found), "{found} hits for {text}, not {least} to 10");
        for path in hits {
            let note = format!("{path} {}", self.texts[&path]).to_lowercase();
            let has_typo_of = |word: &str| {
                let mut others = note.split(|letter: char| !letter.is_alphanumeric());
                others.any(|other| {
                    let mut starts = (word.len() - 1..=word.len() + 1).filter_map(|end| other.get(..end));
                    starts.any(|start| strsim::osa_distance(word, start) <= 1)
                })
            };
            let matches = query.words.iter().any(|word| note.contains(&word[..4]))
                || query.words.iter().any(|word| has_typo_of(word));
            ensure!(matches, "{path} does not match {text}");
        }
        Ok(())
    }
}

/// Every string in a JSON value.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(map) => map.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn body(text: &str) -> &str {
    let after_fence = text.trim_start_matches('\u{feff}').strip_prefix("---");
    after_fence.and_then(|rest| rest.split_once("\n---")).map_or(text, |(_, body)| body)
}

/// Only plain words between spaces, on which all tokenizers agree, and whose stems keep their first
/// four letters (`settings` rightly finds `set`, and `usefully` finds `use`).
fn long_words(body: &str) -> BTreeSet<&str> {
    body.split_ascii_whitespace()
        .filter(|word| word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_lowercase()))
        .filter(|word| !["ing", "ful", "ness"].iter().any(|suffix| word.contains(suffix)))
        .collect()
}

fn queries(bodies: &[&str], count: usize, rng: &mut Rng) -> Vec<Query> {
    let mut notes_with: HashMap<&str, Vec<usize>> = HashMap::new();
    for (number, body) in bodies.iter().enumerate() {
        for word in long_words(body) {
            notes_with.entry(word).or_default().push(number);
        }
    }
    let wanted =
        if bodies.len() < SMALL_VAULT { 1..=bodies.len() } else { bodies.len() * 15 / 1000..=bodies.len() / 20 };
    let query = |body: &&str| {
        let mut words = Vec::from_iter(long_words(body));
        words.retain(|word| wanted.contains(&notes_with[word].len()));
        rng.shuffle(&mut words);
        let &[first, second] = words.first_chunk()?;
        let has_second = |number: &&usize| notes_with[second].binary_search(number).is_ok();
        Some(Query {
            words: [first.to_owned(), second.to_owned()],
            notes_with_both: notes_with[first].iter().filter(has_second).count(),
        })
    };
    bodies.iter().filter_map(query).take(count).collect()
}
