//! Search by meaning: how long a hybrid query takes, and the vectors of given texts for `benches/embedding.py`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use notefold::meaning::{Model, Pace, PublicNote, Setting, Vectors, note_key};
use notefold::note::Revision;
use notefold::path::VaultPath;
use serde_json::json;
use walkdir::WalkDir;

use crate::Options;
use crate::corpus::Corpus;
use crate::generate::Generator;
use crate::row::median;
use crate::scratch::Scratch;
use crate::server::Server;

/// As long as a typical question, and of words that every model knows.
const QUESTION: &str = "what did we decide last spring about";

/// Runs `notefold embed`, with the user's settings for the network.
pub fn turn_on(binary: &Path, model: &str, scratch: &Scratch) -> Result<()> {
    let mut command = Command::new(binary);
    command.args(["embed", "--model", model, "--vault"]).arg(&scratch.vault);
    command.env_remove("XDG_CACHE_HOME").env_remove("XDG_CONFIG_HOME");
    command.envs(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|key| (key, &scratch.home)));
    let started = Instant::now();
    ensure!(command.status()?.success(), "notefold embed failed");
    println!("notefold embed took {:.1} s", started.elapsed().as_secs_f64());
    Ok(())
}

/// The notes get random vectors, which cost a query what real ones do and take no quarter of an hour to make.
/// The queries go through the real model.
pub fn time_queries(options: &Options, notefold: &Server, model: &str) -> Result<()> {
    for &size in &options.sizes {
        let mut scratch = Scratch::new()?;
        turn_on(&options.binary, model, &scratch)?;
        let paths = Generator::new(options.seed).fill(&mut scratch, size)?.paths;
        let passages = add_random_vectors(&scratch, &paths)?;
        let corpus = Corpus::read(&scratch.vault, options.seed, options.samples)?;
        let mut client = notefold.start(&scratch)?;
        let mut times = Vec::new();
        for query in &corpus.queries {
            let query = format!("{QUESTION} {}", query.text());
            let answer = client.call("search_notes", &json!({"query": query, "mode": "hybrid"}))?;
            let page = &answer.value;
            let is_hybrid = page["notice"].is_null() && page["waiting_for_vectors"].is_null();
            ensure!(is_hybrid && page["notes"].as_array().is_some_and(|notes| notes.len() == 10), "{query}: {page}");
            times.push(answer.elapsed);
        }
        println!("Hybrid query on {size} notes in {passages} passages: {:.1?} at the median", median(times)?);
    }
    Ok(())
}

fn add_random_vectors(scratch: &Scratch, paths: &[String]) -> Result<usize> {
    let find = |is_wanted: &dyn Fn(&Path) -> bool| -> Result<PathBuf> {
        let mut files = WalkDir::new(&scratch.home).into_iter().flatten().map(walkdir::DirEntry::into_path);
        files.find(|path| is_wanted(path)).context("notefold embed left no setting or no cache")
    };
    let setting = find(&|path| path.parent().is_some_and(|folder| folder.ends_with("notefold/embed")))?;
    let model = Model::load(&serde_json::from_slice::<Setting>(&fs::read(setting)?)?.folder)?;
    let mut cache = find(&|path| path.ends_with("vectors.lock"))?;
    cache.pop();
    let mut notes = Vec::new();
    for path in paths {
        let (bytes, path) = (fs::read(scratch.vault.join(path))?, VaultPath::parse(path)?);
        let key = note_key(&path, Revision::of(&bytes));
        let note = PublicNote::parse(&path, bytes).context("a generated note is private")?;
        notes.push((key, note.passages(model.max_tokens(), &|text| model.count_tokens(text))));
    }
    let size = (model.dimensions() as f32).sqrt().recip();
    let random = || (0..model.dimensions()).map(|_| if fastrand::bool() { size } else { -size }).collect();
    let vectors = Vectors::new(cache, model.fingerprint(), model.dimensions());
    Ok(vectors.lock()?.add(&notes, &|passages| Ok(passages.iter().map(|_| random()).collect()))?)
}

/// Prints the vectors of a JSON list of texts, and the time that they took with the model loaded.
pub fn print_vectors(folder: &str, texts: &Path) -> Result<()> {
    let texts: Vec<String> = serde_json::from_slice(&fs::read(texts)?)?;
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let model = Model::load(Path::new(folder))?;
    let (started, cpu_before) = (Instant::now(), cpu_seconds());
    let vectors = model.embed_passages(&texts, Pace::AllCores)?;
    let cpu_seconds = cpu_seconds().zip(cpu_before).map(|(now, before)| now - before);
    println!("{}", json!({"seconds": started.elapsed().as_secs_f64(), "cpu_seconds": cpu_seconds, "vectors": vectors}));
    Ok(())
}

fn cpu_seconds() -> Option<f64> {
    crate::usage::ticks(std::process::id()).map(|ticks| ticks as f64 / 100.0)
}
