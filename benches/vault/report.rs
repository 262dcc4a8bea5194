//! Prints the figures as Markdown tables.

use std::time::Duration;

use indexmap::IndexMap;

use crate::row::{Column, Figure, Row};
use crate::server::Server;

/// `columns` holds one entry per server, and Notefold's is the first.
pub fn comparison(servers: &[Server], columns: &[Column]) {
    let names = servers.iter().map(|server| server.name.clone());
    let ratios = (servers.len() > 1).then(|| "Best peer ÷ Notefold".to_owned());
    header(names.chain(ratios).collect());
    for &row in columns[0].keys() {
        let mut cells: Vec<_> = columns.iter().map(|column| cell(column, row)).collect();
        if servers.len() > 1 {
            let peers = columns[1..].iter().filter_map(|column| cost(column, row));
            cells.push(ratio(peers.reduce(f64::min), cost(&columns[0], row)));
        }
        line(row.label(), &cells);
    }
    println!();
    for (server, column) in servers.iter().zip(columns) {
        for (row, outcome) in column {
            if let Err(error) = outcome {
                let cause = format!("{error:#}").replace(char::is_control, " ");
                println!("- Wrong: {}, {}: {cause:.300}", server.name, row.label());
            }
        }
    }
}

/// Notefold's figures at each size, over those at the size before.
pub fn scaling(sizes: &[(usize, Column)]) {
    let steps = || sizes.iter().zip(&sizes[1..]);
    println!("\n### Scaling\n");
    header(steps().map(|((from, _), (to, _))| format!("{from} to {to} notes")).collect());
    for &row in sizes[0].1.keys() {
        let cells = steps().map(|((_, from), (_, to))| ratio(cost(to, row), cost(from, row)));
        line(row.label(), &cells.collect::<Vec<_>>());
    }
}

/// Each column has a name, and a time for every label.
pub fn times(columns: &[(String, IndexMap<String, Duration>)]) {
    header(columns.iter().map(|(name, _)| name.clone()).collect());
    for label in columns[0].1.keys() {
        line(label, &columns.iter().map(|(_, times)| duration(times[label])).collect::<Vec<_>>());
    }
}

fn header(names: Vec<String>) {
    line("Work", &names);
    println!("|---|{}", "--:|".repeat(names.len()));
}

fn line(label: &str, cells: &[String]) {
    println!("| {label} | {} |", cells.join(" | "));
}

fn cell(column: &Column, row: Row) -> String {
    match column.get(&row) {
        None => String::new(),
        Some(Err(_)) => "wrong".into(),
        Some(Ok(Figure::Time(time))) => duration(*time),
        Some(Ok(Figure::Beside { time, yardstick: (name, other) })) => {
            format!("{} ({:.2}x {name} {})", duration(*time), time.div_duration_f64(*other), duration(*other))
        }
        Some(Ok(Figure::Bytes(bytes))) => format!("{:.0} MB", *bytes as f64 / 1e6),
        Some(Ok(Figure::Share { right, of })) => {
            format!("{:.1}% ({right} of {of})", 100.0 * *right as f64 / *of as f64)
        }
    }
}

fn cost(column: &Column, row: Row) -> Option<f64> {
    match column.get(&row)?.as_ref().ok()? {
        Figure::Time(time) | Figure::Beside { time, .. } => Some(time.as_secs_f64()),
        Figure::Bytes(bytes) => Some(*bytes as f64),
        Figure::Share { .. } => None,
    }
}

fn ratio(over: Option<f64>, under: Option<f64>) -> String {
    match over.zip(under) {
        Some((over, under)) if under > 0.0 => format!("{:.2}x", over / under),
        _ => String::new(),
    }
}

fn duration(time: Duration) -> String {
    match time.as_secs_f64() * 1e3 {
        ms if ms >= 1000.0 => format!("{:.2} s", ms / 1e3),
        ms if ms >= 10.0 || ms == 0.0 => format!("{ms:.0} ms"),
        ms => format!("{ms:.2} ms"),
    }
}
