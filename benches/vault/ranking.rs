//! How good Notefold's search results are: on a judged collection, and for titles as queries.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Client;
use crate::row::Figure;
use crate::scratch::Scratch;
use crate::server::Server;

const QUERY_LIMIT: usize = 2_000;
const TITLE_LIMIT: usize = 500;

/// A line of `corpus.jsonl` or `queries.jsonl`.
#[derive(Deserialize)]
struct Record {
    #[serde(rename = "_id")]
    id: String,
    #[serde(default)]
    title: String,
    text: String,
}

#[derive(Deserialize)]
struct Page {
    notes: Vec<Summary>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct Summary {
    path: String,
    title: String,
}

/// The mean nDCG@10 of a collection in BEIR form, and the number of queries behind it.
pub fn ndcg(notefold: &Server, collection: &Path, prepare: impl Fn(&Scratch) -> Result<()>) -> Result<(f64, usize)> {
    let mut scratch = Scratch::new()?;
    let mut id_of_path = HashMap::new();
    for (number, document) in records(&collection.join("corpus.jsonl"))?.into_iter().enumerate() {
        let path = format!("d{number}.md");
        let title = document.title.replace(char::is_whitespace, " ");
        // A JSON string is also a YAML string.
        let title = Value::from(title.chars().take(TITLE_LIMIT).collect::<String>());
        scratch.add(&path, format!("---\ntitle: {title}\n---\n\n{}\n", document.text).as_bytes())?;
        id_of_path.insert(path, document.id);
    }

    let judgements = judgements(collection)?;
    prepare(&scratch)?;
    let mut client = notefold.start(&scratch)?;
    let mut scores = Vec::new();
    for query in records(&collection.join("queries.jsonl"))? {
        let Some(gains) = judgements.get(&query.id) else {
            continue;
        };
        let mut ideal: Vec<_> = gains.values().copied().collect();
        ideal.sort_by(|a, b| b.total_cmp(a));
        let gain = |hit: &Summary| gains.get(id_of_path.get(&hit.path)?).copied();
        let hits = search(&mut client, &query.text)?;
        scores.push(dcg(hits.iter().map(|hit| gain(hit).unwrap_or(0.0))) / dcg(ideal.into_iter()));
    }
    ensure!(!scores.is_empty(), "no query has a relevant document");
    Ok((scores.iter().sum::<f64>() / scores.len() as f64, scores.len()))
}

/// How many of the titles that occur once, in any letter case, put their own note first.
pub fn titles(client: &mut Client) -> Result<Figure> {
    let mut by_title: BTreeMap<String, Vec<Summary>> = BTreeMap::new();
    let mut arguments = json!({"detail": "summary"});
    loop {
        let page = Page::deserialize(client.call("find_notes_by_tags", &arguments)?.value)?;
        for note in page.notes {
            by_title.entry(note.title.to_lowercase()).or_default().push(note);
        }
        let Some(cursor) = page.next_cursor else {
            break;
        };
        arguments["cursor"] = cursor.into();
    }
    let (mut right, mut of) = (0, 0);
    for notes in by_title.values() {
        let [note] = notes.as_slice() else { continue };
        let hits = search(client, &note.title)?;
        right += usize::from(hits.first().is_some_and(|hit| hit.path == note.path));
        of += 1;
    }
    ensure!(of > 0, "no title occurs once");
    Ok(Figure::Share { right, of })
}

fn search(client: &mut Client, query: &str) -> Result<Vec<Summary>> {
    let query: String = query.chars().take(QUERY_LIMIT).collect();
    let answer = client.call("search_notes", &json!({"query": query, "limit": 10}))?;
    Ok(Page::deserialize(answer.value)?.notes)
}

/// With linear gains, as in trec_eval.
fn dcg(gains: impl Iterator<Item = f64>) -> f64 {
    gains.zip(1..=10).map(|(gain, rank)| gain / f64::from(rank + 1).log2()).sum()
}

fn records(file: &Path) -> Result<Vec<Record>> {
    let read = || -> Result<_> {
        let text = fs::read_to_string(file)?;
        Ok(serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>()?)
    };
    read().with_context(|| file.display().to_string())
}

/// For each query, the gain of each relevant document.
fn judgements(collection: &Path) -> Result<HashMap<String, HashMap<String, f64>>> {
    let text = fs::read_to_string(collection.join("qrels.tsv"))
        .or_else(|_| fs::read_to_string(collection.join("qrels/test.tsv")))
        .context("the collection needs qrels.tsv or qrels/test.tsv")?;
    let mut judgements: HashMap<_, HashMap<_, _>> = HashMap::new();
    for line in text.lines().skip(1).filter(|line| !line.is_empty()) {
        let [query, document, gain] = line.split('\t').collect::<Vec<_>>()[..] else {
            bail!("a judgement needs three columns: {line}");
        };
        let gain: f64 = gain.parse().with_context(|| format!("the score in {line}"))?;
        if gain > 0.0 {
            judgements.entry(query.to_owned()).or_default().insert(document.to_owned(), gain);
        }
    }
    Ok(judgements)
}
