//! The vectors of a vault's passages, in a file that processes share, and each one's copy of it in memory.
//!
//! Vectors go by the hash of their text, and notes by the hash of their path and bytes, so nothing here can be stale.
//! Readers take no lock. One writer at a time appends, or swaps in a new file without what is no longer needed.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use parking_lot::{RwLock, RwLockReadGuard};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::model::unit;
use super::records::{HEADER_BYTES, Header, Placed, Record};
use super::{Closeness, Passage, invalid};
use crate::note::Revision;
use crate::path::VaultPath;
use crate::whole_file::already_gone;

const FILE: &str = "vectors";
const NEXT_FILE: &str = "vectors.next";
const LOCK_FILE: &str = "vectors.lock";
/// Keeps a sum of products with bytes within 32 bits, for any model's number of dimensions.
const QUERY_RANGE: f32 = 2047.0;

pub type Key = u128;

/// Gives a unit vector for each text.
pub type Embed<'a> = dyn Fn(&[&str]) -> io::Result<Vec<Vec<f32>>> + 'a;

pub fn note_key(path: &VaultPath, revision: Revision) -> Key {
    xxh3_128_with_seed(path.as_str().as_bytes(), revision.bits())
}

fn text_key(text: &str) -> Key {
    xxh3_128(text.as_bytes())
}

pub struct Vectors {
    folder: PathBuf,
    model: u64,
    table: RwLock<Table>,
}

/// What has been read of the file.
#[derive(Default)]
pub struct Table {
    dimensions: usize,
    generation: Option<u128>,
    /// Where the last sound record ends.
    end: u64,
    length: u64,
    is_damaged: bool,
    /// In the order of the file, each with its scale.
    rows: IndexMap<Key, f32, foldhash::fast::RandomState>,
    /// A byte for each dimension: a quarter of the memory, and an error of about 0.001 in a cosine.
    values: Vec<u8>,
    notes: HashMap<Key, Box<[Placed]>>,
}

/// The right to change the file, until it is dropped.
pub struct VectorsWriter<'a> {
    vectors: &'a Vectors,
    /// The file was damaged. The next change cuts it back to what is sound.
    pub has_repaired: bool,
    _lock: File,
}

impl Vectors {
    /// Touches no file.
    pub fn new(folder: PathBuf, model: u64, dimensions: usize) -> Vectors {
        Vectors { folder, model, table: RwLock::new(Table { dimensions, ..Table::default() }) }
    }

    /// With all that any process has written so far.
    pub fn current(&self) -> io::Result<RwLockReadGuard<'_, Table>> {
        let mut table = self.table.write();
        table.follow(&self.folder.join(FILE), self.model)?;
        Ok(parking_lot::RwLockWriteGuard::downgrade(table))
    }

    pub fn lock(&self) -> io::Result<VectorsWriter<'_>> {
        let lock = lock_file(&self.folder)?;
        lock.lock()?;
        self.writer(lock)
    }

    /// `None` while another writer is at work.
    pub fn try_lock(&self) -> io::Result<Option<VectorsWriter<'_>>> {
        let lock = lock_file(&self.folder)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            outcome => self.writer(outcome.map(|()| lock)?).map(Some),
        }
    }

    fn writer(&self, lock: File) -> io::Result<VectorsWriter<'_>> {
        // With the lock held, a record that is not all there will never be.
        let has_repaired = self.current().map(|table| table.is_damaged || table.end < table.length)?;
        Ok(VectorsWriter { vectors: self, has_repaired, _lock: lock })
    }

    /// Deletes the vectors in `folder`, once any writer has finished.
    pub fn discard(folder: &Path) -> io::Result<()> {
        let lock = lock_file(folder)?;
        lock.lock()?;
        [FILE, NEXT_FILE].into_iter().try_for_each(|name| fs::remove_file(folder.join(name)).or_else(already_gone))
    }
}

fn lock_file(folder: &Path) -> io::Result<File> {
    File::options().create(true).write(true).truncate(false).open(folder.join(LOCK_FILE))
}

