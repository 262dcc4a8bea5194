//! The commands for people: what they print, how they find the vault, and what they keep from the terminal.

use insta::assert_snapshot;
use serde_json::json;

use crate::sandbox::{SCHEMA, Sandbox};

const DOCKER: &str = "---\ncategory: work\ntype: reference\npriority: active\ntopics: [coding, design]\nstars: 4\n---\n\n\
                      Use multi-stage builds. See [[Plan]] and [[Nowhere]]. #tools\n\n## Caching\n\nOrder the layers.\n";
const PLAN: &str =
    "---\ntitle: The plan\ncategory: personal\ntype: todo\npriority: soon\n---\n\n- Learn Docker builds\n";

fn vault() -> Sandbox {
    Sandbox::new(&[("Docker tips.md", DOCKER), ("Projects/Plan.md", PLAN)])
}

#[test]
fn reading() {
    let vault = vault();
    assert_snapshot!(vault.prompt("").transcript(&[
        "status",
        "schema",
        "tags",
        "tags topics",
        "find --sort path",
        "find --priority soon --priority maybe",
        "find --topics coding,ai --where 'stars > 3' --hashtag tools",
        "search layers",
        "search --literal builds --category personal",
        "show 'docker tips'",
        "show 'Docker tips' --outline",
        "show 'Docker tips' --section Caching --content",
        "links 'Docker tips'",
        "links 'The plan'",
    ]));
    assert!(!vault.path(".notefold").exists());
}

#[test]
fn writing() {
    let vault = vault();
    assert_snapshot!(vault.prompt("").transcript(&[
        "new Groceries --category personal --type todo --priority soon -p due=soon <<< - milk",
        "append Groceries '- bread'",
        "append Groceries --prepend <<< For Friday:",
        "set Groceries --priority active --topics ai,mcp --unset due",
        "set Groceries --priority active",
        "set Groceries --unset topics --title Shopping",
        "show Shopping",
        "set 'The plan' --content 'Rest.' --dry-run",
        "set 'The plan' --content - <<< Rest.",
        "mv 'The plan' Archive/Old.md",
        "rm Shopping.md",
        "history --limit 4",
        "restore Shopping.md",
        "schema add topics rust go",
        "schema rename topics coding design making",
        "schema remove topics go",
        "schema",
        "show 'Docker tips' --content",
    ]));
}

#[test]
fn refusals() {
    let vault = vault();
    let before = vault.files();
    assert_snapshot!(vault.prompt("").transcript(&[
        "new Idea --category wrok",
        "find --catagory work",
        "find --priority son --json",
        "show Dokcer",
        "tags topcs",
        "set 'The plan'",
        "set 'The plan' --content -",
        "set 'The plan' --content x --expected-revision 000000000000",
        "append 'The plan' --dryrun",
        "rm 'The plan'",
        "mv 'The plan' ../outside",
        "restore Projects/Plan.md",
        "schema remove category work",
        "history --prune 6m",
    ]));
    assert!(vault.files() == before);
}

#[test]
fn colours() {
    let vault = vault();
    let prompt = vault.prompt("").with("CLICOLOR_FORCE", "1");
    assert_snapshot!(prompt.transcript(&["search layers", "append 'The plan' more --dry-run", "check"]));
}

#[test]
fn json_is_the_tools_own() {
    let vault = vault();
    let (prompt, mut server) = (vault.prompt(""), vault.serve());
    prompt.ok("append 'The plan' more");
    for (line, tool, arguments) in [
        ("show 'The plan'", "read_note", json!({"id": "The plan"})),
        ("find --category work", "find_notes_by_tags", json!({"category": "work"})),
        ("find --summary --limit 1", "find_notes_by_tags", json!({"detail": "summary", "limit": 1})),
        ("search docker builds", "search_notes", json!({"query": "docker builds"})),
        ("tags", "list_tags", json!({})),
        ("links 'Docker tips'", "get_links", json!({"id": "Docker tips"})),
        ("history", "note_history", json!({})),
        ("schema", "get_tag_schema", json!({})),
        ("rm Projects/Plan.md --dry-run", "delete_note", json!({"id": "Projects/Plan.md", "dry_run": true})),
    ] {
        assert_eq!(prompt.json(line), server.ok(tool, arguments), "{line}");
    }
}

