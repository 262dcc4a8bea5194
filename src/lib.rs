pub mod catalog;
pub mod error;
pub mod note;
pub mod path;
pub mod schema;
pub mod spelling;
pub mod store;
pub mod watch;
