//! Notefold serves a folder of Markdown notes to AI assistants. `docs/architecture.md` is the map of these modules.
//!
//! The library exists for the `notefold` binary and its tests, and its interface may change with any release.

pub mod cache;
pub mod catalog;
pub mod cli;
pub mod error;
pub mod git;
pub mod http;
pub mod lanes;
pub mod mcp;
pub mod meaning;
pub mod note;
pub mod path;
pub mod progress;
pub mod schema;
pub mod search;
pub mod spelling;
pub mod store;
pub mod three_way;
pub mod tools;
pub mod transfer;
pub mod vault;
pub mod watch;
pub mod web;
pub mod whole_file;