#[test]
fn dimensions_are_flags_even_before_the_vault_is_named() {
    let vault = Sandbox::bare(&[("schema.toml", "[dimensions.project]\n[dimensions.json]\n[dimensions.edit]\n")]);
    let prompt = vault.prompt("..");
    let note = prompt.json("new A --project 'Moon, base' --tag json=x --tag edit=y --vault vault");
    assert_eq!(note["tags"], json!({"project": "Moon, base", "json": "x", "edit": "y"}));
    assert_eq!(prompt.json("find --edit y --vault=vault")["total"], 1);
    assert!(prompt.refused("find --category work --vault vault").contains("--category"));
    assert!(prompt.with("NOTEFOLD_VAULT", "vault").ok("new --help").contains("--project"));
}

#[test]
fn the_vault_is_found_from_the_current_folder() {
    let tree = Sandbox::bare(&[
        (".git/HEAD", ""),
        ("schema.toml", "[tables.of_another_program]\n"),
        ("code/src/main.rs", ""),
        ("notes/schema.toml", SCHEMA),
        ("notes/deep/down/A.md", ""),
    ]);
    for folder in ["notes", "notes/deep/down", "code/src", ""] {
        assert_eq!(tree.prompt(folder).json("find")["notes"][0]["path"], "deep/down/A.md", "{folder}");
    }
    assert!(tree.prompt("..").refused("find").contains("There is no vault"));
    tree.write("more/schema.toml", "[dimensions.broken");
    assert!(tree.prompt("code").refused("find").contains("several vaults"));
    assert_eq!(tree.prompt("more").json("status")["problem_count"], 1);
}

#[test]
fn paths_mean_what_the_shell_means() {
    let vault = Sandbox::new(&[("Plan.md", "top\n"), ("sub/Plan.md", "below\n")]);
    let below = vault.prompt("sub");
    assert_eq!(below.ok("show --content Plan.md"), "below\n");
    assert_eq!(below.ok("show --content ../Plan.md"), "top\n");
    assert_eq!(below.ok("show --content sub/Plan.md"), "below\n");
    assert_eq!(vault.prompt("..").ok("--vault vault show --content vault/Plan.md"), "top\n");
    assert_eq!(below.json("rm Plan.md")["path"], "sub/Plan.md");
    assert!(below.refused("rm Plan.md").contains("There is no note"));
    assert_eq!(below.json("restore Plan.md")["path"], "sub/Plan.md");
    assert_eq!(below.json("mv Plan.md New.md")["path"], "sub/New.md");
}

#[test]
fn a_person_sees_private_text() {
    let vault = Sandbox::new(&[("A.md", "---\nprivate: true\n---\nsecret\n")]);
    assert!(vault.prompt("").ok("search secret").starts_with("A.md:4: secret"));
}

