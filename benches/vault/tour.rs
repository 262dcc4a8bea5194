//! Times every tool, command and page once, on a small vault and on one that is large in awkward ways.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::client::Client;
use crate::generate::Generator;
use crate::http_server::HttpServer;
use crate::scratch::Scratch;
use crate::server::{Server, run_timed};
use crate::{report, usage};

/// The large vault has this many times the notes, links and bytes of the small one.
const SCALE: usize = 100;
/// All in one folder.
const NOTES: usize = 500;
/// These link to one note, and share one tag.
const LINKING: usize = 50;
const CHECKED_OUT: usize = 200;
const LONG_NOTE_BYTES: usize = 100_000;

struct Tour<'a> {
    server: &'a Server,
    scratch: Scratch,
    scale: usize,
    long_query: String,
    times: IndexMap<String, Duration>,
}

pub fn run(server: &Server, seed: u64) -> Result<()> {
    let mut columns = Vec::new();
    for scale in [1, SCALE] {
        let mut tour = Tour::new(server, seed, scale)?;
        tour.tools()?;
        tour.pages()?;
        tour.commands()?;
        tour.git()?;
        columns.push((format!("{} notes", NOTES * scale), tour.times));
    }
    report::times(&columns);
    Ok(())
}

fn path_of(number: usize) -> String {
    format!("flat/note-{number}.md")
}

impl<'a> Tour<'a> {
    fn new(server: &'a Server, seed: u64, scale: usize) -> Result<Self> {
        let (mut scratch, mut generator) = (Scratch::new()?, Generator::new(seed));
        let mut rng = fastrand::Rng::with_seed(seed);
        let note = |topic: &str, body: &str| {
            format!("---\ncategory: work\ntype: note\npriority: soon\ntopics: [{topic}]\n---\n\n{body}\n")
        };
        scratch.add("schema.toml", include_bytes!("../../schema.toml"))?;
        for number in 0..NOTES * scale {
            let text = match number {
                _ if number < LINKING * scale => note("design", &format!("{} [[Hub]]", generator.prose(6))),
                _ if number % 10 == 0 => note(
                    "ai",
                    &(0..300).map(|_| rng.char('\u{4e00}'..'\u{5800}')).chain("数据库".chars()).collect::<String>(),
                ),
                _ => note("ai", &generator.prose(6)),
            };
            scratch.add(&path_of(number), text.as_bytes())?;
        }
        let mut long = String::new();
        while long.len() < LONG_NOTE_BYTES * scale {
            long += &format!("## Part {}\n\n{}\n\n", long.len(), generator.prose(20));
        }
        scratch.add("Long.md", note("mcp", &(long + "## Last\n\nThe needle-7 is here.")).as_bytes())?;
        scratch.add("Hub.md", note("mcp", &generator.prose(6)).as_bytes())?;
        let long_query = generator.prose(60).chars().take(2_000).collect();
        #[cfg(unix)]
        rustix::fs::sync();
        Ok(Tour { server, scratch, scale, long_query, times: IndexMap::new() })
    }

    fn record(&mut self, label: String, time: Duration, answer: &str, expected: &str) -> Result<()> {
        eprintln!("{label}: {time:.1?}");
        ensure!(answer.contains(expected), "{label}: no {expected} in {answer:.500}");
        self.times.insert(label, time);
        Ok(())
    }

    fn call(
        &mut self,
        client: &mut Client,
        (tool, what, arguments, expected): (&str, &str, Value, String),
    ) -> Result<()> {
        let answer = client.call(tool, &arguments)?;
        self.record(format!("`{tool}` {what}").trim_end().into(), answer.elapsed, &answer.value.to_string(), &expected)
    }

