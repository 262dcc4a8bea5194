//! Black-box tests that drive the `notefold` binary over stdio, in temporary folders.
//!
//! `NOTEFOLD_LONG_TESTS=1` gives the seeded runs their full size; `--nocapture` shows their counts.
//! The feature `strace-tests` adds fault injection and system call traces.

mod client;
mod clones;
mod prompt;
mod sandbox;
mod server;
mod site;
mod toy_hub;
mod toy_model;

mod access;
mod checking;
mod commands;
mod concurrency;
mod crashes;
mod creating;
mod editing;
#[cfg(unix)]
mod editor;
mod exporting;
#[cfg(all(target_os = "linux", feature = "strace-tests"))]
mod faults;
mod finding;
mod frontmatter;
mod fuzz;
mod git_commits;
mod git_history;
mod git_machines;
mod git_sync;
mod history;
mod http;
mod importing;
mod limits;
mod links;
mod meaning;
#[cfg(feature = "model-tests")]
mod meaning_models;
mod model;
mod outside;
mod pages;
mod privacy;
mod protocol;
mod pruning;
mod searching;
mod setting_up;
mod stale_copies;
mod tokens;
mod updating;
mod vault;
mod vocabulary;

/// The size of a seeded run.
fn run_size(quick: usize, long: usize) -> usize {
    let is_long = std::env::var_os("NOTEFOLD_LONG_TESTS").is_some_and(|value| value == "1");
    if is_long { long } else { quick }
}
