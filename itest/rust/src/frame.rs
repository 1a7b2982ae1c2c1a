//! The order of schedules, and time.

mod plugins;
mod schedules;
mod time;
