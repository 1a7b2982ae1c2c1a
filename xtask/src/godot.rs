//! Running Godot.

mod debian;
mod install;
mod official;
mod project;

use std::{
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, ensure};

pub use install::find;
pub use project::{APP_SCENE, add_library, install_library, list_extension, scaffold};

/// Unthrottled, with one physics step a frame.
pub const HEADLESS: [&str; 3] = ["--headless", "--fixed-fps", "60"];

/// An executable of a supported version.
#[derive(Debug)]
pub struct Godot(PathBuf);

impl Godot {
    /// A command that runs the project in `folder`.
    pub fn project(&self, folder: &Path) -> Result<Command> {
        project::list_extensions(folder)?;
        let mut command = Command::new(&self.0);
        command.arg("--path").arg(folder);
        Ok(command)
    }

    pub fn executable(&self) -> &Path {
        &self.0
    }

    /// The executable of an exported game, which has none of the editor's checks.
    pub fn release_template(&self) -> Result<PathBuf> {
        let beside = || self.0.with_file_name(debian::TEMPLATE);
        let template = std::env::var_os("GODOT_TEMPLATE").map_or_else(beside, PathBuf::from);
        ensure!(
            template.is_file(),
            "`{}` is missing; set GODOT_TEMPLATE to the release export template for this system",
            template.display()
        );
        Ok(template)
    }
}

/// Runs a game that ends by itself, headless, and returns its output if all went well.
pub fn play(command: Command) -> Result<String> {
    play_excusing(command, &[])
}

/// Like [`play`]. Lines that contain one of `excused` are left out.
pub fn play_excusing(command: Command, excused: &[&str]) -> Result<String> {
    // A game whose library did not load would never end.
    judge(headless(command, 100_000), excused)
}

pub fn play_for(command: Command, frames: u32) -> Result<String> {
    judge(headless(command, frames), &[])
}

fn headless(mut command: Command, frames: u32) -> Command {
    command
        .args(HEADLESS)
        .args(["--quit-after", &frames.to_string()]);
    command
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Renderer {
    Compatibility,
    ForwardPlus,
}

impl Renderer {
    /// Like [`play_excusing`], but it draws, under Xvfb.
    pub fn play(self, command: Command, excused: &[&str]) -> Result<String> {
        let (method, driver) = match self {
            Self::Compatibility => ("gl_compatibility", "opengl3"),
            Self::ForwardPlus => ("forward_plus", "vulkan"),
        };
        let flags = ["--rendering-method", method, "--rendering-driver", driver];
        let flags = [
            &flags[..],
            &["--audio-driver", "Dummy", "--fixed-fps", "60"],
        ]
        .concat();
        judge_on_virtual_display(&command, &flags, excused)
    }
}

/// Like [`play`], in a window under Xvfb.
pub fn play_on_virtual_display(command: &Command, excused: &[&str]) -> Result<String> {
    judge_on_virtual_display(command, &[], excused)
}

/// `flags` come first, because Godot leaves what follows `--` to the game.
fn judge_on_virtual_display(command: &Command, flags: &[&str], excused: &[&str]) -> Result<String> {
    let mut wrapped = Command::new("xvfb-run");
    wrapped.args([
        "--auto-servernum",
        "--server-args",
        "-screen 0 1400x900x24",
        "timeout",
        "300",
    ]);
    wrapped
        .arg(command.get_program())
        .args(flags)
        .args(command.get_args());
    wrapped.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    wrapped.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    // Software rendering has none.
    judge(wrapped, &[&["V-Sync"], excused].concat())
}

fn judge(command: Command, excused: &[&str]) -> Result<String> {
    let mut output = String::new();
    let status = stream(command, |line| {
        if !excused.iter().any(|it| line.contains(it)) {
            output.extend([line, "\n"]);
        }
        Ok(())
    })?;
    ensure!(status.success(), "{output}Godot ended with {status}");
    ensure!(
        !has_problem(&output),
        "{output}Godot reported the problems above"
    );
    Ok(output)
}

/// Godot exits with 0 after a script error, a panic or a leak, so its output has to be read.
pub fn has_problem(output: &str) -> bool {
    let titles = ["ERROR:", "SCRIPT ERROR:", "WARNING:"];
    output
        .lines()
        .any(|line| titles.iter().any(|title| line.starts_with(title)))
}

/// Runs `command`, and passes on each line of its two outputs as it comes.
pub fn stream(
    mut command: Command,
    mut on_line: impl FnMut(&str) -> Result<()>,
) -> Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    command
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer);
    let mut child = command
        .spawn()
        .with_context(|| format!("could not start {:?}", command.get_program()))?;
    // It holds the pipe's writing end, and the reader waits until that is closed.
    drop(command);
    for line in BufReader::new(reader).split(b'\n') {
        if let Err(error) = on_line(plain(&line?).trim_end()) {
            child.kill()?;
            child.wait()?;
            return Err(error);
        }
    }
    Ok(child.wait()?)
}

/// On macOS, Godot colours its messages even in a pipe.
fn plain(line: &[u8]) -> String {
    console::strip_ansi_codes(&String::from_utf8_lossy(line)).into_owned()
}

#[cfg(test)]
pub mod tests {
    use std::{fs, sync::LazyLock};

    use tempfile::TempDir;

    use super::*;
    use crate::workspace;

    /// Godot, with the workspace's libraries built.
    pub fn ready() -> &'static Godot {
        static GODOT: LazyLock<Godot> = LazyLock::new(|| {
            workspace::build_libraries(&[]).unwrap();
            let godot = find().unwrap();
            // Once, so that tests which run side by side do not read a half-written list.
            godot
                .project(&workspace::root().join("itest/godot"))
                .unwrap();
            godot
        });
        &GODOT
    }

    #[test]
    fn a_coloured_error_is_a_problem() {
        assert!(has_problem(&plain(b"\x1b[1;31mERROR:\x1b[0;91m a leak")));
    }

    /// A project in a folder of its own, around one of the workspace's libraries.
    pub fn project_with(library: &str) -> TempDir {
        ready();
        let project = TempDir::with_prefix("a gäme ").unwrap();
        let folders =
            ["target/debug", "target/debug/examples"].map(|it| workspace::root().join(it));
        let built = folders.map(|it| it.join(workspace::library(library)));
        scaffold(
            project.path(),
            built.iter().find(|it| it.exists()).unwrap(),
            "",
        )
        .unwrap();
        fs::write(project.path().join("main.tscn"), APP_SCENE).unwrap();
        project
    }
}
