//! Measures Notefold, and other note servers beside it, through a client over stdio.
//! The method is in `docs/performance.md`.

mod client;
mod corpus;
mod generate;
mod http_client;
mod http_server;
mod load;
mod meaning;
mod measure;
mod ranking;
mod report;
mod row;
mod scratch;
mod server;
mod tour;
mod usage;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};

use corpus::Corpus;
use generate::{Facts, Generator};
use measure::Trial;
use row::{Column, Row};
use scratch::Scratch;
use server::Server;

/// Enough for a page of 100 under one tag.
const ADDED_TO_REAL_VAULT: usize = 400;

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench vault --", about = "Measure Notefold over stdio")]
struct Options {
    /// Numbers of generated notes, such as 1000,10000,100000
    #[arg(long, value_delimiter = ',', default_value = "10000", value_parser = at_least(400))]
    sizes: Vec<usize>,
    /// Measure only these rows
    #[arg(long, value_name = "ROWS", value_delimiter = ',')]
    only: Vec<Row>,
    /// Measure on a copy of this vault instead of a generated one (repeatable)
    #[arg(long, value_name = "DIR", conflicts_with = "sizes")]
    vault: Vec<PathBuf>,
    /// Also measure the servers that this file describes
    #[arg(long, value_name = "FILE")]
    peers: Option<PathBuf>,
    /// Print nDCG@10 for this collection in BEIR form, and time nothing
    #[arg(long, value_name = "DIR", conflicts_with_all = ["sizes", "only", "vault", "peers"])]
    ranking: Option<PathBuf>,
    /// Turn on search by meaning with this model, and time only hybrid queries unless --ranking is given
    #[arg(long, value_name = "NAME_OR_FOLDER", conflicts_with_all = ["only", "vault", "peers"])]
    model: Option<String>,
    /// Print the vectors of this JSON list of texts, by the model in the folder --model
    #[arg(long, value_name = "FILE", requires = "model")]
    vectors_of: Option<PathBuf>,
    /// Time every tool, command and page once, on a small vault and on an awkward large one
    #[arg(long, conflicts_with_all = ["sizes", "only", "vault", "peers", "ranking", "model"])]
    tour: bool,
    /// Calls behind each median
    #[arg(long, default_value_t = 200, value_parser = at_least(1))]
    samples: usize,
    /// First starts and later starts behind each median, and a third of the handshakes
    #[arg(long, default_value_t = 5, value_parser = at_least(1))]
    starts: usize,
    /// Chooses the generated notes and the questions
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Measure another build of Notefold
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_notefold"))]
    binary: PathBuf,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`
    #[arg(long, hide = true)]
    bench: bool,
    #[command(flatten)]
    load: load::Load,
}

fn at_least(least: u64) -> RangedU64ValueParser<usize> {
    (least..).into()
}

fn main() -> Result<()> {
    if !std::env::args_os().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let options = Options::parse();
    let notefold = Server::notefold(&options.binary)?;
    if let Some(collection) = &options.ranking {
        let prepare = |scratch: &Scratch| {
            options.model.iter().try_for_each(|model| meaning::turn_on(&options.binary, model, scratch))
        };
        let (score, queries) = ranking::ndcg(&notefold, collection, prepare)?;
        println!("nDCG@10: {score:.4} over {queries} queries");
        return Ok(());
    }
    if options.tour {
        return tour::run(&notefold, options.seed);
    }
    if options.load.load {
        return options.sizes.iter().try_for_each(|&notes| options.load.run(&notefold, notes, options.seed));
    }
    match (&options.model, &options.vectors_of) {
        (Some(model), Some(texts)) => return meaning::print_vectors(model, texts),
        (Some(model), None) => return meaning::time_queries(&options, &notefold, model),
        (None, _) => {}
    }

    let mut servers = vec![notefold];
    if let Some(file) = &options.peers {
        servers.extend(Server::peers(file)?);
    }
    let mut rows = Row::value_variants().to_vec();
    rows.retain(|row| options.only.is_empty() || options.only.contains(row));
    let run = Run { options: &options, servers: &servers };
    let ours = if options.vault.is_empty() {
        rows.retain(|row| *row != Row::Titles || options.only.contains(row));
        run.generated(&rows)?
    } else {
        options.vault.iter().map(|vault| run.real(vault, &rows)).collect::<Result<_>>()?
    };
    ensure!(ours.iter().flat_map(Column::values).all(Result::is_ok), "Notefold answered wrongly");
    Ok(())
}

/// Each method prints its tables and returns Notefold's figures.
struct Run<'a> {
    options: &'a Options,
    servers: &'a [Server],
}

impl Run<'_> {
    fn generated(&self, rows: &[Row]) -> Result<Vec<Column>> {
        let mut sizes = Vec::new();
        for &size in &self.options.sizes {
            let mut original = Scratch::new()?;
            let facts = Generator::new(self.options.seed).fill(&mut original, size)?;
            sizes.push((size, self.compare("Generated", &original.vault, &facts, rows)?));
        }
        if sizes.len() > 1 {
            report::scaling(&sizes);
        }
        Ok(sizes.into_iter().map(|(_, column)| column).collect())
    }

    fn real(&self, vault: &Path, rows: &[Row]) -> Result<Column> {
        let name = vault.file_name().unwrap_or(vault.as_os_str()).to_string_lossy();
        let (with_added, as_it_is): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.needs_generated_notes());
        let mut ours = Column::new();
        if !as_it_is.is_empty() {
            ours.extend(self.compare(&name, vault, &Facts::default(), &as_it_is)?);
        }
        if !with_added.is_empty() {
            let mut original = Scratch::copy_of(vault)?;
            let facts = Generator::new(self.options.seed).fill(&mut original, ADDED_TO_REAL_VAULT)?;
            let name = format!("{name} with generated notes added");
            ours.extend(self.compare(&name, &original.vault, &facts, &with_added)?);
        }
        Ok(ours)
    }

    fn compare(&self, name: &str, vault: &Path, facts: &Facts, rows: &[Row]) -> Result<Column> {
        let options = self.options;
        let corpus = &Corpus::read(vault, options.seed, options.samples)?;
        let mut columns = Vec::new();
        for server in self.servers {
            let scratch = Scratch::copy_of(vault)?;
            columns.push(Trial { options, server, corpus, facts, scratch }.run(rows));
        }
        let (notes, bytes) = corpus.size();
        println!("\n### {name}: {notes} notes, {:.1} MB\n", bytes as f64 / 1e6);
        report::comparison(self.servers, &columns);
        Ok(columns.swap_remove(0))
    }
}
