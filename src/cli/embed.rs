//! `notefold embed`.

use std::cell::RefCell;

use clap::Args;
use indicatif::ProgressBar;

use super::context::Context;
use super::terminal;
use crate::error::Result;
use crate::note::Audience;
use crate::vault::{EmbedProgress, Embedded};

#[derive(Args)]
pub(super) struct Embed {
    /// A sentence-transformers model on Hugging Face, or a folder that holds one
    /// [default: the one in use, else sentence-transformers/all-MiniLM-L6-v2]
    #[arg(long, value_name = "NAME_OR_FOLDER")]
    model: Option<String>,
    /// Turn search by meaning off, and delete this vault's vectors
    #[arg(long, conflicts_with = "model")]
    off: bool,
}

impl Embed {
    pub fn run(self, context: &Context) -> Result<()> {
        let client = context.client_for(Audience::Client)?;
        if self.off {
            client.vault().stop_embedding()?;
            if context.json {
                return terminal::print_json(&serde_json::json!({"off": true}));
            }
            return terminal::print("Search by meaning is off, and this vault's vectors are deleted.");
        }
        let bar = RefCell::new(None);
        let embedded = client.vault().embed(self.model.as_deref(), &|progress| show(&mut bar.borrow_mut(), progress));
        drop(bar);
        let embedded = embedded?;
        if embedded.tally.repaired {
            terminal::remark("The cache of vectors was damaged, and has been repaired.");
        }
        if context.json {
            return terminal::print_json(&embedded);
        }
        let Embedded { model, tally } = embedded;
        terminal::print_lines([
            format!("Search by meaning is on, with {model}."),
            format!("Notes with vectors: {} of {}.", tally.notes.saturating_sub(tally.waiting), tally.notes),
            format!("Passages embedded now: {}.", tally.embedded_passages),
        ])
    }
}

fn show(bar: &mut Option<ProgressBar>, progress: EmbedProgress) {
    let (doing, done, total) = match progress {
        EmbedProgress::Download { bytes, total } => ("Fetching the model (MB)", bytes / 1_000_000, total / 1_000_000),
        EmbedProgress::Notes(tally) => ("Embedding notes", (tally.notes - tally.waiting) as u64, tally.notes as u64),
    };
    bar.take_if(|bar| bar.message() != doing);
    bar.get_or_insert_with(|| terminal::progress(doing, total as usize)).set_position(done);
}
