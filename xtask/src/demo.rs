//! `cargo xtask demo`.

use std::env;

use anyhow::{Result, ensure};

use crate::{
    godot::{self, Godot},
    workspace,
};

pub fn run(godot: &Godot, in_editor: bool) -> Result<()> {
    ensure!(
        has_display() || !in_editor,
        "the editor needs a display, but neither DISPLAY nor WAYLAND_DISPLAY is set"
    );
    workspace::build_libraries(&[])?;
    if !has_display() {
        println!("There is no display, so the demo plays itself.");
        print!("{}", play_headless(godot)?);
        return Ok(());
    }
    let mut command = godot.project(&workspace::root().join("demo/godot"))?;
    let status = command.args(in_editor.then_some("--editor")).status()?;
    ensure!(status.success(), "Godot ended with {status}");
    Ok(())
}

fn play_headless(godot: &Godot) -> Result<String> {
    godot::play(godot.project(&workspace::root().join("demo/godot"))?)
}

fn has_display() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_os = "macos")) || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_demo_plays_itself_with_all_three_features() {
        let output = play_headless(godot::tests::ready()).unwrap();
        for line in [
            "attachable: Dummy wears armor 3",
            "event bridge: a shot of 20 at power 0.62 did 10 damage",
            "property sync: the label reads Health 90",
        ] {
            assert!(output.contains(line), "`{line}` is not in:\n{output}");
        }
    }
}
