//! Running Godot.

mod debian;
mod install;
mod official;

use std::{
    fs,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, ensure};

pub use install::find;

/// Unthrottled, with one physics step a frame.
pub const HEADLESS: [&str; 3] = ["--headless", "--fixed-fps", "60"];

/// An executable of a supported version.
#[derive(Debug)]
pub struct Godot(PathBuf);

impl Godot {
    /// A command that runs the project in `folder`.
    pub fn project(&self, folder: &Path) -> Result<Command> {
        // The editor would write this list, but its first import aborts unless the list is there.
        let mut extensions = String::new();
        for entry in fs::read_dir(folder)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.ends_with(".gdextension") {
                extensions += &format!("res://{name}\n");
            }
        }
        let list = folder.join(".godot/extension_list.cfg");
        if fs::read_to_string(&list).ok().as_ref() != Some(&extensions) {
            fs::create_dir_all(folder.join(".godot"))?;
            fs::write(list, extensions)?;
        }

        let mut command = Command::new(&self.0);
        command.arg("--path").arg(folder);
        Ok(command)
    }
}

/// Runs a game that ends by itself, headless, and returns its output if all went well.
pub fn play(mut command: Command) -> Result<String> {
    // A game whose library did not load would never end.
    command.args(HEADLESS).args(["--quit-after", "100000"]);
    let mut output = String::new();
    let status = stream(command, |line| {
        output.extend([line, "\n"]);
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
    let mut child = command.spawn().context("could not start Godot")?;
    // It holds the pipe's writing end, and the reader waits until that is closed.
    drop(command);
    for line in BufReader::new(reader).split(b'\n') {
        on_line(String::from_utf8_lossy(&line?).trim_end())?;
    }
    Ok(child.wait()?)
}

#[cfg(test)]
pub mod tests {
    use std::sync::LazyLock;

    use super::*;
    use crate::workspace;

    /// Godot, with the workspace's libraries built.
    pub fn ready() -> &'static Godot {
        static GODOT: LazyLock<Godot> = LazyLock::new(|| {
            workspace::build_libraries().unwrap();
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
    fn each_feature_runs_with_only_the_core() {
        for feature in ["attachable", "event_bridge", "property_sync"] {
            let project = tempfile::tempdir().unwrap();
            let (prefix, suffix) = (std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
            let library = format!("{prefix}only_{feature}{suffix}");
            let godot = ready();
            let built = workspace::root().join("target/debug").join(&library);
            fs::copy(built, project.path().join(&library)).unwrap();
            let extension = format!(
                "[configuration]\nentry_symbol=\"gdext_rust_init\"\ncompatibility_minimum=4.6\n\
                 [libraries]\ndebug=\"res://{library}\"\n"
            );
            let scene = "[gd_scene format=3]\n[node name=\"App\" type=\"BevyApp\"]\n";
            let settings = "[application]\nrun/main_scene=\"res://main.tscn\"\n";
            fs::write(project.path().join("game.gdextension"), extension).unwrap();
            fs::write(project.path().join("main.tscn"), scene).unwrap();
            fs::write(project.path().join("project.godot"), settings).unwrap();

            let output = play(godot.project(project.path()).unwrap()).unwrap();
            assert!(
                output.contains(&format!("{feature} delivered 42")),
                "{output}"
            );
        }
    }
}
