//! The board: its HTTP server, its JSON API, the embedded page and the database schema view.

pub(crate) mod api;
pub mod database_schema;
pub(crate) mod server;
