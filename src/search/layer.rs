//! One immutable tantivy segment, and which of its documents are live under which slot.

use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use tantivy::directory::RamDirectory;
use tantivy::fastfield::AliveBitSet;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::indexer::merge_filtered_segments;
use tantivy::postings::TermInfo;
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::store::Compressor;
use tantivy::tokenizer::TokenizerManager;
use tantivy::{
    DocId, Index, IndexSettings, InvertedIndexReader, Segment, SegmentReader, TantivyDocument, TantivyError,
};
use tantivy_common::{BitSet, ReadOnlyBitSet};

use super::files::Files;
use super::tokens::NoteTokenizer;
use super::{Key, Load, Slot, names};

/// All of a note's text, with positions.
pub const TEXT: usize = 0;
/// The title and aliases once more, to be weighed on their own.
pub const NAMES: usize = 1;
const TOKENIZER: &str = "note";
/// A layer is finished early when its writer has grown by this much. Every layer costs each query a little, so a larger
/// vault gets larger ones.
const WRITER_BYTES: RangeInclusive<usize> = 3 << 20..=48 << 20;
const WRITER_BYTES_PER_NOTE: usize = 1_200;
/// In place of a slot, for a document that is not live.
const DEAD: Slot = Slot::MAX;

#[derive(Clone)]
pub struct Layer {
    pub files: Files,
    /// By document.
    pub keys: Vec<Key>,
    /// The fingerprints of titles and aliases, sorted.
    pub names: Vec<(u64, DocId)>,
    pub segment: Segment,
    pub fields: [Arc<InvertedIndexReader>; 2],
    lengths: [FieldNormReader; 2],
    slots: Vec<Slot>,
    live: usize,
    live_tokens: [u64; 2],
}

/// A new layer, none of it live yet, and the slots that its documents are meant for.
pub type Built = (Layer, Vec<Slot>);

impl Layer {
    pub fn open(files: Files, keys: Vec<Key>, names: Vec<(u64, DocId)>) -> tantivy::Result<Self> {
        let segment = Index::open(files.clone())?.searchable_segments()?.pop();
        let segment = segment
            .filter(|segment| segment.meta().max_doc() as usize == keys.len())
            .ok_or_else(|| TantivyError::InternalError("a layer lacks its documents".into()))?;
        let reader = SegmentReader::open(&segment)?;
        let [text, name] = [TEXT, NAMES].map(field);
        Ok(Self {
            fields: [reader.inverted_index(text)?, reader.inverted_index(name)?],
            lengths: [reader.get_fieldnorms_reader(text)?, reader.get_fieldnorms_reader(name)?],
            slots: vec![DEAD; keys.len()],
            live: 0,
            live_tokens: [0; 2],
            files,
            keys,
            names,
            segment,
        })
    }

    /// Indexes the notes one at a time, into as few layers as memory allows.
    pub fn build(notes: &[(Slot, Key)], load: &Load) -> tantivy::Result<Vec<Built>> {
        let loaded = notes.iter().filter_map(|&(slot, key)| Some((slot, key, load(slot)?)));
        let (mut loaded, mut built) = (loaded.peekable(), Vec::new());
        // This sizes only the first table of terms, which grows as needed.
        let table_budget = (notes.len() << 11).clamp(100 << 10, 4 << 20);
        let writer_bytes = (notes.len() * WRITER_BYTES_PER_NOTE).clamp(*WRITER_BYTES.start(), *WRITER_BYTES.end());
        while loaded.peek().is_some() {
            let (directory, tokenizers) = (RamDirectory::create(), TokenizerManager::new());
            tokenizers.register(TOKENIZER, NoteTokenizer);
            let mut writer = Index::builder()
                .schema(schema())
                .settings(settings())
                .tokenizers(tokenizers)
                .single_segment_index_writer(directory.clone(), table_budget)?;
            let limit = writer.mem_usage() + writer_bytes;
            let (mut slots, mut keys, mut names) = (Vec::new(), Vec::new(), Vec::new());
            for (doc, (slot, key, document)) in (0..).zip(loaded.by_ref()) {
                let mut fields = TantivyDocument::new();
                document.texts().for_each(|text| fields.add_text(field(TEXT), text));
                document.names().for_each(|name| fields.add_text(field(NAMES), name));
                writer.add_document(fields)?;
                names.extend(names::fingerprints(&document).map(|name| (name, doc)));
                slots.push(slot);
                keys.push(key);
                if writer.mem_usage() > limit {
                    break;
                }
            }
            names.sort_unstable();
            names.dedup();
            let files = Files::of(&writer.finalize()?, &directory)?;
            built.push((Self::open(files, keys, names)?, slots));
        }
        Ok(built)
    }

