//! The order of schedules, and time.

mod schedules;
mod time;
