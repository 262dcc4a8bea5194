//! Finds the frontmatter block and reads as much of it as the person meant.

use std::ops::Range;

use super::source::{LineCounter, next_line};
use super::yaml::{self, Field, Node, Value};
use super::{MAX_FRONTMATTER_BYTES, body, private};
use crate::error::Problem;

/// More than this many say nothing new about one block.
const MAX_PROBLEMS: usize = 10;

#[derive(Debug)]
pub(super) struct Block {
    /// The lines between the fences.
    pub yaml: Range<usize>,
    /// Past the closing fence's line.
    pub end: usize,
}

#[derive(Default)]
pub(super) struct Frontmatter {
    pub block: Option<Block>,
    pub fields: Vec<Field>,
    /// Not empty exactly when the block cannot be rewritten.
    pub problems: Vec<Problem>,
    pub private: bool,
}

pub(super) fn read(text: &str) -> Frontmatter {
    let opening = body::trim(text, 0..text.len()).start;
    let start = next_line(text, opening);
    if text[opening..start].trim_end() != "---" {
        return Frontmatter::default();
    }
    let first_line = LineCounter::new(text).line_at(start);
    let Some((closing, fence)) =
        lines(text, start..text.len()).find(|(_, line)| matches!(line.trim_end(), "---" | "..."))
    else {
        let meant = text[start..]
            .lines()
            .find(|line| !line.trim().is_empty() && !line.starts_with('#'))
            .and_then(split_key)
            .is_some();
        let problem = || {
            Problem::new(
                first_line - 1,
                "The frontmatter is never closed, so all of the file is content. Add a line of --- after it.",
            )
        };
        return Frontmatter {
            problems: meant.then(problem).into_iter().collect(),
            private: private::flag_in_text(text),
            ..Frontmatter::default()
        };
    };
    let block = Block { yaml: start..closing, end: closing + fence.len() };
    let yaml = &text[start..closing];
    let parsed =
        if yaml.len() > MAX_FRONTMATTER_BYTES { None } else { Some(parse_forgiving_tabs(yaml, start, first_line)) };
    let (fields, problems) = match parsed.map(|parsed| parsed.map(|root| root.value)) {
        Some(Ok(Value::Map(fields))) => (fields.into_vec(), Vec::new()),
        Some(Ok(Value::Null)) if opening == 0 => (Vec::new(), Vec::new()),
        _ if !yaml.lines().any(|line| split_key(line).is_some()) => {
            return Frontmatter { private: private::flag_in_text(yaml), ..Frontmatter::default() };
        }
        None => (
            Vec::new(),
            vec![Problem::new(
                1,
                "The frontmatter is over 256 KiB and was not read. Move the bulk of it into the body.",
            )],
        ),
        Some(whole) => {
            let (fields, mut problems) = read_each_key(text, block.yaml.clone());
            if problems.is_empty() {
                problems
                    .push(invalid(whole.err().unwrap_or_else(|| Problem::new(first_line, "it is not a list of keys"))));
            }
            (fields, problems)
        }
    };
    let private = private::flag_in_fields(&fields) || !problems.is_empty() && private::flag_in_text(yaml);
    Frontmatter { block: Some(block), fields, problems, private }
}

fn lines(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    text[range.clone()]
        .split_inclusive('\n')
        .scan(range.start, |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
}

fn invalid(fault: Problem) -> Problem {
    Problem::new(
        fault.line,
        format!("The frontmatter is not valid YAML: {}. Put the value in quotes, or mend the line.", fault.message),
    )
}

/// YAML forbids tabs as indentation. One space for each keeps every offset.
fn parse_forgiving_tabs(yaml: &str, offset: usize, first_line: u32) -> Result<Node, Problem> {
    yaml::parse(yaml, offset, first_line).or_else(|fault| {
        // Beside lines that are indented with spaces, a tab's width would be a guess.
        if !yaml.contains("\n\t") || yaml.contains("\n ") && mixes_indents(yaml) {
            return Err(fault);
        }
        let spaced = yaml.split_inclusive('\n').flat_map(|line| {
            let rest = line.trim_start_matches('\t');
            std::iter::repeat_n(" ", line.len() - rest.len()).chain([rest])
        });
        yaml::parse(&spaced.collect::<String>(), offset, first_line)
    })
}

fn mixes_indents(yaml: &str) -> bool {
    let indents = || yaml.lines().filter(|line| !line.trim().is_empty()).map(|line| line.as_bytes()[0]);
    indents().zip(indents().skip(1)).any(|pair| matches!(pair, (b' ', b'\t') | (b'\t', b' ')))
}

/// The key and the rest of a line that a person would take for `key: value`.
fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once([':', '：'])?;
    let name = key.trim_end().trim_matches(['"', '\'']);
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_-. ".contains(c))
        && name.split(' ').count() <= 3;
    (is_name && !rest.starts_with("//")).then_some((name, rest))
}

/// Reads a block that is not valid as a whole, so that one bad line costs no other.
fn read_each_key(text: &str, yaml: Range<usize>) -> (Vec<Field>, Vec<Problem>) {
    let continues = |line: &str| line.starts_with([' ', '\t', '\n', '-', '#', ']', '}']);
    let starts: Vec<usize> = lines(text, yaml.clone())
        .filter(|&(at, line)| at == yaml.start || !continues(line))
        .map(|(at, _)| at)
        .collect();
    let (mut fields, mut problems) = (Vec::new(), Vec::new());
    let mut counter = LineCounter::new(text);
    for (&start, &end) in starts.iter().zip(starts.iter().skip(1).chain([&yaml.end])) {
        let (chunk, line) = (&text[start..end], counter.line_at(start));
        let fault = match parse_forgiving_tabs(chunk, start, line).map(|root| root.value) {
            Ok(Value::Map(found)) => {
                fields.extend(found);
                continue;
            }
            Ok(Value::Null) => continue,
            Ok(_) => Problem::new(line, "this line is not `key: value`"),
            Err(fault) => {
                Problem::new(fault.line.min(line + chunk.trim_end().matches('\n').count() as u32), fault.message)
            }
        };
        if problems.len() < MAX_PROBLEMS {
            let mut problem = invalid(fault);
            problem.message.extend(chunk.contains("{{").then_some(" Templates can be listed in .notefoldignore."));
            problems.push(problem);
        }
        let (first, others) = chunk.split_once('\n').unwrap_or((chunk, ""));
        let is_one_line = others.lines().all(|line| line.trim().is_empty() || line.starts_with('#'));
        if let Some((key, rest)) = split_key(first).filter(|_| is_one_line) {
            let value_start = start + first.len() - rest.trim_start().len();
            let node = Node::new(Value::Quoted(rest.trim().into()), value_start..value_start + rest.trim().len());
            fields.push(Field { key: key.into(), node, line, start: start as u32, colon: value_start as u32 });
        }
    }
    (fields, problems)
}
