//! YAML as a tree that keeps each scalar as it was typed and knows where it stands in the text.
//!
//! Typed readers turn `no`, `007` and `1.10` into other values and give no positions, so this builds on the events.

use std::ops::Range;

use compact_str::CompactString;
use foldhash::HashMap;
use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, StructureStyle};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::MAX_FRONTMATTER_BYTES;
use super::source::line_end;
use crate::error::Problem;

pub(super) const MAX_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Null,
    /// Without quotes, so that other readers may take it for a number or a boolean.
    Plain(CompactString),
    Quoted(CompactString),
    List(Box<[Node]>),
    Map(Box<[Field]>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Node {
    pub value: Value,
    start: u32,
    end: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Field {
    pub key: CompactString,
    pub node: Node,
    pub line: u32,
    pub(super) start: u32,
    /// Just past the colon.
    pub(super) colon: u32,
}

/// Nodes and fields are equal when they say the same, wherever they stand.
impl PartialEq for Node {
    fn eq(&self, other: &Node) -> bool {
        self.value == other.value
    }
}

impl PartialEq for Field {
    fn eq(&self, other: &Field) -> bool {
        self.key == other.key && self.node == other.node
    }
}

impl Node {
    pub(super) fn new(value: Value, span: Range<usize>) -> Node {
        Node { value, start: span.start as u32, end: span.end as u32 }
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Visits every scalar in this node, in order.
    pub fn each_scalar<'a>(&'a self, visit: &mut impl FnMut(&'a Node, &'a str)) {
        match &self.value {
            Value::Null => {}
            Value::Plain(text) | Value::Quoted(text) => visit(self, text),
            Value::List(items) => items.iter().for_each(|item| item.each_scalar(visit)),
            Value::Map(fields) => fields.iter().for_each(|field| field.node.each_scalar(visit)),
        }
    }

    pub fn texts(&self) -> Vec<&str> {
        let mut texts = Vec::new();
        self.each_scalar(&mut |_, text| texts.push(text));
        texts
    }

    /// What a copy costs, and how deep it reaches.
    fn measure(&self) -> (usize, usize) {
        let sum =
            |(weight, depth): (usize, usize), (more, deeper): (usize, usize)| (weight + more, depth.max(deeper + 1));
        match &self.value {
            Value::List(items) => items.iter().map(Node::measure).fold((8, 1), sum),
            Value::Map(fields) => fields
                .iter()
                .map(|field| (field.node.measure(), field.key.len()))
                .map(|((weight, depth), key)| (weight + key, depth))
                .fold((8, 1), sum),
            value => (8 + value.as_text().map_or(0, str::len), 0),
        }
    }
}

impl Value {
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Value::Plain(text) | Value::Quoted(text) => Some(text),
            _ => None,
        }
    }

    /// A scalar becomes a number or a boolean only if that prints as it was typed.
    pub fn to_json(&self) -> Json {
        match self {
            Value::Null => Json::Null,
            Value::Plain(text) => match text.as_str() {
                "true" | "True" | "TRUE" => true.into(),
                "false" | "False" | "FALSE" => false.into(),
                text if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-') => text.into(),
                text => match text.parse::<serde_json::Number>() {
                    Ok(number) if number.to_string() == text => number.into(),
                    _ => text.into(),
                },
            },
            Value::Quoted(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(|item| item.value.to_json()).collect(),
            Value::Map(fields) => {
                fields.iter().map(|field| (field.key.to_string(), field.node.value.to_json())).collect()
            }
        }
    }
}

/// Parses `yaml`, which stands at `offset` and on `first_line` of its file.
pub(super) fn parse(yaml: &str, offset: usize, first_line: u32) -> Result<Node, Problem> {
    let alias_budget = (yaml.len() * 16).min(MAX_FRONTMATTER_BYTES);
    let mut reader = Reader {
        events: Parser::new_from_str(yaml),
        yaml,
        offset,
        first_line,
        anchors: HashMap::default(),
        alias_budget,
    };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root.unwrap_or(Node::new(Value::Null, offset..offset))),
            (event, span) if event.is_node() && root.is_some() => {
                return Err(reader.fault(&span, "a second document starts here"));
            }
            (event, span) if event.is_node() => root = Some(reader.node(event, &span, 0)?),
            _ => {}
        }
    }
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    yaml: &'a str,
    offset: usize,
    first_line: u32,
    anchors: HashMap<usize, Node>,
    alias_budget: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Problem> {
        match self.events.next_event() {
            Some(Ok(event)) => Ok(event),
            Some(Err(error)) => Err(Problem::new(self.line(error.marker().line()), error.info())),
            None => Err(Problem::new(self.first_line, "it ends too early")),
        }
    }

    fn line(&self, line: usize) -> u32 {
        self.first_line + line.saturating_sub(1) as u32
    }

    fn fault(&self, span: &Span, cause: &str) -> Problem {
        Problem::new(self.line(span.start.line()), cause)
    }

    fn range(&self, span: &Span) -> Range<usize> {
        let range = span.byte_range().unwrap_or_default();
        let end = self.yaml.floor_char_boundary(range.end);
        self.yaml.floor_char_boundary(range.start.min(end))..end
    }

    fn placed(&self, value: Value, range: Range<usize>) -> Node {
        Node::new(value, self.offset + range.start..self.offset + range.end)
    }

    fn node(&mut self, event: Event<'a>, span: &Span, depth: usize) -> Result<Node, Problem> {
        let range = self.range(span);
        let anchor = event.anchor_id();
        let node = match event {
            Event::Scalar { value, style, .. } => {
                let value = match (style, &*value) {
                    (ScalarStyle::Plain { .. }, "" | "~" | "null" | "Null" | "NULL") => Value::Null,
                    (ScalarStyle::Plain { .. }, text) => Value::Plain(text.into()),
                    (_, text) => Value::Quoted(text.into()),
                };
                self.placed(value, range.start..range.start + self.yaml[range].trim_end().len())
            }
            Event::Alias { anchor_id, .. } => {
                let target =
                    self.anchors.get(&anchor_id).ok_or_else(|| self.fault(span, "an alias refers to itself"))?;
                let (weight, height) = target.measure();
                if weight > self.alias_budget || depth + height > MAX_DEPTH {
                    return Err(self.fault(span, "its aliases expand too far"));
                }
                self.alias_budget -= weight;
                self.placed(target.value.clone(), range)
            }
            _ if depth >= MAX_DEPTH => {
                return Err(self.fault(span, &format!("it is nested more than {MAX_DEPTH} levels deep")));
            }
            Event::SequenceStart { style, .. } => self.list(range.start, style, depth + 1)?,
            Event::MappingStart { style, .. } => self.map(range.start, style, depth + 1)?,
            _ => return Err(self.fault(span, "a value is missing")),
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    /// A block collection ends with its last value, not with the comments and blank lines after it.
    fn end(&self, start: usize, style: StructureStyle, closer: &Span, last: Option<&Node>) -> usize {
        let closer = self.range(closer);
        match last {
            _ if style == StructureStyle::Flow && !closer.is_empty() => closer.start + 1,
            Some(last) => last.span().end - self.offset,
            None => start,
        }
        .clamp(start, self.yaml.len())
    }

    fn list(&mut self, start: usize, style: StructureStyle, depth: usize) -> Result<Node, Problem> {
        let mut items = Vec::new();
        let end = loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, span) => break self.end(start, style, &span, items.last()),
                (event, span) => items.push(self.node(event, &span, depth)?),
            }
        };
        // People leave the quotes off a wikilink, which YAML takes for a list in a list.
        let typed = self.yaml.get(start..end).unwrap_or_default();
        let inner = typed.strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]"));
        let is_link = inner.is_some_and(|inner| !inner.is_empty() && !inner.contains(['[', ']', '"', '\n']));
        Ok(self.placed(if is_link { Value::Plain(typed.into()) } else { Value::List(items.into()) }, start..end))
    }

    fn map(&mut self, start: usize, style: StructureStyle, depth: usize) -> Result<Node, Problem> {
        let mut fields: Vec<Field> = Vec::new();
        let end = loop {
            let (key, span) = match self.next()? {
                (Event::MappingEnd { .. }, span) => {
                    break self.end(start, style, &span, fields.last().map(|field| &field.node));
                }
                (Event::Scalar { value, .. }, span) => (CompactString::from(value), span),
                (_, span) => return Err(self.fault(&span, "a key is not plain text")),
            };
            let key_range = self.range(&span);
            let after_key = self.yaml[key_range.end..].trim_start_matches([' ', '\t']);
            let colon = after_key.strip_prefix(':').map_or(key_range.end, |rest| self.yaml.len() - rest.len());
            let (event, value_span) = self.next()?;
            let mut node = self.node(event, &value_span, depth)?;
            if node.value == Value::Null && node.span().is_empty() {
                node = self.missing_value(colon);
            }
            let [start, colon] = [key_range.start, colon].map(|at| (self.offset + at) as u32);
            fields.push(Field { key, node, line: self.line(span.start.line()), start, colon });
        };
        Ok(self.placed(Value::Map(fields.into()), start..end))
    }

    /// To YAML, `tags: #a #b` is a key and a comment. The person meant two tags.
    fn missing_value(&self, colon: usize) -> Node {
        let rest = self.yaml[colon..].trim_start_matches([' ', '\t']);
        let start = self.yaml.len() - rest.len();
        let typed = if rest.starts_with('#') { rest[..line_end(rest, 0)].trim_end() } else { "" };
        let is_hashtag =
            |word: &str| word.strip_prefix('#').is_some_and(|name| name.starts_with(char::is_alphanumeric));
        if !typed.is_empty() && typed.split_whitespace().all(is_hashtag) {
            self.placed(Value::Plain(typed.into()), start..start + typed.len())
        } else {
            self.placed(Value::Null, colon..colon)
        }
    }
}
