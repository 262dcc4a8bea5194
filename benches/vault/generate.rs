//! Seeded notes of about 2 KB: Zipf-distributed words, three links and three hashtags each.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fastrand::Rng;
use indexmap::IndexSet;
use jiff::Timestamp;

use crate::scratch::Scratch;

const WORDS: usize = 50_000;
const HASHTAGS: usize = 200;
const FOLDERS: usize = 100;
const CATEGORIES: [&str; 3] = ["work", "personal", "learning"];
const TYPES: [&str; 5] = ["project", "idea", "reference", "todo", "note"];
const PRIORITIES: [&str; 6] = ["active", "soon", "someday", "eventually", "maybe", "not-actionable"];
const TOPICS: [&str; 4] = ["mcp", "ai", "coding", "design"];

/// For each key, the paths of the notes that have it.
pub type Groups = BTreeMap<String, BTreeSet<String>>;

/// What is true of the generated notes, to check answers against.
#[derive(Default)]
pub struct Facts {
    pub paths: Vec<String>,
    pub hashtags: Groups,
    pub categories: Groups,
    pub backlinks: Groups,
}

pub struct Generator {
    rng: Rng,
    words: Zipf,
    hashtags: Zipf,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        // As in English, the most common words are the shortest.
        let words = Zipf::new(WORDS, |rank| {
            let letters = 3 + (rank + 1).ilog10() as usize + rng.usize(..3);
            word(&mut rng, letters)
        });
        // So long that none is a typo away from another, which some servers would also match.
        let hashtags = Zipf::new(HASHTAGS, |_| format!("tag{}x", word(&mut rng, 9)));
        Self { rng, words, hashtags }
    }

    pub fn fill(&mut self, scratch: &mut Scratch, count: usize) -> Result<Facts> {
        scratch.add("schema.toml", include_bytes!("../../schema.toml"))?;
        let names: Vec<_> = (0..count).map(|number| format!("{}-{number}", self.phrase(2).replace(' ', "-"))).collect();
        let path_of = |number: usize| format!("folder-{:02}/{}.md", number % FOLDERS, names[number]);
        let mut facts = Facts::default();
        for (number, name) in names.iter().enumerate() {
            let path = path_of(number);
            let join = |groups: &mut Groups, key: &str| {
                groups.entry(key.into()).or_default().insert(path.clone());
            };
            let category = self.one_of(&CATEGORIES);
            join(&mut facts.categories, category);
            let hashtags = [(); 3].map(|()| self.hashtags.draw(&mut self.rng).to_owned());
            let mut text = self.frontmatter(&name.replace('-', " "), category, &hashtags.join(", "));
            for hashtag in &hashtags {
                let target = (number + self.rng.usize(1..count)) % count;
                join(&mut facts.backlinks, &path_of(target));
                join(&mut facts.hashtags, hashtag);
                let (heading, prose, link) = (self.phrase(3), self.prose(7), &names[target]);
                text += &format!("\n## {heading}\n\n{prose} [[{link}]]\n");
            }
            text += &format!("\n{}\n", self.prose(1));
            scratch.add(&path, text.as_bytes())?;
            facts.paths.push(path);
        }
        Ok(facts)
    }

    pub fn prose(&mut self, sentences: usize) -> String {
        let sentences: Vec<_> = (0..sentences)
            .map(|_| {
                let length = self.rng.usize(6..16);
                let mut sentence = self.phrase(length) + ".";
                sentence[..1].make_ascii_uppercase();
                sentence
            })
            .collect();
        sentences.join(" ")
    }

    /// A word that no note has, and that is no typo or prefix of one that a note has.
    pub fn new_word(&mut self) -> String {
        format!("zq{}x", word(&mut self.rng, 12))
    }

    /// Hashtags go under `tags`, since not every server reads them from the text.
    fn frontmatter(&mut self, title: &str, category: &str, hashtags: &str) -> String {
        let id = uuid::Builder::from_random_bytes(self.rng.u128(..).to_le_bytes()).into_uuid();
        let (kind, priority) = (self.one_of(&TYPES), self.one_of(&PRIORITIES));
        let first_topic = self.rng.usize(..TOPICS.len());
        let topics = TOPICS[first_topic..TOPICS.len().min(first_topic + 2)].join(", ");
        let [created, updated] = [1_600_000_000, 1_650_000_000]
            .map(|start| Timestamp::from_second(start + self.rng.i64(0..50_000_000)).unwrap_or_default());
        format!(
            "---\nid: {id}\ntitle: {title}\ncategory: {category}\ntype: {kind}\n\
             priority: {priority}\ntopics: [{topics}]\ntags: [{hashtags}]\n\
             created: {created}\nupdated: {updated}\n---\n"
        )
    }

    fn phrase(&mut self, length: usize) -> String {
        let words: Vec<_> = (0..length).map(|_| self.words.draw(&mut self.rng)).collect();
        words.join(" ")
    }

    fn one_of(&mut self, values: &[&'static str]) -> &'static str {
        values[self.rng.usize(..values.len())]
    }
}

fn word(rng: &mut Rng, letters: usize) -> String {
    let alphabets: [&[u8]; 2] = [b"bcdfghklmnprstvw", b"aeiou"];
    let alternating = alphabets.iter().cycle().take(letters);
    alternating.map(|alphabet| char::from(alphabet[rng.usize(..alphabet.len())])).collect()
}

/// Distinct words, of which the nth is drawn with a weight of 1/n.
struct Zipf {
    words: IndexSet<String>,
    cumulative: Vec<f64>,
}

impl Zipf {
    fn new(count: usize, mut word_of_rank: impl FnMut(usize) -> String) -> Self {
        let (mut words, mut cumulative, mut total) = (IndexSet::new(), Vec::new(), 0.0);
        while words.len() < count {
            if words.insert(word_of_rank(words.len())) {
                total += 1.0 / words.len() as f64;
                cumulative.push(total);
            }
        }
        Self { words, cumulative }
    }

    fn draw(&self, rng: &mut Rng) -> &str {
        let point = rng.f64() * self.cumulative[self.cumulative.len() - 1];
        &self.words[self.cumulative.partition_point(|&sum| sum < point)]
    }
}
