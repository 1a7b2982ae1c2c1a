//! How apps begin, fail and end.

mod apps;
mod failures;
mod last_edits;
mod quitting;
mod resources;
mod suspending;
