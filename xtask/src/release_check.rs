//! `cargo xtask release-check`: the proofs that need another build or a display.

mod editor;
mod export;
mod features;
mod outside;
mod pictures;

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use tempfile::TempDir;
use xshell::{Shell, cmd};

use crate::{
    godot::{self, Godot},
    godot_test,
    workspace::{self, Cargo},
};

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Check {
    /// Drives the inspector in the real editor
    Inspector,
    /// Rebuilds a game under the open editor
    HotReload,
    /// Packages the crates, and runs games that use them from outside this checkout
    Outside,
    /// Checks each Cargo feature alone, and none, and all, and the oldest API level
    Features,
    /// Exports the demo, and runs it without its source
    Export,
    /// Runs the tests inside Godot with Bevy's `multi_threaded`
    Threads,
    /// Runs the tests inside Godot without `experimental-threads`, as the web needs
    NoThreads,
    /// Runs avian2d on mirrored nodes
    Avian,
    /// Draws scenes with nodes and baked, under both renderers, and compares the pixels
    Pictures,
}

pub fn run(godot: &Godot, chosen: &[Check]) -> Result<()> {
    let checks = if chosen.is_empty() {
        Check::value_variants()
    } else {
        chosen
    };
    for check in checks {
        let began = Instant::now();
        match check {
            Check::Inspector => editor::inspector(godot),
            Check::HotReload => editor::hot_reload(godot),
            Check::Outside => outside::check(godot),
            Check::Features => features::check(),
            Check::Export => export::check(godot),
            Check::Threads => {
                godot_test::build_and_run(godot, &["--features", "itest/multi_threaded"], "")
            }
            Check::NoThreads => features::without_threads(godot),
            Check::Avian => avian(godot),
            Check::Pictures => pictures::check(godot),
        }
        .with_context(|| format!("the check {check:?} failed"))?;
        println!("{check:?} passed in {:.0?}", began.elapsed());
    }
    Ok(())
}

fn avian(godot: &Godot) -> Result<()> {
    let (itest, project) = (workspace::root().join("itest"), scratch()?);
    outside_cargo(&itest.join("avian")).args(&["build"]).run()?;
    let autoload = "[autoload]\nBevyAppSingleton=\"*res://app.tscn\"\n";
    godot::scaffold(project.path(), &built_outside("avian_tests"), autoload)?;
    let shell = Shell::new()?;
    shell.write_file(project.path().join("app.tscn"), godot::APP_SCENE)?;
    shell.copy_file(
        itest.join("godot/tests.tscn"),
        project.path().join("main.tscn"),
    )?;
    expect(
        &godot::play(godot.project(project.path())?)?,
        "2 passed, 0 failed",
    )
}

/// Outside the checkout, and with a name such as users' folders have.
fn scratch() -> Result<TempDir> {
    Ok(TempDir::with_prefix("a gäme ")?)
}

/// The games outside this checkout share one target folder, so Bevy and gdext are built once.
fn outside_cargo(folder: &Path) -> Cargo {
    Cargo::new(folder, &workspace::root().join("target/outside"))
}

fn built_outside(name: &str) -> PathBuf {
    workspace::root()
        .join("target/outside/debug")
        .join(workspace::library(name))
}

/// A copy of the demo's Godot project, around the library that `profile` has built.
fn copy_of_demo(profile: &str) -> Result<TempDir> {
    let (shell, copy, root) = (Shell::new()?, scratch()?, workspace::root());
    let (from, to) = (root.join("demo/godot/."), copy.path());
    cmd!(shell, "cp -R {from} {to}").quiet().run()?;
    shell.remove_path(to.join(".godot"))?;
    let library = root
        .join("target")
        .join(profile)
        .join(workspace::library("demo"));
    godot::add_library(to, &library, "demo.gdextension")?;
    Ok(copy)
}

/// Godot takes a section that comes twice as one.
fn add_settings(project: &Path, settings: &str) -> Result<()> {
    let (shell, file) = (Shell::new()?, project.join("project.godot"));
    Ok(shell.write_file(&file, shell.read_file(&file)? + settings)?)
}

fn expect(output: &str, line: &str) -> Result<()> {
    ensure!(output.contains(line), "`{line}` is not in:\n{output}");
    Ok(())
}