impl VectorsWriter<'_> {
    /// Embeds the passages that have no vector yet, and returns how many those were.
    pub fn add(&self, notes: &[(Key, Vec<Passage>)], embed: &Embed) -> io::Result<usize> {
        let is_sound = self.vectors.current().map(|table| table.generation.is_some() && table.end == table.length)?;
        if !is_sound {
            self.rewrite(&|_| true)?;
        }
        let table = self.vectors.current()?;
        let mut new = IndexMap::<Key, &str>::new();
        let mut records = Vec::new();
        for (key, passages) in notes {
            let mut placed = Vec::new();
            for Passage { text, line } in passages {
                let key = text_key(text);
                let row = table.rows.get_index_of(&key);
                let row = row.unwrap_or_else(|| table.rows.len() + new.insert_full(key, text).0);
                placed.push(Placed { row: row as u32, line: *line });
            }
            records.push(Record::Note { key: *key, passages: placed });
        }
        drop(table);
        let mut bytes = Vec::new();
        for (&key, vector) in new.keys().zip(embed(&new.values().copied().collect::<Vec<_>>())?) {
            let scale = largest(&vector) / f32::from(i8::MAX);
            let values: Vec<u8> = vector.iter().map(|value| ((value / scale).round() as i8).cast_unsigned()).collect();
            Record::Vector { key, scale, values: &values }.write(&mut bytes)?;
        }
        records.iter().try_for_each(|record| record.write(&mut bytes))?;
        // Not synced: what a crash tears fails its checksum, and is embedded again.
        File::options().append(true).open(self.vectors.folder.join(FILE))?.write_all(&bytes)?;
        Ok(new.len())
    }

    /// Drops all but these notes and their vectors.
    pub fn keep_only(&self, notes: &HashSet<Key>) -> io::Result<()> {
        self.rewrite(&|key| notes.contains(key))
    }

    fn rewrite(&self, is_kept: &dyn Fn(&Key) -> bool) -> io::Result<()> {
        let Vectors { folder, model, .. } = self.vectors;
        let table = self.vectors.current()?;
        let notes = || table.notes.iter().filter(|(key, _)| is_kept(key));
        let rows: IndexSet<u32> = notes().flat_map(|(_, passages)| passages).map(|passage| passage.row).collect();
        // Made in memory, so that no search waits for the disk.
        let mut bytes = Vec::with_capacity(table.end as usize);
        Header { model: *model, generation: uuid::Uuid::new_v4().as_u128() }.write(&mut bytes)?;
        for &row in &rows {
            let (&key, &scale) = table.rows.get_index(row as usize).ok_or_else(|| invalid("a missing vector"))?;
            Record::Vector { key, scale, values: table.values_of(row) }.write(&mut bytes)?;
        }
        for (&key, passages) in notes() {
            let moved = |old: &Placed| Some(Placed { row: rows.get_index_of(&old.row)? as u32, ..*old });
            Record::Note { key, passages: passages.iter().filter_map(moved).collect() }.write(&mut bytes)?;
        }
        drop(table);
        let mut file = File::create(folder.join(NEXT_FILE))?;
        file.write_all(&bytes)?;
        file.sync_all()?;
        fs::rename(folder.join(NEXT_FILE), folder.join(FILE))
    }
}

impl Table {
    fn clear(&mut self) {
        *self = Table { dimensions: self.dimensions, ..Table::default() };
    }

