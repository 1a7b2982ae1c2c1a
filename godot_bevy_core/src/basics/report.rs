//! Warnings and errors for Godot's output, safe on any thread and with no engine.
//!
//! A message that repeats word for word is shown at most once in five seconds.
//!
//! ```
//! # use godot_bevy_core::report;
//! let damage = report::guard(|| "the damage formula".into(), || 6 * 7);
//! assert_eq!(damage, Some(42));
//! ```

use std::{
    any::Any,
    fmt::Display,
    hash::{BuildHasher, Hash},
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Duration, Instant},
};

use bevy_platform::{collections::HashMap, hash::FixedHasher};
use godot::{
    global::{PrintLevel, PrintRecord, PrintSource, print_custom},
    prelude::*,
};
use parking_lot::Mutex;

use super::engine::has_engine;

/// Shows a warning.
#[track_caller]
pub fn warn(message: impl Display) {
    show(PrintLevel::Warn, message, PrintSource::caller());
}

/// Shows an error.
#[track_caller]
pub fn error(message: impl Display) {
    show(PrintLevel::Error, message, PrintSource::caller());
}

/// Shows an error that says what does not work, and which plugin it needs.
#[track_caller]
pub fn missing_plugin(consequence: impl Display, plugin: &str) {
    error(format_args!(
        "{consequence}: add `{plugin}`, or a group that has it, in the `#[bevy_app]` function"
    ));
}

/// Shows a warning that comes in a `series` which differs only in details, such as a value. At most
/// ten of one series are shown in five seconds.
#[track_caller]
pub fn warn_in_series(series: impl Hash, message: impl FnOnce() -> String) {
    if let Some(hidden) = with_repeats(|repeats| repeats.admit(series, 10, Instant::now())) {
        warn(with_count(message(), hidden));
    }
}

/// Runs a game's code. If it panics, shows an error that starts with `culprit` and returns `None`.
#[inline]
#[track_caller]
pub fn guard<R>(culprit: impl FnOnce() -> String, code: impl FnOnce() -> R) -> Option<R> {
    match catch_unwind(AssertUnwindSafe(code)) {
        Ok(result) => Some(result),
        Err(payload) => {
            let (culprit, cause) = (culprit(), panic_message(&*payload));
            error(format_args!("{culprit} panicked and was skipped: {cause}"));
            None
        }
    }
}

/// The text that was given to `panic!`.
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted
        .or_else(|| payload.downcast_ref::<&str>().copied())
        .unwrap_or("(no message)")
}

/// Names a node for a message, by class and path: ``Sprite2D `/root/Level/Hero` ``.
pub fn describe<T: Inherits<Node>>(node: &Gd<T>) -> String {
    if !node.is_instance_valid() {
        return format!("a freed {}", T::class_id());
    }
    describe_node(node.upcast_ref())
}

/// Like [`describe`], for a node as a [`NodeTable`](crate::NodeTable) lends it.
pub fn describe_node(node: &Node) -> String {
    if node.is_inside_tree() {
        format!("{} `{}`", node.get_class(), node.get_path())
    } else {
        let (class, name) = (node.get_class(), node.get_name());
        format!("{class} `{name}` (outside the tree)")
    }
}

/// Like [`describe`], for any object. With no engine, every object reads as freed.
pub fn describe_id(id: InstanceId) -> String {
    let object = has_engine()
        .then(|| Gd::<Object>::try_from_instance_id(id).ok())
        .flatten();
    match object.map(Gd::try_cast::<Node>) {
        Some(Ok(node)) => describe(&node),
        Some(Err(object)) => object.get_class().to_string(),
        None => "a freed object".into(),
    }
}

pub(crate) fn show(level: PrintLevel, message: impl Display, source: PrintSource) {
    // Godot takes C strings, where a NUL in a user's text would cut the message short.
    let message = message.to_string().replace('\0', "\\0");
    let admitted = with_repeats(|repeats| repeats.admit(&message, 1, Instant::now()));
    let Some(hidden) = admitted else { return };
    print_custom(PrintRecord {
        level,
        message: &with_count(message, hidden),
        rationale: None,
        source: Some(source),
        editor_notify: false,
    });
}

fn with_count(message: String, hidden: u64) -> String {
    match hidden {
        0 => message,
        _ => format!("{message} ({hidden} more like it were hidden)"),
    }
}

/// Lets a new app say again what its predecessor just said.
pub(crate) fn forget_repeats() {
    with_repeats(|repeats| repeats.0.clear());
}

fn with_repeats<R>(action: impl FnOnce(&mut Repeats) -> R) -> R {
    static REPEATS: Mutex<Repeats> = Mutex::new(Repeats(HashMap::new()));
    action(&mut REPEATS.lock())
}

/// For the hash of each recent message: when its period began, and how often it has come in it.
#[derive(Default)]
struct Repeats(HashMap<u64, (Instant, u64)>);

impl Repeats {
    const QUIET: Duration = Duration::from_secs(5);
    const CAPACITY: usize = 16_384;

    /// If `message` is among the first `burst` of its period, returns how many the last one hid.
    fn admit(&mut self, message: impl Hash, burst: u64, now: Instant) -> Option<u64> {
        let key = FixedHasher.hash_one(message);
        match self.0.get_mut(&key) {
            Some((began, count)) if now - *began < Self::QUIET => {
                *count += 1;
                return (*count <= burst).then_some(0);
            }
            Some(_) => {}
            None => {
                if self.0.len() == Self::CAPACITY {
                    self.0.clear();
                }
            }
        }
        let previous = self.0.insert(key, (now, 1));
        Some(previous.map_or(0, |(_, count)| count.saturating_sub(burst)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_is_hidden_for_a_while_and_then_counted() {
        let (mut repeats, start) = (Repeats::default(), Instant::now());
        assert_eq!(repeats.admit("a", 1, start), Some(0));
        assert_eq!(repeats.admit("a", 1, start), None);
        assert_eq!(repeats.admit("b", 1, start), Some(0));
        assert_eq!(repeats.admit("a", 1, start + Repeats::QUIET / 2), None);
        assert_eq!(repeats.admit("a", 1, start + Repeats::QUIET), Some(2));
    }

    #[test]
    fn memory_is_bounded_and_no_new_message_is_hidden() {
        let (mut repeats, now) = (Repeats::default(), Instant::now());
        for number in 0..3 * Repeats::CAPACITY {
            assert_eq!(repeats.admit(number, 1, now), Some(0));
            assert!(repeats.0.len() <= Repeats::CAPACITY);
        }
    }
}
