//! Writes and edits `project.godot`, as text, so that nothing else in it changes.

use anyhow::{Result, ensure};

const AUTOLOAD: &str = "BevyAppSingleton";

pub fn of_new_project(name: &str) -> String {
    let name = name.replace('\\', "\\\\").replace('"', "\\\"");
    format!(
        "config_version=5\n\n[application]\n\nconfig/name=\"{name}\"\n\
         run/main_scene=\"res://bevy/example.tscn\"\n"
    )
}

/// Ours goes first, so that the other autoloads can use it in their `_ready`.
pub fn with_autoload(settings: &str) -> Result<String> {
    let newline = if settings.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut entry = format!("{AUTOLOAD}=\"*res://bevy/app.tscn\"{newline}");
    let (mut section, mut place) = ("", None);
    for (end, line) in statements(settings) {
        if line.starts_with('[') {
            section = line.split_inclusive(']').next().unwrap_or_default();
        }
        if section == "[autoload]" {
            let key = line.split('=').next().unwrap_or_default().trim();
            ensure!(
                key != AUTOLOAD,
                "the project already has an autoload named {AUTOLOAD}"
            );
            place.get_or_insert(end);
        }
    }
    let place = match place {
        // Past the empty line that Godot writes after a heading.
        Some(end) if settings[end..].starts_with(newline) => end + newline.len(),
        Some(end) => end,
        None => {
            entry = format!("{newline}[autoload]{newline}{newline}{entry}");
            settings.len()
        }
    };
    let (before, after) = settings.split_at(place);
    let line_end = if before.ends_with('\n') { "" } else { newline };
    Ok([before, line_end, &entry, after].concat())
}

/// Each line that does not begin inside a string, trimmed, after the offset of its end.
fn statements(settings: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut end, mut is_in_string) = (0, false);
    settings.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        let statement = (!is_in_string).then(|| (end, line.trim_start_matches('\u{feff}').trim()));
        let mut characters = line.chars();
        while let Some(character) = characters.next() {
            match character {
                '"' => is_in_string = !is_in_string,
                '\\' if is_in_string => _ = characters.next(),
                ';' if !is_in_string => break,
                _ => {}
            }
        }
        statement
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str = "BevyAppSingleton=\"*res://bevy/app.tscn\"\n";

    #[test]
    fn only_the_autoload_is_added_however_the_file_was_saved() {
        let decoy = "; an \" in a comment\n[application]\ntext=\"a \\\"\n[autoload]\n\"\n";
        for (before, after) in [
            (
                "[autoload]\n\nMusic=1\n".into(),
                format!("[autoload]\n\n{ENTRY}Music=1\n"),
            ),
            (
                "[autoload] ; mine\nA=1".into(),
                format!("[autoload] ; mine\n{ENTRY}A=1"),
            ),
            (
                "a=1\n[autoload]".into(),
                format!("a=1\n[autoload]\n{ENTRY}"),
            ),
            (
                "a=1\nb=2".into(),
                format!("a=1\nb=2\n\n[autoload]\n\n{ENTRY}"),
            ),
            (decoy.to_owned(), format!("{decoy}\n[autoload]\n\n{ENTRY}")),
        ] {
            for (mark, newline) in [("", "\n"), ("\u{feff}", "\r\n")] {
                let saved = |text: &str| format!("{mark}{}", text.replace('\n', newline));
                assert_eq!(with_autoload(&saved(&before)).unwrap(), saved(&after));
            }
        }
    }

    #[test]
    fn a_second_autoload_of_that_name_is_refused() {
        let error = with_autoload("[autoload]\nBevyAppSingleton = \"x\"\n").unwrap_err();
        assert!(error.to_string().contains("already has"));
        assert!(with_autoload("[other]\nBevyAppSingleton=1\n").is_ok());
    }
}
