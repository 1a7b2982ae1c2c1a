//! The project's commands: `cargo xtask --help`.

mod bench;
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
    /// Times workloads beside godot-bevy 0.12, in release builds
    Bench(bench::Options),
    /// Runs the checks that need another build: the tests inside Godot, with threads on
    ReleaseCheck,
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
    match task {
        Task::Demo { editor } => demo::run(&godot, editor).map(|()| ExitCode::SUCCESS),
        Task::Bench(options) => bench::run(&godot, &options).map(|()| ExitCode::SUCCESS),
        Task::Test => {
            workspace::cargo(&["test", "--workspace"])?;
            test_in_godot(&godot, &[], "")
        }
        Task::GodotTest { filter } => test_in_godot(&godot, &[], &filter.unwrap_or_default()),
        Task::ReleaseCheck => test_in_godot(&godot, &["--features", "itest/threads"], ""),
    }
}

fn test_in_godot(godot: &godot::Godot, build_flags: &[&str], filter: &str) -> Result<ExitCode> {
    workspace::build_libraries(build_flags)?;
    let tally = godot_test::run(godot, filter, &mut std::io::stdout())?;
    Ok(ExitCode::from(u8::from(tally.failed > 0)))
}