    /// One layer of the live documents of `layers`, with no trace of the dead ones.
    pub fn merge(layers: &[Self]) -> tantivy::Result<Built> {
        let (mut slots, mut keys, mut names) = (Vec::new(), Vec::new(), Vec::new());
        let mut filters = Vec::new();
        for layer in layers {
            let mut alive = BitSet::with_max_value(layer.keys.len() as u32);
            let mut renumbered = vec![None; layer.keys.len()];
            for (doc, &key) in (0..).zip(&layer.keys) {
                if let Some(slot) = layer.slot(doc) {
                    alive.insert(doc);
                    renumbered[doc as usize] = Some(keys.len() as DocId);
                    slots.push(slot);
                    keys.push(key);
                }
            }
            let kept = |&(name, doc): &(u64, DocId)| Some((name, (*renumbered.get(doc as usize)?)?));
            names.extend(layer.names.iter().filter_map(kept));
            filters.push(Some(AliveBitSet::from(ReadOnlyBitSet::from(&alive))));
        }
        names.sort_unstable();
        let segments: Vec<_> = layers.iter().map(|layer| layer.segment.clone()).collect();
        let directory = RamDirectory::create();
        let index = merge_filtered_segments(&segments, settings(), filters, directory.clone())?;
        Ok((Self::open(Files::of(&index, &directory)?, keys, names)?, slots))
    }

    /// The slot of a document, if it is live.
    pub fn slot(&self, doc: DocId) -> Option<Slot> {
        self.slots.get(doc as usize).copied().filter(|&slot| slot != DEAD)
    }

    /// Makes a dead document live.
    pub fn revive(&mut self, doc: DocId, slot: Slot) {
        self.slots[doc as usize] = slot;
        self.live += 1;
        for field in [TEXT, NAMES] {
            self.live_tokens[field] += u64::from(self.lengths[field].fieldnorm(doc));
        }
    }

    /// Makes a live document dead.
    pub fn retire(&mut self, doc: DocId) {
        self.slots[doc as usize] = DEAD;
        self.live -= 1;
        for field in [TEXT, NAMES] {
            self.live_tokens[field] -= u64::from(self.lengths[field].fieldnorm(doc));
        }
    }

    pub fn live(&self) -> usize {
        self.live
    }

    pub fn has_dead(&self) -> bool {
        self.live < self.keys.len()
    }

    pub fn live_tokens(&self, field: usize) -> u64 {
        self.live_tokens[field]
    }

    /// A fifth of it is dead.
    pub fn is_wasteful(&self) -> bool {
        self.live * 5 < self.keys.len() * 4 || self.live_tokens[TEXT] * 5 < self.fields[TEXT].total_num_tokens() * 4
    }

    /// The lengths of a document's fields, on tantivy's one-byte scale.
    pub fn length_ids(&self, doc: DocId) -> [u8; 2] {
        [TEXT, NAMES].map(|field| self.lengths[field].fieldnorm_id(doc))
    }

    /// The live notes with a title or alias of this fingerprint.
    pub fn named(&self, fingerprint: u64) -> impl Iterator<Item = Slot> {
        let first = self.names.partition_point(|&(name, _)| name < fingerprint);
        let equal = self.names[first..].iter().take_while(move |(name, _)| *name == fingerprint);
        equal.filter_map(|&(_, doc)| self.slot(doc))
    }

    /// Visits each live note that has a term, with the number of its occurrences.
    pub fn each_posting(&self, field: usize, term: &TermInfo, mut visit: impl FnMut(Slot, u32)) -> io::Result<()> {
        let mut block = self.fields[field].read_block_postings_from_terminfo(term, IndexRecordOption::WithFreqs)?;
        while !block.docs().is_empty() {
            for (&doc, &count) in block.docs().iter().zip(block.freqs()) {
                if let Some(slot) = self.slot(doc) {
                    visit(slot, count);
                }
            }
            block.advance();
        }
        Ok(())
    }

    /// How many live notes have a term in their text.
    pub fn live_count(&self, term: &TermInfo) -> io::Result<usize> {
        if !self.has_dead() {
            return Ok(term.doc_freq as usize);
        }
        let mut count = 0;
        self.each_posting(TEXT, term, |_, _| count += 1)?;
        Ok(count)
    }

    /// Whether any live note has a term in its text.
    pub fn is_live(&self, term: &TermInfo) -> io::Result<bool> {
        Ok(term.doc_freq as usize > self.keys.len() - self.live || self.live_count(term)? > 0)
    }
}

pub fn field(number: usize) -> Field {
    Field::from_field_id(number as u32)
}

fn schema() -> Schema {
    let indexed = |record| {
        let indexing = TextFieldIndexing::default().set_tokenizer(TOKENIZER).set_index_option(record);
        TextOptions::default().set_indexing_options(indexing)
    };
    let mut schema = Schema::builder();
    schema.add_text_field("text", indexed(IndexRecordOption::WithFreqsAndPositions));
    schema.add_text_field("names", indexed(IndexRecordOption::WithFreqs));
    schema.build()
}

/// Nothing is stored, so the store needs neither compression nor a thread.
fn settings() -> IndexSettings {
    IndexSettings {
        docstore_compression: Compressor::None,
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    }
}
