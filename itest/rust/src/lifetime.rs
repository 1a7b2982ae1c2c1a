//! How apps begin, fail and end.

mod apps;
mod failures;
mod quitting;
mod resources;
