//! Running Cargo.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX},
    },
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

pub fn root() -> PathBuf {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask).to_owned()
}

/// The file name of a crate's `cdylib`.
pub fn library(name: &str) -> String {
    format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")
}

/// Builds the libraries that Godot loads.
pub fn build_libraries(flags: &[&str]) -> Result<()> {
    // With these flags Cargo resolves the same features as for `cargo test --workspace`, so Bevy
    // and gdext are built once for all commands.
    cargo(&[&["build", "--workspace", "--lib", "--examples"], flags].concat())
}

/// Runs Cargo on this workspace.
pub fn cargo(arguments: &[&str]) -> Result<()> {
    cargo_here().args(arguments).run()
}

pub fn cargo_here() -> Cargo {
    // The `.gdextension` files look for their libraries in this folder.
    Cargo::new(&root(), &root().join("target"))
}

pub struct Cargo(Command);

impl Cargo {
    pub fn new(folder: &Path, target: &Path) -> Self {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(folder).env("CARGO_TARGET_DIR", target);
        // These describe xtask itself, and make build scripts that watch them run again.
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
                cargo.env_remove(name);
            }
        }
        Self(cargo)
    }

    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.0.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn read(mut self) -> Result<String> {
        Ok(String::from_utf8(self.0.output()?.stdout)?)
    }

    pub fn read_errors(mut self) -> Result<String> {
        Ok(String::from_utf8(self.0.output()?.stderr)?)
    }

    pub fn run(mut self) -> Result<()> {
        let status = self.0.status().context("could not run Cargo")?;
        let arguments: Vec<_> = self.0.get_args().map(OsStr::to_string_lossy).collect();
        ensure!(status.success(), "`cargo {}` failed", arguments.join(" "));
        Ok(())
    }
}