#[test]
fn nothing_in_a_vault_can_drive_the_terminal() {
    const TRAP: &str = "\x1b]0;x\x07\u{9b}2J\u{202e}\x7f";
    let name = if cfg!(unix) { "trap\x1b[2J\r.md" } else { "trap.md" };
    let yaml = r"\e]0;x\a\x9b2J\u202e";
    let text = format!(
        "---\nid: a\ntitle: \"{yaml}\"\ncategory: \"{yaml}\"\n\"{yaml}\": \"{yaml}\"\n---\n# {TRAP}\nword {TRAP} [[{TRAP}]]\n"
    );
    let vault = Sandbox::bare(&[(name, &text), ("schema.toml", "[dimensions.category]\nvalues = ['a\u{202e}$(b)']")]);
    let prompt = vault.prompt("").with("CLICOLOR_FORCE", "1").with("USER", TRAP);
    let (missing, unknown) = (format!("show '{TRAP}x'"), format!("find '--{TRAP}'"));
    let lines = [
        "show a",
        "show a --outline",
        "find",
        "search word",
        "search -l word",
        "tags",
        "links a",
        "check",
        "schema",
        "append a x --dry-run",
        "append a x",
        "history",
        "new --help",
        "completions zsh",
        &missing,
        &unknown,
    ];
    let colour = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    for line in lines.iter().flat_map(|line| [line.to_string(), format!("{line} --json")]) {
        let output = prompt.run(&line);
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let is_harmful = |c: char| c.is_control() && c != '\n' && c != '\t' || c == '\u{202e}';
        assert!(!printed.is_empty() && !colour.replace_all(&printed, "").contains(is_harmful), "{line}: {printed:?}");
    }
    assert!(prompt.json("show a")["content"].as_str().unwrap().contains(TRAP));
    assert!(!prompt.ok("completions bash").contains("$(b)"));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let vault = Sandbox::new(&[("Long.md", &"A line of text.\n".repeat(50_000))]);
    for line in ["show Long", "show Long --json", "completions zsh"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = vault.prompt("").command(line).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn completions_know_the_vocabulary() {
    let vault = vault();
    for shell in ["bash", "zsh", "fish"] {
        assert!(vault.prompt("").ok(&format!("completions {shell}")).contains("not-actionable"), "{shell}");
    }
}

#[test]
fn init_starts_an_empty_vault_once() {
    let vault = Sandbox::bare(&[]);
    let prompt = vault.prompt("");
    assert_eq!(prompt.ok("init a/b --dry-run"), SCHEMA);
    assert!(!vault.path("a").exists());
    assert_snapshot!(prompt.transcript(&["init a/b", "init a/b"]));
    assert_eq!(vault.read("a/b/schema.toml"), SCHEMA);
    prompt.ok("init");
    assert!(vault.home.join("notefold/schema.toml").exists());
    vault.write("schema.toml", "[dimensions.a]\nrequierd = true");
    assert!(prompt.refused("init .").contains("Line 2"));
}

#[test]
fn init_proposes_the_vocabulary_in_use() {
    let vault = Sandbox::bare(&[("Secret.md", "---\nprivate: true\nstatus: lawsuit\n---\n")]);
    for number in 0..6 {
        let (status, room) = (["Draft", "draft", "\"done \\\"ish\\\"\""][number % 3], ["hall", "attic"][number % 2]);
        let tags = if number < 2 { "topic: ai\n" } else { "topics: [\"[[Rust]]\", ai]\n" };
        let others = format!(
            "due: 2027-01-0{}\nauthor: n{number}\ndraft: {}\nurl: https://example.com/{room}\n",
            number % 2 + 1,
            number % 2 == 0
        );
        vault.write(
            &format!("{number}.md"),
            format!("---\nstatus: {status}\nroom: {room}\nsort: {room}\n{tags}{others}---\n"),
        );
    }
    vault.write("Plain.md", "---\nstatus: draft\n---\n");
    let mut expected = vault.files();
    assert_snapshot!(vault.prompt("").transcript(&["init .", "check"]));
    expected.insert("schema.toml".into(), vault.read("schema.toml").into());
    assert!(vault.files() == expected && !vault.read("schema.toml").contains("lawsuit"));
}

#[test]
fn init_gives_plain_notes_no_problems() {
    let vault = Sandbox::bare(&[("A.md", "Just text.\n")]);
    vault.prompt("").ok("init .");
    vault.prompt("").ok("check");
    vault.prompt("").ok("set A --category work");
}

#[test]
fn the_owner_can_make_a_note_private_and_open_again() {
    let vault = Sandbox::new(&[("a.md", "- [ ] zebra")]);
    let (prompt, mut server) = (vault.prompt(""), vault.serve());
    prompt.ok("set a.md -p private=true");
    assert!(server.paths().is_empty());
    server.refused("note_history", serde_json::json!({"id": "a.md"}), "not_found");
    assert!(prompt.ok("search -l '- [ ]' zebra --limit 1").ends_with("- [ ] zebra\n"));
    assert!(String::from_utf8_lossy(&prompt.run("export -").stderr).contains("private text in 1 note"));
    prompt.ok("set a.md --unset private");
    assert_eq!(server.paths(), ["a.md"]);
}

#[test]
fn an_edit_does_not_make_a_note_younger() {
    let vault = Sandbox::new(&[("a.md", "text")]);
    let file = std::fs::File::options().write(true).open(vault.path("a.md")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_600_000_000)).unwrap();
    drop(file);
    for line in ["append a.md more", "set a.md --priority soon", "mv a.md b.md"] {
        assert_eq!(vault.prompt("").json(line)["created"], "2020-09-13T12:26:40Z", "{line}");
    }
    assert!(vault.prompt("").ok("find --where 'created < 2021-01-01'").starts_with("b.md"));
}
