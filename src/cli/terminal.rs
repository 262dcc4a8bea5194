//! Everything that is printed goes through here, so that no text from a note or a file name can drive the terminal.

use std::borrow::Cow;
use std::fmt::{self, Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::error::{Error, Kind, Result};
use crate::progress::{Progress, Stage};

pub(super) const PLAIN: Style = Style::new();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const PATH: Style = AnsiColor::Cyan.on_default();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const NOTICE: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();

/// Control characters, and those that reorder what is shown around them.
fn is_harmful(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replacing(text: &str, is_kept: fn(char) -> bool) -> Cow<'_, str> {
    let is_replaced = |c| is_harmful(c) && !is_kept(c);
    // U+2400 to U+241F are the pictures of the first 32 control characters.
    let picture = |c| char::from_u32(0x2400 + c as u32).filter(|_| c < ' ').unwrap_or(char::REPLACEMENT_CHARACTER);
    if text.contains(is_replaced) {
        text.chars().map(|c| if is_replaced(c) { picture(c) } else { c }).collect()
    } else {
        text.into()
    }
}

/// Keeps line ends and tabs.
pub(super) fn safe(text: &str) -> Cow<'_, str> {
    replacing(text, |c| matches!(c, '\n' | '\t'))
}

pub(super) fn safe_line(text: &str) -> Cow<'_, str> {
    replacing(text, |_| false)
}

/// Safe text with colours, which show only on a terminal. Any string converts to it.
#[derive(Debug, Clone, Default)]
pub(super) struct Line(Vec<(Style, String)>);

impl Line {
    /// `text` stays on one line.
    pub fn of(style: Style, text: impl Display) -> Line {
        Line::default().and(style, text)
    }

    pub fn and(mut self, style: Style, text: impl Display) -> Line {
        self.0.push((style, safe_line(&text.to_string()).into_owned()));
        self
    }

    /// Text that may have tabs and several lines.
    pub fn block(style: Style, text: &str) -> Line {
        Line(vec![(style, safe(text).into_owned())])
    }

    pub fn then(mut self, more: Line) -> Line {
        self.0.extend(more.0);
        self
    }

    /// At most `width` columns of it, with an ellipsis for the rest.
    pub fn cut_to(self, width: usize) -> Line {
        if self.width() <= width {
            return self;
        }
        let mut cut = Line::default();
        for (style, text) in self.0 {
            let room = width.saturating_sub(cut.width() + 1);
            let end = text.char_indices().find(|&(at, c)| text[..at + c.len_utf8()].width() > room);
            cut.0.push((style, text[..end.map_or(text.len(), |(at, _)| at)].into()));
            if end.is_some() {
                break;
            }
        }
        cut.and(FAINT, '…')
    }

    /// Broken at spaces into rows of `width` columns. A longer word sticks out.
    pub fn wrapped(self, width: usize) -> Vec<Line> {
        let (mut rows, mut row) = (Vec::new(), Line::default());
        for (style, text) in self.0 {
            for word in text.split_inclusive(' ') {
                let may_break = row.0.last().is_some_and(|(_, last)| last.ends_with(' '));
                if may_break && row.width() + word.width() > width {
                    rows.push(std::mem::take(&mut row));
                }
                row.0.push((style, word.into()));
            }
        }
        rows.push(row);
        rows
    }

    /// In terminal columns.
    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Line {
        Line::block(PLAIN, text.as_ref())
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(style, text)| write!(f, "{style}{text}{style:#}"))
    }
}

pub(super) fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// The terminal's columns, or `None` for a file or a pipe.
pub(super) fn width() -> Option<usize> {
    is_terminal().then(|| terminal_size::terminal_size().map_or(80, |(columns, _)| columns.0.into()))
}

/// Prints one line on standard output.
pub(super) fn print(line: impl Into<Line>) -> Result<()> {
    print_lines([line])
}

pub(super) fn print_lines(lines: impl IntoIterator<Item = impl Into<Line>>) -> Result<()> {
    let mut all = String::new();
    for line in lines {
        let _ = writeln!(all, "{}", line.into());
    }
    // Taking the colours out in memory leaves one write, where the stream would make one for each line.
    if AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never {
        return print_bytes(anstream::adapter::strip_str(&all).collect::<String>().as_bytes());
    }
    written(anstream::stdout().write_all(all.as_bytes()))
}

/// Prints compact JSON on one line. It reads back as the same value, with every harmful character escaped.
pub(super) fn print_json(value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value)
        .map_err(|error| Kind::Io.because(format!("Could not write the result as JSON: {error}.")))?;
    let mut escaped = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        let _ = if is_harmful(c) { write!(escaped, "\\u{:04x}", c as u32) } else { escaped.write_char(c) };
    }
    escaped.push('\n');
    print_bytes(escaped.as_bytes())
}

/// Prints a whole document: exactly as it is into a file or a pipe, and made safe on a terminal.
pub(super) fn print_document(text: &str) -> Result<()> {
    print_bytes(if is_terminal() { safe(text) } else { text.into() }.as_bytes())
}

fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut output = io::stdout().lock();
    written(output.write_all(bytes).and_then(|()| output.flush()))
}

/// A reader that has gone, such as `head`, has all that it wanted.
fn written(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::io("print the result", &error)),
        _ => Ok(()),
    }
}

/// Says something beside the result, on standard error.
pub(super) fn remark(line: impl Into<Line>) {
    let _ = writeln!(anstream::stderr(), "{}", line.into());
}

/// A bar on standard error. It shows only on a terminal, and clears itself when it is dropped.
pub(super) fn progress(doing: &'static str, total: usize) -> ProgressBar {
    styled(ProgressBar::new(total as u64), "{msg} [{bar:30}] {pos}/{len}", doing)
}

/// Shows a spinner if work of unknown length takes long enough to be noticed.
pub(super) fn waiting<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
    watching(doing, &Progress::default(), work)
}

/// Like [`waiting`], but with a bar whenever `files` tells how many are written, and of how many.
pub(super) fn watching<T>(doing: &'static str, files: &Progress, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let goes_on = |millis| done.recv_timeout(Duration::from_millis(millis)) == Err(RecvTimeoutError::Timeout);
            if goes_on(300) {
                let mut bar = styled(ProgressBar::new_spinner(), "{spinner} {msg} ({elapsed})", doing);
                while goes_on(80) {
                    if let Some(Stage { doing, done, total }) = files.stage() {
                        if bar.message() != doing {
                            bar = progress(doing, total);
                        }
                        bar.set_position(done as u64);
                    }
                    bar.tick();
                }
            }
        });
        let _working = working;
        work()
    })
}

fn styled(bar: ProgressBar, template: &str, doing: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style.progress_chars("=> ")).with_message(doing).with_finish(ProgressFinish::AndClear)
}
