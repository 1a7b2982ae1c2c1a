//! Tools that know nothing of the mirror or the app.

pub mod engine;
pub mod entity_map;
pub mod library;
pub mod logging;
pub mod math;
pub mod profile;
pub mod report;
pub mod resource_handle;
pub mod ticks;
