//! Running Cargo on this workspace.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

pub fn root() -> PathBuf {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask).to_owned()
}

/// Builds the libraries that Godot loads.
pub fn build_libraries(flags: &[&str]) -> Result<()> {
    // With these flags Cargo resolves the same features as for `cargo test --workspace`, so Bevy
    // and gdext are built once for all commands.
    cargo(&[&["build", "--workspace", "--lib", "--examples"], flags].concat())
}

pub fn cargo(arguments: &[&str]) -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    // The `.gdextension` files look for their libraries in this folder.
    cargo
        .args(arguments)
        .current_dir(root())
        .env("CARGO_TARGET_DIR", root().join("target"));
    // These describe xtask itself, and make build scripts that watch them run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let status = cargo.status().context("could not run Cargo")?;
    ensure!(status.success(), "`cargo {}` failed", arguments.join(" "));
    Ok(())
}
