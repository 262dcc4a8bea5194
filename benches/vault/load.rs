//! Many clients at once over HTTP on loopback. Each sends its next call as soon as it has checked the last answer.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::generate::{Facts, Generator};
use crate::http_client::HttpClient;
use crate::http_server::HttpServer;
use crate::scratch::Scratch;
use crate::server::Server;
use crate::usage;

/// Half of the writes go to this many notes, so that clients meet.
const CONTESTED_NOTES: usize = 10;
const MEMORY_SAMPLES: u32 = 6;

#[derive(Args)]
#[command(next_help_heading = "Load over HTTP")]
pub struct Load {
    /// Put the HTTP server under load, with one write in ten calls, and time nothing else
    #[arg(long, conflicts_with_all = ["only", "vault", "peers", "ranking"])]
    pub load: bool,
    /// Half speak protocol 2025-11-25 and half 2026-07-28
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=200))]
    clients: u32,
    /// Tokens that the clients share
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=200))]
    tokens: u32,
    /// With writes. A quarter as many without come first, to compare reads with
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
}

/// What the clients saw in one phase.
#[derive(Default)]
struct Tally {
    reads: Vec<Duration>,
    searches: Vec<Duration>,
    writes: Vec<Duration>,
    /// Each line that the server said it had appended, with the note's path.
    appended: Vec<(String, String)>,
}

impl Load {
    pub fn run(&self, server: &Server, notes: usize, seed: u64) -> Result<()> {
        let mut scratch = Scratch::new()?;
        let facts = Generator::new(seed).fill(&mut scratch, notes)?;
        let site = HttpServer::start(server, &scratch, self.tokens)?;
        let pid = site.pid();

        let users = (0..self.clients).zip(site.tokens.iter().cycle()).map(|(number, token)| {
            let client = HttpClient::connect(&site.url, token, number % 2 == 0)?;
            Ok(User { client, facts: &facts, rng: Rng::with_seed(seed ^ u64::from(number) << 32), number, calls: 0 })
        });
        let mut users: Vec<User> = users.collect::<Result<_>>()?;
        users[0].search(&facts.paths[0])?;
        usage::wait_until_quiet(pid);

        println!("\n### {} clients with {} tokens over HTTP: {notes} notes\n", self.clients, self.tokens);
        println!(
            "| Phase | Calls a second | Read p50, p99 | Search p50, p99 | Write p50, p99 | Resident MB, from start to end |"
        );
        println!("|---|---|---|---|---|---|");
        let span = Duration::from_secs(self.seconds);
        phase("reads only", &mut users, span / 4, false, pid)?;
        let Tally { appended, .. } = phase("one write in ten", &mut users, span, true, pid)?;
        check_files(&scratch.vault, &appended)?;
        println!("\nEvery answer was right, and each of the {} appended lines is in its file once.", appended.len());
        Ok(())
    }
}

/// Prints the phase's row. The first wrong answer or failed call is an error.
fn phase(name: &str, users: &mut [User], span: Duration, with_writes: bool, pid: u32) -> Result<Tally> {
    let started = Instant::now();
    let (mut all, mut memory) = (Tally::default(), Vec::new());
    thread::scope(|scope| {
        let working = users.iter_mut().map(|user| scope.spawn(move || user.work_until(started + span, with_writes)));
        let working: Vec<_> = working.collect();
        for sample in 0..=MEMORY_SAMPLES {
            thread::sleep((span * sample / MEMORY_SAMPLES).saturating_sub(started.elapsed()));
            memory.extend(usage::resident_bytes(pid).map(|bytes| (bytes / 1_000_000).to_string()));
        }
        working.into_iter().try_for_each(|thread| {
            let tally = thread.join().map_err(|_| anyhow!("a client panicked"))??;
            all.reads.extend(tally.reads);
            all.searches.extend(tally.searches);
            all.writes.extend(tally.writes);
            all.appended.extend(tally.appended);
            anyhow::Ok(())
        })
    })?;
    let rate = (all.reads.len() + all.searches.len() + all.writes.len()) as f64 / started.elapsed().as_secs_f64();
    let times = [&mut all.reads, &mut all.searches, &mut all.writes].map(|times| percentiles(times)).join(" | ");
    println!("| {} s, {name} | {rate:.0} | {times} | {} |", span.as_secs_f64(), memory.join(", "));
    Ok(all)
}

