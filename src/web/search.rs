//! Search and filters. Without a query it lists notes. The parameters are named as the tools' arguments are.

use indexmap::IndexMap;
use maud::{Markup, html};

use super::address::{Parameters, SEARCH};
use super::pieces::{cursor_pager, hue, message, note_list, tag_label};
use super::{Page, Request};
use crate::error::Result;
use crate::spelling::{counted, number, same};
use crate::vault::{Detail, Filter, Find, HASHTAGS, Paging, Search, TagCounts};

const NOTES: usize = 25;
const OPEN_VALUES: usize = 8;
const MAX_VALUES: usize = 200;
const ORDERS: [(&str, &str); 3] = [("modified", "Changed"), ("created", "Created"), ("title", "Title")];

fn is_filter(name: &str) -> bool {
    !["query", "cursor", "sort"].contains(&name)
}

fn filter(parameters: &Parameters) -> Filter {
    let mut filter = Filter::default();
    let mut tags: IndexMap<String, Vec<String>> = IndexMap::new();
    for (name, value) in parameters.iter().filter(|(name, _)| is_filter(name)) {
        match name {
            HASHTAGS => filter.hashtags.push(value.into()),
            "folder" => filter.folder = Some(value.into()),
            "where" => filter.conditions.push(value.into()),
            _ => tags.entry(name.into()).or_default().push(value.into()),
        }
    }
    Filter { tags: tags.into_iter().collect(), ..filter }
}

pub fn page(Request { client, parameters, .. }: &Request) -> Result<Page> {
    let (query, sort, filter) = (parameters.get("query"), parameters.get("sort"), filter(parameters));
    let paging = Paging { limit: Some(NOTES), cursor: parameters.get("cursor").map(String::from) };
    let found = match query {
        Some(query) => {
            client.search_notes(&Search { query: query.into(), filter: filter.clone(), paging, ..Search::default() })
        }
        None => {
            let sort = sort.map(String::from);
            client.find_notes(&Find { filter: filter.clone(), sort, detail: Detail::Summary, paging })
        }
    }?;
    let counts = client.tag_counts_within(query, &filter)?;
    let first_page = parameters.without("cursor");
    let chosen = parameters.keeping(|name, _| is_filter(name));
    let main = html! {
        h1.unseen { "Notes" }
        form.search role="search" action=(SEARCH) {
            input type="search" name="query" value=[query] placeholder="Search for words, a question or a \"phrase\""
                aria-label="Search notes" accesskey="/";
            @for (name, value) in chosen.iter() { input type="hidden" name=(name) value=(value); }
            button { "Search" }
        }
        .with-aside {
            section aria-label="Results" {
                .line.results {
                    .tags {
                        strong role="status" { (counted(found.total, "note")) }
                        @for (name, value) in chosen.iter() {
                            a.tag.(hue(name)) href=(toggled(&first_page, name, value)) aria-label={ "Remove the filter " (name) " " (value) } {
                                @if name != HASHTAGS { (name) ": " } (tag_label(name, value)) " ×"
                            }
                        }
                        a.to-filters href="#Filters" { "Filter" }
                    }
                    @if query.is_none() {
                        nav.choices aria-label="Order" {
                            @for (order, label) in ORDERS {
                                a href=(first_page.with("sort", order).at(SEARCH))
                                    aria-current=[(sort.unwrap_or("modified") == order).then_some("true")] { (label) }
                            }
                        }
                    }
                }
                @for caveat in found.caveats() { p.notice.calm { (message(&caveat)) } }
                (note_list(&found.notes))
                @if found.total == 0 { .empty.card { h2 { "Nothing found" } p { "Try other words, or fewer filters." } } }
                (cursor_pager(SEARCH, parameters, found.next_cursor.as_deref()))
            }
            aside #Filters aria-label="Filters" { (filters(&counts, &first_page)) }
        }
    };
    Ok(Page { title: query.unwrap_or("Notes").into(), tab: SEARCH, main })
}

fn is_chosen(parameters: &Parameters, name: &str, value: &str) -> bool {
    parameters.iter().any(|chosen| chosen.0 == name && same(chosen.1, value))
}

fn toggled(parameters: &Parameters, name: &str, value: &str) -> String {
    let others = parameters.keeping(|other, other_value| other != name || !same(other_value, value));
    if is_chosen(parameters, name, value) { others } else { others.and(name, value) }.at(SEARCH)
}

fn filters(counts: &TagCounts, parameters: &Parameters) -> Markup {
    html! {
        @for (name, values) in counts.iter().filter(|(_, values)| !values.is_empty()) {
            @let mut links = values.iter().take(MAX_VALUES).map(|(value, count)| html! {
                a href=(toggled(parameters, name, value)) aria-current=[is_chosen(parameters, name, value).then_some("true")] {
                    span { (tag_label(name, value)) } span.count { (number(count)) }
                }
            });
            section.filter.(hue(name)) {
                .line.label { h2 { (name) } }
                @for link in links.by_ref().take(OPEN_VALUES) { (link) }
                @if values.len() > OPEN_VALUES { details { summary { "More" } @for link in links { (link) } } }
            }
        }
    }
}
