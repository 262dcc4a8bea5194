//! Black-box tests that drive the `notefold` binary over stdio, in temporary folders.
//!
//! `NOTEFOLD_LONG_TESTS=1` gives the seeded runs their full size; `--nocapture` shows their counts.
//! The feature `strace-tests` adds fault injection and system call traces.

mod client;
mod sandbox;
mod server;

mod access;
mod concurrency;
mod crashes;
mod creating;
mod editing;
#[cfg(all(target_os = "linux", feature = "strace-tests"))]
mod faults;
mod finding;
mod frontmatter;
mod fuzz;
mod history;
mod limits;
mod links;
mod model;
mod outside;
mod privacy;
mod protocol;
mod searching;
mod stale_copies;
mod updating;
mod vault;
mod vocabulary;

/// The size of a seeded run.
fn run_size(quick: usize, long: usize) -> usize {
    let is_long = std::env::var_os("NOTEFOLD_LONG_TESTS").is_some_and(|value| value == "1");
    if is_long { long } else { quick }
}
