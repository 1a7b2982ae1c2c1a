//! `cargo xtask bench`: builds one game against us and against the peer, and runs them in turn.

use std::{
    env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX},
    fs,
    path::PathBuf,
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::{
    godot::{self, Godot},
    workspace,
};

#[derive(clap::Args)]
pub struct Options {
    /// Runs only the workloads whose names contain this
    filter: Option<String>,
    /// How many nodes or events a workload has
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(100..))]
    size: u32,
    /// How many times each side runs each workload
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Leaves the peer out
    #[arg(long)]
    alone: bool,
}

/// They are described in `bench/godot/workloads.gd`. Those that start with `cycle` create nodes,
/// which is Godot's cost, so the time of a run without an app is subtracted.
const WORKLOADS: &[&str] = &[
    "idle",
    "cycle_sprites",
    "cycle_generated",
    "cycle_carriers",
    "cycle_moved_groups",
    "cycle_moved_siblings",
    "cycle_moved_chain",
    "cycle_spawn",
    "sync_idle",
    "sync_script_few",
    "sync_bevy_all",
    "sync_hand_written",
    "sync_strings",
    "bind_few",
    "send_rust",
    "send_threads",
    "send_int",
    "send_batch",
    "send_dictionary",
    "send_aimed",
    "signal_to_bevy",
    "signal_to_script",
    "try_get",
    "move_2d",
    "move_3d",
    "move_2d_two_way",
    "read_2d",
];

pub fn run(godot: &Godot, options: &Options) -> Result<()> {
    let filter = options.filter.as_deref().unwrap_or_default();
    let workloads: Vec<_> = WORKLOADS.iter().filter(|it| it.contains(filter)).collect();
    ensure!(
        !workloads.is_empty(),
        "no workload matches `{filter}`; there are {WORKLOADS:?}"
    );

    let no_app = Side::build(godot, "no_app", "ours", &[])?;
    let mut sides = vec![Side::build(godot, "ours", "ours", &[])?];
    if !options.alone {
        sides.push(Side::build(godot, "peer", "peer", &[])?);
        sides.push(Side::build(
            godot,
            "peer_threads",
            "peer",
            &["--features", "threads"],
        )?);
    }

    println!(
        "Median µs with {} items, and the range of {} rounds",
        options.size, options.rounds
    );
    println!("| Workload | Ours | Peer | Peer with threads | Times faster |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    for workload in workloads {
        // The peer takes many seconds for each cycle of this one.
        let sides = if *workload == "cycle_moved_chain" {
            &sides[..1]
        } else {
            &sides
        };
        let mut rounds = vec![Vec::new(); sides.len()];
        let (mut agreed_proof, mut engine) = (None, 0.0);
        for _ in 0..options.rounds {
            engine = match workload.starts_with("cycle") {
                true => no_app.time(workload, options.size)?.0,
                false => 0.0,
            };
            for (side, times) in sides.iter().zip(&mut rounds) {
                let (time, proof) = side.time(workload, options.size)?;
                let agreed = *agreed_proof.get_or_insert(proof);
                ensure!(proof != 0, "{} did no work in {workload}", side.name);
                ensure!(
                    proof == agreed,
                    "{workload} gives {proof} on {}, but {agreed} before",
                    side.name
                );
                times.push(time - engine);
            }
        }
        let net = if engine > 0.0 {
            format!(", net of {engine:.0}")
        } else {
            String::new()
        };
        println!("| {workload}{net} | {} |", row(rounds).join(" | "));
    }
    Ok(())
}

/// A cell for each side, ours first, and then how we compare to the fastest of the others.
fn row(mut rounds: Vec<Vec<f64>>) -> Vec<String> {
    rounds
        .iter_mut()
        .for_each(|times| times.sort_by(f64::total_cmp));
    let median = |times: &Vec<f64>| times[times.len() / 2];
    let cell = |it: &Vec<f64>| format!("{:.0} ({:.0}–{:.0})", median(it), it[0], it[it.len() - 1]);
    let ratio = rounds[1..]
        .iter()
        .map(median)
        .reduce(f64::min)
        .map(|peer| peer / median(&rounds[0]));
    rounds
        .iter()
        .map(cell)
        .chain(ratio.map(|it| format!("{it:.2}")))
        .collect()
}

/// An exported game.
struct Side {
    name: &'static str,
    executable: PathBuf,
}

impl Side {
    fn build(godot: &Godot, name: &'static str, package: &str, flags: &[&str]) -> Result<Self> {
        let template = godot.release_template()?;
        let manifest = format!("bench/{package}/Cargo.toml");
        let build = [
            "build",
            "--release",
            "--target-dir",
            "target/bench",
            "--manifest-path",
            &manifest,
        ];
        workspace::cargo(&[&build, flags].concat())?;

        let output = workspace::root().join("target/bench");
        let library = output.join(format!("release/{DLL_PREFIX}bench_{package}{DLL_SUFFIX}"));
        let autoload = match name {
            "no_app" => "",
            _ => "[autoload]\nBevyAppSingleton=\"*res://bevy_app.tscn\"\n",
        };
        let folder = output.join(name);
        godot::scaffold(&folder, &library, autoload)?;
        for file in fs::read_dir(workspace::root().join("bench/godot"))? {
            let file = file?;
            fs::copy(file.path(), folder.join(file.file_name()))?;
        }
        // The editor writes this for an export, and Godot reports an error without it.
        fs::write(
            folder.join(".godot/global_script_class_cache.cfg"),
            "list=[]\n",
        )?;
        // A template refuses `--path`, and runs the project that it lies in.
        let executable = folder.join(format!("game{EXE_SUFFIX}"));
        fs::copy(template, &executable)?;
        Ok(Self { name, executable })
    }

    /// The median time in microseconds, and a number that shows what work was done.
    fn time(&self, workload: &str, size: u32) -> Result<(f64, i64)> {
        let mut game = Command::new(&self.executable);
        game.current_dir(self.executable.with_file_name(""));
        game.env("WORKLOAD", workload).env("SIZE", size.to_string());
        let output =
            godot::play(game).with_context(|| format!("{workload} failed on {}", self.name))?;
        let result = output
            .lines()
            .find_map(|line| line.strip_prefix("result ")?.split_once(' '));
        let (time, proof) =
            result.with_context(|| format!("{workload} gave no result:\n{output}"))?;
        Ok((time.parse()?, proof.parse()?))
    }
}
