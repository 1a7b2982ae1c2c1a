//! A game's text, cut to what fits a message and a line.

use std::fmt::{self, Display, Write};

pub(super) const LONGEST: usize = 1000;

/// `text` on one line of at most `most` characters. Formatting stops there, however long it is.
pub(super) fn clipped(text: impl Display, most: usize) -> String {
    let mut line = Line(String::new(), most);
    match write!(line, "{text}") {
        Ok(()) => line.0,
        Err(fmt::Error) => line.0 + "…",
    }
}

/// Whether a `LineEdit` can hold `text` unchanged.
pub(super) fn is_editable(text: &str) -> bool {
    let mut chars = text.chars();
    chars.by_ref().take(LONGEST).all(|it| !it.is_control()) && chars.next().is_none()
}

struct Line(String, usize);

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            self.1 = self.1.checked_sub(1).ok_or(fmt::Error)?;
            match character.is_control() {
                true => self.0.extend(character.escape_debug()),
                false => self.0.push(character),
            }
        }
        Ok(())
    }
}
