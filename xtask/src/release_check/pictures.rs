//! Compares baked scenes with their nodes, pixel by pixel, under both renderers.

use anyhow::Result;
use xshell::Shell;

use super::expect;
use crate::{
    godot::{Godot, Renderer},
    workspace,
};

/// The pictures are left in `target/pictures`: nodes on the left, and baked on the right.
pub fn check(godot: &Godot) -> Result<()> {
    workspace::build_libraries(&[])?;
    for renderer in [Renderer::Compatibility, Renderer::ForwardPlus] {
        let folder = workspace::root().join(format!("target/pictures/{renderer:?}"));
        let mut tests = godot.project(&workspace::root().join("itest/godot"))?;
        tests.env("PICTURES", Shell::new()?.create_dir(folder)?);
        tests.args(["--resolution", "64x64", "--"]);
        tests.arg("crowds::pictures::baked_scenes_look_like_their_nodes");
        expect(&renderer.play(tests, &[])?, "1 passed, 0 failed")?;
    }
    Ok(())
}
