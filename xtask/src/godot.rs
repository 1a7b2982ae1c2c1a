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
        list_extensions(folder)?;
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

/// The editor would write this list, but its first import aborts unless the list is there.
fn list_extensions(folder: &Path) -> Result<()> {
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
    Ok(())
}

/// Makes `folder` a project that loads a copy of `library`, and starts at `main.tscn`.
pub fn scaffold(folder: &Path, library: &Path, more_settings: &str) -> Result<()> {
    let name = library.file_name().context("a library is a file")?;
    fs::create_dir_all(folder)?;
    fs::copy(library, folder.join(name))?;
    let extension = format!(
        "[configuration]\nentry_symbol=\"gdext_rust_init\"\ncompatibility_minimum=4.6\n\
         [libraries]\ndebug=\"res://{0}\"\nrelease=\"res://{0}\"\n",
        name.display()
    );
    fs::write(folder.join("game.gdextension"), extension)?;
    let settings = "config_version=5\n[application]\nrun/main_scene=\"res://main.tscn\"\n";
    fs::write(
        folder.join("project.godot"),
        [settings, more_settings].concat(),
    )?;
    list_extensions(folder)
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
        if let Err(error) = on_line(String::from_utf8_lossy(&line?).trim_end()) {
            child.kill()?;
            child.wait()?;
            return Err(error);
        }
    }
    Ok(child.wait()?)
}

#[cfg(test)]
pub mod tests {
    use std::{
        env::consts::{DLL_PREFIX, DLL_SUFFIX},
        sync::LazyLock,
    };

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

    /// A project in a folder of its own, around one of the workspace's libraries.
    pub fn project_with(library: &str) -> TempDir {
        ready();
        let project = TempDir::with_prefix("a gäme ").unwrap();
        let library = format!("{DLL_PREFIX}{library}{DLL_SUFFIX}");
        scaffold(
            project.path(),
            &workspace::root().join("target/debug").join(library),
            "",
        )
        .unwrap();
        let scene = "[gd_scene format=3]\n[node name=\"App\" type=\"BevyApp\"]\n";
        fs::write(project.path().join("main.tscn"), scene).unwrap();
        project
    }

    #[test]
    fn each_feature_runs_with_only_the_core() {
        for feature in ["attachable", "event_bridge", "property_sync"] {
            let project = project_with(&format!("only_{feature}"));
            let output = play(ready().project(project.path()).unwrap()).unwrap();
            assert!(
                output.contains(&format!("{feature} delivered 42")),
                "{output}"
            );
        }
    }

    /// Not in `itest`, because gdext warns of such a class in every run of its library.
    #[test]
    fn a_property_name_that_the_base_class_has_is_refused() {
        let project = project_with("name_clash");
        let output = play(ready().project(project.path()).unwrap())
            .unwrap_err()
            .to_string();
        let refusal = "ERROR: Giant cannot export `scale`, because its base class Node2D has";
        assert_eq!(output.matches(refusal).count(), 1, "{output}");
        assert!(
            output.contains("2 giants, of which 0 have a size"),
            "{output}"
        );
    }

    #[test]
    fn the_editor_starts_no_app_consumes_no_carrier_and_saves_what_was_authored() {
        let project = project_with("itest");
        for file in ["main.tscn", "designer.gd"] {
            let source = workspace::root().join("itest/editor").join(file);
            fs::copy(source, project.path().join(file)).unwrap();
        }
        let mut editor = ready().project(project.path()).unwrap();
        // Keeps the editor's settings out of the user's home.
        editor.env("XDG_CONFIG_HOME", project.path().join(".config"));
        editor.args(["--editor", "res://main.tscn"]);
        let output = play(editor).unwrap();
        for line in [
            "defaults: 120.0 Grik 30",
            "reverts to: 120.0",
            "reloaded: 250.0 Zog 7 1 5, with a plate of 3",
        ] {
            assert!(output.contains(line), "`{line}` is not in:\n{output}");
        }
    }
}
