//! The benchmark's game, built and exported for one of the sides.

use std::{env::consts::EXE_SUFFIX, fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};

use crate::{
    godot::{self, Godot, Renderer},
    workspace,
};

const NO_APP: &str = "no_app";

pub struct Side {
    pub name: &'static str,
    executable: PathBuf,
    folder: PathBuf,
    renderer: Option<Renderer>,
}

pub struct Builder<'a> {
    pub godot: &'a Godot,
    pub is_debug: bool,
    pub has_threads: bool,
    pub renderer: Option<Renderer>,
}

impl Builder<'_> {
    pub fn without_app(&self) -> Result<Side> {
        self.build(NO_APP, "ours", self.has_threads)
    }

    pub fn ours(&self) -> Result<Side> {
        self.build("ours", "ours", self.has_threads)
    }

    /// The first is built as we are.
    pub fn peers(&self) -> Result<[Side; 2]> {
        Ok([
            self.build("peer", "peer", self.has_threads)?,
            self.build("other_peer", "peer", !self.has_threads)?,
        ])
    }

    fn build(&self, name: &'static str, package: &str, has_threads: bool) -> Result<Side> {
        let template = self.godot.release_template()?;
        let (profile, output) = match self.is_debug {
            true => ("dev", "debug"),
            false => ("release", "release"),
        };
        let features = if has_threads { "threads" } else { "" };
        build_with_cargo(package, &["--profile", profile, "--features", features]).run()?;

        let library = target()
            .join(output)
            .join(workspace::library(&format!("bench_{package}")));
        let autoload = match name {
            NO_APP => "",
            _ => "[autoload]\nBevyAppSingleton=\"*res://bevy_app.tscn\"\n",
        };
        let folder = target().join(name);
        godot::scaffold(&folder, &library, autoload)?;
        for file in fs::read_dir(workspace::root().join("bench/godot"))? {
            let file = file?;
            fs::copy(file.path(), folder.join(file.file_name()))?;
        }
        // The editor writes this for an export, and Godot reports an error without it.
        let classes = folder.join(".godot/global_script_class_cache.cfg");
        fs::write(classes, "list=[]\n")?;
        // A template refuses `--path`, and runs the project that it lies in.
        let mut executable = folder.join(format!("game{EXE_SUFFIX}"));
        fs::copy(template, &executable)?;
        if self.is_debug {
            executable = self.godot.executable().into();
        }
        Ok(Side {
            name,
            executable,
            folder,
            renderer: self.renderer,
        })
    }
}

impl Side {
    /// The workload's figure, and a number that shows what work was done.
    pub fn measure(&self, workload: &str, size: u32) -> Result<(f64, i64)> {
        let mut game = Command::new(&self.executable);
        game.current_dir(&self.folder);
        game.env("WORKLOAD", workload).env("SIZE", size.to_string());
        let excused = (self.name == NO_APP).then_some("the game has no BevyApp node");
        let output = match self.renderer {
            Some(renderer) => renderer.play(game, excused.as_slice()),
            None => godot::play_excusing(game, excused.as_slice()),
        };
        let output = output.with_context(|| format!("{workload} failed on {}", self.name))?;
        let result = output
            .lines()
            .find_map(|line| line.strip_prefix("result ")?.split_once(' '));
        let (figure, proof) =
            result.with_context(|| format!("{workload} gave no result:\n{output}"))?;
        Ok((figure.parse()?, proof.parse()?))
    }
}

pub fn target() -> PathBuf {
    workspace::root().join("target/bench")
}

pub fn build_with_cargo(package: &str, flags: &[&str]) -> workspace::Cargo {
    let folder = workspace::root().join("bench").join(package);
    workspace::Cargo::new(&folder, &target()).args(&[&["build"], flags].concat())
}
