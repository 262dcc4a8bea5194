//! Sets, adds and removes one key by the smallest splices, in the style that the frontmatter already has.

use serde_json::Value as Json;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::source::{Splice, line_end, line_start, next_line};
use super::yaml::{Field, Node, Value};
use super::yaml_write::{self, Style};

/// The mapping that a key is in, or goes into.
pub(super) struct Mapping<'a> {
    pub text: &'a str,
    pub fields: &'a [Field],
}

impl Mapping<'_> {
    /// Whether it is written as `{a: 1}`.
    fn is_flow(&self) -> bool {
        self.fields.first().is_some_and(|first| {
            let before = self.text[..first.start as usize].trim_end();
            before.ends_with('{') && !before[line_start(before, before.len())..].contains('#')
        })
    }

    /// Adds a key after the last one, or before the first. `otherwise` is where a block's lines end.
    pub fn add(&self, key: &str, value: &Json, bare_dates: bool, at_top: bool, otherwise: usize) -> Splice {
        let in_flow = self.is_flow();
        let entry = format!(
            "{}: {}",
            yaml_write::key(key),
            yaml_write::value(value, Style { quote: None, in_flow, bare_dates })
        );
        let (Some(first), Some(last)) = (self.fields.first(), self.fields.last()) else {
            return Splice::insert(otherwise, entry + "\n");
        };
        if in_flow {
            return Splice::insert(first.start as usize, entry + ", ");
        }
        let first_line = line_start(self.text, first.start as usize);
        let line = &self.text[first_line..];
        let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        // Blank lines may belong to a block scalar above them.
        let ends_in_block_scalar = last.node.texts().last().is_some_and(|text| text.ends_with("\n\n"));
        let at = match () {
            () if at_top || ends_in_block_scalar => first_line,
            () => next_line(self.text, last.node.span().end),
        };
        Splice::insert(at, format!("{indent}{entry}\n"))
    }

    pub fn remove(&self, field: &Field) -> Splice {
        let (start, end) = (field.start as usize, field.node.span().end);
        if !self.is_flow() {
            return Splice::new(line_start(self.text, start)..next_line(self.text, end), "");
        }
        let rest = self.text[end..].trim_start().strip_prefix(',').map(str::trim_start);
        Splice::new(start..rest.map_or(end, |rest| self.text.len() - rest.len()), "")
    }

    /// `meaning` says what an item of the old list stands for, so that one that stays is not retyped.
    pub fn set(&self, field: &Field, new: &Json, bare_dates: bool, meaning: &dyn Fn(&Node) -> Json) -> Vec<Splice> {
        let text = self.text;
        let span = field.node.span();
        let style = Style { quote: quote_of(text, &field.node), in_flow: self.is_flow(), bare_dates };
        if let (Value::List(old), Json::Array(new)) = (&field.node.value, new)
            && let list = (List {
                text,
                old,
                new,
                meaning,
                style: Style { quote: old.last().and_then(|item| quote_of(text, item)), ..style },
            })
            && !old.is_empty()
            && !new.is_empty()
            && old.iter().all(|item| span.contains(&item.span().start) && !item.span().is_empty())
        {
            if text[span.clone()].starts_with('[') {
                return vec![list.in_brackets()];
            }
            if old.iter().all(|item| text[line_start(text, item.span().start)..item.span().start].trim() == "-") {
                return list.on_lines();
            }
        }
        let written = yaml_write::value(new, style);
        let colon = field.colon as usize;
        let key_line_end = line_end(text, colon);
        let on_key_line = text[colon..key_line_end].trim_start();
        if span.is_empty() || on_key_line.starts_with(['|', '>']) {
            vec![Splice::new(colon..span.end, format!(" {written}"))]
        } else if span.start <= key_line_end {
            vec![Splice::new(span, written)]
        } else {
            vec![Splice::insert(colon, format!(" {written}")), Splice::new(key_line_end..line_end(text, span.end), "")]
        }
    }
}

fn quote_of(text: &str, node: &Node) -> Option<char> {
    text[node.span()].chars().next().filter(|c| matches!(c, '"' | '\''))
}

struct List<'a> {
    text: &'a str,
    old: &'a [Node],
    new: &'a [Json],
    meaning: &'a dyn Fn(&Node) -> Json,
    style: Style,
}

impl List<'_> {
    fn meanings(&self) -> (Vec<String>, Vec<String>) {
        (
            self.old.iter().map(|item| (self.meaning)(item).to_string()).collect(),
            self.new.iter().map(Json::to_string).collect(),
        )
    }

    fn in_brackets(&self) -> Splice {
        let (old, new) = self.meanings();
        let typed: foldhash::HashMap<&String, &str> =
            old.iter().zip(self.old).map(|(meaning, item)| (meaning, &self.text[item.span()])).collect();
        let gaps: Vec<&str> =
            self.old.windows(2).filter_map(|pair| self.text.get(pair[0].span().end..pair[1].span().start)).collect();
        let (first, last) = (self.old[0].span(), self.old[self.old.len() - 1].span());
        let indent = &self.text[line_start(self.text, last.start)..last.start];
        let usual = match gaps.last() {
            _ if indent.trim().is_empty() => format!(",\n{indent}"),
            Some(gap) if gap.trim() == "," => (*gap).to_owned(),
            _ => ", ".to_owned(),
        };
        let mut out = String::new();
        for (place, (meaning, value)) in new.iter().zip(self.new).enumerate() {
            if place > 0 {
                out += gaps.get(place - 1).copied().unwrap_or(&usual);
            }
            out += &typed.get(meaning).map_or_else(
                || yaml_write::value(value, Style { in_flow: true, ..self.style }),
                |&typed| typed.to_owned(),
            );
        }
        Splice::new(
            first.start..last.end,
            if out.starts_with('[') && self.new[0].is_array() { format!(" {out}") } else { out },
        )
    }

    fn on_lines(&self) -> Vec<Splice> {
        let (old, new) = self.meanings();
        let start_of = |item: &Node| line_start(self.text, item.span().start);
        let end_of = |item: &Node| next_line(self.text, item.span().end);
        let dash = &self.text[start_of(&self.old[0])..self.old[0].span().start];
        let written = |value: &Json| yaml_write::value(value, self.style);
        let mut splices = Vec::new();
        let mut at = start_of(&self.old[0]);
        for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
            let (gone, come) = (&self.old[op.old_range()], &self.new[op.new_range()]);
            at = gone.last().map_or(at, end_of);
            if op.tag() != DiffTag::Equal {
                splices.extend(gone.iter().zip(come).map(|(item, value)| Splice::new(item.span(), written(value))));
                splices.extend(gone.iter().skip(come.len()).map(|item| Splice::new(start_of(item)..end_of(item), "")));
                splices.extend(
                    come.iter().skip(gone.len()).map(|value| Splice::insert(at, format!("{dash}{}\n", written(value)))),
                );
            }
        }
        splices
    }
}