fn percentiles(times: &mut [Duration]) -> String {
    times.sort_unstable();
    let at = |percent: usize| times.get(times.len() * percent / 100).map(|time| time.as_secs_f64() * 1e3);
    at(50).zip(at(99)).map_or_else(String::new, |(median, tail)| format!("{median:.1}, {tail:.1} ms"))
}

fn check_files(vault: &Path, appended: &[(String, String)]) -> Result<()> {
    let mut by_path: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (line, path) in appended {
        by_path.entry(path).or_default().push(line);
    }
    for (path, mut expected) in by_path {
        let text = fs::read_to_string(vault.join(path))?;
        let mut found: Vec<&str> = text.lines().filter(|line| line.starts_with("- load")).collect();
        found.sort_unstable();
        expected.sort_unstable();
        ensure!(found == expected, "{path} has {} appended lines, not the {} sent", found.len(), expected.len());
    }
    Ok(())
}

struct User<'a> {
    client: HttpClient,
    facts: &'a Facts,
    rng: Rng,
    number: u32,
    calls: u32,
}

impl User<'_> {
    fn work_until(&mut self, end: Instant, with_writes: bool) -> Result<Tally> {
        let (mut tally, paths) = (Tally::default(), &self.facts.paths);
        while Instant::now() < end {
            self.calls += 1;
            let path = &paths[self.rng.usize(..paths.len())];
            // Clients start at different places in the round, so that they do not all write at once.
            match (self.calls + self.number) % 10 {
                0 if with_writes => {
                    let path = if self.rng.bool() { &paths[self.rng.usize(..CONTESTED_NOTES)] } else { path };
                    let line = format!("- load{}x{}", self.number, self.calls);
                    let arguments = json!({"id": path, "action": "append", "text": line});
                    tally.writes.push(self.client.call("edit_note", arguments)?.1);
                    tally.appended.push((line, path.clone()));
                }
                2 | 6 => tally.searches.push(self.search(path)?),
                4 => tally.reads.push(self.backlinks(path)?),
                8 => tally.reads.push(self.filter()?),
                _ => tally.reads.push(self.read(path)?),
            }
        }
        Ok(tally)
    }

    fn read(&mut self, path: &str) -> Result<Duration> {
        let (note, elapsed) = self.client.call("read_note", json!({"id": path}))?;
        ensure!(note["path"] == path && note["content"].is_string(), "reading {path} gave {note}");
        Ok(elapsed)
    }

    fn search(&mut self, path: &str) -> Result<Duration> {
        let title = Path::new(path).file_stem().unwrap_or_default().to_string_lossy().replace('-', " ");
        let (page, elapsed) = self.client.call("search_notes", json!({"query": title}))?;
        ensure!(paths_in(&page["notes"]).contains(path), "a search for its title missed {path}");
        Ok(elapsed)
    }

    fn backlinks(&mut self, path: &str) -> Result<Duration> {
        let (links, elapsed) = self.client.call("get_links", json!({"id": path}))?;
        let expected = self.facts.backlinks.get(path).cloned().unwrap_or_default();
        ensure!(paths_in(&links["backlinks"]) == expected, "wrong backlinks for {path}: {links}");
        Ok(elapsed)
    }

    fn filter(&mut self) -> Result<Duration> {
        let (category, members) = self.rng.choice(&self.facts.categories).context("no category")?;
        let arguments = json!({"category": category, "detail": "summary", "limit": 20});
        let (page, elapsed) = self.client.call("find_notes_by_tags", arguments)?;
        let is_right = page["total"] == members.len() && paths_in(&page["notes"]).is_subset(members);
        ensure!(is_right, "wrong notes for {category}");
        Ok(elapsed)
    }
}

fn paths_in(list: &Value) -> BTreeSet<String> {
    list.as_array().into_iter().flatten().filter_map(|entry| entry["path"].as_str()).map(String::from).collect()
}
