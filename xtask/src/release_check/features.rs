//! The meta crate's Cargo features.

use anyhow::{Context, Result};

use crate::workspace;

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
