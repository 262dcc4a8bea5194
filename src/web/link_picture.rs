//! A small picture of a note's links: those that lead to it above, and those that leave it below.

use maud::{Markup, html};

use super::address;
use crate::spelling::{number, shortened};
use crate::vault::{Neighbour, Neighbours};

const MAX_EACH_WAY: usize = 6;
const ROW: usize = 26;
const WIDTH: usize = 272;

enum Node<'a> {
    Note(&'a Neighbour),
    More(usize),
}

fn nodes(notes: &[Neighbour], total: usize) -> Vec<Node<'_>> {
    let mut nodes: Vec<Node> = notes.iter().take(MAX_EACH_WAY).map(Node::Note).collect();
    nodes.extend((total > nodes.len()).then(|| Node::More(total - nodes.len())));
    nodes
}

pub fn link_picture(title: &str, links: &Neighbours) -> Markup {
    let (above, below) = (nodes(&links.backlinks, links.backlinks_total), nodes(&links.outgoing, links.outgoing_total));
    let centre = above.len() * ROW + ROW;
    let first_below = centre + ROW + ROW / 2;
    let height = first_below + below.len() * ROW - ROW / 2;
    let node = |node: &Node, y: usize| {
        html! {
            path d=(format!("M12 {centre}C12 {y} 20 {y} 46 {y}")) {}
            @match node {
                Node::Note(note) => a href=(address::note(&note.path)) {
                    title { (shortened(&note.title, 200)) }
                    circle cx="50" cy=(y) r="4" {}
                    text x="62" y=(y) { (shortened(&note.title, 28)) }
                },
                Node::More(count) => text.quiet x="52" y=(y) { (number(count)) " more" },
            }
        }
    };
    html! {
        svg.link-picture viewBox=(format!("0 0 {WIDTH} {height}")) role="group" aria-label="Linked notes" {
            g.incoming role="group" aria-label="Linking here" {
                @for (row, each) in above.iter().enumerate() { (node(each, row * ROW + ROW / 2)) }
            }
            g.outgoing role="group" aria-label="Linked from here" {
                @for (row, each) in below.iter().enumerate() { (node(each, first_below + row * ROW)) }
            }
            circle cx="12" cy=(centre) r="7" {}
            text.title x="30" y=(centre) { (shortened(title, 30)) }
        }
        p.legend {
            span.incoming { (number(links.backlinks_total)) " in" }
            span.outgoing { (number(links.outgoing_total)) " out" }
        }
    }
}
