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
    fn the_bot_plays_two_rounds_with_the_same_result_in_each_run_and_nothing_leaks() {
        let play = || play_headless(godot::tests::ready()).unwrap();
        let (first, second) = std::thread::scope(|scope| {
            let first = scope.spawn(play);
            (play(), first.join().unwrap())
        });
        assert_eq!(first, second);

        let lines = |start: &str| -> Vec<_> {
            first
                .lines()
                .filter_map(|it| it.strip_prefix(start))
                .collect()
        };
        let buttons = ["Play", "Resume", "Play again", "Resume", "Play again"];
        assert_eq!(lines("Pressing "), buttons, "{first}");
        assert_eq!(lines("You lasted ")[0], lines("You lasted ")[1]);
        let enemies_left = |summary: &&str| summary.rsplit(' ').nth(1).unwrap().parse().unwrap();
        let swarms: Vec<u32> = lines("You lasted ").iter().map(enemies_left).collect();
        assert!(
            swarms.len() == 2 && swarms.iter().all(|&it| it >= 20_000),
            "{first}"
        );
        assert_eq!(lines("Round 2 begins"), lines("Round 3 begins"), "{first}");
        assert_eq!(lines("Round 2 begins").len(), 1, "{first}");
    }
}
