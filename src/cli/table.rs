//! Rows of cells: aligned to fit a terminal, and with tabs between them in a pipe.

use super::terminal::{self, Line, PLAIN};

const GAP: usize = 2;
/// A column that is cut further says nothing.
const NARROWEST: usize = 12;

pub(super) fn table(rows: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    let rows = rows.into_iter();
    match terminal::width() {
        Some(width) => aligned(rows.collect(), width),
        None => rows.filter_map(|row| row.into_iter().reduce(|line, cell| line.then("\t".into()).then(cell))).collect(),
    }
}

/// For rows whose last cell is worth wrapping rather than cutting.
pub(super) fn uncut_table(rows: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    if terminal::is_terminal() { aligned(rows.into_iter().collect(), usize::MAX) } else { table(rows) }
}

/// The first column is never cut, since it is what people copy into their next command. Empty ones are left out.
fn aligned(rows: Vec<Vec<Line>>, width: usize) -> Vec<Line> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| rows.iter().filter_map(|row: &Vec<Line>| row.get(column)).map(Line::width).max().unwrap_or(0);
    let mut widths: Vec<usize> = (0..columns).map(widest).collect();
    // One long name must not push every row past the edge, so it alone sticks out.
    widths
        .iter_mut()
        .enumerate()
        .for_each(|(column, own)| *own = width.min(*own).min(if column == 0 { width / 2 } else { width }));
    let total = |widths: &[usize]| widths.iter().filter(|own| **own > 0).map(|own| own + GAP).sum::<usize>();
    while total(&widths) > width.saturating_add(GAP) {
        let Some(widest) = widths.iter_mut().skip(1).max().filter(|own| **own > NARROWEST) else { break };
        *widest -= 1;
    }
    let line = |row: Vec<Line>| {
        let (mut line, mut start) = (Line::default(), 0_usize);
        for (column, (cell, &own)) in row.into_iter().zip(&widths).enumerate().filter(|(_, (_, own))| **own > 0) {
            if column == 0 {
                line = cell;
            } else if cell.width() > 0 {
                let gap = start.saturating_sub(line.width()).max(if start == 0 { 0 } else { GAP });
                let room = own.min(width.saturating_sub(line.width() + gap));
                if room > 1 || room >= cell.width() {
                    line = line.and(PLAIN, " ".repeat(gap)).then(cell.cut_to(room));
                }
            }
            start += own + GAP;
        }
        line
    };
    rows.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_fit() {
        let check = |rows: &[&[&str]], width: usize, expected: &[&str]| {
            let rows = rows.iter().map(|row| row.iter().map(Line::from).collect()).collect();
            let plain = |line: &Line| anstream::adapter::strip_str(&line.to_string()).to_string();
            assert_eq!(aligned(rows, width).iter().map(plain).collect::<Vec<_>>(), expected);
        };
        check(&[&["a", "", "x"], &["数据", "", "y"], &["e\u{301}", "", ""]], 80, &["a     x", "数据  y", "e\u{301}"]);
        check(&[&["a", "one two three four five six", "z"]], 20, &["a  one two three…  z"]);
        check(&[&["a", "数据库数据库数据库数据库"]], 17, &["a  数据库数据库…"]);
        check(
            &[&["a-very-long-name.md", "title"], &["b", "other"]],
            24,
            &["a-very-long-name.md  ti…", "b             other"],
        );
        check(&[], 80, &[]);
    }
}
