//! The project's commands: `cargo xtask --help`.

mod bench;
mod demo;
#[cfg(test)]
mod game_tests;
mod godot;
mod godot_test;
mod new;
mod release_check;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Builds, runs and tests godot_bevy.
///
/// Godot is the `GODOT` variable if that is set, or else a recent one on PATH, or else a copy that
/// is downloaded once.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Builds and runs the demo. With no display, it plays itself and prints what happened
    Demo {
        /// Opens the demo in Godot's editor
        #[arg(long)]
        editor: bool,
    },
    /// Runs `cargo test` for the workspace, and then the tests inside Godot
    Test,
    /// Runs the tests inside Godot
    GodotTest {
        /// Runs only the tests whose names contain this
        filter: Option<String>,
    },
    /// Times workloads beside godot-bevy 0.12, in release builds
    Bench(bench::Options),
    /// Makes a game: a Godot project with a Rust crate in it
    New(new::Options),
    /// Runs the checks that need another build or a display
    ReleaseCheck {
        /// Runs only these
        checks: Vec<release_check::Check>,
    },
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    // Before any build, so that a problem with Godot does not take minutes to show.
    let godot = godot::find()?;
    match task {
        Task::Demo { editor } => demo::run(&godot, editor),
        Task::Bench(options) => bench::run(&godot, &options),
        Task::Test => {
            workspace::cargo(&["test", "--workspace"])?;
            godot_test::build_and_run(&godot, &[], "")
        }
        Task::GodotTest { filter } => {
            godot_test::build_and_run(&godot, &[], &filter.unwrap_or_default())
        }
        Task::New(options) => new::run(&godot, &options),
        Task::ReleaseCheck { checks } => release_check::run(&godot, &checks),
    }
}
