//! Checks in the real editor, which the scripts in `itest/editor` drive.

use std::path::Path;

use anyhow::Result;
use xshell::Shell;

use super::{add_settings, built_outside, copy_of_demo, expect, outside_cargo, scratch};
use crate::{
    godot::{self, Godot},
    new, workspace,
};

pub fn inspector(godot: &Godot) -> Result<()> {
    workspace::build_libraries(&[])?;
    let demo = copy_of_demo("debug")?;
    add_settings(
        demo.path(),
        "[autoload]\nProbe=\"*res://addons/driver/probe.gd\"\n",
    )?;
    drive(godot, demo.path(), "inspecting.gd")
}

/// The game is made and built as a user would, and then gains a property.
pub fn hot_reload(godot: &Godot) -> Result<()> {
    let (shell, game) = (Shell::new()?, scratch()?);
    new::create(game.path(), false)?;
    let (rust, library) = (game.path().join("rust"), workspace::library("game"));
    let build = |place: &str| {
        outside_cargo(&rust).args(&["build"]).run()?;
        godot::install_library(&built_outside("game"), &rust.join(place).join(&library))
    };
    build("target/debug")?;
    let source = shell.read_file(rust.join("src/lib.rs"))?;
    let with_mana = source.replace("health: i32,", "health: i32,\n#[gdbevy(export)] mana: i32,");
    shell.write_file(rust.join("src/lib.rs"), with_mana)?;
    build("next")?;
    drive(godot, game.path(), "reloading.gd")
}

fn drive(godot: &Godot, project: &Path, script: &str) -> Result<()> {
    let (shell, addon) = (Shell::new()?, project.join("addons/driver"));
    shell.write_file(
        addon.join("plugin.cfg"),
        format!("[plugin]\nname=\"Driver\"\ndescription=\"\"\nauthor=\"\"\nversion=\"\"\nscript=\"{script}\"\n"),
    )?;
    for file in ["driver.gd", "probe.gd", script] {
        shell.copy_file(workspace::root().join("itest/editor").join(file), &addon)?;
    }
    add_settings(
        project,
        "[editor_plugins]\nenabled=PackedStringArray(\"res://addons/driver/plugin.cfg\")\n\
         [application]\nrun/max_fps=20\n\
         [audio]\ndriver/driver=\"Dummy\"\n\
         [rendering]\nrenderer/rendering_method=\"gl_compatibility\"\n",
    )?;
    let mut editor = godot.project(project)?;
    editor.args([
        "--editor",
        "--single-window",
        "--resolution",
        "1400x900",
        "--position",
        "0,0",
    ]);
    editor.env("SCREENSHOTS", workspace::root().join("target"));
    // Keeps the editor's settings out of the user's home.
    editor.env("XDG_CONFIG_HOME", project.join(".config"));
    editor.env("XDG_DATA_HOME", project.join(".data"));
    expect(
        &godot::play_on_virtual_display(&editor, &[])?,
        "The driver is satisfied",
    )
}
