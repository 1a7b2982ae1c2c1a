//! How long a minimal game takes to build.

use std::time::Instant;

use anyhow::Result;

use super::{Figures, side};
use crate::workspace::Cargo;

pub fn run(rounds: u32, is_alone: bool) -> Result<()> {
    println!("| Seconds | Cold build | After an edit |\n| --- | ---: | ---: |");
    for package in &["peer", "ours"][usize::from(is_alone)..] {
        let folder = crate::workspace::root().join("bench").join(package);
        Cargo::new(&folder, &side::target())
            .args(&["fetch"])
            .run()?;
        xshell::Shell::new()?.remove_path(side::target().join("debug"))?;
        let build = |edit: u32| -> Result<f64> {
            let began = Instant::now();
            side::build_with_cargo(package, &["--package", "minimal"])
                .env("EDIT", edit.to_string())
                .run()?;
            Ok(began.elapsed().as_secs_f64())
        };
        let cold = build(0)?;
        let edits = Figures::new((1..=rounds).map(build).collect::<Result<_>>()?);
        println!("| {package} | {cold:.0} | {edits:.1} |");
    }
    Ok(())
}
