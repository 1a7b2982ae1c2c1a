//! GDScript from strings.

use godot::{classes::GDScript, global::Error, prelude::*};

#[track_caller]
pub(crate) fn compile(source: &str) -> Gd<GDScript> {
    let source = indent(source, "");
    let mut script = GDScript::new_gd();
    script.set_source_code(&source);
    assert!(
        script.reload() == Error::OK,
        "this script does not compile:\n{source}"
    );
    script
}

/// Replaces the indentation that all lines share with `margin`.
pub(crate) fn indent(source: &str, margin: &str) -> String {
    let lines = || source.lines().filter(|line| !line.trim().is_empty());
    let depths = lines().map(|line| line.len() - line.trim_ascii_start().len());
    let shared = depths.min().unwrap_or(0);
    let moved = source
        .lines()
        .map(|line| [margin, line.get(shared..).unwrap_or(""), "\n"]);
    moved.flatten().collect()
}