    fn follow(&mut self, path: &Path, model: u64) -> io::Result<()> {
        let mut file = match File::open(path) {
            Ok(file) => file,
            Err(error) => {
                self.clear();
                return already_gone(error);
            }
        };
        let length = file.metadata()?.len();
        let header = Header::read(&mut file);
        let Some(header) = header.as_ref().ok().filter(|header| header.model == model) else {
            self.clear();
            self.is_damaged = header.is_err();
            return Ok(());
        };
        if self.generation != Some(header.generation) || length < self.end {
            self.clear();
            (self.generation, self.end) = (Some(header.generation), HEADER_BYTES);
            self.values.reserve_exact(length as usize);
        }
        (self.length, self.is_damaged) = (length, false);
        file.seek(SeekFrom::Start(self.end))?;
        let (mut file, mut buffer) = (BufReader::with_capacity(64 << 10, file), Vec::new());
        while self.end < length {
            match Record::read(&mut file, &mut buffer).and_then(|(record, size)| self.take(record).map(|()| size)) {
                Ok(size) => self.end += size,
                Err(error) => {
                    self.is_damaged = error.kind() != io::ErrorKind::UnexpectedEof;
                    break;
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, record: Record) -> io::Result<()> {
        match record {
            Record::Vector { key, scale, values }
                if values.len() == self.dimensions && !self.rows.contains_key(&key) =>
            {
                self.rows.insert(key, scale);
                self.values.extend(values);
            }
            Record::Note { key, passages } if passages.iter().all(|placed| (placed.row as usize) < self.rows.len()) => {
                self.notes.insert(key, passages.into());
            }
            _ => return Err(invalid("a record that does not fit the ones before it")),
        }
        Ok(())
    }

    fn values_of(&self, row: u32) -> &[u8] {
        &self.values[row as usize * self.dimensions..][..self.dimensions]
    }

    pub fn is_damaged(&self) -> bool {
        self.is_damaged
    }

    pub fn has(&self, note: Key) -> bool {
        self.notes.contains_key(&note)
    }

    /// How many of these have no vector yet.
    pub fn count_new(&self, passages: &[Passage]) -> usize {
        passages.iter().filter(|passage| !self.rows.contains_key(&text_key(&passage.text))).count()
    }

    /// How many notes it holds besides these, such as earlier versions of them.
    pub fn count_besides(&self, notes: &HashSet<Key>) -> usize {
        self.notes.keys().filter(|key| !notes.contains(key)).count()
    }

    /// The mean direction of a note's passages.
    pub fn centre(&self, note: Key) -> Option<Vec<f32>> {
        let mut sum = vec![0.0; self.dimensions];
        for Placed { row, .. } in self.notes.get(&note)? {
            let values = self.values_of(*row).iter().map(|value| f32::from(value.cast_signed()));
            sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * self.rows[*row as usize]);
        }
        Some(unit(sum))
    }

    /// Tells for a note how close its closest passage comes to `target`, or `None` if it has no vectors.
    pub fn closeness_to(&self, target: &[f32]) -> impl Fn(Key) -> Option<Closeness> {
        let scale = largest(target) / QUERY_RANGE;
        let target: Vec<i16> = target.iter().map(|value| (value / scale).round() as i16).collect();
        move |note| {
            let closeness = |&Placed { row, line }: &Placed| Closeness {
                cosine: dot(&target, self.values_of(row)) as f32 * scale * self.rows[row as usize],
                line,
            };
            self.notes.get(&note)?.iter().map(closeness).max_by(|a, b| a.cosine.total_cmp(&b.cosine))
        }
    }
}

/// In integers, whose sums the compiler may reorder into vector instructions.
fn dot(left: &[i16], right: &[u8]) -> i32 {
    left.iter().zip(right).map(|(left, right)| i32::from(*left) * i32::from(right.cast_signed())).sum()
}

fn largest(vector: &[f32]) -> f32 {
    vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vector(text: &str) -> Vec<f32> {
        let mut rng = fastrand::Rng::with_seed(xxh3_128(text.as_bytes()) as u64);
        unit((0..64).map(|_| rng.f32() - 0.5).collect())
    }

    fn add(vectors: &Vectors, note: Key, texts: &[&str]) -> usize {
        let passages = (1..).zip(texts).map(|(line, text)| Passage { text: text.to_string(), line }).collect();
        let embed = |texts: &[&str]| Ok(texts.iter().map(|text| vector(text)).collect());
        vectors.lock().unwrap().add(&[(note, passages)], &embed).unwrap()
    }

    fn line_of(vectors: &Vectors, note: Key, text: &str) -> Option<u32> {
        let closeness = vectors.current().unwrap().closeness_to(&vector(text))(note)?;
        assert!((closeness.cosine - 1.0).abs() < 0.003, "{closeness:?}");
        Some(closeness.line)
    }

    #[test]
    fn processes_share_vectors_and_follow_a_rewrite() {
        let folder = tempfile::tempdir().unwrap();
        let [one, other, other_model] = [1, 1, 2].map(|model| Vectors::new(folder.path().into(), model, 64));
        assert_eq!(add(&one, 1, &["a", "b", "a"]), 2);
        assert_eq!(add(&other, 2, &["c", "b"]), 1);
        assert_eq!([line_of(&one, 2, "b"), line_of(&other_model, 2, "b")], [Some(2), None]);
        let writer = other.lock().unwrap();
        assert!(one.try_lock().unwrap().is_none());
        writer.keep_only(&[2].into_iter().collect()).unwrap();
        drop(writer);
        assert_eq!([line_of(&one, 1, "b"), line_of(&one, 2, "c")], [None, Some(1)]);
        assert_eq!(add(&one, 3, &["a", "b", "c"]), 1);
    }

    #[test]
    fn no_damage_gives_a_wrong_vector_or_outlasts_the_next_write() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Vectors::new(folder.path().into(), 1, 64);
        add(&open(), 1, &["a", "b"]);
        let sound = fs::read(folder.path().join(FILE)).unwrap();
        for at in (0..sound.len()).step_by(9) {
            let mut flipped = sound.clone();
            flipped[at] ^= 0x10;
            for bytes in [&flipped[..], &sound[..at]] {
                fs::write(folder.path().join(FILE), bytes).unwrap();
                let vectors = open();
                assert!(matches!(line_of(&vectors, 1, "b"), None | Some(2)));
                add(&vectors, 1, &["a", "b"]);
                assert_eq!(line_of(&open(), 1, "b"), Some(2));
            }
        }
    }
}
