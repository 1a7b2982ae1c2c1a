//! The demo, exported with Godot's release template.

use std::{env::consts::ARCH, fs, process::Command};

use anyhow::Result;
use tempfile::TempDir;

use super::{copy_of_demo, expect, scratch};
use crate::{
    godot::{self, Godot},
    workspace,
};

/// Debian's build of the template logs this for each container, even in a project with no library.
const TEMPLATES_OWN: [&str; 4] = [
    "Signal: 'size_flags_changed', callable: ''",
    "Signal: 'visibility_changed', callable: ''",
    "Signal: 'minimum_size_changed', callable: ''",
    "at: _disconnect",
];

pub fn check(godot: &Godot) -> Result<()> {
    workspace::cargo(&[
        "build",
        "--release",
        "--package",
        "demo",
        "--no-default-features",
    ])?;
    let shipped = ship(godot, copy_of_demo("release")?)?;
    let game = || Command::new(shipped.path().join(EXECUTABLE));

    let output = godot::play_excusing(game(), &TEMPLATES_OWN)?;
    print!("{output}");
    expect(&output, "Round 3 begins")?;

    let mut in_a_window = game();
    in_a_window.args(["--audio-driver", "Dummy", "--quit-after", "100"]);
    expect(
        &godot::play_on_virtual_display(&in_a_window, &TEMPLATES_OWN)?,
        "OpenGL",
    )
}

pub const EXECUTABLE: &str = "game";

/// Exports `project` to a new folder, and deletes it.
pub fn ship(godot: &Godot, project: TempDir) -> Result<TempDir> {
    let preset = format!(
        "[preset.0]\nname=\"Linux\"\nplatform=\"Linux\"\nrunnable=true\n\
         export_filter=\"all_resources\"\ninclude_filter=\"\"\nexclude_filter=\"\"\n\
         [preset.0.options]\ncustom_template/release={:?}\n\
         binary_format/architecture=\"{}\"\n",
        godot.release_template()?,
        ARCH.replace("aarch64", "arm64")
    );
    fs::write(project.path().join("export_presets.cfg"), preset)?;
    let (shipped, mut export) = (scratch()?, godot.project(project.path())?);
    export.env("XDG_CONFIG_HOME", project.path().join(".config"));
    export
        .args(["--export-release", "Linux"])
        .arg(shipped.path().join(EXECUTABLE));
    godot::play(export)?;
    project.close()?;
    Ok(shipped)
}
