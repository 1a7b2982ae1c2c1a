//! Warnings and errors for Godot's output, safe on any thread and with no engine.
//!
//! A message that repeats word for word is shown at most once in five seconds.

use std::{
    any::Any,
    fmt::Display,
    hash::BuildHasher,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use bevy_platform::{collections::HashMap, hash::FixedHasher};
use godot::{
    global::{PrintLevel, PrintRecord, PrintSource, print_custom},
    prelude::*,
};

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
    let node = node.upcast_ref::<Node>();
    if node.is_inside_tree() {
        format!("{} `{}`", node.get_class(), node.get_path())
    } else {
        let (class, name) = (node.get_class(), node.get_name());
        format!("{class} `{name}` (outside the tree)")
    }
}

pub(crate) fn show(level: PrintLevel, message: impl Display, source: PrintSource) {
    // Godot takes C strings, where a NUL in a user's text would cut the message short.
    let mut message = message.to_string().replace('\0', "\\0");
    let admitted = with_repeats(|repeats| repeats.admit(&message, Instant::now()));
    let Some(hidden) = admitted else { return };
    if hidden > 0 {
        message += &format!(" (and {hidden} more times since it was last shown)");
    }
    print_custom(PrintRecord {
        level,
        message: &message,
        rationale: None,
        source: Some(source),
        editor_notify: false,
    });
}

/// Lets a new app say again what its predecessor just said.
pub(crate) fn forget_repeats() {
    with_repeats(|repeats| repeats.0.clear());
}

fn with_repeats<R>(action: impl FnOnce(&mut Repeats) -> R) -> R {
    static REPEATS: Mutex<Repeats> = Mutex::new(Repeats(HashMap::new()));
    action(&mut REPEATS.lock().unwrap_or_else(PoisonError::into_inner))
}

/// For the hash of each recent message: when it was shown, and how often it was hidden since.
#[derive(Default)]
struct Repeats(HashMap<u64, (Instant, u64)>);

impl Repeats {
    const QUIET: Duration = Duration::from_secs(5);
    const CAPACITY: usize = 16_384;

    /// Returns how many repeats were hidden, if `message` is to be shown now.
    fn admit(&mut self, message: &str, now: Instant) -> Option<u64> {
        let key = FixedHasher.hash_one(message);
        match self.0.get_mut(&key) {
            Some((shown, hidden)) if now - *shown < Self::QUIET => {
                *hidden += 1;
                return None;
            }
            Some(_) => {}
            None => {
                if self.0.len() == Self::CAPACITY {
                    self.0.clear();
                }
            }
        }
        let previous = self.0.insert(key, (now, 0));
        Some(previous.map_or(0, |(_, hidden)| hidden))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_is_hidden_for_a_while_and_then_counted() {
        let (mut repeats, start) = (Repeats::default(), Instant::now());
        assert_eq!(repeats.admit("a", start), Some(0));
        assert_eq!(repeats.admit("a", start), None);
        assert_eq!(repeats.admit("b", start), Some(0));
        assert_eq!(repeats.admit("a", start + Repeats::QUIET / 2), None);
        assert_eq!(repeats.admit("a", start + Repeats::QUIET), Some(2));
    }

    #[test]
    fn memory_is_bounded_and_no_new_message_is_hidden() {
        let (mut repeats, now) = (Repeats::default(), Instant::now());
        for number in 0..3 * Repeats::CAPACITY {
            assert_eq!(repeats.admit(&number.to_string(), now), Some(0));
            assert!(repeats.0.len() <= Repeats::CAPACITY);
        }
    }
}
