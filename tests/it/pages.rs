//! The web view, as HTML over HTTP. `tests/clients/browser.ts` drives it in a browser.

use regex::Regex;
use serde_json::json;

use crate::sandbox::Sandbox;
use crate::site::{Process, STATELESS, Site, body, header};

struct View {
    site: Site,
    token: String,
    vault: Sandbox,
    _process: Process,
}

impl View {
    fn of(files: &[(&str, &str)]) -> View {
        let vault = Sandbox::new(files);
        let token = vault.token(&["add", "reader"]);
        let (_process, site) = vault.serve_http(&[]);
        View { site, token, vault, _process }
    }

    fn ask(&self, address: &str) -> ureq::http::Response<ureq::Body> {
        self.site.ask(&format!("GET {address}"), &[("authorization", &format!("Bearer {}", self.token))], "")
    }

    /// Without the head, which holds the style.
    #[track_caller]
    fn page(&self, address: &str) -> String {
        let answer = self.ask(address);
        assert_eq!(answer.status(), 200, "{address}");
        body(answer).split_once("<body>").unwrap().1.into()
    }

    #[track_caller]
    fn check(&self, address: &str, present: &[&str], absent: &[&str]) {
        let page = self.page(address);
        present.iter().for_each(|text| assert!(page.contains(text), "no {text} in {page}"));
        absent.iter().for_each(|text| assert!(!page.contains(text), "{text} in {page}"));
    }

