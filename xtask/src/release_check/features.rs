//! The meta crate's Cargo features.

use anyhow::{Context, Result, ensure};

use crate::{godot::Godot, godot_test, workspace};

/// Only `itest` is built, because Cargo would give it the features of the other members.
pub fn without_threads(godot: &Godot) -> Result<()> {
    let alone = ["--package", "itest", "--no-default-features"];
    let features = workspace::cargo_here()
        .args(&["tree", "--format", "{p} {f}"])
        .args(&alone)
        .read()?;
    ensure!(
        features.contains("godot-core") && !features.contains("experimental-threads"),
        "something turns threads on:\n{features}"
    );
    workspace::cargo(&[&["build"], &alone[..]].concat())?;
    godot_test::run_built(godot, "")
}

pub fn check() -> Result<()> {
    let manifest: toml::Table =
        std::fs::read_to_string(workspace::root().join("Cargo.toml"))?.parse()?;
    let features = manifest["features"]
        .as_table()
        .context("there are no features")?;
    let check = |flags: &[&str]| {
        workspace::cargo(
            &[
                &["clippy", "--package", "godot_bevy_plugins"],
                flags,
                &["--", "-D", "warnings"],
            ]
            .concat(),
        )
    };
    check(&["--no-default-features"])?;
    for feature in features.keys() {
        check(&["--no-default-features", "--features", feature])?;
    }
    check(&["--all-features"])?;
    // The feature goes to a package that depends on `godot` itself.
    check(&[
        "--package",
        "godot_bevy_core",
        "--package",
        "godot_bevy_testkit",
        "--features",
        "godot/api-4-5",
    ])
}
