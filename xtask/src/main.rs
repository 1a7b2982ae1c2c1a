//! The project's commands: `cargo xtask --help`.

mod demo;
mod godot;
mod godot_test;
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
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<ExitCode> {
    // Before any build, so that a problem with Godot does not take minutes to show.
    let godot = godot::find()?;
    let filter = match task {
        Task::Demo { editor } => return demo::run(&godot, editor).map(|()| ExitCode::SUCCESS),
        Task::Test => {
            workspace::cargo(&["test", "--workspace"])?;
            None
        }
        Task::GodotTest { filter } => filter,
    };
    workspace::build_libraries()?;
    let tally = godot_test::run(&godot, &filter.unwrap_or_default(), &mut std::io::stdout())?;
    Ok(if tally.failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