    /// Every page that links lead to from the home page, with its address.
    fn crawl(&self) -> Vec<(String, String)> {
        let link = Regex::new(r##"(?:href|src)="(/ui/[^"#]*)"##).unwrap();
        let (mut due, mut pages) = (indexmap::IndexSet::from(["/ui/".to_owned()]), Vec::new());
        while let Some(address) = due.get_index(pages.len()).cloned() {
            let answer = self.ask(&address);
            assert_eq!(answer.status(), 200, "{address}");
            let page = body(answer);
            // Filters combine without end.
            let found = link.captures_iter(&page).map(|found| found[1].to_owned());
            due.extend(found.filter(|address| !address.contains("&amp;")));
            pages.push((address, page));
        }
        pages
    }
}

const PLAN: &str = "---\ncategory: work\ntype: todo\npriority: soon\nowner: \"[[Team]]\"\n---\n\
    See [[Team#Who we are|the team]], [[Nobody]] and ![plan](pictures/a%20b.svg).\n\n## Steps\n\n- [x] dig\n- [ ] sow\n\n\
    | Bed | Size |\n|---|--:|\n| north | 4 |\n";
const NOTES: &[(&str, &str)] = &[
    ("Garden/Plan.md", PLAN),
    ("Garden/pictures/a b.svg", "<svg xmlns='http://www.w3.org/2000/svg'/>"),
    ("Team.md", "---\ncategory: personal\n---\n## Who we are\n\nWe sow in spring. #people\n"),
];

#[test]
fn a_note_shows_its_links_tasks_tables_and_images() {
    let view = View::of(NOTES);
    let parts = [
        r#"<a href="/ui/note/Team.md#who-we-are">the team</a>"#,
        r#"title="Leads to no note: Nobody">Nobody</span>"#,
        r#"<img src="/ui/image/Garden/pictures/a%20b.svg""#,
        r#"disabled checked aria-label="Done""#,
        r#"<td class="right">4</td>"#,
        r#"<dd><a href="/ui/note/Team.md">Team</a></dd>"#,
        r#"href="/ui/search?priority=soon""#,
    ];
    view.check("/ui/note/Garden/Plan.md", &parts, &[]);
    view.check("/ui/note/Team.md", &["Linked from 1 note", r#"id="who-we-are""#, "link-picture"], &[]);
    assert_eq!(header(&view.ask("/ui/image/Garden/pictures/a%20b.svg"), "content-type"), "image/svg+xml");
}

#[test]
fn a_link_from_dendron_shows_its_label() {
    let view = View::of(&[("a.md", "---\nid: a\ncreated: 1600000000000\n---\n[[Read this|b.c#Part]]"), ("b.c.md", "")]);
    view.check("/ui/note/a.md", &[r#"<a href="/ui/note/b.c.md#part">Read this</a>"#], &[]);
}

#[test]
fn lists_search_and_filter() {
    let view = View::of(NOTES);
    view.check("/ui/search?query=sowing", &["2 notes", "<mark>sow</mark>"], &[]);
    view.check("/ui/search?query=sow&category=work", &["1 note", "Garden/Plan.md"], &["Team.md"]);
    view.check("/ui/search?hashtags=people", &["Team.md"], &["Garden/Plan.md"]);
    view.check("/ui/folder/Garden", &["Garden/Plan.md"], &["Team.md"]);
    view.check("/ui/board?by=type", &[">todo<", ">idea<", "No type"], &[]);
    view.check("/ui/problems", &["Team.md", "type is missing"], &["Plan.md"]);
    for (address, status) in [
        ("/ui/search?category=wrok", 400),
        ("/ui/search?cursor=x", 400),
        ("/ui/board?start=-1", 400),
        ("/ui/note/Nothing.md", 404),
        ("/ui/folder/Nothing", 404),
        ("/ui/image/schema.toml", 404),
        ("/ui/note/%2E%2E/home/a.md", 400),
        ("/ui/nothing", 404),
    ] {
        assert_eq!(view.ask(address).status(), status, "{address}");
    }
}

#[test]
fn history_has_diffs_and_a_reference_reads_back() {
    let view = View::of(NOTES);
    let page = view.page("/ui/note/Garden/Plan.md");
    let reference = &Regex::new(r#"value="([^"]*#Steps)""#).unwrap().captures(&page).unwrap()[1];
    let mcp = view.site.connect(&view.token, STATELESS);
    let edit = json!({"id": "Garden/Plan.md", "action": "replace", "old_text": "[ ] sow", "text": "[x] sow"});
    assert_eq!(mcp.call("edit_note", edit)["url"], format!("{}/ui/note/Garden/Plan.md", view.site.0));

    view.check(
        "/ui/history/Garden/Plan.md",
        &["Changed by reader", "<del>- [ ] sow</del>", "<ins>- [x] sow</ins>"],
        &[],
    );
    let seen = mcp.call("read_note", json!({"id": reference}));
    assert!(seen["content"].as_str().unwrap().starts_with("- [x] dig\n- [ ] sow"), "{seen}");
}

#[test]
fn a_notes_text_stays_text_on_every_page() {
    let tag = "<i id=x>";
    let text = format!(
        "---\ntitle: '{tag}'\ncategory: '{tag}'\n'{tag}': '{tag} [a](javascript:1)'\n---\n# \"{tag}\n\n{tag}\n\n<script>1</script>\n\n\
         a {tag} `{tag}` [{tag}](https://example.com/\"{tag}) [b](JavaScript:1) [c](data:text/html,x) <vbscript:1>\n\n\
         ![{tag}](https://example.com/a.png) [[Other|{tag}]] [^{tag}]\n\n[^{tag}]: note\n\n```\"{tag}\n```\n"
    );
    let view = View::of(&[("a&b 'c'.md", &text), ("Other.md", "[[a&b 'c']]")]);
    let mut pages = view.crawl();
    pages.push(("a search".into(), view.page("/ui/search?query=%22%3E%3Ci%20id%3Dx%3E%20script")));
    assert!(pages.len() > 12);
    let harmful = Regex::new(r#"(?i)<i |<script|(href|src)="(javascript|vbscript|data:text)|src="http"#).unwrap();
    pages.iter().for_each(|(address, page)| assert_eq!(harmful.find(page), None, "{address}"));
    view.check("/ui/note/a%26b%20%27c%27.md", &["&lt;script&gt;1&lt;/script&gt;"], &[]);
}

#[test]
fn private_text_reaches_no_page() {
    let view = View::of(&[
        (
            "Open.md",
            "Fine [[Diary]] [[Later]]\n<!-- private -->\n## zebra\n#zebra ![](zebra.png) [[Team]]\n<!-- /private -->\n",
        ),
        ("zebra folder/Diary.md", "---\nprivate: true\ntitle: zebra\ncategory: zebra\n---\nzebra [[Open]]"),
        ("zebra.png", "zebra"),
        ("Later.md", "zebra"),
        ("Team.md", ""),
    ]);
    let mcp = view.site.connect(&view.token, STATELESS);
    mcp.call("edit_note", json!({"id": "Later.md", "action": "append", "text": "zebra again"}));
    view.check("/ui/history/Later.md", &["zebra again"], &[]);
    view.vault.write("Later.md", "---\nprivate: true\n---\nzebra");

    view.crawl().iter().for_each(|(address, page)| assert!(!page.contains("zebra"), "{address}"));
    view.check("/ui/search?query=zebra", &["0 notes"], &[]);
    view.check("/ui/note/Team.md", &[], &["Linked from"]);
    for address in ["note/Later.md", "history/Later.md", "folder/zebra%20folder", "image/zebra.png"] {
        assert_eq!(view.ask(&format!("/ui/{address}")).status(), 404, "{address}");
    }
}

#[test]
fn headings_get_ids_of_their_own_and_an_empty_list_says_why() {
    let view = View::of(&[("a.md", "## x\n## x\n## x-1\n## x\n")]);
    view.check("/ui/note/a.md", &[r#"id="x""#, r#"id="x-1""#, r#"id="x-1-1""#, r#"id="x-2""#], &[]);
    view.check("/ui/search?where=duee+exists", &["No note has a value for"], &[]);
}
