//! Games outside this checkout, which get the crates as other people will.

use std::{path::Path, process::Command};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::{built_outside, expect, export, outside_cargo, scratch};
use crate::{
    godot::{self, Godot},
    new, workspace,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// No crate whose name starts with one of these belongs in a minimal game.
const UNWANTED: [&str; 7] = [
    "bevy_render",
    "wgpu",
    "bevy_window",
    "winit",
    "bevy_audio",
    "cpal",
    "bevy_asset",
];

pub fn check(godot: &Godot) -> Result<()> {
    let packages = scratch()?;
    let patches = unpack_packages(packages.path())?;
    let released = format!("version = \"{VERSION}\"");
    new_game(godot, &released, &patches)?;
    new_game(
        godot,
        &format!(
            "git = {:?}",
            format!("file://{}", workspace::root().display())
        ),
        "",
    )?;

    let dependency = |name: &str| format!("{name} = {{ {released} }}\n");
    let few = ["godot_bevy_core", "godot_bevy_event_bridge"]
        .map(dependency)
        .concat();
    let source = "itest/standalone/event_bridge/src/lib.rs";
    let game = crate_of("game", source, &[&few, patches.as_str()].concat())?;
    expect(
        &build_and_play(godot, game.path())?,
        "event_bridge delivered 42",
    )?;

    let classes = crate_of(
        "classes",
        "xtask/fixtures/classes.rs",
        &dependency("godot_bevy_plugins"),
    )?;
    let renamed = format!(
        "bridge = {{ package = \"godot_bevy_plugins\", {released} }}\nclasses = {{ path = {:?} }}\n",
        classes.path()
    );
    let game = crate_of("game", "xtask/fixtures/renamed.rs", &(renamed + &patches))?;
    expect(
        &build_and_play(godot, game.path())?,
        "a lamp with 42 fuel and a shade of 7",
    )?;

    let all = dependency("godot_bevy_plugins") + &patches;
    let game = crate_of("game", "xtask/fixtures/no_builder.rs", &all)?;
    let output = build_and_play(godot, game.path()).unwrap_or_else(|it| it.to_string());
    ensure!(
        output.matches("ERROR").count() == 1,
        "there should be one error:\n{output}"
    );
    expect(&output, "BevyApp has no game to run")?;
    a_second_godot_is_named(&all)
}

/// Returns the section of a manifest that takes them in place of crates.io.
fn unpack_packages(folder: &Path) -> Result<String> {
    // Cargo would verify against its cached copy of an earlier package of the same version.
    let (shell, target) = (Shell::new()?, scratch()?);
    let (output, flag) = (
        target.path().join("package"),
        format!("--target-dir={}", target.path().display()),
    );
    workspace::cargo(&["package", "--workspace", "--allow-dirty", &flag])?;
    let mut patches = "[patch.crates-io]\n".to_owned();
    for file in shell.read_dir(output)? {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if let Some(name) = name.strip_suffix(&format!("-{VERSION}.crate"))
            && name.starts_with("godot_bevy_")
        {
            cmd!(shell, "tar -xzf {file} -C {folder}").quiet().run()?;
            let unpacked = folder.join(format!("{name}-{VERSION}"));
            check_contents(&shell, &unpacked)?;
            patches += &format!("{name} = {{ path = {unpacked:?} }}\n");
        }
    }
    Ok(patches)
}

fn check_contents(shell: &Shell, package: &Path) -> Result<()> {
    let files = shell.read_dir(package)?;
    let names = files.iter().filter_map(|it| it.file_name()?.to_str());
    let names: Vec<_> = names
        .filter(|it| !it.starts_with(".cargo") && !it.starts_with("Cargo."))
        .collect();
    ensure!(
        names == ["LICENSE-APACHE", "LICENSE-MIT", "README.md", "src"],
        "`{}` has {names:?}",
        package.display()
    );
    Ok(())
}

/// What `cargo xtask new` makes, with our crates from `source`.
fn new_game(godot: &Godot, source: &str, patches: &str) -> Result<()> {
    let (shell, game) = (Shell::new()?, scratch()?);
    new::create(game.path(), false)?;
    let rust = game.path().join("rust");
    let mut manifest = shell.read_file(rust.join("Cargo.toml"))?;
    for path in [
        workspace::root().join("godot_bevy_testkit"),
        workspace::root(),
    ] {
        manifest = manifest.replace(&format!("path = {path:?}"), source);
    }
    ensure!(
        !manifest.contains("path = "),
        "this checkout is still in:\n{manifest}"
    );
    shell.write_file(rust.join("Cargo.toml"), manifest + patches)?;

    outside_cargo(&rust)
        .args(&["build", "--features", "engine-tests"])
        .run()?;
    let tree = outside_cargo(&rust)
        .args(&["tree", "--prefix", "none"])
        .read()?;
    expect(&tree, "bevy_ecs")?;
    let unwanted = tree
        .lines()
        .find(|it| UNWANTED.iter().any(|name| it.starts_with(name)));
    ensure!(unwanted.is_none(), "a minimal game depends on {unwanted:?}");

    let (library, health) = (built_outside("game"), "the dummy has 93 health left");
    expect(&new::play(godot, game.path(), &library, "example")?, health)?;
    expect(
        &new::play(godot, game.path(), &library, "tests")?,
        "1 passed, 0 failed",
    )?;

    // This is about where the library lies, so the debug build may stand in.
    godot::install_library(
        &library,
        &rust.join("target/release").join(workspace::library("game")),
    )?;
    let shipped = export::ship(godot, game)?;
    expect(
        &godot::play_for(Command::new(shipped.path().join(export::EXECUTABLE)), 100)?,
        health,
    )
}

/// A crate of one file, with the template's Bevy, gdext and profile.
fn crate_of(name: &str, source: &str, dependencies: &str) -> Result<tempfile::TempDir> {
    let (shell, folder) = (Shell::new()?, scratch()?);
    let template = new::template("rust/Cargo.toml.in")?;
    let common = template
        .lines()
        .filter(|it| it.starts_with("bevy =") || it.starts_with("godot ="));
    let kind = if name == "game" { "cdylib" } else { "lib" };
    let manifest = format!(
        "[package]\nname = \"{name}\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\ncrate-type = [\"{kind}\"]\n\
         {}\n[dependencies]\n{}\n{dependencies}",
        &template[template.find("[profile.dev]").unwrap_or_default()..],
        common.collect::<Vec<_>>().join("\n"),
    );
    shell.write_file(folder.path().join("Cargo.toml"), manifest)?;
    shell.write_file(
        folder.path().join("lib.rs"),
        shell.read_file(workspace::root().join(source))?,
    )?;
    Ok(folder)
}

fn build_and_play(godot: &Godot, game: &Path) -> Result<String> {
    outside_cargo(game).args(&["build"]).run()?;
    let project = scratch()?;
    godot::scaffold(project.path(), &built_outside("game"), "")?;
    std::fs::write(project.path().join("main.tscn"), godot::APP_SCENE)?;
    godot::play_for(godot.project(project.path())?, 100)
}

fn a_second_godot_is_named(dependencies: &str) -> Result<()> {
    let (shell, game) = (
        Shell::new()?,
        crate_of("game", "xtask/fixtures/empty_game.rs", dependencies)?,
    );
    let manifest = game.path().join("Cargo.toml");
    let older = "godot = { version = \"0.4\", default-features = false } # ";
    shell.write_file(
        &manifest,
        shell
            .read_file(&manifest)?
            .replace("\ngodot = ", &format!("\n{older}")),
    )?;
    let errors = outside_cargo(game.path()).args(&["build"]).read_errors()?;
    ensure!(
        errors.matches("error[").count() == 1,
        "there should be one error:\n{errors}"
    );
    expect(&errors, "two different copies of the `godot` crate")
}
