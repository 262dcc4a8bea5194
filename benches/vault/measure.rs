//! Takes one server through the rows, on its own copy of the vault, and checks each timed answer.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use crate::client::{Answer, Client};
use crate::corpus::{Corpus, Query, strings};
use crate::generate::{Facts, Generator, Groups};
use crate::row::{Column, Figure, Row, median};
use crate::scratch::Scratch;
use crate::server::{Server, is_installed, run_timed};
use crate::{Options, ranking, usage};

const COMMANDS: usize = 15;
/// Fewer than of other calls, since a peer may take a second to notice each.
const OUTSIDE_EDITS: usize = 20;

pub struct Trial<'a> {
    pub options: &'a Options,
    pub server: &'a Server,
    pub corpus: &'a Corpus,
    pub facts: &'a Facts,
    pub scratch: Scratch,
}

impl Trial<'_> {
    pub fn run(&self, rows: &[Row]) -> Column {
        let applies = |row: &Row| match row {
            Row::Titles => self.server.ours,
            Row::SearchCommand | Row::FindCommand => self.server.ours && is_installed("rg"),
            Row::Memory | Row::Idle => cfg!(target_os = "linux"),
            _ => self.server.offers(row.call()),
        };
        let rows: Vec<_> = rows.iter().copied().filter(applies).collect();
        let mut column = Column::new();
        if let Err(error) = self.fill(&rows, &mut column) {
            for row in rows {
                column.entry(row).or_insert_with(|| Err(anyhow!("{error:#}")));
            }
        }
        column
    }

    fn fill(&self, rows: &[Row], column: &mut Column) -> Result<()> {
        let mut record = |row: Row, measure: &mut dyn FnMut() -> Result<Figure>| {
            if rows.contains(&row) {
                eprintln!("{}: {}", self.server.name, row.label());
                column.insert(row, measure());
            }
        };
        let starts = self.options.starts;
        record(Row::FirstStart, &mut || timed(0..starts, |_| Ok(self.first_start()?.1)));
        record(Row::LaterStart, &mut || self.later_starts());

        // One process builds its index and serves every call, so its peak covers both.
        let (mut session, _) = self.first_start()?;
        let client = &mut session;
        usage::wait_until_quiet(client.pid);
        let Self { corpus, facts, options, .. } = *self;
        record(Row::Search, &mut || timed(&corpus.queries, |query| Ok(self.search(client, query)?.elapsed)));
        record(Row::Tag, &mut || self.filter(client, "tag", &facts.hashtags));
        record(Row::Category, &mut || self.filter(client, "category", &facts.categories));
        record(Row::Read, &mut || self.read(client));
        record(Row::Backlinks, &mut || self.backlinks(client));
        record(Row::SearchCommand, &mut || self.search_command());
        record(Row::FindCommand, &mut || self.find_command());
        record(Row::Titles, &mut || ranking::titles(client));

        let mut generator = Generator::new(options.seed);
        record(Row::OutsideEdit, &mut || self.outside_edit(client, &mut generator));
        record(Row::Create, &mut || self.create(client, &mut generator));
        record(Row::Update, &mut || self.update(client));
        record(Row::Append, &mut || self.append(client, &mut generator));

        usage::wait_until_quiet(client.pid);
        record(Row::Memory, &mut || usage::peak_bytes(client.pid).map(Figure::Bytes).context("the server has exited"));
        record(Row::Idle, &mut || {
            let used = usage::cpu_during(client.pid, Duration::from_secs(5));
            used.map(Figure::Time).context("the server has exited")
        });
        drop(session);

        record(Row::Handshake, &mut || timed(0..3 * starts, |_| Ok(self.server.start(&self.scratch)?.handshake)));
        Ok(())
    }

    fn first_start(&self) -> Result<(Client, Duration)> {
        self.scratch.forget_caches()?;
        let started = Instant::now();
        self.server.prepare(&self.scratch)?;
        self.start_and_search(started)
    }

    fn later_starts(&self) -> Result<Figure> {
        usage::wait_until_quiet(self.first_start()?.0.pid);
        timed(0..self.options.starts, |_| {
            let (client, time) = self.start_and_search(Instant::now())?;
            usage::wait_until_quiet(client.pid);
            Ok(time)
        })
    }

    fn start_and_search(&self, started: Instant) -> Result<(Client, Duration)> {
        let mut client = self.server.start(&self.scratch)?;
        let query = &self.corpus.queries[0];
        let answer = self.until_right(Duration::from_secs(120), || self.search(&mut client, query))?;
        Ok((client, answer.received - started))
    }

    /// A peer may answer wrongly while its index catches up. Notefold gets one try.
    fn until_right(&self, limit: Duration, mut ask: impl FnMut() -> Result<Answer>) -> Result<Answer> {
        let started = Instant::now();
        let gone = |error: &anyhow::Error| {
            error.downcast_ref().is_some_and(|io: &io::Error| io.kind() != io::ErrorKind::InvalidData)
        };
        loop {
            match ask() {
                Err(error) if !self.server.ours && !gone(&error) && started.elapsed() < limit => {
                    thread::sleep(Duration::from_millis(5));
                }
                outcome => return outcome,
            }
        }
    }

    fn search(&self, client: &mut Client, query: &Query) -> Result<Answer> {
        let answer = self.server.call(client, "search", &[("q", &query.text())])?;
        self.corpus.check_search(query, &answer.value)?;
        if self.server.ours {
            let hits = answer.value["notes"].as_array().context("no list of notes")?;
            let total = answer.value["total"].as_u64().context("no total")?;
            ensure!(hits.len() as u64 == total.min(10), "{} of {total} hits", hits.len());
            ensure!(hits.iter().all(|hit| hit["snippet"].is_string()), "a hit has no snippet");
        }
        Ok(answer)
    }

    /// Asks for the rarest tags that fill a page, since some peers cannot limit their answer.
    fn filter(&self, client: &mut Client, call: &str, groups: &Groups) -> Result<Figure> {
        let page = groups.values().map(|paths| paths.len()).max().unwrap_or(0).min(100);
        let mut tags: Vec<_> = groups.iter().filter(|(_, paths)| paths.len() >= page).collect();
        tags.sort_by_key(|(_, paths)| paths.len());
        timed(tags.iter().take(20).cycle().take(self.options.samples), |(tag, paths)| {
            let answer = self.server.call(client, call, &[("tag", tag)])?;
            let found = self.corpus.named_in(&answer.value);
            ensure!(found.len() >= page, "{} notes for {tag}, not {page}", found.len());
            ensure!(found.is_subset(paths), "a note without {tag}");
            let total = &answer.value["total"];
            ensure!(!self.server.ours || *total == paths.len(), "a total of {total} for {tag}");
            Ok(answer.elapsed)
        })
    }

    fn read(&self, client: &mut Client) -> Result<Figure> {
        timed(&self.corpus.reads, |(path, last_line)| {
            let answer = self.server.call(client, "read", &[("path", path)])?;
            let whole = strings(&answer.value).iter().any(|text| text.contains(last_line));
            ensure!(whole, "{path} came without its last line");
            Ok(answer.elapsed)
        })
    }

    fn backlinks(&self, client: &mut Client) -> Result<Figure> {
        let targets = self.facts.backlinks.iter();
        let step = (targets.len() / self.options.samples).max(1);
        timed(targets.step_by(step).take(self.options.samples), |(path, sources)| {
            let answer = self.server.call(client, "backlinks", &[("path", path)])?;
            let mut found = self.corpus.named_in(&answer.value);
            found.remove(path);
            ensure!(found == *sources, "backlinks of {path}: {found:?}, not {sources:?}");
            Ok(answer.elapsed)
        })
    }

    fn outside_edit(&self, client: &mut Client, generator: &mut Generator) -> Result<Figure> {
        timed(self.corpus.reads.iter().take(OUTSIDE_EDITS), |(path, _)| {
            let (file, word) = (self.scratch.vault.join(path), generator.new_word());
            let text = [fs::read(&file)?, format!("\n{word}\n").into_bytes()].concat();
            fs::write(file, text)?;
            let saved = Instant::now();
            let answer = self.until_right(Duration::from_secs(10), || {
                let answer = self.server.call(client, "search", &[("q", &word)])?;
                let shown = self.corpus.named_in(&answer.value).contains(path);
                ensure!(shown, "a search missed the edit of {path}");
                Ok(answer)
            })?;
            Ok(answer.received - saved)
        })
    }

    fn create(&self, client: &mut Client, generator: &mut Generator) -> Result<Figure> {
        let paths = (0..self.options.samples).map(|number| format!("created-{number}.md"));
        self.writes(paths, |path, file| {
            let (title, content) = (path.trim_end_matches(".md"), generator.prose(22));
            let values = [("path", path), ("title", title), ("content", &content)];
            let answer = self.server.call(client, "create", &values)?;
            ensure!(fs::read_to_string(file)?.contains(&content), "{path} lacks its content");
            Ok(answer.elapsed)
        })
    }

    fn update(&self, client: &mut Client) -> Result<Figure> {
        let has = |file: &Path, priority: &str| -> Result<bool> {
            let text = fs::read_to_string(file)?;
            Ok(text.lines().any(|line| line.starts_with("priority:") && line.contains(priority)))
        };
        self.writes(self.facts.paths.iter().take(self.options.samples).cloned(), |path, file| {
            let new = if has(file, "soon")? { "maybe" } else { "soon" };
            let answer = self.server.call(client, "update", &[("path", path), ("new", new)])?;
            ensure!(has(file, new)?, "{path} lacks its new priority");
            Ok(answer.elapsed)
        })
    }

    fn append(&self, client: &mut Client, generator: &mut Generator) -> Result<Figure> {
        self.writes(self.corpus.reads.iter().map(|(path, _)| path.clone()), |path, file| {
            let line = generator.prose(1);
            let answer = self.server.call(client, "append", &[("path", path), ("content", &line)])?;
            let appended = fs::read_to_string(file)?.trim_end().ends_with(&line);
            ensure!(appended, "{path} does not end with the appended line");
            Ok(answer.elapsed)
        })
    }

    fn search_command(&self) -> Result<Figure> {
        self.commands(self.corpus.queries.iter().map(|query| {
            let text = query.text();
            let (printed, time) = self.server.run_command(&["search", "--json", &text], &self.scratch)?;
            self.corpus.check_search(query, &serde_json::from_str(&printed)?)?;
            Ok((text.replace(' ', "|"), time))
        }))
    }

    fn find_command(&self) -> Result<Figure> {
        self.commands(self.facts.hashtags.iter().map(|(tag, paths)| {
            let (printed, time) = self.server.run_command(&["find", "--hashtag", tag], &self.scratch)?;
            let found = printed.lines().filter_map(|line| line.split('\t').next()).map(String::from).collect();
            ensure!(*paths == found, "other notes for {tag}");
            Ok((tag.clone(), time))
        }))
    }

    /// Each run gives a pattern for the same question, which ripgrep then looks for in the same files.
    fn commands(&self, runs: impl Iterator<Item = Result<(String, Duration)>>) -> Result<Figure> {
        let (mut times, mut theirs) = (Vec::new(), Vec::new());
        for run in runs.take(COMMANDS) {
            let (pattern, time) = run?;
            let mut ripgrep = Command::new("rg");
            ripgrep.args(["--no-config", "--ignore-case", "--files-with-matches", &pattern]).arg(&self.scratch.vault);
            times.push(time);
            theirs.push(run_timed(ripgrep)?.1);
        }
        Ok(Figure::Beside { time: median(times)?, yardstick: ("ripgrep's", median(theirs)?) })
    }

    /// Follows each write with a bare one of the same bytes, so that both meet the same disk.
    fn writes(
        &self,
        paths: impl Iterator<Item = String>,
        mut write: impl FnMut(&str, &Path) -> Result<Duration>,
    ) -> Result<Figure> {
        let (mut times, mut bare) = (Vec::new(), Vec::new());
        for path in paths {
            let file = self.scratch.vault.join(&path);
            times.push(write(&path, &file)?);
            bare.push(bare_write(&self.scratch.beside, &fs::read(file)?)?);
        }
        Ok(Figure::Beside { time: median(times)?, yardstick: ("a bare", median(bare)?) })
    }
}

fn timed<T>(inputs: impl IntoIterator<Item = T>, time: impl FnMut(T) -> Result<Duration>) -> Result<Figure> {
    median(inputs.into_iter().map(time).collect::<Result<_>>()?).map(Figure::Time)
}

/// The least that a durable, atomic write can cost.
fn bare_write(folder: &Path, bytes: &[u8]) -> io::Result<Duration> {
    let (temporary, target) = (folder.join("note.tmp"), folder.join("note.md"));
    let started = Instant::now();
    let mut file = File::create(&temporary)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(temporary, target)?;
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(started.elapsed())
}