    fn tools(&mut self) -> Result<()> {
        let (linking, changed) = (LINKING * self.scale, CHECKED_OUT * self.scale);
        let total = |count: usize| format!("\"total\":{count}");
        let (client, all) = (&mut self.server.start(&self.scratch)?, NOTES * self.scale + 2);
        self.call(client, ("search_notes", "as the first call ever", json!({"query": "needle-7"}), "Long.md".into()))?;
        usage::wait_until_quiet(client.pid);
        let new = json!({"title": "New", "content": "x", "category": "work", "type": "idea", "priority": "soon"});
        let rename = json!({"action": "rename", "dimension": "topics", "values": ["design"], "new_value": "art"});
        let calls = [
            ("get_tag_schema", "", json!({}), "not-actionable".into()),
            ("list_tags", "", json!({}), format!("\"design\":{linking}")),
            ("vault_status", "", json!({}), format!("\"notes\":{all}")),
            ("find_notes_by_tags", "with no filter", json!({}), total(all)),
            ("find_notes_by_tags", "by title", json!({"sort": "title", "detail": "summary"}), total(all)),
            ("find_notes_by_tags", "with `where`", json!({"where": ["topics = design"]}), total(linking)),
            ("search_notes", "hitting the long note", json!({"query": "needle-7"}), "\"section\":\"Last\"".into()),
            ("search_notes", "in Chinese", json!({"query": "数据库"}), "数据库".into()),
            ("search_notes", "with 2,000 characters", json!({"query": self.long_query}), "snippet".into()),
            ("search_notes", "literally", json!({"query": "needle-7", "mode": "literal"}), total(1)),
            ("read_note", "on the long note", json!({"id": "Long.md"}), "next_offset".into()),
            ("read_note", "for its last section", json!({"id": "Long.md", "section": "Last"}), "needle-7".into()),
            ("get_links", "on the hub", json!({"id": "Hub.md"}), "note-0.md".into()),
            ("get_links", "with `related`", json!({"id": "Hub.md", "related": true}), "\"related\":[{".into()),
            ("create_note", "", new, "New.md".into()),
            ("delete_note", "", json!({"id": "New.md"}), "\"deleted\":true".into()),
            ("restore_note", "", json!({"id": "New.md"}), "\"content\":\"x\"".into()),
            ("update_note", "on the long note", json!({"id": "Long.md", "priority": "active"}), "\"changed\"".into()),
            ("edit_note", "on the long note", json!({"id": "Long.md", "action": "append", "text": "y"}), "+y".into()),
            ("move_note", "on the hub", json!({"id": "Hub.md", "to": "Centre.md"}), format!("_updated\":{linking}")),
            ("edit_tag_schema", "renaming the tag", rename, format!("_updated\":{linking}")),
            ("note_history", "", json!({}), "retag".into()),
        ];
        for call in calls {
            self.call(client, call)?;
            // The next call is timed without this one's indexing beside it.
            client.call("search_notes", &json!({"query": "settle"}))?;
        }
        for number in 0..changed {
            let file = self.scratch.vault.join(path_of(number));
            let text = fs::read_to_string(&file)? + "\ncheckedout\n";
            fs::remove_file(&file)?;
            fs::write(file, text)?;
        }
        self.call(client, ("search_notes", "after the checkout", json!({"query": "checkedout"}), total(changed)))?;
        usage::wait_until_quiet(client.pid);
        Ok(())
    }

    fn pages(&mut self) -> Result<()> {
        let site = HttpServer::start(self.server, &self.scratch, 1)?;
        site.page("search?query=settle")?;
        usage::wait_until_quiet(site.pid());
        for (address, expected) in [
            ("", "Recently changed"),
            ("search?query=checkedout&topics=art", "<mark>checkedout"),
            ("folder/flat", "note-0.md"),
            ("board?by=topics", "Show all"),
            ("note/Centre.md", "Linked from"),
            ("note/Long.md", "Part 0"),
            ("history/Long.md", "<ins>y</ins>"),
            ("problems", "All is in order"),
        ] {
            let started = Instant::now();
            let page = site.page(address)?;
            self.record(format!("`/ui/{address}`"), started.elapsed(), &page, expected)?;
        }
        Ok(())
    }

    /// Each is a whole process, with the cache that the last one left.
    fn commands(&mut self) -> Result<()> {
        for (line, expected) in [
            ("status", "notes"),
            ("schema", "art"),
            ("tags", "art"),
            ("find --topics art", "note-0.md"),
            ("search checkedout", "checkedout"),
            ("show Centre.md", "Centre"),
            ("links Centre.md", "note-0.md"),
            ("new Other --category work --type idea --priority soon --content x", "Created"),
            ("set Other.md --priority active", "Updated"),
            ("append Other.md more", "Added"),
            ("mv Other.md Else.md", "Moved"),
            ("rm Else.md", "Deleted"),
            ("restore Else.md", "Restored"),
            ("history", "restore"),
            ("check --json", "\"problems\":[]"),
            ("export all.json", "Wrote"),
            ("export copy", "file"),
            ("import all.json --vault second", "Added"),
            ("init copy", "copy"),
            ("edit Else.md", "Else.md"),
            ("setup cursor", "notefold"),
            ("token add reader", "notefold_"),
            ("completions bash", "art"),
        ] {
            self.command(line, "", expected)?;
        }
        Ok(())
    }

    fn command(&mut self, line: &str, what: &str, expected: &str) -> Result<()> {
        let mut command = self.server.command(&line.split(' ').collect::<Vec<_>>(), &self.scratch);
        // It reads the note and leaves it as it is, on every system.
        command.env("EDITOR", "git hash-object");
        let (printed, time) = run_timed(command)?;
        let label = format!("`notefold {}` {what}", line.split(" --").next().unwrap_or(line));
        self.record(label.trim_end().into(), time, &printed, expected)
    }

    /// With a remote in a folder beside the vault.
    fn git(&mut self) -> Result<()> {
        let (vault, remote) = (self.scratch.vault.clone(), self.scratch.beside.join("remote.git"));
        fs::write(
            self.scratch.home.join(".gitconfig"),
            "[user]\nname = tour\nemail = tour@example.com\n[gc]\nauto = 0\n",
        )?;
        let remote = remote.to_string_lossy();
        for words in [&["init"][..], &["init", "--bare", &remote], &["remote", "add", "origin", &remote]] {
            let mut git = Command::new("git");
            git.args(words).current_dir(&vault);
            run_timed(git)?;
        }
        self.command("setup git", "", "merge")?;
        self.command("sync", "for the first time", "pushed 1 commit")?;
        fs::write(vault.join("Else.md"), "Changed by hand.\n")?;
        self.command("sync", "after one edit", "pushed 1 commit")?;
        self.command("history Else.md", "with commits", "commit")
    }
}
