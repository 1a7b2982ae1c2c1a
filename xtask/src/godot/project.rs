//! The files that make a Godot project load a library.

use std::{fs, path::Path};

use anyhow::{Context, Result};

pub const APP_SCENE: &str = "[gd_scene format=3]\n[node name=\"App\" type=\"BevyApp\"]\n";

/// The editor would keep this list, but its first import aborts unless the list is there.
pub fn list_extension(folder: &Path, extension: &str) -> Result<()> {
    let (file, path) = (
        folder.join(".godot/extension_list.cfg"),
        format!("res://{extension}"),
    );
    let list = fs::read_to_string(&file).unwrap_or_default();
    if !list.lines().any(|it| it == path) {
        fs::create_dir_all(folder.join(".godot"))?;
        fs::write(file, format!("{path}\n{list}"))?;
    }
    Ok(())
}

pub(super) fn list_extensions(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".gdextension") {
            list_extension(folder, &name)?;
        }
    }
    Ok(())
}

/// Makes `folder` a project that loads a copy of `library`, and starts at `main.tscn`.
pub fn scaffold(folder: &Path, library: &Path, more_settings: &str) -> Result<()> {
    add_library(folder, library, "game.gdextension")?;
    let settings = "config_version=5\n[application]\nrun/main_scene=\"res://main.tscn\"\n";
    Ok(fs::write(
        folder.join("project.godot"),
        [settings, more_settings].concat(),
    )?)
}

/// Copies `library` into the project, and writes the file `extension` that loads it.
pub fn add_library(folder: &Path, library: &Path, extension: &str) -> Result<()> {
    let name = library.file_name().context("a library is a file")?;
    install_library(library, &folder.join(name))?;
    let text = format!(
        "[configuration]\nentry_symbol=\"gdext_rust_init\"\ncompatibility_minimum=4.6\n\
         [libraries]\ndebug=\"res://{0}\"\nrelease=\"res://{0}\"\n",
        name.display()
    );
    fs::write(folder.join(extension), text)?;
    list_extension(folder, extension)
}

pub fn install_library(built: &Path, place: &Path) -> Result<()> {
    fs::create_dir_all(place.parent().context("a library is in a folder")?)?;
    fs::copy(built, place).with_context(|| format!("`{}` cannot be copied", built.display()))?;
    Ok(())
}
